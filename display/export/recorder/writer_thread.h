/*
 * The scribe is the thread that packs a recording, writes it and deletes its oldest files. The
 * display thread posts pieces, and gets each back with how it went. Only writer_thread_open() and
 * writer_thread_stop() wait for the disk.
 */
#pragma once

#include "config/settings.h"

/* The next bytes of a file. */
struct write_request {
	GBytes *bytes;
	int64_t file_start; /* seconds since 1970 */
	uint64_t span;	    /* how much time the bytes hold */
	bool ends_file;

	/* The scribe's answer. */
	GError *failure;
	uint64_t unwritten;  /* the time of its file so far that is not on disk */
	uint64_t keep_bytes; /* the size that the folder is kept to, or 0 */
	bool folder_remade;
};

void write_request_free(struct write_request *request);

struct writer_thread;

/* Takes the folder, and starts no thread yet. */
struct writer_thread *writer_thread_open(const struct recorder_settings *settings, GError **error);
bool writer_thread_start(struct writer_thread *writer, const char *host, GError **error);

/* Lets it write what it has. It may still be at it after `patience`. */
void writer_thread_stop(struct writer_thread *writer, uint64_t timeout_ns);

/* A scribe that did not stop is left to the end of the process. */
void writer_thread_free(struct writer_thread *writer);

void writer_thread_post(struct writer_thread *writer, struct write_request *request);

/* The pieces that are done, in order. The descriptor is readable when there are any. */
GQueue writer_thread_collect(struct writer_thread *writer);
int writer_thread_fd(const struct writer_thread *writer);

/* The next line on what is kept or was deleted, to be freed; or NULL. Ask after each collect. */
char *writer_thread_take_notice(struct writer_thread *writer);
