#include "live/cputime/cpu_time.h"

#include "config/base/clock.h"
#include "live/cputime/estimator.h"
#include "mmap_ring/sys/cpus.h"

/*
 * A process's CPU clock is gone once it has been reaped, so clocks are also read within a slice. A
 * reading costs about as much as a sample does, and more for a process with many threads.
 */
#define READING_PERIOD (50 * NSEC_PER_MSEC)
#define FREE_READINGS 8
#define SAMPLES_PER_READING 32
#define THREADS_PER_READING 16

/*
 * At a low rate, a busy process can go without a sample for a slice or two, and then end. So it is
 * read for a while longer, and time that is worth a sample goes to where it was last found.
 */
#define RECENT (3 * NSEC_PER_SEC)
#define RECENT_MAX 256
#define RECENT_PART 500 /* of a slice, the least that it must have had */
#define UNSAMPLED_MIN (5 * NSEC_PER_MSEC)

#define EXCESS_MAX NSEC_PER_SEC

/* One event's shares in one slice. */
struct slice_shares {
	const struct slice *slice;
	GPtrArray *shares;
	struct index_map indexes; /* by the key of the account */
	bool settled;
};

struct event_time {
	struct estimator estimator;
	struct cpu_accounts accounts; /* not started for a file */
	bool hides_guests;
	bool tasks_come_and_go; /* a task can run for a while where it is not sampled */
	GQueue slices;		/* oldest first; only those with samples */
	GPtrArray *recent;	/* accounts that are read in the open slice even without a sample */
	uint64_t samples;	/* since the last readings */
	uint64_t lost_from;	/* the latest stretch in which a ring was full */
	uint64_t lost_to;
};

struct cpu_time {
	const struct cpu_meter *meter;
	GPtrArray *events;	      /* struct event_time */
	struct event_time **by_event; /* NULL for one that tells no CPU time */
	uint64_t updated_at;
	uint64_t open_since; /* the start of the slice that was open then */
};

static uint64_t part_of(uint64_t amount, uint64_t part, uint64_t whole)
{
	return whole ? (uint64_t)((unsigned __int128)amount * part / whole) : 0;
}

/* NULL if the event has no shares in that slice, which is the oldest that is left. */
static const struct slice_shares *shares_of_oldest(const struct event_time *event,
						   const struct slice *slice)
{
	const struct slice_shares *oldest = event->slices.head ? event->slices.head->data : NULL;

	return oldest && oldest->slice == slice ? oldest : NULL;
}

static void share_free(void *share)
{
	((struct share *)share)->account->users--;
	g_free(share);
}

static void slice_shares_free(void *data)
{
	struct slice_shares *of_slice = data;

	g_ptr_array_unref(of_slice->shares);
	index_map_clear(&of_slice->indexes);
	g_free(of_slice);
}

static void event_time_free(void *data)
{
	struct event_time *event = data;

	g_queue_clear_full(&event->slices, slice_shares_free);
	g_clear_pointer(&event->recent, g_ptr_array_unref);
	cpu_accounts_clear(&event->accounts);
	g_free(event);
}

static void start_event(struct event_time *event, const struct sampling *sampling,
			const struct target_settings *target, const struct tasks *tasks)
{
	struct estimator *estimator = &event->estimator;
	const struct cpu_modes modes = estimator->event->modes;
	const GArray *chosen = sampler_processes(estimator->sampler);
	g_autoptr(GArray) all = chosen ? NULL : kernel_list_ids(&kernel_linux, "/proc");
	bool some_threads = chosen && (target->tids || target->no_inherit);
	bool by_thread = some_threads || (chosen && estimator->event->cpus);

	event->recent = g_ptr_array_new();
	event->hides_guests = !modes.guest;
	event->tasks_come_and_go = target->cgroup || target->has_uid || estimator->event->cpus;
	event->accounts = (struct cpu_accounts){ tasks, estimator->event->cpus, modes,
						 .by_thread = by_thread };
	event->accounts.modes.guest |= !estimator->meter->has_guests;
	cpu_accounts_start(&event->accounts, chosen ?: all);

	if (!modes.user || !modes.kernel || some_threads || target->cgroup || sampling->filtered)
		estimator->source = BUSY_UNKNOWN;
	else if (!sampling->cpu_wide)
		estimator->source = BUSY_OF_TASKS;
	else if (machine_has_global_pids())
		estimator->source = BUSY_OF_CPUS;
	estimator_start(estimator);
}

