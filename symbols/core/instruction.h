/* A decoded machine instruction, as far as control flow goes. Any thread. */
#pragma once

#include <stdint.h>

/* Where control goes after an instruction. */
enum flow {
	FLOW_NEXT,
	FLOW_JUMP, /* with or without a condition */
	FLOW_CALL,
	FLOW_RETURN,
	FLOW_UNDECODABLE,
};

enum reference {
	REFERENCE_NONE,
	REFERENCE_CODE, /* it jumps to its target, or calls it */
	REFERENCE_DATA, /* its memory operand is the target */
	REFERENCE_PAGE, /* its target is a page (adrp), which has no name */
};

struct instruction {
	uint64_t address;
	uint64_t target;
	uint8_t size;
	enum flow flow : 8;
	enum reference reference : 8;
};
