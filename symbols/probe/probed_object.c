#include "symbols/probe/probed_object.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <link.h>
#include <unistd.h>

#include "config/base/fd.h"
#include "config/parse/option_values.h"
#include "symbols/dwarf/debug_info.h"
#include "symbols/fs/open_in_root.h"
#include "symbols/fs/proc_maps.h"
#include "symbols/kernel/kallsyms.h"
#include "symbols/kernel/ko_file.h"
#include "symbols/kernel/running_kernel.h"
#include "symbols/kernel/vmlinux.h"
#include "symbols/load/debug_file.h"
#include "symbols/probe/probe_arch.h"

#define CODE_BYTES_MAX (16 << 20)

static struct probed_object *probed_object_new(void)
{
	struct probed_object *object = g_new0(struct probed_object, 1);

	object->root = -1;
	object->functions = g_array_new(false, false, sizeof(struct object_function));
	object->names = g_string_chunk_new(1 << 16);
	return object;
}

void probed_object_free(struct probed_object *object)
{
	if (!object)
		return;
	dwarf_cfi_end(object->eh_frame);
	debug_info_free(object->info);
	dwfl_end(object->relocator);
	elf_file_close(object->file);
	elf_file_close(object->debug);
	fd_close(&object->root);
	g_clear_pointer(&object->listed, g_hash_table_unref);
	g_array_unref(object->functions);
	g_string_chunk_free(object->names);
	g_free(object->module);
	g_free(object->name);
	g_free(object);
}

static void read_dwarf(struct probed_object *object, const struct elf_file *file,
		       const struct elf_file *shared)
{
	object->info = debug_info_read(file, shared, &object->dwarf_status);
	object->dwarf = object->info ? object->info->own.dwarf : NULL;
}

const char *object_lack_of_dwarf(const struct probed_object *object)
{
	switch (object->dwarf_status) {
	case LINE_TOO_LARGE:
		return "it is too large";
	case LINE_BAD_DWARF:
		return "it is damaged";
	case LINE_NO_SHARED_FILE:
		return "the file that dwz split off is missing";
	default:
		return "none was found";
	}
}

static void add_table(struct probed_object *object, Elf *elf, Elf_Data *symbols, size_t names)
{
	GElf_Shdr section;
	GElf_Sym symbol;

	for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
		const char *name = elf_strptr(elf, names, symbol.st_name);
		unsigned int type = GELF_ST_TYPE(symbol.st_info);
		struct object_function function = { NULL, symbol.st_value, symbol.st_size,
						    type == STT_GNU_IFUNC };

		/* A label without a type may well be data among the code. */
		if (!name || (type != STT_FUNC && !function.indirect) || !symbol.st_shndx ||
		    !gelf_getshdr(elf_getscn(elf, symbol.st_shndx), &section))
			continue;
		if (object->relocator)
			function.address += section.sh_addr;
		function.name = g_string_chunk_insert_len(object->names, name, strcspn(name, "@"));
		g_array_append_val(object->functions, function);
	}
}

static void object_add_functions(struct probed_object *object, Elf *elf)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	while ((section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header))
		if ((header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM) &&
		    header.sh_size <= ELF_SECTION_MAX)
			add_table(object, elf, elf_getdata(section, NULL), header.sh_link);
}

const char *object_section(const struct probed_object *object, uint64_t address, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;
	size_t names;

	if (elf_getshdrstrndx(object->layout, &names))
		return NULL;
	while ((section = elf_nextscn(object->layout, section)) && gelf_getshdr(section, header))
		if ((header->sh_flags & (SHF_ALLOC | SHF_TLS)) == SHF_ALLOC &&
		    address - header->sh_addr < header->sh_size)
			return elf_strptr(object->layout, names, header->sh_name);
	return NULL;
}

bool object_has_code(const struct probed_object *object, uint64_t address)
{
	GElf_Shdr header;
	const char *name = object_section(object, address, &header);

	if (!object->layout)
		return true;
	return name && header.sh_flags & SHF_EXECINSTR &&
	       !(object->is_kernel && (strstr(name, "init.") || strstr(name, "exit.")));
}

const struct object_function *object_function_at(const struct probed_object *object,
						 uint64_t address)
{
	const struct object_function *best = NULL;

	for (size_t i = 0; i < object->functions->len; i++) {
		const struct object_function *function =
			&g_array_index(object->functions, struct object_function, i);

		if (address - function->address < MAX(function->size, 1) &&
		    (!best || function->address > best->address))
			best = function;
	}
	return best;
}

