#include "live/track/preexisting_children.h"

#include <stdlib.h>
#include <unistd.h>

#include "config/base/fd.h"
#include "config/base/id_list.h"

static unsigned int count_of_thread(const GArray *pids, const char *threads, const char *tid)
{
	g_autofree char *list = file_read_text("%s/%s/children", threads, tid);
	unsigned int count = 0;
	pid_t child;

	if (!list)
		return 0;
	for (char *at = list; (child = strtol(at, &at, 10));)
		count += child != getpid() && !ids_have(pids, child);
	return count;
}

unsigned int preexisting_children_count(const struct target_settings *target)
{
	unsigned int count = 0;

	for (unsigned int i = 0; target->pids && i < target->pids->len; i++) {
		g_autofree char *path =
			g_strdup_printf("/proc/%d/task", g_array_index(target->pids, pid_t, i));
		g_autoptr(GDir) threads = g_dir_open(path, 0, NULL);

		for (const char *tid; threads && (tid = g_dir_read_name(threads));)
			count += count_of_thread(target->pids, path, tid);
	}
	return count;
}
