/* How the entries of a sealed slice get their CPU time. */
#include "live/cputime/slice_shares.h"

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

void shares_give_to_entries(const struct cpu_time *cpu_time, struct slice *slice)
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
