/*
 * Names the frames of a walker's record. Each process has a cache of the code that it was seen to
 * run, since an address means nothing in another. What was read is stored once for all of them.
 *
 * A cache that has grown too large starts afresh, so memory stays level under endless `eval`.
 * Collector thread, except where noted.
 */
#pragma once

#include "symbols/runtime/interpreter.h"
#include "symbols/runtime/script_merge.h"

/* What all caches of a run share. */
struct script_store;

struct script_store *script_store_new(void);
void script_store_free(struct script_store *store); /* after its caches */

struct script_cache;

struct script_cache *script_cache_new(struct script_store *store,
				      const struct interpreter_ops *ops);
void script_cache_free(struct script_cache *cache);

/*
 * Fills `script` with up to `limit` frames of a sample that was taken at `time`. Returns false if
 * some are unknown only because their code is still to be read.
 */
bool script_cache_name(struct script_cache *cache, const struct walker_record *record,
		       uint64_t time, uint32_t limit, struct script_stack *script);

/* About once a second. */
void script_cache_trim(struct script_cache *cache);

/* Code to be read. */
struct script_batch;

/* NULL if none is wanted. */
struct script_batch *script_cache_take_batch(struct script_cache *cache);

/* Worker threads. A second call tries another process for the code that has no file yet. */
void script_batch_read(struct script_batch *batch, struct interpreter_process *process);

/* Frees the batch. */
void script_cache_add_batch(struct script_cache *cache, struct script_batch *batch);

/* Any thread. */
void script_batch_free(struct script_batch *batch);
