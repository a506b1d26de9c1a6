#include "config/settings.h"

#include "config/file/files.h"
#include "config/flags/flags.h"
#include "config/settle/settle.h"

/* The flags are read twice: first alone, since they say which files to read, then on top. */
static bool read_layers(struct draft *draft, int argc, char **argv, GError **error)
{
	struct draft *flags = draft_new();
	bool read;

	flags->is_trial = true;
	read = flags_read(flags, argc, argv, error);
	draft->tells_unused = flags->settings.verbose;
	/* A broken config file must not stand between the user and the help. */
	if (flags->help || flags->version) {
		draft->settings.action = flags->help ? ACTION_HELP : ACTION_VERSION;
		draft->settings.verbose = flags->settings.verbose;
	} else {
		read = read && files_read(draft, flags->settings.config_path, error) &&
		       flags_read(draft, argc, argv, error) && settle_draft(draft, error);
	}
	draft_free(flags);
	return read;
}

struct settings *settings_read(int argc, char **argv, GError **error)
{
	struct draft *draft = draft_new();

	if (read_layers(draft, argc, argv, error))
		return &draft->settings;
	draft_free(draft);
	return NULL;
}

void settings_free(struct settings *settings)
{
	if (settings)
		draft_free((struct draft *)settings);
}
