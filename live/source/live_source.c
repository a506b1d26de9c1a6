#include "live/source/live_source.h"

#include <inttypes.h>
#include <poll.h>

#include "config/base/clock.h"
#include "config/base/id_list.h"
#include "live/cputime/cpu_time.h"
#include "live/offcpu/blocked_at_start.h"
#include "live/offcpu/wait_tracker.h"
#include "live/probe/overhead_limit.h"
#include "mmap_ring/sampled_event.h"

/* A wake-up costs as much as hundreds of samples; but a process that has gone takes its files. */
#define DRAIN_PERIOD (100 * NSEC_PER_MSEC)

/* Where for a while no task has come or gone and no sample has had to wait, there is no hurry. */
#define QUIET_AFTER (3 * NSEC_PER_SEC)
#define QUIET_DRAIN_PERIOD (500 * NSEC_PER_MSEC)

/* How long a slice waits for its parked samples: usually, and when the user wants out. */
#define SEAL_TIMEOUT NSEC_PER_SEC
#define STOP_TIMEOUT (200 * NSEC_PER_MSEC)

static bool is_exact(const struct live_source *live, const struct record *sample)
{
	return sampler_describe(live->sampler)->events[sample->event].period == 1;
}

/* The events that were turned on first give weight from before the run's clock began. */
static bool is_early(const struct collector *collector, const struct record *record)
{
	return record->time < collector->schedule.start &&
	       (record->kind == RECORD_SAMPLE || record->kind == RECORD_SWITCH ||
		record->kind == RECORD_THROTTLED);
}

/* These samples stand in for tracking records, and so does their loss. */
static void handle_mremap(struct collector *collector, const struct record *record)
{
	struct record loss = *record;

	loss.kind = RECORD_LOST_TRACKING;
	if (record->kind == RECORD_SAMPLE)
		tasks_follow_mremap(&collector->tasks, record);
	else if (record->kind == RECORD_LOST_SAMPLES)
		collector_handle(collector, &loss);
}

static void tell_of_detached(struct live_source *live, const char *comm, int32_t pid)
{
	const char *shortfall = sampler_describe(live->sampler)->shortfall;
	g_autofree char *name = g_strescape(comm, NULL);
	g_autofree char *text = g_strdup_printf(
		"%s (%d) and its children are not sampled: the kernel detaches a task that "
		"executes a setuid or unreadable program; as root, -a and -G see it",
		name, pid);

	for (unsigned int i = 0; i < live->detached_count; i++)
		if (!strcmp(live->detached[i], comm))
			return;
	g_strlcpy(live->detached[live->detached_count++], comm, COMM_SIZE);
	g_message("%s", text);
	if (!live->detached_notice)
		live->detached_notice =
			g_strconcat(shortfall ?: "", shortfall ? "; " : "", text, NULL);
}

static void note_exit(struct live_source *live, const struct record *record)
{
	const struct sampling *sampling = sampler_describe(live->sampler);
	const struct collector *collector = live->sink->collector;
	const char *comm;

	if (sampling->cpu_wide || sampling->filtered)
		return;
	live->counts.exits++;
	comm = tasks_detached_comm(&collector->tasks, record);
	/* With -i, children are tracked but were not to be sampled. */
	if (comm && live->detached_count < DETACHED_MAX &&
	    (!collector->settings->target.no_inherit ||
	     ids_have(sampler_processes(live->sampler), record->pid)))
		tell_of_detached(live, comm, record->pid);
}

static void handle(void *context, const struct record *record)
{
	struct live_source *live = context;
	struct collector *collector = live->sink->collector;

	if (record->event == EVENT_MREMAP_ENTRY || record->event == EVENT_MREMAP_EXIT) {
		handle_mremap(collector, record);
		return;
	}
	if (live->overhead && !(record = overhead_filter(live->overhead, record)))
		return;
	if (record->kind == RECORD_SAMPLE && record->sample.stack_room && is_exact(live, record))
		live->counts.occurrences++;
	else if (record->kind == RECORD_SAMPLE && record->event != EVENT_WAKINGS)
		live->counts.ticks += record->sample.ticks;
	else if (record->kind == RECORD_LOST_SAMPLES)
		live->counts.lost += record->count;
	else if (record->kind == RECORD_EXIT)
		note_exit(live, record);
	if (collector->blocked_at_start)
		blocked_at_start_follow(collector->blocked_at_start, record);
	if ((!collector->waits || !waits_follow(collector->waits, record)) &&
	    !is_early(collector, record))
		collector_handle(collector, record);
	if (record->kind != RECORD_SAMPLE || collector->pipeline.parked.length)
		live->active_at = record->time;
}

