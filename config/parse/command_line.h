/* The command line. It uses getopt's globals, so main thread only. */
#pragma once

#include "config/parse/settings_builder.h"

/* Flags end at the first operand, which starts the command. `argv` ends with NULL. */
bool command_line_read(struct settings_builder *builder, int argc, char **argv, GError **error);
