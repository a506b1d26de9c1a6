#include "display/screen/widgets/status_line.h"

#include <string.h>

#define GAP 2

void status_line_add(struct status_line *line, enum priority priority, enum style style,
		     const char *format, ...)
{
	va_list arguments;

	g_return_if_fail(line->count < STATUS_LINE_FIELDS_MAX);
	va_start(arguments, format);
	line->fields[line->count++] = (struct status_line_field){
		.text = g_strdup_vprintf(format, arguments),
		.priority = priority,
		.style = style,
		.at_right = line->at_right,
	};
	va_end(arguments);
}

void status_line_bind(struct status_line *line, int key)
{
	line->fields[line->count - 1].key = key;
}

static int width_from(const struct status_line *line, struct grid *grid, int first)
{
	int width = -GAP;

	for (int i = first; i < line->count; i++)
		width += GAP + grid_measure(grid, line->fields[i].text);
	return width;
}

bool status_line_fits(const struct status_line *line, struct grid *grid, enum priority priority)
{
	int width = -GAP;

	for (int i = 0; i < line->count; i++)
		if (line->fields[i].priority >= priority)
			width += GAP + grid_measure(grid, line->fields[i].text);
	return width <= grid->width;
}

void status_line_clear(struct status_line *line)
{
	while (line->count)
		g_free(line->fields[--line->count].text);
}

/* Among equals, the last goes first. */
static void drop_field(struct status_line *line)
{
	struct status_line_field *least = line->fields, *end = line->fields + line->count;

	for (struct status_line_field *field = line->fields; field < end; field++) {
		if (field->priority <= least->priority)
			least = field;
	}
	g_free(least->text);
	memmove(least, least + 1, (end - least - 1) * sizeof(*least));
	line->count--;
}

void status_line_finish(struct status_line *line, struct mouse *mouse, struct grid *grid, int y)
{
	int x = 0;

	while (line->count && width_from(line, grid, 0) > grid->width)
		drop_field(line);

	for (int i = 0; i < line->count; i++) {
		const struct status_line_field *field = &line->fields[i];

		if (field->at_right)
			x = grid->width - width_from(line, grid, i);
		if (field->key)
			mouse_add_button(mouse, x, y, grid_measure(grid, field->text), field->key);
		x = grid_put(grid, x, y, grid->width, field->style, field->text) + GAP;
	}
	status_line_clear(line);
}
