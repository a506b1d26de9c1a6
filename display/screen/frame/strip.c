#include "display/screen/frame/strip.h"

#include <string.h>

#define GAP 2

void strip_add(struct strip *strip, enum need need, enum style style, const char *format, ...)
{
	va_list arguments;

	g_return_if_fail(strip->count < STRIP_FIELDS_MAX);
	va_start(arguments, format);
	strip->fields[strip->count++] = (struct strip_field){
		.text = g_strdup_vprintf(format, arguments),
		.need = need,
		.style = style,
		.at_right = strip->at_right,
	};
	va_end(arguments);
}

void strip_bind(struct strip *strip, int key)
{
	strip->fields[strip->count - 1].key = key;
}

static int width_from(const struct strip *strip, struct grid *grid, int first)
{
	int width = -GAP;

	for (int i = first; i < strip->count; i++)
		width += GAP + grid_measure(grid, strip->fields[i].text);
	return width;
}

bool strip_fits(const struct strip *strip, struct grid *grid, enum need need)
{
	int width = -GAP;

	for (int i = 0; i < strip->count; i++)
		if (strip->fields[i].need >= need)
			width += GAP + grid_measure(grid, strip->fields[i].text);
	return width <= grid->width;
}

void strip_clear(struct strip *strip)
{
	while (strip->count)
		g_free(strip->fields[--strip->count].text);
}

/* Among equals, the last goes first. */
static void drop_field(struct strip *strip)
{
	struct strip_field *least = strip->fields, *end = strip->fields + strip->count;

	for (struct strip_field *field = strip->fields; field < end; field++) {
		if (field->need <= least->need)
			least = field;
	}
	g_free(least->text);
	memmove(least, least + 1, (end - least - 1) * sizeof(*least));
	strip->count--;
}

void strip_finish(struct strip *strip, struct mouse *mouse, struct grid *grid, int y)
{
	int x = 0;

	while (strip->count && width_from(strip, grid, 0) > grid->width)
		drop_field(strip);

	for (int i = 0; i < strip->count; i++) {
		const struct strip_field *field = &strip->fields[i];

		if (field->at_right)
			x = grid->width - width_from(strip, grid, i);
		if (field->key)
			mouse_add_button(mouse, x, y, grid_measure(grid, field->text), field->key);
		x = grid_put(grid, x, y, grid->width, field->style, field->text) + GAP;
	}
	strip_clear(strip);
}
