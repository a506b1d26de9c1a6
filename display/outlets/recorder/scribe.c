#include "display/outlets/recorder/scribe.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <unistd.h>

#include "config/clock.h"
#include "display/outlets/recorder/folder.h"
#include "display/outlets/recorder/retention.h"
#include "live/mailbox.h"
#include "live/pprof/gzip.h"

/* Files grow old while a trigger has nothing to write. */
#define PRUNE_EVERY_MS 60000
/* What the start deletes is told once the first piece has had room made for it, or else by now. */
#define FIRST_PRUNE_MS 5000
#define MAX_TAKEN_NAMES 100

struct growing_file {
	struct gzip *gzip; /* NULL between files */
	struct file_name name;
	bool exists;
	uint64_t size; /* on disk */
	uint64_t unwritten;
};

struct scribe {
	struct mailbox inbox;
	struct mailbox outbox;
	GAsyncQueue *notices;
	pthread_t thread;
	bool running;
	atomic_bool stopping;

	/* The thread's own, once it runs. It may outlive the settings. */
	char *path;
	int folder;
	struct retention retention;
	struct growing_file file;
};

void piece_free(struct piece *piece)
{
	g_bytes_unref(piece->bytes);
	g_clear_error(&piece->failure);
	g_free(piece);
}

static void pass_notices(struct scribe *scribe)
{
	for (char *notice; (notice = g_queue_pop_head(&scribe->retention.notices));) {
		g_async_queue_push(scribe->notices, notice);
		mailbox_ring(&scribe->outbox);
	}
}

static bool remake_folder(struct scribe *scribe, GError **error)
{
	int folder = folder_open(scribe->path, error);

	if (folder < 0)
		return false;
	close(scribe->folder);
	scribe->folder = folder;
	scribe->file.exists = false;
	scribe->file.size = 0;
	retention_restart(&scribe->retention, folder);
	return true;
}

static int put(struct scribe *scribe, GBytes *content)
{
	struct growing_file *file = &scribe->file;
	int failure = EEXIST;

	for (int taken = 0; failure == EEXIST && taken < MAX_TAKEN_NAMES; taken++) {
		g_autofree char *name = NULL;

		if (!file->exists)
			file->name.serial = scribe->retention.shelf.name.serial + 1 + taken;
		name = file_name_format(&file->name);
		failure = folder_put(scribe->folder, name, content, &file->exists);
	}
	return failure;
}

static void write_version(struct scribe *scribe, struct piece *piece)
{
	struct growing_file *file = &scribe->file;
	g_autoptr(GBytes) content = gzip_checkpoint(file->gzip);
	int failure;

	if (folder_is_deleted(scribe->folder)) {
		piece->folder_remade = remake_folder(scribe, &piece->failure);
		if (!piece->folder_remade)
			return;
	} else if (file->exists && !file->unwritten) {
		return;
	}
	retention_prune(&scribe->retention, g_bytes_get_size(content));
	failure = put(scribe, content);
	if (failure) {
		g_set_error_literal(&piece->failure, G_FILE_ERROR, g_file_error_from_errno(failure),
				    g_strerror(failure));
		return;
	}
	file->size = g_bytes_get_size(content);
	file->unwritten = 0;
}

static void end_file(struct scribe *scribe)
{
	struct growing_file *file = &scribe->file;

	if (file->exists)
		retention_add(&scribe->retention, &file->name, file->size);
	g_clear_pointer(&file->gzip, gzip_free);
	*file = (struct growing_file){};
}

/* A version that the next piece replaces at once is not worth writing. */
static void take_piece(struct scribe *scribe, struct piece *piece, bool more_wait)
{
	struct growing_file *file = &scribe->file;

	if (!file->gzip) {
		*file = (struct growing_file){ .gzip = gzip_new(),
					       .name = scribe->retention.shelf.name };
		file->name.start = piece->file_start;
	}
	gzip_add(file->gzip, piece->bytes);
	file->unwritten += piece->span;
	if (piece->ends_file || !more_wait)
		write_version(scribe, piece);
	piece->unwritten = file->unwritten;
	piece->keep_bytes = scribe->retention.rule.limit.bytes;
	if (piece->ends_file)
		end_file(scribe);
	mailbox_post(&scribe->outbox, piece);
}

static void *run(void *argument)
{
	struct scribe *scribe = argument;
	struct pollfd news = { .fd = scribe->inbox.fd, .events = POLLIN };

	retention_start(&scribe->retention, scribe->folder);
	pass_notices(scribe);
	for (int timeout = FIRST_PRUNE_MS;; timeout = PRUNE_EVERY_MS) {
		GQueue pieces;
		bool last;

		poll(&news, 1, scribe->stopping ? 0 : timeout);
		last = scribe->stopping;
		pieces = mailbox_take(&scribe->inbox);
		for (struct piece *piece; (piece = g_queue_pop_head(&pieces));)
			take_piece(scribe, piece, pieces.length);
		retention_prune(&scribe->retention, scribe->file.size);
		retention_report(&scribe->retention);
		pass_notices(scribe);
		if (last)
			return NULL;
	}
}

struct scribe *scribe_open(const struct recorder_settings *settings, GError **error)
{
	struct scribe *scribe = g_new(struct scribe, 1);

	*scribe = (struct scribe){
		.inbox.fd = -1,
		.outbox.fd = -1,
		.path = g_strdup(settings->folder),
		.folder = folder_open(settings->folder, error),
		.notices = g_async_queue_new_full(g_free),
	};
	retention_init(&scribe->retention, settings);
	if (scribe->folder >= 0 && mailbox_init(&scribe->inbox, error) &&
	    mailbox_init(&scribe->outbox, error))
		return scribe;
	scribe_free(scribe);
	return NULL;
}

bool scribe_start(struct scribe *scribe, const char *host, GError **error)
{
	int failure;

	file_name_set_host(&scribe->retention.shelf.name, host);
	failure = pthread_create(&scribe->thread, NULL, run, scribe);
	if (failure)
		g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(failure),
			    "cannot start a thread: %s; raise `ulimit -u`", g_strerror(failure));
	scribe->running = !failure;
	return !failure;
}

void scribe_stop(struct scribe *scribe, uint64_t patience)
{
	struct timespec deadline = clock_deadline(clock_now() + patience);

	scribe->stopping = true;
	mailbox_ring(&scribe->inbox);
	if (scribe->running)
		scribe->running =
			pthread_clockjoin_np(scribe->thread, NULL, CLOCK_MONOTONIC, &deadline);
}

void scribe_free(struct scribe *scribe)
{
	if (scribe->running) {
		pthread_detach(scribe->thread);
		return;
	}
	g_clear_pointer(&scribe->file.gzip, gzip_free);
	retention_clear(&scribe->retention);
	g_async_queue_unref(scribe->notices);
	mailbox_clear(&scribe->inbox, (GDestroyNotify)piece_free);
	mailbox_clear(&scribe->outbox, (GDestroyNotify)piece_free);
	if (scribe->folder >= 0)
		close(scribe->folder);
	g_free(scribe->path);
	g_free(scribe);
}

void scribe_post(struct scribe *scribe, struct piece *piece)
{
	mailbox_post(&scribe->inbox, piece);
}

GQueue scribe_collect(struct scribe *scribe)
{
	return mailbox_take(&scribe->outbox);
}

char *scribe_take_notice(struct scribe *scribe)
{
	return g_async_queue_try_pop(scribe->notices);
}

int scribe_fd(const struct scribe *scribe)
{
	return scribe->outbox.fd;
}