bool object_file_offset(const struct probed_object *object, uint64_t address, uint64_t *offset)
{
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(object->file->elf, i, &header); i++) {
		*offset = address - header.p_vaddr + header.p_offset;
		if (header.p_type == PT_LOAD && header.p_flags & PF_X &&
		    address - header.p_vaddr < header.p_filesz)
			return true;
	}
	return false;
}

GBytes *object_read_code(const struct probed_object *object, uint64_t address, uint64_t size)
{
	g_autofree void *bytes = NULL;
	uint64_t offset;

	if (object->is_kernel || !size || size > CODE_BYTES_MAX ||
	    !object_file_offset(object, address, &offset))
		return NULL;
	bytes = g_malloc(size);
	if (!elf_file_copy(object->file, offset, bytes, size))
		return NULL;
	return g_bytes_new_take(g_steal_pointer(&bytes), size);
}

uint64_t object_got_slot(const struct probed_object *object, uint64_t variable)
{
	Elf_Data *relocations, *symbols;
	GElf_Rela relocation;
	GElf_Shdr header;
	GElf_Sym symbol;

	if (object->is_kernel)
		return 0;
	relocations = elf_getdata(elf_file_find(object->file, ".rela.dyn", &header), NULL);
	symbols = elf_getdata(elf_file_find_type(object->file, SHT_DYNSYM, &header), NULL);
	for (int i = 0; gelf_getrela(relocations, i, &relocation); i++)
		if (GELF_R_TYPE(relocation.r_info) == probe_arch.got_relocation &&
		    gelf_getsym(symbols, GELF_R_SYM(relocation.r_info), &symbol) &&
		    symbol.st_shndx && symbol.st_value == variable)
			return relocation.r_offset;
	return 0;
}

/* The binary of -x, and its DWARF. */

static pid_t first_task(const struct target_settings *target)
{
	const GArray *tasks = target->pids ?: target->tids;

	return tasks && tasks->len ? g_array_index(tasks, pid_t, 0) : 0;
}

/* An absolute path means what it does to the target, which may be in a container. */
static bool try_path(struct probed_object *object, const char *path)
{
	object->file = elf_file_open(path[0] == '/' ? root_open(object->root, path) : -1)
			       ?: elf_file_open(root_open_direct(path));
	if (object->file)
		object->name = g_canonicalize_filename(path, NULL);
	return object->file;
}

/* "libc" will do for libc.so.6. */
static bool is_called(const char *path, const char *name)
{
	const char *base = strrchr(path, '/') + 1;

	if (!g_str_has_prefix(base, name))
		return false;
	base += strlen(name);
	return !*base || g_str_has_prefix(base, ".so") || (*base == '.' && strstr(name, ".so"));
}

static bool try_mapped(struct probed_object *object, const char *name, pid_t task)
{
	struct maps *maps = maps_open(task, MAPS_ALL);

	for (struct maps_line line; !object->file && maps_next(maps, &line);)
		if (line.path[0] == '/' && is_called(line.path, name))
			try_path(object, root_inner_path(object->root, line.path));
	maps_close(maps);
	return object->file;
}

static bool try_folder(struct probed_object *object, const char *folder, const char *name)
{
	g_autofree char *pattern = g_strdup_printf("%s/%s*", folder, name);
	glob_t found = {};

	glob(pattern, 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc && !object->file; i++)
		if (is_called(found.gl_pathv[i], name))
			try_path(object, found.gl_pathv[i]);
	globfree(&found);
	return object->file;
}

/* In the folders that the dynamic linker would search. */
static bool try_libraries(struct probed_object *object, const char *name)
{
	void *self = dlopen(NULL, RTLD_LAZY);
	g_autofree Dl_serinfo *folders = NULL;
	Dl_serinfo size;

	if (!self || dlinfo(self, RTLD_DI_SERINFOSIZE, &size))
		return false;
	folders = g_malloc(size.dls_size);
	dlinfo(self, RTLD_DI_SERINFOSIZE, folders);
	dlinfo(self, RTLD_DI_SERINFO, folders);
	for (size_t i = 0; i < folders->dls_cnt; i++)
		if (try_folder(object, folders->dls_serpath[i].dls_name, name))
			return true;
	/* A static ktop knows only the folders of the distribution that built it. */
	return try_folder(object, "/usr/lib64", name);
}

