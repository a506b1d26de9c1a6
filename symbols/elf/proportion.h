/*
 * Holes, overlaps and compression let a file of a few blocks claim gigabytes, and libelf reads or
 * inflates whatever it is told. So what a file may cost is tied to what it stores. Loader threads.
 */
#pragma once

#include "symbols/elf/elf_file.h"

uint64_t proportion_allowance(const struct elf_file *file);

/* Before libelf has the file: it allocates for each section at once. */
bool proportion_of_header(const struct elf_file *file);

/* Of the notes, symbols and strings, which libelf reads by itself when it follows a link. */
bool proportion_of_tables(const struct elf_file *file);
