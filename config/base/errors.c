#include "config/base/errors.h"

bool format_error(GError **error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_propagate_error(error,
			  g_error_new_valist(G_FILE_ERROR, G_FILE_ERROR_INVAL, format, arguments));
	va_end(arguments);
	return false;
}
