/* Measures what no small machine can show: many rings, many processes, and a full history. */
#include <stdio.h>

#include "config/base/clock.h"
#include "mmap_ring/ring/merge_rings.h"
#include "tests/unit/support/playback.h"

#define RING_BYTES (256 << 10)
#define PASS (100 * NSEC_PER_MSEC)
#define SAMPLES_A_PASS 2000 /* the default rate on a large machine */
#define PASSES 200
#define DEPTH 20
#define PROGRAMS 20

struct fp_sample {
	struct perf_event_header header;
	uint64_t ip;
	uint32_t pid;
	uint32_t tid;
	uint64_t time;
	uint64_t period;
	uint64_t count;
	uint64_t chain[DEPTH + 1];
};

static struct playback *start(unsigned int processes)
{
	void *playback;

	playback_set_up(&playback);
	for (unsigned int i = 0; i < processes; i++) {
		g_autofree char *name = g_strdup_printf("program%u", i % PROGRAMS);

		playback_exec(playback, PLAYBACK_PID + i, name);
	}
	return playback;
}

/* The innermost `fresh` frames are random; the others are one of a hundred paths. */
static void make_stack(GRand *random, uint32_t *functions, unsigned int fresh)
{
	uint32_t path = g_rand_int_range(random, 0, 100);

	for (unsigned int i = 0; i < DEPTH; i++)
		functions[i] = (i < fresh ? g_rand_int(random) : path * i) % PLAYBACK_FUNCTIONS;
}

static void write_sample(struct ring *ring, GRand *random, uint32_t pid, uint64_t time)
{
	struct fp_sample sample = {
		{ PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, sizeof(sample) },
		0,
		pid,
		pid,
		time,
		1,
		DEPTH + 1,
		{ PERF_CONTEXT_USER },
	};
	uint32_t functions[DEPTH];

	make_stack(random, functions, 1);
	for (unsigned int i = 0; i < DEPTH; i++)
		sample.chain[i + 1] = PLAYBACK_BASE + functions[i] * PLAYBACK_FUNCTION_SIZE + 8;
	sample.ip = sample.chain[1];
	for (size_t at = 0; at < sizeof(sample); at += sizeof(uint64_t)) {
		memcpy((uint8_t *)ring->data + ring->control->data_head % ring->size,
		       (uint8_t *)&sample + at, sizeof(uint64_t));
		ring->control->data_head += sizeof(uint64_t);
	}
}

static struct ring_reader *make_rings(unsigned int count)
{
	const struct perf_event_attr attr = {
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			       PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN,
	};
	struct ring_reader *readers = g_new0(struct ring_reader, count);

	for (unsigned int i = 0; i < count; i++) {
		readers[i].ring.control = g_new0(struct perf_event_mmap_page, 1);
		readers[i].ring.data = g_malloc(RING_BYTES);
		readers[i].ring.size = RING_BYTES;
		readers[i].layout = decode_layout(&attr, 127);
		readers[i].cpu = i;
	}
	return readers;
}

static uint64_t time_query(struct playback *playback, const struct query *query)
{
	uint64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);

	table_free(query_table(playback->history, query));
	return clock_read(CLOCK_THREAD_CPUTIME_ID) - began;
}

static void measure_pipeline(unsigned int rings, unsigned int processes)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	g_autofree struct ring_reader *readers = make_rings(rings);
	struct merge *merge = merge_new(readers, rings);
	struct playback *playback = start(processes);
	struct query query = playback_query();
	uint64_t spent = 0;

	query.limit = 20;
	for (unsigned int pass = 1; pass <= PASSES; pass++) {
		for (unsigned int i = 0; i < SAMPLES_A_PASS; i++)
			write_sample(&readers[i % rings].ring, random,
				     PLAYBACK_PID + g_rand_int_range(random, 0, processes),
				     ++playback->time);
		spent -= clock_read(CLOCK_THREAD_CPUTIME_ID);
		merge_drain(merge, UINT64_MAX, collector_handle, playback->collector);
		if (pass * PASS % NSEC_PER_SEC == 0) {
			playback_seal(playback, true);
			time_query(playback, &query);
			history_forget(playback->history, query.from = playback->time);
		}
		spent += clock_read(CLOCK_THREAD_CPUTIME_ID);
	}
	printf("| %u | %u | %.2f | %.1f |\n", rings, processes,
	       (double)spent / 1000 / PASSES / SAMPLES_A_PASS,
	       100.0 * (double)spent / PASSES / PASS);

	playback_tear_down((void **)&playback);
	merge_free(merge);
	for (unsigned int i = 0; i < rings; i++) {
		g_free(readers[i].ring.control);
		g_free((void *)readers[i].ring.data);
	}
}

static void measure_history(unsigned int fresh)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct playback *playback = start(PROGRAMS);
	struct query query = playback_query();
	uint64_t first, again, fewer, other;
	unsigned int slices = 0;

	playback->settings.output.batch = false;
	query.limit = 100;
	for (; playback->history->slices.length == slices; slices++) {
		for (unsigned int i = 0; i < SAMPLES_A_PASS; i++) {
			int32_t pid = PLAYBACK_PID + g_rand_int_range(random, 0, PROGRAMS);
			uint32_t functions[DEPTH];

			make_stack(random, functions, fresh);
			playback_sample(playback, pid, pid, 1, functions, DEPTH);
		}
		playback_seal(playback, true);
	}
	first = time_query(playback, &query);
	again = time_query(playback, &query);
	query.sort = (struct sort_order){ { SORT_SYMBOL }, .count = 1 };
	fewer = time_query(playback, &query);
	query.sort = (struct sort_order){ { SORT_DSO, SORT_SYMBOL }, .count = 2 };
	other = time_query(playback, &query);
	printf("| %u | %u | %.0f | %.0f | %.0f | %.0f |\n", fresh, slices * SAMPLES_A_PASS,
	       (double)first / NSEC_PER_MSEC, (double)again / NSEC_PER_MSEC,
	       (double)fewer / NSEC_PER_MSEC, (double)other / NSEC_PER_MSEC);
	playback_tear_down((void **)&playback);
}

int main(void)
{
	puts("\n### Synthetic rings: 20,000 samples a second, 20 frames each, a table a second\n\n"
	     "| Rings | Processes | µs a sample | % of a core |\n|---|---|---|---|");
	measure_pipeline(2, 1000);
	measure_pipeline(256, 1000);
	measure_pipeline(256, 10000);

	puts("\n### A table of a full 64 MB history, with children: ms\n\n"
	     "| New frames a sample | Samples | The first | The next | By fewer keys | By others |\n"
	     "|---|---|---|---|---|---|");
	measure_history(1);
	measure_history(7);
	return 0;
}
