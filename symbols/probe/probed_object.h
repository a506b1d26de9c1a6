/*
 * What gets probed: a binary, the core kernel or one module. Addresses are those of its DWARF; only
 * object_format_*() convert them for the kernel. One thread at a time.
 */
#pragma once

#include <elfutils/libdwfl.h>

#include "config/settings.h"
#include "symbols/core/line_status.h"
#include "symbols/elf/elf_file.h"

struct object_function {
	const char *name;
	uint64_t address;
	uint64_t size; /* 0 if it is not known */
	bool indirect; /* an IFUNC: this code only chooses the function */
};

struct probed_object {
	char *name; /* a binary's path, or words for a message */
	bool is_kernel;
	bool is_go;
	int root;	       /* where its sources are */
	struct elf_file *file; /* NULL for a kernel that only kallsyms describes */
	struct elf_file *debug;
	Elf *layout;		 /* has the sections at their addresses; NULL without `file` */
	Dwarf *dwarf;		 /* or NULL */
	struct debug_info *info; /* likewise */
	enum line_status dwarf_status;
	Dwarf_CFI *eh_frame;
	GArray *functions; /* struct object_function */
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
struct probed_object *probed_object_open_binary(const struct settings *settings, GError **error);

/* The program or library that -x would find by that name, with no target; or NULL. */
struct elf_file *object_find_file(const char *name);

/* Without `module`, the part of the kernel that has `function`, which may be NULL too. */
struct probed_object *probed_object_open_kernel(const struct settings *settings, const char *module,
						const char *function, GError **error);

void probed_object_free(struct probed_object *object);

/* Such as "none was found". */
const char *object_lack_of_dwarf(const struct probed_object *object);

/* The name of the section that holds the address, or NULL. */
const char *object_section(const struct probed_object *object, uint64_t address, GElf_Shdr *header);

/* False for what the linker has dropped, or the kernel has freed after starting. */
bool object_has_code(const struct probed_object *object, uint64_t address);

const struct object_function *object_function_at(const struct probed_object *object,
						 uint64_t address);

/* Of a binary only. NULL unless all of it is in the file. */
GBytes *object_read_code(const struct probed_object *object, uint64_t address, uint64_t size);
bool object_file_offset(const struct probed_object *object, uint64_t address, uint64_t *offset);

/* The GOT slot through which a library reaches its own variable, or 0. */
uint64_t object_got_slot(const struct probed_object *object, uint64_t variable);

/* These format an address for kprobe_events. NULL if there is no way to express it. */
char *object_format_kernel_code(const struct probed_object *object, uint64_t address);
char *object_format_kernel_data(struct probed_object *object, uint64_t address);
