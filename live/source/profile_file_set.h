/*
 * A file set lists the files that the inputs stand for, each once, in order of time. Of a folder it
 * has those whose names fit --since and --until. A copy of a file is not listed again; overlap.h
 * deals with files that share only a part. One thread at a time.
 */
#pragma once

#include "live/codec/parsed_profile.h"
#include "live/source/input_file.h"

struct profile_file {
	char *path;
	uint64_t start;	     /* it holds nothing earlier */
	uint64_t end;	     /* nor later */
	GPtrArray *hosts;    /* as in file names, and each the same pointer throughout the set */
	unsigned int series; /* shared by the files of one host in one folder */
	bool excluded;	     /* it is damaged or holds nothing of the range */
	bool in_folder;
	struct parsed_profile *kept;  /* if it cannot be read twice, or is all there is */
	GHashTable *duplicate_scopes; /* overlap.c's, by stretch; or NULL */
};

struct file_set {
	const struct settings *settings;
	GPtrArray *list;
	unsigned int series_count;
	GHashTable *paths;    /* real ones, of the files and folders so far */
	GHashTable *contents; /* by a key that copies share, the path of the first */
	GStringChunk *texts;
	unsigned int skipped;
	bool skipped_sum; /* for lying partly outside the range */

	/* Of all files, in the range or not. */
	uint64_t earliest;
	uint64_t latest;
	char *latest_path; /* if it has yet to be read */
};

/* Takes over `first`, the first of the settings' inputs. Clear the set in any case. */
bool file_set_fill(struct file_set *files, const struct settings *settings,
		   struct input_file *first, GError **error);
void file_set_clear(struct file_set *files);

/* NULL if the volume is spent. If that is news and for a fault, a g_message() says so. */
struct parsed_profile *file_set_read(struct file_set *files, struct profile_file *file);

/* Whether it has time between --since and --until, and, if it is a sum, at most a second outside.
 */
bool file_set_wants(const struct file_set *files, const struct profile_interval *interval);

/* Says why all volumes are spent, and what the inputs do cover. Returns false. */
bool file_set_refuse(struct file_set *files, GError **error);

/* The same for any input that covers that time. */
bool file_set_refuse_range(const char *name, uint64_t from, uint64_t to, GError **error);
