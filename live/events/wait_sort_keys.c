/*
 * The sort keys "state", "wait" and "waker". live/offcpu/ makes their payloads, so there is no
 * take().
 */
#include "live/events/application_code.h"
#include "live/events/decoder_ops.h"
#include "live/events/wait_payload.h"
#include "live/events/wait_reason.h"
#include "symbols/core/demangle.h"

static const char *const *waits_keys(void *state G_GNUC_UNUSED)
{
	static const char *const keys[] = { "state", "wait", "waker", NULL };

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

static const struct location *locate(struct symbol_cache *cache, const struct frame *frame)
{
	return symbol_cache_location(cache, symbol_cache_lookup(cache, frame));
}

static enum reason find_reason(const struct wait_payload *wait, struct symbol_cache *cache)
{
	struct reason_frame frames[REASON_FRAMES_MAX];
	g_autoptr(GPtrArray) demangled = g_ptr_array_new_with_free_func(g_free);
	size_t count = 0;

	for (uint32_t i = 0; i < wait->depth; i++)
		for (const struct location *location = locate(cache, &wait->frames[i]);
		     location && count < REASON_FRAMES_MAX; location = location->outer)
			frames[count++] = (struct reason_frame){
				plain_name(location, demangled),
				location->kind == FRAME_KERNEL,
				location->dso,
			};
	return reason_of(frames, count);
}

static const char *name_reason(const struct wait_payload *wait, struct symbol_cache *cache)
{
	if (wait->state != WAIT_BLOCKED)
		return wait->state == WAIT_THROTTLED ? "quota" : "cpu";
	return wait->depth ? reason_name(find_reason(wait, cache)) : NAME_NO_STACK;
}

/* For any other reason, the waker is a timer, a device or whatever ran its completion. */
static bool is_ended_by_task(enum reason reason)
{
	return reason == REASON_LOCK || reason == REASON_FUTEX || reason == REASON_CONDITION ||
	       reason == REASON_PIPE;
}

/* "thread: function", or the thread alone. */
static char *name_waker(const struct wait_payload *wait, struct symbol_cache *cache)
{
	g_autofree char *name = NULL;

	if (!*wait->waker || !is_ended_by_task(find_reason(wait, cache)))
		return NULL;
	for (uint32_t i = 0; i < wait->waker_depth && !name; i++)
		for (const struct location *location =
			     locate(cache, &wait->frames[wait->depth + i]);
		     location && !name; location = location->outer)
			if (location->name_status == NAME_FOUND &&
			    location_is_application(location))
				name = g_strconcat(wait->waker, ": ", location->symbol, NULL);
	return g_ref_string_new_intern(name ?: wait->waker);
}

static char *waits_value(void *state G_GNUC_UNUSED, const struct payload *payload, const char *key,
			 struct symbol_cache *cache)
{
	const struct wait_payload *wait = (const struct wait_payload *)payload->bytes;
	bool blocked = wait->state == WAIT_BLOCKED;

	if (!strcmp(key, "state"))
		return g_ref_string_new_intern(blocked ? "blocked" : "runnable");
	if (!strcmp(key, "waker"))
		return name_waker(wait, cache);
	return g_ref_string_new_intern(name_reason(wait, cache));
}

const struct event_decoder_ops waits_decoder = {
	.keys = waits_keys,
	.value = waits_value,
};
