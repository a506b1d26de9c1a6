/* Decodes machine code, one instruction at a time. One decoder_*.c implements it. Any thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "symbols/core/instruction.h"

struct instruction_text {
	char mnemonic[64];  /* with its prefixes */
	char operands[192]; /* a code or page target is left off, for the caller to name */
};

/* The code from `address` to the end of its function. `size` is not 0. */
struct decoder_input {
	unsigned int machine; /* ELF's number for it */
	const uint8_t *bytes;
	size_t size;
	uint64_t address;
	bool is_data; /* for decoder_format(): decoder_link() has found it undecodable */
};

bool decoder_knows(unsigned int machine);

/* Bytes that are no instruction come back as FLOW_UNDECODABLE, with the smallest possible size. */
struct instruction decoder_read(const struct decoder_input *input);

/*
 * Adds what no single instruction shows: an address that is built in two steps, a call through it,
 * and data among the code. `instructions` are all those of `function`.
 */
void decoder_link(const struct decoder_input *function, struct instruction *instructions,
		  size_t count);

/* `intel` means nothing to an architecture that has only one syntax. */
void decoder_format(const struct decoder_input *input, bool intel, struct instruction_text *text);
