#include "live/collect/collector.h"

#include <malloc.h>

#include "config/base/clock.h"
#include "live/cputime/cpu_time.h"

/*
 * A module is freed one to two of these after its last use, and keeps its unwind rules until then.
 */
#define SWEEP_PERIOD (10 * NSEC_PER_SEC)

/* An epoch with few new stacks never fills up, but must not keep its modules for ever. */
#define EPOCH_SWEEPS 6

/* The collector was stalled if it closes a slice later than this. */
#define STALL (100 * NSEC_PER_MSEC)

/* Each slice goes through all pending losses, so past this many, those of one event are merged. */
#define PENDING_LOSSES_MAX 64

struct record_filter {
	const struct record_filter_ops *ops;
	void *state;
	struct record_filter *next;
};

/*
 * The kernel counts the samples that did not fit into a ring, but not when it took them. They are
 * spread evenly over the time for which the ring was full, which after a stall is many slices.
 */
struct lost_samples {
	uint64_t count;
	uint64_t from;
	uint64_t to;
	uint16_t event; /* may be EVENT_ANY */
};

static void begin_slice(struct collector *collector, uint64_t start, uint64_t end)
{
	open_slice_begin(collector->open, start, end);
	if (collector->settings->output.trace)
		collector->open->slice->log = g_array_new(false, false, sizeof(struct trace_event));
}

static void open_next_slice(struct collector *collector, uint64_t start)
{
	collector->open = collector->spare ? g_steal_pointer(&collector->spare) : open_slice_new();
	begin_slice(collector, start, schedule_slice_end(&collector->schedule, start));
	collector->open->flat = collector->flat;
}

struct collector *collector_new(const struct settings *settings,
				const struct stack_settings *stacks, struct load_requests *requests,
				uint64_t start, bool local)
{
	struct collector *collector = g_new0(struct collector, 1);

	collector->settings = settings;
	collector->requests = requests;
	collector->lost = g_array_new(false, false, sizeof(struct lost_samples));
	tasks_init(&collector->tasks, local);
	if (settings->event.memory)
		tasks_follow_data(&collector->tasks);
	pipeline_init(&collector->pipeline, stacks, &collector->tasks, requests);
	collector->open = open_slice_new();
	begin_slice(collector, start, start);
	collector->flat = collector->open->flat = !stacks->enabled;
	collector_set_schedule(collector, schedule_make(settings, start));
	return collector;
}

void collector_set_schedule(struct collector *collector, struct schedule schedule)
{
	collector->schedule = schedule;
	collector->next_sweep = schedule.start + SWEEP_PERIOD;
	collector->open->slice->start = schedule.start;
	collector->open->slice->end = schedule_slice_end(&schedule, schedule.start);
}

void collector_add_filter(struct collector *collector, const struct record_filter_ops *ops,
			  void *state)
{
	const struct record_filter filter = { ops, state, collector->filters };

	collector->filters = g_memdup2(&filter, sizeof(filter));
}

const struct record *collector_filter(struct collector *collector, const struct record *record)
{
	for (const struct record_filter *filter = collector->filters; filter && record;
	     filter = filter->next)
		record = filter->ops->filter(filter->state, record);
	return record;
}

void collector_drained(struct collector *collector, uint64_t time)
{
	for (const struct record_filter *filter = collector->filters; filter; filter = filter->next)
		if (filter->ops->drained)
			filter->ops->drained(filter->state, time);
}

uint64_t collector_poll(struct collector *collector, uint64_t now)
{
	uint64_t next = UINT64_MAX;

	for (const struct record_filter *filter = collector->filters; filter;
	     filter = filter->next) {
		uint64_t due = filter->ops->poll ? filter->ops->poll(filter->state, now) : next;

		next = MIN(next, due);
	}
	return next;
}

void collector_finish(struct collector *collector)
{
	for (const struct record_filter *filter = collector->filters; filter; filter = filter->next)
		if (filter->ops->finish)
			filter->ops->finish(filter->state);
}

void collector_start_stacks(struct collector *collector)
{
	struct sample_pipeline *pipeline = &collector->pipeline;

	collector->flat = collector->open->flat = false;
	pipeline->stacks_since = pipeline->now;
	requests_start_tables(collector->requests);
	for (const struct record_filter *filter = collector->filters; filter; filter = filter->next)
		if (filter->ops->start_stacks)
			filter->ops->start_stacks(filter->state, pipeline->now);
}