static bool find_file(struct probed_object *object, const char *name, pid_t task, GError **error)
{
	g_autofree char *program = NULL;

	if (strchr(name, '/'))
		return try_path(object, name) ||
		       option_error(error, "-x %s: %s", name,
				    access(name, R_OK) ? g_strerror(errno) : "not an ELF file");
	program = g_find_program_in_path(name);
	return (task && try_mapped(object, name, task)) || (program && try_path(object, program)) ||
	       try_libraries(object, name) || try_path(object, name) ||
	       option_error(error, "-x %s: no ELF program on PATH or library has that name", name);
}

struct elf_file *object_find_file(const char *name)
{
	struct probed_object *object = probed_object_new();
	struct elf_file *file;

	find_file(object, name, 0, NULL);
	file = g_steal_pointer(&object->file);
	probed_object_free(object);
	return file;
}

static void begin_dwarf(struct probed_object *object, const struct debug_search *search,
			const struct elf_file *file, const char *path)
{
	SCOPED_ELF struct elf_file *shared = debug_file_find_shared(search, file, path);

	read_dwarf(object, file, shared);
}

static void find_dwarf(struct probed_object *object, const struct symbol_settings *settings,
		       pid_t task)
{
	const struct elf_file *file = object->file;
	struct debuginfod_server *server = debuginfod_server_new(settings->debuginfod);
	g_autofree char *real = realpath(object->name, NULL), *path = NULL;
	const struct mapping_hint hint = { .tasks = { task, task } };
	const struct debug_search search = {
		.paths = { .symfs = settings->symfs },
		.hint = &hint,
		.binary = file,
		.path = real ?: object->name,
		.server = server,
	};

	if (elf_file_has_dwarf(file))
		begin_dwarf(object, &search, file, search.path);
	else if (!(object->debug = debug_file_find(&search, &path)) && server &&
		 file->build_id_size)
		object->debug =
			debuginfod_server_fetch(server, file->build_id, file->build_id_size);
	if (object->debug) {
		object_add_functions(object, object->debug->elf);
		begin_dwarf(object, &search, object->debug, path ?: search.path);
	}
	g_clear_pointer(&server, debuginfod_server_free);
}

struct probed_object *probed_object_open_binary(const struct settings *settings, GError **error)
{
	struct probed_object *object = probed_object_new();
	pid_t task = first_task(&settings->target);
	GElf_Shdr header;

	object->root = find_root(&(struct mapping_hint){ .tasks = { task } });
	if (!find_file(object, settings->probes.binary, task, error)) {
		probed_object_free(object);
		return NULL;
	}
	object->layout = object->file->elf;
	object->is_go = elf_file_find(object->file, ".go.buildinfo", &header) ||
			elf_file_find(object->file, ".gopclntab", &header);
	object->eh_frame = dwarf_getcfi_elf(object->file->elf);
	object_add_functions(object, object->file->elf);
	find_dwarf(object, &settings->symbols, task);
	return object;
}

/* The running kernel: from vmlinux or a module's debug file, else from kallsyms. */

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
	if (elf_file_has_dwarf(object->file))
		read_dwarf(object, object->file, NULL);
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
		SCOPED_ELF struct elf_file *file = elf_file_open(root_open(object->root, paths[i]));

		if (file && running_is_build(file, id) && elf_file_has_dwarf(file))
			return g_steal_pointer(&file);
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
	if (!module || !(object->dwarf = dwfl_module_getdwarf(module, &bias)))
		return;
	object->layout = dwarf_getelf(object->dwarf);
	object->info = debug_info_of(object->dwarf);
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

/* Formats the run-time address of a byte of a module. */
static char *format_loaded(const struct probed_object *object, const char *prefix, uint64_t address)
{
	GElf_Shdr header;
	const char *section = object_section(object, address, &header);
	g_autofree char *text =
		section ? file_read_text("/sys/module/%s/sections/%s", object->module, section)
			: NULL;
	uint64_t start = text ? g_ascii_strtoull(text, NULL, 16) : 0;

	return start ? g_strdup_printf("%s%#" PRIx64, prefix, start + address - header.sh_addr)
		     : NULL;
}

/* Symbol+offset is valid under KASLR. A name is used only if no other function has it. */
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

	/* Per-CPU data is only a template for each CPU's copy, and init data has been freed. */
	if (!section || strstr(section, "percpu") || g_str_has_prefix(section, ".init"))
		return NULL;
	if (!object->module)
		return g_strdup_printf("@_stext%+" PRId64, (int64_t)(address - object->text_start));
	object->pinned = true;
	return format_loaded(object, "@", address);
}
