/*
 * The BPF walkers of a run, and the processes that they walk. Nothing is loaded before the first
 * process is added. Workers add processes; the rest is for the collector thread.
 */
#pragma once

#include "config/base/mailbox.h"
#include "mmap_ring/bpf/sample_program.h"
#include "symbols/runtime/runtime.h"

struct walkers;

/* The mailbox is woken when a process has been added. Free them after the workers have ended. */
struct walkers *walkers_new(struct mailbox *collector);
void walkers_free(struct walkers *walkers);

struct walker_host walkers_host(struct walkers *walkers);

/* NULL until it is loaded. */
struct sample_program *walkers_program(const struct walkers *walkers);

/* When an added process was last sampled, or a process last added; 0 if never. */
uint64_t walkers_needed_at(const struct walkers *walkers);

/* When a process was last added; 0 if never. */
uint64_t walkers_changed_at(const struct walkers *walkers);

/*
 * Any thread. When the process was added, or UINT64_MAX if it was not or has been removed. Copies
 * its entry, unless `entry` is NULL.
 */
uint64_t walkers_added_at(struct walkers *walkers, int32_t pid, struct walker_process *entry);

/*
 * Worker threads. The thread pointers of the added processes, by tid; none if the kernel refuses.
 */
GHashTable *walkers_list_threads(struct walkers *walkers);

/* The pids that have been added since the last call, as int32_t; or NULL. */
GArray *walkers_take_added(struct walkers *walkers);
