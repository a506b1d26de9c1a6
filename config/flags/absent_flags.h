/*
 * An absent flag is one that users bring from `perf top` or top, and that ktop does not have. It
 * is known by name so that the refusal can say what to do instead. Read-only, so any thread.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct absent_flag {
	const char *name;
	char letter;	    /* or 0 */
	const char *advice; /* or NULL */
};

/* Ends with a row that has no name. */
extern const struct absent_flag absent_flags[];

/* Sets the error and returns false. `spelled` is the flag with its dashes. */
bool absent_flag_refuse(const struct absent_flag *flag, const char *spelled, GError **error);
