#include "symbols/core/symbol_memory.h"

#include <stdatomic.h>

static _Atomic uint64_t limit = UINT64_MAX;
static _Atomic uint64_t used;

void symbol_memory_set_limit(uint64_t bytes)
{
	limit = bytes;
}

bool symbol_memory_resize(uint64_t *held, uint64_t bytes, enum symbol_memory_use use)
{
	uint64_t room = use == MEMORY_FOR_DWARF ? limit / 4 * 3 : limit, all = used, others;

	do {
		others = all - *held;
		if (bytes > *held && (others > room || bytes > (room - others) / 2))
			return false;
	} while (!atomic_compare_exchange_weak(&used, &all, others + bytes));
	*held = bytes;
	return true;
}

void symbol_memory_release(uint64_t *held)
{
	symbol_memory_resize(held, 0, MEMORY_FOR_NAMES);
}
