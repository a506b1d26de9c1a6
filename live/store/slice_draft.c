#include "live/store/slice_draft.h"

/* key_of() has room for no more. */
G_STATIC_ASSERT(EPOCH_NODES <= 1 << 18 && EPOCH_TASKS <= 1 << 14);

struct slice_draft *slice_draft_new(void)
{
	struct slice_draft *draft = g_new0(struct slice_draft, 1);

	draft->entries = g_array_new(false, false, sizeof(struct entry));
	draft->firsts = g_new0(uint32_t, EPOCH_NODES);
	return draft;
}

void slice_draft_free(struct slice_draft *draft)
{
	if (!draft)
		return;
	slice_free(draft->slice);
	epoch_unref(draft->epoch);
	g_array_unref(draft->entries);
	g_free(draft->firsts);
	index_map_clear(&draft->index);
	index_map_clear(&draft->stems);
	index_map_clear(&draft->detailed);
	g_free(draft);
}

void slice_draft_begin(struct slice_draft *draft, uint64_t start, uint64_t end)
{
	draft->slice = slice_new(start, end);
}

static void close_tally(struct slice_draft *draft)
{
	GArray *entries = draft->entries;
	struct tally tally = { .epoch = g_steal_pointer(&draft->epoch), .count = entries->len };

	if (!tally.epoch)
		return;
	tally.flat = draft->flat;
	tally.fill = tally.epoch->fill;
	tally.entries = g_memdup2(entries->data, entries->len * sizeof(struct entry));
	g_array_append_val(draft->slice->tallies, tally);
	g_array_set_size(entries, 0);
	index_map_reset(&draft->index);
	index_map_reset(&draft->stems);
	index_map_reset(&draft->detailed);
	draft->stem_count = 0;
}

static inline uint64_t key_of(const struct entry *entry)
{
	return entry->stack | (uint64_t)entry->task << 18 | (uint64_t)entry->cpu << 32 |
	       (uint64_t)entry->end << 48 | (uint64_t)entry->ticks << 56;
}

static uint32_t *index_of_detailed(struct slice_draft *draft, const struct entry *sample)
{
	uint32_t *stem = index_map_at(&draft->stems, key_of(sample));

	if (*stem == INDEX_NONE)
		*stem = draft->stem_count++;
	return index_map_at(&draft->detailed, (uint64_t)*stem << 16 | sample->detail);
}

/* Most stacks have one entry, and a dense array finds it without a cache miss. */
static inline uint32_t *index_of(struct slice_draft *draft, const struct entry *sample)
{
	const struct entry *entries = (const struct entry *)draft->entries->data;
	uint32_t *first = &draft->firsts[sample->stack];

	if (*first >= draft->entries->len || entries[*first].stack != sample->stack ||
	    entries[*first].detail)
		*first = INDEX_NONE;
	else if (key_of(&entries[*first]) != key_of(sample))
		return index_map_at(&draft->index, key_of(sample));
	return first;
}

static inline void enter_epoch(struct slice_draft *draft, struct epoch *epoch)
{
	if (draft->epoch != epoch) {
		close_tally(draft);
		draft->epoch = epoch_ref(epoch);
	}
}

void slice_draft_add(struct slice_draft *draft, struct epoch *epoch, const struct entry *sample)
{
	uint32_t *index;

	enter_epoch(draft, epoch);
	index = sample->detail ? index_of_detailed(draft, sample) : index_of(draft, sample);
	if (*index == INDEX_NONE) {
		*index = draft->entries->len;
		g_array_append_vals(draft->entries, sample, 1);
	} else {
		struct entry *entry = &g_array_index(draft->entries, struct entry, *index);

		entry->weight += sample->weight;
		entry->samples += sample->samples;
	}
}

void slice_draft_log(struct slice_draft *draft, struct epoch *epoch, struct incident incident)
{
	if (epoch)
		enter_epoch(draft, epoch);
	incident.tally = draft->slice->tallies->len;
	g_array_append_val(draft->slice->log, incident);
}

struct slice *slice_draft_seal(struct slice_draft *draft)
{
	close_tally(draft);
	return g_steal_pointer(&draft->slice);
}
