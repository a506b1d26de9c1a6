#include "symbols/files/locate.h"

#include <inttypes.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "symbols/files/root.h"

enum route {
	BY_MAPPING, /* the inode is pinned, so its number cannot have been reused */
	BY_PATH,
};

static bool device_matches(const struct elf_file *file, uint64_t device)
{
	struct statfs system;

	/* These two show stat() other devices than they show in mappings. */
	return file->status.st_dev == device ||
	       (!fstatfs(file->fd, &system) &&
		(system.f_type == OVERLAYFS_SUPER_MAGIC || system.f_type == BTRFS_SUPER_MAGIC));
}

static bool generation_matches(const struct elf_file *file, uint64_t expected)
{
	long generation = 0;

	return !expected || ioctl(file->fd, FS_IOC_GETVERSION, &generation) ||
	       (uint32_t)generation == (uint32_t)expected;
}

static bool happened_since(const struct timespec *stamp, uint64_t monotonic)
{
	int64_t now = g_get_real_time();
	int64_t since = now - (g_get_monotonic_time() - (int64_t)(monotonic / 1000));

	/* A stamp from the future only shows that some clock was wrong. */
	if (stamp->tv_sec < 0 || stamp->tv_sec > now / G_USEC_PER_SEC)
		return false;
	return stamp->tv_sec * G_USEC_PER_SEC + stamp->tv_nsec / 1000 > since;
}

static bool is_the_file(const struct elf_file *file, const struct module *module, enum route route)
{
	const struct file_identity *identity = &module->identity;

	if (identity->build_id_size)
		return elf_file_has_build_id(file, identity->build_id, identity->build_id_size);
	if (file->status.st_ino != identity->inode || !device_matches(file, identity->device) ||
	    !generation_matches(file, identity->inode_generation))
		return false;
	/* Unlinking changes ctime too, and a file that is still mapped survives that. */
	return !happened_since(&file->status.st_ctim, module->mapped_at) ||
	       (route == BY_MAPPING && !happened_since(&file->status.st_mtim, module->mapped_at));
}

static struct elf_file *check(int fd, const struct module *module, enum route route)
{
	struct elf_file *file = elf_file_open(fd);

	if (file && !is_the_file(file, module, route))
		g_clear_pointer(&file, elf_file_close);
	return file;
}

static struct elf_file *try_link(const struct module *module, pid_t tid, const char *link)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/%s", tid, link);

	return check(root_open_direct(path), module, BY_MAPPING);
}

static struct elf_file *try_mapping(const struct module *module, pid_t tid, uint64_t start,
				    uint64_t end)
{
	g_autofree char *link = g_strdup_printf("map_files/%" PRIx64 "-%" PRIx64, start, end);

	return try_link(module, tid, link);
}

/* mprotect and munmap move a mapping's bounds without a word. */
static struct elf_file *try_overlapping(const struct module *module, pid_t tid,
					const struct sighting *sighting)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/map_files", tid);
	g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
	struct elf_file *file = NULL;
	const char *name;

	while (!file && directory && (name = g_dir_read_name(directory))) {
		char *dash;
		uint64_t start = strtoull(name, &dash, 16), end = strtoull(dash + 1, NULL, 16);

		if (start < sighting->end && end > sighting->start)
			file = try_mapping(module, tid, start, end);
	}
	return file;
}

static struct elf_file *try_root(const struct module *module, int root)
{
	struct elf_file *file;

	if (root < 0)
		return NULL;
	file = check(root_open(root, module->path), module, BY_PATH);
	close(root);
	return file;
}

struct elf_file *locate_file(const struct module *module, const struct sighting *sighting)
{
	struct elf_file *file = NULL;

	for (size_t i = 0; !file && i < 2; i++) {
		file = try_mapping(module, sighting->tasks[i], sighting->start, sighting->end);
		if (!file)
			file = try_link(module, sighting->tasks[i], "exe");
	}
	for (size_t i = 0; !file && i < SIGHTING_TASKS && sighting->tasks[i] > 0; i++)
		file = try_root(module, root_of_task(sighting->tasks[i]));
	if (!file)
		file = try_root(module, root_of_path("/"));
	return file ? file : try_overlapping(module, sighting->tasks[0], sighting);
}

int locate_root(const struct sighting *sighting)
{
	int root = -1;

	for (size_t i = 0; root < 0 && i < SIGHTING_TASKS && sighting->tasks[i] > 0; i++)
		root = root_of_task(sighting->tasks[i]);
	return root < 0 ? root_of_path("/") : root;
}
