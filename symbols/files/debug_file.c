#include "symbols/files/debug_file.h"

#include <unistd.h>

#include "symbols/files/root.h"

#define DEBUG_FOLDER "/usr/lib/debug"

static struct elf_file *find_by_build_id(const struct elf_file *binary, int root)
{
	g_autofree char *id = elf_file_build_id_text(binary);
	g_autofree char *path = NULL;
	struct elf_file *file;

	if (binary->build_id_size < 2)
		return NULL;
	path = g_strdup_printf(DEBUG_FOLDER "/.build-id/%.2s/%s.debug", id, id + 2);
	file = elf_file_open(root_open(root, path));
	if (file && !elf_file_has_build_id(file, binary->build_id, binary->build_id_size))
		g_clear_pointer(&file, elf_file_close);
	return file;
}

struct elf_file *debug_file_find(const struct elf_file *binary, int root)
{
	struct elf_file *file = find_by_build_id(binary, root);
	int own_root;

	if (file)
		return file;
	own_root = root_of_path("/");
	file = find_by_build_id(binary, own_root);
	close(own_root);
	return file;
}
