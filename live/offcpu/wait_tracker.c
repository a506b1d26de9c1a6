#include "live/offcpu/wait_tracker.h"

#include <unistd.h>

#include "config/base/clock.h"
#include "live/collect/collector.h"
#include "live/offcpu/proc_scan.h"
#include "live/offcpu/rate_limiter.h"
#include "live/offcpu/stack_reservoir.h"
#include "live/offcpu/throttling.h"
#include "live/offcpu/wakers.h"

#define STACKS_PER_SECOND 5000
#define WAKINGS_PER_SECOND 25000
#define RESERVOIR_STACKS_MAX 16384
#define WANTED_MAX 65536

#define OVERLAP_MAX (20 * NSEC_PER_USEC) /* of one switch */

/* Past this, a wait in progress borrows no stack: it may be the one that never ends. */
#define LONG_WAIT (50 * NSEC_PER_MSEC)

struct wait_tracker {
	struct collector *collector;
	struct sampler *sampler;
	const struct sampling *sampling;
	GHashTable *waiters; /* by tid */
	GQueue stackless;    /* the waiters whose wait has no sample or no walk, oldest first */
	GArray *wanted;	     /* or NULL */
	struct module *blank;
	struct throttling *throttling;
	struct wakers wakers;
	struct rate_limiter stacks;
	struct rate_limiter wakings;
	unsigned int reservoir_room;
	int32_t own_pid;
	uint64_t known_since; /* every switch from then on has been seen */
	uint64_t walkers_changed_at;

	/* The wall-time event, if clock samples are corrected to the exact time on CPU; or NULL. */
	const struct sampled_event *wall;
	uint64_t clock_period;
};

enum waiter_state {
	WAITER_UNKNOWN,
	WAITER_BORN, /* it has yet to run, and perhaps is no target */
	WAITER_RUNNING,
	WAITER_AWAY, /* on a CPU or in a cgroup that is no target */
	WAITER_WAITING,
};

struct waiter {
	struct thread_identity *identity;
	uint64_t cgroup; /* as last sampled */
	enum waiter_state state;
	uint16_t cpu;
	bool preempted;
	bool has_been_preempted;
	bool has_switched; /* at least one switch record of it has been seen */
	bool counted;	   /* this wait is in some slice's count */
	uint64_t since;	   /* when it entered this state */
	uint64_t settled;  /* its time up to here is in the slices */
	uint64_t woken;	   /* 0: not yet */
	int64_t unsampled; /* time on the CPU, less that of the clock's samples */
	struct wait_stack
		*wait_stack; /* of this wait, or of the one that is about to begin; or NULL */
	struct wait_stack *blank;
	struct stack_reservoir *reservoir; /* only while samples are rate-limited */
	GList link;			   /* in `stackless`, if its data is set */
};

/* Whether samples are being rate-limited, or recently were, or soon may be. */
static bool waits_are_rate_limited(const struct wait_tracker *waits, uint64_t time)
{
	uint64_t near_limit_at = MAX(waits->stacks.near_limit_at, waits->wakings.near_limit_at);

	return near_limit_at && time < near_limit_at + 10 * NSEC_PER_SEC;
}

static struct waiter *waiter_new(struct thread_identity *identity)
{
	struct waiter *waiter = g_new0(struct waiter, 1);

	waiter->identity = g_rc_box_acquire(identity);
	return waiter;
}

static void waiter_leave_stackless(struct wait_tracker *waits, struct waiter *waiter)
{
	if (g_steal_pointer(&waiter->link.data))
		g_queue_unlink(&waits->stackless, &waiter->link);
}

static void waiter_free(struct wait_tracker *waits, struct waiter *waiter)
{
	waiter_leave_stackless(waits, waiter);
	reservoir_free(waiter->reservoir);
	wait_stack_unref(waiter->wait_stack);
	wait_stack_unref(waiter->blank);
	identity_release(waiter->identity);
	g_free(waiter);
}

/* Follows a change of the thread's name. */
static void waiter_set_identity(struct waiter *waiter, struct thread_identity *identity)
{
	identity_release(waiter->identity);
	waiter->identity = g_rc_box_acquire(identity);
	g_clear_pointer(&waiter->blank, wait_stack_unref);
	g_clear_pointer(&waiter->reservoir, reservoir_free);
}

/* Submits a sample, to become the stack of the thread's wait. */
static void waiter_take_sample(struct wait_tracker *waits, struct waiter *waiter,
			       const struct record *sample)
{
	struct collector *collector = waits->collector;

	if (sample->sample.cgroup && sample->sample.cgroup != waiter->cgroup) {
		waiter->cgroup = sample->sample.cgroup;
		g_clear_pointer(&waiter->blank, wait_stack_unref);
	}
	wait_stack_unref(waiter->wait_stack);
	waiter->wait_stack = wait_stack_new(waiter->identity, waiter->cgroup);
	waiter->wait_stack->flat = collector->open->flat;
	waiter->wait_stack->walked = sample->sample.bpf_output;
	if (sample->sample.partial && !sample->sample.ip) {
		waiter->wait_stack->blank = waits->blank;
		waiter->wait_stack->end = UNWIND_PARTIAL;
	}
	wait_stack_submit(waiter->wait_stack, &collector->pipeline, sample, collector->open);
}

