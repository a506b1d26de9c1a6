#include "symbols/disasm/java_source.h"

#include "symbols/disasm/function_source.h"

/* Parameters and comments may lie between a declaration and its first statement. */
#define DECLARATION_LINES_MAX 50

static const char *const source_roots[] = {
	"", "src/main/java", "src", "src/test/java", "src/main/kotlin", "src/main/scala",
};

GBytes *java_source_read(const struct source_files *files, const char *path,
			 enum source_fault *fault)
{
	enum source_fault worst = SOURCE_MISSING;

	for (size_t i = 0; i < G_N_ELEMENTS(source_roots); i++) {
		g_autofree char *whole = g_build_filename(source_roots[i], path, NULL);
		GBytes *text = source_files_read(files, whole, fault);

		if (text)
			return text;
		worst = MAX(worst, *fault);
	}
	*fault = worst;
	return NULL;
}

static const char *text_at(const GArray *lines, unsigned int number)
{
	return g_array_index(lines, struct source_line, number - 1).text;
}

/* "total" of "shop.Cart.total(int)". NULL for a name that the compiler made up. */
static char *name_in_source(const char *qualified)
{
	g_autofree char *bare = g_strndup(qualified, strcspn(qualified, "("));
	const char *dot = strrchr(bare, '.'), *name = dot ? dot + 1 : bare;

	return *name && !strpbrk(name, "<${ ") ? g_strdup(name) : NULL;
}

static bool has_word(const char *text, const char *word)
{
	for (const char *at = text; (at = strstr(at, word)); at++)
		if ((at == text || at[-1] == ' ') && !g_ascii_isalnum(at[strlen(word)]))
			return true;
	return false;
}

unsigned int java_source_find_method(const GArray *lines, const struct source_frame *method)
{
	g_autofree char *name = name_in_source(method->name);
	unsigned int first = method->first_line;
	size_t indentation;

	if (!first || first > lines->len)
		return 0;
	if (!name)
		return first;
	/* The first statement may call a namesake, so a line with less indentation goes first. */
	indentation = strspn(text_at(lines, first), " ");
	for (unsigned int number = first - 1; number && first - number < DECLARATION_LINES_MAX;
	     number--) {
		const char *text = text_at(lines, number), *code = text + strspn(text, " ");

		if (!*code || strchr("/*", *code) || (size_t)(code - text) >= indentation)
			continue;
		if (has_word(text, name))
			return number;
		/* These can end a declaration, at its own indentation. */
		if (!strchr("{)", *code))
			indentation = code - text;
	}
	return has_word(text_at(lines, first), name) ? first : 0;
}
