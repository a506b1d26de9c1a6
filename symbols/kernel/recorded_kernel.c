#include "symbols/kernel/recorded_kernel.h"

#include "symbols/elf/build_id.h"
#include "symbols/files/perf_cache.h"
#include "symbols/kernel/listing.h"
#include "symbols/kernel/running.h"
#include "symbols/kernel/vmlinux.h"

#define CORE_PATH "[kernel.kallsyms]"

struct recorded_kernel {
	const struct symbol_settings *settings;
	struct module *core;
	struct space *others;
	char *build_id; /* NULL: the recording has none, but is of the running release */
	char *reference;
	uint64_t reference_address;
	uint64_t size;
	struct listing *listing;
};

struct recorded_kernel *recorded_kernel_new(const struct symbol_settings *settings)
{
	struct recorded_kernel *kernel = g_new0(struct recorded_kernel, 1);

	kernel->settings = settings;
	kernel->core = module_new(MODULE_KERNEL, "[kernel]");
	kernel->others = space_new(NULL);
	return kernel;
}

void recorded_kernel_free(struct recorded_kernel *kernel)
{
	listing_free(kernel->listing);
	g_free(kernel->reference);
	g_free(kernel->build_id);
	space_unref(kernel->others);
	module_unref(kernel->core);
	g_free(kernel);
}

static void place(struct recorded_kernel *kernel, uint64_t start, uint64_t size,
		  struct module *module)
{
	space_fill(kernel->others, &(struct mapping){ start, start + size, start, module });
	module_unref(module);
}

/* "/lib/modules/.../snd-hda.ko.xz" is [snd_hda]. */
static char *module_name(const char *path)
{
	g_autofree char *base = g_path_get_basename(path);

	if (base[0] == '[')
		return g_steal_pointer(&base);
	return g_strdelimit(g_strdup_printf("[%.*s]", (int)strcspn(base, "."), base), "-", '_');
}

void recorded_kernel_map(struct recorded_kernel *kernel, const struct mapped_file *file,
			 uint64_t size, uint64_t offset)
{
	const struct file_identity *identity = &file->identity;

	if (!g_str_has_prefix(file->path, CORE_PATH)) {
		g_autofree char *name = module_name(file->path);
		struct module *module = module_new(MODULE_KERNEL, name);

		module->identity = *identity;
		place(kernel, file->address, size, module);
	} else if (!kernel->reference) {
		kernel->reference = g_strdup(file->path + strlen(CORE_PATH));
		kernel->reference_address = offset;
		kernel->core->identity = *identity;
		kernel->size = file->address + size - offset;
		kernel->build_id = build_id_of(identity);
	}
}

static void settle(struct module *module, struct image *image, struct symtab *symtab)
{
	module->image = image;
	module->state = MODULE_LOADED;
	if (symtab)
		image_publish_symtab(image, symtab);
}

static void settle_unnamed(struct module *module)
{
	module->gap = NAME_OTHER_KERNEL;
	module->state = MODULE_UNREADABLE;
}

void recorded_kernel_add(struct recorded_kernel *kernel, uint64_t start, uint64_t size,
			 const char *owner, const char *name)
{
	struct symtab_draft *draft = symtab_draft_new();
	struct module *module = module_new(MODULE_KERNEL, owner);

	symtab_draft_add(draft, start, size, name, name ? strlen(name) : 0, 0);
	settle(module, image_new(NULL), symtab_finish(draft));
	place(kernel, start, size, module);
}

/* Where the listing has the recording's reference symbol; 0 if it does not. */
static uint64_t reference_in(const struct recorded_kernel *kernel, const struct listing *listing)
{
	return listing ? listing_address_of(listing, kernel->reference) : 0;
}

/* perf ends the core at _etext, or in later versions at _edata, which no listing has. */
static bool fits(const struct recorded_kernel *kernel, const struct listing *listing, bool vouched)
{
	uint64_t reference = reference_in(kernel, listing);

	return reference && (vouched || reference == kernel->reference_address ||
			     listing->text_end - reference == kernel->size);
}

static bool try_listing(struct recorded_kernel *kernel, const char *path, bool vouched)
{
	kernel->listing = listing_read(path, LISTING_CORE | LISTING_OTHERS);
	if (!fits(kernel, kernel->listing, vouched))
		g_clear_pointer(&kernel->listing, listing_free);
	return kernel->listing;
}

static void find_listing(struct recorded_kernel *kernel)
{
	g_autofree char *running = running_build_id();
	g_autofree char *cached =
		kernel->build_id ? perf_cache_path(kernel->build_id, "kallsyms") : NULL;
	const char *given = kernel->settings->kallsyms;

	if (given && try_listing(kernel, given, false))
		return;
	if (given)
		g_message(
			"not using kallsyms file %s: it cannot be read, or is not of the recorded "
			"kernel",
			given);
	/* The cache is far quicker to read than /proc. */
	if (cached && try_listing(kernel, cached, true))
		return;
	if (!kernel->build_id || !g_strcmp0(kernel->build_id, running))
		try_listing(kernel, KALLSYMS_PATH, kernel->build_id);
}

static void load_core(struct recorded_kernel *kernel)
{
	const struct kernel_text text = { kernel->build_id, kernel->reference,
					  kernel->reference_address,
					  kernel->reference_address + kernel->size };
	struct listing *listing;
	struct image *image;
	uint64_t moved;

	settle_unnamed(kernel->core);
	if (!kernel->reference || !kernel->reference_address)
		return;
	find_listing(kernel);
	listing = kernel->listing;
	image = vmlinux_load_recorded(kernel->settings, &text);
	if (image) {
		settle(kernel->core, image, NULL);
	} else if (listing) {
		moved = kernel->reference_address - reference_in(kernel, listing);
		image = vmlinux_image_new("_stext", listing->text_start + moved,
					  listing->text_end + moved, listing->text_start);
		settle(kernel->core, image, g_steal_pointer(&listing->core));
	}
}

/* Modules lie elsewhere after each boot, so a listing serves only if it has this one just here. */
static void load_module(const struct recorded_kernel *kernel, const struct mapping *mapping)
{
	const struct listing *listing = kernel->listing;
	const GArray *symbols =
		listing ? g_hash_table_lookup(listing->others, mapping->module->name) : NULL;
	struct function_list list;

	if (!symbols || reference_in(kernel, listing) != kernel->reference_address ||
	    g_array_index(symbols, struct kernel_symbol, 0).address != mapping->start) {
		settle_unnamed(mapping->module);
		return;
	}
	list = function_list_begin();
	for (size_t i = 0; i < symbols->len; i++) {
		const struct kernel_symbol *symbol =
			&g_array_index(symbols, struct kernel_symbol, i);

		if (symbol->address < mapping->end)
			function_list_add(&list, symbol, mapping->end);
	}
	settle(mapping->module, image_new(NULL), function_list_finish(&list));
}

struct module *recorded_kernel_find(struct recorded_kernel *kernel, uint64_t address)
{
	struct mapping mapping;

	if (kernel->core->state == MODULE_IDLE)
		load_core(kernel);
	if (!space_find(kernel->others, address, &mapping))
		return kernel->core;
	if (mapping.module->state == MODULE_IDLE)
		load_module(kernel, &mapping);
	return mapping.module;
}
