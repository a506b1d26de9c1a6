/*
 * The server may have no locales, or those of another glibc, and their character sets may need
 * gconv modules. So the locale is the build machine's C.UTF-8 where the user's says UTF-8, and
 * otherwise C. glibc has no public way to take a locale from memory, so this uses two of its own
 * functions.
 */
#include <glib.h>
#include <locale.h>
#include <stdbool.h>
#include <string.h>

__asm__(".pushsection .rodata\n"
	".balign 16\n"
	"utf8_ctype: .incbin \"/usr/lib/locale/C.utf8/LC_CTYPE\"\n"
	"utf8_ctype_end:\n"
	".popsection");

extern const char utf8_ctype[], utf8_ctype_end[];

void *locale_find(const char *path, size_t path_size, int category,
		  const char **name) __asm__("__wrap__nl_find_locale");
void *glibc_locale_find(const char *path, size_t path_size, int category,
			const char **name) __asm__("__real__nl_find_locale");
void *glibc_locale_parse(int category, const void *data,
			 size_t size) __asm__("_nl_intern_locale_data");

/* An empty name asks for the user's locale. */
static bool is_utf8(const char *name)
{
	static const char *const variables[] = { "LC_ALL", "LC_CTYPE", "LANG" };

	for (size_t i = 0; i < G_N_ELEMENTS(variables) && !*name; i++)
		name = g_getenv(variables[i]) ?: "";
	return strcasestr(name, "UTF-8") || strcasestr(name, "UTF8");
}

void *locale_find(const char *path, size_t path_size, int category, const char **name)
{
	if (category == LC_CTYPE && is_utf8(*name)) {
		*name = "C.UTF-8";
		return glibc_locale_parse(category, utf8_ctype, utf8_ctype_end - utf8_ctype);
	}
	*name = "C";
	return glibc_locale_find(path, path_size, category, name);
}
