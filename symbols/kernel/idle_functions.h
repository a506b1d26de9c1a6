/*
 * The idle task runs the idle loop, and also whatever interrupts it. Only names tell the two apart.
 * Any thread.
 */
#pragma once

enum kernel_role {
	KERNEL_ORDINARY,
	KERNEL_IDLE_LOOP,
	KERNEL_IDLE_LIKE, /* part of the idle loop, which other tasks may run too */
	KERNEL_INTERRUPT_ENTRY,
};

enum kernel_role kernel_role_of(const char *function);
