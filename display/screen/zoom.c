#include "display/screen/zoom.h"

/* The narrowest first. */
static const enum sort_key task_keys[] = { SORT_TID,	SORT_PID,	SORT_COMM, SORT_PROCESS,
					   SORT_CGROUP, SORT_CONTAINER, SORT_CPU,  SORT_HOST };

static void drop(struct ui_state *ui, enum sort_key key)
{
	struct sort_order *zoomed = &ui->zoomed;

	sort_order_remove(zoomed, key);
	if (ui->query.zoom[key])
		g_ref_string_release((char *)g_steal_pointer(&ui->query.zoom[key]));
	g_clear_pointer(&ui->zoom_labels[key], g_free);
	ui->must_update = true;
}

/* Takes over the label. */
static void push(struct ui_state *ui, enum sort_key key, const char *value, char *label)
{
	const char *held = g_ref_string_new_intern(value);

	drop(ui, key);
	ui->query.zoom[key] = held;
	ui->zoom_labels[key] = label;
	ui->zoomed.keys[ui->zoomed.count++] = key;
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

bool zoom_into_task(struct ui_state *ui, const struct row *row)
{
	enum sort_key key = task_key_of(row);

	/* An id means something only on its host. */
	if ((key == SORT_PID || key == SORT_TID) && ui->info->run->several_hosts &&
	    row->values[SORT_HOST])
		push(ui, SORT_HOST, row->values[SORT_HOST], label_task(row, SORT_HOST));
	if (key != SORT_KEY_COUNT)
		push(ui, key, row->values[key], label_task(row, key));
	return key != SORT_KEY_COUNT;
}

void zoom_toggle(struct ui_state *ui, int kind)
{
	struct row row = {};
	enum sort_key key;
	const char *value;

	ui_selected(ui, &row);
	key = kind == ZOOM_TASK ? task_key_of(&row) : SORT_DSO;
	value = kind == ZOOM_KERNEL	? ZOOM_ALL_KERNEL
		: key == SORT_KEY_COUNT ? NULL
					: row.values[key];

	if (!value)
		ui_notify(ui, "Nothing that is selected names %s.",
			  kind == ZOOM_TASK ? "a thread, process or command" : "an object");
	else if (!g_strcmp0(ui->query.zoom[key], value))
		drop(ui, key);
	else if (kind == ZOOM_TASK)
		zoom_into_task(ui, &row);
	else
		push(ui, key, value, g_strdup(value));
}

bool zoom_out(struct ui_state *ui)
{
	if (!ui->zoomed.count)
		return false;
	drop(ui, ui->zoomed.keys[ui->zoomed.count - 1]);
	return true;
}

void zoom_copy_tasks(struct ui_state *ui, const struct ui_state *from)
{
	for (unsigned int i = 0; i < from->zoomed.count; i++) {
		enum sort_key key = from->zoomed.keys[i];

		if (key != SORT_DSO)
			push(ui, key, from->query.zoom[key], g_strdup(from->zoom_labels[key]));
	}
}

char *zoom_describe(const struct ui_state *ui)
{
	GString *text = g_string_new(NULL);

	for (unsigned int i = 0; i < ui->zoomed.count; i++) {
		if (i)
			g_string_append_printf(text, " %s ", grid_glyph("›", ">"));
		g_string_append(text, ui->zoom_labels[ui->zoomed.keys[i]]);
	}
	return g_string_free(text, false);
}
