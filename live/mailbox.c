#include "live/mailbox.h"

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

void mailbox_clear(struct mailbox *mailbox, GDestroyNotify free_letter)
{
	g_queue_clear_full(&mailbox->letters, free_letter);
	if (mailbox->fd >= 0)
		close(mailbox->fd);
}

void mailbox_post(struct mailbox *mailbox, void *letter)
{
	pthread_mutex_lock(&mailbox->lock);
	g_queue_push_tail(&mailbox->letters, letter);
	pthread_mutex_unlock(&mailbox->lock);
	mailbox_ring(mailbox);
}

void mailbox_ring(struct mailbox *mailbox)
{
	eventfd_write(mailbox->fd, 1);
}

void mailbox_hush(struct mailbox *mailbox)
{
	eventfd_t rings;

	eventfd_read(mailbox->fd, &rings);
}

GQueue mailbox_take(struct mailbox *mailbox)
{
	GQueue letters;

	mailbox_hush(mailbox);
	pthread_mutex_lock(&mailbox->lock);
	letters = mailbox->letters;
	g_queue_init(&mailbox->letters);
	pthread_mutex_unlock(&mailbox->lock);
	return letters;
}
