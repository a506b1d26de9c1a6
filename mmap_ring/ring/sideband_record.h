/* A message is any record but a sample. For decode_record(); any thread. */
#pragma once

#include "mmap_ring/ring/decode_record.h"
#include "mmap_ring/ring/word_cursor.h"

struct sideband_record {
	struct word_cursor body; /* what follows the header */
	const struct record_layout *layout;
	struct perf_event_header header;
};

enum decoded sideband_record_decode(struct sideband_record *sideband, struct record *record);
