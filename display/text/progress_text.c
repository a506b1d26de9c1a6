#include "display/text/progress_text.h"

#include "config/base/progress.h"
#include "display/text/escape.h"

#define CUT "..."

static bool is_inside_character(char byte)
{
	return (byte & 0xc0) == 0x80;
}

/* The figure is at the end, so the middle goes. No character has more columns than bytes. */
static void shorten(GString *text, size_t columns)
{
	size_t from = (columns - strlen(CUT)) / 2, to = text->len - from;

	while (is_inside_character(text->str[from]))
		from--;
	while (is_inside_character(text->str[to]))
		to++;
	g_string_erase(text, (gssize)from, (gssize)(to - from));
	g_string_insert(text, (gssize)from, CUT);
}

bool progress_text_append(GString *out, int columns)
{
	g_autofree char *progress = progress_describe(PROGRESS_AFTER_MS);
	g_autoptr(GString) text = NULL;

	if (!progress)
		return false;
	text = g_string_new(NULL);
	escape_text(text, progress);
	columns = MAX(columns, (int)strlen(CUT));
	if (text->len > (size_t)columns)
		shorten(text, columns);
	g_string_append(out, text->str);
	return true;
}
