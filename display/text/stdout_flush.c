#include "display/text/stdout_flush.h"

#include <errno.h>
#include <stdio.h>

#include "config/base/errors.h"

bool stdout_flush(const char *what, GError **error)
{
	if (!fflush(stdout) && !ferror(stdout))
		return true;
	return errno_error(error, errno, "cannot write the %s: %s", what, g_strerror(errno));
}
