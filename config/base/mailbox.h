/* A mailbox hands whole objects from any thread to one that polls. */
#pragma once

#include <glib.h>
#include <pthread.h>
#include <stdbool.h>

struct mailbox {
	int fd; /* readable after a post or a ring */
	pthread_mutex_t lock;
	GQueue messages;
};

bool mailbox_init(struct mailbox *mailbox, GError **error);
void mailbox_clear(struct mailbox *mailbox, GDestroyNotify free_message);

void mailbox_post(struct mailbox *mailbox, void *message);

/* Wakes the reader for news that is not a letter. */
void mailbox_wake(struct mailbox *mailbox);

/* Makes the descriptor unreadable, and leaves the letters. */
void mailbox_clear_wake(struct mailbox *mailbox);

/* Takes all letters, oldest first, and makes the descriptor unreadable. */
GQueue mailbox_take(struct mailbox *mailbox);
