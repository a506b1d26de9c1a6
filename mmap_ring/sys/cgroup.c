#include "mmap_ring/sys/cgroup.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

/* A line is: ID PARENT DEVICE ROOT MOUNT_POINT OPTIONS [TAG...] - TYPE SOURCE OPTIONS */
static struct cgroup_hierarchy hierarchy_of(const char *line, const char *type, const char *option)
{
	const char *dash = strstr(line, " - ");
	g_auto(GStrv) mount = g_strsplit(line, " ", 6);
	g_auto(GStrv) system = g_strsplit_set(dash ? dash + 3 : "", " ,", 0);

	if (g_strv_length(mount) < 6 || g_strv_length(system) < 3 || strcmp(system[0], type))
		return (struct cgroup_hierarchy){};
	if (option && !g_strv_contains((const char *const *)system + 2, option))
		return (struct cgroup_hierarchy){};
	return (struct cgroup_hierarchy){ g_strcompress(mount[4]), g_strcompress(mount[3]),
					  !strcmp(type, "cgroup") };
}

static char **read_mounts(const struct kernel *kernel)
{
	g_autofree char *text = kernel_read_file(kernel, "/proc/self/mountinfo");

	return g_strsplit(text ?: "", "\n", 0);
}

/* A controller is in the unified hierarchy unless one of version 1 has claimed it. */
struct cgroup_hierarchy cgroup_hierarchy_find(const struct kernel *kernel, const char *controller)
{
	g_auto(GStrv) lines = read_mounts(kernel);
	struct cgroup_hierarchy found = {};

	for (char **line = lines; controller && *line && !found.mount; line++)
		found = hierarchy_of(*line, "cgroup", controller);
	for (char **line = lines; *line && !found.mount; line++)
		found = hierarchy_of(*line, "cgroup2", NULL);
	return found;
}

void cgroup_hierarchy_clear(struct cgroup_hierarchy *hierarchy)
{
	g_free(hierarchy->mount);
	g_free(hierarchy->top);
}

/* A cgroup outside our namespace has a path that starts with "/..". */
char *cgroup_folder(const struct cgroup_hierarchy *hierarchy, const char *path)
{
	if (!hierarchy->mount || !cgroup_is_within(path, hierarchy->top))
		return NULL;
	path += strcmp(hierarchy->top, "/") ? strlen(hierarchy->top) : 0;
	return cgroup_is_within(path, "/..") ? NULL : g_strconcat(hierarchy->mount, path, NULL);
}

char **cgroup_list_version_1(const struct kernel *kernel)
{
	g_auto(GStrv) lines = read_mounts(kernel);
	GPtrArray *mounts = g_ptr_array_new();

	for (char **line = lines; *line; line++) {
		struct cgroup_hierarchy found = hierarchy_of(*line, "cgroup", NULL);

		if (found.mount)
			g_ptr_array_add(mounts, found.mount);
		g_free(found.top);
	}
	g_ptr_array_add(mounts, NULL);
	return (char **)g_ptr_array_free(mounts, false);
}

char *cgroup_find_mount(const struct kernel *kernel)
{
	struct cgroup_hierarchy found = cgroup_hierarchy_find(kernel, "perf_event");

	g_free(found.top);
	return found.mount;
}

bool cgroup_path_to_parent(char *path)
{
	char *slash = strrchr(path, '/');

	if (!slash || !strcmp(path, "/"))
		return false;
	slash[slash == path] = '\0';
	return true;
}

bool cgroup_is_within(const char *path, const char *top)
{
	return !strcmp(top, "/") || (g_str_has_prefix(path, top) && strchr("/", path[strlen(top)]));
}

static const char *without_mount(const char *name, const char *mount)
{
	return mount && g_path_is_absolute(name) && cgroup_is_within(name, mount)
		       ? name + strlen(mount)
		       : name;
}

char *cgroup_path_of_name(const struct kernel *kernel, const char *name)
{
	g_autofree char *mount = cgroup_find_mount(kernel);
	g_autofree char *path = g_build_path("/", "/", without_mount(name, mount), NULL);

	return g_canonicalize_filename(path, "/");
}

int cgroup_open(const struct kernel *kernel, const char *name, GError **error)
{
	g_autofree char *mount = cgroup_find_mount(kernel);
	g_autofree char *path = NULL;
	int fd;

	if (!mount) {
		errno_error(
			error, ENOENT,
			"-G needs cgroup2, or a cgroup hierarchy with the perf_event controller, "
			"and neither is mounted");
		return -1;
	}
	path = g_build_path("/", "/", kernel->root, mount, without_mount(name, mount), NULL);
	fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0 && strchr(name, ','))
		errno_error(
			error, errno,
			"-G takes one cgroup, not '%s'; name their parent, and use --sort cgroup",
			name);
	else if (fd < 0 && errno == ENOENT && !strchr(name, '/'))
		errno_error(
			error, errno,
			"no cgroup, running systemd unit or container id is '%s'; name a folder "
			"under %s, or give a container's id and not its name",
			name, mount);
	else if (fd < 0)
		errno_error(error, errno, "cannot open the cgroup '%s': %s; name a folder under %s",
			    name, g_strerror(errno), mount);
	return fd;
}

/* A line is ID:CONTROLLERS:PATH, and that of the unified hierarchy names no controller. */
char *cgroup_path_by(const char *text, const char *controller)
{
	g_autofree char *copy = g_strdup(text);
	const char *unified = NULL;

	for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
		char *controllers;

		strsep(&line, ":");
		controllers = strsep(&line, ":");
		if (line && !*controllers)
			unified = line;
		while (line && controllers)
			if (!strcmp(strsep(&controllers, ","), controller))
				return g_strdup(line);
	}
	return g_strdup(unified);
}

char *cgroup_path_of_thread(const struct kernel *kernel, pid_t pid, pid_t tid)
{
	g_autofree char *text = kernel_read_file(kernel, "/proc/%d/task/%d/cgroup", pid, tid);

	return cgroup_path_by(text, "perf_event");
}
