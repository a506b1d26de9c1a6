#include "symbols/core/namesakes.h"

#include <stdlib.h>

#include "symbols/core/demangle.h"
#include "symbols/core/name_qualifier.h"

/* So few names collide by chance that sorting those costs nothing. */
#define SLOTS_A_SYMBOL 16

struct member {
	const struct candidate *candidate;
	const char *key; /* the part of the name that decides how it is shown */
	uint32_t length;
	uint32_t slot;
};

/* One function of the source, which a header or the compiler may have made several copies of. */
struct function {
	const char *path; /* NULL if unknown */
	bool global;
	unsigned int number; /* among those of one path, from 1 */
};

/* False for a name that cannot clash, or whose repeats are clones of one global function. */
static bool find_key(struct member *member, const char *strings)
{
	const struct candidate *candidate = member->candidate;
	const char *name = strings + candidate->symbol.name;
	bool is_static = candidate->flags & SYMBOL_STATIC;

	if (!demangle_applies(name)) {
		member->key = name;
		member->length = strlen(name);
		return member->length;
	}
	if (is_static ? !demangle_is_internal(name) : !g_ascii_isdigit(name[2]))
		return false;
	/* Neither a clone's suffix nor the mark of internal linkage is shown. */
	member->key = name + 2 + (name[2] == 'L');
	member->length = strcspn(member->key, ".");
	return candidate->file || !member->key[member->length];
}

static uint32_t hash_key(const struct member *member)
{
	uint32_t hash = 0;

	for (uint32_t i = 0; i < member->length; i++)
		hash = 33 * hash + member->key[i];
	return hash;
}

static int compare_keys(const struct member *a, const struct member *b)
{
	if (a->length != b->length)
		return a->length < b->length ? -1 : 1;
	return memcmp(a->key, b->key, a->length);
}

/* By name; then the global one first, and the others by address. */
static int compare_members(const void *left, const void *right)
{
	const struct member *a = left, *b = right;
	int by_binding = (int)(a->candidate->flags & SYMBOL_STATIC) -
			 (int)(b->candidate->flags & SYMBOL_STATIC);

	return compare_keys(a, b) ?: by_binding ?: a->candidate < b->candidate ? -1 : 1;
}

/* Those whose hash is not theirs alone, sorted. */
static GArray *list_members(const char *strings, const struct candidate *symbols, size_t count)
{
	GArray *members = g_array_new(false, false, sizeof(struct member));
	size_t slots = count * SLOTS_A_SYMBOL + 1, kept = 0;
	g_autofree uint8_t *uses = g_malloc0(slots);

	for (size_t i = 0; i < count; i++) {
		struct member member = { .candidate = &symbols[i] };

		if (!find_key(&member, strings))
			continue;
		member.slot = hash_key(&member) % slots;
		uses[member.slot] += uses[member.slot] < 2;
		g_array_append_val(members, member);
	}
	for (size_t i = 0; i < members->len; i++) {
		struct member member = g_array_index(members, struct member, i);

		if (uses[member.slot] > 1)
			g_array_index(members, struct member, kept++) = member;
	}
	g_array_set_size(members, kept);
	g_array_sort(members, compare_members);
	return members;
}

struct group {
	const char *strings;
	const struct symtab_dwarf *dwarf;
	GHashTable *functions; /* by a text that the copies of one function share */
	GPtrArray *paths;
	GHashTable *counts; /* of functions, by path */
};

static unsigned int count_of(const struct group *group, const char *path)
{
	return GPOINTER_TO_UINT(g_hash_table_lookup(group->counts, path ?: ""));
}

static const struct function *function_of(struct group *group, const struct candidate *candidate)
{
	const struct declaration *declaration = NULL;
	struct function function = { .global = !(candidate->flags & SYMBOL_STATIC) }, *known;
	g_autofree char *identity = NULL;

	if (!function.global && group->dwarf)
		declaration = group->dwarf->declaration(group->dwarf, candidate->symbol.start);
	if (declaration)
		function.path = declaration->path;
	else if (!function.global && candidate->file)
		function.path = group->strings + candidate->file;

	if (function.global)
		identity = g_strdup("");
	else if (declaration && declaration->in_header)
		identity = g_strdup(declaration->identity);
	else
		identity = g_strdup_printf("%u", candidate->file ?: candidate->symbol.name);
	known = g_hash_table_lookup(group->functions, identity);
	if (known)
		return known;

	function.number = count_of(group, function.path) + 1;
	g_hash_table_insert(group->counts, (char *)(function.path ?: ""),
			    GUINT_TO_POINTER(function.number));
	if (function.path)
		g_ptr_array_add(group->paths, (char *)function.path);
	known = g_memdup2(&function, sizeof(function));
	g_hash_table_insert(group->functions, g_steal_pointer(&identity), known);
	return known;
}

static char *qualifier_of(const struct group *group, const struct function *function,
			  unsigned int depth)
{
	const char *file = function->path ? qualifier_path_end(function->path, depth) : NULL;

	if (!file)
		return function->number > 1 ? g_strdup_printf(" #%u", function->number) : NULL;
	if (count_of(group, function->path) > 1)
		return g_strdup_printf(" (%s #%u)", file, function->number);
	return g_strdup_printf(" (%s)", file);
}

static void qualify_group(GHashTable *qualifiers, const char *strings,
			  const struct symtab_dwarf *dwarf, const struct member *members,
			  size_t count)
{
	g_autoptr(GHashTable) by_identity =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	g_autoptr(GHashTable) counts = g_hash_table_new(g_str_hash, g_str_equal);
	g_autofree const struct function **functions = g_new(const struct function *, count);
	g_autoptr(GPtrArray) paths = g_ptr_array_new();
	struct group group = { strings, dwarf, by_identity, paths, counts };
	unsigned int depth;

	for (size_t i = 0; i < count; i++)
		functions[i] = function_of(&group, members[i].candidate);
	if (g_hash_table_size(by_identity) == 1)
		return;
	depth = qualifier_path_depth(paths);
	for (size_t i = 0; i < count; i++)
		g_hash_table_insert(qualifiers, GUINT_TO_POINTER(members[i].candidate->symbol.name),
				    qualifier_of(&group, functions[i], depth));
}

GHashTable *duplicate_names_qualify(const char *strings, const struct candidate *symbols,
				    size_t count, const struct symtab_dwarf *dwarf)
{
	GHashTable *qualifiers = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_autoptr(GArray) list = list_members(strings, symbols, count);
	const struct member *members = (const struct member *)list->data;

	for (size_t first = 0, end = 0; first < list->len; first = end) {
		while (end < list->len && !compare_keys(&members[first], &members[end]))
			end++;
		if (end - first > 1)
			qualify_group(qualifiers, strings, dwarf, members + first, end - first);
	}
	return qualifiers;
}
