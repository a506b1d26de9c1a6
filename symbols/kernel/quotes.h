/*
 * /proc quotes kernel frames by name, and keeps their addresses to itself. Each quote is given an
 * address that no kernel uses, so that it can go the way of any other frame, and a module of its
 * own that has the name and no code. Collector thread.
 */
#pragma once

#include "symbols/module.h"

/* Past this many, the rest have no name. Few functions ever sleep. */
#define QUOTES_MAX 8192

/* Not canonical on any CPU. A quote has two addresses, since a caller's is taken one back. */
#define QUOTES_START UINT64_C(0x8100000000000000)

struct quotes {
	GHashTable *numbers; /* by text */
	GPtrArray *modules;
};

void quotes_init(struct quotes *quotes);
void quotes_clear(struct quotes *quotes);

/* `text` is "name", "name+0x1c/0x40" or "name+0x1c/0x40 [module]". */
uint64_t quotes_address(struct quotes *quotes, const char *text);

/* NULL for any other address. */
static inline struct module *quotes_module(const struct quotes *quotes, uint64_t address)
{
	uint64_t number = (address - QUOTES_START) / 2;

	return number < quotes->modules->len ? quotes->modules->pdata[number] : NULL;
}
