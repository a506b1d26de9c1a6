#include "live/query/answers/gaps.h"

#include "live/query/scan.h"
#include "symbols/unwind/unwind.h"

/* Short tasks are told of once they may hide one part in this many. */
#define SHORT_TASK_PARTS 10

enum subject {
	SUBJECT_NONE,
	SUBJECT_FILE,
	SUBJECT_COMM,
	SUBJECT_PROCESS,
};

struct cause {
	enum gap_reason reason;
	enum subject subject;
};

static const struct cause name_causes[NAME_GAP_COUNT] = {
	[NAME_LOADING] = { GAP_NAME_LOADING, SUBJECT_FILE },
	[NAME_STRIPPED] = { GAP_STRIPPED, SUBJECT_FILE },
	[NAME_FILE_GONE] = { GAP_FILE_GONE, SUBJECT_FILE },
	[NAME_FILE_DENIED] = { GAP_FILE_DENIED, SUBJECT_FILE },
	[NAME_NO_MAPPING] = { GAP_NO_MAPPING, SUBJECT_COMM },
	[NAME_NO_JIT_MAP] = { GAP_NO_JIT_MAP, SUBJECT_PROCESS },
	[NAME_JIT_MAP_REFUSED] = { GAP_JIT_MAP_REFUSED, SUBJECT_PROCESS },
	[NAME_NOT_IN_JIT_MAP] = { GAP_NOT_IN_JIT_MAP, SUBJECT_PROCESS },
	[NAME_KERNEL_HIDDEN] = { GAP_KERNEL_HIDDEN, SUBJECT_NONE },
	[NAME_NOT_IN_KERNEL] = { GAP_NOT_IN_KERNEL, SUBJECT_NONE },
	[NAME_OTHER_KERNEL] = { GAP_OTHER_KERNEL, SUBJECT_NONE },
	[NAME_OUT_OF_REACH] = { GAP_OUT_OF_REACH, SUBJECT_COMM },
	[NAME_NOT_GIVEN] = { GAP_NAME_NOT_GIVEN, SUBJECT_FILE },
};

static const struct cause line_causes[LINE_GAP_COUNT] = {
	[LINE_NO_DWARF] = { GAP_NO_DWARF, SUBJECT_FILE },
	[LINE_NOT_IN_DWARF] = { GAP_NOT_IN_DWARF, SUBJECT_FILE },
	[LINE_ZSTD] = { GAP_ZSTD_DWARF, SUBJECT_FILE },
	[LINE_NO_SHARED_FILE] = { GAP_NO_DWZ_FILE, SUBJECT_FILE },
	[LINE_BAD_DWARF] = { GAP_BAD_DWARF, SUBJECT_FILE },
	[LINE_KERNEL] = { GAP_KERNEL_LINES, SUBJECT_NONE },
	[LINE_GENERATED] = { GAP_GENERATED_LINES, SUBJECT_NONE },
	[LINE_NOT_GIVEN] = { GAP_LINES_NOT_GIVEN, SUBJECT_NONE },
};

static const enum gap_reason end_reasons[UNWIND_END_COUNT] = {
	[UNWIND_FRAME_LIMIT] = GAP_MAX_STACK,
	[UNWIND_DUMP_FULL] = GAP_DUMP_FULL,
	[UNWIND_STACK_UNREAD] = GAP_STACK_UNREAD,
	[UNWIND_NOT_TAKEN] = GAP_STACK_NOT_TAKEN,
	[UNWIND_CALLS_DROPPED] = GAP_CALLS_DROPPED,
	[UNWIND_NO_FRAME_POINTER] = GAP_NO_FRAME_POINTER,
	[UNWIND_NO_CFI] = GAP_NO_CFI,
	[UNWIND_BAD_CFI] = GAP_BAD_CFI,
	[UNWIND_NO_MAPPING] = GAP_STRAY_CALLER,
	[UNWIND_CALLER_SKIPPED] = GAP_CALLER_SKIPPED,
	[UNWIND_TABLE_PENDING] = GAP_TABLE_LOADING,
};

struct search {
	struct scan scan;
	struct gaps *gaps;
	const struct stack_settings *stacks;
	const struct session_info *info;
	bool needs_lines;
	GPtrArray *counted; /* the gaps that have the entry being visited */
};

static guint gap_hash(const void *key)
{
	const struct gap *gap = key;

	return gap->reason + 31 * ((guint)gap->pid ?: g_str_hash(gap->subject));
}

