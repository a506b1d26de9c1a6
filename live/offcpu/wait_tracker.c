#include "live/offcpu/wait_tracker.h"

#include <unistd.h>

#include "config/base/clock.h"
#include "live/offcpu/proc_scan.h"
#include "live/offcpu/waiter.h"

#define STACKS_PER_SECOND 5000
#define WAKINGS_PER_SECOND 25000
#define RESERVOIR_STACKS_MAX 16384
#define WANTED_MAX 65536

struct wait_tracker *waits_new(struct collector *collector, const struct sampling *sampling)
{
	const struct sampled_event *last = &sampling->events[sampling->event_count - 1];
	struct wait_tracker *waits = g_new(struct wait_tracker, 1);

	*waits = (struct wait_tracker){
		.collector = collector,
		.sampling = sampling,
		.waiters = g_hash_table_new(NULL, NULL),
		.blank = no_stack_module_new(),
		.reservoir_room = RESERVOIR_STACKS_MAX,
		.own_pid = getpid(),
		.known_since = collector->schedule.start,
	};
	rate_limiter_init(&waits->stacks, EVENT_WAITS, STACKS_PER_SECOND, waits->known_since);
	rate_limiter_init(&waits->wakings, EVENT_WAKINGS, WAKINGS_PER_SECOND, waits->known_since);
	/* A CPU's clock errs both ways, and to mend only one would add a bias. */
	if (last->is_sum && !sampling->cpu_wide && !sampling->filtered) {
		const struct sampled_event *clock = &sampling->events[last->parts[1]];

		waits->wall = last;
		waits->clock_period = clock->period ?: NSEC_PER_SEC / clock->frequency;
	}
	return waits;
}

void waits_free(struct wait_tracker *waits)
{
	GHashTableIter iterator;
	void *waiter;

	if (!waits)
		return;
	g_hash_table_iter_init(&iterator, waits->waiters);
	while (g_hash_table_iter_next(&iterator, NULL, &waiter))
		waiter_free(waits, waiter);
	g_hash_table_unref(waits->waiters);
	g_clear_pointer(&waits->wanted, g_array_unref);
	module_unref(waits->blank);
	g_free(waits);
}

static struct waiter *find_waiter(const struct wait_tracker *waits, int32_t tid)
{
	return g_hash_table_lookup(waits->waiters, GINT_TO_POINTER(tid));
}

static void drop_waiter(struct wait_tracker *waits, struct waiter *waiter)
{
	g_hash_table_remove(waits->waiters, GINT_TO_POINTER(waiter->identity->tid));
	waiter_free(waits, waiter);
}

/* NULL for the idle task, for ktop, and for a thread past its exit, which leaves for good. */
static struct waiter *get_waiter(struct wait_tracker *waits, const struct record *record)
{
	const struct thread *thread;
	struct waiter *waiter;

	if (record->pid <= 0 || record->pid == waits->own_pid || record->time < waits->known_since)
		return NULL;
	thread = tasks_thread(&waits->collector->tasks, record->pid, record->tid, record->time);
	if (!thread->process)
		return NULL;
	waiter = find_waiter(waits, record->tid);
	if (waiter && waiter->identity->lifetime != thread->identity->lifetime) {
		drop_waiter(waits, waiter);
		waiter = NULL;
	}
	if (!waiter) {
		waiter = waiter_new(thread->identity);
		g_hash_table_insert(waits->waiters, GINT_TO_POINTER(record->tid), waiter);
	} else if (waiter->identity != thread->identity) {
		waiter_set_identity(waiter, thread->identity);
	}
	return waiter;
}

static void want_id(struct wait_tracker *waits, struct thread_id id)
{
	if (!waits->wanted)
		waits->wanted = g_array_new(false, false, sizeof(id));
	if (waits->wanted->len < WANTED_MAX)
		g_array_append_val(waits->wanted, id);
}

static void want_stack(struct wait_tracker *waits, const struct waiter *waiter)
{
	want_id(waits, (struct thread_id){ waiter->identity->pid, waiter->identity->tid });
}

/* A thread that first shows within a loss gets no waiter, and may never switch again. */
static void want_untracked(struct wait_tracker *waits, const struct record *record)
{
	if (record->time < waits->known_since && record->pid > 0 && record->pid != waits->own_pid &&
	    !find_waiter(waits, record->tid))
		want_id(waits, (struct thread_id){ record->pid, record->tid });
}

static uint64_t watched_since(const struct wait_tracker *waits, const struct waiter *waiter)
{
	return MAX(waits->known_since, waiter->since);
}

/* Its first switch is onto a CPU, so it has waited since its birth, or since we began to look. */
static void infer_wait(struct wait_tracker *waits, struct waiter *waiter, uint32_t cpu)
{
	bool start_time = waiter->state == WAITER_BORN;

	/* Of a whole machine, those would be daemons that had nothing to do. */
	if (waits->sampling->has_outside_switches || (!start_time && waits->sampling->cpu_wide))
		return;
	waiter_enter(waits, waiter, WAITER_WAITING,
		     start_time ? waiter->since : watched_since(waits, waiter));
	waiter->preempted = start_time;
	waiter->cpu = cpu;
}

