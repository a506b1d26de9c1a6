/*
 * Unwinds code that has no CFI by reading its instructions. Whatever a function has done to the
 * stack, it undoes before it returns. So following the code from an address to a return shows where
 * the caller's registers are at that address, even if the function's start is unknown. Any thread.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct scanned_code {
	uint64_t address;
	uint64_t size;
	const uint8_t *bytes;
};

enum scan_result {
	SCAN_UNKNOWN,
	SCAN_FP_UNUSED, /* no return was found, and nothing suggests that it has a frame pointer */
	SCAN_PROVED,
	SCAN_LIKELY,	/* it holds if the return address that it gives points into code */
	SCAN_SIGRETURN, /* the code returns from a signal handler */
	SCAN_OUTERMOST, /* it has called a thread's routine, and will end the thread */
};

/* The offsets are those of struct rule. */
struct scanned_frame {
	enum scan_result result;
	bool from_fp;
	int32_t cfa_offset;
	int32_t fp_offset;
	int32_t return_offset;
};

/* The rest is the interface between code_scan.c and the decoder of each instruction set. */

enum scan_register {
	SCAN_SP,
	SCAN_FP,
	SCAN_LINK,
	SCAN_OTHER, /* any other register, or a value that is not known */
};

enum scan_action {
	SCAN_ADD,   /* target = base + offset */
	SCAN_LOAD,  /* target = *(base + offset) */
	SCAN_STORE, /* *(base + offset) = target */
};

struct scan_effect {
	enum scan_action action;
	enum scan_register target;
	enum scan_register base;
	int64_t offset;
};

enum scan_flow {
	SCAN_NEXT,
	SCAN_CALL,
	SCAN_BRANCH, /* with a condition */
	SCAN_JUMP,
	SCAN_JUMP_INDIRECT,
	SCAN_RETURN,
	SCAN_RETURN_FROM_SIGNAL,
	SCAN_EXIT_THREAD, /* as musl's clone() does */
	SCAN_STOP,	  /* a trap, or no instruction */
};

struct scan_instruction {
	unsigned int size;
	enum scan_flow flow;
	uint64_t target;
	bool between_functions; /* padding, or a landing pad */
	bool uses_fp;
	unsigned int effect_count;
	struct scan_effect effects[6];
};

struct instruction_set {
	bool has_link_register;
	/* Reads the first instruction of `code`, which is not empty. `instruction` comes zeroed. */
	void (*read)(struct scanned_code code, struct scan_instruction *instruction);
};

extern const struct instruction_set code_scan_x86_64, code_scan_arm64;

#ifdef __aarch64__
#define CODE_SCAN_NATIVE code_scan_arm64
#else
#define CODE_SCAN_NATIVE code_scan_x86_64
#endif

static inline void scan_instruction_add(struct scan_instruction *instruction,
					enum scan_action action, enum scan_register target,
					enum scan_register base, int64_t offset)
{
	instruction->effects[instruction->effect_count++] =
		(struct scan_effect){ action, target, base, offset };
}

/* From `address` to the end of the range that holds it, or empty. `ranges` are by address. */
struct scanned_code scanned_code_find(const struct scanned_code *ranges, size_t count,
				      uint64_t address);

/* `pc` is the next instruction to run. `after_call` tells that it is a return address. */
struct scanned_frame code_scan(const struct instruction_set *set, const struct scanned_code *ranges,
			       size_t count, uint64_t pc, bool after_call);

/* The size of the function that `code` starts with, as far as its branches show it, or 0. */
uint64_t code_scan_function_size(const struct instruction_set *set, struct scanned_code code);

/* Whether an arm64 function stores x29 beside x30, and never points x29 there. */
bool code_scan_arm64_lacks_record(struct scanned_code function);
