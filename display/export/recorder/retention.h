/*
 * Decides which --keep rule applies to a folder, deletes files by that rule, and words the notices
 * for the user. One thread at a time.
 */
#pragma once

#include "display/export/recorder/stored_files.h"

/*
 * The file .ktop-keep, in which a folder remembers its --keep rule and the host names under which
 * this machine has recorded there.
 */
struct keep_rule {
	char *text; /* as for --keep; NULL if there is no rule, and then `limit` is 0 */
	struct keep_limit limit;
	enum keep_source source;
	bool unusable;	  /* the file is damaged, or another user's */
	GPtrArray *hosts; /* as in file names */
};

struct retention {
	char *path; /* for messages */
	char *asked;
	enum keep_source asked_by;
	struct keep_rule rule;
	bool saved;
	struct stored_files stored;
	int64_t synchronised_since; /* or -1 */
	bool trusts_clock;
	bool must_tell; /* a notice of the deleted files is due */
	GQueue notices; /* char *, for the caller to take */
};

void retention_init(struct retention *retention, const struct recorder_settings *settings);
void retention_clear(struct retention *retention);

/* Reads the folder, and changes nothing in it yet. The host must be set in `stored.name`. */
void retention_start(struct retention *retention, int folder);

/* Call it when the folder was recreated. The rule stays. */
void retention_restart(struct retention *retention, int folder);

void retention_add(struct retention *retention, const struct file_name *name, uint64_t size);

/* `growing` is the size of the file being written, or 0. */
void retention_prune(struct retention *retention, uint64_t growing);

/* Adds a notice of what was deleted at the start, or once the clock could be trusted. */
void retention_report(struct retention *retention);
