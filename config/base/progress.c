#include "config/base/progress.h"

#include <pthread.h>
#include <sys/eventfd.h>

#include "config/base/clock.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static GSList *active; /* newest first */
static int listener = -1;

struct progress *progress_begin(uint64_t total, const char *format, ...)
{
	struct progress *progress = g_new(struct progress, 1);
	va_list arguments;

	va_start(arguments, format);
	*progress = (struct progress){ 0, total, clock_ms(), g_strdup_vprintf(format, arguments) };
	va_end(arguments);

	pthread_mutex_lock(&lock);
	if (!active && listener >= 0)
		eventfd_write(listener, 1);
	active = g_slist_prepend(active, progress);
	pthread_mutex_unlock(&lock);
	return progress;
}

void progress_end(struct progress **progress)
{
	if (!*progress)
		return;
	pthread_mutex_lock(&lock);
	active = g_slist_remove(active, *progress);
	pthread_mutex_unlock(&lock);
	g_free((*progress)->what);
	g_clear_pointer(progress, g_free);
}

bool progress_is_active(void)
{
	bool is_active;

	pthread_mutex_lock(&lock);
	is_active = active;
	pthread_mutex_unlock(&lock);
	return is_active;
}

static char *describe(const struct progress *progress, int64_t lasted)
{
	uint64_t done = progress->done, total = progress->total;

	if (!total)
		return g_strdup_printf("%s: %d s", progress->what, (int)(lasted / 1000));
	return g_strdup_printf("%s: %d%%", progress->what,
			       (int)MIN(100 * (double)done / (double)total, 99));
}

char *progress_describe(int64_t least_ms)
{
	const int64_t now = clock_ms();
	char *text = NULL;

	pthread_mutex_lock(&lock);
	for (const GSList *link = active; link && !text; link = link->next) {
		const struct progress *progress = link->data;

		if (MAX(now - progress->began_at, 0) >= least_ms)
			text = describe(progress, now - progress->began_at);
	}
	pthread_mutex_unlock(&lock);
	return text;
}

void progress_set_listener(int fd)
{
	pthread_mutex_lock(&lock);
	listener = fd;
	pthread_mutex_unlock(&lock);
}
