/* The pieces of HotSpot's code cache: compiled methods and stubs. */
#pragma once

#include "symbols/runtime/hotspot/jvm.h"
#include "symbols/runtime/vm.h"

enum hotspot_blob_kind {
	HOTSPOT_BLOB_STUB, /* anything but a method; its name tells what */
	HOTSPOT_BLOB_COMPILED,
	HOTSPOT_BLOB_NATIVE_WRAPPER, /* calls a native method, or links a method handle */
};

/* How to find a stub's caller. */
enum hotspot_stub_kind {
	HOTSPOT_STUB_ROUTINES, /* many routines, whose starts are not known */
	HOTSPOT_STUB_FRAMED,
	HOTSPOT_STUB_FRAMELESS,
	HOTSPOT_STUB_ADAPTER,	/* from interpreted to compiled code, and then the way back */
	HOTSPOT_STUB_LINKER,	/* the interpreter calls method handles through it */
	HOTSPOT_STUB_JUMPED_TO, /* it makes up its own return address */
};

struct hotspot_blob {
	struct vm_entry entry; /* its range is that of the code */
	enum hotspot_blob_kind kind;
	char *name;
	uint64_t address;	 /* of the CodeBlob */
	uint64_t stable_since;	 /* an earlier sample may have been in other code */
	uint32_t frame_size;	 /* in bytes, with the return address; 0 if it has none */
	uint64_t frame_complete; /* the pc from which the frame is built, or 0 */
	enum hotspot_stub_kind stub_kind;
	struct frame_map *map; /* NULL for some kinds of stubs */

	/* Of a method. They are addresses, or 0. */
	uint64_t unverified_entry;
	uint64_t verified_entry;
	uint64_t osr_entry; /* 0 unless it replaces an interpreted frame */
	uint64_t stubs;	    /* where the method's own instructions end */
	uint64_t deopt_handler;
	uint64_t deopt_mh_handler;
	int32_t original_pc_offset; /* from SP, in a deoptimized frame */
	struct hotspot_scopes *scopes;
};

/* Worker threads. */
struct vm_entry *hotspot_blob_read(struct hotspot_jvm *jvm, struct process_memory *memory,
				   uint64_t pc);

/* For step(). NULL if it is not read yet, or may not be what the sample ran. */
const struct hotspot_blob *hotspot_blob_at(struct vm_walk *walk, uint64_t pc);
