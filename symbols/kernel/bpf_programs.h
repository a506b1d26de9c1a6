/* Asks the kernel about loaded BPF programs, which takes CAP_SYS_ADMIN. Any thread. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* The verifier's own limit. */
#define BPF_FUNCTIONS_MAX 257

/* Further ones are not looked at. */
#define BPF_PROGRAMS_MAX 65536

struct bpf_code {
	uint64_t loaded_at; /* CLOCK_MONOTONIC; before it was verified and given its addresses */
	uint32_t count;
	uint64_t starts[BPF_FUNCTIONS_MAX];
	uint32_t sizes[BPF_FUNCTIONS_MAX];
};

/* The next id above this one, or 0. Ids are not reused. Never blocks. */
uint32_t bpf_programs_next(uint32_t id);
bool bpf_programs_has(uint32_t id);

bool bpf_programs_describe(uint32_t id, struct bpf_code *code);

struct bpf_function {
	uint32_t id;	/* of its program; 0 if that is not known */
	uint64_t since; /* it was loaded by then, so a younger program at its address is another */
	uint64_t start;
	uint64_t size;
};

/* Copies its machine code. False if it is no longer loaded. */
bool bpf_programs_copy(const struct bpf_function *function, uint8_t *bytes);
