#include "symbols/probe/uretprobe_safety.h"

#include <unistd.h>

#include "config/base/fd.h"
#include "config/base/spelling.h"
#include "config/parse/option_values.h"
#include "symbols/fs/open_in_root.h"
#include "symbols/fs/proc_maps.h"
#include "symbols/load/find_binary.h"

#define LIBRARIES_MAX 256

#define THROWS "abort if an exception passed through"
#define SWITCHES "go astray if a coroutine switched inside"
#define EITHER "break if an exception or a coroutine left"

struct safety_check {
	const struct probed_object *object;
	const char *function;
	GHashTable *seen; /* names of files */
	bool has_object;
	bool starts_programs;
	GError **error;
};

static bool refuse(const struct safety_check *check, const char *harm, const char *file,
		   const char *why)
{
	return option_error(check->error,
			    "the program would %s %s while its return is probed, and %s %s; "
			    "if that cannot happen, add --force",
			    harm, check->function, file, why);
}

static bool is_libc(const char *path)
{
	g_autofree char *name = g_path_get_basename(path);

	return g_str_has_prefix(name, "libc.so") || g_str_has_prefix(name, "libc-2") ||
	       g_str_has_prefix(name, "libpthread") || g_str_has_prefix(name, "libdl") ||
	       g_str_has_prefix(name, "ld-");
}

/* The C library's other functions run none of the program's code. */
static bool calls_back(const char *function)
{
	static const char *const patterns[] = {
		"*sort*",	    "*search", "*find",	    "*twalk*",	"*tdelete",
		"*tdestroy",	    "*ftw*",   "*scandir*", "*glob*",	"*_once*",
		"*dl_iterate_phdr", "*fts*",   "*argp_*",   "*context",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
		if (spelling_matches(patterns[i], function))
			return true;
	return false;
}

static bool names_symbol(const struct elf_file *file, const char *name)
{
	static const char *const tables[] = { ".dynstr", ".strtab" };

	for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
		const Elf_Data *names =
			elf_getdata(elf_file_find(file, tables[i], &(GElf_Shdr){}), NULL);

		if (names && names->d_buf &&
		    memmem(names->d_buf, names->d_size, name, strlen(name)))
			return true;
	}
	return false;
}

static bool starts_programs(const struct elf_file *file)
{
	static const char *const starters[] = { "execv", "execl", "posix_spawn", "system",
						"popen" };

	for (size_t i = 0; i < G_N_ELEMENTS(starters); i++)
		if (names_symbol(file, starters[i]))
			return true;
	return false;
}

static bool is_object(const struct safety_check *check, const struct elf_file *file)
{
	return is_same_file(&file->status, &check->object->file->status);
}

static bool check_file(const struct safety_check *check, const struct elf_file *file,
		       const char *path)
{
	if (is_libc(path))
		return true;
	if (elf_file_find(file, ".gcc_except_table", &(GElf_Shdr){}) ||
	    names_symbol(file, "__cxa_throw") || names_symbol(file, "_Unwind_RaiseException"))
		return refuse(check, THROWS, path, "uses exceptions");
	if (names_symbol(file, "swapcontext") || names_symbol(file, "makecontext") ||
	    names_symbol(file, "jump_fcontext"))
		return refuse(check, SWITCHES, path, "switches stacks");
	return true;
}

static bool check_process(struct safety_check *check, pid_t task)
{
	SCOPED_FD int root = find_root(&(struct mapping_hint){ .tasks = { task } });
	struct maps *maps = maps_open(task, MAPS_CODE);
	bool ok = true;

	g_hash_table_remove_all(check->seen);
	for (struct maps_line line; ok && maps_next(maps, &line);) {
		g_autofree char *link = g_strdup_printf("/proc/%d/map_files/%" G_GINT64_MODIFIER
							"x-%" G_GINT64_MODIFIER "x",
							task, line.start, line.end);
		SCOPED_ELF struct elf_file *file = NULL;

		if (line.path[0] != '/' || !g_hash_table_add(check->seen, g_strdup(line.path)))
			continue;
		file = elf_file_open(root_open_direct(link))
			       ?: elf_file_open(root_open(root, root_inner_path(root, line.path)));
		ok = !file || check_file(check, file, line.path);
		check->has_object |= file && is_object(check, file);
		check->starts_programs |= file && !is_libc(line.path) && starts_programs(file);
	}
	maps_close(maps);
	return ok;
}

