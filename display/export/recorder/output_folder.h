/*
 * The folder of --record, locked against a second writer. A file in it appears whole or not at all.
 * One thread at a time.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Makes the folder if it is missing, but not its parents. Returns a descriptor or -1. */
int folder_open(const char *path, GError **error);

bool folder_is_deleted(int folder);

/*
 * Writes a file. Returns 0 once it would survive a power cut, else an errno. Unless `*exists` is
 * true, a name that is taken gives EEXIST. `*exists` is set as soon as the file has its name.
 */
int folder_put(int folder, const char *name, GBytes *content, bool *exists);
