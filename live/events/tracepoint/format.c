#include "live/events/tracepoint/format.h"

#include <event-parse.h>
#include <string.h>

#include "config/probe_pointer.h"
#include "live/events/tracepoint/print_args.h"

#define PRINT_LABEL "\nprint fmt:"
#define PIECES_MAX 1024

/* libtraceevent crashes on some damaged lines, so it gets only ASCII that matches this. */
#define BRACKETS "(\\[[\\w ()+*/<>-]*\\])?"
#define FIELD_LINE                                                     \
	"^\\tfield:[A-Za-z_][\\w *]*" BRACKETS "[ *]\\w+" BRACKETS ";" \
	"\\toffset:\\d{1,5};\\tsize:\\d{1,5};(\\tsigned:[01];)?$"

/* Fields whose kind their format does not tell. An event of NULL stands for any. */
static const struct {
	const char *event;
	const char *field;
	enum field_kind kind;
} known_fields[] = {
	{ NULL, "__probe_ip", FIELD_PROBED_CODE },     { NULL, "__probe_func", FIELD_PROBED_CODE },
	{ NULL, "__probe_ret_ip", FIELD_PROBED_CODE }, { NULL, "__syscall_nr", FIELD_SYSCALL },
	{ "sys_enter", "id", FIELD_TASK_SYSCALL },     { "sys_exit", "id", FIELD_TASK_SYSCALL },
	{ "sys_enter_ioctl", "cmd", FIELD_IOCTL },
};

/* A system call's arguments are all declared as unsigned words, and printed in hex. */
static const struct {
	const char *type;
	uint16_t size;
	bool is_signed;
} argument_types[] = {
	{ "int", 4, true },	      { "pid_t", 4, true },  { "clockid_t", 4, true },
	{ "unsigned int", 4, false }, { "uid_t", 4, false }, { "gid_t", 4, false },
	{ "unsigned", 4, false },     { "u32", 4, false },   { "size_t", 8, false },
	{ "long", 8, true },	      { "off_t", 8, true },  { "loff_t", 8, true },
};

static uint16_t element_size_of(const char *type)
{
	if (strstr(type, "64") || strstr(type, "long"))
		return 8;
	if (strstr(type, "32") || strstr(type, "int"))
		return strstr(type, "8_t") ? 1 : strstr(type, "16_t") ? 2 : 4;
	return strstr(type, "16") || strstr(type, "short") ? 2 : 1;
}

static const char *take_storage(struct field *field, const char *type)
{
	if (g_str_has_prefix(type, "__data_loc "))
		field->storage = FIELD_DATA_LOC;
	else if (g_str_has_prefix(type, "__rel_loc "))
		field->storage = FIELD_REL_LOC;
	else
		return type;
	return strchr(type, ' ') + 1;
}

/* The library's types read "char[16]", "__data_loc char[]" or "const void *". */
static struct field field_from(const struct tep_format_field *parsed)
{
	struct field field = {
		.name = g_strdup(parsed->name),
		.offset = parsed->offset,
		.size = parsed->size,
		.is_signed = parsed->flags & TEP_FIELD_IS_SIGNED,
	};
	const char *type = take_storage(&field, parsed->type), *bracket = strrchr(type, '[');
	uint64_t count = bracket ? g_ascii_strtoull(bracket + 1, NULL, 10) : 0;

	field.type = g_strchomp(g_strndup(type, strcspn(type, "[")));
	field.element_size = element_size_of(field.type);
	if (count && !field.storage && !(field.size % count) && is_word_size(field.size / count))
		field.element_size = field.size / count;
	if (!bracket && !field.storage && is_word_size(field.size))
		field.kind = strchr(type, '*') ? FIELD_POINTER : FIELD_NUMBER;
	else if (!strcmp(field.type, "char") || !strcmp(field.type, "const char"))
		field.kind = FIELD_STRING;
	else
		field.kind = FIELD_ARRAY;

