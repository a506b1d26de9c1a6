/* The registers in a sample, which differ by CPU architecture. See arch_*.c. Any thread. */
#pragma once

#include <stdint.h>

/* The registers that a sample carries, as a mask for sample_regs_user. */
uint64_t arch_register_mask(void);

/* Only the registers that unwinding by frame pointer needs. Each costs the sampled task 30 ns. */
uint64_t arch_frame_register_mask(void);

/* The link register, as a mask for sample_regs_intr; 0 if there is none. */
uint64_t arch_link_mask(void);

/* Fills in SP and PC for a sample that is built from /proc. The other registers stay 0. */
void arch_make_registers(uint64_t sp, uint64_t pc, uint64_t *sampled);

/* Copies a sample's registers into `dwarf`, each at its DWARF number. */
void arch_dwarf_registers(const uint64_t *sampled, uint64_t *dwarf);

/* The same for a sample of arch_frame_register_mask(). The others are left as they are. */
void arch_dwarf_frame_registers(const uint64_t *sampled, uint64_t *dwarf);
