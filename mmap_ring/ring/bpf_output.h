/*
 * What a BPF program writes to a ring at a sample. Its records come just before that sample, from
 * a PERF_COUNT_SW_BPF_OUTPUT event, and are held here until the sample is read. Collector thread.
 */
#pragma once

#include <string.h>

#include "mmap_ring/record.h"
#include "mmap_ring/ring/ring.h"
#include "mmap_ring/ring/shortfall.h"

#define BPF_OUTPUT_SAMPLE_TYPE (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_RAW)

/*
 * The raw data starts with this. It lies where a sample has the upper half of its time, which no
 * target can choose. A record with nothing more announces the sample of a supplement.
 */
#define BPF_OUTPUT_MARK UINT32_MAX

struct bpf_output_head {
	struct perf_event_header header;
	int32_t pid, tid;
	uint64_t time;
	uint32_t raw_size, mark;
};

struct bpf_output {
	int32_t tid;
	uint32_t size;
	bool supplement;
	struct shortfall shortfall;
	uint64_t data[RING_RECORD_LIMIT / sizeof(uint64_t)];
};

/* Whether the record at the tail, which has this header, is such a record. */
static inline bool bpf_output_is_next(const struct ring *ring,
				      const struct perf_event_header *header)
{
	const uint32_t *raw = ring_word(ring, offsetof(struct bpf_output_head, raw_size));

	return header->type == PERF_RECORD_SAMPLE &&
	       header->size >= sizeof(struct bpf_output_head) && raw[1] == BPF_OUTPUT_MARK;
}

static inline void bpf_output_forget(struct bpf_output *output)
{
	output->size = 0;
	output->supplement = false;
}

static inline void bpf_output_hold(struct bpf_output *output, const struct bpf_output_head *head)
{
	if (output->tid != head->tid)
		bpf_output_forget(output);
	output->tid = head->tid;
	output->size = head->header.size - sizeof(*head);
	output->supplement |= !output->size;
	memcpy(output->data, head + 1, output->size);
}

/* Gives a sample what is held, if that is its thread's. */
static inline void bpf_output_pair(struct bpf_output *output, struct record *record)
{
	struct sample_record *sample = &record->sample;

	sample->has_program = true;
	if (record->tid == output->tid) {
		sample->bpf_output = output->size ? output->data : NULL;
		sample->bpf_output_size = output->size;
		sample->supplement = output->supplement;
	}
	shortfall_add_sample(&output->shortfall, record);
	bpf_output_forget(output);
}
