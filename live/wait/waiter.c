#include "live/wait/waiter.h"

#define OVERLAP_MAX (20 * NSEC_PER_USEC) /* of one switch */

struct waiter *waiter_new(struct label *label)
{
	struct waiter *waiter = g_new0(struct waiter, 1);

	waiter->label = g_rc_box_acquire(label);
	return waiter;
}

void waiter_leave_stackless(struct waits *waits, struct waiter *waiter)
{
	if (g_steal_pointer(&waiter->link.data))
		g_queue_unlink(&waits->stackless, &waiter->link);
}

void waiter_free(struct waits *waits, struct waiter *waiter)
{
	waiter_leave_stackless(waits, waiter);
	likeness_free(waiter->likeness);
	site_unref(waiter->site);
	site_unref(waiter->blank);
	label_release(waiter->label);
	g_free(waiter);
}

void waiter_relabel(struct waiter *waiter, struct label *label)
{
	label_release(waiter->label);
	waiter->label = g_rc_box_acquire(label);
	g_clear_pointer(&waiter->blank, site_unref);
	g_clear_pointer(&waiter->likeness, likeness_free);
}

void waiter_take_sample(struct waits *waits, struct waiter *waiter, const struct record *sample)
{
	struct collector *collector = waits->collector;

	if (sample->sample.cgroup && sample->sample.cgroup != waiter->cgroup) {
		waiter->cgroup = sample->sample.cgroup;
		g_clear_pointer(&waiter->blank, site_unref);
	}
	site_unref(waiter->site);
	waiter->site = site_new(waiter->label, waiter->cgroup);
	waiter->site->flat = collector->open->flat;
	if (sample->sample.partial && !sample->sample.ip) {
		waiter->site->blank = waits->blank;
		waiter->site->end = UNWIND_PARTIAL;
	}
	intake_site(&collector->intake, sample, collector->open, waiter->site);
}

/* It may have to wait for its thread's name, so it goes the way of a sample. */
static struct wait_site *blank_site(struct waits *waits, struct waiter *waiter, uint64_t time)
{
	struct record bare;

	if (waiter->blank)
		return waiter->blank;
	bare = (struct record){
		.kind = RECORD_SAMPLE,
		.time = time,
		.pid = waiter->label->pid,
		.tid = waiter->label->tid,
		.sample = { .mode = SAMPLE_KERNEL, .cgroup = waiter->cgroup },
	};
	waiter->blank = site_new(waiter->label, waiter->cgroup);
	waiter->blank->blank = waits->blank;
	waiter->blank->end = UNWIND_PARTIAL;
	intake_site(&waits->collector->intake, &bare, waits->collector->open, waiter->blank);
	return waiter->blank;
}

void waiter_enter(struct waits *waits, struct waiter *waiter, enum waiter_state state,
		  uint64_t time)
{
	waiter_leave_stackless(waits, waiter);
	waiter->state = state;
	waiter->since = waiter->settled = time;
	waiter->woken = 0;
	waiter->counted = false;
	if (state != WAITER_WAITING) {
		g_clear_pointer(&waiter->site, site_unref);
	} else if (!waiter->site) {
		waiter->link.data = waiter;
		g_queue_push_tail_link(&waits->stackless, &waiter->link);
	}
}

static void count_piece(struct waits *waits, struct waiter *waiter, struct wait_site *site,
			struct wait_piece piece, uint64_t to)
{
	const struct slice *slice = piece.draft->slice;

	piece.time = MAX(piece.time, slice->start);
	to = MIN(to, slice->end);
	if (piece.time >= to)
		return;
	piece.weight = to - piece.time;
	piece.waits = !waiter->counted;
	waiter->counted = true;
	site_count(site, &waits->collector->intake, &piece);
}

/* A wait that is learnt of late also reaches the slices that are closed but not yet sealed. */
static void spread(struct waits *waits, struct waiter *waiter, struct wait_site *site,
		   enum wait_state state, uint64_t to)
{
	struct collector *collector = waits->collector;
	struct wait_piece piece = { .time = waiter->settled, .cpu = waiter->cpu, .state = state };

	if (to <= waiter->settled)
		return;
	for (GList *link = collector->closed.head; link; link = link->next) {
		piece.draft = link->data;
		count_piece(waits, waiter, site, piece, to);
	}
	piece.draft = collector->open;
	count_piece(waits, waiter, site, piece, to);
	waiter->settled = to;
}

static struct wait_site *choose_site(struct waits *waits, struct waiter *waiter, uint64_t time,
				     bool over)
{
	uint64_t length = time - waiter->since;
	struct wait_site *site = waiter->site;

	if (site && over && waiter->likeness)
		likeness_learn_site(waiter->likeness, length, waiter->preempted, site);
	if (site)
		return site;
	if (waits->stacks.rested_at >= waiter->since && !waiter->counted)
		slice_counts(waits->collector->open->slice, EVENT_WAITS)->thinned++;
	if (waiter->likeness && (over || length < LONG_WAIT))
		site = likeness_lend_site(waiter->likeness, length, waiter->preempted);
	return site ?: blank_site(waits, waiter, time);
}

/* When the wait stopped being blocked. */
static uint64_t find_waking(struct waits *waits, struct waiter *waiter, uint64_t time, bool over)
{
	uint64_t length = time - waiter->since, woken = waiter->woken ?: time;

	if (waiter->preempted)
		return waiter->since;
	if (!over || !waiter->likeness)
		return woken;
	if (!waiter->woken && waits->wakings.rested_at >= waiter->since)
		return time - likeness_lend_queueing(waiter->likeness, length);
	likeness_learn_queueing(waiter->likeness, length, time - woken);
	return woken;
}

/*
 * The clock stops after a switch's first record and starts before its second. What it has run ahead
 * of the records was therefore no waiting, and comes off the ends of the next waits.
 */
static uint64_t take_overlap(const struct waits *waits, struct waiter *waiter, uint64_t time)
{
	uint64_t overlap = waits->wall && waiter->unsampled < 0 ? -waiter->unsampled : 0;

	overlap = MIN(overlap, MIN(OVERLAP_MAX, (time - waiter->settled) / 2));
	waiter->unsampled += (int64_t)overlap;
	return overlap;
}

void waiter_settle(struct waits *waits, struct waiter *waiter, uint64_t time, bool over)
{
	uint64_t woken, end;
	struct wait_site *site;

	if (time <= waiter->settled)
		return;
	if (waiter->state == WAITER_RUNNING) {
		waiter->unsampled += (int64_t)(time - waiter->settled);
		waiter->settled = time;
	}
	if (waiter->state != WAITER_WAITING)
		return;
	if (!waiter->likeness && waits_are_pressed(waits, time))
		waiter->likeness = likeness_new(&waits->likeness_room);
	site = choose_site(waits, waiter, time, over);
	woken = find_waking(waits, waiter, time, over);
	end = over ? time - take_overlap(waits, waiter, time) : time;
	spread(waits, waiter, site, WAIT_BLOCKED, MIN(woken, end));
	spread(waits, waiter, site, WAIT_RUNNABLE, end);
}

void waiter_settle_clock(struct waits *waits, struct waiter *waiter, uint64_t time, uint64_t slack)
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
	site_count(blank_site(waits, waiter, time), &waits->collector->intake, &piece);
}
