#include "display/screen/terminal/messages.h"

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

struct messages {
	unsigned int handler;
	pthread_mutex_t lock;
	size_t count;
	struct message held[HELD_MAX];
};

static void hold(const char *domain G_GNUC_UNUSED, GLogLevelFlags level, const char *text,
		 void *context)
{
	struct messages *messages = context;

	pthread_mutex_lock(&messages->lock);
	if (messages->count < HELD_MAX)
		messages->held[messages->count++] = (struct message){ level, g_strdup(text) };
	pthread_mutex_unlock(&messages->lock);
}

struct messages *messages_hold(void)
{
	struct messages *messages = g_new0(struct messages, 1);

	pthread_mutex_init(&messages->lock, NULL);
	if (isatty(STDERR_FILENO))
		messages->handler = g_log_set_handler(NULL, HELD_LEVELS, hold, messages);
	return messages;
}

void messages_release(struct messages *messages)
{
	if (messages->handler)
		g_log_remove_handler(NULL, messages->handler);
	for (size_t i = 0; i < messages->count; i++) {
		g_log(NULL, messages->held[i].level, "%s", messages->held[i].text);
		g_free(messages->held[i].text);
	}
	pthread_mutex_destroy(&messages->lock);
	g_free(messages);
}
