/* Pairs each conversion of a print statement with its argument, and finds the fields in that. */
#include <string.h>

#include "live/events/tracepoint/format.h"

#define PIECES_MAX 1024
#define NESTING_MAX 64
#define IDENTIFIER G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_"

const char *print_fmt_skip_quoted(const char *at)
{
	for (char quote = *at++; *at && *at != quote; at++)
		if (*at == '\\' && at[1])
			at++;
	return at;
}

/* Cuts at the commas outside brackets and quotes. NULL if those do not pair up. */
static GStrv split_arguments(const char *text)
{
	g_autoptr(GStrvBuilder) list = g_strv_builder_new();
	int depth = 0;

	for (const char *at = text;; at++) {
		if ((*at == '"' || *at == '\'') && !*(at = print_fmt_skip_quoted(at)))
			return NULL;
		if (!*at || (*at == ',' && !depth)) {
			g_autofree char *argument = g_strndup(text, at - text);

			g_strv_builder_add(list, g_strstrip(argument));
			text = at + 1;
		}
		if (!*at)
			return depth ? NULL : g_strv_builder_end(list);
		depth += !!strchr("([{", *at) - !!strchr(")]}", *at);
		if (depth < 0 || depth > NESTING_MAX)
			return NULL;
	}
}

/* The text of one string literal, or of several in a row. */
static char *unquote(const char *at)
{
	g_autoptr(GString) text = g_string_new(NULL);

	while (*at == '"') {
		const char *end = print_fmt_skip_quoted(at);

		g_string_append_len(text, at + 1, end - at - 1);
		at = end + 1 + strspn(end + 1, " ");
	}
	return *at ? NULL : g_strcompress(text->str);
}

/* The length of "REC->", or of "__get_str(" and its like; else 0. */
static size_t accessor_length(const char *at)
{
	size_t word = strspn(at, IDENTIFIER);

	if (g_str_has_prefix(at, "REC->"))
		return strlen("REC->");
	if (at[word] == '(' &&
	    (g_str_has_prefix(at, "__get_") || g_str_has_prefix(at, "__print_dynamic_array(")))
		return word + 1;
	return 0;
}

/* Whether all before the accessor is casts and parentheses, and all after the field closes them. */
static bool is_bare(const char *start, const char *accessor, const char *end)
{
	if (g_str_has_prefix(accessor, "__print_dynamic_array("))
		return start == accessor;
	if (g_str_has_prefix(accessor, "__get_") && !g_str_has_prefix(accessor, "__get_str(") &&
	    !g_str_has_prefix(accessor, "__get_rel_str("))
		return false;
	return (start == accessor || *start == '(') && !end[strspn(end, ") ")] &&
	       strspn(start, IDENTIFIER "()* ") >= (size_t)(accessor - start) &&
	       !strstr(start, ") *");
}

/* False if it speaks of a field that the event lacks. */
static bool find_uses(const struct event_format *format, struct print_piece *piece)
{
	unsigned int mentions = 0;

	for (const char *at = piece->arguments; *at;) {
		size_t accessor = accessor_length(at), length = strspn(at + accessor, IDENTIFIER);
		g_autofree char *name = accessor ? g_strndup(at + accessor, length) : NULL;
		int field = name ? format_find(format, name) : 0;
		uint8_t index = field;

		if (field < 0)
			return false;
		if (name &&
		    !(piece->uses->len && memchr(piece->uses->data, index, piece->uses->len)))
			g_byte_array_append(piece->uses, &index, 1);
		if (name)
			piece->bare = !mentions++ &&
				      is_bare(piece->arguments, at, at + accessor + length);
		if (*at == '"' || *at == '\'')
			at = print_fmt_skip_quoted(at);
		at += MAX(accessor + length, 1);
	}
	return true;
}

/* 0 for one that is cut short or that the kernel lacks. */
static size_t conversion_length(const char *at)
{
	size_t length = 1 + strspn(at + 1, "-+ #0");

	length += at[length] == '*' ? 1 : strspn(at + length, G_CSET_DIGITS);
	if (at[length] == '.')
		length += 1 + (at[length + 1] == '*' ? 1 : strspn(at + length + 1, G_CSET_DIGITS));
	length += MIN(strspn(at + length, "hlLzZ"), 2);

	if (at[length] == 'p')
		return length + strspn(at + length, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS);
	return at[length] && strchr("diuoxXcs", at[length]) ? length + 1 : 0;
}

static bool add_piece(struct event_format *format, const char *literal, char *conversion,
		      char ***next)
{
	GString *arguments = g_string_new(NULL);
	bool enough = true;
	struct print_piece *piece;

	for (const char *at = conversion; *at && enough; at++)
		if ((*at == '%' || *at == '*') && (enough = **next))
			g_string_append_printf(arguments, *at == '%' ? "%s" : ", %s", *(*next)++);
	format->pieces = g_renew(struct print_piece, format->pieces, format->piece_count + 1);
	piece = &format->pieces[format->piece_count++];
	*piece = (struct print_piece){ g_strdup(literal), conversion,
				       g_string_free(arguments, false), g_byte_array_new(), false };
	if (enough && find_uses(format, piece))
		return true;
	g_byte_array_set_size(piece->uses, 0);
	piece->bare = false;
	return false;
}

void print_fmt_split(struct event_format *format, const char *statement)
{
	g_auto(GStrv) arguments = split_arguments(statement);
	g_autofree char *template = arguments ? unquote(arguments[0]) : NULL;
	g_autoptr(GString) literal = g_string_new(NULL);
	char **next = template ? arguments + 1 : NULL;
	bool whole = true;

	if (!template)
		return;
	for (const char *at = template; *at;) {
		size_t length;

		if (*at != '%' || at[1] == '%') {
			g_string_append_c(literal, *at);
			at += *at == '%' ? 2 : 1;
			continue;
		}
		length = conversion_length(at);
		if (!length || format->piece_count == PIECES_MAX)
			return;
		whole &= add_piece(format, literal->str, g_strndup(at, length), &next);
		g_string_truncate(literal, 0);
		at += length;
	}
	if (whole && !*next)
		format->ending = g_strdup(g_strchomp(literal->str));
}
