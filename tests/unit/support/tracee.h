/* A program that runs one instruction at a time, and its true stack, from watching its calls. */
#pragma once

#include <sys/user.h>

#include "tests/unit/support/inspection.h"

#define TRACEE_DEPTH_MAX 64

struct call {
	uint64_t address; /* in the caller's code, as in a frame */
	uint64_t slot;	  /* of the return address */
};

struct tracee {
	pid_t pid;
	int memory;
	struct user_regs_struct registers;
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
