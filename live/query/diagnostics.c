#include "live/query/diagnostics.h"

#include <fnmatch.h>

#include "live/probe/probes.h"
#include "live/query/unnamed_callers.h"
#include "symbols/runtime/runtime.h"
#include "symbols/unwind/unwind.h"

/* Short tasks are reported once they may hide one sample in this many. */
#define SHORT_TASK_PARTS 10

#define MERGED_MAX 1000

enum subject {
	SUBJECT_NONE,
	SUBJECT_FILE,
	SUBJECT_COMM,
	SUBJECT_PROCESS,
};

struct cause {
	enum diagnostic_reason reason;
	enum subject subject;
};

static const struct cause name_causes[NAME_STATUS_COUNT] = {
	[NAME_LOADING] = { DIAG_NAME_LOADING, SUBJECT_FILE },
	[NAME_STRIPPED] = { DIAG_STRIPPED, SUBJECT_FILE },
	[NAME_FILE_GONE] = { DIAG_FILE_GONE, SUBJECT_FILE },
	[NAME_FILE_DENIED] = { DIAG_FILE_DENIED, SUBJECT_FILE },
	[NAME_TOO_LARGE] = { DIAG_NAMES_TOO_LARGE, SUBJECT_FILE },
	[NAME_NO_MEMORY] = { DIAG_NAMES_MEMORY, SUBJECT_FILE },
	[NAME_NO_MAPPING] = { DIAG_NO_MAPPING, SUBJECT_COMM },
	[NAME_NO_JIT_MAP] = { DIAG_NO_JIT_MAP, SUBJECT_PROCESS },
	[NAME_JIT_MAP_REFUSED] = { DIAG_JIT_MAP_REFUSED, SUBJECT_PROCESS },
	[NAME_NOT_IN_JIT_MAP] = { DIAG_NOT_IN_JIT_MAP, SUBJECT_PROCESS },
	[NAME_KERNEL_HIDDEN] = { DIAG_KERNEL_HIDDEN, SUBJECT_NONE },
	[NAME_NOT_IN_KERNEL] = { DIAG_NOT_IN_KERNEL, SUBJECT_NONE },
	[NAME_OTHER_KERNEL] = { DIAG_OTHER_KERNEL, SUBJECT_NONE },
	[NAME_OUT_OF_REACH] = { DIAG_OUT_OF_REACH, SUBJECT_COMM },
	[NAME_NOT_GIVEN] = { DIAG_NAME_NOT_GIVEN, SUBJECT_FILE },
	[NAME_INTERPRETER] = { DIAG_INTERPRETER, SUBJECT_FILE },
	[NAME_CODE_UNREAD] = { DIAG_CODE_UNREAD, SUBJECT_COMM },
	[NAME_BPF_DENIED] = { DIAG_BPF_DENIED, SUBJECT_COMM },
	[NAME_BPF_REFUSED] = { DIAG_BPF_REFUSED, SUBJECT_COMM },
	[NAME_RUNTIME_UNKNOWN] = { DIAG_RUNTIME_UNKNOWN, SUBJECT_FILE },
	[NAME_MEMORY_DENIED] = { DIAG_MEMORY_DENIED, SUBJECT_COMM },
};

static const struct cause line_causes[LINE_STATUS_COUNT] = {
	[LINE_NO_DWARF] = { DIAG_NO_DWARF, SUBJECT_FILE },
	[LINE_NOT_IN_DWARF] = { DIAG_NOT_IN_DWARF, SUBJECT_FILE },
	[LINE_ZSTD] = { DIAG_ZSTD_DWARF, SUBJECT_FILE },
	[LINE_NO_SHARED_FILE] = { DIAG_NO_DWZ_FILE, SUBJECT_FILE },
	[LINE_NO_SPLIT_FILE] = { DIAG_NO_DWO_FILE, SUBJECT_FILE },
	[LINE_BAD_DWARF] = { DIAG_BAD_DWARF, SUBJECT_FILE },
	[LINE_TOO_LARGE] = { DIAG_DWARF_TOO_LARGE, SUBJECT_FILE },
	[LINE_NO_MEMORY] = { DIAG_DWARF_MEMORY, SUBJECT_FILE },
	[LINE_FILE_CHANGED] = { DIAG_DWARF_CHANGED, SUBJECT_FILE },
	[LINE_KERNEL] = { DIAG_KERNEL_LINES, SUBJECT_NONE },
	[LINE_GENERATED] = { DIAG_GENERATED_LINES, SUBJECT_NONE },
	[LINE_NOT_GIVEN] = { DIAG_LINES_NOT_GIVEN, SUBJECT_NONE },
	[LINE_INTERPRETER] = { DIAG_INTERPRETER_LINES, SUBJECT_FILE },
};

