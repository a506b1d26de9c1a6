#include "symbols/files/known_roots.h"

#include <fcntl.h>
#include <glib.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

#include "config/clock.h"
#include "symbols/files/root.h"

#define ROOTS_MAX 256
#define KEPT_AFTER_LAST_PROCESS (2 * G_TIME_SPAN_SECOND)
/* After a scan comes a pause this many times as long. */
#define SCAN_PAUSE_FACTOR 200
#define ANSWER_KEPT G_TIME_SPAN_SECOND
#define SILENCE_KEPT (30 * G_TIME_SPAN_SECOND)

/* An atomic GRcBox. */
struct known_root {
	ino_t namespace;
	char *directory;
	int namespace_fd;
	_Atomic pid_t witness; /* a process that has this root, or 0 */
	_Atomic int64_t seen_at;
	_Atomic int64_t ask_at; /* until then, `silent` holds */
	atomic_bool silent;
};

struct known_roots {
	ino_t own_namespace;
	pthread_mutex_t scan_lock;
	int64_t scanned_at;
	int64_t next_scan;

	pthread_mutex_t lock; /* never held across a look into /proc */
	pthread_cond_t closed;
	GPtrArray *all;
	pthread_t keeper;
	bool has_keeper;
	bool closing;
};

static void root_clear(void *data)
{
	struct known_root *root = data;

	if (root->namespace_fd >= 0)
		close(root->namespace_fd);
	g_free(root->directory);
}

static void root_release(void *root)
{
	g_atomic_rc_box_release_full(root, root_clear);
}

/* Neither look touches the root's file system, which may hang. NULL if the process is gone. */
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

static bool is_witnessed(const struct known_root *root)
{
	ino_t namespace = 0;
	g_autofree char *directory = identify(root->witness, &namespace);

	return directory && namespace == root->namespace && !strcmp(directory, root->directory);
}

struct known_roots *known_roots_new(void)
{
	struct known_roots *roots = g_new0(struct known_roots, 1);
	struct stat status;

	if (!stat("/proc/self/ns/mnt", &status))
		roots->own_namespace = status.st_ino;
	pthread_mutex_init(&roots->scan_lock, NULL);
	pthread_mutex_init(&roots->lock, NULL);
	pthread_cond_init(&roots->closed, NULL);
	roots->all = g_ptr_array_new_with_free_func(root_release);
	return roots;
}

void known_roots_free(struct known_roots *roots)
{
	pthread_mutex_lock(&roots->lock);
	roots->closing = true;
	pthread_cond_signal(&roots->closed);
	pthread_mutex_unlock(&roots->lock);
	if (roots->has_keeper)
		pthread_join(roots->keeper, NULL);
	g_ptr_array_unref(roots->all);
	g_free(roots);
}

static GPtrArray *snapshot(struct known_roots *roots)
{
	GPtrArray *copy = g_ptr_array_new_with_free_func(root_release);

	pthread_mutex_lock(&roots->lock);
	for (size_t i = 0; i < roots->all->len; i++)
		g_ptr_array_add(copy, g_atomic_rc_box_acquire(roots->all->pdata[i]));
	pthread_mutex_unlock(&roots->lock);
	return copy;
}

static void drop_deserted(struct known_roots *roots)
{
	g_autoptr(GPtrArray) all = snapshot(roots);
	int64_t now = g_get_monotonic_time();
	bool witness_lost = false;

	for (size_t i = 0; i < all->len; i++) {
		struct known_root *root = all->pdata[i];

		if (is_witnessed(root)) {
			root->seen_at = now;
		} else if (atomic_exchange(&root->witness, 0)) {
			witness_lost = true;
		} else if (now > root->seen_at + KEPT_AFTER_LAST_PROCESS) {
			pthread_mutex_lock(&roots->lock);
			g_ptr_array_remove(roots->all, root);
			pthread_mutex_unlock(&roots->lock);
		}
	}
	if (witness_lost)
		known_roots_scan(roots);
}

