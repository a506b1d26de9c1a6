/*
 * A reading is what loaders find out about one part: its instructions, then its source lines. Each
 * is published by the stage and never changes. The display asks.
 */
#pragma once

#include "live/store/history.h"
#include "symbols/annotate/excerpt.h"

enum reading_stage {
	READING_BEGUN,
	READING_HAS_CODE, /* or the error */
	READING_HAS_LINES,
};

struct reading {
	struct code_range range;
	GArray *pids;
	atomic_bool abandoned;
	_Atomic enum reading_stage stage;
	struct disassembly *disassembly;
	GError *error;
	struct excerpt *excerpt;
};

/* Has a loader read the code. `pids` is copied. */
struct reading *reading_begin(const struct history *history, const struct code_range *range,
			      const GArray *pids);

/* For readings that have a disassembly. They share the work of reading DWARF. */
void reading_ask_lines(const struct history *history, const GPtrArray *readings);

/* Work that has not begun is dropped. */
void reading_abandon(struct reading *reading);
