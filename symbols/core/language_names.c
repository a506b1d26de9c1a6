#include "symbols/core/language_names.h"

#include <glib.h>

#define OCAML_PREFIX "caml"

/* The separator after the module is "__", and from OCaml 5.1 on "." or "$". */
bool ocaml_name_applies(const char *raw)
{
	const char *dot;

	if (strncmp(raw, OCAML_PREFIX, strlen(OCAML_PREFIX)) != 0 ||
	    !g_ascii_isupper(raw[strlen(OCAML_PREFIX)]))
		return false;
	dot = strchr(raw, '.');
	if (!dot)
		return strstr(raw, "__") || strchr(raw, '$');
	/* A C compiler's clone, such as camlCase.part.0 or camlCase.cold, is not OCaml. */
	return !strcmp(dot, ".entry") || (!strchr(dot + 1, '.') && strchr(dot, '_'));
}

/* The byte that $ and two hex digits stand for, or 0. Where $ separates, a letter follows it. */
static int ocaml_escape(const char *text, bool dollar_separates)
{
	if (text[0] != '$' || !g_ascii_isxdigit(text[1]) || !g_ascii_isxdigit(text[2]) ||
	    (dollar_separates && !g_ascii_isdigit(text[1])))
		return 0;
	return g_ascii_xdigit_value(text[1]) << 4 | g_ascii_xdigit_value(text[2]);
}

char *ocaml_name_decode(const char *raw)
{
	GString *plain = g_string_new(NULL);
	bool dollar_separates = !strchr(raw, '.');

	for (const char *next = raw + strlen(OCAML_PREFIX); *next; next++) {
		int byte = ocaml_escape(next, dollar_separates);

		if (byte) {
			g_string_append_c(plain, byte);
			next += 2;
		} else if (next[0] == '_' && next[1] == '_') {
			g_string_append_c(plain, '.');
			next++;
		} else if (*next != '$' || !ocaml_escape(next + 1, false)) {
			g_string_append_c(plain, *next == '$' ? '.' : *next);
		}
	}
	return g_string_free(plain, false);
}

bool java_name_applies(const char *raw)
{
	const char *end = raw[0] == 'L' ? raw + strcspn(raw, "; (") : "";

	return *end == ';' && strchr(end, '(');
}

/* Returns what follows the type's descriptor, or NULL. */
static const char *java_type(GString *plain, const char *next)
{
	static const char codes[] = "BCDFIJSZV";
	static const char *const primitives[] = { "byte", "char",  "double",  "float", "int",
						  "long", "short", "boolean", "void" };
	size_t dimensions = strspn(next, "[");

	next += dimensions;
	if (*next == 'L' && strchr(next, ';'))
		while (*++next != ';')
			g_string_append_c(plain, *next == '/' ? '.' : *next);
	else if (*next && strchr(codes, *next))
		g_string_append(plain, primitives[strchr(codes, *next) - codes]);
	else
		return NULL;
	while (dimensions--)
		g_string_append(plain, "[]");
	return next + 1;
}

char *java_name_decode(const char *raw)
{
	g_autoptr(GString) plain = g_string_new(NULL);
	g_autoptr(GString) result = g_string_new(NULL);
	const char *method = java_type(plain, raw), *next = strchr(method, '(') + 1;

	method += strspn(method, ":.");
	g_string_append_len(g_string_append_c(plain, '.'), method, next - method);
	while (next && *next != ')') {
		next = java_type(plain, next);
		g_string_append(plain, next && *next != ')' ? ", " : "");
	}
	next = next ? java_type(result, next + 1) : NULL;
	return next ? g_strconcat(plain->str, ")", next, NULL) : NULL;
}