static void handle_but_lost_samples(void *context, const struct record *record)
{
	if (record->kind != RECORD_LOST_SAMPLES)
		handle(context, record);
}

/*
 * A counter does not tell when records were lost, only that it was before now. Those that still
 * wait in the rings may be older than the loss, so what they say is doubted in its turn.
 */
static void count_losses(struct live_source *live, uint64_t time, record_handler *handler)
{
	struct collector *collector = live->sink->collector;
	uint64_t known = collector->open->slice->lost_tracking;

	sampler_count_losses(live->sampler, handler, live);
	if (collector->open->slice->lost_tracking != known) {
		live->lost_before = clock_now();
	} else if (live->lost_before && time >= live->lost_before) {
		live->lost_before = 0;
		tasks_invalidate_all(&collector->tasks, time);
		collector->records_lost = true;
	}
}

static void close_slice(struct live_source *live, uint64_t time)
{
	sampler_drain(live->sampler, time, handle, live);
	count_losses(live, time, handle);
	if (live->overhead)
		overhead_close_slice(live->overhead, time);
	collector_close_slice(live->sink->collector, time);
	live->cpus = live->sink->collector->meter.online;
}

/* Before its time, unless it has only just begun or the run is over. */
static void cut_slice(struct live_source *live, uint64_t time)
{
	const struct collector *collector = live->sink->collector;

	if (collector->open->slice->start < MIN(time, collector->schedule.end))
		close_slice(live, time);
}

static void advance(struct live_source *live, uint64_t time)
{
	struct collector *collector = live->sink->collector;

	time = MIN(time, collector->schedule.end);
	while (collector_slice_end(collector) <= time &&
	       collector->open->slice->start < collector->schedule.end)
		close_slice(live, collector_slice_end(collector));
	sampler_drain(live->sampler, time, handle, live);
}

/* A reading takes its place in time among the records, up to `limit`. Returns the time reached. */
static uint64_t step(struct live_source *live, bool mail, uint64_t limit)
{
	GQueue readings = mail ? mailbox_take(&live->sink->inbox) : (GQueue)G_QUEUE_INIT;
	struct collector *collector = live->sink->collector;
	uint64_t now = collector->pipeline.now = clock_now();
	struct proc_reading *reading;

	while ((reading = g_queue_pop_head(&readings))) {
		advance(live, MIN(reading->ended, limit));
		tasks_apply_reading(&collector->tasks, reading, now);
		proc_reading_free(reading);
	}
	advance(live, MIN(now, limit));
	if (collector->blocked_at_start)
		blocked_at_start_step(collector->blocked_at_start, MIN(now, limit));
	return now;
}

static const struct dump_level *publish_level(struct live_source *live)
{
	const struct dump_level *level = &live->growth.dump_levels->levels[live->growth.level];

	live->frequency = level->frequency;
	live->dump_size = level->dump_size;
	live->dump_can_grow = dump_growth_can_grow(&live->growth);
	return level;
}

static void fit_dump(struct live_source *live, uint64_t now)
{
	const struct sample_pipeline *pipeline = &live->sink->collector->pipeline;
	struct dump_growth *growth = &live->growth;
	const struct dump_level *level;
	bool moved;

	live->counts.stacks = pipeline->user_stacks;
	live->counts.cut = pipeline->cut_by_dump;
	moved = dump_growth_step(growth, &live->counts, pipeline->parked.length, now);
	level = publish_level(live);
	if (!moved)
		return;
	sampler_prepare_level(live->sampler, growth->level);
	sampler_set_level(live->sampler, growth->level, clock_now());
	if (level->frequency)
		g_info("%s: dumping %u bytes at %" PRIu64 " Hz", growth->reason, level->dump_size,
		       level->frequency);
	else
		g_info("%s: dumping %u bytes", growth->reason, level->dump_size);
}

static void start_stacks(struct live_source *live)
{
	struct collector *collector = live->sink->collector;
	g_autoptr(GError) error = NULL;
	uint64_t now;

	if (!sampler_add_stacks(live->sampler, &error)) {
		live->stacks_refusal = g_strdup(error->message);
		return;
	}
	now = collector->pipeline.now = clock_now();
	sampler_switch_to_stacks(live->sampler, now);
	advance(live, now);
	cut_slice(live, now);
	collector_start_stacks(collector);
	if (live->overhead)
		overhead_hand_over(live->overhead, now);

	live->counts = (struct dump_counts){};
	dump_growth_init(&live->growth, sampler_dump_levels(live->sampler), now);
	publish_level(live);
	live->active_at = now;
	live->stacks_since = now;
}

