/* Asks the kernel about loaded BPF programs, which takes CAP_SYS_ADMIN. Any thread. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* The verifier's own limit. */
#define BPF_FUNCTIONS_MAX 257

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
