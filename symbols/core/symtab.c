#include "symbols/core/symtab.h"

#include "config/base/bucket_index.h"
#include "config/base/compare.h"
#include "config/base/radix_sort.h"
#include "symbols/core/demangle.h"
#include "symbols/core/name_qualifier.h"

/* A symbol as the builder holds it. */

struct candidate {
	struct symbol symbol;
	enum symbol_flags flags;
	uint32_t file; /* into the strings, at another offset for each object file; 0 if unknown */
};

/*
 * Identical code folding leaves several functions at one address. In a symbol table they look like
 * the aliases of one function, such as malloc and __libc_malloc, so DWARF or the names must tell.
 *
 * Aliases are C++ or Rust names that demangle alike, and C names that DWARF does not define.
 * Without DWARF they are weak and obsolete symbols, names such as __libc_malloc and open64, and all
 * global names from GNU ld, which does not fold.
 */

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

/* Whether two names are equal but for a suffix that the compiler added, such as .localalias. */
static bool have_one_stem(const char *a, const char *b)
{
	size_t length = strcspn(a, ".");

	return length == strcspn(b, ".") && !memcmp(a, b, length);
}

/* Recognises how C libraries name their aliases: __libc_malloc, _IO_puts, open64. */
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

/*
 * The raw names of the other functions at the address of `best`, which is one of `aliases`; or
 * NULL. Mangled names may yet turn out to be shown alike. `dwarf` may be NULL. Worker threads.
 */
