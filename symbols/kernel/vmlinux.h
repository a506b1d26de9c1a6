/* Finds and reads the kernel's own ELF file. Worker threads. */
#pragma once

#include "config/settings.h"
#include "symbols/core/image.h"
#include "symbols/core/module.h"
#include "symbols/elf/elf_file.h"

/*
 * The image of the core kernel, whose text now lies at [start, end). NULL if there is no vmlinux of
 * this build, or no reason to read one. Says why if it refuses the file of -k.
 */
struct image *vmlinux_load(const struct symbol_settings *settings, uint64_t start, uint64_t end);

/* A kernel of one build, whose symbol `reference` lay at `start`. */
struct kernel_text {
	const char *build_id; /* NULL if it is not known */
	const char *reference;
	uint64_t start;
	uint64_t end;
	const char *release; /* NULL: that of the running kernel */
	bool by_size; /* its recording has no build id, so only `end` can tell another build */
};

/* The build id of the kernel being profiled, or NULL. `recorded` is used only for a recording. */
char *vmlinux_build_id(const struct settings *settings, const struct file_identity *recorded);

/* Where an image of vmlinux_image_new() has its text. */
struct kernel_text vmlinux_text_of(const struct image *core, const char *build_id);

/* As vmlinux_load(), for a recording's kernel. */
struct image *vmlinux_load_recorded(const struct symbol_settings *settings,
				    const struct kernel_text *text);

/* Opens a vmlinux that has code. Its text starts at `linked_start`. The caller frees `path`. */
struct elf_file *vmlinux_open(const struct symbol_settings *settings,
			      const struct kernel_text *text, uint64_t *linked_start, char **path);

/*
 * An image without names yet, for text at [start, end) that was linked at `linked_start`.
 * `reference_symbol` is the symbol at its start.
 */
struct image *vmlinux_image_new(const char *reference_symbol, uint64_t start, uint64_t end,
				uint64_t linked_start);
