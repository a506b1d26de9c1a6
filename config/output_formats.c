#include "config/output_formats.h"

#include <glib.h>

#define FORMAT_INFO(id, name, ending, ...) { #name, ending, .abilities = __VA_ARGS__ },
#define FORMAT_NAME(id, name, ...) #name,

const struct format_info format_infos[] = { OUTPUT_FORMATS(FORMAT_INFO) };
const char *const format_names[] = { OUTPUT_FORMATS(FORMAT_NAME) NULL };

char *format_list(unsigned int abilities)
{
	GString *list = g_string_new(NULL);
	const char *held = NULL; /* until it is known whether it is the last */

	for (size_t i = 0; i < OUTPUT_FORMAT_COUNT; i++) {
		if (abilities & ~format_infos[i].abilities)
			continue;
		if (held)
			g_string_append_printf(list, "%s%s", list->len ? ", " : "", held);
		held = format_infos[i].name;
	}
	g_string_append_printf(list, "%s%s", list->len ? " or " : "", held ?: "");
	return g_string_free(list, false);
}
