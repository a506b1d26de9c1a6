#include "config/base/mailbox.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

bool mailbox_init(struct mailbox *mailbox, GError **error)
{
	*mailbox = (struct mailbox){
		.fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};
	if (mailbox->fd < 0)
		g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(errno),
			    "cannot make an eventfd: %s; raise `ulimit -n`", g_strerror(errno));
	return mailbox->fd >= 0;
}

void mailbox_clear(struct mailbox *mailbox, GDestroyNotify free_message)
{
	g_queue_clear_full(&mailbox->messages, free_message);
	if (mailbox->fd >= 0)
		close(mailbox->fd);
}

void mailbox_post(struct mailbox *mailbox, void *message)
{
	pthread_mutex_lock(&mailbox->lock);
	g_queue_push_tail(&mailbox->messages, message);
	pthread_mutex_unlock(&mailbox->lock);
	mailbox_wake(mailbox);
}

void mailbox_wake(struct mailbox *mailbox)
{
	eventfd_write(mailbox->fd, 1);
}

void mailbox_clear_wake(struct mailbox *mailbox)
{
	eventfd_t rings;

	eventfd_read(mailbox->fd, &rings);
}

GQueue mailbox_take(struct mailbox *mailbox)
{
	GQueue messages;

	mailbox_clear_wake(mailbox);
	pthread_mutex_lock(&mailbox->lock);
	messages = mailbox->messages;
	g_queue_init(&mailbox->messages);
	pthread_mutex_unlock(&mailbox->lock);
	return messages;
}
