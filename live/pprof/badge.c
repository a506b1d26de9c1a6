#include "live/pprof/badge.h"

#include "live/query/query.h"

static void badge_free(void *data)
{
	struct badge *badge = data;

	for (size_t i = 0; i < BADGE_TEXT_COUNT; i++)
		g_clear_pointer(&badge->texts[i], g_ref_string_release);
	g_free(badge);
}

GBytes *badge_new(const struct badge *badge)
{
	struct badge *copy = g_memdup2(badge, sizeof(*badge));

	return g_bytes_new_with_free_func(copy, sizeof(*copy), badge_free, copy);
}

static struct badge copy_without_thread(GBytes *bytes)
{
	struct badge badge = *badge_of(bytes);

	for (size_t i = 0; i < BADGE_TEXT_COUNT; i++)
		if (badge.texts[i])
			g_ref_string_acquire(badge.texts[i]);
	badge.tid = badge.cpu = BADGE_UNKNOWN;
	return badge;
}

GBytes *badge_without_thread(GBytes *bytes)
{
	struct badge badge = copy_without_thread(bytes);

	return badge_new(&badge);
}

GBytes *badge_without_process(GBytes *bytes)
{
	struct badge badge = copy_without_thread(bytes);

	badge.pid = BADGE_UNKNOWN;
	return badge_new(&badge);
}

GBytes *badge_without_names(GBytes *bytes)
{
	struct badge badge = *badge_of(bytes);

	for (size_t i = 0; i < BADGE_TEXT_COUNT; i++)
		if (badge.texts[i])
			badge.texts[i] = g_ref_string_new_intern(NAME_RARE);
	badge.pid = badge.tid = badge.cpu = BADGE_UNKNOWN;
	return badge_new(&badge);
}
