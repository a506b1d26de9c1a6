/*
 * Finds the addresses that a function's code refers to. Disassembling a whole interpreter would
 * delay its first name, so this only looks for the patterns of bytes. Now and then it reports an
 * address that no instruction has; the caller must check what is there. One
 * code_references_*.c implements it. Any thread.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum code_reference {
	CODE_JUMPS_TO,
	CODE_CALLS,
	CODE_TAKES_ADDRESS,
	CODE_READS_POINTER,
};

struct code_scanner {
	bool has_absolute_addresses;
	void (*visit)(struct code_scanner *scanner, enum code_reference kind, uint64_t target);
};

extern const unsigned int code_references_machine; /* ELF's number for it */

void code_references_scan(struct code_scanner *scanner, const uint8_t *code, size_t size,
			  uint64_t address);
