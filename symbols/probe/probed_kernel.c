/* The running kernel as a subject: from vmlinux or a module's debug file, else from kallsyms. */
#include <fcntl.h>
#include <inttypes.h>

#include "config/parse/option_values.h"
#include "symbols/fs/open_in_root.h"
#include "symbols/kernel/kallsyms.h"
#include "symbols/kernel/ko_file.h"
#include "symbols/kernel/running_kernel.h"
#include "symbols/kernel/vmlinux.h"
#include "symbols/load/debug_file.h"
#include "symbols/probe/probed_object.h"

/* How far apart functions are taken to be where kallsyms hides their addresses. */
#define MADE_UP_SIZE (1 << 20)

struct listed_function {
	struct object_function function;
	const char *module; /* "" for the core */
};

struct gathering {
	struct probed_object *object;
	GArray *all; /* of struct listed_function */
};

static bool gather_function(void *context, const struct kallsyms_line *line)
{
	const struct gathering *gathering = context;
	struct probed_object *object = gathering->object;
	struct listed_function listed = { .function.address = line->symbol.address };
	g_autofree char *module = NULL;
	unsigned int count;
	char *name;

	if (!line->is_code)
		return true;
	if (line->owner)
		module = g_strstrip(g_strdelimit(g_strdup(line->owner), "[]", ' '));
	listed.function.name = name = g_string_chunk_insert(object->names, line->symbol.name);
	listed.module = g_string_chunk_insert_const(object->names, module ?: "");
	g_array_append_val(gathering->all, listed);
	count = GPOINTER_TO_UINT(g_hash_table_lookup(object->listed, name));
	g_hash_table_insert(object->listed, name, GUINT_TO_POINTER(count + 1));
	return true;
}

/* The core comes first in kallsyms, and so wins. */
static char *module_of(const GArray *all, const char *function)
{
	for (size_t i = 0; function && i < all->len; i++) {
		const struct listed_function *listed =
			&g_array_index(all, struct listed_function, i);

		if (!strcmp(listed->function.name, function))
			return *listed->module ? g_strdup(listed->module) : NULL;
	}
	return NULL;
}

static int compare_addresses(const void *left, const void *right)
{
	const struct object_function *a = left, *b = right;

	return (a->address > b->address) - (a->address < b->address);
}

static void adopt_listed(struct probed_object *object, const GArray *all)
{
	struct object_function *functions;

	for (size_t i = 0; i < all->len; i++) {
		struct listed_function listed = g_array_index(all, struct listed_function, i);

		object->hidden = !listed.function.address;
		if (object->hidden)
			listed.function.address = (i + 1) * MADE_UP_SIZE;
		if (!strcmp(listed.module, object->module ?: ""))
			g_array_append_val(object->functions, listed.function);
	}
	g_array_sort(object->functions, compare_addresses);
	functions = (struct object_function *)object->functions->data;
	for (size_t i = object->functions->len; i-- > 1;)
		functions[i - 1].size =
			(functions[i].address - functions[i - 1].address) ?: functions[i].size;
}

static void open_vmlinux(struct probed_object *object, const struct symbol_settings *settings)
{
	g_autofree char *id = running_build_id(), *path = NULL;
	const struct kernel_text text = { .build_id = id, .reference = "_stext" };

	object->file = vmlinux_open(settings, &text, &object->text_start, &path);
	if (settings->vmlinux && g_strcmp0(path, settings->vmlinux))
		g_message("not probing by %s: it is not the running kernel's vmlinux",
			  settings->vmlinux);
	if (!object->file)
		return;
	object->layout = object->file->elf;
	object->dwarf = dwarf_begin_elf(object->layout, DWARF_C_READ, NULL);
}

static struct elf_file *find_module_dwarf(const struct probed_object *object,
					  const struct symbol_settings *settings, const char *id)
{
	g_autofree char *path = NULL;
	struct elf_file *installed = ko_file_open(settings, object->module, id, &path);
	/* Debug files are not packed, whatever the module is. */
	int stem = installed ? g_strrstr(path, ".ko") - path : 0;
	g_autofree char *by_id = debug_file_path(id);
	g_autofree char *plain = g_strdup_printf("/usr/lib/debug%.*s.ko", stem, path ?: "");
	g_autofree char *suffixed = g_strconcat(plain, ".debug", NULL);
	const char *const paths[] = { by_id, plain, suffixed, path };

	elf_file_close(installed);
	for (size_t i = 0; i < G_N_ELEMENTS(paths) && paths[i]; i++) {
		struct elf_file *file = elf_file_open(root_open(object->root, paths[i]));

		if (file && running_is_build(file, id) && elf_file_has_dwarf(file))
			return file;
		elf_file_close(file);
	}
	return NULL;
}

