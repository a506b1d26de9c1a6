/*
 * A timer interrupt also runs the timers whose slack has begun. So the timer of a clock on a whole
 * CPU wakes a program that sleeps for about a period, again and again, and never finds it running.
 * Such a clock is opened as several slower ones with unrelated periods, which cannot all lock.
 */
#pragma once

#include "mmap_ring/open/event_plan.h"

/* How many events the plan is opened as, on every rung. */
unsigned int timers_count(const struct plan *plan);

/* Turns the plan of a rung into that of one of its timers, if it has several. */
void timers_choose(struct plan *plan, unsigned int timer);
