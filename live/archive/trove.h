/*
 * The trove is the files that the inputs stand for, each once, in order of time. Of a folder it has
 * those whose names fit --since and --until. One thread at a time.
 */
#pragma once

#include "live/archive/document.h"
#include "live/archive/input.h"

struct volume {
	char *path;
	uint64_t start;	     /* it holds nothing earlier */
	unsigned int series; /* shared by the files of one host in one folder */
	bool spent;	     /* it is damaged or holds nothing of the range */
	bool in_folder;
	struct document *kept; /* if it cannot be read twice, or is all there is */
};

struct trove {
	const struct settings *settings;
	GPtrArray *volumes;
	unsigned int series_count;
	GHashTable *paths; /* real ones, of the files and folders so far */
	unsigned int skipped;

	/* Of all files, in the range or not. */
	uint64_t earliest;
	uint64_t latest;
	char *latest_path; /* if it has yet to be read */
};

/* Takes over `first`, which is the first of the settings' inputs. Clear the trove in any case. */
bool trove_fill(struct trove *trove, const struct settings *settings, struct input *first,
		GError **error);
void trove_clear(struct trove *trove);

/* NULL if the volume is spent. If that is news and for a fault, a g_message() says so. */
struct document *trove_read(struct trove *trove, struct volume *volume);

/* Whether --since and --until take it in. */
bool trove_wants(const struct trove *trove, const struct stretch_of_time *stretch);

/* Says why all volumes are spent, and what the inputs do cover. Returns false. */
bool trove_refuse(struct trove *trove, GError **error);

/* The same for any input that covers that time. */
bool trove_refuse_range(const char *name, uint64_t from, uint64_t to, GError **error);