void collector_free(struct collector *collector)
{
	pipeline_clear(&collector->pipeline);
	while (collector->filters) {
		g_autofree struct record_filter *filter = collector->filters;

		collector->filters = filter->next;
		filter->ops->free(filter->state);
	}
	g_queue_clear_full(&collector->closed, (GDestroyNotify)open_slice_free);
	open_slice_free(collector->open);
	open_slice_free(collector->spare);
	g_array_unref(collector->lost);
	tasks_clear(&collector->tasks);
	g_free(collector);
}

static void log_loss(struct collector *collector, const struct record *record,
		     enum trace_event_kind kind)
{
	const struct slice *slice = collector->open->slice;
	struct trace_event loss = { .time = record->time,
				    .count = record->count,
				    .event = kind == TRACE_EVENT_LOST_TRACKING ? EVENT_ANY
									       : record->event,
				    .kind = kind };

	/* The kernel's loss counter is read after the end of the slice that it is for. */
	if (collector->tasks.local)
		loss.time = CLAMP(loss.time, slice->start, slice->end);
	if (slice->log && loss.count)
		open_slice_log(collector->open, NULL, loss);
}

/* Moves the part of the loss that is from before `end` into the slice. */
static void lost_samples_add(struct lost_samples *lost, struct open_slice *draft, uint64_t end)
{
	struct trace_event traced = { .time = MAX(MIN(lost->to, end), draft->slice->start),
				      .count = lost->count,
				      .event = lost->event,
				      .kind = TRACE_EVENT_LOST };

	if (lost->to > end && lost->from >= end)
		return;
	if (lost->to > end)
		traced.count = (unsigned __int128)lost->count * (end - lost->from) /
			       (lost->to - lost->from);
	lost->count -= traced.count;
	lost->from = MIN(lost->to, end);
	if (!traced.count)
		return;
	slice_counts(draft->slice, lost->event)->lost += traced.count;
	if (draft->slice->log)
		open_slice_log(draft, NULL, traced);
}

static void lost_samples_keep(GArray *pending, const struct lost_samples *lost)
{
	for (unsigned int i = PENDING_LOSSES_MAX; i < pending->len; i++) {
		struct lost_samples *like = &g_array_index(pending, struct lost_samples, i);

		if (like->event == lost->event) {
			*like = (struct lost_samples){ like->count + lost->count,
						       MIN(like->from, lost->from),
						       MAX(like->to, lost->to), like->event };
			return;
		}
	}
	g_array_append_vals(pending, lost, 1);
}

void collector_flush_losses(struct collector *collector, uint64_t end)
{
	for (unsigned int i = collector->lost->len; i--;) {
		struct lost_samples *lost = &g_array_index(collector->lost, struct lost_samples, i);

		lost_samples_add(lost, collector->open, end);
		if (!lost->count)
			g_array_remove_index_fast(collector->lost, i);
	}
}

static void spread_loss(struct collector *collector, const struct record *record)
{
	const struct open_slice *oldest = g_queue_peek_head(&collector->closed) ?: collector->open;
	const struct slice *open = collector->open->slice;
	uint64_t now = collector->pipeline.now;
	struct lost_samples lost = { record->count, MAX(record->full_since, oldest->slice->start),
				     record->full_until ?: now, record->event };

	if (!record->full_since || (!record->full_until && now < open->end + STALL)) {
		slice_counts(collector->open->slice, record->event)->lost += record->count;
		log_loss(collector, record, TRACE_EVENT_LOST);
		return;
	}
	lost.from = MIN(lost.from, lost.to);
	if (collector->pipeline.cpu_time)
		cpu_time_add_loss(collector->pipeline.cpu_time, lost.event, lost.from, lost.to);
	for (GList *link = collector->closed.head; link; link = link->next)
		lost_samples_add(&lost, link->data, ((struct open_slice *)link->data)->slice->end);
	if (lost.to <= open->end)
		lost_samples_add(&lost, collector->open, open->end);
	else
		lost_samples_keep(collector->lost, &lost);
}

/*
 * Reads /proc for a newly attached task at once, since it may be gone by its first sample. A
 * filtered run does not, because there a task can come and go with each request.
 */
static void follow_attach(struct collector *collector, const struct record *record)
{
	const struct process *process;

	tasks_follow(&collector->tasks, record);
	process = tasks_find_process(&collector->tasks, record->pid);
	if (process && !collector->filtered)
		pipeline_request_snapshot(&collector->pipeline, process->snapshot);
}