static GPtrArray *folding_find(const char *strings, const struct candidate *best,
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

/* Joins the names of folded functions, sorted and without repeats. The caller frees the result. */
static char *folding_join(GPtrArray *names)
{
	GString *text = g_string_new(NULL);
	unsigned int shown = 0, left_out = 0;

	g_ptr_array_sort(names, compare_strings);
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

/* Duplicate names: static functions or variables that have one name each get a qualifier. */

/* With this many slots, few names collide by chance, and sorting those is cheap. */
#define SLOTS_A_SYMBOL 32

struct member {
	const struct candidate *candidate;
	const char *key; /* the part of the name that decides how it is shown */
	uint32_t length;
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
	const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
	uint64_t hash = 0, word;
	uint32_t at = 0;

	for (; member->length - at >= sizeof(word); at += sizeof(word)) {
		memcpy(&word, member->key + at, sizeof(word));
		hash = (hash ^ hash >> 32 ^ word) * odd;
	}
	for (word = 0; at < member->length; at++)
		word = word << 8 | (uint8_t)member->key[at];
	return (hash ^ hash >> 32 ^ word) * odd >> 32;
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

/* Lists the symbols whose hash slot another symbol has too, sorted. */
static GArray *list_members(const char *strings, const struct candidate *symbols, size_t count)
{
	GArray *members = g_array_new(false, false, sizeof(struct member));
	size_t slots = count * SLOTS_A_SYMBOL;
	/* A bit for each slot. The last is for the symbols without a key, and stays clear. */
	g_autofree uint8_t *used = g_malloc0(slots / 8 + 1), *shared = g_malloc0(slots / 8 + 1);
	g_autofree uint32_t *slot_of = g_new(uint32_t, count);

	for (size_t i = 0; i < count; i++) {
		struct member member = { .candidate = &symbols[i] };
		uint32_t slot = slots;

		if (find_key(&member, strings)) {
			slot = (uint64_t)hash_key(&member) * slots >> 32;
			shared[slot / 8] |= used[slot / 8] & 1 << slot % 8;
			used[slot / 8] |= 1 << slot % 8;
		}
		slot_of[i] = slot;
	}
	for (size_t i = 0; i < count; i++) {
		struct member member = { .candidate = &symbols[i] };

		if (shared[slot_of[i] / 8] & 1 << slot_of[i] % 8 && find_key(&member, strings))
			g_array_append_val(members, member);
	}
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

/* Returns the qualifiers, keyed by the offset of the name. `dwarf` may be NULL. */
static GHashTable *duplicate_names_qualify(const char *strings, const struct candidate *symbols,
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

/*
 * Overloads: a C++ function is shown with its parameters only if it has some. Sorting or demangling
 * every name of a large program would take a second, so names are only hashed into families, and a
 * family is sorted when one of its members is first looked up.
 */

#define NAMES_A_FAMILY 8

/* Overloads sort side by side, but clones and constructor variants can stand between them. */
#define REACH 8

struct hashed_name {
	uint32_t name;
	uint32_t hash;
};

struct family {
	uint32_t first;
	uint32_t count;
	bool sorted;
};

struct overloads {
	const char *strings;
	uint32_t *names; /* family after family */
	size_t family_count;
	struct family families[];
};

static struct family *family_of(struct overloads *overloads, uint32_t hash)
{
	return &overloads->families[hash % overloads->family_count];
}

/* `strings` must outlive the result. */
static struct overloads *overloads_new(const char *strings, const struct symbol *symbols,
				       size_t count)
{
	g_autofree struct hashed_name *members = g_new(struct hashed_name, count);
	size_t mangled = 0, families, first = 0;
	struct overloads *overloads;

	for (size_t i = 0; i < count; i++)
		if (demangle_may_overload(strings + symbols[i].name))
			members[mangled++] =
				(struct hashed_name){ symbols[i].name,
						      demangle_family(strings + symbols[i].name) };
	families = mangled / NAMES_A_FAMILY | 1;
	overloads = g_malloc0(sizeof(*overloads) + families * sizeof(struct family));
	*overloads = (struct overloads){ strings, g_new(uint32_t, mangled + 1), families };

	for (size_t i = 0; i < mangled; i++)
		family_of(overloads, members[i].hash)->count++;
	for (size_t i = 0; i < families; i++) {
		first += overloads->families[i].count;
		overloads->families[i].first = first;
	}
	for (size_t i = 0; i < mangled; i++)
		overloads->names[--family_of(overloads, members[i].hash)->first] = members[i].name;
	return overloads;
}

static void overloads_free(struct overloads *overloads)
{
	g_free(overloads->names);
	g_free(overloads);
}

static int compare_mangled(const void *left, const void *right, void *strings)
{
	return demangle_compare((const char *)strings + *(const uint32_t *)left,
				(const char *)strings + *(const uint32_t *)right);
}

/* `raw` need not be in the table itself. */
static bool overloads_has(struct overloads *overloads, const char *raw)
{
	char *strings = (char *)overloads->strings;
	g_autofree char *brief = NULL;
	struct family *family;
	size_t low = 0, high;
	uint32_t *names;

	if (!demangle_may_overload(raw))
		return false;
	family = family_of(overloads, demangle_family(raw));
	names = overloads->names + family->first;
	if (!family->sorted)
		g_qsort_with_data(names, family->count, sizeof(*names), compare_mangled, strings);
	family->sorted = true;

	for (high = family->count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (demangle_compare(strings + names[middle], raw) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	for (size_t i = low - MIN(low, REACH); i < MIN(low + REACH + 1, family->count); i++)
		if (demangle_overloads(raw, &brief, strings + names[i]))
			return true;
	return false;
}

#define ADA_UNITS_MAX 65536
#define CANDIDATES_A_STEP 32

struct symtab_builder {
	GHashTable *ada_units; /* NULL if there is none */
	GArray *candidates;    /* its length runs ahead of `count`, since appending to it is slow */
	size_t count;
	GString *strings;
	uint64_t strings_limit;
	bool is_cut;
	uint32_t file;
	const struct symtab_dwarf *dwarf;
};

struct symtab {
	struct symbol *symbols;
	size_t count;
	struct bucket_index buckets;
	char *strings;
	size_t strings_size;
	bool is_cut;
	struct overloads *overloads;
	GHashTable *plain_names;   /* by mangled name's offset; filled on demand */
	GHashTable *inlined_names; /* by mangled name */
	GHashTable *ada_units;	   /* NULL if there is none */
	GHashTable *first_claims;  /* by plain name, the first mangled name that gave it */

	/* These are by the name's offset too, and have only the few that need them. */
	GHashTable *qualifiers;
	GHashTable *folded;	    /* the raw names of the other functions at its address */
	GHashTable *shown_names[2]; /* raw, and demangled */
};

struct symtab_builder *symtab_builder_new(void)
{
	struct symtab_builder *builder = g_new0(struct symtab_builder, 1);

	builder->strings_limit = SYMTAB_STRINGS_MAX;
	builder->candidates = g_array_new(false, false, sizeof(struct candidate));
	builder->strings = g_string_new_len("", 1);
	return builder;
}

void symtab_builder_limit(struct symtab_builder *builder, uint64_t name_bytes)
{
	builder->strings_limit = MIN(name_bytes, SYMTAB_STRINGS_MAX);
}

static uint32_t add_string(struct symtab_builder *builder, const char *text, size_t length)
{
	size_t offset = builder->strings->len;

	if (!length || offset + length >= builder->strings_limit) {
		builder->is_cut |= length > 0;
		return 0;
	}
	g_string_append_len(builder->strings, text, length);
	g_string_append_c(builder->strings, 0);
	return offset;
}

void symtab_builder_cut(struct symtab_builder *builder)
{
	builder->is_cut = true;
}

void symtab_builder_use_dwarf(struct symtab_builder *builder, const struct symtab_dwarf *dwarf)
{
	builder->dwarf = dwarf;
}

void symtab_builder_begin_file(struct symtab_builder *builder, const char *name)
{
	builder->file = add_string(builder, name, strlen(name));
}

void symtab_builder_add_ada_unit(struct symtab_builder *builder, const char *unit)
{
	if (!builder->ada_units)
		builder->ada_units = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	if (g_hash_table_size(builder->ada_units) < ADA_UNITS_MAX)
		g_hash_table_add(builder->ada_units, g_strdup(unit));
}

void symtab_builder_add(struct symtab_builder *builder, uint64_t start, uint64_t size,
			const char *name, size_t name_length, enum symbol_flags flags)
{
	struct candidate candidate = {
		{ start, MIN(size, MIN(UINT32_MAX, UINT64_MAX - start)), 0 },
		flags,
		flags & SYMBOL_STATIC ? builder->file : 0,
	};
	struct candidate *next;

	if (!candidate.symbol.size || builder->count >= SYMTAB_SYMBOLS_MAX) {
		builder->is_cut |= candidate.symbol.size > 0;
		return;
	}
	if (builder->count == builder->candidates->len)
		g_array_set_size(builder->candidates, builder->count + CANDIDATES_A_STEP);
	next = &g_array_index(builder->candidates, struct candidate, builder->count);
	if (flags & SYMBOL_AFTER_PADDING && builder->count)
		candidate.symbol.name = next[-1].symbol.name;
	else
		candidate.symbol.name = add_string(builder, name, name_length);
	*next = candidate;
	builder->count++;
}

#define RETURN_IF_UNEQUAL(a, b)                    \
	do {                                       \
		if ((a) != (b))                    \
			return (a) < (b) ? -1 : 1; \
	} while (0)

/* The name that a person would know comes first. */
static int compare_aliases(const struct candidate *a, const struct candidate *b,
			   const char *strings)
{
	const char *a_name = strings + a->symbol.name, *b_name = strings + b->symbol.name;

	RETURN_IF_UNEQUAL(!a->symbol.name, !b->symbol.name);
	RETURN_IF_UNEQUAL(a->flags & SYMBOL_SIZELESS, b->flags & SYMBOL_SIZELESS);
	RETURN_IF_UNEQUAL(a->flags & SYMBOL_LOCAL, b->flags & SYMBOL_LOCAL);
	RETURN_IF_UNEQUAL(strspn(a_name, "_"), strspn(b_name, "_"));
	RETURN_IF_UNEQUAL(a->flags & SYMBOL_OBSOLETE, b->flags & SYMBOL_OBSOLETE);
	RETURN_IF_UNEQUAL(strlen(a_name), strlen(b_name));
	return strcmp(a_name, b_name);
}

static uint64_t end_of(const struct symbol *symbol)
{
	return symbol->start + symbol->size;
}

/* Turns sorted, possibly nested symbols into ranges that do not overlap. */
struct flattener {
	const char *strings;
	struct symbol *ranges;
	size_t range_count;
	struct symbol *enclosing; /* symbols that are still open, innermost last */
	size_t depth;
	uint64_t reached;
	const struct symtab_dwarf *dwarf;
	GHashTable *folded;
	struct candidate *chosen; /* one for each name; they overwrite those that are done with */
	size_t chosen_count;
};

static const struct symbol *innermost(const struct flattener *flat)
{
	return flat->depth ? &flat->enclosing[flat->depth - 1] : NULL;
}

static void flatten_up_to(struct flattener *flat, uint64_t address)
{
	const struct symbol *open;

	while ((open = innermost(flat))) {
		uint64_t end = MIN(end_of(open), address);

		if (flat->reached < end) {
			flat->ranges[flat->range_count++] =
				(struct symbol){ flat->reached, end - flat->reached, open->name };
			flat->reached = end;
		}
		if (end_of(open) > address)
			break;
		flat->depth--;
	}
	flat->reached = address;
}

static void note_choice(struct flattener *flat, const struct candidate *best,
			const struct candidate *aliases, size_t count)
{
	GPtrArray *others = folding_find(flat->strings, best, aliases, count, flat->dwarf);

	if (others)
		g_hash_table_insert(flat->folded, GUINT_TO_POINTER(best->symbol.name), others);
	if (best->symbol.name && !(best->flags & SYMBOL_AFTER_PADDING))
		flat->chosen[flat->chosen_count++] = *best;
}

/* Picks among the aliases that start at `first`, and returns the first candidate after them. */
static const struct candidate *
flatten_aliases(struct flattener *flat, const struct candidate *first, const struct candidate *end)
{
	const struct candidate *best = first, *next;
	uint32_t least_size = UINT32_MAX;
	const struct symbol *outer;
	struct symbol symbol;
	bool sizeless;

	for (next = first; next < end && next->symbol.start == first->symbol.start; next++) {
		if (next != best && compare_aliases(next, best, flat->strings) < 0)
			best = next;
		if (!(next->flags & SYMBOL_SIZELESS))
			least_size = MIN(least_size, next->symbol.size);
	}
	symbol = best->symbol;
	sizeless = best->flags & SYMBOL_SIZELESS;
	if (sizeless)
		symbol.size = MIN(symbol.size, least_size);
	if (sizeless && next < end)
		symbol.size = MIN(symbol.size, next->symbol.start - symbol.start);

	flatten_up_to(flat, symbol.start);
	outer = innermost(flat);
	/* A mere label or unwind entry inside a named function is part of that function. */
	if (!outer || !outer->name || (symbol.name && !sizeless)) {
		flat->enclosing[flat->depth++] = symbol;
		note_choice(flat, best, first, next - first);
	}
	return next;
}

static void flatten(struct symtab *symtab, const struct symtab_builder *builder)
{
	GArray *candidates = builder->candidates;
	const struct candidate *next = (const struct candidate *)candidates->data;
	const struct candidate *end = next ? next + candidates->len : NULL;
	struct flattener flat = {
		.strings = symtab->strings,
		/* A range ends where a symbol starts or ends. Unused pages cost nothing. */
		.ranges = g_new(struct symbol, 2 * (size_t)candidates->len),
		.enclosing = g_new(struct symbol, candidates->len),
		.dwarf = builder->dwarf,
		.folded = symtab->folded,
		.chosen = (struct candidate *)candidates->data,
	};

	while (next != end)
		next = flatten_aliases(&flat, next, end);
	flatten_up_to(&flat, UINT64_MAX);
	g_free(flat.enclosing);
	symtab->count = flat.range_count;
	symtab->symbols = g_renew(struct symbol, flat.ranges, symtab->count);
	symtab->qualifiers = duplicate_names_qualify(symtab->strings, flat.chosen,
						     flat.chosen_count, builder->dwarf);
}

static uint64_t start_at(const void *symbols, size_t i)
{
	return ((const struct symbol *)symbols)[i].start;
}

struct symtab *symtab_finish(struct symtab_builder *builder)
{
	struct symtab *symtab = g_new(struct symtab, 1);

	symtab->is_cut = builder->is_cut;
	symtab->strings_size = builder->strings->len;
	symtab->strings = g_realloc(g_string_free(builder->strings, false), symtab->strings_size);
	symtab->plain_names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	symtab->inlined_names = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
	symtab->ada_units = builder->ada_units;
	symtab->first_claims = g_hash_table_new(g_str_hash, g_str_equal);
	symtab->folded = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
	for (size_t i = 0; i < G_N_ELEMENTS(symtab->shown_names); i++)
		symtab->shown_names[i] = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	radix_sort(g_array_set_size(builder->candidates, builder->count));
	flatten(symtab, builder);
	bucket_index_init(&symtab->buckets, symtab->symbols, symtab->count, start_at);
	g_array_unref(builder->candidates);
	g_free(builder);
	symtab->overloads = overloads_new(symtab->strings, symtab->symbols, symtab->count);
	return symtab;
}

void symtab_free(struct symtab *symtab)
{
	if (!symtab)
		return;
	for (size_t i = 0; i < G_N_ELEMENTS(symtab->shown_names); i++)
		g_hash_table_unref(symtab->shown_names[i]);
	g_clear_pointer(&symtab->ada_units, g_hash_table_unref);
	g_hash_table_unref(symtab->folded);
	g_hash_table_unref(symtab->qualifiers);
	g_hash_table_unref(symtab->first_claims);
	g_hash_table_unref(symtab->inlined_names);
	g_hash_table_unref(symtab->plain_names);
	overloads_free(symtab->overloads);
	bucket_index_clear(&symtab->buckets);
	g_free(symtab->strings);
	g_free(symtab->symbols);
	g_free(symtab);
}

bool symtab_is_cut(const struct symtab *symtab)
{
	return symtab->is_cut;
}

/* Each symbol also has its share of the buckets and of the overloads. */
uint64_t symtab_bytes(const struct symtab *symtab)
{
	return symtab->strings_size +
	       symtab->count * (sizeof(struct symbol) + 2 * sizeof(uint32_t));
}

size_t symtab_count(const struct symtab *symtab)
{
	return symtab->count;
}

const struct symbol *symtab_symbols(const struct symtab *symtab)
{
	return symtab->symbols;
}

const struct symbol *symtab_find(const struct symtab *symtab, uint64_t address)
{
	size_t low, high;

	bucket_index_find(&symtab->buckets, address, &low, &high);
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (symtab->symbols[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low && address < end_of(&symtab->symbols[low - 1]) ? &symtab->symbols[low - 1]
								  : NULL;
}

const char *symtab_raw_name(const struct symtab *symtab, const struct symbol *symbol)
{
	return symtab->strings + symbol->name;
}

static bool is_ada(const struct symtab *symtab, const char *raw)
{
	const char *start = raw, *end;
	g_autofree char *unit = NULL;

	if (!symtab->ada_units)
		return false;
	/* A subprogram that is a unit by itself has this prefix. */
	if (g_str_has_prefix(raw, "_ada_"))
		start += strlen("_ada_");
	end = strstr(start, "__");
	if (!end && start == raw)
		return false;
	unit = g_strndup(start, end ? (size_t)(end - start) : strcspn(start, ".@"));
	return g_hash_table_contains(symtab->ada_units, unit);
}

static char *decode(struct symtab *symtab, const char *raw)
{
	return is_ada(symtab, raw) ? demangle_ada(raw)
				   : demangle(raw, overloads_has(symtab->overloads, raw));
}

const char *symtab_plain_name(struct symtab *symtab, const struct symbol *symbol)
{
	const char *raw = symtab_raw_name(symtab, symbol);
	void *key = GUINT_TO_POINTER(symbol->name);
	char *plain;

	if (!demangle_applies(raw) && !is_ada(symtab, raw))
		return raw;
	plain = g_hash_table_lookup(symtab->plain_names, key);
	if (!plain) {
		plain = decode(symtab, raw);
		g_hash_table_insert(symtab->plain_names, key, plain);
	}
	return plain;
}

/* An overload that is always inlined is in no symbol table, so it is noticed only here. */
const char *symtab_inlined_name(struct symtab *symtab, const char *raw)
{
	char *plain = g_hash_table_lookup(symtab->inlined_names, raw);
	g_autofree char *brief = NULL;
	const char *first;

	if (plain)
		return plain;
	plain = decode(symtab, raw);
	first = g_hash_table_lookup(symtab->first_claims, plain);
	if (!first) {
		g_hash_table_insert(symtab->first_claims, plain, (char *)raw);
	} else if (demangle_may_overload(raw) && demangle_may_overload(first) &&
		   demangle_overloads(raw, &brief, first)) {
		g_free(plain);
		plain = demangle(raw, true);
	}
	g_hash_table_insert(symtab->inlined_names, (char *)raw, plain);
	return plain;
}

const char *symtab_qualifier(const struct symtab *symtab, const struct symbol *symbol)
{
	return g_hash_table_lookup(symtab->qualifiers, GUINT_TO_POINTER(symbol->name));
}

static char *join_folded(struct symtab *symtab, const struct symbol *symbol,
			 const GPtrArray *others, bool demangled)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	const char *own = symtab_plain_name(symtab, symbol);

	g_ptr_array_add(names, g_strdup(demangled ? own : symtab_raw_name(symtab, symbol)));
	for (size_t i = 0; i < others->len; i++) {
		const char *raw = others->pdata[i];
		g_autofree char *plain = decode(symtab, raw);

		if (strcmp(plain, own))
			g_ptr_array_add(names, g_strdup(demangled ? plain : raw));
	}
	return folding_join(names);
}

const char *symtab_shown_name(struct symtab *symtab, const struct symbol *symbol, bool demangled)
{
	void *key = GUINT_TO_POINTER(symbol->name);
	const GPtrArray *others = g_hash_table_lookup(symtab->folded, key);
	const char *qualifier = symtab_qualifier(symtab, symbol);
	const char *own =
		demangled ? symtab_plain_name(symtab, symbol) : symtab_raw_name(symtab, symbol);
	char *shown;

	if (!others && !qualifier)
		return own;
	shown = g_hash_table_lookup(symtab->shown_names[demangled], key);
	if (!shown) {
		g_autofree char *joined =
			others ? join_folded(symtab, symbol, others, demangled) : NULL;

		shown = g_strconcat(joined ?: own, qualifier, NULL);
		g_hash_table_insert(symtab->shown_names[demangled], key, shown);
	}
	return shown;
}