static void follow_switch(struct wait_tracker *waits, const struct record *record)
{
	struct waiter *waiter = get_waiter(waits, record);
	bool out = record->switched.out;

	if (!waiter)
		return;
	if (!out && waiter->state <= WAITER_BORN)
		infer_wait(waits, waiter, record->cpu);
	if (!out || waiter->state == WAITER_RUNNING)
		waiter_settle(waits, waiter, record->time, true);
	waiter_enter(waits, waiter, out ? WAITER_WAITING : WAITER_RUNNING, record->time);
	waiter->preempted = record->switched.preempted;
	waiter->has_switched = true;
	waiter->cpu = record->cpu;
}

static void follow_lookout(struct wait_tracker *waits, const struct record *record)
{
	struct waiter *waiter = record->switched.out ? NULL : find_waiter(waits, record->tid);

	if (!waiter || waiter->state != WAITER_WAITING)
		return;
	waiter_settle(waits, waiter, record->time, true);
	waiter_enter(waits, waiter, WAITER_AWAY, record->time);
}

static void follow_waking(struct wait_tracker *waits, const struct record *record)
{
	uint32_t offset = waits->sampling->waking_offset;
	struct waiter *waiter;
	int32_t tid;

	waits->wakings.taken++;
	if (record->sample.raw_size < offset + sizeof(tid))
		return;
	memcpy(&tid, record->sample.raw + offset, sizeof(tid));
	waiter = find_waiter(waits, tid);
	/* A kernel can keep a thread's switches from us, and it would seem to queue for ever. */
	if (waiter && waiter->has_switched && waiter->state == WAITER_WAITING && !waiter->woken)
		waiter->woken = MAX(record->time, waiter->since);
}

static void follow_stack(struct wait_tracker *waits, const struct record *record)
{
	struct waiter *waiter = get_waiter(waits, record);

	waits->stacks.taken++;
	if (!waiter)
		return;
	if (waiter->state == WAITER_WAITING)
		waiter_enter(waits, waiter, WAITER_RUNNING, record->time);
	waiter_take_sample(waits, waiter, record);
}

static void follow_clock(struct wait_tracker *waits, const struct record *record)
{
	struct waiter *waiter = find_waiter(waits, record->tid);

	waits->clock_period = record->sample.weight;
	if (waiter && waiter->state == WAITER_RUNNING)
		waiter->unsampled -= (int64_t)record->sample.weight;
}

static void follow_lifetime(struct wait_tracker *waits, const struct record *record)
{
	struct waiter *waiter = find_waiter(waits, record->tid);

	if (waiter && record->kind == RECORD_EXIT && waiter->state == WAITER_RUNNING) {
		waiter_settle(waits, waiter, record->time, true);
		waiter_settle_clock(waits, waiter, record->time, 0);
	}
	if (waiter)
		drop_waiter(waits, waiter);
	collector_handle(waits->collector, record);
	if (record->kind == RECORD_FORK && !waits->collector->settings->target.no_inherit)
		want_untracked(waits, record);
	if (record->kind == RECORD_FORK && !waits->sampling->has_outside_switches &&
	    (waiter = get_waiter(waits, record)))
		waiter_enter(waits, waiter, WAITER_BORN, record->time);
}

/* It may be asleep, and never switch again. */
static void follow_attach(struct wait_tracker *waits, const struct record *record)
{
	struct waiter *waiter;

	collector_handle(waits->collector, record);
	waiter = get_waiter(waits, record);
	if (waiter && waiter->state == WAITER_UNKNOWN)
		waiter_enter(waits, waiter, WAITER_UNKNOWN, record->time);
	want_id(waits, (struct thread_id){ record->pid, record->tid });
}

/*
 * Any thread may have run meanwhile. The kernel can tell of a gap that lies ahead of the records
 * that have been read, so none from before this moment is trusted.
 */
static void forget_waits(struct wait_tracker *waits, const struct record *record)
{
	struct record loss = *record;
	GHashTableIter iterator;
	void *value;

	loss.event = EVENT_WAITS;
	loss.count = (record->count + 1) / 2;
	collector_handle(waits->collector, &loss);
	waits->known_since = clock_now();
	g_hash_table_iter_init(&iterator, waits->waiters);
	while (g_hash_table_iter_next(&iterator, NULL, &value)) {
		struct waiter *waiter = value;

		if (waiter->state != WAITER_BORN || !waits->collector->settings->target.no_inherit)
			want_stack(waits, waiter);
		waiter_enter(waits, waiter, WAITER_UNKNOWN, waits->known_since);
		waiter->unsampled = 0;
	}
}

