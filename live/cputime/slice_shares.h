/* What the files of this folder know of each event's CPU time. Collector thread. */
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

/* Takes note of a reading, which the account's sum already has. */
void estimator_learn(struct estimator *estimator, const struct cpu_account *account,
		     const struct sampled_time *reading);

/*
 * Sets the time of what is unread in the shares of the slices that have just closed, in which
 * `exits` threads ended. `lossy` says that samples of them were lost; they ended `delay` ago.
 */
void estimator_run(struct estimator *estimator, const GPtrArray *shares, uint64_t exits, bool lossy,
		   uint64_t delay);

/* One event's shares in one slice. */
struct slice_shares {
	const struct slice *slice;
	GPtrArray *shares;
	struct index_map indexes; /* by the key of the account */
	bool settled;
};

struct event_time {
	struct estimator estimator;
	struct cpu_accounts accounts; /* not started for a file */
	bool hides_guests;
	bool tasks_come_and_go; /* a task can run for a while where it is not sampled */
	GQueue slices;		/* oldest first; only those with samples */
	GPtrArray *recent;	/* accounts that are read in the open slice even without a sample */
	uint64_t samples;	/* since the last readings */
	uint64_t lost_from;	/* the latest stretch in which a ring was full */
	uint64_t lost_to;
};

struct cpu_time {
	const struct cpu_meter *meter;
	GPtrArray *events;	      /* struct event_time */
	struct event_time **by_event; /* NULL for one that tells no CPU time */
	uint64_t updated_at;
	uint64_t open_since; /* the start of the slice that was open then */
};

static inline uint64_t part_of(uint64_t amount, uint64_t part, uint64_t whole)
{
	return whole ? (uint64_t)((unsigned __int128)amount * part / whole) : 0;
}

/* NULL if the event has no shares in that slice, which is the oldest that is left. */
static inline const struct slice_shares *shares_of_oldest(const struct event_time *event,
							  const struct slice *slice)
{
	const struct slice_shares *oldest = event->slices.head ? event->slices.head->data : NULL;

	return oldest && oldest->slice == slice ? oldest : NULL;
}

/* Divides the time of each share among its entries. In entries.c. */
void shares_give_to_entries(const struct cpu_time *cpu_time, struct slice *slice);
