/*
 * Inputs name files, processes and users. The linker's --wrap puts these in the place of all that
 * would follow such a name, so that a target stays within its folder.
 */
#include <pwd.h>

#include "config/file/files.h"
#include "live/loaders.h"
#include "live/session.h"
#include "tests/fuzz/support/fuzz.h"

typeof(loaders_submit) __wrap_loaders_submit, __wrap_loaders_submit_bulky;
typeof(session_names_pending) __wrap_session_names_pending;
typeof(files_read) __wrap_files_read, __real_files_read;
typeof(getpwnam) __wrap_getpwnam;

void __wrap_loaders_submit(struct loaders *loaders G_GNUC_UNUSED, struct job *job)
{
	job->free(job);
}

void __wrap_loaders_submit_bulky(struct loaders *loaders, struct job *job)
{
	__wrap_loaders_submit(loaders, job);
}

/* Without loaders, they would never come. */
bool __wrap_session_names_pending(struct session *session G_GNUC_UNUSED,
				  uint64_t from G_GNUC_UNUSED, uint64_t to G_GNUC_UNUSED)
{
	return false;
}

bool __wrap_files_read(struct draft *draft, const char *only, GError **error)
{
	g_autofree char *own = g_build_filename(fuzz_folder(), "config", NULL);

	return g_strcmp0(only, own) || __real_files_read(draft, only, error);
}

struct passwd *__wrap_getpwnam(const char *name)
{
	static struct passwd root;

	return strcmp(name, "root") ? NULL : &root;
}
