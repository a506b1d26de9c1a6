/* The sort keys "state" and "wait". live/offcpu/ makes their payloads, so there is no take(). */
#include "live/events/decoder_ops.h"
#include "live/events/wait_payload.h"
#include "live/events/wait_reason.h"
#include "symbols/core/demangle.h"

static const char *const *waits_keys(void *state G_GNUC_UNUSED)
{
	static const char *const keys[] = { "state", "wait", NULL };

	return keys;
}

/* A reason does not depend on --no-demangle. `kept` owns the names that are made here. */
static const char *plain_name(const struct location *location, GPtrArray *kept)
{
	if (location->name_status != NAME_FOUND)
		return NULL;
	if (!demangle_applies(location->symbol))
		return location->symbol;
	g_ptr_array_add(kept, demangle(location->symbol, false));
	return kept->pdata[kept->len - 1];
}

static const char *name_reason(const struct wait_payload *wait, struct symbol_cache *cache)
{
	struct reason_frame frames[REASON_FRAMES_MAX];
	g_autoptr(GPtrArray) demangled = g_ptr_array_new_with_free_func(g_free);
	size_t count = 0;

	if (!wait->depth)
		return NAME_NO_STACK;
	for (uint32_t i = 0; i < wait->depth; i++)
		for (const struct location *location = symbol_cache_location(
			     cache, symbol_cache_lookup(cache, &wait->frames[i]));
		     location && count < REASON_FRAMES_MAX; location = location->outer)
			frames[count++] = (struct reason_frame){
				plain_name(location, demangled),
				location->kind == FRAME_KERNEL,
				location->dso,
			};
	return reason_name(reason_of(frames, count));
}

static char *waits_value(void *state G_GNUC_UNUSED, const struct payload *payload, const char *key,
			 struct symbol_cache *cache)
{
	const struct wait_payload *wait = (const struct wait_payload *)payload->bytes;
	bool blocked = wait->state == WAIT_BLOCKED;

	if (!strcmp(key, "state"))
		return g_ref_string_new_intern(blocked ? "blocked" : "runnable");
	return g_ref_string_new_intern(blocked ? name_reason(wait, cache) : "cpu");
}

const struct event_decoder_ops waits_decoder = {
	.keys = waits_keys,
	.value = waits_value,
};
