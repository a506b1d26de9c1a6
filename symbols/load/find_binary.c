#include "symbols/load/find_binary.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "config/base/clock.h"
#include "config/base/fd.h"
#include "symbols/core/build_id.h"
#include "symbols/core/module_set.h"
#include "symbols/elf/archive_member.h"
#include "symbols/fs/hang_guard.h"
#include "symbols/fs/open_in_root.h"
#include "symbols/fs/perf_buildid_cache.h"

enum route {
	BY_MAPPING, /* the inode is pinned, so its number cannot have been reused */
	BY_PATH,
	BY_OTHER_ROOT, /* by path, in a root that the process may never have had */
	BY_COPY,       /* by path, in the copy of a recorded machine's files that --symfs names */
};

struct finder {
	const struct search_paths *paths;
	const struct module *module;
	int64_t mapped_at; /* microseconds since 1970 */
	struct elf_file *file;
	bool any_name; /* a mapped file counts though it has another path than the module */
	bool denied;
	bool too_large;
	bool hangs; /* the mapped file's file system hangs, so its path would too */
};

static bool is_own_root(enum route route)
{
	return route == BY_MAPPING || route == BY_PATH;
}

static bool device_matches(const struct elf_file *file, uint64_t device, enum route route)
{
	struct statfs system;

	/* overlayfs and btrfs report another device in stat() than in mappings. */
	return file->status.st_dev == device ||
	       (is_own_root(route) && !fstatfs(file->fd, &system) &&
		(system.f_type == OVERLAYFS_SUPER_MAGIC || system.f_type == BTRFS_SUPER_MAGIC));
}

static bool generation_matches(const struct elf_file *file, uint64_t expected)
{
	long generation = 0;

	return !expected || ioctl(file->fd, FS_IOC_GETVERSION, &generation) ||
	       (uint32_t)generation == (uint32_t)expected;
}

static bool happened_since(const struct timespec *stamp, int64_t since)
{
	int64_t now = g_get_real_time();

	/* A stamp from the future only shows that some clock was wrong. */
	if (stamp->tv_sec < 0 || stamp->tv_sec > now / G_USEC_PER_SEC)
		return false;
	return stamp->tv_sec * G_USEC_PER_SEC + stamp->tv_nsec / 1000 > since;
}

static bool is_the_file(const struct finder *finder, const struct elf_file *file, enum route route)
{
	const struct file_identity *identity = &finder->module->identity;

	if (identity->build_id_size)
		return elf_file_has_build_id(file, identity->build_id, identity->build_id_size);
	/* Nothing can prove a copy right, so the user's word counts. */
	if (file->status.st_ino != identity->inode ||
	    !device_matches(file, identity->device, route) ||
	    !generation_matches(file, identity->inode_generation))
		return route == BY_COPY;
	if (!happened_since(&file->status.st_ctim, finder->mapped_at))
		return true;
	/* ctime also changes when a mapped file is unlinked, or perf links one into its cache. */
	return (route == BY_MAPPING || file->status.st_nlink > 1) &&
	       !happened_since(&file->status.st_mtim, finder->mapped_at);
}

static bool is_accepted(const struct finder *finder)
{
	return !finder->paths->accepts ||
	       finder->paths->accepts(finder->file, finder->paths->context);
}

/* The identity is the archive's, and is checked before anything is searched for. */
static struct elf_file *open_member(struct finder *finder, int fd, enum route route)
{
	FS_HANG_GUARD(fs_device_of(fd));
	struct elf_file archive = { .fd = fd }, *member;

	if (fstat(fd, &archive.status) || !is_the_file(finder, &archive, route))
		return NULL;
	errno = 0;
	member = archive_member_open(fd, finder->module->identity.mapped_offset);
	finder->too_large |= !member && errno == EFBIG;
	return member;
}

static bool check(struct finder *finder, int fd, enum route route)
{
	bool may_be_archive = fd >= 0 && finder->module->identity.mapped_offset;
	SCOPED_FD int archive = may_be_archive ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1;

	finder->denied |= fd < 0 && is_own_root(route) && (errno == EACCES || errno == EPERM);
	finder->hangs |= fd < 0 && route == BY_MAPPING && errno == ETIMEDOUT;
	finder->file = elf_file_open(fd);
	finder->too_large |= !finder->file && fd >= 0 && errno == EFBIG;
	if (finder->file && !is_the_file(finder, finder->file, route))
		g_clear_pointer(&finder->file, elf_file_close);
	else if (!finder->file && archive >= 0)
		finder->file = open_member(finder, archive, route);
	if (finder->file && !is_accepted(finder))
		g_clear_pointer(&finder->file, elf_file_close);
	return finder->file;
}

/* The program, or a library that took the module's addresses, can have its build id. */
static bool may_lead_to_module(const struct finder *finder, const char *link)
{
	g_autofree char *target = NULL;

	if (finder->any_name || !finder->module->identity.build_id_size ||
	    !(target = g_file_read_link(link, NULL)))
		return true;
	if (g_str_has_suffix(target, PATH_DELETED))
		target[strlen(target) - strlen(PATH_DELETED)] = 0;
	/* The module's path starts at its process's root. */
	return g_str_has_suffix(target, finder->module->path);
}

