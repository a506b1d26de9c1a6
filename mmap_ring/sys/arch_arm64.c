#include "mmap_ring/sys/arch.h"

#include <string.h>

/* x0 to x30, sp and pc: the kernel and DWARF number them alike. */
#define REGISTER_COUNT 33
#define FRAME_POINTER 29

uint64_t arch_register_mask(void)
{
	return (UINT64_C(1) << REGISTER_COUNT) - 1;
}

uint64_t arch_frame_register_mask(void)
{
	return arch_register_mask() >> FRAME_POINTER << FRAME_POINTER;
}

uint64_t arch_link_mask(void)
{
	return UINT64_C(1) << 30;
}

void arch_make_registers(uint64_t sp, uint64_t pc, uint64_t *sampled)
{
	sampled[REGISTER_COUNT - 2] = sp;
	sampled[REGISTER_COUNT - 1] = pc;
}

void arch_dwarf_registers(const uint64_t *sampled, uint64_t *dwarf)
{
	memcpy(dwarf, sampled, REGISTER_COUNT * sizeof(*dwarf));
}

void arch_dwarf_frame_registers(const uint64_t *sampled, uint64_t *dwarf)
{
	memcpy(dwarf + FRAME_POINTER, sampled, (REGISTER_COUNT - FRAME_POINTER) * sizeof(*dwarf));
}