static const enum diagnostic_reason end_reasons[UNWIND_END_COUNT] = {
	[UNWIND_FRAME_LIMIT] = DIAG_MAX_STACK,
	[UNWIND_DUMP_FULL] = DIAG_DUMP_FULL,
	[UNWIND_STACK_UNREAD] = DIAG_STACK_UNREAD,
	[UNWIND_NOT_TAKEN] = DIAG_STACK_NOT_TAKEN,
	[UNWIND_SCRIPT_CUT] = DIAG_SCRIPT_CUT,
	[UNWIND_ON_HEAP] = DIAG_FRAMES_ON_HEAP,
	[UNWIND_CALLS_DROPPED] = DIAG_CALLS_DROPPED,
	[UNWIND_NO_FRAME_POINTER] = DIAG_NO_FRAME_POINTER,
	[UNWIND_NO_CFI] = DIAG_NO_CFI,
	[UNWIND_BAD_CFI] = DIAG_BAD_CFI,
	[UNWIND_NO_MAPPING] = DIAG_STRAY_CALLER,
	[UNWIND_CALLER_SKIPPED] = DIAG_CALLER_SKIPPED,
	[UNWIND_SCRIPT_UNREAD] = DIAG_SCRIPT_UNREAD,
	[UNWIND_SCRIPT_JIT] = DIAG_SCRIPT_JIT,
	[UNWIND_TABLE_PENDING] = DIAG_TABLE_LOADING,
};

/* Where the stack that ends at a node begins. */
struct origin {
	uint32_t outermost;
	uint32_t depth;
};

struct search {
	struct scan scan;
	struct diagnostics *diagnostics;
	const struct stack_settings *stacks;
	const struct event_info *info;
	bool needs_lines;

	/* Of the epoch. They spare most entries a walk to the root. */
	bool has_interpreter;
	struct unnamed_callers unnamed;
	bool has_origins; /* once the walks have cost as much as finding all of them does */
	uint32_t walked;
	struct origin *origins; /* by node; or NULL */
};

static guint diagnostic_hash(const void *key)
{
	const struct diagnostic *diagnostic = key;

	return diagnostic->reason +
	       31 * ((guint)diagnostic->pid ?: g_str_hash(diagnostic->subject));
}

/* A process is one subject, whatever its threads are called. */
static gboolean diagnostic_equal(const void *left, const void *right)
{
	const struct diagnostic *a = left, *b = right;

	return a->reason == b->reason && a->in_caller == b->in_caller && a->pid == b->pid &&
	       (a->pid || (!strcmp(a->subject, b->subject) && !g_strcmp0(a->path, b->path)));
}

static void diagnostic_free(void *data)
{
	struct diagnostic *diagnostic = data;

	g_ref_string_release((char *)diagnostic->subject);
	g_free(diagnostic->path);
	g_free(diagnostic);
}

struct diagnostics *diagnostics_new(void)
{
	struct diagnostics *diagnostics = g_new0(struct diagnostics, 1);

	diagnostics->list = g_ptr_array_new_with_free_func(diagnostic_free);
	diagnostics->known = g_hash_table_new(diagnostic_hash, diagnostic_equal);
	return diagnostics;
}

void diagnostics_free(struct diagnostics *diagnostics)
{
	g_hash_table_unref(diagnostics->known);
	g_ptr_array_unref(diagnostics->list);
	g_free(diagnostics);
}

