/*
 * Changes of a process's effective user id, which perf_event does not report. They come from the
 * kernel's process connector. Main thread, then the collector.
 */
#pragma once

#include "mmap_ring/sys/kernel_ops.h"

struct uid_event {
	uint64_t time; /* on the clock of the records */
	pid_t pid;
	uid_t uid;
};

/* A descriptor, or -1: it needs CONFIG_PROC_EVENTS, and the first namespaces. */
int uid_events_open(void);
void uid_events_close(int fd);

/* Appends what has come to an array of struct uid_event. False if some have been lost. */
bool uid_events_read(int fd, GArray *events);