/* The stack for time without a sample. It may need its thread's name, so it is submitted too. */
static struct wait_stack *blank_stack(struct wait_tracker *waits, struct waiter *waiter,
				      uint64_t time)
{
	struct record bare;

	if (waiter->blank)
		return waiter->blank;
	bare = (struct record){
		.kind = RECORD_SAMPLE,
		.time = time,
		.pid = waiter->identity->pid,
		.tid = waiter->identity->tid,
		.sample = { .mode = SAMPLE_KERNEL, .cgroup = waiter->cgroup },
	};
	waiter->blank = wait_stack_new(waiter->identity, waiter->cgroup);
	waiter->blank->blank = waits->blank;
	waiter->blank->end = UNWIND_PARTIAL;
	wait_stack_submit(waiter->blank, &waits->collector->pipeline, &bare,
			  waits->collector->open);
	return waiter->blank;
}

/* Whether it is an interpreter's thread, but its sample was taken without a walker. */
static bool lacks_walk(const struct wait_tracker *waits, const struct waiter *waiter)
{
	const struct wait_stack *wait_stack = waiter->wait_stack;

	return waits->walkers_changed_at && wait_stack && !wait_stack->walked &&
	       !wait_stack->walk_asked &&
	       walkers_added_at(waits->collector->requests->walkers, waiter->identity->pid, NULL) !=
		       UINT64_MAX;
}

/* Counts nothing, so call waiter_settle() first. The stack is kept only if a wait begins. */
static void waiter_enter(struct wait_tracker *waits, struct waiter *waiter, enum waiter_state state,
			 uint64_t time)
{
	waiter_leave_stackless(waits, waiter);
	waiter->state = state;
	waiter->since = waiter->settled = time;
	waiter->woken = 0;
	waiter->counted = false;
	if (state != WAITER_WAITING) {
		g_clear_pointer(&waiter->wait_stack, wait_stack_unref);
	} else if (!waiter->wait_stack || lacks_walk(waits, waiter)) {
		waiter->link.data = waiter;
		g_queue_push_tail_link(&waits->stackless, &waiter->link);
	}
}

static void count_piece(struct wait_tracker *waits, struct waiter *waiter,
			struct wait_stack *wait_stack, struct wait_piece piece, uint64_t to)
{
	const struct slice *slice = piece.draft->slice;

	piece.time = MAX(piece.time, slice->start);
	to = MIN(to, slice->end);
	if (piece.time >= to)
		return;
	piece.weight = to - piece.time;
	piece.waits = !waiter->counted;
	waiter->counted = true;
	if (piece.state == WAIT_RUNNABLE && piece.draft == waits->collector->open)
		throttling_count(waits->throttling, wait_stack, &piece);
	else
		wait_stack_count(wait_stack, &waits->collector->pipeline, &piece);
}

/* A wait that is learnt of late also reaches the slices that are closed but not yet sealed. */
static void spread(struct wait_tracker *waits, struct waiter *waiter, struct wait_stack *wait_stack,
		   enum wait_state state, uint64_t to)
{
	struct collector *collector = waits->collector;
	struct wait_piece piece = { .time = waiter->settled, .cpu = waiter->cpu, .state = state };

	if (to <= waiter->settled)
		return;
	for (GList *link = collector->closed.head; link; link = link->next) {
		piece.draft = link->data;
		count_piece(waits, waiter, wait_stack, piece, to);
	}
	piece.draft = collector->open;
	count_piece(waits, waiter, wait_stack, piece, to);
	waiter->settled = to;
}

static struct wait_stack *choose_stack(struct wait_tracker *waits, struct waiter *waiter,
				       uint64_t time, bool over)
{
	uint64_t length = time - waiter->since;
	struct wait_stack *wait_stack = waiter->wait_stack;

	if (wait_stack && over && waiter->reservoir)
		reservoir_add_stack(waiter->reservoir, length, waiter->preempted, wait_stack);
	if (wait_stack)
		return wait_stack;
	if (waits->stacks.resumed_at >= waiter->since && !waiter->counted)
		slice_counts(waits->collector->open->slice, EVENT_WAITS)->thinned++;
	if (waiter->reservoir && (over || length < LONG_WAIT))
		wait_stack = reservoir_pick_stack(waiter->reservoir, length, waiter->preempted);
	return wait_stack ?: blank_stack(waits, waiter, time);
}

