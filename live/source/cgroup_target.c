#include "live/source/cgroup_target.h"

#include <fts.h>
#include <unistd.h>

#include "config/base/compare.h"
#include "live/query/container_name.h"
#include "mmap_ring/sys/cgroup.h"

#define ID_PREFIX_MIN 4
#define MATCHES_SHOWN 4

static bool is_folder(const struct kernel *kernel, const char *folder)
{
	g_autofree char *path = g_strconcat(kernel->root, folder, NULL);

	return g_file_test(path, G_FILE_TEST_IS_DIR);
}

static bool is_named(const char *part, const char *name)
{
	static const char *const endings[] = { ".service", ".scope", ".slice" };
	g_autofree char *id = container_of_folder(part);
	size_t length = strlen(name);

	for (size_t i = 0; i < G_N_ELEMENTS(endings); i++)
		if (g_str_has_suffix(part, endings[i]) && g_str_has_prefix(part, name) &&
		    (!part[length] || !strcmp(part + length, endings[i])))
			return true;
	if (length >= ID_PREFIX_MIN && !name[strspn(name, "0123456789abcdef")])
		return id && g_str_has_prefix(id, name);
	return !g_strcmp0(id, name);
}

/* The folder and those below it; with a name, only the outermost that have it. */
static GPtrArray *list_folders(const struct kernel *kernel, const char *top, const char *name)
{
	GPtrArray *folders = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *path = g_strconcat(kernel->root, top, NULL);
	FTS *tree = fts_open((char *[]){ path, NULL },
			     FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT | FTS_XDEV, NULL);

	for (FTSENT *entry; tree && (entry = fts_read(tree));) {
		if (entry->fts_info != FTS_D || (name && !is_named(entry->fts_name, name)))
			continue;
		g_ptr_array_add(folders, g_strdup(entry->fts_path + strlen(kernel->root)));
		if (name)
			fts_set(tree, entry, FTS_SKIP);
	}
	if (tree)
		fts_close(tree);
	g_ptr_array_sort(folders, compare_strings);
	return folders;
}

/* A set of pids. */
static GHashTable *list_members(const struct kernel *kernel, const char *top)
{
	g_autoptr(GPtrArray) folders = list_folders(kernel, top, NULL);
	GHashTable *pids = g_hash_table_new(NULL, NULL);

	for (unsigned int i = 0; i < folders->len; i++) {
		g_autofree char *text =
			kernel_read_file(kernel, "%s/cgroup.procs", (char *)folders->pdata[i]);

		for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
			pid_t pid = (pid_t)strtol(line, NULL, 10);

			if (pid > 0)
				g_hash_table_add(pids, GINT_TO_POINTER(pid));
		}
	}
	return pids;
}

/* The lowest cgroup of perf_event's hierarchy that has them all; NULL if all have gone. */
static char *find_common_cgroup(const struct kernel *kernel, GHashTable *pids)
{
	GHashTableIter iterator;
	char *common = NULL;
	void *key;

	g_hash_table_iter_init(&iterator, pids);
	while (g_hash_table_iter_next(&iterator, &key, NULL)) {
		g_autofree char *path =
			cgroup_path_of_thread(kernel, GPOINTER_TO_INT(key), GPOINTER_TO_INT(key));

		common = common ?: g_strdup(path);
		while (path && !cgroup_is_within(path, common) && cgroup_path_to_parent(common))
			;
	}
	return common;
}

static gboolean is_in(void *pid, void *unused G_GNUC_UNUSED, void *pids)
{
	return g_hash_table_contains(pids, pid);
}

static gboolean is_absent(void *pid, void *unused, void *pids)
{
	return !is_in(pid, unused, pids);
}

/* Processes come and go meanwhile, so an outsider is one that stays while `folder` is listed. */
static bool has_outsiders(const struct kernel *kernel, const char *sampled, const char *folder)
{
	g_autoptr(GHashTable) others = list_members(kernel, sampled);
	g_autoptr(GHashTable) members = list_members(kernel, folder);
	g_autoptr(GHashTable) later = list_members(kernel, sampled);

	g_hash_table_foreach_remove(others, is_in, members);
	g_hash_table_foreach_remove(others, is_absent, later);
	return g_hash_table_size(others);
}

static void add_pid(void *key, void *unused G_GNUC_UNUSED, void *pids)
{
	pid_t pid = GPOINTER_TO_INT(key);

	if (pid != getpid())
		g_array_append_val((GArray *)pids, pid);
}

