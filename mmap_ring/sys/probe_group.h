/*
 * A probe group is the uprobes or kprobes of one ktop in tracefs, where they would outlive it.
 *
 * Its name ends in a random number, and its owner locks the byte of that number in uprobe_events
 * or kprobe_events. The kernel drops the lock when the owner dies, so any ktop can tell an orphan,
 * whatever pids have been reused and whatever namespaces the two are in. Display thread,
 * but the collector reads the hits.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define PROBE_GROUP_PREFIX "ktop"

struct probe_group;

/* Removes orphans first. */
struct probe_group *probe_group_open(bool in_kernel, GError **error);
const char *probe_group_name(const struct probe_group *group);

/* `line` defines one place of `event`. */
bool probe_group_add(struct probe_group *group, const char *event, const char *line,
		     GError **error);

/* What the kernel has counted at one place since it was defined. */
struct probe_hits {
	uint64_t hits;	 /* traps, whether or not they led to a sample */
	uint64_t misses; /* of a kprobe that could not run, or had no room for one more return */
};

/* Fills in one for each place, in the order that they were added. It can fail in passing. */
bool probe_group_read_hits(const struct probe_group *group, struct probe_hits *hits);

/* From now until it is closed, a signal that kills ktop removes the probes too. Add no more. */
void probe_group_guard(const struct probe_group *group);

/* Removes the probes. Their perf events must have been closed. */
void probe_group_close(struct probe_group *group);
