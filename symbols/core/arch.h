/* What symbolizing and unwinding must know of the CPU; one arch_*.c implements it. Any thread. */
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
	ARCH_RETURN = ARCH_PC, /* the CFI column of the return address */
	ARCH_REGISTER_COUNT = 17,
	ARCH_ELF_MACHINE = 62,
};

/* Whether a call leaves the return address in the register ARCH_RETURN, and the stack as it is. */
#define ARCH_HAS_LINK_REGISTER false

/* Offsets from the CFA to where nearly all functions save the FP and the return address. */
typedef int16_t arch_fp_offset;
typedef int8_t arch_return_offset;

/* The core kernel lies below this, wherever KASLR has put it. */
#define ARCH_MODULES_START UINT64_C(0xffffffffc0000000)

static inline uint64_t arch_strip_signature(uint64_t address)
{
	return address;
}
#elif defined(__aarch64__)
enum {
	ARCH_FP = 29,
	ARCH_RETURN = 30,
	ARCH_SP = 31,
	ARCH_PC = 32,
	ARCH_REGISTER_COUNT = 33,
	ARCH_ELF_MACHINE = 183,
};

#define ARCH_HAS_LINK_REGISTER true

/* GCC and Go save the FP and the return address at the far end of the frame. */
typedef int32_t arch_fp_offset;
typedef int32_t arch_return_offset;

/* KASLR puts modules on either side of the core kernel. */
#define ARCH_MODULES_START UINT64_MAX

/*
 * Pointer authentication signs a return address in its unused upper bits. xpaclri clears them, but
 * is a no-op on a CPU that cannot sign, so a recording from another CPU needs the mask too.
 */
static inline uint64_t arch_strip_signature(uint64_t address)
{
	register uint64_t x30 __asm__("x30") = address;

	__asm__("hint #7" : "+r"(x30));
	return x30 & ((UINT64_C(1) << 48) - 1);
}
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

/* Finds the sigreturn trampoline, on architectures where it has no CFI. */
bool arch_find_sigreturn(const uint8_t *bytes, size_t size, size_t *at);
