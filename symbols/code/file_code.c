/* The code of programs, libraries and the vDSO. No file is kept open, so each is found anew. */
#include <unistd.h>

#include "symbols/code/origins.h"

/* A debug file keeps the build id, and may keep the program headers too. */
static bool is_stripped_of(const struct elf_file *file, uint64_t address)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_NOBITS &&
		    (header.sh_flags & SHF_EXECINSTR) && address - header.sh_addr < header.sh_size)
			return true;
	return false;
}

bool file_code_copy(const struct elf_file *file, uint64_t address, struct machine_code *code)
{
	g_autoptr(GArray) segments = elf_file_segments(file);

	if (is_stripped_of(file, address))
		return false;
	code->machine = file->header.e_machine;
	for (size_t i = 0; i < segments->len; i++) {
		const struct segment *segment = &g_array_index(segments, struct segment, i);
		uint64_t skip = address - segment->address;

		if (skip < segment->size && code->range.size <= segment->size - skip)
			return elf_file_copy(file, segment->offset + skip, code->bytes,
					     code->range.size);
	}
	return false;
}

bool file_code_read(const struct load_context *context, struct machine_code *code,
		    const GArray *pids, GError **error)
{
	struct module *module = code->range.module;
	enum name_gap gap;
	struct elf_file *file = load_reopen(context, module, pids, &gap);
	bool copied;

	if (!file && gap == NAME_FILE_DENIED)
		return machine_code_fail(error, "%s may not be read: run ktop as root",
					 module->path);
	if (!file)
		return machine_code_fail(error,
					 "%s is gone or has changed, and no process that ran it is "
					 "left: give a copy with --symfs",
					 module->path);
	copied = file_code_copy(file, code->range.address, code);
	elf_file_close(file);
	code->origin = g_strdup(module->path);
	return copied ||
	       machine_code_fail(error,
				 "the file found for %s has symbols but no code: give the "
				 "binary itself with --symfs",
				 module->path);
}
