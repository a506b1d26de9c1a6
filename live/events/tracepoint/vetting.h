/*
 * libtraceevent trusts a format: it divides by zero, follows any count, and takes a name that it
 * does not know, such as a kernel variable, for 0. Vetting finds the expressions that would crash
 * it or print a wrong value. Display thread.
 */
#pragma once

#include <event-parse.h>
#include <stdbool.h>
#include <stdint.h>

/* No count or index that passes leads further than this from the start of its field. */
#define VETTING_COUNT_MAX 4096
#define VETTING_REACH (VETTING_COUNT_MAX * 8 + 8)

/* Gives the value that an expression has for the record at hand. */
struct calculator {
	bool (*run)(void *context, const struct tep_print_arg *expression, uint64_t *value);
	void *context;
};

/* Before the library parses a piece. */
bool vetting_passes_text(const char *conversion, const char *arguments);

/* Before it prints a piece, which is the event's one conversion. */
bool vetting_passes(const struct tep_event *event, const struct calculator *calculator);
