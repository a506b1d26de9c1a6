/* The addresses of a DIE's code, in DWARF 2 to 5, split or not. One thread at a time. */
#pragma once

#include "symbols/dwarf/die.h"

struct die_span {
	uint64_t start;
	uint64_t end;
	uint64_t owner;
};

/* Code that the linker dropped is left at address 0, 1, -1 or -2. */
static inline bool address_is_dropped(uint64_t address)
{
	return address + 2 < 4;
}

/* DIEs may share a list of ranges, so the number to read for one table is tied to DWARF's size. */
static inline uint64_t die_ranges_budget(uint64_t dwarf_bytes)
{
	return MIN(dwarf_bytes / 4, 4 << 20);
}

/*
 * Of spans with one start, it keeps the first. GNU ld points the DWARF of every unit that has an
 * inline function at the one copy that it keeps, which is the first unit's.
 */
void spans_sort(GArray *spans);

/*
 * Appends a struct die_span for each range that has code. Each that is read counts against `left`.
 */
void die_add_spans(const struct die *die, GArray *spans, uint64_t owner, uint64_t *left);

/* False if the DIE does not have the attribute as an address. */
bool die_address(const struct die *die, enum attribute attribute, uint64_t *address);
