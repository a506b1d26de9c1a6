/* What the dynamic linker puts in a binary's GOT, to name the calls that go through it. Loaders. */
#pragma once

#include "symbols/elf/elf_file.h"

struct got_slot {
	char *symbol;	  /* raw; NULL for something in the binary itself */
	uint64_t address; /* of that, or of the function that picks it */
};

/* A struct got_slot by address, for each of the `wanted` addresses that is a slot. */
GHashTable *got_read(const struct elf_file *file, GHashTable *wanted);