static bool try_link(struct finder *finder, pid_t tid, const char *link)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/%s", tid, link);

	return may_lead_to_module(finder, path) &&
	       check(finder, root_open_direct(path), BY_MAPPING);
}

static bool try_mapping(struct finder *finder, pid_t tid, uint64_t start, uint64_t end)
{
	g_autofree char *link = g_strdup_printf("map_files/%" PRIx64 "-%" PRIx64, start, end);

	return try_link(finder, tid, link);
}

/* mprotect and munmap change a mapping's bounds without a perf record. */
static bool try_overlapping(struct finder *finder, const struct mapping_hint *hint)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/map_files", hint->tasks[0]);
	g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
	const char *name;

	while (directory && (name = g_dir_read_name(directory))) {
		char *dash;
		uint64_t start = strtoull(name, &dash, 16), end = strtoull(dash + 1, NULL, 16);

		if (start < hint->end && end > hint->start &&
		    try_mapping(finder, hint->tasks[0], start, end))
			return true;
	}
	return false;
}

/* Closes the root. */
static bool try_root(struct finder *finder, int root, enum route route)
{
	const char *path = finder->module->path, *inner;

	if (root < 0)
		return false;
	if (!finder->hangs && !check(finder, root_open(root, path), route) &&
	    (inner = root_inner_path(root, path)) != path)
		check(finder, root_open(root, inner), route);
	close(root);
	return finder->file;
}

static bool try_links(struct finder *finder, const struct mapping_hint *hint)
{
	for (size_t i = 0; i < 2; i++)
		if (try_mapping(finder, hint->tasks[i], hint->start, hint->end) ||
		    try_link(finder, hint->tasks[i], "exe"))
			return true;
	return false;
}

static bool try_renamed(struct finder *finder, const struct mapping_hint *hint)
{
	finder->any_name = true;
	return finder->module->identity.build_id_size && !finder->hangs &&
	       (try_links(finder, hint) || try_overlapping(finder, hint));
}

static bool try_tasks(struct finder *finder, const struct mapping_hint *hint)
{
	if (try_links(finder, hint))
		return true;
	for (size_t i = 0; i < MAPPING_HINT_TASKS && hint->tasks[i] > 0; i++)
		if (try_root(finder, root_of_task(hint->tasks[i]), BY_PATH))
			return true;
	return false;
}

static bool try_other_root(int root, void *finder)
{
	return try_root(finder, root, BY_OTHER_ROOT);
}

static bool try_container_roots(struct finder *finder, struct container_roots *roots)
{
	if (finder->hangs)
		return false;
	return container_roots_try(roots, try_other_root, finder) ||
	       (container_roots_scan(roots) && container_roots_try(roots, try_other_root, finder));
}

static bool try_perf_cache(struct finder *finder)
{
	const struct module *module = finder->module;
	g_autofree char *id =
		build_id_text(module->identity.build_id, module->identity.build_id_size);
	g_autofree char *path = perf_cache_path(id, module->kind == MODULE_VDSO ? "vdso" : "elf");
	g_autofree char *own = perf_cache_path_of(module->path, id);

	return check(finder, root_open_direct(own), BY_OTHER_ROOT) ||
	       check(finder, root_open_direct(path), BY_OTHER_ROOT);
}

static bool try_own_vdso(struct finder *finder)
{
	finder->file = finder->module->kind == MODULE_VDSO ? vdso_open() : NULL;
	if (finder->file && !is_the_file(finder, finder->file, BY_OTHER_ROOT))
		g_clear_pointer(&finder->file, elf_file_close);
	return finder->file;
}

struct elf_file *find_binary(const struct search_paths *paths, const struct module *module,
			     const struct mapping_hint *hint, enum name_status *reason)
{
	struct finder finder = { .paths = paths,
				 .module = module,
				 .mapped_at = module->mapped_at / 1000 };

	if (!paths->recorded)
		finder.mapped_at += g_get_real_time() - (int64_t)clock_now() / 1000;
	if (try_tasks(&finder, hint) || try_root(&finder, root_of_path("/"), BY_PATH) ||
	    try_overlapping(&finder, hint) ||
	    (paths->symfs && try_root(&finder, root_of_path(paths->symfs),
				      paths->recorded ? BY_COPY : BY_OTHER_ROOT)) ||
	    (paths->recorded
		     ? try_own_vdso(&finder) || try_perf_cache(&finder)
		     : try_container_roots(&finder, paths->roots) || try_renamed(&finder, hint)))
		return finder.file;
	*reason = finder.hangs	     ? NAME_LOADING
		  : finder.too_large ? NAME_TOO_LARGE
		  : finder.denied    ? NAME_FILE_DENIED
				     : NAME_FILE_GONE;
	return NULL;
}

int find_root(const struct mapping_hint *hint)
{
	int root = -1;

	for (size_t i = 0; root < 0 && i < MAPPING_HINT_TASKS && hint->tasks[i] > 0; i++)
		root = root_of_task(hint->tasks[i]);
	return root < 0 ? root_of_path("/") : root;
}