	/* A probe's array of strings is several such words. */
	if (field.storage && field.size != sizeof(uint32_t)) {
		field.storage = FIELD_IN_PLACE;
		field.kind = FIELD_ARRAY;
	}
	return field;
}

/* The library gets an event of this one line, so that a line that it refuses costs no other. */
static void add_field(struct event_format *format, const char *line, const char *statement)
{
	g_autofree char *text =
		g_strdup_printf("name: e\nID: 1\nformat:\n%s\n\n\nprint fmt: \"\"\n", line);
	struct tep_handle *tep = tep_alloc();
	struct tep_event *event = NULL;
	const struct tep_format_field *parsed = NULL;

	if (tep && !tep_parse_format(tep, &event, text, strlen(text), "ktop"))
		parsed = event->format.common_fields;
	if (parsed && parsed->offset <= UINT16_MAX && parsed->size <= UINT16_MAX &&
	    format_find(format, parsed->name) < 0 &&
	    (!g_str_has_prefix(parsed->name, "common_") || strstr(statement, parsed->name))) {
		format->fields = g_renew(struct field, format->fields, format->field_count + 1);
		format->fields[format->field_count++] = field_from(parsed);
	}
	tep_free(tep);
}

/* From an opening quote to the closing one, or to the end of the text. */
static const char *skip_quoted(const char *at)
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
		if ((*at == '"' || *at == '\'') && !*(at = skip_quoted(at)))
			return NULL;
		if (!*at || (*at == ',' && !depth)) {
			g_autofree char *argument = g_strndup(text, at - text);

			g_strv_builder_add(list, g_strstrip(argument));
			text = at + 1;
		}
		if (!*at)
			return depth ? NULL : g_strv_builder_end(list);
		depth += !!strchr("([{", *at) - !!strchr(")]}", *at);
		if (depth < 0)
			return NULL;
	}
}

char *format_unquote(const char **at)
{
	g_autoptr(GString) text = g_string_new(NULL);

	do {
		const char *end = skip_quoted(*at);

		if (!*end)
			return NULL;
		g_string_append_len(text, *at + 1, end - *at - 1);
		*at = end + 1 + strspn(end + 1, " ");
	} while (**at == '"');
	return g_strcompress(text->str);
}

/* 0 for a conversion that is cut short, or that printk() lacks. */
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
	*piece = (struct print_piece){
		.literal = g_strdup(literal),
		.conversion = conversion,
		.arguments = g_string_free(arguments, false),
		.uses = g_byte_array_new(),
	};
	piece->args = enough ? print_args_parse(format, piece) : NULL;
	return piece->args;
}

