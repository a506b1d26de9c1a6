/*
 * Turns a DWARF expression into a location. Which of a variable's expressions holds at a site, and
 * whether it holds yet, is for location.c to say. One thread at a time.
 */
#pragma once

#include "symbols/probe/variable_location.h"

#define OPTIMISED_OUT "is optimised out there"
#define COMPUTED "is optimised out there: it would have to be computed"
#define NOT_SET "is not set yet there"

struct expression {
	const Dwarf_Op *ops;
	size_t count;
};

/* One question to location_find(). */
struct location_query {
	const struct fetch_context *context;
	Dwarf_Die *variable;
	Dwarf_Attribute attribute;
	uint64_t offset;
	uint64_t size;
	bool parameter;
	bool at_entry; /* of the function that has the frame */
	bool listed;   /* the compiler vouches for this very address, not just for the body */
};

/* These three return NULL or a fault, as those of location.h do. */
const char *expression_evaluate(const struct location_query *query, struct expression expression,
				struct var_location *location);
const char *expression_from_register(uint64_t number, uint64_t offset,
				     struct var_location *location);
const char *expression_from_cfa(const struct location_query *query, struct var_location *location);

/* The register that an operation names, or -1. */
int expression_register(const Dwarf_Op *op);

/* What DW_OP_fbreg counts from: a register or PROBE_CFA. */
bool expression_frame_base(const struct location_query *query, int *base);
