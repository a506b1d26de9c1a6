#include "symbols/source/source.h"

#include <elfutils/libdw.h>

struct source {
	struct elf_file *file;
};

bool source_is_in(const struct elf_file *file)
{
	GElf_Shdr header;

	return elf_file_find(file, ".debug_info", &header) ||
	       elf_file_find(file, ".zdebug_info", &header);
}

struct source *source_read(const struct elf_file *file, const struct elf_file *shared G_GNUC_UNUSED)
{
	struct source *source = g_new0(struct source, 1);

	source->file = elf_file_clone(file);
	return source;
}

void source_free(struct source *source)
{
	if (!source)
		return;
	elf_file_close(source->file);
	g_free(source);
}
