/* Reads names out of Ruby's objects. `walk` has the process's memory and layout. Worker threads. */
#pragma once

#include "symbols/runtime/interpreter.h"
#include "symbols/runtime/walker/ruby.h"

/* These return NULL for what has no such name, or cannot be read. */
char *ruby_span_text(struct walk *walk, struct ruby_span span);
char *ruby_id_name(struct walk *walk, uint64_t id);

/* What comes before the name of a method with this owner: "Cart#", or "Cart." for a singleton. */
char *ruby_owner_prefix(struct walk *walk, uint64_t owner);

/* These search for what Ruby does not export. They set the member of the layout, or fail. */
bool ruby_find_symbols(struct walk *walk, uint64_t data, size_t size);
bool ruby_find_shapes(struct walk *walk, uint64_t vm);
