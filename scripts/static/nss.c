/* An NSS module of the server would bring another glibc into the process, and crash it. */
#include <nss.h>

/* glibc has "files" built in. This also holds for GLib, which looks up the home folder. */
__attribute__((constructor)) static void nss_use_files(void)
{
	__nss_configure_lookup("passwd", "files");
	__nss_configure_lookup("group", "files");
	__nss_configure_lookup("initgroups", "files");
}
