/*
 * A request to the workers for one part's instructions, and later for its source lines. The display
 * thread asks. A worker publishes each result by setting `stage`, and never changes it after that.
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
	GArray *pids; /* for a script, struct script_process */
	atomic_bool abandoned;
	_Atomic enum request_stage stage;
	struct disassembly *disassembly;
	GError *error;
	struct function_source *source;
};

/* Keeps the latest results, and the DWARF of the last binary, from one annotation to the next. */
struct code_cache *code_cache_new(void);
void code_cache_unref(struct code_cache *cache);

/*
 * Has a worker read the code, or of a script the lines at once. `pids` is copied. `cache` may be
 * NULL; a request from it has its lines already.
 */
struct code_request *code_request_begin(const struct history *history, struct code_cache *cache,
					const struct code_range *range, const GArray *pids);

/* For requests that have a disassembly. They share the work of reading DWARF. */
void code_request_ask_lines(const struct history *history, struct code_cache *cache,
			    const GPtrArray *requests);

/* Work that has not begun is dropped. */
void code_request_abandon(struct code_request *request);
