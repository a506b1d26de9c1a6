/*
 * The uprobes or kprobes that one ktop defines in tracefs, where they would outlive it.
 *
 * The group's name ends in a random number, and its owner holds a lock on the byte at that offset
 * in uprobe_events or kprobe_events. The kernel drops the lock when the owner dies, so any ktop can
 * recognize an orphaned group, even across pid reuse and namespaces. Display thread, but the
 * collector reads the hit counts.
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

/* `line` defines one probe point of `event`. */
bool probe_group_add(struct probe_group *group, const char *event, const char *line,
		     GError **error);

/* What the kernel has counted at one probe point since it was defined. */
struct probe_hits {
	uint64_t hits;	 /* traps, whether or not they led to a sample */
	uint64_t misses; /* of a kprobe that could not run, or had no room for one more return */
};

/* Fills in one for each probe point, in the order of adding. A failure may be temporary. */
bool probe_group_read_hits(const struct probe_group *group, struct probe_hits *hits);

/* From now until it is closed, a signal that kills ktop removes the probes too. Add no more. */
void probe_group_guard(const struct probe_group *group);

/* Removes the probes. Their perf events must have been closed. */
void probe_group_close(struct probe_group *group);