static bool check_processes(struct safety_check *check, const GArray *tasks)
{
	for (size_t i = 0; tasks && i < tasks->len; i++)
		if (!check_process(check, g_array_index(tasks, pid_t, i)))
			return false;
	return true;
}

static bool check_needed(struct safety_check *check, const char *name);

/* A program that does not run yet, with all the libraries that it needs. */
static bool check_linked(struct safety_check *check, const struct elf_file *file, const char *path)
{
	GElf_Shdr header;
	Elf_Data *tags = elf_getdata(elf_file_find_type(file, SHT_DYNAMIC, &header), NULL);
	GElf_Dyn tag;

	check->has_object |= is_object(check, file);
	if (is_libc(path))
		return true;
	if (!check_file(check, file, path))
		return false;
	if (names_symbol(file, "dlopen"))
		return refuse(check, EITHER, path, "loads code that only -p can show");
	for (int i = 0; gelf_getdyn(tags, i, &tag); i++)
		if (tag.d_tag == DT_NEEDED &&
		    !check_needed(check,
				  elf_strptr(file->elf, header.sh_link, tag.d_un.d_val) ?: ""))
			return false;
	return true;
}

static bool check_needed(struct safety_check *check, const char *name)
{
	const char *probed = strrchr(check->object->name, '/') + 1;
	SCOPED_ELF struct elf_file *file = NULL;

	if (!g_hash_table_add(check->seen, g_strdup(name)))
		return true;
	if (!strcmp(name, probed))
		return check_linked(check, check->object->file, name);
	file = g_hash_table_size(check->seen) <= LIBRARIES_MAX ? object_find_file(name) : NULL;
	return file ? check_linked(check, file, name)
		    : refuse(check, EITHER, name, "cannot be read to rule that out");
}

static bool is_program(const struct elf_file *file)
{
	GElf_Shdr header;

	return file->header.e_type == ET_EXEC || elf_file_find(file, ".interp", &header);
}

/* Whether the target is a command that starts no other program. */
static bool is_lone_command(const struct target_settings *target)
{
	SCOPED_ELF struct elf_file *file = NULL;

	if (!target->command || target->whole_system || target->cpus || target->cgroup ||
	    target->has_uid || !(file = object_find_file(target->command[0])))
		return false;
	return !starts_programs(file);
}

static bool is_library(const struct probed_object *object)
{
	return !is_program(object->file) || is_libc(object->name);
}

/* The probe follows the target into the programs that it starts, which its maps do not show. */
static bool check_running(struct safety_check *check, const struct target_settings *target)
{
	const struct probed_object *object = check->object;

	if (!check_processes(check, target->pids) || !check_processes(check, target->tids))
		return false;
	if (!check->starts_programs)
		return true;
	if (is_library(object))
		return refuse(check, EITHER, object->name,
			      "may be in any program that the target starts");
	g_hash_table_remove_all(check->seen);
	return check->has_object || check_linked(check, object->file, object->name);
}

bool uretprobe_check_safety(const struct probed_object *object, const char *function,
			    const struct target_settings *target, GError **error)
{
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct safety_check check = { object, function, seen, .error = error };

	if (object->is_kernel || (is_libc(object->name) && !calls_back(function)))
		return true;
	if (!check_file(&check, object->file, object->name))
		return false;
	if (target->pids || target->tids)
		return check_running(&check, target);
	if (!is_library(object))
		return check_linked(&check, object->file, object->name);
	if (is_lone_command(target) && !check_needed(&check, target->command[0]))
		return false;
	return check.has_object ||
	       refuse(&check, EITHER, object->name,
		      "may be in any program; name one with -p, or run it as the command");
}