struct cpu_time *cpu_time_new(const struct sampling *sampling, struct sampler *sampler,
			      const struct settings *settings, const struct tasks *tasks,
			      const struct cpu_meter *meter, uint64_t start)
{
	struct cpu_time *cpu_time = g_new(struct cpu_time, 1);

	*cpu_time = (struct cpu_time){ meter, g_ptr_array_new_with_free_func(event_time_free),
				       g_new0(struct event_time *, sampling->event_count),
				       .updated_at = start, .open_since = start };
	for (unsigned int i = 0; i < sampling->event_count; i++) {
		struct event_time *event;

		if (!sampled_event_tells_cpu_time(&sampling->events[i]))
			continue;
		event = cpu_time->by_event[i] = g_new0(struct event_time, 1);
		event->estimator =
			(struct estimator){ &sampling->events[i], meter, .sampler = sampler };
		if (sampling->events[i].cpu_time_measured)
			start_event(event, sampling, &settings->target, tasks);
		g_ptr_array_add(cpu_time->events, event);
	}
	return cpu_time;
}

void cpu_time_free(struct cpu_time *cpu_time)
{
	if (!cpu_time)
		return;
	g_ptr_array_unref(cpu_time->events);
	g_free(cpu_time->by_event);
	g_free(cpu_time);
}

static bool is_measured(const struct event_time *event)
{
	return event->accounts.by_key;
}

static struct slice_shares *shares_of_open(struct event_time *event, const struct slice *slice)
{
	struct slice_shares *newest = g_queue_peek_tail(&event->slices);

	if (G_LIKELY(newest && newest->slice == slice))
		return newest;
	newest = g_new(struct slice_shares, 1);
	*newest = (struct slice_shares){ slice,
					 .shares = g_ptr_array_new_with_free_func(share_free) };
	g_queue_push_tail(&event->slices, newest);
	return newest;
}

static uint32_t add_share(struct slice_shares *open, struct cpu_account *account)
{
	struct share *share = g_new(struct share, 1);

	*share = (struct share){ .account = account, .slice = open->slice };
	account->users++;
	g_ptr_array_add(open->shares, share);
	return open->shares->len - 1;
}

void cpu_time_add_sample(struct cpu_time *cpu_time, const struct record *record,
			 const struct thread_identity *identity, const struct slice *slice)
{
	struct event_time *event = cpu_time->by_event[record->event];
	struct slice_shares *open;
	struct share *share;
	uint32_t *index;

	if (!event || !is_measured(event))
		return;
	open = shares_of_open(event, slice);
	index = index_map_at(&open->indexes,
			     cpu_accounts_key(&event->accounts, identity->tid, identity->lifetime));
	if (G_UNLIKELY(*index == INDEX_NONE))
		*index = add_share(open, cpu_accounts_get(&event->accounts, identity));
	share = open->shares->pdata[*index];
	share->pending.weight += record->sample.weight;
	share->pending.ticks += record->sample.ticks;
	share->account->threaded |= identity->tid != identity->pid && !share->account->tid;
	event->samples++;
}

void cpu_time_add_loss(struct cpu_time *cpu_time, uint16_t lost, uint64_t from, uint64_t to)
{
	for (unsigned int i = 0; i < cpu_time->events->len; i++) {
		struct event_time *event = cpu_time->events->pdata[i];

		if (lost != EVENT_ANY && event != cpu_time->by_event[lost])
			continue;
		event->lost_from = from > event->lost_to ? from : MIN(from, event->lost_from);
		event->lost_to = MAX(to, event->lost_to);
	}
}

static uint64_t overlap(uint64_t from, uint64_t to, uint64_t other_from, uint64_t other_to)
{
	return MIN(to, other_to) - MIN(MAX(from, other_from), MIN(to, other_to));
}

/* One round of readings. After a stall, an account has shares in several slices. */
struct round {
	struct event_time *event;
	const struct slice *open;
	uint64_t drained;
	uint64_t now;
	GPtrArray *shares; /* the unsettled ones of the account that is being read, oldest first */
};

