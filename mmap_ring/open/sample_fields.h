/*
 * Asks for the sample fields that an event's decoder needs: a tracepoint's raw data, the branch
 * stack, or the data address. Main thread.
 */
#pragma once

#include "mmap_ring/open/event_plan.h"
#include "mmap_ring/sampled_event.h"

/* -b and --mem are for those of a run's events that can serve them. */
enum decoder_kind sample_fields_decoder(const struct event *event, const struct settings *settings);

/* Adds those fields to a plan's attributes. An error is in the domain G_OPTION_ERROR. */
bool sample_fields_add(struct plan *plan, GError **error);

/* Adds the branch records that lbr call graphs are made of. */
bool sample_fields_add_lbr(struct plan *plan, GError **error);

/* Refuses -b and --mem if none of the events can serve them. */
bool sample_fields_check(const struct sampled_event *events, unsigned int count,
			 const struct settings *settings, GError **error);

/* The default events for --mem, as for -e; or NULL with an error. */
char *sample_fields_memory_events(const struct kernel *kernel, GError **error);

/* The event that -b needs in place of the default, or NULL. */
const char *sample_fields_branch_event(const struct kernel *kernel,
				       const struct settings *settings);

/* Advice for a user whose machine refuses those fields; NULL if they need no hardware. */
const char *sample_fields_cure(const struct plan *plan);
