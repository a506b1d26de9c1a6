#include "mmap_ring/sys/kernel_ops.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define THREAD_LISTINGS_MAX 4

static int or_errno(long result)
{
	return result < 0 ? -errno : (int)result;
}

static int linux_open_in_group(void *context G_GNUC_UNUSED, const struct perf_event_attr *attr,
			       pid_t pid, int cpu, int leader, unsigned long flags)
{
	/* On E2BIG the kernel writes to it. */
	struct perf_event_attr copy = *attr;

	return or_errno(syscall(SYS_perf_event_open, &copy, pid, cpu, leader,
				flags | PERF_FLAG_FD_CLOEXEC));
}

static int linux_open(void *context, const struct perf_event_attr *attr, pid_t pid, int cpu,
		      unsigned long flags)
{
	return linux_open_in_group(context, attr, pid, cpu, -1, flags);
}

static void linux_close(void *context G_GNUC_UNUSED, int fd)
{
	close(fd);
}

static int linux_ioctl(void *context G_GNUC_UNUSED, int fd, unsigned long request, long argument)
{
	return or_errno(ioctl(fd, request, argument));
}

static int linux_read(void *context G_GNUC_UNUSED, int fd, void *buffer, size_t size)
{
	return or_errno(read(fd, buffer, size));
}

static int linux_map(void *context G_GNUC_UNUSED, int fd, size_t size, void **memory)
{
	*memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	return *memory == MAP_FAILED ? -errno : 0;
}

static void linux_unmap(void *context G_GNUC_UNUSED, void *memory, size_t size)
{
	munmap(memory, size);
}

static int linux_file_limit(void *context G_GNUC_UNUSED, const struct rlimit *wanted,
			    struct rlimit *old)
{
	return or_errno(prlimit(0, RLIMIT_NOFILE, wanted, old));
}

const struct kernel kernel_linux = {
	.root = "",
	.open = linux_open,
	.close = linux_close,
	.ioctl = linux_ioctl,
	.read = linux_read,
	.map = linux_map,
	.unmap = linux_unmap,
	.file_limit = linux_file_limit,
	.open_in_group = linux_open_in_group,
};

G_GNUC_PRINTF(2, 0)
static char *path_under_root(const struct kernel *kernel, const char *format, va_list arguments)
{
	g_autofree char *path = g_strdup_vprintf(format, arguments);

	return g_strconcat(kernel->root, path, NULL);
}

char *kernel_read_file(const struct kernel *kernel, const char *format, ...)
{
	g_autofree char *path = NULL;
	va_list arguments;
	char *text;

	va_start(arguments, format);
	path = path_under_root(kernel, format, arguments);
	va_end(arguments);
	return g_file_get_contents(path, &text, NULL, NULL) ? text : NULL;
}

GDir *kernel_open_dir(const struct kernel *kernel, const char *format, ...)
{
	g_autofree char *path = NULL;
	va_list arguments;

	va_start(arguments, format);
	path = path_under_root(kernel, format, arguments);
	va_end(arguments);
	return g_dir_open(path, 0, NULL);
}

static GArray *read_ids(GDir *dir)
{
	GArray *ids = g_array_new(false, false, sizeof(int32_t));

	for (const char *name; dir && (name = g_dir_read_name(dir));) {
		int32_t id = strtol(name, NULL, 10);

		if (id > 0)
			g_array_append_val(ids, id);
	}
	return ids;
}

static void add_missing_ids(GArray *ids, const GArray *more)
{
	g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);

	for (size_t i = 0; i < ids->len; i++)
		g_hash_table_add(known, GINT_TO_POINTER(g_array_index(ids, int32_t, i)));
	for (size_t i = 0; i < more->len; i++)
		if (g_hash_table_add(known, GINT_TO_POINTER(g_array_index(more, int32_t, i))))
			g_array_append_val(ids, g_array_index(more, int32_t, i));
}

/*
 * If a thread exits while it is being listed, proc_task_readdir() resumes by position and passes
 * over living ones. So the list is read until it comes out the same twice.
 */
static GArray *read_thread_ids(GDir *dir)
{
	GArray *ids = read_ids(dir);
	g_autoptr(GArray) last = g_array_copy(ids);

	for (int listings = 1; ids->len && listings < THREAD_LISTINGS_MAX; listings++) {
		g_autoptr(GArray) before = last;

		g_dir_rewind(dir);
		last = read_ids(dir);
		if (!last->len || (last->len == before->len &&
				   !memcmp(last->data, before->data, last->len * sizeof(int32_t))))
			break;
		add_missing_ids(ids, last);
	}
	return ids;
}

GArray *kernel_list_ids(const struct kernel *kernel, const char *format, ...)
{
	g_autofree char *path = NULL;
	g_autoptr(GDir) dir = NULL;
	va_list arguments;

	va_start(arguments, format);
	path = path_under_root(kernel, format, arguments);
	va_end(arguments);
	dir = g_dir_open(path, 0, NULL);
	return g_str_has_suffix(path, "/task") ? read_thread_ids(dir) : read_ids(dir);
}

/*
 * The folder's owner is right even where its files are root's, at a tenth of the cost of `status`.
 */
uid_t kernel_user_of(const struct kernel *kernel, pid_t pid)
{
	g_autofree char *path = g_strdup_printf("%s/proc/%d", kernel->root, pid);
	struct stat folder;

	/* A process that ends during the call shows as root's. */
	if (stat(path, &folder) || (!folder.st_uid && access(path, F_OK)))
		return -1;
	return folder.st_uid;
}