/* A process is one subject, whatever its threads are called. */
static gboolean gap_equal(const void *left, const void *right)
{
	const struct gap *a = left, *b = right;

	return a->reason == b->reason && a->in_caller == b->in_caller && a->pid == b->pid &&
	       (a->pid || (!strcmp(a->subject, b->subject) && !g_strcmp0(a->path, b->path)));
}

static void gap_free(void *data)
{
	struct gap *gap = data;

	g_ref_string_release((char *)gap->subject);
	g_free(gap->path);
	g_free(gap);
}

struct gaps *gaps_new(void)
{
	struct gaps *gaps = g_new0(struct gaps, 1);

	gaps->list = g_ptr_array_new_with_free_func(gap_free);
	gaps->known = g_hash_table_new(gap_hash, gap_equal);
	return gaps;
}

void gaps_free(struct gaps *gaps)
{
	g_hash_table_unref(gaps->known);
	g_ptr_array_unref(gaps->list);
	g_free(gaps);
}

static struct gap *find_gap(struct gaps *gaps, const struct gap *key)
{
	struct gap *gap = g_hash_table_lookup(gaps->known, key);

	if (gap)
		return gap;
	gap = g_memdup2(key, sizeof(*key));
	gap->subject = g_ref_string_new_intern(key->subject);
	gap->path = g_strdup(key->path);
	g_hash_table_add(gaps->known, gap);
	g_ptr_array_add(gaps->list, gap);
	return gap;
}

static const struct module *module_at(const struct legend *legend, uint32_t node)
{
	return epoch_frame(legend->epoch, node)->module;
}

static void count(struct search *search, const struct entry *entry, uint32_t node,
		  struct cause cause, bool in_caller)
{
	struct legend *legend = search->scan.legend;
	struct gap key = { .reason = cause.reason, .in_caller = in_caller, .subject = "" };
	struct gap *gap;

	if (cause.reason == GAP_NONE)
		return;
	if (cause.subject == SUBJECT_FILE) {
		key.subject = legend_place(legend, node)->dso;
		key.path = module_at(legend, node)->path;
	} else if (cause.subject == SUBJECT_COMM) {
		key.subject = legend_process_comm(legend, entry->task);
	} else if (cause.subject == SUBJECT_PROCESS) {
		key.subject = task_process_comm(&legend->epoch->tasks[entry->task]);
		key.pid = legend->epoch->tasks[entry->task].pid;
	}

	gap = find_gap(search->gaps, &key);
	if (g_ptr_array_find(search->counted, gap, NULL))
		return;
	g_ptr_array_add(search->counted, gap);
	gap->samples += entry->samples;
	gap->weight += entry->weight;
}

static struct cause why_unnamed(const struct search *search, uint32_t node, enum name_gap gap)
{
	struct cause cause = name_causes[gap];

	if (cause.reason == GAP_STRIPPED &&
	    module_at(search->scan.legend, node)->kind == MODULE_VDSO)
		cause.reason = GAP_VDSO;
	if (cause.reason == GAP_NO_JIT_MAP && search->info->settings->input &&
	    !search->info->resolved)
		cause.reason = GAP_RECORDED_JIT;
	return cause;
}

/* A sample counts for its own frame, and once for each gap among its callers. */
static void count_unnamed(struct search *search, const struct entry *entry)
{
	struct scan *scan = &search->scan;
	const struct module *previous = NULL; /* spares a look-up for each frame of one file */
	uint32_t node = entry->stack;

	do {
		const struct place *place = legend_place(scan->legend, node);
		bool in_caller = node != entry->stack;

		if (place->gap != NAME_FOUND && module_at(scan->legend, node) != previous &&
		    scan_place_passes(scan, place)) {
			count(search, entry, node, why_unnamed(search, node, place->gap),
			      in_caller);
			previous = in_caller ? module_at(scan->legend, node) : NULL;
		}
		node = legend_caller(scan->legend, node);
	} while (node != NODE_ROOT && scan->query->children);
}

/* A sample without a name has been explained already. */
static void count_lineless(struct search *search, const struct entry *entry)
{
	const struct place *place = legend_place(search->scan.legend, entry->stack);

	if (place->line_gap != LINE_FOUND && place->gap == NAME_FOUND &&
	    scan_place_passes(&search->scan, place))
		count(search, entry, entry->stack, line_causes[place->line_gap], false);
}

static enum gap_reason why_limited(const struct search *search, uint32_t depth)
{
	if (depth < search->stacks->max_frames)
		return GAP_KERNEL_MAX_STACK;
	return search->stacks->max_frames_given ? GAP_NONE : GAP_MAX_STACK;
}

static enum gap_reason why_dump_full(const struct search *search)
{
	const struct session_info *info = search->info;

