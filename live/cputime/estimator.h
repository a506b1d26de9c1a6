/* Estimates the CPU time that no task's clock has told. Collector thread. */
#pragma once

#include "live/cputime/cpu_accounts.h"
#include "live/cputime/cpu_meter.h"
#include "mmap_ring/sampler.h"

/* A task with no more samples than this in a slice was sampled by luck. */
#define THIN_TICKS_MAX 2

/* One account's part in one slice. */
struct share {
	struct cpu_account *account;
	const struct slice *slice;
	struct sampled_time pending;  /* samples since the account's last reading */
	struct sampled_time measured; /* samples whose time was read */
	struct sampled_time unread;   /* samples whose time has to be estimated */
	uint64_t time;		      /* the outcome; then what is left for its entries */
	uint64_t weight;	      /* of those entries */
};

/* The estimator gives a time to the samples of tasks whose clocks could not be read. */
struct estimator {
	const struct sampled_event *event;
	const struct cpu_meter *meter;
	struct sampler *sampler;
	enum {
		BUSY_UNKNOWN,
		BUSY_OF_CPUS,  /* all that runs on the event's CPUs is sampled */
		BUSY_OF_TASKS, /* the events of the sampled tasks count how long they run */
	} source;
	struct busy_time last; /* at the end of the last slice */
	bool has_last;
	uint64_t last_delay;
	uint64_t time_read;	    /* from tasks' clocks since then */
	struct sampled_time recent; /* of all tasks, for the speed of cycles */
};

/* `source` and the fields before it must be set. */
void estimator_start(struct estimator *estimator);

/* Learns from a reading, which has already been added to the account. */
void estimator_learn(struct estimator *estimator, const struct cpu_account *account,
		     const struct sampled_time *reading);

/*
 * Estimates the `unread` time of the shares of the slices that have just closed. `exits` threads
 * ended in them, `lossy` says that they lost samples, and they ended `delay` ago.
 */
void estimator_run(struct estimator *estimator, const GPtrArray *shares, uint64_t exits, bool lossy,
		   uint64_t delay);
