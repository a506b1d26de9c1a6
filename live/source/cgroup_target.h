/* Finds what the name of -G stands for. Main thread, before a session starts. */
#pragma once

#include "config/settings.h"
#include "mmap_ring/sys/kernel_ops.h"

/*
 * Replaces a systemd unit, a container's id or a folder of cgroup version 1 by the cgroup that has
 * the same processes in the hierarchy that perf_event goes by. If there is none, the target becomes
 * those processes, and a message says so. A name that matches nothing stays, for the sampler to
 * refuse.
 */
bool cgroup_target_resolve(const struct kernel *kernel, struct target_settings *target,
			   GError **error);
