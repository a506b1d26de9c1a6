/*
 * An archive is all the inputs that have their names in them: pprof files, folded stacks and
 * recorded folders. It stands in for the pump as the replay does: it is the collector thread, waits
 * for the display, and gives the same slices every time.
 *
 * Slices lie on the schedule's grid, with none where nothing was recorded. Each has the seconds
 * of all hosts whose middles fall into it, and knows how much time those really took.
 */
#pragma once

#include "live/source/profile_metadata.h"
#include "live/source/slice_sink.h"

struct profile_source {
	struct slice_sink *sink;
	struct file_set files;
	struct profile_metadata metadata;
	struct schedule schedule;
	atomic_uint percent_read;
	atomic_uint skipped;	       /* files */
	_Atomic(const char *) filters; /* of the files so far, by g_intern_string(); or NULL */
};

/* Takes over `first`, which is the first of the inputs. Main thread, as is the closing. */
struct profile_source *profile_source_open(struct slice_sink *sink, struct input_file *first,
					   GError **error);
void profile_source_close(struct profile_source *source);

/* Runs until the session is over. */
void *profile_source_run(void *argument);
