/*
 * Inputs may hold the same samples: a folder and an extract of it, or two runs that watched one
 * thread. Two files overlap if they cover the same time on a host, and both have samples of one
 * event in the same thread and object. Others add up, such as recordings of two processes.
 */
#pragma once

#include "live/source/profile_file_set.h"

/*
 * Marks what is to be left out so that nothing counts twice, and says so. Fails if that would mean
 * cutting a profile that has no seconds. It reads only files that share a host and a time. Main
 * thread.
 */
bool overlap_resolve(struct file_set *files, GError **error);

/*
 * Takes the samples that another file stands for out of a stretch of the volume's document. False
 * if that leaves nothing to add. Collector thread.
 */
bool overlap_trim(const struct profile_file *file, struct parsed_profile *profile, size_t interval);
