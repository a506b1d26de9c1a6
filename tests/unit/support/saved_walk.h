/* Runs a language's walker as ordinary C, on memory that a test has laid out or saved. */
#pragma once

#include <glib.h>

#include "symbols/runtime/walker/walk.h"

struct saved_memory;

struct saved_memory *saved_memory_new(void);
void saved_memory_free(struct saved_memory *memory);

/* Copies the bytes, or takes zeroes for NULL. Returns the copy, which the test may change. */
void *saved_memory_add(struct saved_memory *memory, uint64_t address, const void *bytes,
		       size_t size);

/* A read fails unless all of it lies within one piece. The result is the saved memory's. */
struct process_memory *saved_memory_reader(const struct saved_memory *memory);

/* Aborts unless the record is sound, and has no more frames than were asked for. */
void saved_walk_check(const struct walker_record *record, uint32_t max_frames);

/* `hint` is as in struct walk, and may be NULL. The caller frees the record. */
struct walker_record *saved_walk_run(struct process_memory *memory,
				     const struct walker_process *process,
				     const struct walk_thread *thread, uint64_t *hint);
