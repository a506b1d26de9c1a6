#include "symbols/kernel/perf_data_kernel.h"

#include "config/base/perf_folder.h"
#include "symbols/core/arch.h"
#include "symbols/core/build_id.h"
#include "symbols/fs/perf_buildid_cache.h"
#include "symbols/kernel/kallsyms.h"
#include "symbols/kernel/running_kernel.h"
#include "symbols/kernel/vmlinux.h"

#define CORE_PATH "[kernel.kallsyms]"

/* Stands in for the build id of a kernel that is not this one, if the recording has none. */
#define NO_SUCH_BUILD "ff"

struct perf_data_kernel {
	const struct symbol_settings *settings;
	const char *input;
	struct module *core;
	struct address_space *others;
	char *build_id; /* NULL: the recording has none, but is of the running release */
	char *release;
	char *reference;
	uint64_t reference_address;
	uint64_t size;
	struct kallsyms_table *kallsyms;
};

struct perf_data_kernel *perf_data_kernel_new(const struct settings *settings)
{
	struct perf_data_kernel *kernel = g_new0(struct perf_data_kernel, 1);

	kernel->settings = &settings->symbols;
	kernel->input = settings->input;
	kernel->core = module_new(MODULE_KERNEL, "[kernel]");
	kernel->others = address_space_new(NULL);
	return kernel;
}

void perf_data_kernel_free(struct perf_data_kernel *kernel)
{
	kallsyms_table_free(kernel->kallsyms);
	g_free(kernel->reference);
	g_free(kernel->release);
	g_free(kernel->build_id);
	address_space_unref(kernel->others);
	module_unref(kernel->core);
	g_free(kernel);
}

void perf_data_kernel_set_release(struct perf_data_kernel *kernel, const char *release)
{
	/* It becomes part of a path. */
	if (release && !strchr(release, '/'))
		kernel->release = g_strdup(release);
}