/* When the wait stopped being blocked. */
static uint64_t find_waking(struct wait_tracker *waits, struct waiter *waiter, uint64_t time,
			    bool over)
{
	uint64_t length = time - waiter->since, woken = waiter->woken ?: time;

	if (waiter->preempted)
		return waiter->since;
	if (!over || !waiter->reservoir)
		return woken;
	if (!waiter->woken && waits->wakings.resumed_at >= waiter->since)
		return time - reservoir_estimate_queue_time(waiter->reservoir, length);
	reservoir_add_queue_time(waiter->reservoir, length, time - woken);
	return woken;
}

/*
 * The clock event stops after the switch-out record and starts before the switch-in record. Time
 * that it has counted beyond the records was therefore not waiting, and is taken off the ends of
 * the next waits.
 */
static uint64_t take_overlap(const struct wait_tracker *waits, struct waiter *waiter, uint64_t time)
{
	uint64_t overlap = waits->wall && waiter->unsampled < 0 ? -waiter->unsampled : 0;

	overlap = MIN(overlap, MIN(OVERLAP_MAX, (time - waiter->settled) / 2));
	waiter->unsampled += (int64_t)overlap;
	return overlap;
}

/* Adds its time up to `time` to the slices. `over`: the wait ends there. */
static void waiter_settle(struct wait_tracker *waits, struct waiter *waiter, uint64_t time,
			  bool over)
{
	uint64_t woken, end;
	struct wait_stack *wait_stack;

	if (time <= waiter->settled)
		return;
	if (waiter->state == WAITER_RUNNING) {
		waiter->unsampled += (int64_t)(time - waiter->settled);
		waiter->settled = time;
	}
	if (waiter->state != WAITER_WAITING)
		return;
	if (!waiter->reservoir && waits_are_rate_limited(waits, time))
		waiter->reservoir = reservoir_new(&waits->reservoir_room);
	wait_stack = choose_stack(waits, waiter, time, over);
	woken = find_waking(waits, waiter, time, over);
	end = over ? time - take_overlap(waits, waiter, time) : time;
	spread(waits, waiter, wait_stack, WAIT_BLOCKED, MIN(woken, end));
	spread(waits, waiter, wait_stack, WAIT_RUNNABLE, end);
}

/* Adds to wall time what the clock event has missed, less `slack` that it may still sample. */
static void waiter_settle_clock(struct wait_tracker *waits, struct waiter *waiter, uint64_t time,
				uint64_t slack)
{
	struct wait_piece piece = {
		.draft = waits->collector->open,
		.time = time,
		.cpu = waiter->cpu,
		.state = WAIT_RUNNING,
	};

	if (!waits->wall || waiter->unsampled <= (int64_t)slack)
		return;
	piece.event = waits->wall - waits->sampling->events;
	piece.weight = waiter->unsampled - slack;
	waiter->unsampled = (int64_t)slack;
	wait_stack_count(blank_stack(waits, waiter, time), &waits->collector->pipeline, &piece);
}

