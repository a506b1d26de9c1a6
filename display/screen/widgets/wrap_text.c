#include "display/screen/widgets/wrap_text.h"

#include <string.h>

#include "display/text/escape.h"

/* At a space if there is one, else between two characters. */
static size_t find_break(const char *text, size_t width)
{
	const char *space = memrchr(text, ' ', width + 1);
	const char *cut = g_utf8_find_prev_char(text, text + width + 1);

	if (space)
		return space - text;
	return (cut && cut > text ? cut : g_utf8_next_char(text)) - text;
}

/* Bytes stand in for columns, which errs on the short side. */
void wrap_text(GPtrArray *lines, int width, const char *text)
{
	g_autoptr(GString) escaped = g_string_new(NULL);

	escape_screen(escaped, text);
	for (text = escaped->str; *text;) {
		size_t length = escaped->str + escaped->len - text;

		if (width > 0 && length > (size_t)width)
			length = find_break(text, width);
		g_ptr_array_add(lines, g_strndup(text, length));
		text += length + (text[length] == ' ');
	}
}
