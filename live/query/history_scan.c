#include "live/query/history_scan.h"

#include "config/base/cancel.h"
#include "live/events/wait_reason.h"
#include "live/query/application_frame.h"
#include "live/query/container_name.h"
#include "live/query/time_steps.h"
#include "symbols/core/name_qualifier.h"
#include "symbols/core/symbolize.h"
#include "symbols/unwind/unwind.h"

#define KERNEL_COMM_MAX 15 /* TASK_COMM_LEN, less the NUL */

/* What one slice has of one epoch. */
struct slice_part {
	const struct slice *slice;
	const struct epoch_samples *samples;
};

static bool is_symbol_listed(char **list, const char *symbol)
{
	return !list || qualifier_matches_any(symbol, list);
}

static bool is_listed(char **list, const char *name)
{
	return !list || g_strv_contains((const char *const *)list, name);
}

unsigned int scan_parts_hiding(const struct row_filter *filter, const struct location *location)
{
	bool in_kernel = location->kind == FRAME_KERNEL;

	return (!location->path_listed && !is_listed(filter->dsos, location->dso)) << FILTER_DSOS |
	       !is_symbol_listed(filter->symbols, location->symbol) << FILTER_SYMBOLS |
	       (filter->hide_kernel && in_kernel) << FILTER_HIDE_KERNEL |
	       (filter->hide_user && !in_kernel) << FILTER_HIDE_USER;
}

bool scan_location_passes(const struct scan *scan, const struct location *location)
{
	const char *dso = scan->query->zoom[SORT_DSO];

	if (dso && location->dso != dso &&
	    (location->kind != FRAME_KERNEL || strcmp(dso, ZOOM_ALL_KERNEL)))
		return false;
	return !scan_parts_hiding(&scan->query->filter, location);
}

bool scan_can_hide_locations(const struct query *query)
{
	const struct row_filter *filter = &query->filter;

	return query->zoom[SORT_DSO] || filter->dsos || filter->symbols || filter->hide_kernel ||
	       filter->hide_user;
}

bool scan_repeats_command(const struct scan *scan, const struct entry *entry, uint32_t outermost)
{
	const struct location *location;

	if (scan->symbols->epoch->tasks[entry->task].pid >= 0)
		return false;
	location = node_location(scan->symbols, outermost);
	return !location->outer &&
	       location->symbol == epoch_symbols_comm(scan->symbols, entry->task) &&
	       location->symbol != location->dso && !strcmp(location->dso, NAME_UNKNOWN);
}

static const struct {
	const char *name;
	const char *mark;
} stack_ends[STACK_END_COUNT] = {
	[STACK_COMPLETE] = { "complete", NULL },
	[STACK_TRUNCATED] = { "truncated", "[truncated]" },
	[STACK_BROKEN] = { "broken", "[broken]" },
	[STACK_PARTIAL] = { "partial", NAME_PARTIAL },
};

const char *stack_end_name(enum stack_end end)
{
	return stack_ends[end].name;
}

const char *stack_end_mark(enum stack_end end)
{
	return stack_ends[end].mark;
}

enum stack_end scan_stack_end(const struct entry *entry)
{
	if (entry->end == UNWIND_COMPLETE)
		return STACK_COMPLETE;
	if (entry->end == UNWIND_PARTIAL)
		return STACK_PARTIAL;
	return entry->end <= UNWIND_CALLS_DROPPED ? STACK_TRUNCATED : STACK_BROKEN;
}

static bool is_in_container(const char *cgroup, const char *wanted)
{
	g_autofree char *container = container_of_cgroup(cgroup);

	return !strcmp(container, wanted);
}

static bool is_comm_listed(char **list, const char *comm)
{
	/* A name of the kernel's full length may be the start of a longer one. */
	size_t length = strlen(comm), compared = length == KERNEL_COMM_MAX ? length : length + 1;

	for (; *list; list++)
		if (!strncmp(*list, comm, compared))
			return true;
	return false;
}

bool scan_comms_match(char **comms, const struct task *task)
{
	return !comms || is_comm_listed(comms, task->comm) ||
	       (task->process_comm && is_comm_listed(comms, task->process_comm));
}

