/* A message is any record but a sample. For decode_record(); any thread. */
#pragma once

#include "mmap_ring/read/decode.h"
#include "mmap_ring/read/word_cursor.h"

struct message {
	struct word_cursor body; /* what follows the header */
	const struct record_layout *layout;
	struct perf_event_header header;
};

enum decoded message_decode(struct message *message, struct record *record);
