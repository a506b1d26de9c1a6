/* A program that runs one instruction at a time, and its true stack, from watching its calls. */
#pragma once

#include "tests/unit/support/loaded_process.h"

#define TRACEE_DEPTH_MAX 64

struct call {
	uint64_t address; /* in the caller's code, as in a frame */
	uint64_t slot;	  /* of the return address, or the stack pointer at the call */
};

struct tracee {
	pid_t pid;
	int memory;
	struct call calls[TRACEE_DEPTH_MAX]; /* since the first breakpoint, outermost first */
	uint32_t depth;

	/* What a sample would hold. */
	struct thread_state state;
	uint8_t dump[32768];
	uint64_t chain[TRACEE_DEPTH_MAX];
};

/* Runs to the first breakpoint. NULL if ptrace is refused. */
struct tracee *tracee_start(const char *program);
void tracee_end(struct tracee *tracee);

/* False at the next breakpoint. */
bool tracee_step(struct tracee *tracee);

/* For tracee_x86_64.c and its kin, and from them. */

struct step {
	uint64_t pc, sp; /* before it */
	uint8_t code[16];
	bool signalled; /* instead, it entered a handler */
};

void tracee_push(struct tracee *tracee, uint64_t address, uint64_t slot);
void tracee_read_registers(pid_t pid, uint64_t *registers);
bool tracee_is_breakpoint(const uint8_t *code);
void tracee_pass_breakpoint(pid_t pid);
void tracee_follow_calls(struct tracee *tracee, const struct step *step);
