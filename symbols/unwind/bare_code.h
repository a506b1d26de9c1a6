/*
 * Bare code is the part of a binary whose frames no table describes. It is kept in memory, since
 * code_scan() needs it and the collector reads no file. A loader reads it, and from then on it
 * never changes.
 */
#pragma once

#include "symbols/go/go_frames.h"
#include "symbols/unwind/code_scan.h"

struct bare_code {
	struct scanned_code *ranges; /* by address */
	size_t count;
	bool incomplete; /* some of it could not be kept */
};

/*
 * On arm64 it also takes the functions whose CFI misleads: those whose prologue and epilogue it
 * leaves out, and those that seem to keep a frame pointer and do not.
 */
void bare_code_read(struct bare_code *code, const struct elf_file *file, const struct cfi *eh_frame,
		    const struct cfi *debug_frame, const struct go_frames *go);
void bare_code_clear(struct bare_code *code);

/* As a rule. `address` is a frame's, and so inside the call if `after_call` is set. */
struct rule bare_code_rule(const struct bare_code *code, uint64_t address, bool after_call);

/* Whether a call of bare code ends at `address`. */
bool bare_code_follows_call(const struct bare_code *code, uint64_t address);

/* Whether the function saves what looks like a frame record, and never points to it. */
bool bare_code_lacks_record(const struct bare_code *code, const struct cfi_entry *function);