/* `comm` and `process` are interned. */
static inline bool is_chosen(const struct scan *scan, const struct task *task, const char *comm,
			     const char *process)
{
	const char *const *zoom = scan->query->zoom;
	const char *cgroup = task->cgroup ?: NAME_UNKNOWN;

	return scan_comms_match(scan->query->filter.comms, task) &&
	       (!zoom[SORT_PROCESS] || zoom[SORT_PROCESS] == process) &&
	       (!zoom[SORT_COMM] || zoom[SORT_COMM] == comm) &&
	       (!zoom[SORT_PID] || strtol(zoom[SORT_PID], NULL, 10) == task->pid) &&
	       (!zoom[SORT_TID] || strtol(zoom[SORT_TID], NULL, 10) == task->tid) &&
	       (!zoom[SORT_HOST] || !strcmp(zoom[SORT_HOST], scan_host_of(scan, task))) &&
	       (!zoom[SORT_CGROUP] || !strcmp(zoom[SORT_CGROUP], cgroup)) &&
	       (!zoom[SORT_CONTAINER] || is_in_container(cgroup, zoom[SORT_CONTAINER]));
}

bool scan_task_passes(const struct scan *scan, const struct task *task)
{
	g_autoptr(GRefString) comm = g_ref_string_new_intern(task->comm);
	g_autoptr(GRefString) process = g_ref_string_new_intern(task_process_comm(task));

	return is_chosen(scan, task, comm, process);
}

static inline bool task_passes(const struct scan *scan, const struct entry *entry)
{
	const char *cpu = scan->query->zoom[SORT_CPU];

	return is_chosen(scan, &scan->symbols->epoch->tasks[entry->task],
			 epoch_symbols_comm(scan->symbols, entry->task),
			 epoch_symbols_process_comm(scan->symbols, entry->task)) &&
	       (!cpu || strtol(cpu, NULL, 10) == (int16_t)entry->cpu);
}

static uint32_t without_callees(struct epoch_symbols *symbols, uint32_t stack)
{
	for (uint32_t node = stack; node != NODE_ROOT; node = node_caller(symbols, node))
		if (node_location(symbols, node)->hides_callees)
			stack = node;
	return stack;
}

/* Every wait ends in these, so they tell nothing about it. */
static bool is_scheduler(const struct location *location)
{
	static const char *const prefixes[] = {
		"__schedule",
		"schedule",
		"preempt_schedule",
		"io_schedule",
		"__cond_resched",
		"__perf_sw_event",
		"perf_event_task_sched_out",
		"prepare_task_switch",
		"context_switch",
	};

	for (size_t i = 0; location->kind == FRAME_KERNEL && i < G_N_ELEMENTS(prefixes); i++)
		if (g_str_has_prefix(location->symbol, prefixes[i]))
			return true;
	return false;
}

static uint32_t without_scheduler(struct epoch_symbols *symbols, uint32_t stack)
{
	while (node_caller(symbols, stack) != NODE_ROOT &&
	       is_scheduler(node_location(symbols, stack)))
		stack = node_caller(symbols, stack);
	return stack;
}

/* Every wait ends in the kernel too, so hiding that would leave no row any time of its own. */
static uint32_t without_kernel(struct epoch_symbols *symbols, uint32_t stack)
{
	for (uint32_t node = stack; node != NODE_ROOT; node = node_caller(symbols, node))
		if (node_location(symbols, node)->kind != FRAME_KERNEL)
			return node;
	return stack;
}

static bool ends_at_application(const struct scan *scan)
{
	const struct query *query = scan->query;

	return scan->parts.has_waits && query->by_application && !query->filter.hide_user &&
	       !query->filter.dsos && !query->filter.symbols && !query->zoom[SORT_DSO];
}

/*
 * Returns the entries without the inner frames that the query hides. A visitor may keep an entry
 * until its epoch ends, so the `copies` live that long.
 */
static const struct entry *cut_entries(struct scan *scan, const struct epoch_samples *samples,
				       GPtrArray *copies)
{
	bool has_scheduler = scan->parts.has_waits && !scan->parts.resolved;
	bool lifts = scan->parts.has_waits && scan->query->filter.hide_kernel;
	bool by_application = ends_at_application(scan);
	struct entry *entries;

	if (!scan->query->filter.ignore_callees && !has_scheduler && !lifts && !by_application)
		return samples->entries;
	entries = g_memdup2(samples->entries, samples->count * sizeof(*entries));
	g_ptr_array_add(copies, entries);
	for (struct entry *entry = entries; entry < entries + samples->count; entry++) {
		bool is_wait = samples->epoch->payloads[entry->payload]->event == EVENT_WAITS;

		if (has_scheduler && is_wait)
			entry->stack = without_scheduler(scan->symbols, entry->stack);
		if (by_application && is_wait)
			entry->stack = application_frame_find(scan->symbols, entry->stack).node;
		if (lifts)
			entry->stack = without_kernel(scan->symbols, entry->stack);
		if (scan->query->filter.ignore_callees)
			entry->stack = without_callees(scan->symbols, entry->stack);
	}
	return entries;
}

