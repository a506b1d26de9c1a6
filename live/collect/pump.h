/*
 * The pump is the collector thread: it sleeps until a ring fills, a loader answers or a slice ends,
 * moves the records through the collector, and posts the sealed slices to the display.
 */
#pragma once

#include "live/collect/collector.h"
#include "live/collect/dump_growth.h"
#include "live/command.h"
#include "live/session.h"
#include "mmap_ring/sampler.h"

struct pump {
	const struct settings *settings;
	struct sampler *sampler;
	struct collector *collector;
	const struct command *command; /* or NULL */
	struct mailbox *inbox;	       /* readings */
	struct mailbox *outbox;	       /* slices */
	struct dump_growth growth;
	struct dump_counts counts;

	atomic_bool stop_asked;		       /* then ring the inbox */
	atomic_uint_fast64_t bytes_in_transit; /* the display subtracts what it takes */
	_Atomic enum session_state state;      /* changes after the last slice is posted */

	/* What is in force now: a dwarf dump grows, and the rate falls, when stacks get cut. */
	_Atomic uint64_t frequency; /* 0 with a fixed period */
	_Atomic uint32_t dump_size; /* 0 without dwarf stacks */
	atomic_bool dump_can_grow;
};

/* Runs until the session is over. */
void *pump_run(void *argument);

/* What a slice adds to bytes_in_transit. */
uint64_t pump_transit_bytes(const struct slice *slice);
