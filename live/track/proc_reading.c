#include "live/track/proc_reading.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "config/base/clock.h"
#include "config/base/fd.h"
#include "mmap_ring/sys/kernel_ops.h"
#include "symbols/fs/proc_maps.h"

#define PF_EXITING 0x4

/*
 * /proc appends to a kworker's name the workqueue that it served last, which is soon out of date.
 */
static void trim_worker_name(char *comm)
{
	char *colon = strchr(comm, ':');

	if (g_str_has_prefix(comm, "kworker/") && colon)
		colon[strcspn(colon, "+-")] = 0;
}

static void read_thread(struct proc_reading *reading, int32_t tid)
{
	g_autofree char *text = file_read_text("/proc/%d/task/%d/stat", reading->pid, tid);
	struct read_thread thread = { .tid = tid };
	char *open, *close;
	unsigned int flags;

	if (!text || !(open = strchr(text, '(')) || !(close = strrchr(open, ')')) ||
	    sscanf(close + 1, " %*c %d %*d %*d %*d %*d %u", &reading->parent_pid, &flags) != 2)
		return;
	*close = 0;
	g_strlcpy(thread.comm, open + 1, sizeof(thread.comm));
	trim_worker_name(thread.comm);
	if (tid == reading->pid)
		g_strlcpy(reading->comm, thread.comm, sizeof(reading->comm));
	/* An exit has been reported already, or is about to be. */
	if (!(flags & PF_EXITING))
		g_array_append_val(reading->threads, thread);
}

/* Reads through a living thread: once the main thread has exited, its /proc files are empty. */
static void read_mappings(struct proc_reading *reading, int32_t tid, bool with_data)
{
	g_autofree char *namespace_path = g_strdup_printf("/proc/%d/ns/mnt", tid);
	struct maps *maps = maps_open(tid, with_data ? MAPS_ALL : MAPS_CODE);
	struct stat namespace = {};

	stat(namespace_path, &namespace);
	for (struct maps_line line; maps_next(maps, &line);) {
		struct read_mapping mapping = {
			.file.path = g_strdup(line.path),
			.file.address = line.start,
			.file.time = clock_now(),
			.file.identity = { .device = line.device,
					   .inode = line.inode,
					   .mount_namespace = namespace.st_ino },
			.end = line.end,
			.offset = line.offset,
			.data = !line.executable,
		};

		g_array_append_val(reading->mappings, mapping);
	}
	maps_close(maps);
}

/* If a thread exits while its maps are read, they are cut short, and its `exe` link disappears. */
static void read_mappings_of_any_thread(struct proc_reading *reading, bool with_data)
{
	for (size_t i = 0; i < reading->threads->len; i++) {
		int32_t tid = g_array_index(reading->threads, struct read_thread, i).tid;
		char exe[32], byte;

		g_array_set_size(reading->mappings, 0);
		read_mappings(reading, tid, with_data);
		g_snprintf(exe, sizeof(exe), "/proc/%d/exe", tid);
		if (i + 1 == reading->threads->len || readlink(exe, &byte, 1) > 0 ||
		    (errno != ENOENT && errno != ESRCH))
			return;
	}
}

static void read_mapping_clear(void *mapping)
{
	g_free((char *)((struct read_mapping *)mapping)->file.path);
}

struct proc_reading *proc_reading_take(int32_t pid, bool with_data)
{
	struct proc_reading *reading = g_new0(struct proc_reading, 1);
	g_autoptr(GArray) tids = NULL;

	reading->pid = pid;
	reading->began = clock_now();
	reading->threads = g_array_new(false, false, sizeof(struct read_thread));
	reading->mappings = g_array_new(false, false, sizeof(struct read_mapping));
	g_array_set_clear_func(reading->mappings, read_mapping_clear);

	tids = kernel_list_ids(&kernel_linux, "/proc/%d/task", pid);
	for (size_t i = 0; i < tids->len; i++)
		read_thread(reading, g_array_index(tids, int32_t, i));
	read_mappings_of_any_thread(reading, with_data);
	reading->ended = clock_now();
	return reading;
}

void proc_reading_free(struct proc_reading *reading)
{
	g_array_unref(reading->mappings);
	g_array_unref(reading->threads);
	g_free(reading);
}
