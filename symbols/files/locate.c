#include "symbols/files/locate.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "config/clock.h"
#include "symbols/elf/build_id.h"
#include "symbols/elf/vdso.h"
#include "symbols/files/perf_cache.h"
#include "symbols/files/root.h"
#include "symbols/module_set.h"

enum route {
	BY_MAPPING, /* the inode is pinned, so its number cannot have been reused */
	BY_PATH,
	BY_STRANGER, /* by path, in a root that the process may never have had */
};

struct hunt {
	const struct places *places;
	const struct module *module;
	int64_t mapped_at; /* microseconds since 1970 */
	struct elf_file *file;
	bool any_name; /* a mapped file counts though it has another path than the module */
	bool denied;
	bool hangs; /* the mapped file's file system; its path would only lead there again */
};

static bool device_matches(const struct elf_file *file, uint64_t device, enum route route)
{
	struct statfs system;

	/* These two show stat() other devices than they show in mappings. */
	return file->status.st_dev == device ||
	       (route != BY_STRANGER && !fstatfs(file->fd, &system) &&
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

static bool is_the_file(const struct hunt *hunt, enum route route)
{
	const struct file_identity *identity = &hunt->module->identity;
	const struct elf_file *file = hunt->file;

	if (identity->build_id_size)
		return elf_file_has_build_id(file, identity->build_id, identity->build_id_size);
	if (file->status.st_ino != identity->inode ||
	    !device_matches(file, identity->device, route) ||
	    !generation_matches(file, identity->inode_generation))
		return false;
	if (!happened_since(&file->status.st_ctim, hunt->mapped_at))
		return true;
	/* ctime also changes when a mapped file is unlinked, or perf links one into its cache. */
	return (route == BY_MAPPING || file->status.st_nlink > 1) &&
	       !happened_since(&file->status.st_mtim, hunt->mapped_at);
}

static bool is_accepted(const struct hunt *hunt)
{
	return !hunt->places->accepts || hunt->places->accepts(hunt->file, hunt->places->context);
}

static bool check(struct hunt *hunt, int fd, enum route route)
{
	hunt->denied |= fd < 0 && route != BY_STRANGER && (errno == EACCES || errno == EPERM);
	hunt->hangs |= fd < 0 && route == BY_MAPPING && errno == ETIMEDOUT;
	hunt->file = elf_file_open(fd);
	if (hunt->file && !(is_the_file(hunt, route) && is_accepted(hunt)))
		g_clear_pointer(&hunt->file, elf_file_close);
	return hunt->file;
}

/* The program, or a library that took the module's addresses, can have its build id. */
static bool may_lead_to_module(const struct hunt *hunt, const char *link)
{
	g_autofree char *target = NULL;

	if (hunt->any_name || !hunt->module->identity.build_id_size ||
	    !(target = g_file_read_link(link, NULL)))
		return true;
	if (g_str_has_suffix(target, PATH_DELETED))
		target[strlen(target) - strlen(PATH_DELETED)] = 0;
	/* The module's path starts at its process's root. */
	return g_str_has_suffix(target, hunt->module->path);
}

static bool try_link(struct hunt *hunt, pid_t tid, const char *link)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/%s", tid, link);

	return may_lead_to_module(hunt, path) && check(hunt, root_open_direct(path), BY_MAPPING);
}

static bool try_mapping(struct hunt *hunt, pid_t tid, uint64_t start, uint64_t end)
{
	g_autofree char *link = g_strdup_printf("map_files/%" PRIx64 "-%" PRIx64, start, end);

	return try_link(hunt, tid, link);
}

/* mprotect and munmap move a mapping's bounds without a word. */
static bool try_overlapping(struct hunt *hunt, const struct sighting *sighting)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/map_files", sighting->tasks[0]);
	g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
	const char *name;

	while (directory && (name = g_dir_read_name(directory))) {
		char *dash;
		uint64_t start = strtoull(name, &dash, 16), end = strtoull(dash + 1, NULL, 16);

		if (start < sighting->end && end > sighting->start &&
		    try_mapping(hunt, sighting->tasks[0], start, end))
			return true;
	}
	return false;
}

