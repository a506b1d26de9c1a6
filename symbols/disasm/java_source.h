/*
 * A class file names its source only from the package down, and has lines only for statements. This
 * finds the file in a project's usual folders, and a method's declaration in it. Worker threads.
 */
#pragma once

#include "symbols/core/srcline_cache.h"
#include "symbols/fs/source_files.h"

/* Like source_files_read(). */
GBytes *java_source_read(const struct source_files *files, const char *path,
			 enum source_fault *fault);

/*
 * The number of the line that declares the method, or 0 if these `lines` (struct source_line) are
 * not what was compiled. For a constructor, an initialiser or a lambda it is the first line of
 * code.
 */
unsigned int java_source_find_method(const GArray *lines, const struct source_frame *method);
