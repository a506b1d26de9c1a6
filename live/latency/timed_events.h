/*
 * The events of --latency. Each timed thing is a pair: an event for its entries and one for its
 * returns. The functions come in the order of their specs, and then one pair for all system calls.
 * With N pairs, events 0 to N - 1 are the entries, which displays show, and event I + N has the
 * returns of event I.
 *
 * A call that an exception has left must not be paired with the return of a later call whose entry
 * was dropped. So with --filter, event I + 2N has the entries of function I that it did not choose.
 *
 * Display thread; once open, any thread may read it.
 */
#pragma once

#include "live/events/event_decoders.h"
#include "live/probe/probes.h"
#include "mmap_ring/sampler.h"

#define SYSCALL_NUMBERS 1024

/* An event's index divided by the number of pairs. */
enum timed_role {
	TIMED_ENTRY,
	TIMED_RETURN,
	TIMED_UNCHOSEN,
};

struct timed_events {
	unsigned int count;
	unsigned int functions;
	unsigned int return_size; /* by how much a return raises the stack pointer */
	bool all_syscalls;
	bool syscalls[2][SYSCALL_NUMBERS]; /* the chosen ones, by enum syscall_abi and number */
	struct settings for_sampler;	   /* with filters for the entries and returns */
	struct sampling shown;		   /* only the entries */
	GString *list;			   /* as for -e */
};

/* `probes` is NULL if only system calls are timed. */
struct timed_events *timed_events_new(const struct settings *settings, const struct probes *probes,
				      GError **error);

/* After the sampler has been closed. */
void timed_events_free(struct timed_events *timed);

struct sampler *timed_events_open(struct timed_events *timed, pid_t command, GError **error);

/* Whether the specs name that system call. */
bool timed_events_want(const struct timed_events *timed, uint64_t number, bool compat);

/* The order that gives a row to each process, function or system call, and set of values. */
struct sort_order timed_events_sort_order(const struct timed_events *timed,
					  const struct event_decoders *decoders);
