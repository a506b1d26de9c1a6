#include "display/screen/terminal/deferred_stderr.h"

#include <glib.h>
#include <pthread.h>
#include <unistd.h>

#define HELD_MAX 1000
#define HELD_LEVELS \
	(G_LOG_LEVEL_WARNING | G_LOG_LEVEL_MESSAGE | G_LOG_LEVEL_INFO | G_LOG_LEVEL_DEBUG)

struct message {
	GLogLevelFlags level;
	char *text;
};

/*
 * A thread that the session had to leave behind may be inside hold() at any time, even once the
 * handler is removed. So this is never freed.
 */
static struct {
	unsigned int handler;
	pthread_mutex_t lock;
	size_t count;
	struct message held[HELD_MAX];
} messages = { .lock = PTHREAD_MUTEX_INITIALIZER };

static void hold(const char *domain G_GNUC_UNUSED, GLogLevelFlags level, const char *text,
		 void *unused G_GNUC_UNUSED)
{
	pthread_mutex_lock(&messages.lock);
	if (messages.count < HELD_MAX)
		messages.held[messages.count++] = (struct message){ level, g_strdup(text) };
	pthread_mutex_unlock(&messages.lock);
}

void deferred_stderr_begin(void)
{
	if (isatty(STDERR_FILENO))
		messages.handler = g_log_set_handler(NULL, HELD_LEVELS, hold, NULL);
}

void deferred_stderr_end(void)
{
	if (messages.handler)
		g_log_remove_handler(NULL, messages.handler);
	messages.handler = 0;
	pthread_mutex_lock(&messages.lock);
	for (size_t i = 0; i < messages.count; i++) {
		g_log(NULL, messages.held[i].level, "%s", messages.held[i].text);
		g_free(messages.held[i].text);
	}
	messages.count = 0;
	pthread_mutex_unlock(&messages.lock);
}
