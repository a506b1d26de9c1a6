#include "live/collect/collector.h"

#include "config/base/clock.h"
#include "live/collect/lost_samples.h"
#include "live/cputime/cpu_time.h"
#include "live/offcpu/blocked_at_start.h"
#include "live/offcpu/wait_tracker.h"
#include "mmap_ring/sys/cpus.h"

/* A module outlives its last use by one to two of these, and keeps its rules meanwhile. */
#define SWEEP_PERIOD (10 * NSEC_PER_SEC)

/* A quiet epoch never fills up, but must not hold on to its modules for ever. */
#define EPOCH_SWEEPS 6

/* The collector was held up if it closes a slice later than this. */
#define STALL (100 * NSEC_PER_MSEC)

static void begin_slice(struct collector *collector, uint64_t start, uint64_t end)
{
	open_slice_begin(collector->open, start, end);
	if (collector->settings->output.trace)
		collector->open->slice->log = g_array_new(false, false, sizeof(struct trace_event));
}

static void open_slice(struct collector *collector, uint64_t start)
{
	collector->open = collector->spare ? g_steal_pointer(&collector->spare) : open_slice_new();
	begin_slice(collector, start, schedule_slice_end(&collector->schedule, start));
	collector->open->flat = collector->flat;
}

struct collector *collector_new(const struct settings *settings, struct load_requests *requests,
				uint64_t start)
{
	struct collector *collector = g_new0(struct collector, 1);

	collector->settings = settings;
	collector->requests = requests;
	collector->lost = g_array_new(false, false, sizeof(struct lost_samples));
	tasks_init(&collector->tasks, settings->input || machine_has_global_pids());
	pipeline_init(&collector->pipeline, settings, &collector->tasks, requests);
	cpu_meter_open(&collector->meter);
	collector->open = open_slice_new();
	begin_slice(collector, start, start);
	collector->flat = collector->open->flat = !settings->stacks.enabled;
	collector_start_at(collector, start);
	return collector;
}

void collector_start_at(struct collector *collector, uint64_t start)
{
	collector->schedule = schedule_make(collector->settings, start);
	collector->next_sweep = start + SWEEP_PERIOD;
	cpu_meter_read(&collector->meter, UINT64_MAX);
	collector->open->slice->start = start;
	collector->open->slice->end = schedule_slice_end(&collector->schedule, start);
}

void collector_start_cpu_time(struct collector *collector, const struct sampling *sampling,
			      struct sampler *sampler)
{
	collector->pipeline.cpu_time =
		cpu_time_new(sampling, sampler, collector->settings, &collector->tasks,
			     &collector->meter, collector->schedule.start);
}

void collector_start_stacks(struct collector *collector)
{
	struct sample_pipeline *pipeline = &collector->pipeline;

	collector->flat = collector->open->flat = false;
	pipeline->stacks_since = pipeline->now;
	requests_start_tables(collector->requests);
	if (collector->waits)
		waits_start_stacks(collector->waits);
}

void collector_free(struct collector *collector)
{
	pipeline_clear(&collector->pipeline);
	blocked_at_start_free(collector->blocked_at_start);
	waits_free(collector->waits);
	g_queue_clear_full(&collector->closed, (GDestroyNotify)open_slice_free);
	open_slice_free(collector->open);
	open_slice_free(collector->spare);
	g_array_unref(collector->lost);
	cpu_meter_close(&collector->meter);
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

	/* A count that is read from the kernel comes after the end of the slice that it is for. */
	if (!collector->settings->input)
		loss.time = CLAMP(loss.time, slice->start, slice->end);
	if (slice->log && loss.count)
		open_slice_log(collector->open, NULL, loss);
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

/* It may be gone by its first sample. In a filtered run, one can come and go with each request. */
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

static void tidy(struct collector *collector, uint64_t time)
{
	tasks_forget_exited(&collector->tasks, time);
	kernel_tracker_tick(collector->pipeline.kernel, time);
	runtimes_tick(collector->pipeline.runtimes, time);
	if (!collector->settings->input)
		requests_learn_roots(collector->requests, &collector->tasks);
	if (time < collector->next_sweep)
		return;
	collector->next_sweep = time + SWEEP_PERIOD;
	if (++collector->sweeps % EPOCH_SWEEPS == 0)
		interner_next_epoch(&collector->pipeline.interner);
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
	lost_samples_add_waiting(collector->lost, collector->open, time);
	if (collector->waits)
		waits_close_slice(collector->waits, time);
	interned = interner->past_bytes + epoch_bytes(&interner->epoch->fill);
	slice->epoch_growth = interned - collector->interned_bytes;
	collector->interned_bytes = interned;
	if (collector->settings->input) {
		slice->wall_time = time / 1000;
	} else {
		slice->wall_time = g_get_real_time() - (int64_t)(clock_now() - time) / 1000;
		slice->usage = cpu_meter_read(&collector->meter, time);
	}
	g_queue_push_tail(&collector->closed, collector->open);
	open_slice(collector, time);
	tidy(collector, time);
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
	if (collector->pipeline.cpu_time)
		cpu_time_share_out(collector->pipeline.cpu_time, slice);
	if (collector->blocked_at_start)
		blocked_at_start_mark(collector->blocked_at_start, slice);
	return slice;
}
