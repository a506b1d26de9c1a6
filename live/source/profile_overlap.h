/*
 * Inputs may hold the same samples: a folder and an extract of it, or two runs that watched one
 * thread. Two files overlap if they cover the same time on a host, and both have samples of one
 * event in the same thread and object. Others add up, such as recordings of two processes.
 *
 * Where two recordings overlap, the samples come from an unfiltered one, else from a system-wide
 * one, else from the first. Other tools' profiles rarely name their host and threads, so among them
 * only exact copies are found.
 */
#pragma once

#include "live/source/profile_file_set.h"

/*
 * Marks what to leave out so that nothing counts twice, and says so. Fails if that would mean
 * cutting a profile that has no per-second detail. It reads only files that share a host and a
 * time. Main thread.
 */
bool overlap_resolve(struct file_set *files, GError **error);

/*
 * Removes from one interval of the file's profile the samples that another file covers. Returns
 * false if none are left. Collector thread.
 */
bool overlap_trim(const struct profile_file *file, struct parsed_profile *profile, size_t interval);
