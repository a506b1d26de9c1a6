/*
 * The scribe is the thread that packs a recording, writes it and deletes its oldest files. The
 * display thread posts pieces, and gets each back with how it went. Only scribe_open() and
 * scribe_stop() wait for the disk.
 */
#pragma once

#include "config/settings.h"

/* The next bytes of a file. */
struct piece {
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

void piece_free(struct piece *piece);

struct scribe;

/* Takes the folder, and starts no thread yet. */
struct scribe *scribe_open(const struct recorder_settings *settings, GError **error);
bool scribe_start(struct scribe *scribe, const char *host, GError **error);

/* Lets it write what it has. It may still be at it after `patience`. */
void scribe_stop(struct scribe *scribe, uint64_t patience);

/* A scribe that did not stop is left to the end of the process. */
void scribe_free(struct scribe *scribe);

void scribe_post(struct scribe *scribe, struct piece *piece);

/* The pieces that are done, in order. The descriptor is readable when there are any. */
GQueue scribe_collect(struct scribe *scribe);
int scribe_fd(const struct scribe *scribe);

/* The next line on what is kept or was deleted, to be freed; or NULL. Ask after each collect. */
char *scribe_take_notice(struct scribe *scribe);
