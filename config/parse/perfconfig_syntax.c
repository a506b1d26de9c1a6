#include "config/parse/perfconfig_syntax.h"

#include <string.h>

#include "config/parse/option_values.h"

#define BLANKS " \t\f\v"
#define NO_BREAK_SPACE "\xc2\xa0"      /* pasted from a web page */
#define BYTE_ORDER_MARK "\xef\xbb\xbf" /* in the middle too, where files were joined */
#define KEY_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_"

struct scanner {
	const char *next; /* in text that ends with NUL and has no CR */
	unsigned int line;
	GString *section;
	GArray *entries;
};

static bool accept(struct scanner *scanner, char c)
{
	if (*scanner->next != c)
		return false;
	scanner->next++;
	scanner->line += c == '\n';
	return true;
}

static bool accept_text(struct scanner *scanner, const char *text)
{
	if (strncmp(scanner->next, text, strlen(text)) != 0)
		return false;
	scanner->next += strlen(text);
	return true;
}

static bool at_line_end(const struct scanner *scanner)
{
	return !*scanner->next || *scanner->next == '\n';
}

/* Returns whether there were any. */
static bool skip_blanks(struct scanner *scanner)
{
	const char *start = scanner->next;

	do {
		scanner->next += strspn(scanner->next, BLANKS);
	} while (accept_text(scanner, NO_BREAK_SPACE) || accept_text(scanner, BYTE_ORDER_MARK));
	return scanner->next != start;
}

static char *scan_name(struct scanner *scanner, const char *characters)
{
	size_t length = strspn(scanner->next, characters);
	char *name = g_ascii_strdown(scanner->next, length);

	scanner->next += length;
	skip_blanks(scanner);
	return name;
}

static bool scan_subsection(struct scanner *scanner)
{
	g_string_append_c(scanner->section, '.');
	while (!accept(scanner, '"')) {
		accept(scanner, '\\');
		if (at_line_end(scanner))
			return false;
		g_string_append_c(scanner->section, *scanner->next++);
	}
	skip_blanks(scanner);
	return true;
}

static bool scan_header(struct scanner *scanner, GError **error)
{
	g_autofree char *name = NULL;

	skip_blanks(scanner);
	name = scan_name(scanner, KEY_CHARACTERS ".");
	g_string_assign(scanner->section, name);
	if (!*name || (accept(scanner, '"') && !scan_subsection(scanner)) || !accept(scanner, ']'))
		return option_error(error, "expected a section header such as [top]");
	return true;
}

static bool scan_escape(struct scanner *scanner, GString *value, GError **error)
{
	static const char letters[] = "ntb\\\"", meanings[] = "\n\t\b\\\"";
	const char *letter = strchr(letters, *scanner->next);

	if (!*scanner->next || accept(scanner, '\n'))
		return true;
	if (!letter)
		return option_error(error, "unknown escape; write \\\\ for a backslash");
	g_string_append_c(value, meanings[letter - letters]);
	scanner->next++;
	return true;
}

/* Outside quotes, blanks vanish at both ends and shrink to one space in between. */
static bool scan_value(struct scanner *scanner, GString *value, GError **error)
{
	bool quoted = false, space = false;

	while (!at_line_end(scanner) && (quoted || !strchr("#;", *scanner->next))) {
		char c = *scanner->next;

		if (!quoted && skip_blanks(scanner)) {
			space = value->len;
			continue;
		}
		scanner->next++;
		if (space)
			g_string_append_c(value, ' ');
		space = false;
		if (c == '"')
			quoted = !quoted;
		else if (c != '\\')
			g_string_append_c(value, c);
		else if (!scan_escape(scanner, value, error))
			return false;
	}
	return !quoted || option_error(error, "the closing quote is missing");
}

static bool scan_entry(struct scanner *scanner, GError **error)
{
	struct perfconfig_entry entry = { .line = scanner->line };
	g_autofree char *key = scan_name(scanner, KEY_CHARACTERS);
	g_autoptr(GString) value = g_string_new(NULL);

	/* That is how `perf config` lists its keys, and how --show-config does. */
	if (*scanner->next == '.')
		return option_error(
			error,
			"write [%s] on a line of its own, and its keys below it without '%s.'", key,
			key);
	if (!accept(scanner, '='))
		return option_error(error, "expected '= VALUE' after '%s'", key);
	if (!scan_value(scanner, value, error)) {
		g_prefix_error(error, "bad value for %s: ", key);
		return false;
	}
	entry.section = g_strdup(scanner->section->str);
	entry.key = g_steal_pointer(&key);
	entry.value = g_strdup(value->str);
	g_array_append_val(scanner->entries, entry);
	return true;
}

static bool scan_next(struct scanner *scanner, GError **error)
{
	skip_blanks(scanner);
	if (accept(scanner, '#') || accept(scanner, ';'))
		scanner->next += strcspn(scanner->next, "\n");
	if (!*scanner->next || accept(scanner, '\n'))
		return true;
	if (accept(scanner, '['))
		return scan_header(scanner, error);
	if (g_ascii_isalpha(*scanner->next))
		return scan_entry(scanner, error);
	if (!g_ascii_isprint(*scanner->next))
		return option_error(error, "stray byte 0x%02x; retype the start of the line",
				    (unsigned char)*scanner->next);
	return option_error(error, "expected [section], key = value or a # comment");
}

static bool check_encoding(const char *path, const GString *text, GError **error)
{
	if (g_str_has_prefix(text->str, "\xff\xfe") || g_str_has_prefix(text->str, "\xfe\xff"))
		return option_error(error, "%s is in UTF-16; save it as UTF-8", path);
	if (strlen(text->str) < text->len)
		return option_error(error, "%s is binary or in UTF-16; save it as UTF-8 text",
				    path);
	return true;
}

static void unify_line_ends(char *text)
{
	char *end = text;

	for (const char *next = text; *next; next++)
		if (next[0] != '\r' || next[1] != '\n')
			*end++ = *next == '\r' ? '\n' : *next;
	*end = '\0';
}

static void clear_entry(void *data)
{
	struct perfconfig_entry *entry = data;

	g_free(entry->section);
	g_free(entry->key);
	g_free(entry->value);
}

GArray *perfconfig_parse(const char *path, const char *text, size_t length, GError **error)
{
	g_autoptr(GArray) entries = g_array_new(false, false, sizeof(struct perfconfig_entry));
	g_autoptr(GString) copy = g_string_new_len(text, length);
	g_autoptr(GString) section = g_string_new(NULL);
	struct scanner scanner = { .line = 1, .section = section, .entries = entries };

	if (!check_encoding(path, copy, error))
		return NULL;
	g_array_set_clear_func(entries, clear_entry);
	unify_line_ends(copy->str);
	scanner.next = copy->str;
	while (*scanner.next) {
		if (!scan_next(&scanner, error)) {
			g_prefix_error(error, "%s:%u: ", path, scanner.line);
			return NULL;
		}
	}
	return g_steal_pointer(&entries);
}