static struct diagnostic *find_diagnostic(struct diagnostics *diagnostics,
					  const struct diagnostic *key)
{
	struct diagnostic *diagnostic = g_hash_table_lookup(diagnostics->known, key);

	if (diagnostic)
		return diagnostic;
	diagnostic = g_memdup2(key, sizeof(*key));
	diagnostic->subject = g_ref_string_new_intern(key->subject);
	diagnostic->path = g_strdup(key->path);
	g_hash_table_add(diagnostics->known, diagnostic);
	g_ptr_array_add(diagnostics->list, diagnostic);
	return diagnostic;
}

static const struct module *module_at(const struct epoch_symbols *symbols, uint32_t node)
{
	return epoch_frame(symbols->epoch, node)->module;
}

/* Nobody rebuilds an interpreter for its profile, and a recording does not tell what built it. */
static enum toolchain toolchain_of(const struct module *module)
{
	const struct image *image = module->image;

	if (module->kind != MODULE_FILE || !image || module->symbolizer || image_interpreter(image))
		return TOOLCHAIN_OTHER;
	return image->toolchain;
}

/* NULL if the cause needs no telling. */
static struct diagnostic *diagnostic_for(struct search *search, const struct entry *entry,
					 uint32_t node, struct cause cause, bool in_caller)
{
	struct epoch_symbols *symbols = search->scan.symbols;
	struct diagnostic key = { .reason = cause.reason, .in_caller = in_caller, .subject = "" };

	if (cause.reason == DIAG_NONE)
		return NULL;
	key.toolchain = toolchain_of(module_at(symbols, node));
	if (cause.subject == SUBJECT_FILE) {
		const struct module *module = module_at(symbols, node);

		key.subject = node_location(symbols, node)->dso;
		key.path = module->path;
		if (module->state == MODULE_LOADED) {
			key.device = module->loaded_file.identity.device;
			key.inode = module->loaded_file.identity.inode;
		}
	} else if (cause.subject == SUBJECT_COMM) {
		key.subject = epoch_symbols_process_comm(symbols, entry->task);
	} else if (cause.subject == SUBJECT_PROCESS) {
		key.subject = task_process_comm(&symbols->epoch->tasks[entry->task]);
		key.pid = symbols->epoch->tasks[entry->task].pid;
		key.path = module_at(symbols, node)->path;
	}
	return find_diagnostic(search->diagnostics, &key);
}

static void count_once(struct search *search, const struct entry *entry,
		       struct diagnostic *diagnostic)
{
	if (!diagnostic || diagnostic->last_visit == search->diagnostics->visits)
		return;
	diagnostic->last_visit = search->diagnostics->visits;
	diagnostic->samples += entry->samples;
	diagnostic->weight += entry->weight;
}

static void count(struct search *search, const struct entry *entry, uint32_t node,
		  struct cause cause)
{
	count_once(search, entry, diagnostic_for(search, entry, node, cause, false));
}

static bool is_code_file(const struct module *module)
{
	return module->kind == MODULE_FILE && g_str_has_prefix(module->path, "/memfd:") &&
	       (!fnmatch(DOTNET_CODE_FILE, module->path, 0) ||
		!fnmatch(ERLANG_CODE_FILE, module->path, 0));
}

static struct cause why_unnamed(const struct search *search, uint32_t node)
{
	const enum name_status status = node_location(search->scan.symbols, node)->name_status;
	const struct module *module = module_at(search->scan.symbols, node);
	struct cause cause = name_causes[status];

	if (cause.reason == DIAG_STRIPPED && module->kind == MODULE_VDSO)
		cause.reason = DIAG_VDSO;
	if ((status == NAME_FILE_GONE || status == NAME_FILE_DENIED) && is_code_file(module))
		cause = name_causes[NAME_NO_JIT_MAP];
	if (cause.reason == DIAG_NO_JIT_MAP && search->info->run->settings->input &&
	    !search->info->run->resolved)
		cause.reason = DIAG_RECORDED_JIT;
	return cause;
}

