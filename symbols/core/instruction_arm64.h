/*
 * Decodes what one A64 instruction word does from its bits. This needs no disassembler, so it also
 * works for instructions that are newer than capstone. Any thread.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "symbols/core/instruction.h"

enum {
	WORD_SIZE = 4,
	WORD_FP = 29,
	WORD_SP = 31, /* in most operands, 31 is the zero register instead */
	WORD_REGISTER_COUNT = 32,
};

/* A load or store at a constant distance from a register. */
struct word_access {
	bool loads;
	bool vector; /* `registers` are not general ones */
	unsigned int registers[2];
	unsigned int count;
	unsigned int size; /* for each of them */
	unsigned int base;
	int64_t offset;
	int64_t advance; /* what it adds to the base */
};

static inline uint32_t word_at(const uint8_t *bytes)
{
	return bytes[0] | bytes[1] << 8 | bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

static inline uint32_t word_field(uint32_t word, unsigned int low, unsigned int bits)
{
	return word >> low & ((1U << bits) - 1);
}

static inline bool word_is(uint32_t word, uint32_t mask, uint32_t value)
{
	return (word & mask) == value;
}

/* The registers that most instructions write, read first, and read second. */
#define WORD_RD(word) word_field(word, 0, 5)
#define WORD_RN(word) word_field(word, 5, 5)
#define WORD_RM(word) word_field(word, 16, 5)

/* Never FLOW_UNDECODABLE. */
struct instruction word_describe(uint32_t word, uint64_t address);

/* The size of the literal that a PC-relative load reads, or 0 for any other instruction. */
unsigned int word_literal_size(uint32_t word);

bool word_accesses(uint32_t word, struct word_access *access);

/* Whether it only puts its first operand plus a constant in a 64-bit register or sp. */
bool word_adds(uint32_t word, int64_t *constant);

/* A mask of the general registers and sp that it may change. In doubt, it includes more. */
uint32_t word_clobbers(uint32_t word);
