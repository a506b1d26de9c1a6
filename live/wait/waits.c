#include "live/wait/waits.h"

#include <unistd.h>

#include "config/clock.h"
#include "live/wait/muster.h"
#include "live/wait/waiter.h"

#define STACKS_PER_SECOND 5000
#define WAKINGS_PER_SECOND 25000
#define LENDING_SITES_MAX 16384
#define QUESTIONS_MAX 65536

struct waits *waits_new(struct collector *collector, const struct sampling *sampling)
{
	const struct sampled_event *last = &sampling->events[sampling->event_count - 1];
	struct waits *waits = g_new(struct waits, 1);

	*waits = (struct waits){
		.collector = collector,
		.sampling = sampling,
		.waiters = g_hash_table_new(NULL, NULL),
		.blank = site_new_blank_module(),
		.likeness_room = LENDING_SITES_MAX,
		.own_pid = getpid(),
		.known_since = collector->schedule.start,
	};
	thinning_init(&waits->stacks, EVENT_WAITS, STACKS_PER_SECOND, waits->known_since);
	thinning_init(&waits->wakings, EVENT_WAKINGS, WAKINGS_PER_SECOND, waits->known_since);
	/* A CPU's clock errs both ways, and to mend only one would add a bias. */
	if (last->is_sum && !sampling->cpu_wide && !sampling->filtered) {
		const struct sampled_event *clock = &sampling->events[last->parts[1]];

		waits->wall = last;
		waits->clock_period = clock->period ?: NSEC_PER_SEC / clock->frequency;
	}
	return waits;
}

void waits_free(struct waits *waits)
{
	GHashTableIter iterator;
	void *waiter;

	if (!waits)
		return;
	g_hash_table_iter_init(&iterator, waits->waiters);
	while (g_hash_table_iter_next(&iterator, NULL, &waiter))
		waiter_free(waits, waiter);
	g_hash_table_unref(waits->waiters);
	g_clear_pointer(&waits->questions, g_array_unref);
	module_unref(waits->blank);
	g_free(waits);
}

static struct waiter *find_waiter(const struct waits *waits, int32_t tid)
{
	return g_hash_table_lookup(waits->waiters, GINT_TO_POINTER(tid));
}

static void drop_waiter(struct waits *waits, struct waiter *waiter)
{
	g_hash_table_remove(waits->waiters, GINT_TO_POINTER(waiter->label->tid));
	waiter_free(waits, waiter);
}

/* NULL for the idle task, for ktop, and for a thread past its exit, which leaves for good. */
static struct waiter *get_waiter(struct waits *waits, const struct record *record)
{
	const struct thread *thread;
	struct waiter *waiter;

	if (record->pid <= 0 || record->pid == waits->own_pid || record->time < waits->known_since)
		return NULL;
	thread = tasks_thread(&waits->collector->tasks, record->pid, record->tid, record->time);
	if (!thread->process)
		return NULL;
	waiter = find_waiter(waits, record->tid);
	if (waiter && waiter->label->lifetime != thread->label->lifetime) {
		drop_waiter(waits, waiter);
		waiter = NULL;
	}
	if (!waiter) {
		waiter = waiter_new(thread->label);
		g_hash_table_insert(waits->waiters, GINT_TO_POINTER(record->tid), waiter);
	} else if (waiter->label != thread->label) {
		waiter_relabel(waiter, thread->label);
	}
	return waiter;
}

static void ask_about(struct waits *waits, struct thread_id id)
{
	if (!waits->questions)
		waits->questions = g_array_new(false, false, sizeof(id));
	if (waits->questions->len < QUESTIONS_MAX)
		g_array_append_val(waits->questions, id);
}

static void ask(struct waits *waits, const struct waiter *waiter)
{
	ask_about(waits, (struct thread_id){ waiter->label->pid, waiter->label->tid });
}

/* A thread that first shows within a loss gets no waiter, and may never switch again. */
static void ask_about_stranger(struct waits *waits, const struct record *record)
{
	if (record->time < waits->known_since && record->pid > 0 && record->pid != waits->own_pid &&
	    !find_waiter(waits, record->tid))
		ask_about(waits, (struct thread_id){ record->pid, record->tid });
}

static uint64_t watched_since(const struct waits *waits, const struct waiter *waiter)
{
	return MAX(waits->known_since, waiter->since);
}

/* Its first switch is onto a CPU, so it has waited since its birth, or since we began to look. */
static void infer_wait(struct waits *waits, struct waiter *waiter, uint32_t cpu)
{
	bool start_time = waiter->state == WAITER_BORN;

	/* Of a whole machine, those would be daemons that had nothing to do. */
	if (waits->sampling->has_lookout || (!start_time && waits->sampling->cpu_wide))
		return;
	waiter_enter(waits, waiter, WAITER_WAITING,
		     start_time ? waiter->since : watched_since(waits, waiter));
	waiter->preempted = start_time;
	waiter->cpu = cpu;
}

static void follow_switch(struct waits *waits, const struct record *record)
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
	waiter->heard = true;
	waiter->cpu = record->cpu;
}

static void follow_lookout(struct waits *waits, const struct record *record)
{
	struct waiter *waiter = record->switched.out ? NULL : find_waiter(waits, record->tid);

	if (!waiter || waiter->state != WAITER_WAITING)
		return;
	waiter_settle(waits, waiter, record->time, true);
	waiter_enter(waits, waiter, WAITER_AWAY, record->time);
}