/* A sample counts for its own frame, and once for each diagnostic among its callers. */
static void count_unnamed(struct search *search, const struct entry *entry)
{
	struct unnamed_callers *unnamed = &search->unnamed;
	struct unnamed_code *code;

	if (unnamed_is_innermost(unnamed, entry->stack))
		count(search, entry, entry->stack, why_unnamed(search, entry->stack));
	for (uint32_t list = unnamed_callers_of(unnamed, entry->stack); list != UNNAMED_END;
	     list = code->next) {
		code = unnamed_code_at(unnamed, list);
		if (!code->diagnostic || code->task != entry->task) {
			code->task = entry->task;
			code->diagnostic = diagnostic_for(search, entry, code->node,
							  why_unnamed(search, code->node), true);
		}
		count_once(search, entry, code->diagnostic);
	}
}

/* A sample without a name has been explained already. */
static void count_lineless(struct search *search, const struct entry *entry)
{
	const struct location *location = node_location(search->scan.symbols, entry->stack);
	struct cause cause = location->kind == FRAME_MANAGED
				     ? (struct cause){ DIAG_SCRIPT_LINES, SUBJECT_FILE }
				     : line_causes[location->line_status];

	if (location->line_status == LINE_INLINING_HIDDEN)
		cause = (struct cause){ DIAG_INLINING_HIDDEN, SUBJECT_COMM };
	else if (!search->needs_lines)
		return;
	if (location->line_status != LINE_FOUND && location->name_status == NAME_FOUND &&
	    scan_location_passes(&search->scan, location))
		count(search, entry, entry->stack, cause);
}

/* A sample counts if it has an interpreter's frame, no script's, and a reason for that. */
static void count_scriptless(struct search *search, const struct entry *entry)
{
	const struct epoch_symbols *symbols = search->scan.symbols;
	const struct settings *settings = search->info->run->settings;
	const struct runtime_binary *interpreter = NULL;
	uint32_t found = NODE_ROOT;

	if (settings->symbols.runtimes == RUNTIMES_OFF)
		return;
	for (uint32_t node = entry->stack; node != NODE_ROOT; node = node_caller(symbols, node)) {
		const struct module *module = module_at(symbols, node);

		if (module->kind == MODULE_MANAGED || module->kind == MODULE_JIT)
			return;
		if (!interpreter && (interpreter = image_interpreter(module->image)))
			found = node;
	}
	/* In a perf.data a VM's frames are generated code, which has its own advice. */
	if (interpreter && !(settings->input && interpreter->ops == &vm_runtime))
		count(search, entry, found,
		      settings->input ? (struct cause){ DIAG_RECORDED_SCRIPT, SUBJECT_COMM }
				      : name_causes[atomic_load(&interpreter->refusal)]);
}

static enum diagnostic_reason why_limited(const struct search *search, uint32_t depth)
{
	if (depth < search->stacks->max_frames)
		return DIAG_KERNEL_MAX_STACK;
	return search->stacks->max_frames_given ? DIAG_NONE : DIAG_MAX_STACK;
}

static enum diagnostic_reason why_dump_full(const struct search *search)
{
	const struct event_info *info = search->info;

	/* A profile names one size, but the dump may have had others. */
	if (info->run->resolved)
		return DIAG_DUMP_RECORDED;
	if (info->status->dump_can_grow || search->scan.query->from < info->status->dump_grown_at)
		return DIAG_DUMP_GROWING;
	return info->status->dump_size < DUMP_SIZE_LIMIT ? DIAG_DUMP_FULL : DIAG_DUMP_LARGEST;
}

static struct origin origin_of(struct search *search, uint32_t stack)
{
	const struct epoch_symbols *symbols = search->scan.symbols;
	struct origin origin = { stack, 1 };

