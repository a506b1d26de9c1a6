/*
 * Retention decides which rule a folder is kept by, has the shelf delete by it, and words what the
 * user must know of that. One thread at a time.
 */
#pragma once

#include "display/export/recorder/keep_rule.h"
#include "display/export/recorder/stored_files.h"

struct retention {
	char *path; /* for messages */
	char *asked;
	enum keep_source asked_by;
	struct keep_rule rule;
	bool saved;
	struct stored_files stored;
	int64_t synchronised_since; /* or -1 */
	bool trusts_clock;
	bool must_tell; /* what the shelf has deleted */
	GQueue notices; /* char *, for the caller to take */
};

void retention_init(struct retention *retention, const struct recorder_settings *settings);
void retention_clear(struct retention *retention);

/* Reads the folder, and changes nothing in it yet. The shelf must have its host. */
void retention_start(struct retention *retention, int folder);

/* The folder was made anew. The rule stays. */
void retention_restart(struct retention *retention, int folder);

void retention_add(struct retention *retention, const struct file_name *name, uint64_t size);

/* `growing` is the size of the file being written, or 0. */
void retention_prune(struct retention *retention, uint64_t growing);

/* Adds a notice of what was deleted at the start, or once the clock could be trusted. */
void retention_report(struct retention *retention);
