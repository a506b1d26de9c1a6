/*
 * Runs a virtual machine's step() for the unwinder, and turns what it emits into frames. Each
 * process has one. Collector thread.
 */
#pragma once

#include "symbols/runtime/managed_frames.h"
#include "symbols/runtime/vm_cache.h"
#include "symbols/unwind/frame_stepper.h"

struct vm_walker;

/* `module` is the VM's binary. All four must outlive the walker. */
struct vm_walker *vm_walker_new(const struct vm_process *process, struct module *module,
				struct vm_cache *cache, struct managed_frames *frames, bool fold);
void vm_walker_free(struct vm_walker *walker);

/* Begins a sample. Unless it `may_wait`, what is still to be read or checked counts as unknown. */
struct frame_stepper *vm_walker_begin(struct vm_walker *walker, const struct address_space *space,
				      uint64_t time, bool may_wait);

/* Whether the sample must be walked again after the cache's next batch. */
bool vm_walker_is_pending(const struct vm_walker *walker);
