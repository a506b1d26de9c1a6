/*
 * The subject is what gets probed: a binary, the core kernel or one module. Addresses are those of
 * its DWARF; only subject_spell_*() know what the kernel calls them. One thread at a time.
 */
#pragma once

#include <elfutils/libdwfl.h>

#include "config/settings.h"
#include "symbols/elf/elf_file.h"

struct subject_function {
	const char *name;
	uint64_t address;
	uint64_t size; /* 0 if it is not known */
	bool indirect; /* an IFUNC: this code only chooses the function */
};

struct subject {
	char *name; /* a binary's path, or words for a message */
	bool is_kernel;
	bool is_go;
	int root;	       /* where its sources are */
	struct elf_file *file; /* NULL for a kernel that only kallsyms describes */
	struct elf_file *debug;
	Elf *layout;		 /* has the sections at their addresses; NULL without `file` */
	Dwarf *dwarf;		 /* or NULL */
	struct debug_info *info; /* of a binary; it owns `dwarf` */
	Dwarf_CFI *eh_frame;
	GArray *functions; /* struct subject_function */
	GStringChunk *names;

	/* Only for the kernel. */
	char *module;
	Dwfl *relocator;     /* of a module; it owns `layout` and `dwarf` */
	GHashTable *listed;  /* how often kallsyms has each name */
	uint64_t text_start; /* _stext in vmlinux */
	bool hidden;	     /* the functions' addresses are made up */
	bool pinned; /* a value has an address that holds for this load of the module only */
};

/* The binary of -x. */
struct subject *subject_open_binary(const struct settings *settings, GError **error);

/* The program or library that -x would find by that name, with no target; or NULL. */
struct elf_file *subject_find_file(const char *name);

/* Without `module`, the part of the kernel that has `function`, which may be NULL too. */
struct subject *subject_open_kernel(const struct settings *settings, const char *module,
				    const char *function, GError **error);

struct subject *subject_new(void);
void subject_free(struct subject *subject);
void subject_add_functions(struct subject *subject, Elf *elf);

/* The name of the section that holds the address, or NULL. */
const char *subject_section(const struct subject *subject, uint64_t address, GElf_Shdr *header);

/* False for what the linker has dropped, or the kernel has freed after starting. */
bool subject_has_code(const struct subject *subject, uint64_t address);

const struct subject_function *subject_function_at(const struct subject *subject, uint64_t address);

/* Of a binary only. NULL unless all of it is in the file. */
GBytes *subject_read_code(const struct subject *subject, uint64_t address, uint64_t size);
bool subject_file_offset(const struct subject *subject, uint64_t address, uint64_t *offset);

/* The GOT slot through which a library reaches its own variable, or 0. */
uint64_t subject_got_slot(const struct subject *subject, uint64_t variable);

/* For kprobe_events. NULL if the kernel cannot be told. */
char *subject_spell_kernel_code(const struct subject *subject, uint64_t address);
char *subject_spell_kernel_data(struct subject *subject, uint64_t address);
