#include "config/parse/settings_builder.h"
#include "config/settings.h"

/* The flags are read twice: first alone, since they say which files to read, then on top. */
static bool read_layers(struct settings_builder *builder, int argc, char **argv, GError **error)
{
	struct settings_builder *flags = builder_new();
	bool read;

	flags->is_first_pass = true;
	read = command_line_read(flags, argc, argv, error);
	builder->reports_unused = flags->settings.verbose;
	/* The help must work even if a config file is broken. */
	if (flags->help || flags->version) {
		builder->settings.action = flags->help ? ACTION_HELP : ACTION_VERSION;
		builder->settings.verbose = flags->settings.verbose;
	} else {
		read = read && config_files_read(builder, flags->settings.config_path, error) &&
		       command_line_read(builder, argc, argv, error) &&
		       validate_settings(builder, error);
	}
	builder_free(flags);
	return read;
}

struct settings *settings_read(int argc, char **argv, GError **error)
{
	struct settings_builder *builder = builder_new();

	if (read_layers(builder, argc, argv, error))
		return &builder->settings;
	builder_free(builder);
	return NULL;
}

void settings_free(struct settings *settings)
{
	if (settings)
		builder_free((struct settings_builder *)settings);
}
