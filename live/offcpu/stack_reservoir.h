/*
 * A likeness is what one thread's recent waits were like, by their length. While stacks are
 * thinned, a wait without one borrows that of a wait of about the same length, so that a flood of
 * short waits never speaks for a rare long one. Collector thread.
 */
#pragma once

#include "live/offcpu/wait_stack.h"

struct stack_reservoir;

/* `room` counts the sites that all likenesses together may still hold. */
struct stack_reservoir *reservoir_new(unsigned int *room);
void reservoir_free(struct stack_reservoir *reservoir);

void reservoir_add_stack(struct stack_reservoir *reservoir, uint64_t length, bool preempted,
			 struct wait_stack *wait_stack);

/* Each of the known ones in turn; NULL if no wait was like it. */
struct wait_stack *reservoir_pick_stack(struct stack_reservoir *reservoir, uint64_t length,
					bool preempted);

/* The same for the time in the queue at the end of a blocked wait. */
void reservoir_add_queue_time(struct stack_reservoir *reservoir, uint64_t length, uint64_t queued);
uint64_t reservoir_estimate_queue_time(const struct stack_reservoir *reservoir, uint64_t length);
