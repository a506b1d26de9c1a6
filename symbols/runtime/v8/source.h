/*
 * The functions and lines behind one piece of V8's code. It is read on a worker, and never changes
 * afterwards. Every reader returns NULL if a part is missing or does not fit.
 */
#pragma once

#include "symbols/runtime/v8/code.h"
#include "symbols/runtime/v8/function.h"
#include "symbols/runtime/v8/positions.h"

/* A function, as the code's own or as one call that was inlined into it. */
struct v8_scope {
	struct v8_function function;
	int32_t caller; /* the index of an earlier scope, or V8_NONE */
	uint32_t caller_line;
};

struct v8_source {
	uint64_t shared; /* the SharedFunctionInfo of its own function, when it was read */
	uint64_t script;
	int32_t first_offset; /* where the interpreter's register has the first bytecode */
	GArray *scopes;	      /* struct v8_scope, its own first */
	GArray *places;	      /* struct v8_place, with lines as positions and scopes as inlinings */
	GArray *returns; /* the same for single return addresses; NULL unless it is optimised */
};

struct v8_source *v8_source_of_bytecode(struct v8_heap *heap, uint64_t shared, uint64_t bytecode);

/* `table` maps the instructions to bytecodes. */
struct v8_source *v8_source_of_baseline(struct v8_heap *heap, uint64_t shared, uint64_t bytecode,
					uint64_t table);

/* From deoptimisation data. Takes over both arrays, as positions.h gives them. */
struct v8_source *v8_source_of_optimised(struct v8_heap *heap, uint64_t data, GArray *places,
					 GArray *returns);

void v8_source_free(struct v8_source *source);
size_t v8_source_bytes(const struct v8_source *source);

/* As v8_code_frames(), for an offset in the instructions or in the bytecodes. */
unsigned int v8_source_frames(const struct v8_source *source, int64_t offset, bool after_call,
			      struct source_frame frames[V8_INLINED_MAX]);
