/*
 * A CFI entry is a program that describes a table: for each address, where the caller's registers
 * are. This runs it up to one row. libdw can too, but it allocates for each row, as much as a
 * damaged entry asks for. Collector thread.
 */
#pragma once

#include "symbols/unwind/cfi.h"

/* The CFA is the stack pointer before the call. */
enum cfi_place {
	CFI_UNCHANGED,
	CFI_UNDEFINED,
	CFI_AT_CFA,	 /* saved at the CFA plus `offset` */
	CFI_IS_CFA,	 /* its value is that sum */
	CFI_IS_REGISTER, /* its value is that of register `number`, plus `offset` */
	CFI_AT_EXPRESSION,
	CFI_IS_EXPRESSION,
};

struct cfi_column {
	enum cfi_place place;
	uint32_t number;
	int64_t offset;
	const uint8_t *expression;
	uint32_t expression_size;
};

/* Only the columns that rules are made from. */
struct cfi_row {
	struct cfi_column cfa, sp, fp, pc;
};

/*
 * False if the entry is damaged, or has an expression that libunwind is not to be trusted with.
 * `reach` may be NULL.
 */
bool cfi_row_find(const struct cfi_entry *entry, uint64_t address, struct cfi_row *row,
		  struct cfi_reach *reach);

/* Whether the function builds a frame and has no code to take it down. */
bool cfi_row_never_returns(const struct cfi_entry *entry);

/* A copy of the program without the opcodes of pointer authentication; NULL if it has none. */
uint8_t *cfi_row_hide_signing(struct cursor program);
