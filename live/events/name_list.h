/* Matches the names of functions and objects against short lists. Any thread. */
#pragma once

#include <stdbool.h>

/*
 * Names are separated by spaces, and a final * matches any suffix. Suffixes such as .isra.0, .so.6
 * and @GLIBC_2.17 do not count. `name` may be NULL.
 */
bool name_is_among(const char *name, const char *names);

/* "__GI___poll" and "__libc_poll" are "poll". */
const char *name_without_libc_prefix(const char *name);
