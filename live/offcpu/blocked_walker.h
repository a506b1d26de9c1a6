/*
 * Walks the script frames of threads that blocked before a walker was attached. A thread's frames
 * stand still while it is blocked, so here, unlike at a sample, they can be read from outside. As
 * with all that is read of such a thread, only the switch records can tell whether the result is
 * true. One worker thread, for one pass.
 */
#pragma once

#include "live/track/walkers.h"

struct blocked_walker;

/* `walkers` may be NULL. */
struct blocked_walker *blocked_walker_new(struct walkers *walkers, bool flat);
void blocked_walker_free(struct blocked_walker *walker);

/* NULL unless the thread is an interpreter's. The caller frees the record. */
struct walker_record *blocked_walker_walk(struct blocked_walker *walker, int32_t pid, int32_t tid);
