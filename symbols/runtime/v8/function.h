/*
 * Names a JavaScript function from its SharedFunctionInfo, which all its closures share. Workers.
 */
#pragma once

#include "symbols/runtime/v8/script.h"

/* In a SharedFunctionInfo: its bytecode, or something that leads to that. */
#define V8_SHARED_DATA 8

struct v8_function {
	char *name;
	char *file;	     /* an interned GRefString, or NULL */
	uint32_t first_line; /* 0 if unknown */
	int32_t start;	     /* of its text in the script */
};

/* Returns a reference to its script, or NULL if it fails. Always clear `function`. */
struct v8_script *v8_function_read(struct v8_heap *heap, uint64_t shared,
				   struct v8_function *function);
void v8_function_clear(struct v8_function *function);

/* Whether `shared` is a SharedFunctionInfo that has this bytecode now. */
bool v8_function_owns(struct v8_heap *heap, uint64_t shared, uint64_t bytecode);

/* The bytecode array that `data` is or wraps, or 0. */
uint64_t v8_bytecode_in(struct v8_heap *heap, uint64_t data);
