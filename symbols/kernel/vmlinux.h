/* Finds and reads the running kernel's own ELF file. Loader threads. */
#pragma once

#include "config/settings.h"
#include "symbols/image.h"

/*
 * The image of the core kernel, whose text now lies at [start, end). NULL if there is no vmlinux of
 * this build, or no reason to read one. Says why if it refuses the file of -k.
 */
struct image *vmlinux_load(const struct symbol_settings *settings, uint64_t start, uint64_t end);

/* An image without names yet, for text at [start, end) that its tables have at `linked_start`. */
struct image *vmlinux_image_new(uint64_t start, uint64_t end, uint64_t linked_start);
