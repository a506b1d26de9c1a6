/*
 * The flags of `perf top` that ktop does not have. One is accepted if it asks for what ktop does
 * anyway. Otherwise the error says what to use. Read-only, so any thread.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct unsupported_flag {
	const char *name;
	const char *advice;  /* NULL: the flag is accepted */
	const char *passing; /* a value with which it is accepted anyway; or NULL */
	char letter;	     /* or 0 */
	bool needs_value;    /* matters only if it can be accepted */
};

/* Ends with a row that has no name. */
extern const struct unsupported_flag unsupported_flags[];

/* `spelled` is the flag with its dashes; `value` may be NULL. */
bool unsupported_flag_check(const struct unsupported_flag *flag, const char *spelled,
			    const char *value, GError **error);
