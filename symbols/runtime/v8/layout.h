/*
 * Where one build of V8 keeps what ktop reads. Some of it comes from the binary's v8dbg_ constants,
 * and the rest from its version. Offsets count from an object's untagged address. Worker threads.
 */
#pragma once

#include "symbols/elf/elf_file.h"

#define V8_HEADER_MAX 128 /* no field that is read lies beyond */
#define V8_OPERAND_SCALES 3
#define V8_OPCODES_MAX 256

/* Instance types. Those that a version lacks are 0, which is a string's. */
struct v8_types {
	int32_t byte_array, trusted_byte_array;
	int32_t fixed_array, weak_fixed_array, trusted_fixed_array, trusted_weak_fixed_array;
	int32_t protected_fixed_array;
	int32_t bytecode_array, code, instruction_stream, interpreter_data, debug_info;
	int32_t scope_info, script, shared, shared_wrapper;
};

/* What the constants of some version do not tell. */
struct v8_release {
	unsigned int major, minor;
	uint8_t code_data;  /* deoptimisation data, or baseline code's bytecode; positions follow */
	uint8_t code_start; /* 0 if the Code has the instructions itself */
	uint8_t code_flags, code_size;
	uint8_t regexp_kind;
	uint8_t exit_relocation, jump_relocation; /* the modes DEOPT_SCRIPT_OFFSET and PC_JUMP */
	uint8_t bytecode_positions;
	uint8_t literals_index, optimization_index; /* the function and its inlinings follow */
	uint8_t script_source_url;
	bool has_leading_scope_positions;
	bool has_breakable_positions;
	bool has_late_exits;	    /* their relocations are at their ends, and are not used */
	bool maglev_has_only_exits; /* its code inlines functions, but has no table of positions */
};

struct v8_layout {
	const struct v8_release *release;
	struct v8_types types;
	int32_t closure_shared;
	int32_t shared_name, shared_script;
	int32_t bytecode_data;
	int32_t code_header_size; /* of the object that has the instructions */
	int32_t baseline_kind;
	unsigned int opcode_count; /* 0 if the binary does not tell their sizes */
	uint8_t bytecode_sizes[V8_OPERAND_SCALES * V8_OPCODES_MAX];
};

enum v8_support {
	V8_ABSENT,
	V8_UNSUPPORTED, /* an unknown version, or a build with compressed pointers */
	V8_SUPPORTED,
};

enum v8_support v8_layout_read(struct v8_layout *layout, const struct elf_file *file);
