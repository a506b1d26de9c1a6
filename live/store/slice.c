#include "live/store/slice.h"

#include "config/base/compare.h"

static void epoch_samples_clear(void *data)
{
	struct epoch_samples *samples = data;

	epoch_unref(samples->epoch);
	g_free(samples->entries);
}

struct slice *slice_new(uint64_t start, uint64_t end)
{
	struct slice *slice = g_new0(struct slice, 1);

	slice->start = start;
	slice->end = end;
	slice->events = g_array_new(false, true, sizeof(struct event_counts));
	slice->by_epoch = g_array_new(false, false, sizeof(struct epoch_samples));
	g_array_set_clear_func(slice->by_epoch, epoch_samples_clear);
	return slice;
}

void slice_free(struct slice *slice)
{
	if (!slice)
		return;
	g_array_unref(slice->by_epoch);
	g_array_unref(slice->events);
	g_clear_pointer(&slice->log, g_array_unref);
	task_stats_batch_free(slice->task_stats);
	g_free(slice);
}

struct event_counts slice_read_counts(const struct slice *slice, uint16_t event)
{
	struct event_counts counts = {};

	if (event < slice->events->len)
		counts = g_array_index(slice->events, struct event_counts, event);
	counts.lost += slice->unattributed.lost;
	counts.throttled += slice->unattributed.throttled;
	return counts;
}

uint64_t slice_bytes(const struct slice *slice)
{
	uint64_t bytes = sizeof(*slice) + slice->events->len * sizeof(struct event_counts);

	for (size_t i = 0; i < slice->by_epoch->len; i++)
		bytes += sizeof(struct epoch_samples) +
			 slice_epoch_samples(slice, i)->count * sizeof(struct entry);
	bytes += task_stats_batch_bytes(slice->task_stats);
	return bytes + (slice->log ? slice->log->len * sizeof(struct trace_event) : 0);
}

void slice_sort_log(struct slice *slice)
{
	const struct trace_event *log = (const struct trace_event *)slice->log->data;

	for (size_t i = 1; i < slice->log->len; i++) {
		if (log[i].time < log[i - 1].time) {
			g_array_sort(slice->log, compare_u64);
			return;
		}
	}
}

uint64_t slice_count_untraced(const struct slice *slice)
{
	uint64_t count = 0;

	for (size_t i = slice->traced; i < slice->log->len; i++) {
		const struct trace_event *traced =
			&g_array_index(slice->log, struct trace_event, i);

		if (traced->kind < TRACE_EVENT_LOST_TRACKING)
			count += traced->kind < TRACE_EVENT_LOST ? 1 : traced->count;
	}
	return count;
}

static void drop_log(struct slice *slice)
{
	const struct trace_event loss = { .time = slice->start,
					  .count = slice_count_untraced(slice),
					  .event = EVENT_ANY,
					  .kind = TRACE_EVENT_LOST };

	g_array_unref(slice->log);
	slice->log = g_array_new(false, false, sizeof(loss));
	slice->traced = 0;
	if (loss.count)
		g_array_append_val(slice->log, loss);
}

void slice_drop_samples(struct slice *slice)
{
	if (slice->log)
		drop_log(slice);
	for (size_t event = 0; event < slice->events->len; event++) {
		struct event_counts *counts = slice_counts(slice, event);

		counts->lost += counts->samples;
		counts->samples = counts->task_cpu_time = 0;
	}
	g_array_set_size(slice->by_epoch, 0);
	g_clear_pointer(&slice->task_stats, task_stats_batch_free);
	slice->epoch_growth = 0;
}

static bool can_join(const struct entry *a, const struct entry *b)
{
	return a->stack == b->stack && a->task == b->task && a->cpu == b->cpu &&
	       a->payload == b->payload && a->end == b->end && a->idle_class == b->idle_class &&
	       a->ticks == b->ticks && a->samples <= UINT32_MAX - b->samples;
}

