/*
 * The stacks of one thread's recent waits, by the length of the wait. While the rate limiter pauses
 * the stack event, a wait without a stack borrows that of a wait of about the same length. So a
 * flood of short waits never supplies the stack of a rare long one. Collector thread.
 */
#pragma once

#include "live/offcpu/wait_stack.h"

struct stack_reservoir;

/* `room` counts the stacks that all reservoirs together may still hold. */
struct stack_reservoir *reservoir_new(unsigned int *room);
void reservoir_free(struct stack_reservoir *reservoir);

void reservoir_add_stack(struct stack_reservoir *reservoir, uint64_t length, bool preempted,
			 struct wait_stack *wait_stack);

/* Returns each stack of that length in turn; NULL if there is none. */
struct wait_stack *reservoir_pick_stack(struct stack_reservoir *reservoir, uint64_t length,
					bool preempted);

/* The same for the time on the run queue at the end of a blocked wait. */
void reservoir_add_queue_time(struct stack_reservoir *reservoir, uint64_t length, uint64_t queued);
uint64_t reservoir_estimate_queue_time(const struct stack_reservoir *reservoir, uint64_t length);
