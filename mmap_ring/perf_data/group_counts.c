#include "mmap_ring/perf_data/group_counts.h"

#define WORD sizeof(uint64_t)

/* Fields of one word each. */
#define BEFORE_COUNTS                                                                   \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | \
	 PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |  \
	 PERF_SAMPLE_PERIOD)
#define TIMES (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

struct counter {
	uint64_t id;
	int32_t tid;
	uint64_t value;
};

static guint counter_hash(const void *key)
{
	const struct counter *counter = key;

	return g_int64_hash(&counter->id) * 65599 + counter->tid;
}

static gboolean counter_equal(const void *left, const void *right)
{
	const struct counter *a = left, *b = right;

	return a->id == b->id && a->tid == b->tid;
}

void group_counts_init(struct group_counts *counts)
{
	*counts = (struct group_counts){
		.counters = g_hash_table_new_full(counter_hash, counter_equal, g_free, NULL),
	};
}

void group_counts_clear(struct group_counts *counts)
{
	g_hash_table_unref(counts->counters);
}

static void skip_fields(struct cursor *cursor, uint64_t fields)
{
	cursor_take(cursor, __builtin_popcountll(fields) * WORD);
}

void group_counts_begin(struct group_counts *counts, const struct perf_event_attr *attr,
			const struct raw_record *sample, int32_t tid)
{
	counts->values = (struct cursor){ sample->bytes, sample->header.size, WORD, false };
	counts->format = attr->read_format;
	counts->tid = attr->inherit ? tid : 0;
	counts->left = 1;
	skip_fields(&counts->values, attr->sample_type & BEFORE_COUNTS);
	if (counts->format & PERF_FORMAT_GROUP) {
		counts->left = cursor_unsigned(&counts->values, WORD);
		skip_fields(&counts->values, counts->format & TIMES);
	}
}

/* A count that has fallen is of a new task with an old one's tid. */
static uint64_t advance(GHashTable *counters, const struct counter *now)
{
	struct counter *last = g_hash_table_lookup(counters, now);
	uint64_t before = last && last->value <= now->value ? last->value : 0;

	if (last)
		last->value = now->value;
	else
		g_hash_table_add(counters, g_memdup2(now, sizeof(*now)));
	return now->value - before;
}

const struct recorded_event *group_counts_next(struct group_counts *counts,
					       const struct header *header, uint64_t *weight)
{
	struct cursor *values = &counts->values;

	while (counts->left && !values->failed) {
		struct counter now = { .tid = counts->tid, .value = cursor_unsigned(values, WORD) };
		const struct recorded_event *event;

		counts->left--;
		skip_fields(values,
			    counts->format & PERF_FORMAT_GROUP ? 0 : counts->format & TIMES);
		now.id = cursor_unsigned(values, WORD);
		skip_fields(values, counts->format & PERF_FORMAT_LOST);
		event = g_hash_table_lookup(header->events_by_id, GSIZE_TO_POINTER(now.id));
		if (event && event->shown && !values->failed &&
		    (*weight = advance(counts->counters, &now)))
			return event;
	}
	return NULL;
}