/* A stack or a wake-up that was lost is as good as one that was thinned out. */
static bool follow_loss(struct wait_tracker *waits, const struct record *record)
{
	struct rate_limiter *limiter =
		record->event == EVENT_WAITS ? &waits->stacks : &waits->wakings;

	if (record->event == EVENT_SWITCHES || record->event == EVENT_OUTSIDE_SWITCHES) {
		forget_waits(waits, record);
		return true;
	}
	if (record->event != limiter->event)
		return false;
	limiter->taken += record->count;
	limiter->near_limit_at = record->time;
	limiter->resumed_at = MAX(limiter->resumed_at, record->time);
	return true;
}

static bool follow_sample(struct wait_tracker *waits, const struct record *record)
{
	if (record->event == EVENT_WAITS)
		follow_stack(waits, record);
	else if (record->event == EVENT_WAKINGS)
		follow_waking(waits, record);
	else if (waits->wall && record->event == waits->wall->parts[1])
		follow_clock(waits, record);
	return record->event == EVENT_WAITS || record->event == EVENT_WAKINGS;
}

static void follow_any_switch(struct wait_tracker *waits, const struct record *record)
{
	if (record->event == EVENT_OUTSIDE_SWITCHES) {
		follow_lookout(waits, record);
		return;
	}
	/* These follow a loss, and are part of it. */
	if (record->time < waits->known_since && record->switched.out && record->pid > 0 &&
	    waits->known_since != waits->collector->schedule.start)
		slice_counts(waits->collector->open->slice, EVENT_WAITS)->lost++;
	follow_switch(waits, record);
}

bool waits_follow(struct wait_tracker *waits, const struct record *record)
{
	switch (record->kind) {
	case RECORD_SWITCH:
		follow_any_switch(waits, record);
		return true;
	case RECORD_SAMPLE:
		return follow_sample(waits, record);
	case RECORD_LOST_SAMPLES:
	case RECORD_THROTTLED:
		return follow_loss(waits, record);
	case RECORD_FORK:
	case RECORD_EXIT:
		follow_lifetime(waits, record);
		return true;
	case RECORD_ATTACH:
		follow_attach(waits, record);
		return true;
	default:
		return false;
	}
}

/* Its exit may have been lost, or an exec has given it the leader's tid. */
static bool is_gone(const struct wait_tracker *waits, const struct waiter *waiter)
{
	const struct thread *thread = g_hash_table_lookup(waits->collector->tasks.threads,
							  GINT_TO_POINTER(waiter->identity->tid));

	return !thread || !thread->process ||
	       thread->identity->lifetime != waiter->identity->lifetime;
}

void waits_close_slice(struct wait_tracker *waits, uint64_t time)
{
	GHashTableIter iterator;
	void *value;

	g_hash_table_iter_init(&iterator, waits->waiters);
	while (g_hash_table_iter_next(&iterator, NULL, &value)) {
		struct waiter *waiter = value;

		if (is_gone(waits, waiter)) {
			g_hash_table_iter_remove(&iterator);
			waiter_free(waits, waiter);
			continue;
		}
		waiter_settle(waits, waiter, time, false);
		waiter_settle_clock(waits, waiter, time, waits->clock_period);
		if (!waits_are_rate_limited(waits, time))
			g_clear_pointer(&waiter->reservoir, reservoir_free);
	}
}

void waits_start_stacks(struct wait_tracker *waits)
{
	GHashTableIter iterator;
	void *value;

	g_hash_table_iter_init(&iterator, waits->waiters);
	while (g_hash_table_iter_next(&iterator, NULL, &value)) {
		struct waiter *waiter = value;

		g_clear_pointer(&waiter->reservoir, reservoir_free);
		if (waiter->state == WAITER_WAITING && !waiter->preempted)
			want_stack(waits, waiter);
	}
}

void waits_add_blocked(struct wait_tracker *waits, const struct record *sample)
{
	struct waiter *waiter = get_waiter(waits, sample);

	if (!waiter)
		return;
	if (waiter->state == WAITER_UNKNOWN) {
		waiter_enter(waits, waiter, WAITER_WAITING, watched_since(waits, waiter));
		waiter->preempted = false;
		waiter->cpu = sample->cpu;
	}
	if (waiter->state != WAITER_WAITING || waiter->since > sample->time ||
	    (waiter->wait_stack && waiter->wait_stack->flat == waits->collector->open->flat))
		return;
	waiter_leave_stackless(waits, waiter);
	waiter_take_sample(waits, waiter, sample);
	waiter_settle(waits, waiter, waits->collector->open->slice->start, false);
}

uint64_t waits_step(struct wait_tracker *waits, struct sampler *sampler, uint64_t now)
{
	uint64_t stacks = rate_limiter_step(&waits->stacks, sampler, now);
	uint64_t wakings = rate_limiter_step(&waits->wakings, sampler, now);
	struct waiter *oldest;

	while ((oldest = g_queue_peek_head(&waits->stackless)) && oldest->since + LONG_WAIT < now) {
		if (!oldest->preempted && !oldest->woken)
			want_stack(waits, oldest);
		waiter_leave_stackless(waits, oldest);
	}
	return MIN(stacks, wakings);
}

GArray *waits_take_wanted(struct wait_tracker *waits)
{
	return g_steal_pointer(&waits->wanted);
}
