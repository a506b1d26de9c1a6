/* What naming and unwinding need to know of the CPU architecture. One arch_*.c implements it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Registers go by their DWARF numbers. */
#if defined(__x86_64__)
enum {
	ARCH_FP = 6,
	ARCH_SP = 7,
	ARCH_PC = 16,
	ARCH_REGISTER_COUNT = 17,
	ARCH_ELF_MACHINE = 62,
};

/* The core kernel lies below this, wherever KASLR has put it. */
#define ARCH_MODULES_START UINT64_C(0xffffffffc0000000)
#elif defined(__aarch64__)
enum {
	ARCH_FP = 29,
	ARCH_SP = 31,
	ARCH_PC = 32,
	ARCH_REGISTER_COUNT = 33,
	ARCH_ELF_MACHINE = 183,
};

#define ARCH_MODULES_START UINT64_MAX
#else
#error "ktop has no port to this architecture"
#endif

/* A PLT stub: the code at [start, start + size) jumps through the GOT slot at `slot`. */
struct plt_stub {
	uint64_t start;
	uint64_t size;
	uint64_t slot;
};

struct plt_code {
	unsigned int machine;
	const uint8_t *bytes;
	size_t size;
	uint64_t address;
	uint64_t got; /* where position-independent 32-bit stubs count their slots from */
};

/* Whether the code at `address` does nothing but jump to `target`. */
bool arch_only_jumps(const uint8_t *bytes, size_t size, uint64_t address, uint64_t *target);

/* Finds the first stub at or after *cursor and moves the cursor past it. */
bool arch_next_plt_stub(const struct plt_code *plt, size_t *cursor, struct plt_stub *stub);

/* How far the CFA lies above the stack pointer at `at`, in a PLT that has no CFI. */
int arch_plt_cfa_offset(const struct plt_code *plt, size_t at);
