/* Lists the functions that .eh_frame describes. Even a stripped binary has them. Loader threads. */
#pragma once

#include "symbols/elf/elf_file.h"

struct fde {
	uint64_t start;
	uint64_t size;
	uint64_t offset; /* of its entry in .eh_frame */
};

/* An array of struct fde, in the order of the section. */
GArray *eh_frame_list(const struct elf_file *file);
