/*
 * Tells the time that a cgroup's CPU quota keeps a thread from running from that which other tasks
 * do. No record marks a throttled thread. So the long runnable waits under a quota are held until
 * their slice ends, and then divided by how much of them the cgroup's cpu.stat accounts for.
 * Collector thread.
 */
#pragma once

#include "live/offcpu/wait_stack.h"

struct throttling;

struct throttling *throttling_new(struct sample_pipeline *pipeline);
void throttling_free(struct throttling *throttling);

/* Starts to follow the quota of the process, if it has one. */
void throttling_watch(struct throttling *throttling, int32_t pid);

/* In place of wait_stack_count(), for a runnable piece of the open slice. */
void throttling_count(struct throttling *throttling, struct wait_stack *wait_stack,
		      const struct wait_piece *piece);

/* Counts the pieces that are held. Call it before their slice closes. */
void throttling_settle(struct throttling *throttling, const struct slice *slice);
