/* What cpu_time.c and estimate.c know of one event's CPU time. Collector thread. */
#pragma once

#include "live/collect/cpu_meter.h"
#include "live/cputime/cpu_accounts.h"
#include "mmap_ring/sampler.h"

/* One account's part in one slice. */
struct share {
	struct cpu_account *account;
	const struct slice *slice;
	struct sampled_time pending;  /* samples since the account's last reading */
	struct sampled_time measured; /* samples whose time was read */
	struct sampled_time unread;   /* samples whose time has to be estimated */
	bool threaded;		      /* it can have more time than the slice is long */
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
	uint64_t time_read;	    /* from tasks' clocks since then */
	struct sampled_time lately; /* of all tasks, for the speed of cycles */
};

/* `source` and the fields before it must be set. */
void estimator_start(struct estimator *estimator);

/* Takes note of a reading, which the account's sum already has. */
void estimator_learn(struct estimator *estimator, const struct cpu_account *account,
		     const struct sampled_time *reading);

/*
 * Sets the time of what is unread in the shares of the slices that have just closed, in which
 * `exits` threads ended. `whole` says that the slices end now and that no sample of them was lost.
 */
void estimator_run(struct estimator *estimator, const GPtrArray *shares, uint64_t exits,
		   bool whole);
