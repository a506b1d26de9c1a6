#include "live/codec/pprof_label_set.h"

#include "live/query/query.h"

static void label_set_free(void *data)
{
	struct label_set *label_set = data;

	for (size_t i = 0; i < LABEL_SET_TEXT_COUNT; i++)
		g_clear_pointer(&label_set->texts[i], g_ref_string_release);
	g_free(label_set);
}

GBytes *label_set_new(const struct label_set *label_set)
{
	struct label_set *copy = g_memdup2(label_set, sizeof(*label_set));

	return g_bytes_new_with_free_func(copy, sizeof(*copy), label_set_free, copy);
}

static struct label_set copy_without_thread(GBytes *bytes)
{
	struct label_set label_set = *label_set_of(bytes);

	for (size_t i = 0; i < LABEL_SET_TEXT_COUNT; i++)
		if (label_set.texts[i])
			g_ref_string_acquire(label_set.texts[i]);
	label_set.tid = label_set.cpu = LABEL_SET_UNKNOWN;
	return label_set;
}

GBytes *label_set_without_thread(GBytes *bytes)
{
	struct label_set label_set = copy_without_thread(bytes);

	return label_set_new(&label_set);
}

GBytes *label_set_without_process(GBytes *bytes)
{
	struct label_set label_set = copy_without_thread(bytes);

	label_set.pid = LABEL_SET_UNKNOWN;
	return label_set_new(&label_set);
}

GBytes *label_set_without_names(GBytes *bytes)
{
	struct label_set label_set = *label_set_of(bytes);

	for (size_t i = 0; i < LABEL_SET_TEXT_COUNT; i++)
		if (label_set.texts[i])
			label_set.texts[i] = g_ref_string_new_intern(NAME_RARE);
	label_set.pid = label_set.tid = label_set.cpu = LABEL_SET_UNKNOWN;
	return label_set_new(&label_set);
}
