/*
 * Tells the idle loop from the interrupts that the idle task also runs. Only the names of kernel
 * functions can tell them apart. Any thread.
 */
#pragma once

enum kernel_role {
	KERNEL_ORDINARY,
	KERNEL_IDLE_LOOP,
	KERNEL_IDLE_LIKE, /* part of the idle loop, which other tasks may run too */
	KERNEL_INTERRUPT_ENTRY,
};

enum kernel_role kernel_role_of(const char *function);
