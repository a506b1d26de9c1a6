/* The line table of one of Ruby's instruction sequences. */
#pragma once

#include "symbols/runtime/interpreter.h"
#include "symbols/runtime/walker/ruby.h"

/* Worker threads. walk->buffer has the iseq's body. NULL if the table cannot be read. */
GBytes *ruby_lines_read(struct walk *walk);

/* Any thread. 0 if the pc is not in that iseq. */
uint32_t ruby_lines_find(GBytes *lines, uint64_t pc);
