#include "mmap_ring/sys/tracefs.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

/*
 * Before 2.36, glibc has neither fsopen() nor its flags. From then on, the two headers can clash.
 */
#ifndef FSOPEN_CLOEXEC
#include <linux/mount.h>
#endif

#define MOUNT_POINT "/sys/kernel/tracing"
#define DIRECTORY_FLAGS (O_RDONLY | O_DIRECTORY | O_CLOEXEC)
#define FILE_BYTES_MAX (16 << 20)

/* Refuses an empty mount point. Returns a descriptor or -errno, like the functions below. */
static int open_top(const char *root, const char *path)
{
	g_autofree char *full = g_strconcat(root, path, NULL);
	SCOPED_FD int top = open(full, DIRECTORY_FLAGS);

	if (top < 0 || faccessat(top, "events", X_OK, AT_EACCESS))
		return -errno;
	/* mode=755 opens the directories to all, but not the files in them. */
	if (faccessat(top, "available_events", R_OK, AT_EACCESS) && errno == EACCES)
		return -EACCES;
	return fd_steal(&top);
}

/* Goes by the mount table, since a mere look into debugfs's tracing/ mounts tracefs there. */
static int open_mounted(const struct kernel *kernel)
{
	g_autofree char *table = kernel_read_file(kernel, "/proc/self/mounts");
	g_auto(GStrv) lines = g_strsplit(table ?: "", "\n", 0);
	int top = open_top(kernel->root, MOUNT_POINT);

	for (char **line = lines; top < 0 && *line; line++) {
		g_auto(GStrv) words = g_strsplit(*line, " ", 4);

		if (g_strv_length(words) == 4 && !strcmp(words[2], "tracefs")) {
			g_autofree char *path = g_strcompress(words[1]);

			top = open_top(kernel->root, path);
		}
	}
	return top;
}

/* Since Linux 5.2, a mount need not be attached anywhere. */
static int open_detached(void)
{
	SCOPED_FD int context = syscall(__NR_fsopen, "tracefs", FSOPEN_CLOEXEC);
	SCOPED_FD int mounted = -1;
	int top;

	if (context < 0 || syscall(__NR_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		return -errno;
	mounted = syscall(__NR_fsmount, context, FSMOUNT_CLOEXEC, 0);
	top = mounted < 0 ? -1 : openat(mounted, ".", DIRECTORY_FLAGS);
	return top < 0 ? -errno : top;
}

/* The namespace ends with the thread. Unless it is private, its mounts propagate back. */
static void *mount_in_own_namespace(void *top)
{
	if (unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) ||
	    mount("tracefs", MOUNT_POINT, "tracefs", 0, NULL))
		*(int *)top = -errno;
	else
		*(int *)top = open_top("", MOUNT_POINT);
	return NULL;
}

static int open_unmounted(void)
{
	int top = open_detached();
	GThread *thread;

	if (top < 0 && (thread = g_thread_try_new("tracefs", mount_in_own_namespace, &top, NULL)))
		g_thread_join(thread);
	return top;
}

static void explain(int mounted_code, int code, GError **error)
{
	if (mounted_code == EACCES)
		errno_error(error, EACCES,
			    "no permission to read tracefs; run as root, or have root run "
			    "'mount -o remount,mode=750,gid=GROUP " MOUNT_POINT "'");
	else if (code == EPERM || code == EACCES)
		errno_error(error, code,
			    "tracefs is not mounted, and mounting it needs CAP_SYS_ADMIN; run as "
			    "root, or have root run 'mount -t tracefs tracefs " MOUNT_POINT "'");
	else if (code == ENODEV || code == ENOENT)
		errno_error(error, code,
			    "this kernel has no tracefs; it needs CONFIG_EVENT_TRACING");
	else
		errno_error(error, code, "cannot reach tracefs: %s", g_strerror(code));
}

int tracefs_open(const struct kernel *kernel, GError **error)
{
	int mounted = open_mounted(kernel);
	/* A test's fake kernel has only what is under its root. */
	int top = mounted >= 0 || *kernel->root ? mounted : open_unmounted();

	if (top >= 0)
		return top;
	explain(-mounted, -top, error);
	return -1;
}

char *tracefs_read_file(int tracefs, const char *format, ...)
{
	g_autoptr(GString) text = g_string_new(NULL);
	g_autofree char *path = NULL;
	SCOPED_FD int fd = -1;
	va_list arguments;

	va_start(arguments, format);
	path = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	fd = openat(tracefs, path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return NULL;
	while (text->len < FILE_BYTES_MAX) {
		char buffer[4096];
		ssize_t count = read(fd, buffer, sizeof(buffer));

		if (count <= 0)
			return count ? NULL : g_string_free(g_steal_pointer(&text), false);
		g_string_append_len(text, buffer, count);
	}
	errno = EFBIG;
	return NULL;
}
