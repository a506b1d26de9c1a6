#include "live/store/open_slice.h"

/* key_of() has room for no more. */
G_STATIC_ASSERT(EPOCH_NODES <= 1 << 18 && EPOCH_TASKS <= 1 << 14);

struct open_slice *open_slice_new(void)
{
	struct open_slice *open = g_new0(struct open_slice, 1);

	open->entries = g_array_new(false, false, sizeof(struct entry));
	open->firsts = g_new0(uint32_t, EPOCH_NODES);
	return open;
}

void open_slice_free(struct open_slice *open)
{
	if (!open)
		return;
	slice_free(open->slice);
	epoch_unref(open->epoch);
	g_array_unref(open->entries);
	g_free(open->firsts);
	index_map_clear(&open->index);
	index_map_clear(&open->bases);
	index_map_clear(&open->with_payload);
	g_free(open);
}

void open_slice_begin(struct open_slice *open, uint64_t start, uint64_t end)
{
	open->slice = slice_new(start, end);
}

static void close_epoch_samples(struct open_slice *open)
{
	GArray *entries = open->entries;
	struct epoch_samples samples = { .epoch = g_steal_pointer(&open->epoch),
					 .count = entries->len };

	if (!samples.epoch)
		return;
	samples.flat = open->flat;
	samples.fill = samples.epoch->fill;
	samples.entries = g_memdup2(entries->data, entries->len * sizeof(struct entry));
	g_array_append_val(open->slice->by_epoch, samples);
	g_array_set_size(entries, 0);
	index_map_reset(&open->index);
	index_map_reset(&open->bases);
	index_map_reset(&open->with_payload);
	open->base_count = 0;
}

static inline uint64_t key_of(const struct entry *entry)
{
	return entry->stack | (uint64_t)entry->task << 18 | (uint64_t)entry->cpu << 32 |
	       (uint64_t)entry->end << 48 | (uint64_t)entry->ticks << 56;
}

static uint32_t *index_with_payload(struct open_slice *open, const struct entry *sample)
{
	uint32_t *base = index_map_at(&open->bases, key_of(sample));

	if (*base == INDEX_NONE)
		*base = open->base_count++;
	return index_map_at(&open->with_payload, (uint64_t)*base << 16 | sample->payload);
}

/* Most stacks have one entry, and a dense array finds it without a cache miss. */
static inline uint32_t *index_of(struct open_slice *open, const struct entry *sample)
{
	const struct entry *entries = (const struct entry *)open->entries->data;
	uint32_t *first = &open->firsts[sample->stack];

	if (*first >= open->entries->len || entries[*first].stack != sample->stack ||
	    entries[*first].payload)
		*first = INDEX_NONE;
	else if (key_of(&entries[*first]) != key_of(sample))
		return index_map_at(&open->index, key_of(sample));
	return first;
}

static inline void enter_epoch(struct open_slice *open, struct epoch *epoch)
{
	if (open->epoch != epoch) {
		close_epoch_samples(open);
		open->epoch = epoch_ref(epoch);
	}
}

void open_slice_add(struct open_slice *open, struct epoch *epoch, const struct entry *sample)
{
	uint32_t *index;

	enter_epoch(open, epoch);
	index = sample->payload ? index_with_payload(open, sample) : index_of(open, sample);
	if (*index == INDEX_NONE) {
		*index = open->entries->len;
		g_array_append_vals(open->entries, sample, 1);
	} else {
		struct entry *entry = &g_array_index(open->entries, struct entry, *index);

		entry->weight += sample->weight;
		entry->samples += sample->samples;
	}
}

void open_slice_log(struct open_slice *open, struct epoch *epoch, struct trace_event traced)
{
	if (epoch)
		enter_epoch(open, epoch);
	traced.samples = open->slice->by_epoch->len;
	g_array_append_val(open->slice->log, traced);
}

struct slice *open_slice_seal(struct open_slice *open)
{
	close_epoch_samples(open);
	return g_steal_pointer(&open->slice);
}
