/* A queue that passes objects from any thread to one thread that polls a descriptor. */
#pragma once

#include <glib.h>
#include <pthread.h>
#include <stdbool.h>

struct mailbox {
	int fd; /* readable after a post or a wake */
	pthread_mutex_t lock;
	GQueue messages;
};

bool mailbox_init(struct mailbox *mailbox, GError **error);
void mailbox_clear(struct mailbox *mailbox, GDestroyNotify free_message);

void mailbox_post(struct mailbox *mailbox, void *message);

/* Wakes the reader without a message. */
void mailbox_wake(struct mailbox *mailbox);

/* Makes the descriptor unreadable, and leaves the messages in the queue. */
void mailbox_clear_wake(struct mailbox *mailbox);

/* Takes all messages, oldest first, and makes the descriptor unreadable. */
GQueue mailbox_take(struct mailbox *mailbox);
