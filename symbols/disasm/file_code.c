/* The code of programs, libraries and the vDSO. */
#include "symbols/disasm/origins.h"

bool file_code_copy(const struct elf_file *file, uint64_t address, struct machine_code *code)
{
	g_autoptr(GArray) segments = elf_file_segments(file);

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

static bool explain(const struct module *module, const char *path, enum name_status reason,
		    GError **error)
{
	if (reason == NAME_FILE_DENIED)
		return machine_code_fail(error, "%s may not be read: run ktop as root", path);
	if (reason == NAME_STRIPPED)
		return machine_code_fail(error,
					 "only a debug file of %s is in reach, which has no code: "
					 "give the binary itself with --symfs",
					 path);
	return machine_code_fail(
		error, "%s is gone or has changed, and no process has the old one: %s", path,
		module->loaded_file.identity.build_id_size ? "give a copy with --symfs"
							   : "annotate it while it runs");
}

bool file_code_read(const struct load_context *context, struct machine_code *code,
		    const GArray *pids, GError **error)
{
	const struct module *module = code->range.module;
	enum name_status reason;
	struct elf_file *file = load_reopen(context, module, pids, &reason);
	bool copied;

	code->origin = g_strdup(module->loaded_file.path ?: module->path);
	if (!file)
		return explain(module, code->origin, reason, error);
	copied = file_code_copy(file, code->range.address, code);
	elf_file_close(file);
	return copied || machine_code_fail(error,
					   "the function reaches past the code in %s: the file "
					   "is damaged, so install it again",
					   code->origin);
}