/* Pairs each conversion in what follows "print fmt:" with its arguments and the text before it. */
static void split_print_fmt(struct event_format *format, const char *statement)
{
	g_auto(GStrv) arguments = split_arguments(statement);
	const char *quoted = arguments ? arguments[0] : "";
	g_autofree char *template = *quoted == '"' ? format_unquote(&quoted) : NULL;
	g_autoptr(GString) literal = g_string_new(NULL);
	char **next = template ? arguments + 1 : NULL;
	bool whole = true;

	if (!template || *quoted)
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

static bool piece_uses(const struct print_piece *piece, unsigned int field)
{
	return piece->uses->len && memchr(piece->uses->data, field, piece->uses->len);
}

static bool is_only_of(const struct print_piece *piece, unsigned int field)
{
	return piece->uses->len == 1 && piece->uses->data[0] == field;
}

static bool names_function(const struct print_piece *piece)
{
	const char *pointer = strchr(piece->conversion, 'p');

	return pointer && pointer[1] && strchr("SsFfB", pointer[1]);
}

static bool reads_as_text(const struct print_piece *piece)
{
	return g_str_has_suffix(piece->conversion, "s") && !strstr(piece->arguments, "__print_") &&
	       !strstr(piece->arguments, "_dynamic_array") && !strstr(piece->arguments, "bitmask");
}

/* The print statement tells addresses from numbers, and strings from bytes. */
static void infer_kind(struct event_format *format, unsigned int index)
{
	struct field *field = &format->fields[index];

	for (unsigned int i = 0; i < format->piece_count; i++) {
		const struct print_piece *piece = &format->pieces[i];

		if (!piece_uses(piece, index))
			continue;
		if (field->kind == FIELD_STRING && !reads_as_text(piece))
			field->kind = FIELD_ARRAY;
		if (field_is_scalar(field) && is_only_of(piece, index) && names_function(piece))
			field->kind = FIELD_KERNEL_CODE;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(known_fields); i++)
		if (field_is_scalar(field) && !strcmp(field->name, known_fields[i].field) &&
		    (!known_fields[i].event || !g_strcmp0(format->name, known_fields[i].event)))
			field->kind = known_fields[i].kind;
	format->of_probe |= field->kind == FIELD_PROBED_CODE;
}

static bool has_words(const char *text)
{
	while (*text && !g_ascii_isalpha(*text))
		text++;
	return *text;
}

/* Whether the text before a piece ends in the field's name, as "pfn=0x" does. */
static bool is_labelled(const struct print_piece *piece, const char *name)
{
	const char *label = g_strrstr(piece->literal, name);

	if (!label || (label > piece->literal && (g_ascii_isalnum(label[-1]) || label[-1] == '_')))
		return false;
	label += strlen(name);
	return !label[strspn(label, "=: 0x\"")];
}

/* How well a run of pieces shows its field's value. 0 for a number only computed from it. */
static int score_pieces(const struct print_piece *piece, unsigned int count,
			const struct field *field)
{
	g_autofree char *whole = g_strdup_printf("__print_symbolic(REC->%s,", field->name);
	bool decodes = strstr(piece->arguments, "__print_");

	/* Words in hex without a prefix would pass for decimal ones. */
	if (count > 1 && field->kind == FIELD_ARRAY && !strcmp(piece->conversion, "%lx"))
		return 0;
	if (is_labelled(piece, field->name))
		return 4 + 2 * decodes;
	if (g_str_has_prefix(piece->arguments, whole))
		return 5;
	if (decodes || names_function(piece))
		return 3;
	return piece->bare ? 2 : count > 1 || g_str_has_suffix(piece->conversion, "s");
}

static void choose_pieces(struct event_format *format, unsigned int index)
{
	struct field *field = &format->fields[index];
	const struct print_piece *pieces = format->pieces;
	int best = 0;

	for (unsigned int first = 0, end = 1; first < format->piece_count; first = end++) {
		int score;

		if (!is_only_of(&pieces[first], index))
			continue;
		/* A separator that depends on a string, as in s[0] ? " " : "", is no part of it. */
		if (field->kind == FIELD_STRING && !pieces[first].bare &&
		    end < format->piece_count && pieces[end].bare &&
		    is_only_of(&pieces[end], index))
			continue;
		while (end < format->piece_count && is_only_of(&pieces[end], index) &&
		       (!has_words(pieces[end].literal) || !strcmp(pieces[end].literal, ",0x")))
			end++;
		score = score_pieces(&pieces[first], end - first, field);
		if (score > best) {
			best = score;
			field->first_piece = first;
			field->piece_count = end - first;
		}
	}
}

static void retype_argument(const struct event_format *format, struct field *field)
{
	const char *type = field->type + (g_str_has_prefix(field->type, "const ") ? 6 : 0);

	if (field->kind != FIELD_NUMBER || strstr(field->name, "flags") ||
	    (field->piece_count && !format->pieces[field->first_piece].bare))
		return;
	for (size_t i = 0; i < G_N_ELEMENTS(argument_types); i++) {
		if (strcmp(type, argument_types[i].type) || field->size < argument_types[i].size)
			continue;
		field->element_size = argument_types[i].size;
		field->is_signed = argument_types[i].is_signed;
		field->piece_count = 0;
	}
}

/* A probe's pointers are no fields of their own, but belong to the value after them. */
static void attach_pointers(struct event_format *format, GString *statement)
{
	unsigned int kept = 0;
	struct field pointers = {};

	for (unsigned int i = 0; i < format->field_count; i++) {
		struct field field = format->fields[i];
		g_autofree char *piece = NULL, *argument = NULL;

		if (!g_str_has_prefix(field.name, PROBE_POINTER_PREFIX)) {
			field.pointers_offset = pointers.pointers_offset;
			field.pointer_count = pointers.pointer_count;
			format->fields[kept++] = field;
			pointers.pointer_count = 0;
			continue;
		}
		if (!pointers.pointer_count++)
			pointers.pointers_offset = field.offset;
		piece = g_strdup_printf(" %s=0x%%Lx", field.name);
		argument = g_strdup_printf(" REC->%s,", field.name);
		g_string_replace(statement, piece, "", 1);
		g_string_replace(statement, argument, "", 1);
		g_free(field.name);
		g_free(field.type);
	}
	format->field_count = kept;
}

struct event_format *format_parse(const char *text)
{
	struct event_format *format = g_new0(struct event_format, 1);
	const char *print = strstr(text, PRINT_LABEL);
	g_autofree char *head = g_strndup(text, print ? (size_t)(print - text) : strlen(text));
	g_autoptr(GString) statement = g_string_new(NULL);
	g_autoptr(GRegex) field_line = g_regex_new(FIELD_LINE, G_REGEX_RAW, 0, NULL);
	bool of_syscall;

	if (print && strlen(print) <= FORMAT_PRINT_MAX)
		g_string_assign(statement, print + strlen(PRINT_LABEL));
	g_string_replace(statement, "REC->ent.pid", "REC->common_pid", 0);
	tep_set_loglevel(TEP_LOG_NONE);
	for (char *rest = head, *line; (line = strsep(&rest, "\n"));) {
		char *count = strstr(line, "[]["), *end = count ? strchr(count + 2, ']') : NULL;

		/* The library refuses a probe's array of strings, "char[][2]". Its size tells
		 * enough. */
		if (end)
			memmove(count + 1, end, strlen(end) + 1);
		if (!format->name && g_str_has_prefix(line, "name: "))
			format->name = g_strdup(line + strlen("name: "));
		else if (format->field_count < FORMAT_FIELDS_MAX && g_str_is_ascii(line) &&
			 g_regex_match(field_line, line, 0, NULL))
			add_field(format, line, statement->str);
	}
	attach_pointers(format, statement);
	if (statement->len)
		split_print_fmt(format, statement->str);
	of_syscall = format_find(format, "__syscall_nr") >= 0;
	for (unsigned int i = 0; i < format->field_count; i++) {
		struct field *field = &format->fields[i];

		if (field_is_scalar(field))
			field->element_size = field->size;
		infer_kind(format, i);
		choose_pieces(format, i);
		if (of_syscall)
			retype_argument(format, field);
	}
	return format;
}

void format_free(struct event_format *format)
{
	for (unsigned int i = 0; i < format->field_count; i++) {
		g_free(format->fields[i].name);
		g_free(format->fields[i].type);
	}
	for (unsigned int i = 0; i < format->piece_count; i++) {
		g_free(format->pieces[i].literal);
		g_free(format->pieces[i].conversion);
		g_free(format->pieces[i].arguments);
		g_clear_pointer(&format->pieces[i].args, print_args_free);
		g_byte_array_unref(format->pieces[i].uses);
	}
	g_free(format->fields);
	g_free(format->pieces);
	g_free(format->ending);
	g_free(format->name);
	g_free(format);
}

int format_find(const struct event_format *format, const char *name)
{
	for (unsigned int i = 0; i < format->field_count; i++)
		if (!strcmp(format->fields[i].name, name))
			return i;
	return -1;
}