	/* A profile names one size, but the dump may have had others. */
	if (info->resolved)
		return GAP_DUMP_RECORDED;
	if (info->dump_can_grow || search->scan.query->from < info->dump_grown_at)
		return GAP_DUMP_GROWING;
	return info->dump_size < DUMP_SIZE_LIMIT ? GAP_DUMP_FULL : GAP_DUMP_LARGEST;
}

static void count_cut(struct search *search, const struct entry *entry)
{
	const struct legend *legend = search->scan.legend;
	struct cause cause = { end_reasons[entry->end], SUBJECT_COMM };
	uint32_t outermost = entry->stack, depth = 1;
	enum module_kind kind;

	for (; legend_caller(legend, outermost) != NODE_ROOT; depth++)
		outermost = legend_caller(legend, outermost);
	kind = module_at(legend, outermost)->kind;

	if (cause.reason == GAP_MAX_STACK)
		cause.reason = why_limited(search, depth);
	else if (cause.reason == GAP_DUMP_FULL)
		cause.reason = why_dump_full(search);
	else if (scan_stack_end(entry) == STACK_BROKEN &&
		 (kind == MODULE_ANONYMOUS || kind == MODULE_JIT))
		cause = (struct cause){ GAP_JIT_FRAME_POINTER, SUBJECT_PROCESS };
	else if (cause.reason == GAP_NO_FRAME_POINTER && search->stacks->method == STACKS_DWARF)
		cause.reason = GAP_COMPAT_FRAME_POINTER;
	count(search, entry, outermost, cause, false);
}

static void visit(struct scan *scan, const struct entry *entry)
{
	struct search *search = (struct search *)scan;

	g_ptr_array_set_size(search->counted, 0);
	count_unnamed(search, entry);
	if (search->needs_lines)
		count_lineless(search, entry);
	if (entry->end != UNWIND_COMPLETE && entry->end != UNWIND_PARTIAL && !search->info->foreign)
		count_cut(search, entry);
}

static void set_missed(struct gaps *gaps, enum gap_reason reason, uint64_t samples, uint64_t due)
{
	struct gap *gap;

	if (!samples)
		return;
	gap = find_gap(gaps, &(struct gap){ .reason = reason, .subject = "" });
	gap->samples = samples;
	gap->share = (double)samples / (double)due;
}

static void set_all_missed(struct gaps *gaps, const struct session_info *info)
{
	const struct totals *totals = &gaps->totals;
	uint64_t due = totals->samples + totals->lost + totals->throttled;
	/* A task's event starts a fresh period, and its last one is half used on average. */
	uint64_t unfinished = info->cpu_wide || info->has_waits ? 0 : totals->exits / 2;

	set_missed(gaps, GAP_LOST, totals->lost, due);
	set_missed(gaps, GAP_THROTTLED, totals->throttled, due);
	set_missed(gaps, GAP_THINNED, totals->thinned, MAX(totals->samples, totals->thinned));
	set_missed(gaps, GAP_UNWATCHED, totals->unwatched, MAX(totals->span, totals->unwatched));
	set_missed(gaps, GAP_LOST_TRACKING, totals->lost_tracking, totals->lost_tracking);
	set_missed(gaps, GAP_ELDER_CHILDREN, info->elder_children, UINT64_MAX);
	if (unfinished * SHORT_TASK_PARTS > due && (info->weighs_time || info->frequency))
		set_missed(gaps, GAP_SHORT_TASKS, unfinished, due + unfinished);
}

static int compare_gaps(const void *left, const void *right)
{
	const struct gap *a = *(struct gap *const *)left, *b = *(struct gap *const *)right;

	if (a->in_caller != b->in_caller)
		return a->in_caller ? 1 : -1;
	return (a->share < b->share) - (a->share > b->share);
}

void gaps_add(struct gaps *gaps, struct history *history, const struct query *query,
	      const struct session_info *info)
{
	g_autoptr(GPtrArray) counted = g_ptr_array_new();
	struct search search = {
		.scan = { .query = query, .totals = &gaps->totals, .visit = visit },
		.gaps = gaps,
		.stacks = &history->settings->stacks,
		.info = info,
		.counted = counted,
		.needs_lines = history->settings->symbols.inline_frames || query_needs_lines(query),
	};

	scan_run(&search.scan, history);
	for (size_t i = 0; i < gaps->list->len; i++) {
		struct gap *gap = gaps->list->pdata[i];

		gap->share = (double)gap->weight / (double)MAX(gaps->totals.weight, 1);
		gap->of_time = info->has_waits && gap->weight;
	}
	set_all_missed(gaps, info);
	g_ptr_array_sort(gaps->list, compare_gaps);
}
