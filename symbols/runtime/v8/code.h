/*
 * From a pc or a bytecode array to JavaScript functions and their lines. A struct v8_code is a copy
 * that never changes, so any thread may use it. What takes a heap is for worker threads.
 */
#pragma once

#include "symbols/runtime/v8/heap.h"
#include "symbols/runtime/vm.h"

/* The most frames that one pc stands for. */
#define V8_INLINED_MAX 32

/* In a feedback vector: its SharedFunctionInfo. */
#define V8_FEEDBACK_SHARED 24

enum v8_code_kind {
	V8_CODE_BYTECODE,
	V8_CODE_BASELINE,
	V8_CODE_MAGLEV,
	V8_CODE_TURBOFAN,
	V8_CODE_REGEXP,
	V8_CODE_BUILTIN, /* a copy of the interpreter's entry: --interpreted-frames-native-stack */
	V8_CODE_STUB,	 /* any other code on the heap, such as a wrapper for WebAssembly */
};

struct v8_code {
	enum v8_code_kind kind;
	uint64_t start; /* of the instructions; for V8_CODE_BYTECODE, the array's tagged address */
	uint32_t size;
	uint32_t witness_count;
	struct vm_witness witnesses[VM_WITNESSES_MAX];
	size_t bytes;		  /* that this copy takes */
	struct v8_source *source; /* NULL if it has no function, or that was not found */
};

/*
 * Words of a frame that may lead to its function: the closure, and the two slots below the bytecode
 * array, one of which may have the feedback vector. Any may be 0, stale or rubbish: a function is
 * taken only if it owns the code's bytecode. Optimised code needs none.
 */
struct v8_hints {
	uint64_t closure;
	uint64_t feedback[2];
};

/*
 * The code on the heap that has `pc` now. NULL for builtins and WebAssembly, which are not there.
 */
struct v8_code *v8_code_at(struct v8_heap *heap, uint64_t pc, const struct v8_hints *hints);

/* For an interpreted frame. NULL unless a hint leads to the function that owns `bytecode`. */
struct v8_code *v8_code_of_bytecode(struct v8_heap *heap, uint64_t bytecode,
				    const struct v8_hints *hints);

void v8_code_free(struct v8_code *code);

/*
 * Whether the hints lead to the code's function. That vouches for a sample which is older than the
 * copy. False proves nothing, since a closure may be gone.
 */
bool v8_code_is_confirmed(struct v8_heap *heap, const struct v8_code *code,
			  const struct v8_hints *hints);

/*
 * Writes the functions at a place, innermost first, and returns how many; 0 if they are unknown.
 * `place` is a pc, or for V8_CODE_BYTECODE the offset as the interpreter's register has it (a frame
 * has that as a Smi), or 0 if that is unknown. The strings live as long as the code.
 */
unsigned int v8_code_frames(const struct v8_code *code, uint64_t place, bool is_return_address,
			    struct source_frame frames[V8_INLINED_MAX]);
