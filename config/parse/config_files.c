#include "config/parse/config_files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "config/parse/config_keys.h"

#define FILE_SIZE_LIMIT (1 << 20)
#define NULL_DEVICE makedev(1, 3)

/* The more directly the user asked for a file, the louder ktop is about not using it. */
enum demand {
	DEMAND_USUAL_PLACE,
	DEMAND_ENVIRONMENT,
	DEMAND_FLAG,
};

struct file {
	const char *path;
	enum layer layer;
	enum demand demand;
};

static bool skip_file(const struct file *file, const char *reason, GError **error)
{
	if (file->demand == DEMAND_FLAG)
		return option_error(error, "cannot use %s: %s", file->path, reason);
	g_message("ignoring %s: %s", file->path, reason);
	return true;
}

static bool is_trusted(const struct file *file, uid_t owner)
{
	if (owner == 0 || owner == geteuid())
		return true;
	return geteuid() != 0 && file->demand != DEMAND_USUAL_PLACE;
}

static bool apply_text(struct settings_builder *builder, const struct file *file, const char *text,
		       size_t length, GError **error)
{
	g_autoptr(GArray) entries = perfconfig_parse(file->path, text, length, error);

	if (!entries)
		return false;
	for (unsigned int i = 0; i < entries->len; i++) {
		const struct perfconfig_entry *entry =
			&g_array_index(entries, struct perfconfig_entry, i);
		g_autofree char *place = g_strdup_printf("%s:%u", file->path, entry->line);

		if (!config_key_assign(builder, entry, &(struct origin){ file->layer, place },
				       error))
			return false;
	}
	return true;
}

static bool apply_stream(struct settings_builder *builder, const struct file *file, FILE *stream,
			 GError **error)
{
	g_autofree char *text = g_malloc(FILE_SIZE_LIMIT + 1);
	size_t length = fread(text, 1, FILE_SIZE_LIMIT + 1, stream);

	if (ferror(stream))
		return option_error(error, "cannot read %s: %s", file->path, g_strerror(errno));
	if (length > FILE_SIZE_LIMIT)
		return option_error(error, "%s is over 1 MB, too large for a config file",
				    file->path);
	return apply_text(builder, file, text, length, error);
}

/* Judges the file that was opened, since the path may lead elsewhere by now. */
static bool apply_if_fit(struct settings_builder *builder, const struct file *file, FILE *stream,
			 GError **error)
{
	struct stat status;

	if (fstat(fileno(stream), &status))
		return skip_file(file, g_strerror(errno), error);
	if (S_ISCHR(status.st_mode) && status.st_rdev == NULL_DEVICE)
		return true;
	if (!is_trusted(file, status.st_uid)) {
		g_autofree char *reason = g_strdup_printf(
			"another user (uid %u) owns it; chown it to %s or use a copy",
			status.st_uid, geteuid() ? "yourself" : "root");

		return skip_file(file, reason, error);
	}
	if (!S_ISREG(status.st_mode))
		return option_error(error, "%s is %s; a config file must be a regular file",
				    file->path,
				    S_ISDIR(status.st_mode) ? "a folder" : "a pipe or a device");
	return apply_stream(builder, file, stream, error);
}

static bool read_file(struct settings_builder *builder, struct file file, GError **error)
{
	FILE *stream;
	bool applied;
	int fd;

	if (file.demand == DEMAND_USUAL_PLACE && !g_file_test(file.path, G_FILE_TEST_EXISTS))
		return true;
	/* Without O_NONBLOCK, opening a FIFO would wait for a writer. */
	fd = open(file.path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	stream = fd < 0 ? NULL : fdopen(fd, "r");
	if (!stream)
		return skip_file(&file, g_strerror(errno), error);
	applied = apply_if_fit(builder, &file, stream, error);
	fclose(stream);
	return applied;
}

static bool is_switched_on(const char *variable)
{
	const char *text = variable ? g_getenv(variable) : NULL;
	bool on;

	return text && value_read_boolean(text, &on) && on;
}

static bool read_usual_files(struct settings_builder *builder, GError **error)
{
	g_autofree char *user = g_build_filename(g_get_home_dir(), ".perfconfig", NULL);
	g_autofree char *ktop = g_build_filename(g_get_user_config_dir(), "ktop", "config", NULL);
	const struct {
		struct file file;
		const char *unless;
	} places[] = {
		{ { "/etc/perfconfig", LAYER_SYSTEM_FILE, DEMAND_USUAL_PLACE },
		  "PERF_CONFIG_NOSYSTEM" },
		{ { user, LAYER_USER_FILE, DEMAND_USUAL_PLACE }, "PERF_CONFIG_NOGLOBAL" },
		{ { ktop, LAYER_KTOP_FILE, DEMAND_USUAL_PLACE }, NULL },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(places); i++)
		if (!is_switched_on(places[i].unless) && !read_file(builder, places[i].file, error))
			return false;
	return true;
}

bool config_files_read(struct settings_builder *builder, const char *only, GError **error)
{
	const char *named = g_getenv("PERF_CONFIG");

	if (only)
		return read_file(builder, (struct file){ only, LAYER_KTOP_FILE, DEMAND_FLAG },
				 error);
	if (named && *named)
		return read_file(builder,
				 (struct file){ named, LAYER_KTOP_FILE, DEMAND_ENVIRONMENT },
				 error);
	return read_usual_files(builder, error);
}