static void answer_stacks(struct live_source *live)
{
	if (!live->stacks_asked || live->stacks_since || live->stacks_refusal)
		return;
	start_stacks(live);
	mailbox_wake(&live->sink->outbox);
}

static enum session_state state_at(const struct live_source *live, uint64_t now)
{
	if (now >= live->sink->collector->schedule.end)
		return SESSION_TIME_UP;
	if (live->sink->stop_asked)
		return SESSION_STOPPED;
	if (sampler_targets_ended(live->sampler) ||
	    (live->command && command_has_ended(live->command)))
		return SESSION_TARGET_ENDED;
	return SESSION_RUNNING;
}

/* Returns whether there is mail. */
static bool sleep_for(const struct live_source *live, uint64_t time, bool mail_only)
{
	struct timespec timeout = clock_timespec(time);
	struct pollfd fds[] = {
		{ live->sink->inbox.fd, POLLIN, 0 },
		{ sampler_fd(live->sampler), POLLIN, 0 },
		{ live->command ? live->command->pidfd : -1, POLLIN, 0 },
	};

	ppoll(fds, mail_only ? 1 : G_N_ELEMENTS(fds), &timeout, NULL);
	return fds[0].revents;
}

/* A slice needs its CPU time before it goes. */
static void post_slices(struct live_source *live, uint64_t drained, uint64_t overdue)
{
	struct collector *collector = live->sink->collector;

	cpu_time_update(collector->pipeline.cpu_time, collector->open->slice,
			MIN(drained, collector->schedule.end));
	sink_post_slices(live->sink, overdue);
}

static void finish(struct live_source *live, enum session_state state)
{
	struct collector *collector = live->sink->collector;
	uint64_t end = step(live, true, UINT64_MAX), now, deadline;

	/* The run ends before the events do, since turning them off can take long. */
	cut_slice(live, end);
	post_slices(live, end, 0);
	sampler_stop(live->sampler);

	now = clock_now();
	deadline = now + (state == SESSION_STOPPED ? STOP_TIMEOUT : SEAL_TIMEOUT);
	sink_post_slices(live->sink, 0);
	while (collector->closed.length && now < deadline) {
		now = step(live, sleep_for(live, deadline - now, true), end);
		sink_post_slices(live->sink, 0);
	}
	if (collector->blocked_at_start)
		blocked_at_start_give_up(collector->blocked_at_start);
	sink_end(live->sink, state);
}

/* Turning events on can take long, and until all report, time would pass unseen. */
void live_source_start(struct live_source *live)
{
	live->sink->collector->tasks.traces_mremap = sampler_describe(live->sampler)->traces_mremap;
	live->sink->collector->filtered = sampler_describe(live->sampler)->filtered;
	sampler_start(live->sampler);
	count_losses(live, 0, handle_but_lost_samples);
	collector_start_at(live->sink->collector, clock_now());
	collector_start_cpu_time(live->sink->collector, sampler_describe(live->sampler),
				 live->sampler);
}

void *live_source_run(void *argument)
{
	struct live_source *live = argument;
	enum session_state state;
	bool mail = true;

	pthread_setname_np(pthread_self(), "ktop-collector");
	dump_growth_init(&live->growth, sampler_dump_levels(live->sampler), clock_now());
	publish_level(live);
	live->active_at = clock_now();
	for (;;) {
		uint64_t due = collector_slice_end(live->sink->collector);
		uint64_t now = step(live, mail, UINT64_MAX), wake, tasks_due;

		/* Before Linux 6.0, what a stall has lost is told only by the next record. */
		if (now < due + NSEC_PER_SEC)
			post_slices(live, now, now - MIN(now, SEAL_TIMEOUT));
		state = state_at(live, now);
		if (state != SESSION_RUNNING)
			break;
		sampler_follow_cpus(live->sampler, now, handle, live);
		tasks_due = sampler_follow_tasks(live->sampler, handle, live);
		fit_dump(live, now);
		answer_stacks(live);
		wake = now +
		       (now > live->active_at + QUIET_AFTER ? QUIET_DRAIN_PERIOD : DRAIN_PERIOD);
		wake = MIN(wake, tasks_due);
		wake = MIN(wake, collector_slice_end(live->sink->collector));
		if (live->overhead) {
			due = overhead_step(live->overhead, live->sink->collector->pipeline.now,
					    handle, live);
			wake = MIN(wake, due);
		}
		if (live->sink->collector->waits) {
			due = waits_step(live->sink->collector->waits, live->sampler, now);
			wake = MIN(wake, due);
		}
		now = clock_now();
		mail = sleep_for(live, wake - MIN(wake, now), false);
	}
	finish(live, state);
	return NULL;
}
