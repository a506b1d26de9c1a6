/* What v8.c reads from a node process, and frames.c walks its stacks with. */
#pragma once

#include "symbols/runtime/v8/code.h"
#include "symbols/runtime/v8/return_place.h"
#include "symbols/runtime/vm.h"

struct v8_binary {
	struct vm_binary base;
	struct v8_layout layout;
	struct builtins builtins;
};

/* A key's hints are those of struct v8_hints. For code, a new detail makes for a new read. */
enum v8_key_kind {
	V8_KEY_PC,
	V8_KEY_BYTECODE,
	/* Whose is the closure or the vector at the address, if that has the detail as bytecode. */
	V8_KEY_CLOSURE,
	V8_KEY_FEEDBACK,
};

struct v8_entry {
	struct vm_entry base;
	struct v8_code *code; /* NULL for a copy of the builtins, and for a closure or a vector */
	struct scanned_code instructions;
	uint64_t function;	 /* tells apart functions that had the same address */
	uint64_t closure;	 /* one that was seen to be the code's, or 0 */
	uint64_t script_seen_at; /* when code of its script was first read */
};

enum unwind_end v8_step(struct vm_walk *walk);
