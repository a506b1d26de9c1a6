#include "display/export/http/load_microhttpd.h"

#include <dlfcn.h>

#define FIND(name) found = found && (mhd->name = dlsym(library, "MHD_" #name));

bool mhd_load(struct mhd *mhd, GError **error)
{
	void *library = dlopen("libmicrohttpd.so.12", RTLD_NOW);
	bool found = library;

	MHD_FUNCTIONS(FIND)
	if (!found)
		g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_NOENT,
			    "--listen needs libmicrohttpd: %s", dlerror());
	return found;
}
