#include "display/screen/frame/zoom.h"

#include "display/screen/tables/functions.h"

static void push(struct scene *scene, enum sort_key key, const char *value)
{
	if (!value || scene->query.zoom[key])
		return;
	scene->query.zoom[key] = g_ref_string_new_intern(value);
	scene->zoomed.keys[scene->zoomed.count++] = key;
	scene->must_ask = true;
}

void zoom_in(struct scene *scene, int kind)
{
	static const enum sort_key task_keys[] = { SORT_TID, SORT_PID, SORT_COMM };
	const struct row *row = functions_selected(scene);

	if (kind == ZOOM_KERNEL) {
		push(scene, SORT_DSO, ZOOM_ALL_KERNEL);
	} else if (row && kind == ZOOM_OBJECT) {
		push(scene, SORT_DSO, row->values[SORT_DSO]);
	} else if (row) {
		size_t i = 0;

		while (i + 1 < G_N_ELEMENTS(task_keys) && !row->values[task_keys[i]])
			i++;
		push(scene, task_keys[i], row->values[task_keys[i]]);
	}
}

bool zoom_out(struct scene *scene)
{
	const char **value;

	if (!scene->zoomed.count)
		return false;
	value = &scene->query.zoom[scene->zoomed.keys[--scene->zoomed.count]];
	g_ref_string_release((char *)g_steal_pointer(value));
	return scene->must_ask = true;
}

char *zoom_describe(const struct scene *scene)
{
	GString *text = g_string_new(NULL);

	for (unsigned int i = 0; i < scene->zoomed.count; i++) {
		enum sort_key key = scene->zoomed.keys[i];

		if (i)
			g_string_append_printf(text, " %s ", grid_glyph("›", ">"));
		if (sort_keys[key].numeric)
			g_string_append_printf(text, "%s ", sort_keys[key].name);
		g_string_append(text, scene->query.zoom[key]);
	}
	return g_string_free(text, false);
}
