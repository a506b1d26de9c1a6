#include "live/collect/pump.h"

#include <inttypes.h>
#include <poll.h>

#include "config/clock.h"
#include "config/ids.h"
#include "live/cputime/cpu_time.h"
#include "live/probe/overhead.h"
#include "live/wait/sleepers.h"
#include "live/wait/waits.h"
#include "mmap_ring/mremap_sample.h"

/* A wake-up costs as much as hundreds of samples; but a process that has gone takes its files. */
#define DRAIN_PERIOD (100 * NSEC_PER_MSEC)

/* Where for a while no task has come or gone and no sample has had to wait, there is no hurry. */
#define CALM_AFTER (3 * NSEC_PER_SEC)
#define CALM_DRAIN_PERIOD (500 * NSEC_PER_MSEC)

/* How long a slice waits for its parked samples: usually, and when the user wants out. */
#define SEAL_PATIENCE NSEC_PER_SEC
#define STOP_PATIENCE (200 * NSEC_PER_MSEC)

static bool is_exact(const struct pump *pump, const struct record *sample)
{
	return sampler_describe(pump->sampler)->events[sample->event].period == 1;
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

static void tell_of_detached(struct pump *pump, const char *comm, int32_t pid)
{
	const char *shortfall = sampler_describe(pump->sampler)->shortfall;
	g_autofree char *name = g_strescape(comm, NULL);
	g_autofree char *text = g_strdup_printf(
		"%s (%d) and its children are not sampled: the kernel detaches a task that "
		"executes a setuid or unreadable program; as root, -a and -G see it",
		name, pid);

	for (unsigned int i = 0; i < pump->detached_count; i++)
		if (!strcmp(pump->detached[i], comm))
			return;
	g_strlcpy(pump->detached[pump->detached_count++], comm, COMM_SIZE);
	g_message("%s", text);
	if (!pump->detached_notice)
		pump->detached_notice =
			g_strconcat(shortfall ?: "", shortfall ? "; " : "", text, NULL);
}

static void note_exit(struct pump *pump, const struct record *record)
{
	const struct sampling *sampling = sampler_describe(pump->sampler);
	const struct collector *collector = pump->feed->collector;
	const char *comm;

	if (sampling->cpu_wide || sampling->filtered)
		return;
	pump->counts.exits++;
	comm = tasks_detached_comm(&collector->tasks, record);
	/* With -i, children are tracked but were not to be sampled. */
	if (comm && pump->detached_count < DETACHED_MAX &&
	    (!collector->settings->target.no_inherit ||
	     ids_have(sampler_processes(pump->sampler), record->pid)))
		tell_of_detached(pump, comm, record->pid);
}

static void handle(void *context, const struct record *record)
{
	struct pump *pump = context;
	struct collector *collector = pump->feed->collector;

	if (record->event == EVENT_MREMAP_ENTRY || record->event == EVENT_MREMAP_EXIT) {
		handle_mremap(collector, record);
		return;
	}
	if (pump->overhead && !(record = overhead_filter(pump->overhead, record)))
		return;
	if (record->kind == RECORD_SAMPLE && record->sample.stack_room && is_exact(pump, record))
		pump->counts.occurrences++;
	else if (record->kind == RECORD_SAMPLE && record->event != EVENT_WAKINGS)
		pump->counts.ticks += record->sample.ticks;
	else if (record->kind == RECORD_LOST_SAMPLES)
		pump->counts.lost += record->count;
	else if (record->kind == RECORD_EXIT)
		note_exit(pump, record);
	if (collector->sleepers)
		sleepers_follow(collector->sleepers, record);
	if ((!collector->waits || !waits_follow(collector->waits, record)) &&
	    !is_early(collector, record))
		collector_handle(collector, record);
	if (record->kind != RECORD_SAMPLE || collector->intake.parked.length)
		pump->stirred_at = record->time;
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
static void count_losses(struct pump *pump, uint64_t time, record_handler *handler)
{
	struct collector *collector = pump->feed->collector;
	uint64_t known = collector->open->slice->lost_tracking;

	sampler_count_losses(pump->sampler, handler, pump);
	if (collector->open->slice->lost_tracking != known) {
		pump->lost_before = clock_now();
	} else if (pump->lost_before && time >= pump->lost_before) {
		pump->lost_before = 0;
		tasks_doubt_all(&collector->tasks, time);
		collector->records_lost = true;
	}
}

static void close_slice(struct pump *pump, uint64_t time)
{
	sampler_drain(pump->sampler, time, handle, pump);
	count_losses(pump, time, handle);
	if (pump->overhead)
		overhead_close_slice(pump->overhead, time);
	collector_close_slice(pump->feed->collector, time);
	pump->cpus = pump->feed->collector->meter.online;
}

/* Before its time, unless it has only just begun or the run is over. */
static void cut_slice(struct pump *pump, uint64_t time)
{
	const struct collector *collector = pump->feed->collector;

	if (collector->open->slice->start < MIN(time, collector->schedule.end))
		close_slice(pump, time);
}

static void advance(struct pump *pump, uint64_t time)
{
	struct collector *collector = pump->feed->collector;

	time = MIN(time, collector->schedule.end);
	while (collector_slice_end(collector) <= time &&
	       collector->open->slice->start < collector->schedule.end)
		close_slice(pump, collector_slice_end(collector));
	sampler_drain(pump->sampler, time, handle, pump);
}

/* A reading takes its place in time among the records, up to `limit`. Returns the time reached. */
static uint64_t step(struct pump *pump, bool mail, uint64_t limit)
{
	GQueue readings = mail ? mailbox_take(&pump->feed->inbox) : (GQueue)G_QUEUE_INIT;
	struct collector *collector = pump->feed->collector;
	uint64_t now = collector->intake.now = clock_now();
	struct proc_reading *reading;

	while ((reading = g_queue_pop_head(&readings))) {
		advance(pump, MIN(reading->ended, limit));
		tasks_apply_reading(&collector->tasks, reading, now);
		proc_reading_free(reading);
	}
	advance(pump, MIN(now, limit));
	if (collector->sleepers)
		sleepers_step(collector->sleepers, MIN(now, limit));
	return now;
}

static const struct rung *publish_rung(struct pump *pump)
{
	const struct rung *rung = &pump->growth.ladder->rungs[pump->growth.rung];

	pump->frequency = rung->frequency;
	pump->dump_size = rung->dump_size;
	pump->dump_can_grow = dump_growth_can_climb(&pump->growth);
	return rung;
}

static void fit_dump(struct pump *pump, uint64_t now)
{
	const struct intake *intake = &pump->feed->collector->intake;
	struct dump_growth *growth = &pump->growth;
	const struct rung *rung;
	bool moved;

	pump->counts.stacks = intake->user_stacks;
	pump->counts.cut = intake->cut_by_dump;
	moved = dump_growth_step(growth, &pump->counts, intake->parked.length, now);
	rung = publish_rung(pump);
	if (!moved)
		return;
	sampler_prepare_shift(pump->sampler, growth->rung);
	sampler_shift(pump->sampler, growth->rung, clock_now());
	if (rung->frequency)
		g_info("%s: dumping %u bytes at %" PRIu64 " Hz", growth->reason, rung->dump_size,
		       rung->frequency);
	else
		g_info("%s: dumping %u bytes", growth->reason, rung->dump_size);
}

static void start_stacks(struct pump *pump)
{
	struct collector *collector = pump->feed->collector;
	g_autoptr(GError) error = NULL;
	uint64_t now;

	if (!sampler_add_stacks(pump->sampler, &error)) {
		pump->stacks_refusal = g_strdup(error->message);
		return;
	}
	now = collector->intake.now = clock_now();
	sampler_hand_over(pump->sampler, now);
	advance(pump, now);
	cut_slice(pump, now);
	collector_start_stacks(collector);
	if (pump->overhead)
		overhead_hand_over(pump->overhead, now);

	pump->counts = (struct dump_counts){};
	dump_growth_init(&pump->growth, sampler_ladder(pump->sampler), now);
	publish_rung(pump);
	pump->stirred_at = now;
	pump->stacks_since = now;
}

static void answer_stacks(struct pump *pump)
{
	if (!pump->stacks_asked || pump->stacks_since || pump->stacks_refusal)
		return;
	start_stacks(pump);
	mailbox_ring(&pump->feed->outbox);
}

static enum session_state state_at(const struct pump *pump, uint64_t now)
{
	if (now >= pump->feed->collector->schedule.end)
		return SESSION_TIME_UP;
	if (pump->feed->stop_asked)
		return SESSION_STOPPED;
	if (sampler_targets_ended(pump->sampler) ||
	    (pump->command && command_has_ended(pump->command)))
		return SESSION_TARGET_ENDED;
	return SESSION_RUNNING;
}

/* Returns whether there is mail. */
static bool sleep_for(const struct pump *pump, uint64_t time, bool mail_only)
{
	struct timespec timeout = clock_timespec(time);
	struct pollfd fds[] = {
		{ pump->feed->inbox.fd, POLLIN, 0 },
		{ sampler_fd(pump->sampler), POLLIN, 0 },
		{ pump->command ? pump->command->pidfd : -1, POLLIN, 0 },
	};

	ppoll(fds, mail_only ? 1 : G_N_ELEMENTS(fds), &timeout, NULL);
	return fds[0].revents;
}

/* A slice needs its CPU time before it goes. */
static void post_slices(struct pump *pump, uint64_t drained, uint64_t overdue)
{
	struct collector *collector = pump->feed->collector;

	cpu_time_update(collector->intake.cpu_time, collector->open->slice,
			MIN(drained, collector->schedule.end));
	feed_post_slices(pump->feed, overdue);
}

static void finish(struct pump *pump, enum session_state state)
{
	struct collector *collector = pump->feed->collector;
	uint64_t end = step(pump, true, UINT64_MAX), now, deadline;

	/* The run ends before the events do, since turning them off can take long. */
	cut_slice(pump, end);
	post_slices(pump, end, 0);
	sampler_stop(pump->sampler);

	now = clock_now();
	deadline = now + (state == SESSION_STOPPED ? STOP_PATIENCE : SEAL_PATIENCE);
	feed_post_slices(pump->feed, 0);
	while (collector->closed.length && now < deadline) {
		now = step(pump, sleep_for(pump, deadline - now, true), end);
		feed_post_slices(pump->feed, 0);
	}
	if (collector->sleepers)
		sleepers_give_up(collector->sleepers);
	feed_end(pump->feed, state);
}

/* Turning events on can take long, and until all report, time would pass unseen. */
void pump_prime(struct pump *pump)
{
	pump->feed->collector->tasks.traces_mremap = sampler_describe(pump->sampler)->traces_mremap;
	pump->feed->collector->filtered = sampler_describe(pump->sampler)->filtered;
	sampler_start(pump->sampler);
	count_losses(pump, 0, handle_but_lost_samples);
	collector_start_at(pump->feed->collector, clock_now());
	collector_start_cpu_time(pump->feed->collector, sampler_describe(pump->sampler),
				 pump->sampler);
}

void *pump_run(void *argument)
{
	struct pump *pump = argument;
	enum session_state state;
	bool mail = true;

	pthread_setname_np(pthread_self(), "ktop-collector");
	dump_growth_init(&pump->growth, sampler_ladder(pump->sampler), clock_now());
	publish_rung(pump);
	pump->stirred_at = clock_now();
	for (;;) {
		uint64_t due = collector_slice_end(pump->feed->collector);
		uint64_t now = step(pump, mail, UINT64_MAX), wake, tasks_due;

		/* Before Linux 6.0, what a stall has lost is told only by the next record. */
		if (now < due + NSEC_PER_SEC)
			post_slices(pump, now, now - MIN(now, SEAL_PATIENCE));
		state = state_at(pump, now);
		if (state != SESSION_RUNNING)
			break;
		sampler_follow_cpus(pump->sampler, now, handle, pump);
		tasks_due = sampler_follow_tasks(pump->sampler, handle, pump);
		fit_dump(pump, now);
		answer_stacks(pump);
		wake = now +
		       (now > pump->stirred_at + CALM_AFTER ? CALM_DRAIN_PERIOD : DRAIN_PERIOD);
		wake = MIN(wake, tasks_due);
		wake = MIN(wake, collector_slice_end(pump->feed->collector));
		if (pump->overhead) {
			due = overhead_step(pump->overhead, pump->feed->collector->intake.now,
					    handle, pump);
			wake = MIN(wake, due);
		}
		if (pump->feed->collector->waits) {
			due = waits_step(pump->feed->collector->waits, pump->sampler, now);
			wake = MIN(wake, due);
		}
		now = clock_now();
		mail = sleep_for(pump, wake - MIN(wake, now), false);
	}
	finish(pump, state);
	return NULL;
}