/* Closes the root. */
static bool try_root(struct hunt *hunt, int root, enum route route)
{
	const char *path = hunt->module->path, *inner;

	if (root < 0)
		return false;
	if (!hunt->hangs && !check(hunt, root_open(root, path), route) &&
	    (inner = root_inner_path(root, path)) != path)
		check(hunt, root_open(root, inner), route);
	close(root);
	return hunt->file;
}

static bool try_links(struct hunt *hunt, const struct sighting *sighting)
{
	for (size_t i = 0; i < 2; i++)
		if (try_mapping(hunt, sighting->tasks[i], sighting->start, sighting->end) ||
		    try_link(hunt, sighting->tasks[i], "exe"))
			return true;
	return false;
}

static bool try_renamed(struct hunt *hunt, const struct sighting *sighting)
{
	hunt->any_name = true;
	return hunt->module->identity.build_id_size && !hunt->hangs &&
	       (try_links(hunt, sighting) || try_overlapping(hunt, sighting));
}

static bool try_tasks(struct hunt *hunt, const struct sighting *sighting)
{
	if (try_links(hunt, sighting))
		return true;
	for (size_t i = 0; i < SIGHTING_TASKS && sighting->tasks[i] > 0; i++)
		if (try_root(hunt, root_of_task(sighting->tasks[i]), BY_PATH))
			return true;
	return false;
}

static bool try_stranger(int root, void *hunt)
{
	return try_root(hunt, root, BY_STRANGER);
}

static bool try_known_roots(struct hunt *hunt, struct known_roots *roots)
{
	if (hunt->hangs)
		return false;
	return known_roots_try(roots, try_stranger, hunt) ||
	       (known_roots_scan(roots) && known_roots_try(roots, try_stranger, hunt));
}

static bool try_perf_cache(struct hunt *hunt)
{
	const struct module *module = hunt->module;
	g_autofree char *id =
		build_id_text(module->identity.build_id, module->identity.build_id_size);
	g_autofree char *path = perf_cache_path(id, module->kind == MODULE_VDSO ? "vdso" : "elf");
	g_autofree char *own = perf_cache_path_of(module->path, id);

	return check(hunt, root_open_direct(own), BY_STRANGER) ||
	       check(hunt, root_open_direct(path), BY_STRANGER);
}

static bool try_own_vdso(struct hunt *hunt)
{
	hunt->file = hunt->module->kind == MODULE_VDSO ? vdso_open() : NULL;
	if (hunt->file && !is_the_file(hunt, BY_STRANGER))
		g_clear_pointer(&hunt->file, elf_file_close);
	return hunt->file;
}

struct elf_file *locate_file(const struct places *places, const struct module *module,
			     const struct sighting *sighting, enum name_gap *gap)
{
	struct hunt hunt = { .places = places,
			     .module = module,
			     .mapped_at = module->mapped_at / 1000 };

	if (!places->recorded)
		hunt.mapped_at += g_get_real_time() - (int64_t)clock_now() / 1000;
	if (try_tasks(&hunt, sighting) || try_root(&hunt, root_of_path("/"), BY_PATH) ||
	    try_overlapping(&hunt, sighting) ||
	    (places->symfs && try_root(&hunt, root_of_path(places->symfs), BY_STRANGER)) ||
	    (places->recorded
		     ? try_own_vdso(&hunt) || try_perf_cache(&hunt)
		     : try_known_roots(&hunt, places->roots) || try_renamed(&hunt, sighting)))
		return hunt.file;
	*gap = hunt.hangs ? NAME_LOADING : hunt.denied ? NAME_FILE_DENIED : NAME_FILE_GONE;
	return NULL;
}

int locate_root(const struct sighting *sighting)
{
	int root = -1;

	for (size_t i = 0; root < 0 && i < SIGHTING_TASKS && sighting->tasks[i] > 0; i++)
		root = root_of_task(sighting->tasks[i]);
	return root < 0 ? root_of_path("/") : root;
}
