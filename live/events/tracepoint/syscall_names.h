/* Names for system calls and ioctl requests, from the headers of the build. Any thread. */
#pragma once

#include <glib.h>
#include <stdint.h>

enum syscall_abi {
	SYSCALL_NATIVE,
	SYSCALL_COMPAT, /* a 32-bit task's */
	SYSCALL_UNKNOWN,
};

/* NULL for a number that the headers lack. */
const char *syscall_name(int64_t number, enum syscall_abi abi);

/* Appends "TCGETS", or "_IOR('x', 0x12, 8)" for a request that is not well known. */
void ioctl_name_append(GString *text, uint32_t request);
