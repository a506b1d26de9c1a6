#include "display/text/stdout_flush.h"

#include <errno.h>
#include <stdio.h>

bool stdout_flush(const char *what, GError **error)
{
	if (!fflush(stdout) && !ferror(stdout))
		return true;
	g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(errno), "cannot write the %s: %s",
		    what, g_strerror(errno));
	return false;
}