/*
 * Takes from a reading the time of slices that have no sample to give it to: those whose samples
 * were all lost, and those that are yet to be drained. The task is taken to have run evenly.
 */
static uint64_t keep_to_sampled_slices(const struct round *round, struct cpu_account *account,
				       uint64_t since, uint64_t time)
{
	uint64_t lost_from = MAX(round->event->lost_from, since);
	uint64_t lost_to = MIN(round->event->lost_to, round->drained);
	uint64_t lost = overlap(lost_from, lost_to, since, round->drained);
	uint64_t ahead = overlap(since, round->now, round->drained, round->now);
	const struct slice *last = NULL;

	for (unsigned int i = 0; i < round->shares->len; i++) {
		last = ((const struct share *)round->shares->pdata[i])->slice;
		lost -= overlap(lost_from, lost_to, last->start, last->end);
	}
	if (last != round->open) {
		uint64_t in_open = overlap(lost_from, lost_to, round->open->start, round->drained);

		lost -= in_open;
		ahead += in_open;
	}
	lost = part_of(time, lost, round->now - MIN(since, round->now));
	ahead = part_of(time, ahead, round->now - MIN(since, round->now));
	time += account->ahead - lost - ahead;
	account->ahead = ahead;
	return time;
}

/* Even a task that dodges the timer has some samples, unless it ran where none are taken. */
static bool ran_unsampled(const struct event_time *event, const struct sampled_time *reading)
{
	return event->tasks_come_and_go &&
	       reading->time >
		       (4 * reading->ticks + 16) * sampled_event_interval(event->estimator.event);
}

/* The kernel does not count a task's time by user id. */
static bool changed_user(const struct event_time *event, const struct cpu_account *account,
			 uint64_t since)
{
	const struct process *process =
		event->tasks_come_and_go ? tasks_find_process(event->accounts.tasks, account->pid)
					 : NULL;

	return process && process->uid_changed_at > since;
}

static void read_account(const struct round *round, struct cpu_account *account)
{
	struct event_time *event = round->event;
	struct sampled_time reading = {};
	uint64_t since = account->read_at, time;
	bool known = cpu_accounts_read(&event->accounts, account, round->now, &time);

	for (unsigned int i = 0; i < round->shares->len; i++)
		sampled_time_add(&reading, &((struct share *)round->shares->pdata[i])->pending);
	if (known) {
		reading.time = keep_to_sampled_slices(round, account, since, time);
		known = !ran_unsampled(event, &reading) && !changed_user(event, account, since);
	}
	if (known) {
		sampled_time_add(&account->measured, &reading);
		estimator_learn(&event->estimator, account, &reading);
	}
	for (unsigned int i = 0; i < round->shares->len; i++) {
		struct share *share = round->shares->pdata[i];
		struct sampled_time *pending = &share->pending;

		pending->time = reading.weight
					? part_of(reading.time, pending->weight, reading.weight)
					: reading.time;
		reading.time -= pending->time;
		reading.weight -= pending->weight;
		sampled_time_add(known ? &share->measured : &share->unread, pending);
		*pending = (struct sampled_time){};
	}
}

/* Reads the account of a share in the slice at `link`, unless this round has done so. */
static void read_share(struct round *round, const GList *link, struct share *share)
{
	struct cpu_account *account = share->account;

	if (account->round == round->now)
		return;
	account->round = round->now;
	g_ptr_array_set_size(round->shares, 0);
	g_ptr_array_add(round->shares, share);
	while (account->users > 1 && (link = link->next)) {
		const struct slice_shares *later = link->data;
		uint32_t index = index_map_find(&later->indexes, account->key);

		if (index != INDEX_NONE)
			g_ptr_array_add(round->shares, later->shares->pdata[index]);
	}
	read_account(round, account);
}

