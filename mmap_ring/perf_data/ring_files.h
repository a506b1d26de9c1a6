/*
 * `perf record --threads` writes a folder. Its file `data` has the header, and each ring goes to a
 * file `data.N`, with no rounds and its own compression. These are read side by side. One thread.
 */
#pragma once

#include "config/base/progress.h"
#include "mmap_ring/perf_data/record_splitter.h"

struct ring_files;

/* `input` is the folder, or its file `data`. */
struct ring_files *ring_files_open(const char *input, GError **error);

/* The records that were queued must have been released. */
void ring_files_close(struct ring_files *files);

/* As stream_set_progress(), for them all. */
void ring_files_set_progress(struct ring_files *files, struct progress *progress);

/* Takes one of the kernel's records, and returns its time. */
typedef uint64_t ring_record_taker(void *context, const struct raw_record *record);

/* Reads a record, and sets the time up to which all have been read. False at the end of all. */
bool ring_files_read(struct ring_files *files, ring_record_taker *take, void *context,
		     uint64_t *complete);

/* Tells the user of the files that ended early. */
void ring_files_report_ends(const struct ring_files *files);

/* How many chunks the queued records hold, beyond those that reading takes. */
size_t ring_files_held_chunks(const struct ring_files *files);
