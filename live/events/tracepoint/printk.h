/* Prints one conversion of a "print fmt" as the kernel's vsnprintf() would. Display thread. */
#pragma once

#include "live/events/tracepoint/field_values.h"

/* Appends the piece, whose fields must all be kept. False if its value cannot be told for sure. */
bool printk_piece(GString *text, const struct tracepoint_hit *hit, const struct print_piece *piece);
