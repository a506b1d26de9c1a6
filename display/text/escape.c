#include "display/text/escape.h"

#include <stdbool.h>
#include <string.h>
#include <wchar.h>

#define LABEL_BYTES_MAX 256
#define LABEL_HASH_DIGITS 32

struct dialect {
	char reserved;	/* a printable ASCII character that the format needs for itself */
	bool by_locale; /* the locale must know the character */
	void (*hex_escape)(GString *out, const char *bytes, size_t length);
};

static void hex_escape_bytes(GString *out, const char *bytes, size_t length)
{
	for (size_t i = 0; i < length; i++)
		g_string_append_printf(out, "\\x%02x", (unsigned char)bytes[i]);
}

static void hex_escape_tsv(GString *out, const char *bytes, size_t length)
{
	if (*bytes == '\\')
		g_string_append(out, "\\\\");
	else
		hex_escape_bytes(out, bytes, length);
}

static void hex_escape_json(GString *out, const char *bytes, size_t length)
{
	g_autofree gunichar2 *units = g_utf8_to_utf16(bytes, length, NULL, NULL, NULL);

	if (!units) {
		g_string_append_c(out, '\\');
		hex_escape_bytes(out, bytes, length);
		return;
	}
	for (const gunichar2 *unit = units; *unit; unit++)
		g_string_append_printf(out, "\\u%04x", *unit);
}

static bool is_safe(gunichar character, const struct dialect *dialect)
{
	GUnicodeType type = g_unichar_type(character);

	if (type == G_UNICODE_CONTROL || type == G_UNICODE_FORMAT ||
	    type == G_UNICODE_LINE_SEPARATOR || type == G_UNICODE_PARAGRAPH_SEPARATOR)
		return false;
	if (character == (gunichar)dialect->reserved)
		return false;
	return !dialect->by_locale || wcwidth(character) >= 0;
}

/* Appends the first character of `text`, or its first byte if it has none, and returns the rest. */
static const char *escape_character(GString *out, const char *text, const struct dialect *dialect)
{
	gunichar character = g_utf8_get_char_validated(text, -1);
	bool valid = g_unichar_validate(character);
	size_t length = valid ? g_utf8_next_char(text) - text : 1;

	if (valid && is_safe(character, dialect))
		g_string_append_len(out, text, length);
	else
		dialect->hex_escape(out, text, length);
	return text + length;
}

static void escape(GString *out, const char *text, const struct dialect *dialect)
{
	while (*text) {
		const char *plain = text;

		while (*text >= ' ' && *text <= '~' && *text != dialect->reserved)
			text++;
		g_string_append_len(out, plain, text - plain);
		if (*text)
			text = escape_character(out, text, dialect);
	}
}

void escape_text(GString *out, const char *name)
{
	escape(out, name, &(struct dialect){ .hex_escape = hex_escape_bytes });
}

void escape_screen(GString *out, const char *name)
{
	escape(out, name, &(struct dialect){ .by_locale = true, .hex_escape = hex_escape_bytes });
}

void escape_tsv(GString *out, const char *name)
{
	if (*name && strchr("=+-@\"", *name))
		hex_escape_bytes(out, name++, 1);
	escape(out, name, &(struct dialect){ .reserved = '\\', .hex_escape = hex_escape_tsv });
}

void escape_folded(GString *out, const char *name)
{
	escape(out, name, &(struct dialect){ .reserved = ';', .hex_escape = hex_escape_bytes });
}

void escape_html(GString *out, const char *name)
{
	g_autoptr(GString) text = g_string_new(NULL);

	escape_text(text, name);
	for (const char *byte = text->str; *byte; byte++) {
		if (strchr("\"\\<>&", *byte))
			hex_escape_json(out, byte, 1);
		else
			g_string_append_c(out, *byte);
	}
}

static void shorten_label(GString *text, const char *name)
{
	g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, name, -1);
	const char *past = text->str + LABEL_BYTES_MAX - LABEL_HASH_DIGITS - 1;

	g_string_truncate(text, g_utf8_prev_char(past) - text->str);
	g_string_append_printf(text, "\\#%.*s", LABEL_HASH_DIGITS, hash);
}

void escape_label(GString *out, const char *name)
{
	g_autoptr(GString) text = g_string_new(NULL);

	if (!strcmp(name, LABEL_OTHER))
		hex_escape_bytes(text, name++, 1);
	escape(text, name, &(struct dialect){ .reserved = '\\', .hex_escape = hex_escape_bytes });
	if (text->len > LABEL_BYTES_MAX)
		shorten_label(text, name);
	for (const char *byte = text->str; *byte; byte++) {
		if (*byte == '"' || *byte == '\\')
			g_string_append_c(out, '\\');
		g_string_append_c(out, *byte);
	}
}

void escape_json(GString *out, const char *json)
{
	escape(out, json, &(struct dialect){ .hex_escape = hex_escape_json });
}
