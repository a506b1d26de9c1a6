#include "symbols/core/symtab.h"

#include <stdlib.h>

#include "symbols/core/demangle.h"
#include "symbols/core/folding.h"
#include "symbols/core/namesakes.h"
#include "symbols/core/overloads.h"

struct symtab_builder {
	GArray *candidates;
	GString *strings;
	bool in_order;
	uint64_t last_start;
	uint64_t strings_limit;
	uint32_t file;
	const struct symtab_dwarf *dwarf;
};

struct symtab {
	struct symbol *symbols;
	size_t count;
	char *strings;
	struct overloads *overloads;
	GHashTable *plain_names;   /* by mangled name's offset; filled on demand */
	GHashTable *inlined_names; /* by mangled name */
	GHashTable *first_claims;  /* the first of those that gave each plain name */

	/* These are by the name's offset too, and have only the few that need them. */
	GHashTable *qualifiers;
	GHashTable *folded;	    /* the raw names of the other functions at its address */
	GHashTable *shown_names[2]; /* raw, and demangled */
};

struct symtab_builder *symtab_builder_new(void)
{
	struct symtab_builder *builder = g_new0(struct symtab_builder, 1);

	builder->in_order = true;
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

	if (!length || offset + length >= builder->strings_limit)
		return 0;
	g_string_append_len(builder->strings, text, length);
	g_string_append_c(builder->strings, 0);
	return offset;
}

void symtab_builder_use_dwarf(struct symtab_builder *builder, const struct symtab_dwarf *dwarf)
{
	builder->dwarf = dwarf;
}

void symtab_builder_begin_file(struct symtab_builder *builder, const char *name)
{
	builder->file = add_string(builder, name, strlen(name));
}

void symtab_builder_add(struct symtab_builder *builder, uint64_t start, uint64_t size,
			const char *name, size_t name_length, enum symbol_flags flags)
{
	struct candidate candidate = {
		{ start, MIN(size, MIN(UINT32_MAX, UINT64_MAX - start)), 0 },
		flags,
		flags & SYMBOL_STATIC ? builder->file : 0,
	};
	const GArray *earlier = builder->candidates;

	if (!candidate.symbol.size || builder->candidates->len >= SYMTAB_SYMBOLS_MAX)
		return;
	if (flags & SYMBOL_AFTER_PADDING && earlier->len)
		candidate.symbol.name =
			g_array_index(earlier, struct candidate, earlier->len - 1).symbol.name;
	else
		candidate.symbol.name = add_string(builder, name, name_length);
	g_array_append_val(builder->candidates, candidate);
	builder->in_order &= start >= builder->last_start;
	builder->last_start = start;
}

#define RETURN_IF_UNEQUAL(a, b)                    \
	do {                                       \
		if ((a) != (b))                    \
			return (a) < (b) ? -1 : 1; \
	} while (0)

static int compare_starts(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	RETURN_IF_UNEQUAL(a->symbol.start, b->symbol.start);
	return 0;
}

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
	GArray *ranges;
	GArray *enclosing; /* symbols that are still open, innermost last */
	uint64_t reached;
	const struct symtab_dwarf *dwarf;
	GHashTable *folded;
	struct candidate *chosen; /* one for each name; they overwrite those that are done with */
	size_t chosen_count;
};

static const struct symbol *innermost(const struct flattener *flat)
{
	GArray *open = flat->enclosing;

	return open->len ? &g_array_index(open, struct symbol, open->len - 1) : NULL;
}

static void flatten_up_to(struct flattener *flat, uint64_t address)
{
	const struct symbol *open;

	while ((open = innermost(flat))) {
		uint64_t end = MIN(end_of(open), address);

		if (flat->reached < end) {
			struct symbol range = { flat->reached, end - flat->reached, open->name };

			g_array_append_val(flat->ranges, range);
			flat->reached = end;
		}
		if (end_of(open) > address)
			break;
		g_array_set_size(flat->enclosing, flat->enclosing->len - 1);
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
		g_array_append_val(flat->enclosing, symbol);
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
		.ranges = g_array_sized_new(false, false, sizeof(struct symbol), candidates->len),
		.enclosing = g_array_new(false, false, sizeof(struct symbol)),
		.dwarf = builder->dwarf,
		.folded = symtab->folded,
		.chosen = (struct candidate *)candidates->data,
	};

	while (next != end)
		next = flatten_aliases(&flat, next, end);
	flatten_up_to(&flat, UINT64_MAX);
	g_array_unref(flat.enclosing);
	symtab->count = flat.ranges->len;
	symtab->symbols = g_renew(struct symbol, g_array_free(flat.ranges, false), symtab->count);
	symtab->qualifiers = duplicate_names_qualify(symtab->strings, flat.chosen,
						     flat.chosen_count, builder->dwarf);
}

struct symtab *symtab_finish(struct symtab_builder *builder)
{
	struct symtab *symtab = g_new(struct symtab, 1);
	size_t strings_size = builder->strings->len;

	symtab->strings = g_realloc(g_string_free(builder->strings, false), strings_size);
	symtab->plain_names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	symtab->inlined_names = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
	symtab->first_claims = g_hash_table_new(g_str_hash, g_str_equal);
	symtab->folded = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
	for (size_t i = 0; i < G_N_ELEMENTS(symtab->shown_names); i++)
		symtab->shown_names[i] = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	if (!builder->in_order)
		g_array_sort(builder->candidates, compare_starts);
	flatten(symtab, builder);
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
	g_hash_table_unref(symtab->folded);
	g_hash_table_unref(symtab->qualifiers);
	g_hash_table_unref(symtab->first_claims);
	g_hash_table_unref(symtab->inlined_names);
	g_hash_table_unref(symtab->plain_names);
	overloads_free(symtab->overloads);
	g_free(symtab->strings);
	g_free(symtab->symbols);
	g_free(symtab);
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
	size_t low = 0, high = symtab->count;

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

const char *symtab_plain_name(struct symtab *symtab, const struct symbol *symbol)
{
	const char *raw = symtab_raw_name(symtab, symbol);
	void *key = GUINT_TO_POINTER(symbol->name);
	char *plain;

	if (!demangle_applies(raw))
		return raw;
	plain = g_hash_table_lookup(symtab->plain_names, key);
	if (!plain) {
		plain = demangle(raw, overloads_has(symtab->overloads, raw));
		g_hash_table_insert(symtab->plain_names, key, plain);
	}
	return plain;
}

/* An overload that is only ever inlined is in no table, and shows only when it is met. */
const char *symtab_inlined_name(struct symtab *symtab, const char *raw)
{
	char *plain = g_hash_table_lookup(symtab->inlined_names, raw);
	const char *first;

	if (plain)
		return plain;
	plain = demangle(raw, overloads_has(symtab->overloads, raw));
	first = g_hash_table_lookup(symtab->first_claims, plain);
	if (!first) {
		g_hash_table_insert(symtab->first_claims, plain, (char *)raw);
	} else if (demangle_may_overload(raw) && demangle_may_overload(first) &&
		   demangle_overloads(raw, first)) {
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
		g_autofree char *plain = demangle(raw, overloads_has(symtab->overloads, raw));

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
