#include "symbols/fs/container_roots.h"

#include <fcntl.h>
#include <glib.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

#include "config/base/clock.h"
#include "symbols/fs/open_in_root.h"

#define ROOTS_MAX 256
#define KEPT_AFTER_LAST_PROCESS (2 * G_TIME_SPAN_SECOND)
/* The pause after a scan is this many times the scan's CPU time. */
#define SCAN_PAUSE_FACTOR 200
#define RECHECK_INTERVAL G_TIME_SPAN_SECOND
#define HUNG_RECHECK_INTERVAL (30 * G_TIME_SPAN_SECOND)

/* An atomic GRcBox. */
struct container_root {
	ino_t namespace;
	char *directory;
	int namespace_fd;
	_Atomic pid_t member; /* a process that has this root, or 0 */
	_Atomic int64_t seen_at;
	_Atomic int64_t ask_at; /* until then, `hung` is taken as valid */
	atomic_bool hung;
};

struct container_roots {
	ino_t own_namespace;
	pthread_mutex_t scan_lock;
	int64_t scanned_at;
	int64_t next_scan;

	pthread_mutex_t lock; /* never held while reading /proc */
	pthread_cond_t closed;
	GPtrArray *all;
	pthread_t reaper;
	bool has_reaper;
	bool closing;
};

static void root_clear(void *data)
{
	struct container_root *root = data;

	if (root->namespace_fd >= 0)
		close(root->namespace_fd);
	g_free(root->directory);
}

static void root_release(void *root)
{
	g_atomic_rc_box_release_full(root, root_clear);
}

/* Neither call touches the root's file system, which may hang. NULL if the process is gone. */
static char *identify(pid_t pid, ino_t *namespace)
{
	g_autofree char *namespace_link = g_strdup_printf("/proc/%d/ns/mnt", pid);
	g_autofree char *root_link = g_strdup_printf("/proc/%d/root", pid);
	struct stat status;

	if (stat(namespace_link, &status))
		return NULL;
	*namespace = status.st_ino;
	return g_file_read_link(root_link, NULL);
}

static bool member_is_alive(const struct container_root *root)
{
	ino_t namespace = 0;
	g_autofree char *directory = identify(root->member, &namespace);

	return directory && namespace == root->namespace && !strcmp(directory, root->directory);
}

struct container_roots *container_roots_new(void)
{
	struct container_roots *roots = g_new0(struct container_roots, 1);
	struct stat status;

	if (!stat("/proc/self/ns/mnt", &status))
		roots->own_namespace = status.st_ino;
	pthread_mutex_init(&roots->scan_lock, NULL);
	pthread_mutex_init(&roots->lock, NULL);
	pthread_cond_init(&roots->closed, NULL);
	roots->all = g_ptr_array_new_with_free_func(root_release);
	return roots;
}

void container_roots_free(struct container_roots *roots)
{
	pthread_mutex_lock(&roots->lock);
	roots->closing = true;
	pthread_cond_signal(&roots->closed);
	pthread_mutex_unlock(&roots->lock);
	if (roots->has_reaper)
		pthread_join(roots->reaper, NULL);
	g_ptr_array_unref(roots->all);
	g_free(roots);
}

static GPtrArray *snapshot(struct container_roots *roots)
{
	GPtrArray *copy = g_ptr_array_new_with_free_func(root_release);

	pthread_mutex_lock(&roots->lock);
	for (size_t i = 0; i < roots->all->len; i++)
		g_ptr_array_add(copy, g_atomic_rc_box_acquire(roots->all->pdata[i]));
	pthread_mutex_unlock(&roots->lock);
	return copy;
}

static void drop_unused(struct container_roots *roots)
{
	g_autoptr(GPtrArray) all = snapshot(roots);
	int64_t now = g_get_monotonic_time();
	bool member_lost = false;

	for (size_t i = 0; i < all->len; i++) {
		struct container_root *root = all->pdata[i];

		if (member_is_alive(root)) {
			root->seen_at = now;
		} else if (atomic_exchange(&root->member, 0)) {
			member_lost = true;
		} else if (now > root->seen_at + KEPT_AFTER_LAST_PROCESS) {
			pthread_mutex_lock(&roots->lock);
			g_ptr_array_remove(roots->all, root);
			pthread_mutex_unlock(&roots->lock);
		}
	}
	if (member_lost)
		container_roots_scan(roots);
}

/* Returns false when it is time to end. */
static bool reaper_sleep(struct container_roots *roots)
{
	struct timespec deadline = clock_deadline(clock_now() + NSEC_PER_SEC);
	bool closing;

	pthread_mutex_lock(&roots->lock);
	if (!roots->closing)
		pthread_cond_clockwait(&roots->closed, &roots->lock, CLOCK_MONOTONIC, &deadline);
	closing = roots->closing;
	pthread_mutex_unlock(&roots->lock);
	return !closing;
}

