/*
 * Decodes the labels of an imported profile. A payload holds keys and values in turn, as strings.
 */
#include "live/events/decoder_ops.h"

static void *labels_open(const struct sampled_event *event,
			 const struct settings *settings G_GNUC_UNUSED, void **shared G_GNUC_UNUSED,
			 GError **error G_GNUC_UNUSED)
{
	return (void *)event->labels;
}

static const char *const *labels_keys(void *state)
{
	return state;
}

static char *labels_value(void *state G_GNUC_UNUSED, const struct payload *payload, const char *key,
			  struct symbol_cache *cache G_GNUC_UNUSED)
{
	const char *at = (const char *)payload->bytes, *end = at + payload->size;

	while (at < end) {
		const char *value = at + strlen(at) + 1;

		if (!strcmp(at, key))
			return g_ref_string_new_intern(value);
		at = value + strlen(value) + 1;
	}
	return NULL;
}

const struct event_decoder_ops labels_decoder = {
	.open = labels_open,
	.keys = labels_keys,
	.value = labels_value,
};
