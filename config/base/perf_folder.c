#include "config/base/perf_folder.h"

#include <glib.h>
#include <string.h>

char *perf_folder_of(const char *input)
{
	g_autofree char *name = g_path_get_basename(input);

	if (g_file_test(input, G_FILE_TEST_IS_DIR))
		return g_strdup(input);
	return strcmp(name, PERF_FOLDER_DATA) ? NULL : g_path_get_dirname(input);
}
