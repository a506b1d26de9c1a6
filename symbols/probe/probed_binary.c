/* Finds the binary of -x, and its DWARF. */
#include <dlfcn.h>
#include <errno.h>
#include <glob.h>
#include <link.h>
#include <unistd.h>

#include "config/parse/option_values.h"
#include "symbols/dwarf/debug_info.h"
#include "symbols/fs/open_in_root.h"
#include "symbols/fs/proc_maps.h"
#include "symbols/load/debug_file.h"
#include "symbols/probe/probed_object.h"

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
	return false;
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
	struct elf_file *shared = debug_file_find_shared(search, file, path);
	enum line_status reason;

	object->info = debug_info_read(file, shared, &reason);
	object->dwarf = object->info ? object->info->own.dwarf : NULL;
	elf_file_close(shared);
}

static void find_dwarf(struct probed_object *object, const struct symbol_settings *settings,
		       pid_t task)
{
	const struct elf_file *file = object->file;
	struct debuginfod_server *server = debuginfod_server_new(settings->debuginfod);
	g_autofree char *real = realpath(object->name, NULL), *path = NULL;
	const struct mapping_hint hint = { .tasks = { task, task } };
	const struct debug_search search = {
		{ .symfs = settings->symfs }, &hint, file, real ?: object->name, server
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
