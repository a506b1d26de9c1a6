#include "display/batch/output_conflicts.h"

#include "config/base/fd.h"
#include "config/parse/option_values.h"
#include "live/codec/recording_file_name.h"

static bool path_is_file(const char *path, const struct stat *file)
{
	struct stat status;

	return path && !stat(path, &status) && is_same_file(&status, file);
}

/* As in a file set: the files that are named as the recorder's, also one level down. */
static bool folder_has_file(const char *path, const struct stat *file, bool descend)
{
	g_autoptr(GDir) folder = file->st_size ? g_dir_open(path, 0, NULL) : NULL;
	struct file_name parsed;
	const char *name;

	while (folder && (name = g_dir_read_name(folder))) {
		g_autofree char *entry = g_build_filename(path, name, NULL);

		if (file_name_parse(name, &parsed) ? path_is_file(entry, file)
						   : descend && folder_has_file(entry, file, false))
			return true;
	}
	return false;
}

static bool input_has_file(const char *input, const struct stat *file)
{
	if (!input)
		return false;
	if (g_str_equal(input, "-"))
		return fd_is_file(STDIN_FILENO, file);
	return path_is_file(input, file) || folder_has_file(input, file, true);
}

/* What reads the file, or NULL. */
static const char *find_reader(const struct settings *settings, const struct stat *file)
{
	char **command = settings->target.command;
	g_autofree char *program = command ? g_find_program_in_path(command[0]) : NULL;
	const struct {
		const char *reader, *path;
	} others[] = {
		{ "the command", program },
		{ "--exec", settings->probes.binary },
		{ "--vmlinux", settings->symbols.vmlinux },
		{ "--kallsyms", settings->symbols.kallsyms },
		{ "--config", settings->config_path },
	};

	for (char **input = settings->inputs; input && *input; input++)
		if (input_has_file(*input, file))
			return "--input";
	if (input_has_file(settings->baseline, file))
		return "--baseline";
	if (settings->recorder.folder && folder_has_file(settings->recorder.folder, file, false))
		return "--record";
	for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
		if (path_is_file(others[i].path, file))
			return others[i].reader;
	return NULL;
}

bool output_check_conflicts(const struct settings *settings, GError **error)
{
	const char *path = settings->output.path;
	const char *reader;
	struct stat file;

	if ((path ? stat(path, &file) : fstat(STDOUT_FILENO, &file)) || !S_ISREG(file.st_mode))
		return true;
	reader = find_reader(settings, &file);
	return !reader ||
	       option_error(error, "%s is both the output and a file of %s; give -o another file",
			    path ?: "standard output", reader);
}
