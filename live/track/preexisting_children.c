#include "live/track/preexisting_children.h"

#include <stdlib.h>
#include <unistd.h>

#include "config/base/fd.h"
#include "config/base/id_list.h"
#include "config/base/proc_text.h"

/* Those of all its threads, but for ktop itself and the `known`. */
static GArray *list_children(pid_t pid, const GArray *known)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
	g_autoptr(GDir) threads = g_dir_open(path, 0, NULL);
	GArray *children = g_array_new(false, false, sizeof(pid_t));
	pid_t child;

	for (const char *tid; threads && (tid = g_dir_read_name(threads));) {
		g_autofree char *list = file_read_text("%s/%s/children", path, tid);

		for (char *at = list; at && (child = strtol(at, &at, 10));)
			if (child != getpid() && !ids_have(known, child))
				g_array_append_val(children, child);
	}
	return children;
}

unsigned int preexisting_children_count(const struct target_settings *target)
{
	unsigned int count = 0;

	for (unsigned int i = 0; target->pids && i < target->pids->len; i++) {
		g_autoptr(GArray) children =
			list_children(g_array_index(target->pids, pid_t, i), target->pids);

		count += children->len;
	}
	return count;
}

void children_add_descendants(GArray *pids, uint64_t born_since)
{
	for (unsigned int i = 0; i < pids->len; i++) {
		g_autoptr(GArray) children = list_children(g_array_index(pids, pid_t, i), pids);

		for (unsigned int j = 0; j < children->len; j++) {
			pid_t child = g_array_index(children, pid_t, j);
			g_autofree char *stat = file_read_text("/proc/%d/stat", child);
			const char *state = proc_stat_field(stat, STAT_STATE);

			if (state && *state != 'Z' && proc_stat_started_at(stat) >= born_since)
				g_array_append_val(pids, child);
		}
	}
}
