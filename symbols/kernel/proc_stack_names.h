/*
 * /proc/PID/stack and wchan give kernel frames by name, without addresses. Each name gets an
 * address that no kernel uses, so that it can be handled like any other frame, and a module of its
 * own that has the name and no code. Collector thread.
 */
#pragma once

#include "symbols/core/module.h"

/* Past this many, the rest have no name. Few functions ever sleep. */
#define PROC_STACK_NAMES_MAX 8192

/* Not canonical on any CPU. Each name has two addresses, since 1 is subtracted from a caller's. */
#define PROC_STACK_NAMES_START UINT64_C(0x8100000000000000)

struct proc_stack_names {
	GHashTable *numbers; /* by text */
	GPtrArray *modules;
};

void proc_stack_names_init(struct proc_stack_names *names);
void proc_stack_names_clear(struct proc_stack_names *names);

/* `text` is "name", "name+0x1c/0x40" or "name+0x1c/0x40 [module]". */
uint64_t proc_stack_names_address(struct proc_stack_names *names, const char *text);

/* NULL for any other address. */
static inline struct module *proc_stack_names_module(const struct proc_stack_names *names,
						     uint64_t address)
{
	uint64_t number = (address - PROC_STACK_NAMES_START) / 2;

	return number < names->modules->len ? names->modules->pdata[number] : NULL;
}
