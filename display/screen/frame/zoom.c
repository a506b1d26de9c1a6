#include "display/screen/frame/zoom.h"

#include <string.h>

/* The narrowest first. */
static const enum sort_key task_keys[] = { SORT_TID,	SORT_PID,	SORT_COMM, SORT_PROCESS,
					   SORT_CGROUP, SORT_CONTAINER, SORT_CPU,  SORT_HOST };

static void drop(struct scene *scene, enum sort_key key)
{
	struct sort_order *zoomed = &scene->zoomed;

	sort_order_remove(zoomed, key);
	if (scene->query.zoom[key])
		g_ref_string_release((char *)g_steal_pointer(&scene->query.zoom[key]));
	g_clear_pointer(&scene->zoom_labels[key], g_free);
	scene->must_ask = true;
}

/* Takes over the label. */
static void push(struct scene *scene, enum sort_key key, const char *value, char *label)
{
	const char *held = g_ref_string_new_intern(value);

	drop(scene, key);
	scene->query.zoom[key] = held;
	scene->zoom_labels[key] = label;
	scene->zoomed.keys[scene->zoomed.count++] = key;
}

static char *label_task(const struct row *row, enum sort_key key)
{
	const char *value = row->values[key];
	const char *comm = row->values[SORT_COMM] ?: row->values[SORT_PROCESS];

	if (!sort_keys[key].numeric)
		return g_strdup(value);
	if (comm && key != SORT_CPU)
		return g_strdup_printf("%s (%s %s)", comm, sort_keys[key].name, value);
	return g_strdup_printf("%s %s", sort_keys[key].name, value);
}

/* SORT_KEY_COUNT if the row names no task. */
static enum sort_key task_key_of(const struct row *row)
{
	for (size_t i = 0; i < G_N_ELEMENTS(task_keys); i++)
		if (row->values[task_keys[i]])
			return task_keys[i];
	return SORT_KEY_COUNT;
}

bool zoom_into_task(struct scene *scene, const struct row *row)
{
	enum sort_key key = task_key_of(row);

	/* An id means something only on its host. */
	if ((key == SORT_PID || key == SORT_TID) && scene->info->several_hosts &&
	    row->values[SORT_HOST])
		push(scene, SORT_HOST, row->values[SORT_HOST], label_task(row, SORT_HOST));
	if (key != SORT_KEY_COUNT)
		push(scene, key, row->values[key], label_task(row, key));
	return key != SORT_KEY_COUNT;
}

void zoom_toggle(struct scene *scene, int kind)
{
	struct row row = {};
	enum sort_key key;
	const char *value;

	scene_selected(scene, &row);
	key = kind == ZOOM_TASK ? task_key_of(&row) : SORT_DSO;
	value = kind == ZOOM_KERNEL	? ZOOM_ALL_KERNEL
		: key == SORT_KEY_COUNT ? NULL
					: row.values[key];

	if (!value)
		scene_notify(scene, "Nothing that is selected names %s.",
			     kind == ZOOM_TASK ? "a thread, process or command" : "an object");
	else if (!g_strcmp0(scene->query.zoom[key], value))
		drop(scene, key);
	else if (kind == ZOOM_TASK)
		zoom_into_task(scene, &row);
	else
		push(scene, key, value, g_strdup(value));
}

bool zoom_out(struct scene *scene)
{
	if (!scene->zoomed.count)
		return false;
	drop(scene, scene->zoomed.keys[scene->zoomed.count - 1]);
	return true;
}

char *zoom_describe(const struct scene *scene)
{
	GString *text = g_string_new(NULL);

	for (unsigned int i = 0; i < scene->zoomed.count; i++) {
		if (i)
			g_string_append_printf(text, " %s ", grid_glyph("›", ">"));
		g_string_append(text, scene->zoom_labels[scene->zoomed.keys[i]]);
	}
	return g_string_free(text, false);
}
