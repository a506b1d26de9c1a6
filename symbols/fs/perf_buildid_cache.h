/* perf record keeps the files that it sampled in ~/.debug, by build id. Worker threads. */
#pragma once

#include <glib.h>

/*
 * The copy of the file at `path`, which may not be the only one with its id. The caller frees it.
 */
static inline char *perf_cache_path_of(const char *path, const char *build_id)
{
	return g_strdup_printf("%s/.debug%s/%s/elf", g_get_home_dir(), path, build_id);
}

/* `part` is "elf", "debug", "vdso" or "kallsyms". The caller frees the path. */
static inline char *perf_cache_path(const char *build_id, const char *part)
{
	return g_strdup_printf("%s/.debug/.build-id/%.2s/%s/%s", g_get_home_dir(), build_id,
			       build_id + MIN(strlen(build_id), 2), part);
}