static void *reaper_run(void *roots)
{
	pthread_setname_np(pthread_self(), "ktop-roots");
	while (reaper_sleep(roots))
		drop_unused(roots);
	return NULL;
}

static gboolean is_same_root(const void *left, const void *right)
{
	const struct container_root *a = left, *b = right;

	return a->namespace == b->namespace && !strcmp(a->directory, b->directory);
}

/* Under the lock. Returns whether the root was known. */
static bool refresh(struct container_roots *roots, const struct container_root *seen)
{
	struct container_root *root;
	unsigned int index;
	pid_t none = 0;

	if (!g_ptr_array_find_with_equal_func(roots->all, seen, is_same_root, &index))
		return false;
	root = roots->all->pdata[index];
	root->seen_at = seen->seen_at;
	atomic_compare_exchange_strong(&root->member, &none, seen->member);
	return true;
}

static void add(struct container_roots *roots, struct container_root *root)
{
	g_autofree char *link = g_strdup_printf("/proc/%d/ns/mnt", root->member);
	struct stat status;

	root->namespace_fd = open(link, O_RDONLY | O_CLOEXEC);
	if (root->namespace_fd < 0 || fstat(root->namespace_fd, &status) ||
	    status.st_ino != root->namespace)
		return;
	pthread_mutex_lock(&roots->lock);
	if (!roots->has_reaper)
		roots->has_reaper = !pthread_create(&roots->reaper, NULL, reaper_run, roots);
	if (roots->has_reaper && !refresh(roots, root) && roots->all->len < ROOTS_MAX)
		g_ptr_array_add(roots->all, g_atomic_rc_box_acquire(root));
	pthread_mutex_unlock(&roots->lock);
}

void container_roots_note(struct container_roots *roots, pid_t pid)
{
	ino_t namespace = 0;
	g_autofree char *directory = roots ? identify(pid, &namespace) : NULL;
	struct container_root *root;
	bool known;

	if (!directory || (namespace == roots->own_namespace && !strcmp(directory, "/")))
		return;
	root = g_atomic_rc_box_new(struct container_root);
	*root = (struct container_root){ .namespace = namespace,
					 .directory = g_steal_pointer(&directory),
					 .namespace_fd = -1,
					 .member = pid,
					 .seen_at = g_get_monotonic_time() };
	pthread_mutex_lock(&roots->lock);
	known = refresh(roots, root);
	pthread_mutex_unlock(&roots->lock);
	if (!known)
		add(roots, root);
	root_release(root);
}

static int64_t thread_microseconds(void)
{
	return clock_read(CLOCK_THREAD_CPUTIME_ID) / 1000;
}

static void note_all(struct container_roots *roots)
{
	g_autoptr(GDir) processes = g_dir_open("/proc", 0, NULL);
	const char *name;

	while (processes && (name = g_dir_read_name(processes)))
		if (g_ascii_isdigit(name[0]))
			container_roots_note(roots, strtol(name, NULL, 10));
}

bool container_roots_scan(struct container_roots *roots)
{
	int64_t asked_at = g_get_monotonic_time(), before = thread_microseconds();
	bool fresh;

	if (!roots)
		return false;
	pthread_mutex_lock(&roots->scan_lock);
	if (asked_at >= roots->next_scan) {
		note_all(roots);
		roots->scanned_at = g_get_monotonic_time();
		roots->next_scan = asked_at + SCAN_PAUSE_FACTOR * (thread_microseconds() - before);
	}
	/* Another worker's scan serves as well, if we waited for it. */
	fresh = roots->scanned_at >= asked_at;
	pthread_mutex_unlock(&roots->scan_lock);
	return fresh;
}

static int open_root(const struct container_roots *roots, const struct container_root *root)
{
	if (member_is_alive(root))
		return root_of_task(root->member);
	if (root->namespace == roots->own_namespace)
		return root_of_path(root->directory);
	return root_of_namespace(root->namespace_fd, root->directory);
}

/* These roots are searched for other programs' files, so one that hangs must not block that. */
static int open_if_alive(const struct container_roots *roots, struct container_root *root)
{
	int64_t now = g_get_monotonic_time();
	int fd = root->hung && now < root->ask_at ? -1 : open_root(roots, root);

	if (fd < 0 || now < root->ask_at)
		return fd;
	root->hung = !root_is_responsive(fd);
	root->ask_at = now + (root->hung ? HUNG_RECHECK_INTERVAL : RECHECK_INTERVAL);
	if (!root->hung)
		return fd;
	close(fd);
	return -1;
}

bool container_roots_try(struct container_roots *roots, bool (*attempt)(int root, void *context),
			 void *context)
{
	g_autoptr(GPtrArray) all = roots ? snapshot(roots) : NULL;

	/* The newest first: they are the ones that come and go. */
	for (size_t i = all ? all->len : 0; i--;) {
		int root = open_if_alive(roots, all->pdata[i]);

		if (root >= 0 && attempt(root, context))
			return true;
	}
	return false;
}
