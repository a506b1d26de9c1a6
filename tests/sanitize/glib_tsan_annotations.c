/*
 * GLib's atomics are compiled without ThreadSanitizer, which therefore cannot see the order that
 * they give. The linker puts these before ktop's calls, to tell it. Unlike a suppression, that
 * leaves each of ktop's accesses checked. Only the build for `make test-tsan` has them.
 */
#include <glib.h>
#include <pthread.h>

#include "config/base/clock.h"

/* NOLINTBEGIN(bugprone-reserved-identifier): the names are the linker's and the sanitizer's. */
void __tsan_acquire(void *address);
void __tsan_release(void *address);
void AnnotateIgnoreWritesBegin(const char *file, int line);
void AnnotateIgnoreWritesEnd(const char *file, int line);

#define WRAPS(name) typeof(name) __wrap_##name, __real_##name

WRAPS(g_atomic_rc_box_release_full);
WRAPS(g_atomic_rc_box_release);
WRAPS(g_bytes_unref);
WRAPS(g_ptr_array_unref);
WRAPS(g_mutex_lock);
WRAPS(g_mutex_unlock);
WRAPS(g_async_queue_push);
WRAPS(g_async_queue_try_pop);
WRAPS(g_intern_string);
WRAPS(g_log_set_handler);
WRAPS(g_log_remove_handler);
WRAPS(pthread_clockjoin_np);

static __thread GDestroyNotify pending_clear;

static void clear_after_all_owners(void *box)
{
	__tsan_acquire(box);
	if (pending_clear)
		pending_clear(box);
}

void __wrap_g_atomic_rc_box_release_full(void *box, GDestroyNotify clear)
{
	pending_clear = clear;
	__tsan_release(box);
	__real_g_atomic_rc_box_release_full(box, clear_after_all_owners);
}

void __wrap_g_atomic_rc_box_release(void *box)
{
	__wrap_g_atomic_rc_box_release_full(box, NULL);
}

/* There is no hook for the last owner, so each takes itself for it. */
void __wrap_g_bytes_unref(GBytes *bytes)
{
	if (!bytes)
		return;
	__tsan_release(bytes);
	__tsan_acquire(bytes);
	__real_g_bytes_unref(bytes);
}

void __wrap_g_ptr_array_unref(GPtrArray *array)
{
	__tsan_release(array);
	__tsan_acquire(array);
	__real_g_ptr_array_unref(array);
}

void __wrap_g_mutex_lock(GMutex *mutex)
{
	__real_g_mutex_lock(mutex);
	__tsan_acquire(mutex);
}

void __wrap_g_mutex_unlock(GMutex *mutex)
{
	__tsan_release(mutex);
	__real_g_mutex_unlock(mutex);
}

void __wrap_g_async_queue_push(GAsyncQueue *queue, void *item)
{
	g_async_queue_lock(queue);
	g_async_queue_push_unlocked(queue, item);
	__tsan_release(queue);
	g_async_queue_unlock(queue);
}

void *__wrap_g_async_queue_try_pop(GAsyncQueue *queue)
{
	void *item;

	g_async_queue_lock(queue);
	__tsan_acquire(queue);
	item = g_async_queue_try_pop_unlocked(queue);
	g_async_queue_unlock(queue);
	return item;
}

/* Interned strings share blocks, under a lock of GLib's own. */
const char *__wrap_g_intern_string(const char *text)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

	pthread_mutex_lock(&lock);
	text = __real_g_intern_string(text);
	pthread_mutex_unlock(&lock);
	return text;
}

/* The list of log handlers has such a lock too. These two calls touch no memory of ktop's. */
guint __wrap_g_log_set_handler(const char *domain, GLogLevelFlags levels, GLogFunc handler,
			       void *context)
{
	guint id;

	AnnotateIgnoreWritesBegin(__FILE__, __LINE__);
	id = __real_g_log_set_handler(domain, levels, handler, context);
	AnnotateIgnoreWritesEnd(__FILE__, __LINE__);
	return id;
}

void __wrap_g_log_remove_handler(const char *domain, guint id)
{
	AnnotateIgnoreWritesBegin(__FILE__, __LINE__);
	__real_g_log_remove_handler(domain, id);
	AnnotateIgnoreWritesEnd(__FILE__, __LINE__);
}

/* Nor does it know this call, but it knows the older form. */
int __wrap_pthread_clockjoin_np(pthread_t thread, void **result, clockid_t clock,
				const struct timespec *deadline)
{
	struct timespec by_wall =
		clock_timespec(deadline->tv_sec * NSEC_PER_SEC + deadline->tv_nsec +
			       clock_read(CLOCK_REALTIME) - clock_read(clock));

	return pthread_timedjoin_np(thread, result, &by_wall);
}
/* NOLINTEND(bugprone-reserved-identifier) */
