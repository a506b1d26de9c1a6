/*
 * The loaders are the threads that read files, so that no other thread has to wait for one. They
 * start as work arrives. Any thread may submit.
 */
#pragma once

#include <stdbool.h>

struct loaders;

/* The first member of a larger struct. */
struct job {
	void (*run)(struct job *job);
	void (*free)(struct job *job);
};

/* With no threads, a job runs inside loaders_submit(). */
struct loaders *loaders_new(unsigned int threads);

/* For each thread that a file keeps waiting another takes over, up to so many in all. */
struct loaders *loaders_new_with_stand_ins(unsigned int threads, unsigned int stand_ins);

/* Enough for four file systems that hang: see symbols/fs/hang_guard.h. */
#define LOADERS_STAND_INS 76

/*
 * Drops the jobs that have not begun. Returns false if one is still running after a short wait,
 * perhaps on a file system that hangs; what jobs use must then stay allocated.
 */
bool loaders_destroy(struct loaders *loaders);

void loaders_submit(struct loaders *loaders, struct job *job);

/* For a job that may take much time and memory. These run one at a time, after all others. */
void loaders_submit_bulky(struct loaders *loaders, struct job *job);
