/*
 * Has workers inflate and parse the next files of recorded folders, while the collector imports the
 * one before. They take only small files, which bounds the memory, and they report no fault: such a
 * file is read again in its turn. Collector thread.
 */
#pragma once

#include "live/source/profile_file_set.h"

struct read_ahead;

/* `files` has struct profile_file, in the order in which they will be taken. */
struct read_ahead *read_ahead_new(const GPtrArray *files);
void read_ahead_free(struct read_ahead *ahead);

/* Returns the next file, with `kept` set if it has been read. There must be one. */
struct profile_file *read_ahead_take(struct read_ahead *ahead);