static void map_module(struct perf_data_kernel *kernel, uint64_t start, uint64_t size,
		       struct module *module)
{
	address_space_fill(kernel->others, &(struct mapping){ start, start + size, start, module });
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

void perf_data_kernel_map(struct perf_data_kernel *kernel, const struct mapped_file *file,
			  uint64_t size, uint64_t offset)
{
	const struct file_identity *identity = &file->identity;

	if (!g_str_has_prefix(file->path, CORE_PATH)) {
		g_autofree char *name = module_name(file->path);
		struct module *module = module_new(MODULE_KERNEL, name);

		module->identity = *identity;
		map_module(kernel, file->address, size, module);
	} else if (!kernel->reference && kernel->core->state == MODULE_IDLE) {
		kernel->reference = g_strdup(file->path + strlen(CORE_PATH));
		kernel->reference_address = offset;
		kernel->core->identity = *identity;
		kernel->size = file->address + size - offset;
		kernel->build_id = build_id_of(identity);
	}
}

static void set_loaded(struct module *module, struct image *image, struct symtab *symtab)
{
	module->image = image;
	module->state = MODULE_LOADED;
	if (symtab)
		image_publish_symtab(image, symtab);
}

static void set_unnamed(struct module *module)
{
	module->reason = NAME_OTHER_KERNEL;
	module->state = MODULE_UNREADABLE;
}

void perf_data_kernel_add(struct perf_data_kernel *kernel, uint64_t start, uint64_t size,
			  const char *owner, const char *name)
{
	struct symtab_builder *builder = symtab_builder_new();
	struct module *module = module_new(MODULE_KERNEL, owner);

	symtab_builder_add(builder, start, size, name, name ? strlen(name) : 0, 0);
	set_loaded(module, image_new(NULL), symtab_finish(builder));
	map_module(kernel, start, size, module);
}

/* The address of the recording's reference symbol in this kallsyms, or 0. */
static uint64_t reference_in(const struct perf_data_kernel *kernel,
			     const struct kallsyms_table *kallsyms)
{
	return kallsyms ? kallsyms_table_address_of(kallsyms, kernel->reference) : 0;
}

/* perf ends the core at _etext, or in later versions at _edata, which kallsyms lacks. */
static bool fits(const struct perf_data_kernel *kernel, const struct kallsyms_table *kallsyms,
		 bool same_build)
{
	uint64_t reference = reference_in(kernel, kallsyms);

	return reference && (same_build || reference == kernel->reference_address ||
			     kallsyms->text_end - reference == kernel->size);
}

static bool try_kallsyms(struct perf_data_kernel *kernel, const char *path, bool same_build)
{
	kernel->kallsyms = kallsyms_table_read(path, KALLSYMS_CORE | KALLSYMS_MODULES);
	if (!fits(kernel, kernel->kallsyms, same_build))
		g_clear_pointer(&kernel->kallsyms, kallsyms_table_free);
	return kernel->kallsyms;
}

/* perf record --kcore copies it into the recording's folder. */
static bool try_recorded_kallsyms(struct perf_data_kernel *kernel)
{
	g_autofree char *folder = kernel->input ? perf_folder_of(kernel->input) : NULL;
	g_autofree char *path =
		folder ? g_build_filename(folder, "kcore_dir/kallsyms", NULL) : NULL;

	return path && g_file_test(path, G_FILE_TEST_IS_REGULAR) &&
	       try_kallsyms(kernel, path, false);
}

static void find_kallsyms(struct perf_data_kernel *kernel)
{
	g_autofree char *running = running_build_id();
	g_autofree char *cached =
		kernel->build_id ? perf_cache_path(kernel->build_id, "kallsyms") : NULL;
	const char *given = kernel->settings->kallsyms;

	if (given && try_kallsyms(kernel, given, false))
		return;
	if (given)
		g_message(
			"not using kallsyms file %s: it cannot be read, or is not of the recorded "
			"kernel",
			given);
	if (try_recorded_kallsyms(kernel))
		return;
	/* The cache is far quicker to read than /proc. */
	if (cached && try_kallsyms(kernel, cached, true))
		return;
	if (!kernel->build_id || !g_strcmp0(kernel->build_id, running))
		try_kallsyms(kernel, KALLSYMS_PATH, kernel->build_id);
}

static void load_core(struct perf_data_kernel *kernel)
{
	const struct kernel_text text = {
		kernel->build_id,
		kernel->reference,
		kernel->reference_address,
		kernel->reference_address + kernel->size,
		kernel->release,
		!kernel->build_id || !strcmp(kernel->build_id, NO_SUCH_BUILD)
	};
	struct kallsyms_table *kallsyms;
	struct image *image;
	uint64_t moved;

	if (!kernel->reference || !kernel->reference_address) {
		set_unnamed(kernel->core);
		return;
	}
	find_kallsyms(kernel);
	kallsyms = kernel->kallsyms;
	image = vmlinux_load_recorded(kernel->settings, &text);
	if (image) {
		set_loaded(kernel->core, image, NULL);
	} else if (kallsyms) {
		moved = kernel->reference_address - reference_in(kernel, kallsyms);
		image = vmlinux_image_new("_stext", kallsyms->text_start + moved,
					  kallsyms->text_end + moved, kallsyms->text_start);
		set_loaded(kernel->core, image, g_steal_pointer(&kallsyms->core));
	} else {
		set_unnamed(kernel->core);
	}
}

/* Modules move with each boot, so kallsyms serves only if it has this one at this address. */
static void load_module(const struct perf_data_kernel *kernel, const struct mapping *mapping)
{
	const struct kallsyms_table *kallsyms = kernel->kallsyms;
	const GArray *symbols =
		kallsyms ? g_hash_table_lookup(kallsyms->others, mapping->module->name) : NULL;
	struct kernel_symtab list;

	if (!symbols || reference_in(kernel, kallsyms) != kernel->reference_address ||
	    g_array_index(symbols, struct kernel_symbol, 0).address != mapping->start) {
		set_unnamed(mapping->module);
		return;
	}
	list = kernel_symtab_begin();
	for (size_t i = 0; i < symbols->len; i++) {
		const struct kernel_symbol *symbol =
			&g_array_index(symbols, struct kernel_symbol, i);

		if (symbol->address < mapping->end)
			kernel_symtab_add(&list, symbol, mapping->end);
	}
	set_loaded(mapping->module, image_new(NULL), kernel_symtab_finish(&list));
}

struct load_job {
	struct job job;
	struct perf_data_kernel *kernel;
	struct mapping mapping;
};

static void load_job_run(struct job *job)
{
	struct load_job *load = (struct load_job *)job;

	if (load->mapping.module == load->kernel->core)
		load_core(load->kernel);
	else
		load_module(load->kernel, &load->mapping);
}

static void load_job_free(struct job *job)
{
	module_unref(((struct load_job *)job)->mapping.module);
	g_free(job);
}

static void request(struct perf_data_kernel *kernel, struct mapping mapping,
		    struct worker_pool *name_reader)
{
	struct load_job load = { { load_job_run, load_job_free }, kernel, mapping };

	module_ref(mapping.module)->state = MODULE_LOADING;
	/* With a link register, the collector needs the symbols to find a leaf's caller. */
	worker_pool_submit_bounded(ARCH_HAS_LINK_REGISTER ? NULL : name_reader,
				   g_memdup2(&load, sizeof(load)));
}

struct module *perf_data_kernel_find(struct perf_data_kernel *kernel, uint64_t address,
				     struct worker_pool *name_reader)
{
	struct mapping mapping;

	if (kernel->core->state == MODULE_IDLE)
		request(kernel, (struct mapping){ .module = kernel->core }, name_reader);
	if (!address_space_find(kernel->others, address, &mapping))
		return kernel->core;
	if (mapping.module->state == MODULE_IDLE)
		request(kernel, mapping, name_reader);
	return mapping.module;
}
