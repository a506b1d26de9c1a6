/* What the ways in which a stack can end are called. Any thread. */
#pragma once

#include "live/query/query.h"

/* For programs. */
const char *stack_end_name(enum stack_end end);

/* The frame that stands for a stack's missing callers, or NULL. */
const char *stack_end_mark(enum stack_end end);
