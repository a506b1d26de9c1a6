/* Chooses what names the core kernel: vmlinux, a --kallsyms file, or /proc/kallsyms. Loaders. */
#pragma once

#include "config/settings.h"
#include "symbols/core/image.h"
#include "symbols/kernel/kallsyms_table.h"

/*
 * The image's one segment is where the text lies now; it has none, and no names, if that is hidden.
 * `live` is a listing of /proc/kallsyms, which may lose its core, or NULL.
 */
struct image *core_text_load(const struct symbol_settings *settings, struct kallsyms_table *live);
