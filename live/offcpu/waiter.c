#include "live/offcpu/waiter.h"

#define OVERLAP_MAX (20 * NSEC_PER_USEC) /* of one switch */

struct waiter *waiter_new(struct thread_identity *identity)
{
	struct waiter *waiter = g_new0(struct waiter, 1);

	waiter->identity = g_rc_box_acquire(identity);
	return waiter;
}

void waiter_leave_stackless(struct wait_tracker *waits, struct waiter *waiter)
{
	if (g_steal_pointer(&waiter->link.data))
		g_queue_unlink(&waits->stackless, &waiter->link);
}

void waiter_free(struct wait_tracker *waits, struct waiter *waiter)
{
	waiter_leave_stackless(waits, waiter);
	reservoir_free(waiter->reservoir);
	wait_stack_unref(waiter->wait_stack);
	wait_stack_unref(waiter->blank);
	identity_release(waiter->identity);
	g_free(waiter);
}

void waiter_set_identity(struct waiter *waiter, struct thread_identity *identity)
{
	identity_release(waiter->identity);
	waiter->identity = g_rc_box_acquire(identity);
	g_clear_pointer(&waiter->blank, wait_stack_unref);
	g_clear_pointer(&waiter->reservoir, reservoir_free);
}

void waiter_take_sample(struct wait_tracker *waits, struct waiter *waiter,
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
	if (sample->sample.partial && !sample->sample.ip) {
		waiter->wait_stack->blank = waits->blank;
		waiter->wait_stack->end = UNWIND_PARTIAL;
	}
	pipeline_wait_stack(&collector->pipeline, sample, collector->open, waiter->wait_stack);
}

/* It may have to wait for its thread's name, so it goes the way of a sample. */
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
	pipeline_wait_stack(&waits->collector->pipeline, &bare, waits->collector->open,
			    waiter->blank);
	return waiter->blank;
}

void waiter_enter(struct wait_tracker *waits, struct waiter *waiter, enum waiter_state state,
		  uint64_t time)
{
	waiter_leave_stackless(waits, waiter);
	waiter->state = state;
	waiter->since = waiter->settled = time;
	waiter->woken = 0;
	waiter->counted = false;
	if (state != WAITER_WAITING) {
		g_clear_pointer(&waiter->wait_stack, wait_stack_unref);
	} else if (!waiter->wait_stack) {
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
 * The clock stops after a switch's first record and starts before its second. What it has run ahead
 * of the records was therefore no waiting, and comes off the ends of the next waits.
 */
static uint64_t take_overlap(const struct wait_tracker *waits, struct waiter *waiter, uint64_t time)
{
	uint64_t overlap = waits->wall && waiter->unsampled < 0 ? -waiter->unsampled : 0;

	overlap = MIN(overlap, MIN(OVERLAP_MAX, (time - waiter->settled) / 2));
	waiter->unsampled += (int64_t)overlap;
	return overlap;
}

void waiter_settle(struct wait_tracker *waits, struct waiter *waiter, uint64_t time, bool over)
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

void waiter_settle_clock(struct wait_tracker *waits, struct waiter *waiter, uint64_t time,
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
