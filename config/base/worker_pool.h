/*
 * The worker threads that read files, so that no other thread blocks on one. They start as jobs
 * arrive. Any thread may submit a job.
 */
#pragma once

#include <stdbool.h>

struct worker_pool;

/* The first member of a larger struct. */
struct job {
	void (*run)(struct job *job);
	void (*free)(struct job *job);
};

/* With no threads, a job runs inside worker_pool_submit(). */
struct worker_pool *worker_pool_new(unsigned int threads);

/* If reading a file blocks for 250 ms, the pool starts another thread, up to `extra_threads`. */
struct worker_pool *worker_pool_new_with_extra(unsigned int threads, unsigned int extra_threads);

/* Enough for four hung file systems, each with as many blocked threads as the hang guard allows. */
#define WORKER_POOL_EXTRA_THREADS 76

/*
 * Drops the jobs that have not begun. Returns false if one is still running after a short wait,
 * perhaps on a file system that hangs; what jobs use must then stay allocated.
 */
bool worker_pool_destroy(struct worker_pool *pool);

void worker_pool_submit(struct worker_pool *pool, struct job *job);

/* Whether every job that was submitted has been run and freed. */
bool worker_pool_is_idle(struct worker_pool *pool);
void worker_pool_wait(struct worker_pool *pool);

/*
 * For a pool of one thread, which takes jobs that hold files open from one other thread. It waits
 * while a few are queued. Without a pool, or descriptors to spare, the job runs here, in its turn.
 */
void worker_pool_submit_bounded(struct worker_pool *pool, struct job *job);

/* For a job that may take much time and memory. These run one at a time, after all others. */
void worker_pool_submit_large(struct worker_pool *pool, struct job *job);
