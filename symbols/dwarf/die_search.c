#include "symbols/dwarf/die_search.h"

#include "config/base/progress.h"
#include "config/base/two_threads.h"

#define VERDICTS (1 << 13)

struct search {
	const struct dwarf_file *file;
	enum die_search_kind kind;
	die_test *test;
	const void *context;
	atomic_size_t next_unit;
	GPtrArray **found; /* for each unit */
	struct progress *progress;
};

/* One thread's. A function is inlined many times, so the last verdicts on origins are kept. */
struct searcher {
	const struct search *search;
	struct scopes *scopes;
	struct {
		void *origin;
		bool passed;
	} verdicts[VERDICTS];
};

static bool passes(struct searcher *searcher, const struct die *die)
{
	const struct search *search = searcher->search;
	uint64_t offset;
	struct dwarf_unit *unit =
		die->tag == DW_TAG_inlined_subroutine ? die_origin(die, &offset) : NULL;
	typeof(*searcher->verdicts) *verdict;

	if (!unit)
		return search->test(search->context, searcher->scopes, die);
	verdict = &searcher->verdicts[offset % VERDICTS];
	if (verdict->origin != die_key(unit, offset)) {
		verdict->origin = die_key(unit, offset);
		verdict->passed = search->test(search->context, searcher->scopes, die);
	}
	return verdict->passed;
}

static bool is_candidate(enum die_search_kind kind, const struct die *die)
{
	if (kind == SEARCH_GLOBALS)
		return die->tag == DW_TAG_variable && die_has(die, AT_LOCATION);
	return (die->tag == DW_TAG_subprogram || die->tag == DW_TAG_inlined_subroutine) &&
	       die_has_code(die);
}

static bool may_hold_candidates(enum die_search_kind kind, const struct die *die)
{
	if (kind == SEARCH_GLOBALS)
		return die->tag == DW_TAG_namespace;
	return die->tag == DW_TAG_inlined_subroutine ? die_has_code(die)
						     : die_may_enclose_code(die);
}

static GPtrArray *search_unit(struct searcher *searcher, struct dwarf_unit *unit)
{
	enum die_search_kind kind = searcher->search->kind;
	uint64_t path[DIE_SEARCH_DEPTH_MAX] = { unit->root };
	GPtrArray *found = g_ptr_array_new();
	DIE_WALK(walk, unit, unit->root);
	const struct die *die = &walk.die;

	for (die_walk_next(&walk); die_walk_next(&walk);) {
		path[die->depth] = die->offset;
		if (is_candidate(kind, die) && passes(searcher, die))
			g_ptr_array_add(
				found, g_array_append_vals(g_array_new(false, false, sizeof(*path)),
							   path, die->depth + 1));
		if (die->depth + 1 == DIE_SEARCH_DEPTH_MAX || !may_hold_candidates(kind, die))
			die_walk_skip_children(&walk);
	}
	return found;
}

/* A dwarf_file has caches, so each thread needs its own. */
static struct dwarf_file *file_copy(const struct dwarf_file *file)
{
	struct cursor sections[DWARF_SECTION_COUNT];

	if (!file)
		return NULL;
	for (size_t kind = 0; kind < DWARF_SECTION_COUNT; kind++)
		sections[kind] = (struct cursor){ .bytes = file->sections[kind].bytes,
						  .size = file->sections[kind].size };
	return dwarf_file_of(sections, file_copy(file->shared));
}

static void *search_units(void *job)
{
	g_autofree struct searcher *searcher = g_new0(struct searcher, 1);
	struct search *search = job;
	struct dwarf_file *file = file_copy(search->file);

	searcher->search = search;
	searcher->scopes = scopes_new();
	for (size_t i; (i = search->next_unit++) < file->units->len; search->progress->done++)
		search->found[i] =
			search_unit(searcher, &g_array_index(file->units, struct dwarf_unit, i));
	scopes_free(searcher->scopes);
	dwarf_file_free(file);
	return NULL;
}

GPtrArray *die_search(const struct dwarf_file *file, enum die_search_kind kind, die_test *test,
		      const void *context)
{
	SCOPED_PROGRESS struct progress *progress =
		progress_begin(file->units->len, "searching DWARF");
	GPtrArray *all = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
	g_autofree GPtrArray **found = g_new0(GPtrArray *, file->units->len);
	struct search search = { file, kind, test, context, 0, found, progress };

	run_on_two_threads(search_units, &search);
	for (size_t i = 0; i < file->units->len; i++)
		g_ptr_array_extend_and_steal(all, found[i]);
	return all;
}
