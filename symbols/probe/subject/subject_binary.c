/* Finds the binary of -x, and its DWARF. */
#include <dlfcn.h>
#include <errno.h>
#include <glob.h>
#include <link.h>
#include <unistd.h>

#include "config/values/value.h"
#include "symbols/files/debug_file.h"
#include "symbols/files/maps.h"
#include "symbols/files/root.h"
#include "symbols/probe/subject/subject.h"
#include "symbols/source/debug_info.h"
#include "symbols/source/source.h"

static pid_t first_task(const struct target_settings *target)
{
	const GArray *tasks = target->pids ?: target->tids;

	return tasks && tasks->len ? g_array_index(tasks, pid_t, 0) : 0;
}

/* An absolute path means what it does to the target, which may be in a container. */
static bool try_path(struct subject *subject, const char *path)
{
	subject->file = elf_file_open(path[0] == '/' ? root_open(subject->root, path) : -1)
				?: elf_file_open(root_open_direct(path));
	if (subject->file)
		subject->name = g_canonicalize_filename(path, NULL);
	return subject->file;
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

static bool try_mapped(struct subject *subject, const char *name, pid_t task)
{
	struct maps *maps = maps_open(task, MAPS_ALL);

	for (struct maps_line line; !subject->file && maps_next(maps, &line);)
		if (line.path[0] == '/' && is_called(line.path, name))
			try_path(subject, root_inner_path(subject->root, line.path));
	maps_close(maps);
	return subject->file;
}

static bool try_folder(struct subject *subject, const char *folder, const char *name)
{
	g_autofree char *pattern = g_strdup_printf("%s/%s*", folder, name);
	glob_t found = {};

	glob(pattern, 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc && !subject->file; i++)
		if (is_called(found.gl_pathv[i], name))
			try_path(subject, found.gl_pathv[i]);
	globfree(&found);
	return subject->file;
}

/* In the folders that the dynamic linker would search. */
static bool try_libraries(struct subject *subject, const char *name)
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
		if (try_folder(subject, folders->dls_serpath[i].dls_name, name))
			return true;
	return false;
}

static bool find_file(struct subject *subject, const char *name, pid_t task, GError **error)
{
	g_autofree char *program = NULL;

	if (strchr(name, '/'))
		return try_path(subject, name) ||
		       value_refuse(error, "-x %s: %s", name,
				    access(name, R_OK) ? g_strerror(errno) : "not an ELF file");
	program = g_find_program_in_path(name);
	return (task && try_mapped(subject, name, task)) ||
	       (program && try_path(subject, program)) || try_libraries(subject, name) ||
	       try_path(subject, name) ||
	       value_refuse(error, "-x %s: no ELF program on PATH or library has that name", name);
}

struct elf_file *subject_find_file(const char *name)
{
	struct subject *subject = subject_new();
	struct elf_file *file;

	find_file(subject, name, 0, NULL);
	file = g_steal_pointer(&subject->file);
	subject_free(subject);
	return file;
}

static void begin_dwarf(struct subject *subject, const struct debug_search *search,
			const struct elf_file *file, const char *path)
{
	struct elf_file *shared = debug_file_find_shared(search, file, path);
	enum line_gap gap;

	subject->info = debug_info_read(file, shared, &gap);
	subject->dwarf = subject->info ? subject->info->own.dwarf : NULL;
	elf_file_close(shared);
}

static void find_dwarf(struct subject *subject, const struct symbol_settings *settings, pid_t task)
{
	const struct elf_file *file = subject->file;
	struct debug_server *server = debug_server_new(settings->debuginfod);
	g_autofree char *real = realpath(subject->name, NULL), *path = NULL;
	const struct sighting sighting = { .tasks = { task, task } };
	const struct debug_search search = {
		{ .symfs = settings->symfs }, &sighting, file, real ?: subject->name, server
	};

	if (source_is_in(file))
		begin_dwarf(subject, &search, file, search.path);
	else if (!(subject->debug = debug_file_find(&search, &path)) && server &&
		 file->build_id_size)
		subject->debug = debug_server_fetch(server, file->build_id, file->build_id_size);
	if (subject->debug) {
		subject_add_functions(subject, subject->debug->elf);
		begin_dwarf(subject, &search, subject->debug, path ?: search.path);
	}
	g_clear_pointer(&server, debug_server_free);
}

struct subject *subject_open_binary(const struct settings *settings, GError **error)
{
	struct subject *subject = subject_new();
	pid_t task = first_task(&settings->target);
	GElf_Shdr header;

	subject->root = locate_root(&(struct sighting){ .tasks = { task } });
	if (!find_file(subject, settings->probes.binary, task, error)) {
		subject_free(subject);
		return NULL;
	}
	subject->layout = subject->file->elf;
	subject->is_go = elf_file_find(subject->file, ".go.buildinfo", &header) ||
			 elf_file_find(subject->file, ".gopclntab", &header);
	subject->eh_frame = dwarf_getcfi_elf(subject->file->elf);
	subject_add_functions(subject, subject->file->elf);
	find_dwarf(subject, &settings->symbols, task);
	return subject;
}
