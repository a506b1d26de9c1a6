/* A recording's records in the order of the file, with compressed ones unpacked. One thread. */
#pragma once

#include <zstd.h>

#include "config/base/progress.h"
#include "mmap_ring/perf_data/record_splitter.h"

/* The records that perf adds to the kernel's. */
enum {
	PERF_USER_ATTR = 64,
	PERF_USER_TRACING_DATA = 66,
	PERF_USER_BUILD_ID = 67,
	PERF_USER_FINISHED_ROUND = 68,
	PERF_USER_AUXTRACE = 71,
	PERF_USER_FEATURE = 80,
	PERF_USER_COMPRESSED = 81,
	PERF_USER_COMPRESSED_2 = 83,
};

enum stream_state {
	STREAM_RECORD,
	STREAM_WAITING, /* for more bytes in a pipe */
	STREAM_ENDED,
	STREAM_CUT,
	STREAM_DAMAGED,
};

struct stream {
	int fd;
	bool may_wait;		   /* a read may block */
	uint64_t left;		   /* UINT64_MAX: up to the end of the file */
	struct progress *progress; /* or NULL */

	struct record_splitter plain;
	struct record_splitter unpacked;
	ZSTD_DStream *zstd;
	ZSTD_inBuffer packed;
	bool unpacking;
	bool has_aux_trace;
	GByteArray *tracing_data; /* the pipe form's first, or NULL */
	const char *refusal;	  /* why there is none, if the pipe had some */
};

/* Reads `size` bytes from where the descriptor stands. */
void stream_init(struct stream *stream, int fd, uint64_t size, struct chunk_pool *pool);
void stream_clear(struct stream *stream);

/* Adds the rest of the file to the total, and from now on counts what is read as done. */
void stream_set_progress(struct stream *stream, struct progress *progress);

/* The record holds until the next call, unless its chunk is held. */
enum stream_state stream_next(struct stream *stream, struct raw_record *record);

/* Tells the user if the file ended early. */
void stream_report_end(const char *name, enum stream_state state);