/* Different entries rarely share a key. If they do, equal ones may merely stay unjoined. */
static uint64_t key_of(const struct entry *entry)
{
	return (entry->stack | (uint64_t)entry->task << 18 | (uint64_t)entry->payload << 32 |
		(uint64_t)entry->cpu << 47) ^
	       (uint64_t)(entry->end + 16 * entry->idle_class + 3 * entry->ticks) << 57;
}

void slice_add_epoch_samples(struct slice *slice, const struct epoch_samples *model,
			     GArray *entries, struct index_map *scratch)
{
	struct entry *all = (struct entry *)entries->data;
	struct epoch_samples samples = { epoch_ref(model->epoch), model->fill,
					 .flat = model->flat };

	index_map_reset(scratch);
	for (uint32_t i = 0; i < entries->len; i++) {
		uint32_t *like = index_map_at(scratch, key_of(&all[i]));

		if (*like != INDEX_NONE && can_join(&all[*like], &all[i])) {
			all[*like].weight += all[i].weight;
			all[*like].cpu_time += all[i].cpu_time;
			all[*like].samples += all[i].samples;
		} else {
			*like = samples.count++;
			all[*like] = all[i];
		}
	}
	samples.entries = g_memdup2(all, samples.count * sizeof(*all));
	g_array_append_val(slice->by_epoch, samples);
	g_array_set_size(entries, 0);
}

void slice_reverse_epochs(struct slice *slice)
{
	for (size_t i = 0, j = slice->by_epoch->len; i + 1 < j; i++) {
		struct epoch_samples first = *slice_epoch_samples(slice, i);

		*slice_epoch_samples(slice, i) = *slice_epoch_samples(slice, --j);
		*slice_epoch_samples(slice, j) = first;
	}
}

void event_counts_add(struct event_counts *sum, const struct event_counts *counts)
{
	sum->samples += counts->samples;
	sum->task_weight += counts->task_weight;
	sum->task_ticks += counts->task_ticks;
	sum->task_cpu_time += counts->task_cpu_time;
	sum->lost += counts->lost;
	sum->dropped += counts->dropped;
	sum->throttled += counts->throttled;
	sum->unwatched += counts->unwatched;
	sum->thinned += counts->thinned;
	sum->idle += counts->idle;
}

void slice_add_figures(struct slice *sum, const struct slice *slice)
{
	uint64_t span = slice_span(sum) + slice_span(slice);

	sum->end = slice->end;
	slice_set_span(sum, span);
	sum->wall_time = slice->wall_time;
	for (size_t event = 0; event < slice->events->len; event++)
		event_counts_add(slice_counts(sum, event),
				 &g_array_index(slice->events, struct event_counts, event));
	event_counts_add(&sum->unattributed, &slice->unattributed);
	sum->lost_tracking += slice->lost_tracking;
	sum->exits += slice->exits;
	sum->command_starts += slice->command_starts;
	sum->command_ends += slice->command_ends;
	cpu_usage_add(&sum->usage, &slice->usage);
	sum->epoch_growth += slice->epoch_growth;
}

struct slice *slice_sum(const GList *first, const GList *end)
{
	g_autoptr(GArray) entries = g_array_new(false, false, sizeof(struct entry));
	uint64_t start = ((const struct slice *)first->data)->start;
	struct slice *sum = slice_new(start, start);
	const struct epoch_samples *last = NULL;
	struct index_map scratch = {};

	for (const GList *link = first; link != end; link = link->next) {
		const struct slice *slice = link->data;

		slice_add_figures(sum, slice);
		for (size_t i = 0; i < slice->by_epoch->len; i++) {
			const struct epoch_samples *samples = slice_epoch_samples(slice, i);

			if (last && (last->epoch != samples->epoch || last->flat != samples->flat))
				slice_add_epoch_samples(sum, last, entries, &scratch);
			/*
			 * Where time was read backwards, an earlier slice knows more of its epoch.
			 */
			if (!entries->len ||
			    epoch_bytes(&samples->fill) >= epoch_bytes(&last->fill))
				last = samples;
			g_array_append_vals(entries, samples->entries, samples->count);
		}
	}
	if (last)
		slice_add_epoch_samples(sum, last, entries, &scratch);
	index_map_clear(&scratch);
	return sum;
}
