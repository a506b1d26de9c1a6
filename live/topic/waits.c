/* The topic of time off the CPU. Its details come from live/wait/, so it takes no samples. */
#include "live/topic/topic.h"
#include "live/wait/reason.h"
#include "live/wait/wait_detail.h"
#include "symbols/names/demangle.h"

static const char *const *waits_keys(void *state G_GNUC_UNUSED)
{
	static const char *const keys[] = { "state", "wait", NULL };

	return keys;
}

/* A reason does not depend on --no-demangle. `kept` owns the names that are made here. */
static const char *plain_name(const struct place *place, GPtrArray *kept)
{
	if (place->gap != NAME_FOUND)
		return NULL;
	if (!demangle_applies(place->symbol))
		return place->symbol;
	g_ptr_array_add(kept, demangle(place->symbol, false));
	return kept->pdata[kept->len - 1];
}

static const char *name_reason(const struct wait_detail *wait, struct atlas *atlas)
{
	struct reason_frame frames[REASON_FRAMES_MAX];
	g_autoptr(GPtrArray) demangled = g_ptr_array_new_with_free_func(g_free);
	size_t count = 0;

	if (!wait->depth)
		return NAME_NO_STACK;
	for (uint32_t i = 0; i < wait->depth; i++)
		for (const struct place *place =
			     atlas_place(atlas, atlas_name(atlas, &wait->frames[i]));
		     place && count < REASON_FRAMES_MAX; place = place->outer)
			frames[count++] = (struct reason_frame){
				plain_name(place, demangled),
				place->kind == CODE_KERNEL,
				place->dso,
			};
	return reason_name(reason_of(frames, count));
}

static char *waits_value(void *state G_GNUC_UNUSED, const struct detail *detail, const char *key,
			 struct atlas *atlas)
{
	const struct wait_detail *wait = (const struct wait_detail *)detail->bytes;
	bool blocked = wait->state == WAIT_BLOCKED;

	if (!strcmp(key, "state"))
		return g_ref_string_new_intern(blocked ? "blocked" : "runnable");
	return g_ref_string_new_intern(blocked ? name_reason(wait, atlas) : "cpu");
}

const struct topic_class waits_topic = {
	.keys = waits_keys,
	.value = waits_value,
};
