/*
 * Inputs name files, processes and users. The linker's --wrap puts these in the place of all that
 * would follow such a name, so that a target stays within its folder.
 */
#include <pwd.h>

#include "config/base/worker_pool.h"
#include "config/parse/settings_builder.h"
#include "live/session.h"
#include "tests/fuzz/support/fuzz.h"

typeof(worker_pool_submit) __wrap_worker_pool_submit, __wrap_worker_pool_submit_large;
typeof(session_names_pending) __wrap_session_names_pending;
typeof(session_wait_for_names) __wrap_session_wait_for_names;
typeof(config_files_read) __wrap_config_files_read, __real_config_files_read;
typeof(getpwnam) __wrap_getpwnam;

void __wrap_worker_pool_submit(struct worker_pool *workers G_GNUC_UNUSED, struct job *job)
{
	job->free(job);
}

void __wrap_worker_pool_submit_large(struct worker_pool *workers, struct job *job)
{
	__wrap_worker_pool_submit(workers, job);
}

/* Without worker threads, they would never come. */
bool __wrap_session_names_pending(struct session *session G_GNUC_UNUSED,
				  uint64_t from G_GNUC_UNUSED, uint64_t to G_GNUC_UNUSED)
{
	return false;
}

int64_t __wrap_session_wait_for_names(struct session *session G_GNUC_UNUSED,
				      struct name_wait *wait G_GNUC_UNUSED,
				      const struct interval *range G_GNUC_UNUSED,
				      int64_t limit G_GNUC_UNUSED, bool lacks_more G_GNUC_UNUSED)
{
	return 0;
}

bool __wrap_config_files_read(struct settings_builder *builder, const char *only, GError **error)
{
	g_autofree char *own = g_build_filename(fuzz_folder(), "config", NULL);

	return g_strcmp0(only, own) || __real_config_files_read(builder, only, error);
}

struct passwd *__wrap_getpwnam(const char *name)
{
	static struct passwd root;

	return strcmp(name, "root") ? NULL : &root;
}
