/*
 * Where one build of V8 keeps what ktop reads. Most comes from the binary's v8dbg_ constants, and
 * the rest from its version. Offsets count from an object's untagged address. Worker threads.
 */
#pragma once

#include "symbols/elf/elf_file.h"

/* Instance types. Those that a version lacks are 0. */
struct v8_types {
	int32_t first_nonstring, byte_array, trusted_byte_array, fixed_array, weak_fixed_array;
	int32_t protected_fixed_array, trusted_weak_fixed_array;
	int32_t bytecode_array, code, instruction_stream, interpreter_data, debug_info;
	int32_t scope_info, script, shared, shared_wrapper;
};

struct v8_layout {
	unsigned int major, minor; /* of V8: node 18 has 10.2, and node 26 has 14.6 */
	struct v8_types types;
	int32_t closure_shared;
	int32_t shared_name, shared_script;
	int32_t baseline_kind;
	const struct v8_release *release; /* what the constants do not tell */
};

enum v8_support {
	V8_ABSENT,
	V8_UNSUPPORTED, /* an unknown version, or a build with compressed pointers */
	V8_SUPPORTED,
};

enum v8_support v8_layout_read(struct v8_layout *layout, const struct elf_file *file);

/* The value of v8dbg_NAME. False if the binary lacks it. */
bool v8_constant(const struct elf_file *file, const char *name, int32_t *value);
