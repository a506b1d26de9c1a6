/*
 * Bare code is the part of a binary whose frames no table describes. It is kept in memory, since
 * code_scan() needs it and the collector reads no file. A loader reads it, and from then on it
 * never changes.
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

/* As a rule. `address` is a frame's, and so inside the call if `after_call` is set. */
struct rule code_without_cfi_rule(const struct code_without_cfi *code, uint64_t address,
				  bool after_call);

/* Whether a call of bare code ends at `address`. */
bool code_without_cfi_follows_call(const struct code_without_cfi *code, uint64_t address);

/* Whether the function saves what looks like a frame record, and never points to it. */
bool code_without_cfi_lacks_record(const struct code_without_cfi *code,
				   const struct cfi_entry *function);
