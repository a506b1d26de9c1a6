/*
 * For the stacks of one epoch, which code without names is among their callers. A node shares its
 * caller's list unless it adds to it, so no frame is looked at twice. Display thread.
 */
#pragma once

#include "live/query/history_scan.h"

/* The empty list. */
#define UNNAMED_END 1

/* The head of a list. It stands for all frames of one file that lack a name for one reason. */
struct unnamed_code {
	uint32_t node; /* one of those frames */
	uint32_t next;
	uint32_t without_launchers; /* the same list, as seen from an interpreter's frame */

	/* The user's own, and zero at first. */
	uint32_t task;
	struct diagnostic *diagnostic;
};

struct unnamed_callers {
	const struct scan *scan;
	GArray *codes;
	uint32_t *lists; /* by node, for it and its callers; 0 until it is known */
	uint8_t *traits; /* by frame; likewise */
};

/* For the scan's current epoch. Frames that its query hides are in no list. */
void unnamed_callers_init(struct unnamed_callers *unnamed, const struct scan *scan);
void unnamed_callers_clear(struct unnamed_callers *unnamed);

/* Whether the stack's innermost frame lacks a name that a user would miss. */
bool unnamed_is_innermost(struct unnamed_callers *unnamed, uint32_t stack);

/* The list for all its other frames. */
uint32_t unnamed_callers_of(struct unnamed_callers *unnamed, uint32_t stack);

static inline struct unnamed_code *unnamed_code_at(const struct unnamed_callers *unnamed,
						   uint32_t list)
{
	return &g_array_index(unnamed->codes, struct unnamed_code, list);
}