/* Returns false when it is time to end. */
static bool rest(struct known_roots *roots)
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

static void *keep(void *roots)
{
	pthread_setname_np(pthread_self(), "ktop-roots");
	while (rest(roots))
		drop_deserted(roots);
	return NULL;
}

static gboolean is_same_root(const void *left, const void *right)
{
	const struct known_root *a = left, *b = right;

	return a->namespace == b->namespace && !strcmp(a->directory, b->directory);
}

/* Under the lock. Returns whether the root was known. */
static bool refresh(struct known_roots *roots, const struct known_root *seen)
{
	struct known_root *root;
	unsigned int index;
	pid_t none = 0;

	if (!g_ptr_array_find_with_equal_func(roots->all, seen, is_same_root, &index))
		return false;
	root = roots->all->pdata[index];
	root->seen_at = seen->seen_at;
	atomic_compare_exchange_strong(&root->witness, &none, seen->witness);
	return true;
}

static void add(struct known_roots *roots, struct known_root *root)
{
	g_autofree char *link = g_strdup_printf("/proc/%d/ns/mnt", root->witness);
	struct stat status;

	root->namespace_fd = open(link, O_RDONLY | O_CLOEXEC);
	if (root->namespace_fd < 0 || fstat(root->namespace_fd, &status) ||
	    status.st_ino != root->namespace)
		return;
	pthread_mutex_lock(&roots->lock);
	if (!roots->has_keeper)
		roots->has_keeper = !pthread_create(&roots->keeper, NULL, keep, roots);
	if (roots->has_keeper && !refresh(roots, root) && roots->all->len < ROOTS_MAX)
		g_ptr_array_add(roots->all, g_atomic_rc_box_acquire(root));
	pthread_mutex_unlock(&roots->lock);
}

void known_roots_note(struct known_roots *roots, pid_t pid)
{
	ino_t namespace = 0;
	g_autofree char *directory = roots ? identify(pid, &namespace) : NULL;
	struct known_root *root;
	bool known;

	if (!directory || (namespace == roots->own_namespace && !strcmp(directory, "/")))
		return;
	root = g_atomic_rc_box_new(struct known_root);
	*root = (struct known_root){ .namespace = namespace,
				     .directory = g_steal_pointer(&directory),
				     .namespace_fd = -1,
				     .witness = pid,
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

static void note_all(struct known_roots *roots)
{
	g_autoptr(GDir) processes = g_dir_open("/proc", 0, NULL);
	const char *name;

	while (processes && (name = g_dir_read_name(processes)))
		if (g_ascii_isdigit(name[0]))
			known_roots_note(roots, strtol(name, NULL, 10));
}

bool known_roots_scan(struct known_roots *roots)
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
	/* Another loader's scan serves as well, if we waited for it. */
	fresh = roots->scanned_at >= asked_at;
	pthread_mutex_unlock(&roots->scan_lock);
	return fresh;
}

static int open_root(const struct known_roots *roots, const struct known_root *root)
{
	if (is_witnessed(root))
		return root_of_task(root->witness);
	if (root->namespace == roots->own_namespace)
		return root_of_path(root->directory);
	return root_of_namespace(root->namespace_fd, root->directory);
}

/* These roots are searched for other programs' files, which one that hangs must not hold up. */
static int open_if_alive(const struct known_roots *roots, struct known_root *root)
{
	int64_t now = g_get_monotonic_time();
	int fd = root->silent && now < root->ask_at ? -1 : open_root(roots, root);

	if (fd < 0 || now < root->ask_at)
		return fd;
	root->silent = !root_answers(fd);
	root->ask_at = now + (root->silent ? SILENCE_KEPT : ANSWER_KEPT);
	if (!root->silent)
		return fd;
	close(fd);
	return -1;
}

bool known_roots_try(struct known_roots *roots, bool (*attempt)(int root, void *context),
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
