/* Prints a system call's arguments under the names that tracefs has for them. One thread. */
#pragma once

#include <glib.h>
#include <stdint.h>

#define SYSCALL_REGISTERS 6

/* It keeps what it has read. Free it with g_hash_table_unref(). */
GHashTable *syscall_arguments_new(void);

/*
 * Appends "(fd=3, buf=0x7ffd1000, count=512)". If `name` is NULL or unknown to tracefs, the
 * arguments are all six registers.
 */
void syscall_arguments_print(GString *text, GHashTable *known, const char *name,
			     const uint64_t registers[SYSCALL_REGISTERS]);
