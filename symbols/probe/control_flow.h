/* Where control enters and leaves a function of a binary, read from its code. One thread. */
#pragma once

#include "symbols/probe/probed_object.h"

/* Whether the function that starts at `entry` has a loop whose head is its first instruction. */
bool flow_loops_to_entry(const struct probed_object *object, uint64_t entry);

/*
 * A Go function checks its stack first, and starts again after growing it or being preempted. This
 * gives the address after that check, where arguments and stack are as on entry; else `entry`.
 */
uint64_t flow_after_stack_check(const struct probed_object *object, uint64_t entry);

/*
 * Where to put return probes so that each call is seen to return once. A return probe replaces the
 * return address, so it is best put on the return instructions, where that is used at once. It
 * goes on the jump of a tail call too, and on the entry if the exits cannot all be proved.
 *
 * `exposed` is set if unknown code can run while the address is replaced. That code could throw,
 * switch stacks, or nest more calls than the kernel follows. Returns an array of uint64_t.
 */
GArray *flow_find_returns(const struct probed_object *object, uint64_t entry, bool *exposed);

/* Whether the function has no return address, returns twice, or reads or changes that address. */
bool flow_is_irregular(const char *symbol);
