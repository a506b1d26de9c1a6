/*
 * A likeness is what one thread's recent waits were like, by their length. While stacks are
 * thinned, a wait without one borrows that of a wait of about the same length, so that a flood of
 * short waits never speaks for a rare long one. Collector thread.
 */
#pragma once

#include "live/wait/site.h"

struct likeness;

/* `room` counts the sites that all likenesses together may still hold. */
struct likeness *likeness_new(unsigned int *room);
void likeness_free(struct likeness *likeness);

void likeness_learn_site(struct likeness *likeness, uint64_t length, bool preempted,
			 struct wait_site *site);

/* Each of the known ones in turn; NULL if no wait was like it. */
struct wait_site *likeness_lend_site(struct likeness *likeness, uint64_t length, bool preempted);

/* The same for the time in the queue at the end of a blocked wait. */
void likeness_learn_queueing(struct likeness *likeness, uint64_t length, uint64_t queued);
uint64_t likeness_lend_queueing(const struct likeness *likeness, uint64_t length);