	if (!search->has_origins && search->walked > symbols->fill.nodes / 4) {
		search->has_origins = true;
		search->origins = search->origins ?: g_new0(struct origin, EPOCH_NODES);
		for (uint32_t node = NODE_ROOT + 1; node < symbols->fill.nodes; node++) {
			const struct origin *caller = &search->origins[node_caller(symbols, node)];

			search->origins[node] =
				(struct origin){ caller->outermost ?: node, caller->depth + 1 };
		}
	}
	if (search->has_origins)
		return search->origins[stack];
	for (; node_caller(symbols, origin.outermost) != NODE_ROOT; origin.depth++)
		origin.outermost = node_caller(symbols, origin.outermost);
	search->walked += origin.depth;
	return origin;
}

static void count_cut(struct search *search, const struct entry *entry)
{
	const struct epoch_symbols *symbols = search->scan.symbols;
	struct cause cause = { end_reasons[entry->end], SUBJECT_COMM };
	const struct origin origin = origin_of(search, entry->stack);
	const struct module *module = module_at(symbols, origin.outermost);

	if (cause.reason == DIAG_MAX_STACK)
		cause.reason = why_limited(search, origin.depth);
	else if (cause.reason == DIAG_DUMP_FULL)
		cause.reason = why_dump_full(search);
	else if (scan_stack_end(entry) == STACK_BROKEN && cause.reason != DIAG_SCRIPT_JIT &&
		 (module->kind == MODULE_ANONYMOUS || module->kind == MODULE_JIT ||
		  is_code_file(module)))
		cause = (struct cause){ DIAG_JIT_FRAME_POINTER, SUBJECT_PROCESS };
	else if (cause.reason == DIAG_NO_FRAME_POINTER &&
		 search->info->run->options.stacks.method == STACKS_DWARF)
		cause.reason = DIAG_COMPAT_FRAME_POINTER;
	count(search, entry, origin.outermost, cause);
}

static void visit(struct scan *scan, const struct entry *entry)
{
	struct search *search = (struct search *)scan;

	search->diagnostics->visits++;
	count_unnamed(search, entry);
	if (search->has_interpreter)
		count_scriptless(search, entry);
	count_lineless(search, entry);
	if (entry->end != UNWIND_COMPLETE && entry->end != UNWIND_PARTIAL &&
	    entry->end != UNWIND_TRUNCATED && entry->end != UNWIND_BROKEN &&
	    !search->info->run->foreign)
		count_cut(search, entry);
}

static bool enter(struct scan *scan, bool whole G_GNUC_UNUSED)
{
	const struct epoch_symbols *symbols = scan->symbols;
	struct search *search = (struct search *)scan;

	search->has_interpreter = false;
	for (uint32_t i = 0; i < symbols->fill.modules; i++)
		search->has_interpreter |= !!image_interpreter(symbols->epoch->modules[i]->image);
	unnamed_callers_init(&search->unnamed, scan);
	return true;
}

static void leave(struct scan *scan, bool whole G_GNUC_UNUSED)
{
	struct search *search = (struct search *)scan;

	unnamed_callers_clear(&search->unnamed);
	search->has_origins = false;
	search->walked = 0;
}

static void set_missed(struct diagnostics *diagnostics, enum diagnostic_reason reason,
		       uint64_t samples, uint64_t due)
{
	struct diagnostic *diagnostic;

	if (!samples)
		return;
	diagnostic = find_diagnostic(diagnostics,
				     &(struct diagnostic){ .reason = reason, .subject = "" });
	diagnostic->samples = samples;
	diagnostic->share = (double)samples / (double)due;
}

/* A recording has only the event's name. */
bool totals_are_multiplexed(const struct totals *totals, const struct event_info *info)
{
	return totals->unwatched && !g_str_has_prefix(info->name, PROBE_EVENT_PREFIX) &&
	       !g_str_has_prefix(info->name, LATENCY_EVENT_PREFIX);
}

