#include "symbols/runtime/hotspot/names.h"

#include <stdint.h>
#include <string.h>

#define LAMBDA "$$Lambda"

static const char *const primitive_types[UINT8_MAX + 1] = {
	['B'] = "byte", ['C'] = "char", ['D'] = "double", ['F'] = "float",
	['I'] = "int",	['J'] = "long", ['S'] = "short",  ['Z'] = "boolean",
};

static void append_dotted(GString *out, const char *start, const char *end)
{
	for (; start < end; start++)
		g_string_append_c(out, *start == '/' ? '.' : *start);
}

/*
 * A hidden class ends in "+0x" and an address. Until 20, a lambda's has "$" and a count before it.
 */
static const char *class_name_end(const char *class)
{
	const char *end = g_strrstr(class, "+0x"), *lambda = g_strrstr(class, LAMBDA "$");

	if (!end || end[3 + strspn(end + 3, "0123456789abcdef")])
		end = class + strlen(class);
	if (lambda) {
		const char *count = lambda + strlen(LAMBDA "$");

		if (count + strspn(count, "0123456789") == end)
			return count - 1;
	}
	return end;
}

void java_append_method(GString *out, const char *class, const char *method)
{
	append_dotted(out, class, class_name_end(class));
	g_string_append_c(out, '.');
	g_string_append(out, method);
}

/* Returns where the next type starts. */
static const char *append_type(GString *out, const char *type, bool qualified)
{
	size_t dimensions = strspn(type, "[");

	type += dimensions;
	if (*type == 'L') {
		const char *end = strchrnul(++type, ';');
		const char *slash = qualified ? NULL : memrchr(type, '/', end - type);

		append_dotted(out, slash ? slash + 1 : type, end);
		type = end;
	} else {
		g_string_append(out, primitive_types[(uint8_t)*type] ?: "?");
	}
	while (dimensions--)
		g_string_append(out, "[]");
	return *type ? type + 1 : type;
}

void java_append_parameters(GString *out, const char *descriptor, bool qualified)
{
	const char *first = descriptor + (*descriptor == '(');

	g_string_append_c(out, '(');
	for (const char *type = first; *type && *type != ')';) {
		if (type != first)
			g_string_append(out, ", ");
		type = append_type(out, type, qualified);
	}
	g_string_append_c(out, ')');
}

char *java_source_path(const char *class, const char *file)
{
	const char *slash = strrchr(class, '/');

	if (!slash || strchr(file, '/'))
		return g_strdup(file);
	return g_strdup_printf("%.*s/%s", (int)(slash - class), class, file);
}

/* The ten bits of a surrogate whose second byte starts with `kind`, or -1. */
static int surrogate_at(const char *text, unsigned char kind)
{
	const unsigned char *bytes = (const unsigned char *)text;

	if (bytes[0] != 0xed || (bytes[1] & 0xf0) != kind || (bytes[2] & 0xc0) != 0x80)
		return -1;
	return (bytes[1] & 0xf) << 6 | (bytes[2] & 0x3f);
}

void java_text_to_utf8(char *text)
{
	char *out = text;

	while (*text) {
		int high = surrogate_at(text, 0xa0);
		int low = high < 0 ? -1 : surrogate_at(text + 3, 0xb0);

		if (low < 0) {
			*out++ = *text++;
			continue;
		}
		out += g_unichar_to_utf8(0x10000 + (high << 10 | low), out);
		text += 6;
	}
	*out = '\0';
}
