/*
 * Lists the files that the --input arguments stand for, each once, in order of time. From a folder
 * it takes the files whose names fit --since and --until. Copies of a file are left out;
 * profile_overlap.h deals with files that share only some samples. One thread at a time.
 */
#pragma once

#include "live/codec/parsed_profile.h"
#include "live/source/input_file.h"

struct profile_file {
	char *path;
	uint64_t start;	     /* it has no earlier sample */
	uint64_t end;	     /* it has no later sample */
	GPtrArray *hosts;    /* as in file names; equal names are equal pointers */
	unsigned int series; /* shared by the files of one host in one folder */
	bool excluded;	     /* it is damaged, a duplicate, or out of the range */
	bool in_folder;
	struct parsed_profile *kept;  /* if it is a pipe or the only input, or was read ahead */
	GHashTable *duplicate_scopes; /* by interval, for profile_overlap.c; or NULL */
};

struct file_set {
	const struct settings *settings;
	GPtrArray *list;
	unsigned int series_count;
	GHashTable *paths;    /* real paths of the files and folders so far */
	GHashTable *contents; /* maps a key that copies share to the first path */
	GStringChunk *texts;
	unsigned int skipped;
	bool takes_before; /* of a profile with two sides; else it takes the later one */
	bool skipped_sum;  /* a summed profile lay partly outside the range */

	/* Over all files, in the range or not. */
	uint64_t earliest;
	uint64_t latest;
	char *latest_path; /* of the latest file, if it was not read */
};

/* Takes ownership of `first`, the first input. Clear the set whether or not it succeeds. */
bool file_set_fill(struct file_set *files, const struct settings *settings,
		   struct input_file *first, GError **error);
void file_set_clear(struct file_set *files);

/* Parses a file. Returns NULL if it is excluded, with a warning if it turns out to be faulty. */
struct parsed_profile *file_set_read(struct file_set *files, struct profile_file *file);

/* Any thread. NULL for a file that is faulty, or takes over `max` bytes packed or unpacked. */
struct parsed_profile *profile_file_read_small(const char *path, size_t max);

/* Whether the interval overlaps --since and --until. A sum may stick out by at most a second. */
bool file_set_wants(const struct file_set *files, const struct profile_interval *interval);

/*
 * Sets an error that says why all files are excluded, and what they cover. It is G_FILE_ERROR_NOENT
 * if nothing was recorded in the range. Returns false.
 */
bool file_set_refuse(struct file_set *files, GError **error);

/* The same error, for any input that covers the time from `from` to `to`. */
bool file_set_refuse_range(const char *name, uint64_t from, uint64_t to, GError **error);
