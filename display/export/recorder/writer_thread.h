/*
 * The thread that compresses a recording, writes it and deletes its oldest files. The display
 * thread posts requests, and gets each back with its result. Only writer_thread_open() and
 * writer_thread_stop() wait for the disk.
 */
#pragma once

#include "config/settings.h"

/* The next bytes of a file. */
struct write_request {
	GBytes *bytes;
	int64_t file_start; /* seconds since 1970 */
	uint64_t span;	    /* nanoseconds that the bytes cover */
	bool ends_file;

	/* Filled in by the writer thread. */
	GError *failure;
	uint64_t unwritten;  /* nanoseconds of this file that are not on disk */
	uint64_t keep_bytes; /* the size limit of the folder, or 0 */
	bool folder_remade;
};

void write_request_free(struct write_request *request);

struct writer_thread;

/* Opens and locks the folder. It starts no thread yet. */
struct writer_thread *writer_thread_open(const struct recorder_settings *settings, GError **error);
bool writer_thread_start(struct writer_thread *writer, const char *host, GError **error);

/* Lets the thread finish its requests. It may still be running after `timeout_ns`. */
void writer_thread_stop(struct writer_thread *writer, uint64_t timeout_ns);

/* A thread that did not stop is detached, and its memory is left to the process's exit. */
void writer_thread_free(struct writer_thread *writer);

void writer_thread_post(struct writer_thread *writer, struct write_request *request);

/* Returns the finished requests, in order. The descriptor is readable when there are any. */
GQueue writer_thread_collect(struct writer_thread *writer);
int writer_thread_fd(const struct writer_thread *writer);

/* The next notice about retention, to be freed, or NULL. Call it after each collect. */
char *writer_thread_take_notice(struct writer_thread *writer);
