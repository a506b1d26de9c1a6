/*
 * Where the return address is in V8's code that a sample has interrupted. Code that has made a call
 * has a frame record, but a leaf may not have built one yet, or may have taken it down. Any thread.
 */
#pragma once

#include "symbols/runtime/v8/builtins.h"

enum return_kind {
	RETURN_IN_RECORD = 1,
	RETURN_ON_STACK,       /* `index` words above the stack pointer */
	RETURN_MAYBE_ON_STACK, /* the same if that word points into code, and else in the record */
	RETURN_IN_REGISTER,    /* `index` is its DWARF number */
	RETURN_LOST,	       /* all that is known is that the frame pointer is the caller's */
};

struct return_place {
	enum return_kind kind;
	unsigned int index;
};

/* `code` is all of a compiled function. */
struct return_place return_place_in_compiled(const struct scanned_code *code, uint64_t pc);

/* x86-64 only: with a link register, its value tells. `address` is the file's, in a builtin. */
struct return_place return_place_in_builtin(const struct builtins *builtins, uint64_t address);
