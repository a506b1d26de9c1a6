/*
 * The machine code of one function, for annotation. The display thread finds the function that a
 * frame lies in, a worker reads its bytes, and the display thread turns addresses back into frames.
 *
 * Bytes are read only from a place that is proven to hold the code that was sampled.
 */
#pragma once

#include <glib.h>

#include "symbols/core/module.h"

/* A larger function is refused. */
#define MACHINE_CODE_BYTES_MAX (4 << 20)

/* Its messages name the cause and the cure, and are for the user to read. */
#define MACHINE_CODE_ERROR g_quark_from_static_string("machine-code")

enum machine_code_error {
	MACHINE_CODE_LOADING, /* ask again once names have arrived */
	MACHINE_CODE_MISSING,
};

/* A function's extent. It holds no reference: whoever keeps it must reference its module. */
struct code_range {
	struct module *module; /* not always the frame's own */
	uint64_t address;      /* to show: as linked in a file, as loaded in the kernel or a JIT */
	uint64_t size;
	const void *container;	     /* the image or jitdump, which many modules may share */
	const char *symbol;	     /* in the kernel, whose names never change; else NULL */
	bool padding;		     /* the range is the padding before that kernel function */
	const struct jit_body *body; /* in generated code; it lives with the module */
	/* A managed function, likewise. It has no bytes, and its addresses are line numbers. */
	const struct source_frame *script;
};

/* A relocation in a .ko. The kernel fills it in on loading, so the bytes have a placeholder. */
struct code_relocation {
	uint64_t address;
	char *symbol; /* what it will point at, such as "memcpy" or "jiffies+0x8"; may be NULL */
};

struct machine_code {
	struct code_range range;   /* refs its module; it may lack padding that was asked for */
	uint8_t *bytes;		   /* range.size of them */
	unsigned int machine;	   /* EM_X86_64, EM_386, ... */
	char *origin;		   /* where they were read, such as a path or "/proc/kcore" */
	const char *caveat;	   /* how they may differ from what ran; NULL if they do not */
	GArray *relocations;	   /* by address; may be NULL */
	GPtrArray *kernel_regions; /* kernel regions that targets may lie in, or NULL */
	GHashTable *targets;	   /* for generated code, target frames by address; may be NULL */
};

/*
 * Display thread, after symbolize_refresh(). Finds the function that a frame lies in, and the
 * frame's address. It is cheap, and `error` may be NULL. Always get a frame's address this way: in
 * generated code, the frame's offset is an index and not an address.
 */
bool machine_code_find(struct frame frame, struct code_range *function, uint64_t *address,
		       GError **error);

/* Whether two ranges are the same code, so that their samples add up. */
bool machine_code_is_same(const struct code_range *a, const struct code_range *b);

struct load_context;

/*
 * Worker threads. `pids` (int32_t; may be NULL) are processes that ran the function, the latest
 * first: a deleted file or a container can be reached only through one that still lives.
 */
struct machine_code *machine_code_read(const struct load_context *context,
				       const struct code_range *function, const GArray *pids,
				       GError **error);
void machine_code_free(struct machine_code *code);

/*
 * Display thread. The frame of an instruction or of a call's target, for symbolize(),
 * symbolize_lines() and machine_code_find(). Its module is refreshed and lives as long as `code`.
 * It may be another than the function's, as when a module calls the core kernel, and is NULL if
 * nothing is known to be there.
 */
struct frame machine_code_frame(const struct machine_code *code, uint64_t address);

/* The relocation in an instruction, or NULL. With one, the decoded target is meaningless. */
const struct code_relocation *machine_code_relocation(const struct machine_code *code,
						      uint64_t address, uint64_t length);
