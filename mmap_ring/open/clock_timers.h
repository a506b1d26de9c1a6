/*
 * A timer interrupt also runs other timers whose slack has begun. So a CPU-wide cpu-clock event
 * keeps waking a program that sleeps for about one period, and never finds it running. ktop opens
 * such a clock as several slower events with unrelated periods, which cannot all lock onto the
 * program's cycle.
 */
#pragma once

#include "mmap_ring/open/event_plan.h"

/* How many events the plan is opened as, at each dump level. */
unsigned int timers_count(const struct plan *plan);

/* Turns the plan of a level into that of one of its timers, if it has several. */
void timers_choose(struct plan *plan, unsigned int timer);
