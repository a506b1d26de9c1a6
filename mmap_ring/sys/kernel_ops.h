/*
 * The system calls that sampling makes, and its view of /proc and /sys. Tests replace them to
 * imitate old kernels and unusual PMUs. Any thread.
 *
 * A call that returns an int returns -errno when it fails.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/types.h>

#include "config/base/errors.h"
#include "mmap_ring/perf_event_abi.h"

struct kernel {
	const char *root; /* holds proc/ and sys/; "" for the real ones */
	void *context;
	int (*open)(void *context, const struct perf_event_attr *attr, pid_t pid, int cpu,
		    unsigned long flags);
	void (*close)(void *context, int fd);
	int (*ioctl)(void *context, int fd, unsigned long request, long argument);
	int (*read)(void *context, int fd, void *buffer, size_t size);
	int (*map)(void *context, int fd, size_t size, void **memory);
	void (*unmap)(void *context, void *memory, size_t size);
	int (*file_limit)(void *context, const struct rlimit *wanted, struct rlimit *old);
	int (*open_in_group)(void *context, const struct perf_event_attr *attr, pid_t pid, int cpu,
			     int leader, unsigned long flags);
};

extern const struct kernel kernel_linux;

/* The text of a file under the root, or NULL. */
char *kernel_read_file(const struct kernel *kernel, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* A directory under the root, or NULL. */
GDir *kernel_open_dir(const struct kernel *kernel, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The numbered entries of such a directory, as int32_t; none if it cannot be read. */
GArray *kernel_list_ids(const struct kernel *kernel, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The effective user id of a process, or -1 if it is gone. It never waits for the process. */
uid_t kernel_user_of(const struct kernel *kernel, pid_t pid);
