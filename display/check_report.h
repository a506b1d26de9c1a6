/* The checklist is the answer to --check: what works here, and how to get the rest. Main thread. */
#pragma once

#include "config/settings.h"

/* Prints it on standard output. Returns the exit status: success if anything can be sampled. */
int check_report_run(const struct settings *settings, GError **error);