static bool payload_says(const struct scan *scan, const struct payload *payload, const char *key,
			 const char *wanted)
{
	g_autoptr(GRefString) value =
		event_decoders_value(scan->decoders, payload, key, scan->symbols->cache);

	return !strcmp(value, wanted);
}

static uint8_t least_idle_idle_class(const struct scan *scan, const struct payload *payload)
{
	static const struct {
		enum reason reason;
		uint8_t idle_class;
	} exceptions[] = {
		{ REASON_IDLE, IDLE_CLASS_ACTIVE }, { REASON_FUTEX, IDLE_CLASS_PARKED },
		{ REASON_LOCK, UINT8_MAX },	    { REASON_DISK, UINT8_MAX },
		{ REASON_PAGE_FAULT, UINT8_MAX },
	};

	if (!payload_says(scan, payload, "state", "blocked"))
		return UINT8_MAX;
	/* In older recordings, every futex is a lock. */
	if (scan->parts.resolved && payload_says(scan, payload, "wait", reason_name(REASON_LOCK)))
		return IDLE_CLASS_PARKED;
	for (size_t i = 0; i < G_N_ELEMENTS(exceptions); i++)
		if (payload_says(scan, payload, "wait", reason_name(exceptions[i].reason)))
			return exceptions[i].idle_class;
	return IDLE_CLASS_QUIET;
}

bool scan_is_idle_wait(const struct scan *scan, const struct entry *entry)
{
	GArray *known = scan->symbols->idle_from;
	uint8_t *least;

	if (entry->payload >= known->len)
		g_array_set_size(known, entry->payload + 1);
	least = &g_array_index(known, uint8_t, entry->payload);
	if (!*least)
		*least =
			least_idle_idle_class(scan, scan->symbols->epoch->payloads[entry->payload]);
	return entry->idle_class >= *least;
}

static void scan_epoch_samples(struct scan *scan, const struct epoch_samples *samples,
			       const struct entry *shown)
{
	const struct row_filter *filter = &scan->query->filter;
	struct sample_totals *totals = &scan->counted;

	scan->samples = samples;
	for (const struct entry *entry = samples->entries;
	     entry < samples->entries + samples->count; entry++) {
		uint16_t event = samples->epoch->payloads[entry->payload]->event;

		if (event != scan->parts.first && event != scan->parts.second &&
		    event != scan->query->event)
			continue;
		if (scan->parts.times_calls && scan->under_way != !entry->weight)
			continue;
		if (!filter->show_idle && !samples->epoch->tasks[entry->task].pid &&
		    scan->has_idle_loop &&
		    epoch_symbols_is_idle_loop(scan->symbols, entry->task, entry->stack))
			continue;
		if (entry->idle_class && !filter->show_idle && scan_is_idle_wait(scan, entry)) {
			totals->idle += task_passes(scan, entry) ? entry->weight : 0;
			continue;
		}
		totals->samples += entry->samples;
		totals->weight += entry->weight;
		totals->cpu_time += entry->cpu_time;
		totals->ticks += (uint64_t)entry->samples * entry->ticks;
		if (!samples->flat && entry->end == UNWIND_PARTIAL)
			totals->partial += entry->weight;
		if (!samples->flat)
			totals->stacks[scan_stack_end(entry)] += entry->samples;
		if (task_passes(scan, entry))
			scan->visit(scan, shown + (entry - samples->entries));
	}
}

static void add_to_totals(struct totals *totals, const struct slice *slice,
			  const struct event_counts *counts)
{
	uint64_t span = slice_span(slice);
	double part = (double)span / (double)MAX(totals->span + span, 1);
	const struct cpu_usage *usage = &slice->usage;

	totals->span += span;
	totals->wall_time = slice->wall_time;
	totals->lost += counts->lost;
	totals->dropped += counts->dropped;
	totals->throttled += counts->throttled;
	totals->unwatched += counts->unwatched;
	totals->thinned += counts->thinned;
	totals->idle_unrecorded += counts->idle;
	totals->lost_tracking += slice->lost_tracking;
	totals->exits += slice->exits;
	totals->command_starts += slice->command_starts;
	totals->command_ends += slice->command_ends;
	/* Running means. A slice shorter than a clock tick says nothing of how busy it was. */
	if (usage->all)
		totals->busy += ((double)usage->busy / (double)usage->all - totals->busy) * part;
	totals->own_cpu += ((double)usage->own / (double)MAX(span, 1) - totals->own_cpu) * part;
}

static void add_counted(struct totals *totals, const struct sample_totals *counted)
{
	totals->samples += counted->samples;
	totals->weight += counted->weight;
	totals->cpu_time += counted->cpu_time;
	totals->ticks += counted->ticks;
	totals->partial += counted->partial;
	totals->idle += counted->idle;
	for (size_t end = 0; end < STACK_END_COUNT; end++)
		totals->stacks[end] += counted->stacks[end];
}

