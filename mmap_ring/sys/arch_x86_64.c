#include "mmap_ring/sys/arch.h"

#include <asm/perf_regs.h>
#include <stddef.h>

/* The general registers in the kernel's order, which is the order in a sample. */
static const struct {
	uint8_t perf;
	uint8_t dwarf;
} registers[] = {
	{ PERF_REG_X86_AX, 0 },	  { PERF_REG_X86_BX, 3 },   { PERF_REG_X86_CX, 2 },
	{ PERF_REG_X86_DX, 1 },	  { PERF_REG_X86_SI, 4 },   { PERF_REG_X86_DI, 5 },
	{ PERF_REG_X86_BP, 6 },	  { PERF_REG_X86_SP, 7 },   { PERF_REG_X86_IP, 16 },
	{ PERF_REG_X86_R8, 8 },	  { PERF_REG_X86_R9, 9 },   { PERF_REG_X86_R10, 10 },
	{ PERF_REG_X86_R11, 11 }, { PERF_REG_X86_R12, 12 }, { PERF_REG_X86_R13, 13 },
	{ PERF_REG_X86_R14, 14 }, { PERF_REG_X86_R15, 15 },
};

#define REGISTER_COUNT (sizeof(registers) / sizeof(registers[0]))

uint64_t arch_register_mask(void)
{
	uint64_t mask = 0;

	for (size_t i = 0; i < REGISTER_COUNT; i++)
		mask |= UINT64_C(1) << registers[i].perf;
	return mask;
}

uint64_t arch_frame_register_mask(void)
{
	return 1 << PERF_REG_X86_BP | 1 << PERF_REG_X86_SP | 1 << PERF_REG_X86_IP;
}

uint64_t arch_link_mask(void)
{
	return 0;
}

/* No register before these two is left out of a sample. */
void arch_make_registers(uint64_t sp, uint64_t pc, uint64_t *sampled)
{
	sampled[PERF_REG_X86_SP] = sp;
	sampled[PERF_REG_X86_IP] = pc;
}

void arch_dwarf_registers(const uint64_t *sampled, uint64_t *dwarf)
{
#pragma GCC unroll 17
	for (size_t i = 0; i < REGISTER_COUNT; i++)
		dwarf[registers[i].dwarf] = sampled[i];
}

void arch_dwarf_frame_registers(const uint64_t *sampled, uint64_t *dwarf)
{
	for (size_t i = PERF_REG_X86_BP; i <= PERF_REG_X86_IP; i++)
		dwarf[registers[i].dwarf] = sampled[i - PERF_REG_X86_BP];
}
