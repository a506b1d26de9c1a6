/*
 * The entries that were read from one virtual machine, and for which span of time each is known to
 * be true. Code is freed and its address reused, so a sample may use an entry only when a worker
 * has seen its witnesses unchanged after the sample. Collector thread, except where noted.
 */
#pragma once

#include "symbols/runtime/vm.h"

struct vm_cache;

struct vm_cache *vm_cache_new(void);
void vm_cache_free(struct vm_cache *cache); /* any thread, after its batch */

/*
 * The entry for a sample at `time`, or NULL. Sets *pending if the next batch will tell more; an
 * entry that comes with that is unchecked, and only good for finding what else is needed.
 */
const struct vm_entry *vm_cache_find(struct vm_cache *cache, struct vm_key key, uint64_t time,
				     bool *pending);

struct vm_history vm_cache_history(const struct vm_cache *cache);

/* It changes whenever an entry is freed. */
unsigned int vm_cache_generation(const struct vm_cache *cache);

/* About once a second, while no batch is out. Drops what is unused, or over `bytes_max`. */
void vm_cache_trim(struct vm_cache *cache, uint64_t now, size_t bytes_max);

/* Keys to be read and entries to be checked. One is out at a time. */
struct vm_batch;

bool vm_cache_wants_reads(const struct vm_cache *cache);
bool vm_cache_has_wants(const struct vm_cache *cache);
struct vm_batch *vm_cache_take_batch(struct vm_cache *cache);

/* Worker threads. */
void vm_batch_read(struct vm_batch *batch, const struct vm_process *process);

/* Frees the batch. Returns whether it was routine: nothing had changed, and little was new. */
bool vm_cache_add_batch(struct vm_cache *cache, struct vm_batch *batch);

/* Any thread. */
void vm_batch_free(struct vm_batch *batch);
