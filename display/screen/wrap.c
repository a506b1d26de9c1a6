#include "display/screen/wrap.h"

#include <string.h>

#include "display/escape.h"

/* Breaks between words. Bytes stand in for columns, which errs on the short side. */
void wrap_text(GPtrArray *lines, int width, const char *text)
{
	g_autoptr(GString) escaped = g_string_new(NULL);

	escape_screen(escaped, text);
	for (text = escaped->str; *text;) {
		size_t length = strlen(text);

		if (width >= 0 && length > (size_t)width) {
			const char *space = memrchr(text, ' ', width + 1);

			length = space ? (size_t)(space - text) : strcspn(text, " ");
		}
		g_ptr_array_add(lines, g_strndup(text, length));
		text += length + (text[length] == ' ');
	}
}
