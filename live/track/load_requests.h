/*
 * What the collector asks of the worker threads. It never waits for an answer: readings of /proc
 * come back through its mailbox, and a loaded module is published in place. Collector thread.
 */
#pragma once

#include "config/base/mailbox.h"
#include "config/base/worker_pool.h"
#include "live/track/tasks.h"
#include "live/track/walkers.h"
#include "symbols/runtime/runtime.h"

struct load_requests {
	struct worker_pool *workers;
	struct worker_pool *downloaders; /* separate, so that a slow server blocks nothing else */
	atomic_uint downloads_waiting;
	struct load_context context;
	atomic_bool tables;	 /* stacks were started later, so unwind tables are needed now */
	struct walkers *walkers; /* NULL in a run that can have none */
	struct mailbox *collector;
	struct mailbox *display;
	atomic_bool awaited; /* samples are parked, so a symbol table wakes the collector too */
	atomic_bool reading_many;
	atomic_bool closing;
};

/* Call it before any other thread starts: see debuginfod_server_new(). */
struct load_requests *requests_new(const struct settings *settings,
				   const struct stack_settings *stacks, unsigned int threads,
				   struct mailbox *collector, struct mailbox *display);

/* False if a worker is stuck; the settings and mailboxes must then stay. */
bool requests_destroy(struct load_requests *requests);

/* The language runtimes of a run, which do their reading on these workers. */
struct runtimes *requests_new_runtimes(struct load_requests *requests, struct tasks *tasks);

void requests_load(struct load_requests *requests, struct module *module,
		   const struct mapping_hint *hint);

/*
 * For a source without workers: from now on, symbols are read on the thread that this returns. It
 * must be idle before the display gets a slice, and before the collector is freed.
 */
struct worker_pool *requests_start_name_reader(struct load_requests *requests);

/* For stacks that start late: from now on, modules are loaded with their unwind tables. */
void requests_start_tables(struct load_requests *requests);

/* Adds the table to a module that was loaded before that. */
void requests_load_table(struct load_requests *requests, struct module *module,
			 const struct mapping_hint *hint);

void requests_read(struct load_requests *requests, int32_t pid);

/* Reads the given processes, and if `all` is set, every one in /proc. Takes over `pids`. */
void requests_read_many(struct load_requests *requests, GArray *pids, bool all);

/* Has a worker note the root directory of each process that called exec since the last call. */
void requests_learn_roots(struct load_requests *requests, struct tasks *tasks);

/* A fresh module for the same code, to load again without disturbing the first. Any thread. */
struct module *requests_copy_module(const struct module *module);