static void set_all_missed(struct diagnostics *diagnostics, const struct event_info *info)
{
	const struct totals *totals = &diagnostics->totals;
	uint64_t due = totals->samples + totals->lost + totals->throttled;
	/* A task's event starts a fresh period, and its last one is half used on average. */
	uint64_t unfinished = info->run->cpu_wide || info->has_waits ? 0 : totals->exits / 2;

	set_missed(diagnostics, DIAG_LOST, totals->lost - totals->dropped, due);
	set_missed(diagnostics, DIAG_DROPPED, totals->dropped, due);
	set_missed(diagnostics, DIAG_THROTTLED, totals->throttled, due);
	set_missed(diagnostics, DIAG_RATE_LIMITED, totals->thinned,
		   MAX(totals->samples, totals->thinned));
	set_missed(diagnostics,
		   totals_are_multiplexed(totals, info) ? DIAG_MULTIPLEXED : DIAG_UNWATCHED,
		   totals->unwatched, MAX(totals->span, totals->unwatched));
	set_missed(diagnostics, DIAG_LOST_TRACKING, totals->lost_tracking, totals->lost_tracking);
	set_missed(diagnostics, DIAG_PREEXISTING_CHILDREN, info->run->preexisting_children,
		   UINT64_MAX);
	if (unfinished * SHORT_TASK_PARTS > due && (info->weighs_time || info->frequency))
		set_missed(diagnostics, DIAG_SHORT_TASKS, unfinished, due + unfinished);
}

static int compare_diagnostics(const void *left, const void *right)
{
	const struct diagnostic *a = *(struct diagnostic *const *)left,
				*b = *(struct diagnostic *const *)right;

	if (a->in_caller != b->in_caller)
		return a->in_caller ? 1 : -1;
	return (a->share < b->share) - (a->share > b->share);
}

static void set_shares(struct diagnostics *diagnostics, const struct event_info *info)
{
	for (size_t i = 0; i < diagnostics->list->len; i++) {
		struct diagnostic *diagnostic = diagnostics->list->pdata[i];

		diagnostic->share =
			(double)diagnostic->weight / (double)MAX(diagnostics->totals.weight, 1);
		diagnostic->of_time = info->has_waits && diagnostic->weight;
	}
	set_all_missed(diagnostics, info);
	g_ptr_array_sort(diagnostics->list, compare_diagnostics);
}

void diagnostics_add(struct diagnostics *diagnostics, struct history *history,
		     const struct query *query, const struct event_info *info)
{
	struct search search = {
		.scan = { .query = query,
			  .totals = &diagnostics->totals,
			  .visit = visit,
			  .enter = enter,
			  .leave = leave },
		.diagnostics = diagnostics,
		.stacks = &history->settings->stacks,
		.info = info,
		.needs_lines = history->settings->symbols.inline_frames || query_needs_lines(query),
	};

	scan_run(&search.scan, history);
	g_free(search.origins);
	set_shares(diagnostics, info);
}

/* Only what shares are worked out from. */
static void merge_totals(struct totals *sum, const struct totals *part)
{
	sum->span += part->span;
	sum->samples += part->samples;
	sum->weight += part->weight;
	sum->lost += part->lost;
	sum->dropped += part->dropped;
	sum->throttled += part->throttled;
	sum->unwatched += part->unwatched;
	sum->thinned += part->thinned;
	sum->lost_tracking += part->lost_tracking;
	sum->exits += part->exits;
}

void diagnostics_merge(struct diagnostics *sum, const struct diagnostics *part,
		       const struct event_info *info)
{
	merge_totals(&sum->totals, &part->totals);
	for (size_t i = 0; i < part->list->len; i++) {
		const struct diagnostic *added = part->list->pdata[i];
		struct diagnostic key = *added, *diagnostic;

		/* These follow from the totals. */
		if (added->reason >= DIAG_LOST)
			continue;
		key.samples = key.weight = key.last_visit = 0;
		diagnostic = find_diagnostic(sum, &key);
		diagnostic->samples += added->samples;
		diagnostic->weight += added->weight;
	}
	set_shares(sum, info);
	while (sum->list->len > MERGED_MAX) {
		g_hash_table_remove(sum->known, sum->list->pdata[sum->list->len - 1]);
		g_ptr_array_remove_index(sum->list, sum->list->len - 1);
	}
}
