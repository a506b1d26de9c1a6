/*
 * A probe group is the uprobes or kprobes of one ktop in tracefs, where they would outlive it.
 *
 * Its name ends in a random number, and its owner locks the byte of that number in uprobe_events
 * or kprobe_events. The kernel drops the lock when the owner dies, so any ktop can tell an orphan,
 * whatever pids have been reused and whatever namespaces the two are in. Display thread.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define PROBE_GROUP_PREFIX "ktop"

struct probe_group;

/* Removes orphans first. */
struct probe_group *probe_group_open(bool in_kernel, GError **error);
const char *probe_group_name(const struct probe_group *group);

/* `line` defines one place of `event`. */
bool probe_group_add(struct probe_group *group, const char *event, const char *line,
		     GError **error);

/* From now until it is closed, a signal that kills ktop removes the probes too. Add no more. */
void probe_group_guard(const struct probe_group *group);

/* Removes the probes. Their perf events must have been closed. */
void probe_group_close(struct probe_group *group);