static void set_cgroup(struct target_settings *target, const char *name)
{
	g_free(target->cgroup);
	target->cgroup = g_strdup(name);
}

/* `path` is that of `folder` in its own hierarchy. `mount` may be NULL. */
static bool resolve_version_1(const struct kernel *kernel, const char *folder, const char *path,
			      const char *mount, struct target_settings *target, GError **error)
{
	g_autoptr(GHashTable) members = list_members(kernel, folder);
	g_autofree char *common = mount ? find_common_cgroup(kernel, members) : NULL;
	g_autoptr(GArray) pids = g_array_new(false, false, sizeof(pid_t));
	/* systemd and container runtimes use one path in all hierarchies. It outlasts a process. */
	bool mirrored = !common || cgroup_is_within(common, path);
	const char *const choices[] = { mirrored ? path : NULL, common };

	for (size_t i = 0; mount && i < G_N_ELEMENTS(choices); i++) {
		g_autofree char *twin = choices[i] ? g_strconcat(mount, choices[i], NULL) : NULL;

		if (twin && is_folder(kernel, twin) && !has_outsiders(kernel, twin, folder)) {
			set_cgroup(target, twin);
			return true;
		}
	}
	g_hash_table_foreach(members, add_pid, pids);
	if (!pids->len)
		return errno_error(error, ESRCH,
				   "the cgroup %s has no process, and the kernel cannot sample by "
				   "its hierarchy, which lacks the perf_event controller",
				   folder);
	g_message("the hierarchy of %s lacks the perf_event controller, so ktop follows the %u "
		  "process%s in it now, as -p would, and none that joins later",
		  folder, pids->len, pids->len == 1 ? "" : "es");
	set_cgroup(target, NULL);
	g_clear_pointer(&target->pids, g_array_unref);
	target->pids = g_steal_pointer(&pids);
	return true;
}

static bool refuse_several(const GPtrArray *folders, const char *name, GError **error)
{
	g_autoptr(GString) list = g_string_new(NULL);

	for (unsigned int i = 0; i < MIN(folders->len, MATCHES_SHOWN); i++)
		g_string_append_printf(list, "\n  %s", (char *)folders->pdata[i]);
	return errno_error(error, EINVAL, "'%s' names %u cgroups; give -G the folder of one:%s%s",
			   name, folders->len, list->str,
			   folders->len > MATCHES_SHOWN ? "\n  ..." : "");
}

/* The folders under `mount` that the name stands for. */
static GPtrArray *find_folders(const struct kernel *kernel, const char *mount, const char *name)
{
	g_autofree char *path = g_canonicalize_filename(name, "/");
	/* /sys/fs/cgroup/cpu is often a link to cpu,cpuacct. */
	g_autofree char *real = g_path_is_absolute(name) ? realpath(name, NULL) : NULL;
	g_autofree char *folder = cgroup_is_within(real ?: path, mount)
					  ? g_strdup(real ?: path)
					  : g_strconcat(mount, path, NULL);
	GPtrArray *folders;

	if (!is_folder(kernel, folder) && !strchr(name, '/'))
		return list_folders(kernel, mount, name);
	folders = g_ptr_array_new_with_free_func(g_free);
	if (is_folder(kernel, folder))
		g_ptr_array_add(folders, g_steal_pointer(&folder));
	return folders;
}

bool cgroup_target_resolve(const struct kernel *kernel, struct target_settings *target,
			   GError **error)
{
	g_autofree char *mount = target->cgroup ? cgroup_find_mount(kernel) : NULL;
	g_auto(GStrv) others = target->cgroup ? cgroup_list_version_1(kernel) : NULL;

	for (int i = mount ? -1 : 0; others && (i < 0 || others[i]); i++) {
		const char *top = i < 0 ? mount : others[i];
		g_autoptr(GPtrArray) folders = find_folders(kernel, top, target->cgroup);
		const char *folder = folders->len ? folders->pdata[0] : NULL;

		if (folders->len > 1)
			return refuse_several(folders, target->cgroup, error);
		if (folder && i >= 0)
			return resolve_version_1(kernel, folder,
						 folder[strlen(top)] ? folder + strlen(top) : "/",
						 mount, target, error);
		if (folder) {
			set_cgroup(target, folder);
			break;
		}
	}
	return true;
}
