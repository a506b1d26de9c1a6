/* The command line. It uses getopt's globals, so main thread only. */
#pragma once

#include "config/draft.h"

/* Flags end at the first operand, which starts the command. `argv` ends with NULL. */
bool flags_read(struct draft *draft, int argc, char **argv, GError **error);