static void read_open_slice(struct round *round)
{
	struct event_time *event = round->event;
	const struct slice_shares *open = g_queue_peek_tail(&event->slices);
	int64_t budget = FREE_READINGS + (int64_t)event->samples / SAMPLES_PER_READING;

	if (!open || open->slice != round->open)
		return;
	for (unsigned int i = 0; i < open->shares->len && budget > 0; i++) {
		struct share *share = open->shares->pdata[i];
		const struct process *process;
		int64_t cost;

		if (share->account->gone ||
		    (open->shares->len > budget && share->pending.ticks <= THIN_TICKS_MAX))
			continue;
		process = tasks_find_process(event->accounts.tasks, share->account->pid);
		cost = 1 + (process ? process->threads.length / THREADS_PER_READING : 0);
		if (cost > budget)
			continue;
		budget -= cost;
		read_share(round, event->slices.tail, share);
	}
}

/* A clock that lags and then catches up must not show one thread as busier than a CPU. */
static void settle_share(struct event_time *event, struct share *share)
{
	struct cpu_account *account = share->account;
	uint64_t room =
		slice_span(share->slice) * (account->threaded ? event->accounts.cpu_count : 1);
	uint64_t time = share->measured.time + share->unread.time + account->excess;
	bool sampled = share->measured.ticks || share->unread.ticks;

	if (sampled || time >= MAX(sampled_event_interval(event->estimator.event), UNSAMPLED_MIN))
		share->time = MIN(time, room);
	account->excess = MIN(time - share->time, EXCESS_MAX);
	if (!sampled || account->gone || time < slice_span(share->slice) / RECENT_PART ||
	    (!account->recent_until && event->recent->len == RECENT_MAX))
		return;
	if (!account->recent_until) {
		g_ptr_array_add(event->recent, account);
		account->users++;
	}
	account->recent_until = share->slice->end + RECENT;
}

static void keep_reading_recent(struct event_time *event, const struct slice *slice)
{
	for (unsigned int i = event->recent->len; i--;) {
		struct cpu_account *account = event->recent->pdata[i];
		struct slice_shares *open;
		uint32_t *index;

		if (account->gone || account->recent_until < slice->start) {
			g_ptr_array_remove_index_fast(event->recent, i);
			account->recent_until = 0;
			account->users--;
			continue;
		}
		open = shares_of_open(event, slice);
		index = index_map_at(&open->indexes, account->key);
		if (*index == INDEX_NONE)
			*index = add_share(open, account);
	}
}

static void settle_closed_slices(struct round *round, uint64_t since)
{
	g_autoptr(GPtrArray) closed = g_ptr_array_new();
	struct event_time *event = round->event;
	uint64_t exits = 0;

	for (const GList *link = event->slices.head; link; link = link->next) {
		struct slice_shares *of_slice = link->data;

		if (of_slice->settled || of_slice->slice == round->open)
			continue;
		for (unsigned int i = 0; i < of_slice->shares->len; i++)
			read_share(round, link, of_slice->shares->pdata[i]);
		g_ptr_array_extend(closed, of_slice->shares, NULL, NULL);
		exits += of_slice->slice->exits;
		of_slice->settled = true;
	}
	estimator_run(&event->estimator, closed, exits, event->lost_to > since,
		      round->now - round->open->start);
	for (unsigned int i = 0; i < closed->len; i++)
		settle_share(event, closed->pdata[i]);
	keep_reading_recent(event, round->open);
}

void cpu_time_update(struct cpu_time *cpu_time, const struct slice *open, uint64_t drained)
{
	bool closed = open->start != cpu_time->open_since;
	struct round round = { .open = open, .drained = drained, .now = clock_now() };

	if (!closed && round.now < cpu_time->updated_at + READING_PERIOD)
		return;
	round.shares = g_ptr_array_new();
	for (unsigned int i = 0; i < cpu_time->events->len; i++) {
		round.event = cpu_time->events->pdata[i];
		if (!is_measured(round.event))
			continue;
		if (round.event->hides_guests && cpu_time->meter->has_guests)
			round.event->accounts.modes.guest = false;
		if (closed)
			settle_closed_slices(&round, cpu_time->open_since);
		else
			read_open_slice(&round);
		round.event->samples = 0;
	}
	g_ptr_array_unref(round.shares);
	cpu_time->updated_at = round.now;
	cpu_time->open_since = open->start;
}

/* NULL for an entry whose event's time is not measured. */
static struct share *share_of(const struct event_time *event, const struct slice *slice,
			      const struct task *task)
{
	const struct slice_shares *of_slice = shares_of_oldest(event, slice);
	uintptr_t key = cpu_accounts_key(&event->accounts, task->tid, task->lifetime);
	uint32_t index = of_slice ? index_map_find(&of_slice->indexes, key) : INDEX_NONE;

	return index == INDEX_NONE ? NULL : of_slice->shares->pdata[index];
}