void collector_handle(void *context, const struct record *record)
{
	struct collector *collector = context;

	switch (record->kind) {
	case RECORD_SAMPLE:
		pipeline_sample(&collector->pipeline, record, collector->open);
		break;
	case RECORD_LOST_SAMPLES:
		if (record->dropped)
			slice_counts(collector->open->slice, record->event)->dropped +=
				record->count;
		spread_loss(collector, record);
		break;
	case RECORD_THROTTLED:
		slice_counts(collector->open->slice, record->event)->throttled += record->count;
		log_loss(collector, record, TRACE_EVENT_THROTTLED);
		break;
	case RECORD_LOST_TRACKING:
		tasks_invalidate_all(&collector->tasks, record->time);
		kernel_tracker_follow(collector->pipeline.kernel, record);
		collector->records_lost = true;
		collector->open->slice->lost_tracking += record->count;
		log_loss(collector, record, TRACE_EVENT_LOST_TRACKING);
		break;
	case RECORD_KSYMBOL:
		kernel_tracker_follow(collector->pipeline.kernel, record);
		break;
	case RECORD_CGROUP:
		cgroups_follow(&collector->pipeline.cgroups, record);
		break;
	case RECORD_ATTACH:
		follow_attach(collector, record);
		break;
	case RECORD_SWITCH:
		if (collector->settings->event.switches)
			pipeline_switch(&collector->pipeline, record, collector->open);
		break;
	default:
		collector->open->slice->exits +=
			record->kind == RECORD_EXIT && !collector->filtered;
		tasks_follow(&collector->tasks, record);
	}
}

uint64_t collector_slice_end(const struct collector *collector)
{
	return collector->open->slice->end;
}

/* Exits may be among the lost records, and only /proc can tell which. */
static void reread_all_processes(struct collector *collector)
{
	GArray *pids = g_array_new(false, false, sizeof(int32_t));
	GHashTableIter iterator;
	void *process;

	g_hash_table_iter_init(&iterator, collector->tasks.processes);
	while (g_hash_table_iter_next(&iterator, NULL, &process))
		g_array_append_val(pids, ((struct process *)process)->pid);
	requests_read_many(collector->requests, pids, false);
	collector->records_lost = false;
}

static void housekeep(struct collector *collector, uint64_t time)
{
	tasks_forget_exited(&collector->tasks, time);
	kernel_tracker_tick(collector->pipeline.kernel, time);
	runtimes_tick(collector->pipeline.runtimes, time);
	if (time < collector->next_sweep)
		return;
	collector->next_sweep = time + SWEEP_PERIOD;
	if (++collector->sweeps % EPOCH_SWEEPS == 0) {
		interner_next_epoch(&collector->pipeline.interner);
		/* Otherwise the gaps between long-lived blocks stay resident. */
		if (collector->tasks.local)
			malloc_trim(0);
	}
	cgroups_sweep(&collector->pipeline.cgroups, time);
	if (collector->pipeline.cpu_time)
		cpu_time_sweep(collector->pipeline.cpu_time);
	module_set_sweep(collector->tasks.modules);
	image_store_sweep(collector->requests->context.images);
	if (collector->records_lost && !collector->requests->reading_many)
		reread_all_processes(collector);
}

void collector_close_slice(struct collector *collector, uint64_t time)
{
	struct slice *slice = collector->open->slice;
	const struct interner *interner = &collector->pipeline.interner;
	uint64_t interned;

	slice->end = time;
	collector_flush_losses(collector, time);
	for (const struct record_filter *filter = collector->filters; filter; filter = filter->next)
		if (filter->ops->close_slice)
			filter->ops->close_slice(filter->state, time);
	interned = interner->past_bytes + epoch_bytes(&interner->epoch->fill);
	slice->epoch_growth = interned - collector->interned_bytes;
	collector->interned_bytes = interned;
	g_queue_push_tail(&collector->closed, collector->open);
	open_next_slice(collector, time);
	housekeep(collector, time);
}

struct slice *collector_take_slice(struct collector *collector, uint64_t overdue)
{
	struct open_slice *oldest = g_queue_peek_head(&collector->closed);
	struct slice *slice;

	if (oldest && oldest->parked && oldest->slice->end < overdue)
		pipeline_retry(&collector->pipeline, oldest);
	if (!oldest || oldest->parked)
		return NULL;
	open_slice_free(collector->spare);
	collector->spare = g_queue_pop_head(&collector->closed);
	slice = open_slice_seal(oldest);
	kernel_tracker_flush(collector->pipeline.kernel);
	if (collector->pipeline.cpu_time)
		cpu_time_share_out(collector->pipeline.cpu_time, slice);
	for (const struct record_filter *filter = collector->filters; filter; filter = filter->next)
		if (filter->ops->seal_slice)
			filter->ops->seal_slice(filter->state, slice);
	return slice;
}
