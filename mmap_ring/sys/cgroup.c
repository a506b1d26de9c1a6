#include "mmap_ring/sys/cgroup.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

/* A line is: ID PARENT DEVICE ROOT MOUNT_POINT OPTIONS [TAG...] - TYPE SOURCE OPTIONS */
static char *mount_point_of(const char *line, const char *type, const char *option)
{
	const char *dash = strstr(line, " - ");
	g_auto(GStrv) mount = g_strsplit(line, " ", 6);
	g_auto(GStrv) system = g_strsplit_set(dash ? dash + 3 : "", " ,", 0);

	if (g_strv_length(mount) < 6 || g_strv_length(system) < 3 || strcmp(system[0], type))
		return NULL;
	if (option && !g_strv_contains((const char *const *)system + 2, option))
		return NULL;
	return g_strcompress(mount[4]);
}

static char *find_mount(char **lines, const char *type, const char *option)
{
	char *point = NULL;

	for (; *lines && !point; lines++)
		point = mount_point_of(*lines, type, option);
	return point;
}

/* The controller is in the unified hierarchy unless one of version 1 has claimed it. */
char *cgroup_find_mount(const struct kernel *kernel)
{
	g_autofree char *text = kernel_read_file(kernel, "/proc/self/mountinfo");
	g_auto(GStrv) lines = g_strsplit(text ?: "", "\n", 0);

	return find_mount(lines, "cgroup", "perf_event") ?: find_mount(lines, "cgroup2", NULL);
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
	else if (fd < 0)
		errno_error(error, errno, "cannot open the cgroup '%s': %s; name a folder under %s",
			    name, g_strerror(errno), mount);
	return fd;
}

/* A line is ID:CONTROLLERS:PATH, and that of the unified hierarchy names no controller. */
char *cgroup_path_of_thread(const struct kernel *kernel, pid_t pid, pid_t tid)
{
	g_autofree char *text = kernel_read_file(kernel, "/proc/%d/task/%d/cgroup", pid, tid);
	const char *unified = NULL;

	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		const char *controllers;

		strsep(&line, ":");
		controllers = strsep(&line, ":");
		if (line && strstr(controllers, "perf_event"))
			return g_strdup(line);
		if (line && !*controllers)
			unified = line;
	}
	return g_strdup(unified);
}
