/* Which config files are read, in what order, and whether they can be trusted. Main thread. */
#pragma once

#include "config/parse/settings_builder.h"

/* `only` is the file of --config, or NULL. */
bool config_files_read(struct settings_builder *builder, const char *only, GError **error);
