/* Splits a "print fmt" into pieces: each conversion with its arguments and the text before it. */
#include <string.h>

#include "live/events/tracepoint/print_args.h"

#define PIECES_MAX 1024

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

char *print_fmt_unquote(const char **at)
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

void print_fmt_split(struct event_format *format, const char *statement)
{
	g_auto(GStrv) arguments = split_arguments(statement);
	const char *quoted = arguments ? arguments[0] : "";
	g_autofree char *template = *quoted == '"' ? print_fmt_unquote(&quoted) : NULL;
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
