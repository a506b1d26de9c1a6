/* Decodes the tables by which V8 maps code to source. Their bytes are untrusted. Any thread. */
#pragma once

#include "symbols/runtime/v8/layout.h"

/* Of an inlining: the function itself. Of a position: there is none. */
#define V8_NONE (-1)

/* What holds from `offset` in the code up to the next place. */
struct v8_place {
	int32_t offset;
	int32_t position; /* in the script, or in the bytecode */
	int32_t inlining;
};

/* Unpacks a SourcePosition. */
struct v8_place v8_place_of(int32_t offset, uint64_t source_position);

/* These return struct v8_place in the order of offsets: none if the table is NULL or damaged. */
GArray *v8_source_positions(const struct v8_layout *layout, GBytes *table);
GArray *v8_bytecode_offsets(const struct v8_layout *layout, GBytes *table, GBytes *bytecode);

/* The safepoints pair each call with the exit that it returns to after a deoptimisation. */
struct v8_calls {
	GBytes *safepoints; /* as from node 24 on, or NULL */
	bool is_maglev;
	const GArray *positions;
};

/*
 * The positions of single return addresses in optimised code. The relocations have those of exits.
 * Where only one of a call and its exit has a position, the other gets it too.
 */
GArray *v8_return_positions(const struct v8_layout *layout, GBytes *relocations,
			    const struct v8_calls *calls);

/* The last place that starts at `offset` or before, or NULL. */
const struct v8_place *v8_place_find(const GArray *places, int64_t offset);

/* The place that starts at `offset`, or NULL. */
const struct v8_place *v8_place_at(const GArray *places, int64_t offset);
