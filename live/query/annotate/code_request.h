/*
 * A reading is what loaders find out about one part: its instructions, then its source lines. Each
 * is published by the stage and never changes. The display asks.
 */
#pragma once

#include "live/history/history.h"
#include "symbols/disasm/function_source.h"

enum request_stage {
	REQUEST_BEGUN,
	REQUEST_HAS_CODE, /* or the error */
	REQUEST_HAS_LINES,
};

struct code_request {
	struct code_range range;
	GArray *pids;
	atomic_bool abandoned;
	_Atomic enum request_stage stage;
	struct disassembly *disassembly;
	GError *error;
	struct function_source *excerpt;
};

/* Has a loader read the code. `pids` is copied. */
struct code_request *code_request_begin(const struct history *history,
					const struct code_range *range, const GArray *pids);

/* For readings that have a disassembly. They share the work of reading DWARF. */
void code_request_ask_lines(const struct history *history, const GPtrArray *requests);

/* Work that has not begun is dropped. */
void code_request_abandon(struct code_request *request);
