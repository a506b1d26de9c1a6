/*
 * Finds the application's own function in a stack. Every wait ends in the same few functions of the
 * kernel, the C library and the language's runtime, which tell nothing about the program.
 * Display thread.
 */
#pragma once

#include "live/events/application_code.h"
#include "live/history/epoch_symbols.h"

struct application_frame {
	/* NULL if no frame is the application's, as in a kernel thread or a runtime's own. */
	const struct location *location;
	/* What it called: the outermost named function inside it, such as fsync; or NULL. */
	const struct location *callee;
	/* That of `location`; without one, of the innermost user frame, or else the stack's own. */
	uint32_t node;
};

/* The innermost one: a script's if there is any, else one with a name, else one without. */
struct application_frame application_frame_find(struct epoch_symbols *symbols, uint32_t stack);