static void add_weight(struct share *share, const struct epoch_samples *samples,
		       const struct entry *entry)
{
	struct cpu_account *account = share->account;

	if (account->recent_until &&
	    (!share->weight || entry->weight > account->last_entry.weight)) {
		struct epoch *before = account->last_epoch_samples.epoch;

		account->last_epoch_samples =
			(struct epoch_samples){ epoch_ref(samples->epoch), samples->fill,
						.flat = samples->flat };
		account->last_entry = *entry;
		epoch_unref(before);
	}
	share->weight += entry->weight;
}

static void give_time(const struct sampled_event *event, struct share *share, struct entry *entry)
{
	if (share) {
		entry->cpu_time = part_of(share->time, entry->weight, share->weight);
		share->time -= entry->cpu_time;
		share->weight -= entry->weight;
	} else if (event->weighs_time) {
		entry->cpu_time = entry->weight;
	} else {
		entry->cpu_time = sampled_event_interval(event) * entry->samples * entry->ticks;
	}
}

/* The first pass sums up the weight of each share, and the second gives out its time. */
static void visit_entries(const struct cpu_time *cpu_time, struct slice *slice, bool giving)
{
	for (size_t i = 0; i < slice->by_epoch->len; i++) {
		const struct epoch_samples *samples = slice_epoch_samples(slice, i);

		for (struct entry *entry = samples->entries;
		     entry < samples->entries + samples->count; entry++) {
			uint16_t index = samples->epoch->payloads[entry->payload]->event;
			const struct event_time *event = cpu_time->by_event[index];
			const struct task *task = &samples->epoch->tasks[entry->task];
			struct share *share = event ? share_of(event, slice, task) : NULL;

			if (share && !giving)
				add_weight(share, samples, entry);
			if (!event || !giving)
				continue;
			give_time(event->estimator.event, share, entry);
			if (task->pid)
				slice_counts(slice, index)->task_cpu_time += entry->cpu_time;
		}
	}
}

/* The entry has time, but neither samples nor weight. */
static void repeat_last_entry(const struct share *share, struct slice *slice)
{
	struct epoch_samples samples = share->account->last_epoch_samples;
	struct entry entry = share->account->last_entry;

	entry.weight = entry.samples = 0;
	entry.cpu_time = share->time;
	samples.entries = g_memdup2(&entry, sizeof(entry));
	samples.count = 1;
	epoch_ref(samples.epoch);
	g_array_append_val(slice->by_epoch, samples);
	slice_counts(slice, samples.epoch->payloads[entry.payload]->event)->task_cpu_time +=
		share->time;
}

/* Divides the time of each share among its entries. */
static void give_to_entries(const struct cpu_time *cpu_time, struct slice *slice)
{
	visit_entries(cpu_time, slice, false);
	visit_entries(cpu_time, slice, true);
	for (unsigned int i = 0; i < cpu_time->events->len; i++) {
		const struct slice_shares *of_slice =
			shares_of_oldest(cpu_time->events->pdata[i], slice);

		for (unsigned int j = 0; of_slice && j < of_slice->shares->len; j++) {
			const struct share *share = of_slice->shares->pdata[j];

			if (share->time && share->account->last_epoch_samples.epoch)
				repeat_last_entry(share, slice);
		}
	}
}

void cpu_time_share_out(struct cpu_time *cpu_time, struct slice *slice)
{
	if (cpu_time->events->len)
		give_to_entries(cpu_time, slice);
	for (unsigned int i = 0; i < cpu_time->events->len; i++) {
		struct event_time *event = cpu_time->events->pdata[i];

		if (shares_of_oldest(event, slice))
			slice_shares_free(g_queue_pop_head(&event->slices));
	}
}

void cpu_time_sweep(struct cpu_time *cpu_time)
{
	for (unsigned int i = 0; i < cpu_time->events->len; i++) {
		struct event_time *event = cpu_time->events->pdata[i];

		if (is_measured(event))
			cpu_accounts_sweep(&event->accounts);
	}
}