static int find_no_file(Dwfl_Module *module G_GNUC_UNUSED, void **data G_GNUC_UNUSED,
			const char *name G_GNUC_UNUSED, Dwarf_Addr base G_GNUC_UNUSED,
			const char *path G_GNUC_UNUSED, const char *link G_GNUC_UNUSED,
			GElf_Word checksum G_GNUC_UNUSED, char **found G_GNUC_UNUSED)
{
	return -1;
}

/* A module is not linked yet. libdwfl lays its sections out, and relocates its DWARF to match. */
static void open_module(struct probed_object *object, const struct symbol_settings *settings)
{
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = find_no_file,
						  .section_address = dwfl_offline_section_address };
	g_autofree char *id = running_module_build_id(object->module);
	Dwfl_Module *module;
	Dwarf_Addr bias;

	if (!id || !(object->file = find_module_dwarf(object, settings, id)))
		return;
	object->relocator = dwfl_begin(&callbacks);
	module = dwfl_report_offline(object->relocator, object->module, object->module,
				     fcntl(object->file->fd, F_DUPFD_CLOEXEC, 0));
	dwfl_report_end(object->relocator, NULL, NULL);
	if (module && (object->dwarf = dwfl_module_getdwarf(module, &bias)))
		object->layout = dwarf_getelf(object->dwarf);
}

struct probed_object *probed_object_open_kernel(const struct settings *settings, const char *module,
						const char *function, GError **error)
{
	struct probed_object *object = probed_object_new();
	g_autoptr(GArray) all = g_array_new(false, false, sizeof(struct listed_function));

	object->is_kernel = true;
	object->root = running_root(&settings->symbols);
	object->listed = g_hash_table_new(g_str_hash, g_str_equal);
	kallsyms_read(KALLSYMS_PATH, gather_function, &(struct gathering){ object, all });
	object->module =
		module ? g_strdelimit(g_strdup(module), "-", '_') : module_of(all, function);
	if (module && !running_module_id(object->module)) {
		option_error(error, "no module %s is loaded", module);
		probed_object_free(object);
		return NULL;
	}
	object->name = object->module ? g_strconcat("module ", object->module, NULL)
				      : g_strdup("the kernel");
	(object->module ? open_module : open_vmlinux)(object, &settings->symbols);
	if (object->layout)
		object_add_functions(object, object->layout);
	else
		adopt_listed(object, all);
	return object;
}

/* Where a module's byte is now. */
static char *format_loaded(const struct probed_object *object, const char *prefix, uint64_t address)
{
	GElf_Shdr header;
	const char *section = object_section(object, address, &header);
	g_autofree char *text =
		section ? running_read("/sys/module/%s/sections/%s", object->module, section)
			: NULL;
	uint64_t start = text ? g_ascii_strtoull(text, NULL, 16) : 0;

	return start ? g_strdup_printf("%s%#" PRIx64, prefix, start + address - header.sh_addr)
		     : NULL;
}

/* Names and distances hold under KASLR. A name is used only if it cannot mean another function. */
char *object_format_kernel_code(const struct probed_object *object, uint64_t address)
{
	const struct object_function *function = object_function_at(object, address);

	if (function && !object->pinned &&
	    GPOINTER_TO_UINT(g_hash_table_lookup(object->listed, function->name)) == 1)
		return g_strdup_printf("%s%s%s+%" PRIu64, object->module ?: "",
				       object->module ? ":" : "", function->name,
				       address - function->address);
	if (!object->layout)
		return object->hidden ? NULL : g_strdup_printf("%#" PRIx64, address);
	if (object->module)
		return format_loaded(object, "", address);
	return g_strdup_printf("_stext+%" PRIu64, address - object->text_start);
}

char *object_format_kernel_data(struct probed_object *object, uint64_t address)
{
	GElf_Shdr header;
	const char *section = object_section(object, address, &header);

	/* The first kind is only a pattern for each CPU's copy, and the second has been freed. */
	if (!section || strstr(section, "percpu") || g_str_has_prefix(section, ".init"))
		return NULL;
	if (!object->module)
		return g_strdup_printf("@_stext%+" PRId64, (int64_t)(address - object->text_start));
	object->pinned = true;
	return format_loaded(object, "@", address);
}
