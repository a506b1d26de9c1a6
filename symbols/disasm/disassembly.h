/* A disassembly is one function as instructions. A worker makes it, and it never changes. */
#pragma once

#include "symbols/disasm/decoder.h"
#include "symbols/disasm/machine_code.h"

/* What the dynamic linker puts in a GOT slot, to name the calls that go through it. */
struct got_slot {
	char *symbol;	  /* raw; NULL for something in the binary itself */
	uint64_t address; /* of that target, or of its IFUNC resolver */
};

struct disassembly {
	struct machine_code *code;
	struct instruction *instructions; /* they cover the code, without a gap */
	size_t count;
	GHashTable *slots; /* struct got_slot by address; may be NULL */
};

/* Worker threads. The arguments are those of machine_code_read(). */
struct disassembly *disassembly_read(const struct load_context *context,
				     const struct code_range *function, const GArray *pids,
				     GError **error);

/* Takes over `code`, which must be for a machine that the decoder knows. */
struct disassembly *disassembly_new(struct machine_code *code);
void disassembly_free(struct disassembly *disassembly);

struct decoder_input disassembly_input(const struct disassembly *disassembly, uint64_t address);

/* The index of the instruction that holds the address; `count` if none does. */
size_t disassembly_find(const struct disassembly *disassembly, uint64_t address);
