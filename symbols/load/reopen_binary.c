/* No binary is kept open, as that would keep its mount busy. So its code is found anew. */
#include <unistd.h>

#include "config/base/clock.h"
#include "symbols/load/load_module.h"

#define PIDS_MAX 16

struct search {
	const struct loaded_file *first;
	bool met_debug_file;
};

/* Anyone can forge a build id, and patching a file leaves its id alone. */
static bool may_differ(const struct stat *status, const struct loaded_file *first)
{
	if (status->st_uid && status->st_uid != first->owner && status->st_uid != geteuid())
		return true;
	return status->st_dev == first->identity.device &&
	       status->st_ino == first->identity.inode &&
	       memcmp(&status->st_mtim, &first->modified, sizeof(first->modified)) != 0;
}

/* It keeps the build id, and may keep the program headers too. */
static bool is_debug_file(const struct elf_file *file)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR)
			return header.sh_type == SHT_NOBITS;
	return false;
}

static bool accepts(const struct elf_file *file, void *context)
{
	struct search *search = context;
	bool debug_only = is_debug_file(file);

	search->met_debug_file |= debug_only;
	return !debug_only && !may_differ(&file->status, search->first);
}

/* What the file told of itself also fits a copy, and is all there is for moved code. */
static struct module *binary_of(const struct module *module)
{
	const struct loaded_file *loaded_file = &module->loaded_file;
	struct module *binary = module_new(module->kind, loaded_file->path ?: module->path);
	bool by_file = loaded_file->identity.build_id_size || loaded_file->path;

	binary->identity = by_file ? loaded_file->identity : module->identity;
	binary->mapped_at = loaded_file->path ? clock_now() : module->mapped_at;
	return binary;
}

static struct elf_file *find_again(const struct search_paths *paths, const struct module *binary,
				   struct mapping_hint hint, const GArray *pids,
				   enum name_status *reason)
{
	struct elf_file *file = find_binary(paths, binary, &hint, reason);

	/* A recording's pids are not this machine's. */
	for (size_t i = 0; !file && !paths->recorded && pids && i < MIN(pids->len, PIDS_MAX); i++) {
		int32_t pid = g_array_index(pids, int32_t, i);

		hint = (struct mapping_hint){ { pid, pid }, 0, UINT64_MAX };
		file = find_binary(paths, binary, &hint, reason);
	}
	return file;
}

struct elf_file *load_reopen(const struct load_context *context, const struct module *module,
			     const GArray *pids, enum name_status *reason)
{
	struct search search = { &module->loaded_file, false };
	struct search_paths paths = load_search_paths(context);
	GBytes *memory = module->image->memory;
	struct module *binary;
	struct elf_file *file;

	*reason = NAME_FILE_GONE;
	if (memory)
		return elf_file_from_bytes(
			g_bytes_new(g_bytes_get_data(memory, NULL), g_bytes_get_size(memory)));
	paths.accepts = accepts;
	paths.context = &search;
	binary = binary_of(module);
	file = find_again(&paths, binary, module->hint, pids, reason);
	module_unref(binary);
	if (*reason == NAME_FILE_GONE && search.met_debug_file)
		*reason = NAME_STRIPPED;
	return file;
}
