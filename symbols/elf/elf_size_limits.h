/*
 * Holes, overlaps and compression let a file of a few blocks claim gigabytes, and libelf reads or
 * inflates whatever it is told. So what a file may cost is tied to what it stores. Loader threads.
 */
#pragma once

#include "symbols/elf/elf_file.h"

uint64_t read_limit_of(const struct elf_file *file);

/* Before libelf has the file: it allocates for each section at once. */
bool header_is_within_limits(const struct elf_file *file);

/* Of the notes, symbols and strings, which libelf reads by itself when it follows a link. */
bool tables_are_within_limits(const struct elf_file *file);
