/* Keeps a report from going to a file that the run reads. Main thread. */
#pragma once

#include "config/settings.h"

/* Files are compared by inode, so by any name. The error is in the domain G_OPTION_ERROR. */
bool output_check_conflicts(const struct settings *settings, GError **error);
