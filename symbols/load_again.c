/* No binary is kept open, as that would keep its mount busy. So its code is found anew. */
#include <unistd.h>

#include "config/clock.h"
#include "symbols/load.h"

#define PIDS_MAX 16

struct search {
	const struct provenance *first;
	bool met_debug_file;
};

/* Anyone can forge a build id, and patching a file leaves its id alone. */
static bool may_differ(const struct stat *status, const struct provenance *first)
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
	bool hollow = is_debug_file(file);

	search->met_debug_file |= hollow;
	return !hollow && !may_differ(&file->status, search->first);
}

/* What the file told of itself also fits a copy, and is all there is for moved code. */
static struct module *binary_of(const struct module *module)
{
	const struct provenance *provenance = &module->provenance;
	struct module *binary = module_new(module->kind, provenance->path ?: module->path);
	bool by_file = provenance->identity.build_id_size || provenance->path;

	binary->identity = by_file ? provenance->identity : module->identity;
	binary->mapped_at = provenance->path ? clock_now() : module->mapped_at;
	return binary;
}

static struct elf_file *find_again(const struct places *places, const struct module *binary,
				   struct sighting sighting, const GArray *pids, enum name_gap *gap)
{
	struct elf_file *file = locate_file(places, binary, &sighting, gap);

	/* A recording's pids are not this machine's. */
	for (size_t i = 0; !file && !places->recorded && pids && i < MIN(pids->len, PIDS_MAX);
	     i++) {
		int32_t pid = g_array_index(pids, int32_t, i);

		sighting = (struct sighting){ { pid, pid }, 0, UINT64_MAX };
		file = locate_file(places, binary, &sighting, gap);
	}
	return file;
}

struct elf_file *load_reopen(const struct load_context *context, const struct module *module,
			     const GArray *pids, enum name_gap *gap)
{
	struct search search = { &module->provenance, false };
	struct places places = load_places(context);
	GBytes *memory = module->image->memory;
	struct module *binary;
	struct elf_file *file;

	*gap = NAME_FILE_GONE;
	if (memory)
		return elf_file_from_bytes(
			g_bytes_new(g_bytes_get_data(memory, NULL), g_bytes_get_size(memory)));
	places.accepts = accepts;
	places.context = &search;
	binary = binary_of(module);
	file = find_again(&places, binary, module->sighting, pids, gap);
	module_unref(binary);
	if (*gap == NAME_FILE_GONE && search.met_debug_file)
		*gap = NAME_STRIPPED;
	return file;
}
