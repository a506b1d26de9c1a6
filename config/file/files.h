/* Which config files are read, in what order, and whether they can be trusted. Main thread. */
#pragma once

#include "config/draft.h"

/* `only` is the file of --config, or NULL. */
bool files_read(struct draft *draft, const char *only, GError **error);
