#include "live/query/slow_calls.h"

#include "live/events/timed_call.h"

struct slow_scan {
	struct grouping grouping;
	struct slow_calls *calls;
	const struct slice *last;
};

static void slow_call_free(void *data)
{
	struct slow_call *call = data;

	g_ptr_array_unref(call->stack);
	g_free(call->arguments);
	g_free(call->comm);
	g_free(call);
}

struct slow_calls *slow_calls_new(void)
{
	struct slow_calls *calls = g_new0(struct slow_calls, 1);

	calls->returned = g_ptr_array_new_with_free_func(slow_call_free);
	calls->under_way = g_ptr_array_new_with_free_func(slow_call_free);
	return calls;
}

void slow_calls_free(struct slow_calls *calls)
{
	if (!calls)
		return;
	g_ptr_array_unref(calls->returned);
	g_ptr_array_unref(calls->under_way);
	g_free(calls);
}

static uint64_t duration_at(const GPtrArray *list, size_t index)
{
	return ((const struct slow_call *)list->pdata[index])->duration;
}

static struct slow_call *describe(const struct slow_scan *slow, const struct entry *entry,
				  const struct timed_call *timed)
{
	const struct scan *scan = &slow->grouping.scan;
	struct epoch_symbols *symbols = scan->symbols;
	const struct task *task = &symbols->epoch->tasks[entry->task];
	const char *mark = stack_end_mark(scan_stack_end(entry));
	struct slow_call *call = g_new(struct slow_call, 1);

	*call = (struct slow_call){
		.duration = timed->duration,
		.wall_time =
			slow->last->wall_time * NSEC_PER_USEC - (slow->last->end - timed->start),
		.pid = task->pid,
		.tid = task->tid,
		.comm = g_strdup(task->comm),
		.arguments = event_decoders_describe(
			scan->decoders, symbols->epoch->payloads[entry->payload], symbols->cache),
		.stack = g_ptr_array_new_with_free_func(g_free),
	};
	for (struct stack_walk walk = stack_walk_begin(symbols, entry->stack); walk.location;
	     walk = stack_walk_next(symbols, walk))
		g_ptr_array_add(call->stack, g_strdup(walk.location->symbol));
	if (mark)
		g_ptr_array_add(call->stack, g_strdup(mark));
	return call;
}

static void visit(struct scan *scan, const struct entry *entry)
{
	struct slow_scan *slow = (struct slow_scan *)scan;
	struct timed_call timed = timed_call_of(scan->symbols->epoch->payloads[entry->payload]);
	GPtrArray *list = entry->weight ? slow->calls->returned : slow->calls->under_way;
	size_t place = list->len;

	if (!entry->weight)
		timed.duration = slow->last->end - timed.start;
	while (place && duration_at(list, place - 1) < timed.duration)
		place--;
	if (timed.start ? place == SLOWEST_CALLS : timed.bucket <= slow->calls->top_plain)
		return;
	if (grouping_row_of(&slow->grouping, entry) == ROW_NONE)
		return;
	if (!timed.start) {
		slow->calls->top_plain = timed.bucket;
		return;
	}
	g_ptr_array_insert(list, (int)place, describe(slow, entry, &timed));
	g_ptr_array_set_size(list, (int)MIN(list->len, SLOWEST_CALLS));
}

void slow_calls_add(struct slow_calls *calls, struct history *history, const struct query *query,
		    const struct row *only)
{
	struct slow_scan slow = { .calls = calls, .last = scan_last_slice(history, query) };
	GPtrArray *returned = calls->returned;
	struct query part = *query;
	struct totals totals = {};

	if (!slow.last)
		return;
	/* Without `only`, the rows just apply the filter. */
	if (!only)
		part.sort.count = 0;
	grouping_init(&slow.grouping, &part, &totals);
	if (only)
		grouping_add(&slow.grouping, only);
	slow.grouping.closed = only;
	slow.grouping.scan.visit = visit;
	grouping_run(&slow.grouping, history);
	g_ptr_array_set_size(calls->under_way, 0);
	grouping_run_under_way(&slow.grouping, history, visit);
	grouping_clear(&slow.grouping);

	/* Details are kept by process, so a thread's list ends where it could have a gap. */
	while (returned->len &&
	       bucket_of(duration_at(returned, returned->len - 1)) < calls->top_plain)
		g_ptr_array_set_size(returned, (int)returned->len - 1);
}
