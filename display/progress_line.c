#include "display/progress_line.h"

#include <sys/eventfd.h>
#include <sys/ioctl.h>

#include "config/base/cancel.h"
#include "config/base/fd.h"
#include "config/base/progress.h"
#include "display/signals.h"
#include "display/text/progress_text.h"

#define ERASE "\033[K"
#define WIDTH_DEFAULT 80

static struct {
	pthread_mutex_t lock;
	unsigned int pauses;
	char *shown; /* or NULL */

	pthread_t thread;
	int wake; /* -1 without the thread */
	atomic_bool closed;
} line = { .lock = PTHREAD_MUTEX_INITIALIZER, .wake = -1 };

/* A line that wraps cannot be erased. */
static char *describe(void)
{
	g_autoptr(GString) text = g_string_new("ktop: ");
	struct winsize size = {};

	ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
	return progress_text_append(text, (size.ws_col ?: WIDTH_DEFAULT) - (int)text->len - 1)
		       ? g_strdup(text->str)
		       : NULL;
}

static bool can_write(void)
{
	pid_t foreground = tcgetpgrp(STDERR_FILENO);

	return (foreground < 0 || foreground == getpgrp()) && stderr_has_room();
}

/* Under the lock. NULL erases the line. The cursor stays at its start. */
static void show(const char *progress)
{
	g_autofree char *text = NULL;

	if (!g_strcmp0(progress, line.shown) || !can_write())
		return;
	text = g_strconcat("\r", progress ?: "", ERASE "\r", NULL);
	(void)!write(STDERR_FILENO, text, strlen(text));
	g_free(line.shown);
	line.shown = g_strdup(progress);
}

static void *follow(void *unused G_GNUC_UNUSED)
{
	struct pollfd wake = { line.wake, POLLIN, 0 };

	while (!line.closed) {
		g_autofree char *progress = describe();
		eventfd_t count;

		pthread_mutex_lock(&line.lock);
		if (!line.pauses)
			show(progress);
		pthread_mutex_unlock(&line.lock);
		if (poll(&wake, 1, progress || progress_is_active() ? PROGRESS_EVERY_MS : -1) > 0)
			eventfd_read(line.wake, &count);
	}
	return NULL;
}

static void erase_for_good(void *unused G_GNUC_UNUSED)
{
	progress_line_pause();
}

void progress_line_open(void)
{
	if (!isatty(STDERR_FILENO) || g_str_equal(g_getenv("TERM") ?: "dumb", "dumb"))
		return;
	line.wake = eventfd(0, EFD_CLOEXEC);
	if (line.wake < 0)
		return;
	if (!signals_start_thread(&line.thread, "ktop-progress", follow, NULL, NULL)) {
		close(fd_steal(&line.wake));
		return;
	}
	progress_set_listener(line.wake);
	cancel_add_undo(erase_for_good, NULL);
}

void progress_line_close(void)
{
	if (line.wake < 0)
		return;
	progress_line_pause();
	progress_set_listener(-1);
	line.closed = true;
	eventfd_write(line.wake, 1);
	pthread_join(line.thread, NULL);
	close(fd_steal(&line.wake));
}

void progress_line_pause(void)
{
	pthread_mutex_lock(&line.lock);
	line.pauses++;
	show(NULL);
	pthread_mutex_unlock(&line.lock);
}

void progress_line_resume(void)
{
	pthread_mutex_lock(&line.lock);
	line.pauses--;
	pthread_mutex_unlock(&line.lock);
}
