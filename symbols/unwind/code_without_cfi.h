/*
 * The parts of a binary's code that no unwind table describes. They are kept in memory, since
 * code_scan() needs them and the collector reads no file. A worker reads them, and they never
 * change.
 */
#pragma once

#include "symbols/unwind/code_scan.h"
#include "symbols/unwind/go_frames.h"

struct code_without_cfi {
	struct scanned_code *ranges; /* by address */
	size_t count;
	bool incomplete; /* some of it could not be kept */
};

/*
 * On arm64 it also takes the functions whose CFI misleads: those whose prologue and epilogue it
 * leaves out, and those that seem to keep a frame pointer and do not.
 */
void code_without_cfi_read(struct code_without_cfi *code, const struct elf_file *file,
			   const struct cfi *eh_frame, const struct cfi *debug_frame,
			   const struct go_frames *go);
void code_without_cfi_clear(struct code_without_cfi *code);

/* Scans the code for a rule. With `after_call`, `address` is inside the call instruction. */
struct rule code_without_cfi_rule(const struct code_without_cfi *code, uint64_t address,
				  bool after_call);

/* Whether a call instruction in this code ends at `address`. */
bool code_without_cfi_follows_call(const struct code_without_cfi *code, uint64_t address);

/* Whether `address` is a trap in a short piece of assembly, between functions that have CFI. */
bool code_without_cfi_traps_in_stub(const struct code_without_cfi *code, uint64_t address);

/* Whether the function saves what looks like a frame record, and never points to it. */
bool code_without_cfi_lacks_record(const struct code_without_cfi *code,
				   const struct cfi_entry *function);
