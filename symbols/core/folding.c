#include "symbols/core/folding.h"

#include "symbols/core/demangle.h"
#include "symbols/core/name_qualifier.h"

/* Thousands of empty destructors can be folded into one. */
#define OTHERS_MAX 1024
/* Past this, the remaining names are only counted. */
#define JOINED_BYTES 120

/* The complete and the base variant of a constructor or destructor: C1 and C2, or D1 and D2. */
static bool are_variants(const char *a, const char *b)
{
	size_t same = 0;

	while (a[same] && a[same] == b[same])
		same++;
	return same && a[same] && b[same] && strchr("CD", a[same - 1]) &&
	       g_ascii_isdigit(a[same]) && !strcmp(a + same + 1, b + same + 1);
}

/* Apart from what the compiler appended, such as .localalias. */
static bool have_one_stem(const char *a, const char *b)
{
	size_t length = strcspn(a, ".");

	return length == strcspn(b, ".") && !memcmp(a, b, length);
}

/* As C libraries name their aliases: __libc_malloc, _IO_puts, open64. */
static bool is_named_as_alias(const char *name, const char *original)
{
	return g_str_has_prefix(name, "__") || g_str_has_prefix(name, "_IO_") ||
	       (name[0] == '_' && strstr(name, original)) ||
	       (g_str_has_prefix(name, original) && !strcmp(name + strlen(original), "64"));
}

static bool is_another_function(const char *strings, const struct candidate *best,
				const struct candidate *other, const struct symtab_dwarf *dwarf)
{
	const char *a = strings + best->symbol.name, *b = strings + other->symbol.name;

	if (!(other->flags & SYMBOL_FOLDABLE) || other->flags & SYMBOL_OBSOLETE || !b[0] ||
	    other->symbol.size != best->symbol.size || have_one_stem(a, b))
		return false;
	if (demangle_applies(a) && demangle_applies(b))
		return !are_variants(a, b);
	/* An alias has no definition of its own. */
	if (dwarf && dwarf->declaration(dwarf, best->symbol.start))
		return dwarf->defines(dwarf, a) && dwarf->defines(dwarf, b);
	return !((best->flags | other->flags) & SYMBOL_WEAK) && !is_named_as_alias(a, b) &&
	       !is_named_as_alias(b, a);
}

/* g++ writes the name of a static function into DWARF without mangling it. */
static bool has_symbol(const char *strings, const struct candidate *aliases, size_t count,
		       const char *name)
{
	g_autofree char *mangled = g_strdup_printf("%zu%s", strlen(name), name);

	for (size_t i = 0; i < MIN(count, OTHERS_MAX); i++) {
		const char *raw = strings + aliases[i].symbol.name;

		if (have_one_stem(raw, name) || (demangle_applies(raw) && strstr(raw, mangled)))
			return true;
	}
	return false;
}

static void add_name(GPtrArray **others, const char *name)
{
	if (!*others)
		*others = g_ptr_array_new_with_free_func(g_free);
	if ((*others)->len < OTHERS_MAX)
		g_ptr_array_add(*others, g_strdup(name));
}

GPtrArray *folding_find(const char *strings, const struct candidate *best,
			const struct candidate *aliases, size_t count,
			const struct symtab_dwarf *dwarf)
{
	const GPtrArray *defined;
	GPtrArray *others = NULL;

	if (!(best->flags & SYMBOL_FOLDABLE) || !best->symbol.name)
		return NULL;
	for (const struct candidate *other = aliases; other < aliases + count; other++)
		if (other != best && is_another_function(strings, best, other, dwarf))
			add_name(&others, strings + other->symbol.name);

	defined = dwarf && dwarf->lacks_symbols ? dwarf->names_at(dwarf, best->symbol.start) : NULL;
	for (size_t i = 0; defined && defined->len > 1 && i < MIN(defined->len, OTHERS_MAX); i++)
		if (!has_symbol(strings, aliases, count, defined->pdata[i]))
			add_name(&others, defined->pdata[i]);
	return others;
}

static int compare_names(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

char *folding_join(GPtrArray *names)
{
	GString *text = g_string_new(NULL);
	unsigned int shown = 0, left_out = 0;

	g_ptr_array_sort(names, compare_names);
	for (size_t i = 0; i < names->len; i++) {
		if (i && !strcmp(names->pdata[i - 1], names->pdata[i]))
			continue;
		if (shown >= 2 && text->len >= JOINED_BYTES)
			left_out++;
		else
			g_string_append(g_string_append(text, shown++ ? FOLDED_SEPARATOR : ""),
					names->pdata[i]);
	}
	if (left_out)
		g_string_append_printf(text, FOLDED_SEPARATOR "%u%s more", left_out,
				       names->len > OTHERS_MAX ? " or" : "");
	return g_string_free(text, false);
}