static void waits_free(void *state)
{
	struct wait_tracker *waits = state;
	GHashTableIter iterator;
	void *waiter;

	g_hash_table_iter_init(&iterator, waits->waiters);
	while (g_hash_table_iter_next(&iterator, NULL, &waiter))
		waiter_free(waits, waiter);
	g_hash_table_unref(waits->waiters);
	g_clear_pointer(&waits->wanted, g_array_unref);
	throttling_free(waits->throttling);
	wakers_clear(&waits->wakers);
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

/* A thread that first appears while records are lost gets no waiter, and may never switch again. */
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

	/* On a whole machine, these would be daemons that had nothing to do. */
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
	if (waiter->preempted && !waiter->has_been_preempted)
		throttling_watch(waits->throttling, record->pid);
	waiter->has_been_preempted |= waiter->preempted;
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

static bool is_of_target(const struct wait_tracker *waits, const struct record *waking)
{
	const struct waiter *waker = find_waiter(waits, waking->tid);

	if (waits->sampling->has_outside_switches)
		return waker && waker->state == WAITER_RUNNING;
	return waits->sampling->cpu_wide ||
	       tasks_find_process(&waits->collector->tasks, waking->pid);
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
	if (!waiter || waiter->state != WAITER_WAITING || waiter->woken)
		return;
	/* A kernel may not report a thread's switches, and it would then seem runnable for ever. */
	if (waiter->has_switched)
		waiter->woken = MAX(record->time, waiter->since);
	if (waiter->wait_stack && !waiter->preempted)
		wakers_add(&waits->wakers, waiter->wait_stack, &waits->collector->pipeline, record,
			   waits->collector->open, is_of_target(waits, record));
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
 * Switch records were lost, so any thread may have run. The kernel can report a loss that lies
 * ahead of the records read so far, so no record from before now is trusted.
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

/* A lost stack or wake-up is treated like one that the rate limiter left out. */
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

/* Returns whether nothing is left for the collector to do with the record. */
static bool follow_record(struct wait_tracker *waits, const struct record *record)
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

static const struct record *waits_filter(void *waits, const struct record *record)
{
	return follow_record(waits, record) ? NULL : record;
}

/* Its exit may have been lost, or an exec has given it the leader's tid. */
static bool is_gone(const struct wait_tracker *waits, const struct waiter *waiter)
{
	const struct thread *thread = g_hash_table_lookup(waits->collector->tasks.threads,
							  GINT_TO_POINTER(waiter->identity->tid));

	return !thread || !thread->process ||
	       thread->identity->lifetime != waiter->identity->lifetime;
}

/* Adds the waits that are still in progress to the slice that ends. */
static void waits_close_slice(void *state, uint64_t time)
{
	struct wait_tracker *waits = state;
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
	throttling_settle(waits->throttling, waits->collector->open->slice);
	wakers_forget(&waits->wakers);
}

/* Waits that are already in progress can get a stack only from /proc. */
static void waits_start_stacks(void *state, uint64_t now G_GNUC_UNUSED)
{
	struct wait_tracker *waits = state;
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

static bool improves(const struct wait_tracker *waits, const struct wait_stack *wait_stack,
		     const struct record *sample)
{
	return !wait_stack || wait_stack->flat != waits->collector->open->flat ||
	       (!wait_stack->walked && sample->sample.bpf_output);
}

static void want_walk(struct wait_tracker *waits, struct waiter *waiter)
{
	if (waiter->state != WAITER_WAITING || waiter->preempted || !lacks_walk(waits, waiter))
		return;
	waiter->wait_stack->walk_asked = true;
	want_stack(waits, waiter);
}

/* Has the threads read again that blocked before their process was known to be an interpreter. */
static void want_walks(struct wait_tracker *waits)
{
	const struct walkers *walkers = waits->collector->requests->walkers;
	uint64_t changed_at = walkers ? walkers_changed_at(walkers) : 0;
	GHashTableIter iterator;
	void *waiter;

	if (changed_at == waits->walkers_changed_at)
		return;
	waits->walkers_changed_at = changed_at;
	g_hash_table_iter_init(&iterator, waits->waiters);
	while (g_hash_table_iter_next(&iterator, NULL, &waiter))
		want_walk(waits, waiter);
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
	    !improves(waits, waiter->wait_stack, sample))
		return;
	waiter_leave_stackless(waits, waiter);
	waiter_take_sample(waits, waiter, sample);
	waiter_settle(waits, waiter, waits->collector->open->slice->start, false);
	want_walk(waits, waiter);
}

static uint64_t waits_poll(void *state, uint64_t now)
{
	struct wait_tracker *waits = state;
	uint64_t stacks = rate_limiter_step(&waits->stacks, waits->sampler, now);
	uint64_t wakings = rate_limiter_step(&waits->wakings, waits->sampler, now);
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
	want_walks(waits);
	return g_steal_pointer(&waits->wanted);
}

static const struct record_filter_ops filter_ops = {
	.filter = waits_filter,
	.poll = waits_poll,
	.close_slice = waits_close_slice,
	.start_stacks = waits_start_stacks,
	.free = waits_free,
};

struct wait_tracker *waits_attach(struct collector *collector, struct sampler *sampler,
				  const struct sampling *sampling)
{
	const struct sampled_event *last = &sampling->events[sampling->event_count - 1];
	struct wait_tracker *waits = g_new(struct wait_tracker, 1);

	*waits = (struct wait_tracker){
		.collector = collector,
		.sampler = sampler,
		.sampling = sampling,
		.waiters = g_hash_table_new(NULL, NULL),
		.blank = no_stack_module_new(),
		.throttling = throttling_new(&collector->pipeline),
		.reservoir_room = RESERVOIR_STACKS_MAX,
		.own_pid = getpid(),
		.known_since = collector->schedule.start,
	};
	wakers_init(&waits->wakers);
	rate_limiter_init(&waits->stacks, EVENT_WAITS, STACKS_PER_SECOND, waits->known_since);
	rate_limiter_init(&waits->wakings, EVENT_WAKINGS, WAKINGS_PER_SECOND, waits->known_since);
	/* A CPU-wide clock errs both ways, and correcting only one would add a bias. */
	if (last->is_sum && !sampling->cpu_wide && !sampling->filtered) {
		const struct sampled_event *clock = &sampling->events[last->parts[1]];

		waits->wall = last;
		waits->clock_period = sampled_event_interval(clock);
	}
	collector_add_filter(collector, &filter_ops, waits);
	return waits;
}
