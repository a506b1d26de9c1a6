/*
 * Folded stacks, as flame graph tools read them: one line for each distinct stack, with its count.
 * Any thread.
 */
#pragma once

#include "live/query.h"

struct folded;

/* Without stacks, a sample is one frame, which is not marked as an incomplete stack. */
struct folded *folded_new(bool with_stacks);
void folded_free(struct folded *folded);

void folded_add(struct folded *folded, const struct named_stack *stack);

/* Sorted, with equal lines merged. `totals` gives the weight of one count. */
void folded_print(struct folded *folded, GString *out, const struct totals *totals);
