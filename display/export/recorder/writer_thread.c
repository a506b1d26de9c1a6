#include "display/export/recorder/writer_thread.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <unistd.h>

#include "config/base/clock.h"
#include "config/base/mailbox.h"
#include "display/export/recorder/output_folder.h"
#include "display/export/recorder/retention.h"
#include "live/codec/gzip.h"

/* Files must expire even while --trigger has nothing to write. */
#define PRUNE_EVERY_MS 60000
/* Deletions at the start are reported after the first write, or after this long. */
#define FIRST_PRUNE_MS 5000
#define MAX_TAKEN_NAMES 100

struct growing_file {
	struct gzip *gzip; /* NULL between files */
	struct file_name name;
	bool exists;
	uint64_t size; /* on disk */
	uint64_t unwritten;
};

struct writer_thread {
	struct mailbox inbox;
	struct mailbox outbox;
	GAsyncQueue *notices;
	pthread_t thread;
	bool running;
	atomic_bool stopping;

	/* Owned by the thread once it runs, as it may outlive the settings. */
	char *path;
	int folder;
	struct retention retention;
	struct growing_file file;
};

void write_request_free(struct write_request *request)
{
	g_bytes_unref(request->bytes);
	g_clear_error(&request->failure);
	g_free(request);
}

static void pass_notices(struct writer_thread *writer)
{
	for (char *notice; (notice = g_queue_pop_head(&writer->retention.notices));) {
		g_async_queue_push(writer->notices, notice);
		mailbox_wake(&writer->outbox);
	}
}

static bool remake_folder(struct writer_thread *writer, GError **error)
{
	int folder = folder_open(writer->path, error);

	if (folder < 0)
		return false;
	close(writer->folder);
	writer->folder = folder;
	writer->file.exists = false;
	writer->file.size = 0;
	retention_restart(&writer->retention, folder);
	return true;
}

static int put(struct writer_thread *writer, GBytes *content)
{
	struct growing_file *file = &writer->file;
	int failure = EEXIST;

	for (int taken = 0; failure == EEXIST && taken < MAX_TAKEN_NAMES; taken++) {
		g_autofree char *name = NULL;

		if (!file->exists)
			file->name.serial = writer->retention.stored.name.serial + 1 + taken;
		name = file_name_format(&file->name);
		failure = folder_put(writer->folder, name, content, &file->exists);
	}
	return failure;
}

static void write_version(struct writer_thread *writer, struct write_request *request)
{
	struct growing_file *file = &writer->file;
	g_autoptr(GBytes) content = gzip_checkpoint(file->gzip);
	int failure;

	if (folder_is_deleted(writer->folder)) {
		request->folder_remade = remake_folder(writer, &request->failure);
		if (!request->folder_remade)
			return;
	} else if (file->exists && !file->unwritten) {
		return;
	}
	retention_prune(&writer->retention, g_bytes_get_size(content));
	failure = put(writer, content);
	if (failure) {
		g_set_error_literal(&request->failure, G_FILE_ERROR,
				    g_file_error_from_errno(failure), g_strerror(failure));
		return;
	}
	file->size = g_bytes_get_size(content);
	file->unwritten = 0;
}

static void end_file(struct writer_thread *writer)
{
	struct growing_file *file = &writer->file;

	if (file->exists)
		retention_add(&writer->retention, &file->name, file->size);
	g_clear_pointer(&file->gzip, gzip_free);
	*file = (struct growing_file){};
}

/* Skips the write if another request for the same file is waiting. */
static void take_request(struct writer_thread *writer, struct write_request *request,
			 bool more_wait)
{
	struct growing_file *file = &writer->file;

	if (!file->gzip) {
		*file = (struct growing_file){ .gzip = gzip_new(),
					       .name = writer->retention.stored.name };
		file->name.start = request->file_start;
	}
	gzip_add(file->gzip, request->bytes);
	file->unwritten += request->span;
	if (request->ends_file || !more_wait)
		write_version(writer, request);
	request->unwritten = file->unwritten;
	request->keep_bytes = writer->retention.rule.limit.bytes;
	if (request->ends_file)
		end_file(writer);
	mailbox_post(&writer->outbox, request);
}

static void *run(void *argument)
{
	struct writer_thread *writer = argument;
	struct pollfd news = { .fd = writer->inbox.fd, .events = POLLIN };

	retention_start(&writer->retention, writer->folder);
	pass_notices(writer);
	for (int timeout = FIRST_PRUNE_MS;; timeout = PRUNE_EVERY_MS) {
		GQueue requests;
		bool last;

		poll(&news, 1, writer->stopping ? 0 : timeout);
		last = writer->stopping;
		requests = mailbox_take(&writer->inbox);
		for (struct write_request *request; (request = g_queue_pop_head(&requests));)
			take_request(writer, request, requests.length);
		retention_prune(&writer->retention, writer->file.size);
		retention_report(&writer->retention);
		pass_notices(writer);
		if (last)
			return NULL;
	}
}

struct writer_thread *writer_thread_open(const struct recorder_settings *settings, GError **error)
{
	struct writer_thread *writer = g_new(struct writer_thread, 1);

	*writer = (struct writer_thread){
		.inbox.fd = -1,
		.outbox.fd = -1,
		.path = g_strdup(settings->folder),
		.folder = folder_open(settings->folder, error),
		.notices = g_async_queue_new_full(g_free),
	};
	retention_init(&writer->retention, settings);
	if (writer->folder >= 0 && mailbox_init(&writer->inbox, error) &&
	    mailbox_init(&writer->outbox, error))
		return writer;
	writer_thread_free(writer);
	return NULL;
}

bool writer_thread_start(struct writer_thread *writer, const char *host, GError **error)
{
	int failure;

	file_name_set_host(&writer->retention.stored.name, host);
	failure = pthread_create(&writer->thread, NULL, run, writer);
	if (failure)
		g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(failure),
			    "cannot start a thread: %s; raise `ulimit -u`", g_strerror(failure));
	writer->running = !failure;
	return !failure;
}

void writer_thread_stop(struct writer_thread *writer, uint64_t timeout_ns)
{
	struct timespec deadline = clock_deadline(clock_now() + timeout_ns);

	writer->stopping = true;
	mailbox_wake(&writer->inbox);
	if (writer->running)
		writer->running =
			pthread_clockjoin_np(writer->thread, NULL, CLOCK_MONOTONIC, &deadline);
}

void writer_thread_free(struct writer_thread *writer)
{
	if (writer->running) {
		pthread_detach(writer->thread);
		return;
	}
	g_clear_pointer(&writer->file.gzip, gzip_free);
	retention_clear(&writer->retention);
	g_async_queue_unref(writer->notices);
	mailbox_clear(&writer->inbox, (GDestroyNotify)write_request_free);
	mailbox_clear(&writer->outbox, (GDestroyNotify)write_request_free);
	if (writer->folder >= 0)
		close(writer->folder);
	g_free(writer->path);
	g_free(writer);
}

void writer_thread_post(struct writer_thread *writer, struct write_request *request)
{
	mailbox_post(&writer->inbox, request);
}

GQueue writer_thread_collect(struct writer_thread *writer)
{
	return mailbox_take(&writer->outbox);
}

char *writer_thread_take_notice(struct writer_thread *writer)
{
	return g_async_queue_try_pop(writer->notices);
}

int writer_thread_fd(const struct writer_thread *writer)
{
	return writer->outbox.fd;
}
