#include "live/store/location.h"

#include "config/base/index_map.h"

guint location_hash(const void *key)
{
	const struct location *location = key;

	return hash_word((uintptr_t)location->symbol + 31 * (uintptr_t)location->dso +
			 127 * (uintptr_t)location->srcline + 8191 * (uintptr_t)location->outer +
			 131071 * (location->address + location->unnamed.offset + location->line) +
			 (uintptr_t)location->unnamed.module);
}

gboolean location_equal(const void *left, const void *right)
{
	const struct location *a = left, *b = right;

	return a->symbol == b->symbol && a->dso == b->dso && a->srcline == b->srcline &&
	       a->outer == b->outer && a->kind == b->kind && a->name_status == b->name_status &&
	       a->line_status == b->line_status && a->path_listed == b->path_listed &&
	       a->line == b->line && a->source_path == b->source_path && a->path == b->path &&
	       a->build_id == b->build_id && a->address == b->address &&
	       a->first_line == b->first_line &&
	       !memcmp(&a->segment, &b->segment, sizeof(a->segment)) &&
	       a->unnamed.module == b->unnamed.module && a->unnamed.offset == b->unnamed.offset;
}

static void for_each_name(const struct location *location, void (*visit)(char *name))
{
	char *const names[] = { location->symbol,  location->dso,	  location->srcline,
				location->srcfile, location->source_path, location->path,
				location->build_id };

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		if (names[i])
			visit(names[i]);
}

static void acquire(char *name)
{
	g_ref_string_acquire(name);
}

struct location *location_copy(const struct location *location)
{
	for_each_name(location, acquire);
	if (location->unnamed.module)
		module_ref(location->unnamed.module);
	return g_memdup2(location, sizeof(*location));
}

void location_clear(struct location *location)
{
	for_each_name(location, g_ref_string_release);
	module_unref(location->unnamed.module);
}

void location_free(void *location)
{
	if (location)
		location_clear(location);
	g_free(location);
}
