/* Reads machine code, one instruction at a time. One arch_*.c implements it. Any thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Where an instruction leads. */
enum flow {
	FLOW_ONWARD,
	FLOW_JUMP, /* with or without a condition */
	FLOW_CALL,
	FLOW_RETURN,
	FLOW_UNDECODABLE,
};

enum reference {
	REFERENCE_NONE,
	REFERENCE_CODE, /* it jumps to its target, or calls it */
	REFERENCE_DATA, /* its memory operand is the target */
};

struct instruction {
	uint64_t address;
	uint64_t target;
	uint8_t size;
	enum flow flow : 8;
	enum reference reference : 8;
};

struct instruction_text {
	char mnemonic[64];  /* with its prefixes */
	char operands[192]; /* empty with REFERENCE_CODE, for whoever can name the target */
};

/* The code from `address` to the end of its function. `size` is not 0. */
struct decoder_input {
	unsigned int machine; /* ELF's number for it */
	const uint8_t *bytes;
	size_t size;
	uint64_t address;
};

bool decoder_knows(unsigned int machine);

/* What is no instruction comes as FLOW_UNDECODABLE, in the smallest step that there is. */
struct instruction decoder_read(const struct decoder_input *input);

/* `intel` means nothing to an architecture that has only one syntax. */
void decoder_spell(const struct decoder_input *input, bool intel, struct instruction_text *text);