static uint64_t ticks_of(const struct scan *scan, uint64_t weight, uint64_t ticks)
{
	if (scan->parts.has_waits)
		return weight / NSEC_PER_USEC;
	return scan->parts.unsampled ? weight : ticks;
}

static void scan_part(struct scan *scan, const struct slice_part *part, GPtrArray *copies)
{
	const struct sample_totals before = scan->counted, *after = &scan->counted;
	struct time_step *step;

	if (scan->steps)
		time_steps_open(scan->steps, part->slice);
	scan_epoch_samples(scan, part->samples, cut_entries(scan, part->samples, copies));
	if (!scan->steps)
		return;
	step = scan->steps->open;
	step->samples += after->samples - before.samples;
	step->weight += after->weight - before.weight;
	step->cpu_time += after->cpu_time - before.cpu_time;
	step->ticks = ticks_of(scan, step->weight, step->ticks + after->ticks - before.ticks);
}

static const struct epoch *epoch_of(const GArray *parts)
{
	return g_array_index(parts, struct slice_part, 0).samples->epoch;
}

static void scan_epoch(struct scan *scan, struct history *history, const GArray *by_epoch)
{
	g_autoptr(GPtrArray) copies = g_ptr_array_new_with_free_func(g_free);
	bool whole;

	scan->symbols = history_symbols(history, epoch_of(by_epoch));
	scan->counted = (struct sample_totals){};
	whole = by_epoch->len == scan->symbols->by_epoch;
	epoch_symbols_refresh(scan->symbols);
	if (!scan->enter || scan->enter(scan, whole)) {
		for (size_t i = 0; i < by_epoch->len; i++)
			scan_part(scan, &g_array_index(by_epoch, struct slice_part, i), copies);
		if (scan->leave)
			scan->leave(scan, whole);
	}
	add_counted(scan->totals, &scan->counted);
	scan->totals->ticks = ticks_of(scan, scan->totals->weight, scan->totals->ticks);
	index_map_reset(&scan->memo);
}

/* A slice that was sealed late can have entries of a later epoch than the next slice has. */
static void file_by_epoch(GPtrArray *epochs, struct slice_part part)
{
	size_t i = epochs->len;

	while (i && epoch_of(epochs->pdata[i - 1]) != part.samples->epoch)
		i--;
	if (!i) {
		g_ptr_array_add(epochs, g_array_new(false, false, sizeof(part)));
		i = epochs->len;
	}
	g_array_append_val(epochs->pdata[i - 1], part);
}

const struct slice *scan_last_slice(const struct history *history, const struct query *query)
{
	const GList *next = history_seek(history, query->to);
	const GList *link = next ? next->prev : history->slices.tail;
	const struct slice *slice = link ? link->data : NULL;

	return slice && slice->end > query->from ? slice : NULL;
}

void scan_run(struct scan *scan, struct history *history)
{
	g_autoptr(GPtrArray) epochs = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);

	if (query_needs_lines(scan->query))
		history_need_lines(history);
	history_qualify_names(history);
	event_decoders_keep(history->decoders, &scan->query->sort);
	scan->decoders = history->decoders;
	scan->host = history->host ?: NAME_UNKNOWN;
	scan->parts = event_decoders_parts(history->decoders, scan->query->event);
	scan->has_idle_loop =
		event_decoders_samples_idle_loop(history->decoders, scan->query->event);
	for (GList *link = history_seek(history, scan->query->from); link; link = link->next) {
		const struct slice *slice = link->data;
		struct event_counts counts =
			history_read_counts(history, slice, scan->query->event);

		if (slice->end > scan->query->to)
			break;
		add_to_totals(scan->totals, slice, &counts);
		if (scan->steps)
			time_steps_add_slice(scan->steps, slice, &counts);
		if (!counts.samples && !counts.task_cpu_time && !scan->parts.has_waits &&
		    !scan->under_way)
			continue;
		for (size_t i = 0; i < slice->by_epoch->len; i++)
			file_by_epoch(epochs,
				      (struct slice_part){ slice, slice_epoch_samples(slice, i) });
	}
	history->cache.hiding = scan->query->filter.ignore_callees || scan->query->drop_inlined;
	history->cache.hides_inlined = scan->query->drop_inlined;
	for (size_t i = 0; i < epochs->len && !cancel_requested(); i++)
		scan_epoch(scan, history, epochs->pdata[i]);
	history->cache.hiding = false;
	index_map_clear(&scan->memo);
}
