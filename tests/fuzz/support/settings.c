#include "config/settings.h"

#include "tests/fuzz/support/fuzz.h"

void fuzz_settings(char **argv)
{
	g_autoptr(GError) error = NULL;
	struct settings *settings = settings_read((int)g_strv_length(argv), argv, &error);

	g_assert(!settings != !error);
	if (!settings)
		return;
	if (settings->action == ACTION_SHOW_CONFIG)
		settings_print_answer(settings);
	settings_free(settings);
}
