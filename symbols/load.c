#include "symbols/load.h"

#include <unistd.h>

#include "symbols/elf/eh_frame.h"
#include "symbols/elf/elf_symbols.h"
#include "symbols/elf/plt.h"
#include "symbols/elf/vdso.h"
#include "symbols/files/debug_file.h"
#include "symbols/source/source.h"
#include "symbols/unwind/unwind_table.h"

static void add_unnamed_functions(struct symtab_draft *draft, const struct elf_file *file)
{
	g_autoptr(GArray) fdes = eh_frame_list(file);

	for (size_t i = 0; i < fdes->len; i++) {
		const struct fde *fde = &g_array_index(fdes, struct fde, i);

		symtab_draft_add(draft, fde->start, fde->size, "", 0, 0);
	}
}

static struct symtab *read_symtab(const struct elf_file *file, const struct elf_file *debug)
{
	struct symtab_draft *draft = symtab_draft_new();

	if (!elf_symbols_add(draft, file, SHT_SYMTAB) &&
	    !(debug && elf_symbols_add(draft, debug, SHT_SYMTAB)))
		elf_symbols_add(draft, file, SHT_DYNSYM);
	plt_add_symbols(draft, file);
	add_unnamed_functions(draft, file);
	return symtab_finish(draft);
}

static void read_names(const struct load_context *context, struct image *image,
		       const struct elf_file *file, const struct sighting *sighting)
{
	bool source = context->settings->symbols.source;
	struct elf_file *debug = NULL;
	const struct elf_file *dwarf;
	GElf_Shdr header;

	if (!elf_file_find_type(file, SHT_SYMTAB, &header) || (source && !source_is_in(file))) {
		int root = locate_root(sighting);

		debug = debug_file_find(file, root);
		close(root);
	}
	dwarf = source_is_in(file) ? file : debug;
	if (source && dwarf && source_is_in(dwarf))
		image_publish_source(image, source_read(dwarf, NULL));
	image_publish_symtab(image, read_symtab(file, debug));
	elf_file_close(debug);
}

/*
 * Stripping keeps the build id, so the size is part of the key. So is the owner, or any user could
 * forge an id and have their names shown for another's program.
 */
static char *image_key(const struct elf_file *file)
{
	const struct stat *status = &file->status;
	g_autofree char *id = elf_file_build_id_text(file);

	if (file->build_id_size)
		return g_strdup_printf("%s %jd %u", id, (intmax_t)status->st_size, status->st_uid);
	return g_strdup_printf("%ju %ju %jd %jd.%ld", (uintmax_t)status->st_dev,
			       (uintmax_t)status->st_ino, (intmax_t)status->st_size,
			       (intmax_t)status->st_ctim.tv_sec, status->st_ctim.tv_nsec);
}

static void attach(struct module *module, struct image *image)
{
	module->image = image;
	module->state = MODULE_LOADED;
}

static void load_elf(const struct load_context *context, struct module *module,
		     const struct elf_file *file, const struct sighting *sighting)
{
	const struct stack_settings *stacks = &context->settings->stacks;
	g_autoptr(GArray) segments = elf_file_segments(file);
	g_autofree char *key = image_key(file);
	struct image *image = image_store_get(context->images, key, segments);

	attach(module, image);
	/* Samples wait for the unwind table, so it comes first. */
	if (stacks->enabled && stacks->method == STACKS_DWARF &&
	    image_claim(image, IMAGE_UNWIND_TABLE))
		image_publish_unwind_table(image, unwind_table_read(file));
	context->announce(context->listener, IMAGE_UNWIND_TABLE);
	if (image_claim(image, IMAGE_SYMTAB))
		read_names(context, image, file, sighting);
}

static void load_user_code(const struct load_context *context, struct module *module,
			   const struct sighting *sighting)
{
	struct elf_file *file =
		module->kind == MODULE_VDSO ? vdso_open() : locate_file(module, sighting);

	if (file) {
		load_elf(context, module, file, sighting);
		elf_file_close(file);
	} else {
		module->gap = NAME_FILE_GONE;
		module->state = MODULE_UNREADABLE;
		context->announce(context->listener, IMAGE_UNWIND_TABLE);
	}
}

void load_module(const struct load_context *context, struct module *module,
		 const struct sighting *sighting)
{
	if (module->kind == MODULE_ANONYMOUS) {
		module->state = MODULE_LOADED;
		context->announce(context->listener, IMAGE_UNWIND_TABLE);
	} else
		load_user_code(context, module, sighting);
	context->announce(context->listener, IMAGE_SYMTAB);
}