static void follow_waking(struct waits *waits, const struct record *record)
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
	if (waiter && waiter->heard && waiter->state == WAITER_WAITING && !waiter->woken)
		waiter->woken = MAX(record->time, waiter->since);
}

static void follow_stack(struct waits *waits, const struct record *record)
{
	struct waiter *waiter = get_waiter(waits, record);

	waits->stacks.taken++;
	if (!waiter)
		return;
	if (waiter->state == WAITER_WAITING)
		waiter_enter(waits, waiter, WAITER_RUNNING, record->time);
	waiter_take_sample(waits, waiter, record);
}

static void follow_clock(struct waits *waits, const struct record *record)
{
	struct waiter *waiter = find_waiter(waits, record->tid);

	waits->clock_period = record->sample.weight;
	if (waiter && waiter->state == WAITER_RUNNING)
		waiter->unsampled -= (int64_t)record->sample.weight;
}

static void follow_lifetime(struct waits *waits, const struct record *record)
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
		ask_about_stranger(waits, record);
	if (record->kind == RECORD_FORK && !waits->sampling->has_lookout &&
	    (waiter = get_waiter(waits, record)))
		waiter_enter(waits, waiter, WAITER_BORN, record->time);
}

/* It may be asleep, and never switch again. */
static void follow_attach(struct waits *waits, const struct record *record)
{
	struct waiter *waiter;

	collector_handle(waits->collector, record);
	waiter = get_waiter(waits, record);
	if (waiter && waiter->state == WAITER_UNKNOWN)
		waiter_enter(waits, waiter, WAITER_UNKNOWN, record->time);
	ask_about(waits, (struct thread_id){ record->pid, record->tid });
}

/*
 * Any thread may have run meanwhile. The kernel can tell of a gap that lies ahead of the records
 * that have been read, so none from before this moment is trusted.
 */
static void forget_waits(struct waits *waits, const struct record *record)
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
			ask(waits, waiter);
		waiter_enter(waits, waiter, WAITER_UNKNOWN, waits->known_since);
		waiter->unsampled = 0;
	}
}

/* A stack or a wake-up that was lost is as good as one that was thinned out. */
static bool follow_loss(struct waits *waits, const struct record *record)
{
	struct thinning *thinning = record->event == EVENT_WAITS ? &waits->stacks : &waits->wakings;

	if (record->event == EVENT_SWITCHES || record->event == EVENT_LOOKOUT) {
		forget_waits(waits, record);
		return true;
	}
	if (record->event != thinning->event)
		return false;
	thinning->taken += record->count;
	thinning->pressed_at = record->time;
	thinning->rested_at = MAX(thinning->rested_at, record->time);
	return true;
}

static bool follow_sample(struct waits *waits, const struct record *record)
{
	if (record->event == EVENT_WAITS)
		follow_stack(waits, record);
	else if (record->event == EVENT_WAKINGS)
		follow_waking(waits, record);
	else if (waits->wall && record->event == waits->wall->parts[1])
		follow_clock(waits, record);
	return record->event == EVENT_WAITS || record->event == EVENT_WAKINGS;
}

static void follow_any_switch(struct waits *waits, const struct record *record)
{
	if (record->event == EVENT_LOOKOUT) {
		follow_lookout(waits, record);
		return;
	}
	/* These follow a loss, and are part of it. */
	if (record->time < waits->known_since && record->switched.out && record->pid > 0 &&
	    waits->known_since != waits->collector->schedule.start)
		slice_counts(waits->collector->open->slice, EVENT_WAITS)->lost++;
	follow_switch(waits, record);
}

bool waits_follow(struct waits *waits, const struct record *record)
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
static bool is_gone(const struct waits *waits, const struct waiter *waiter)
{
	const struct thread *thread = g_hash_table_lookup(waits->collector->tasks.threads,
							  GINT_TO_POINTER(waiter->label->tid));

	return !thread || !thread->process || thread->label->lifetime != waiter->label->lifetime;
}

void waits_close_slice(struct waits *waits, uint64_t time)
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
		if (!waits_are_pressed(waits, time))
			g_clear_pointer(&waiter->likeness, likeness_free);
	}
}

void waits_start_stacks(struct waits *waits)
{
	GHashTableIter iterator;
	void *value;

	g_hash_table_iter_init(&iterator, waits->waiters);
	while (g_hash_table_iter_next(&iterator, NULL, &value)) {
		struct waiter *waiter = value;

		g_clear_pointer(&waiter->likeness, likeness_free);
		if (waiter->state == WAITER_WAITING && !waiter->preempted)
			ask(waits, waiter);
	}
}

void waits_adopt(struct waits *waits, const struct record *sample)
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
	    (waiter->site && waiter->site->flat == waits->collector->open->flat))
		return;
	waiter_leave_stackless(waits, waiter);
	waiter_take_sample(waits, waiter, sample);
	waiter_settle(waits, waiter, waits->collector->open->slice->start, false);
}

uint64_t waits_step(struct waits *waits, struct sampler *sampler, uint64_t now)
{
	uint64_t stacks = thinning_step(&waits->stacks, sampler, now);
	uint64_t wakings = thinning_step(&waits->wakings, sampler, now);
	struct waiter *oldest;

	while ((oldest = g_queue_peek_head(&waits->stackless)) && oldest->since + LONG_WAIT < now) {
		if (!oldest->preempted && !oldest->woken)
			ask(waits, oldest);
		waiter_leave_stackless(waits, oldest);
	}
	return MIN(stacks, wakings);
}

GArray *waits_take_questions(struct waits *waits)
{
	return g_steal_pointer(&waits->questions);
}
