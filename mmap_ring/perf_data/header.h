/*
 * The header of a perf.data file: its events, its machine and the build ids of its binaries. A file
 * has these before and after its records. The pipe form has them as records. One thread.
 */
#pragma once

#include <glib.h>

#include "config/base/cursor.h"
#include "mmap_ring/perf_data/record_splitter.h"
#include "mmap_ring/ring/decode_record.h"

#define HEADER_EVENTS_MAX 4096
#define HEADER_BUILD_ID_MAX 20

struct recorded_event {
	struct perf_event_attr attr;
	struct record_layout layout;
	char *name;			    /* NULL if the recording has none */
	char *common_name;		    /* see hybrid_events.h; or NULL */
	struct recorded_event *counterpart; /* the same event on the next kind of core */
	bool off_cpu;			    /* see off_cpu_samples.h */
	bool has_samples;		    /* false may mean that it is not known */
	bool shown;
	uint16_t index; /* among those that are shown */
};

struct recorded_id {
	uint8_t size; /* 0: the path had more than one build */
	uint8_t bytes[HEADER_BUILD_ID_MAX];
};

struct header {
	bool piped;
	bool has_ring_files;
	bool unfinished;    /* perf never got to write its size */
	uint64_t data_size; /* UINT64_MAX if unknown */
	GPtrArray *events;
	GHashTable *events_by_id;
	GHashTable *build_ids; /* by path */
	GHashTable *formats;   /* by tracepoint id */
	char *host;
	char *release;
	char *arch;
	uint32_t cpus;
	const char *unsupported; /* what kind of recording this is, if one that cannot be read */

	/* One moment by both clocks; the record time is 0 if it is not known. */
	uint64_t anchor_time;
	uint64_t anchor_wall_time;
	bool anchor_is_exact;
	bool last_sample_unnoted; /* perf writes it only if it post-processes the samples */
};

/* Leaves the descriptor at the first record. Clear the header after a failure too. */
bool header_read(struct header *header, int fd, const uint8_t *magic, GError **error);
void header_clear(struct header *header);

/* Takes in a record of the pipe form that belongs to the header, and ignores any other. */
void header_follow(struct header *header, const struct raw_record *record);

/* The event that a record of the kernel's belongs to. There must be at least one. */
struct recorded_event *header_event_of(const struct header *header,
				       const struct raw_record *record);

/* The time of one of the event's records, or 0 if it has none. */
static inline uint64_t recorded_event_time(const struct recorded_event *event,
					   const struct raw_record *record)
{
	size_t offset = decode_time_offset(&event->layout, &record->header, record->bytes);
	uint64_t time = 0;

	if (offset && offset + sizeof(time) <= record->header.size)
		memcpy(&time, record->bytes + offset, sizeof(time));
	return time;
}

/* Adds the tracepoint formats in perf's tracing data to `formats`. It stops at any damage. */
void header_read_formats(struct header *header, struct cursor *data);
