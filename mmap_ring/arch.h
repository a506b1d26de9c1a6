/* What sampling needs to know of the CPU architecture. One arch_*.c implements it. */
#pragma once

#include <stdint.h>

/* The registers that a DWARF sample carries, as a mask for sample_regs_user. */
uint64_t arch_register_mask(void);

/* Copies a sample's registers into `dwarf`, each at its DWARF number. */
void arch_dwarf_registers(const uint64_t *sampled, uint64_t *dwarf);
