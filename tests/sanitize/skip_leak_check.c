/*
 * ktop ends without a worker that is still busy, and so cannot free what that worker may touch.
 * Such a run has no leak check. Only the build for `make test-asan` has this file.
 */
#include "config/base/worker_pool.h"

/* NOLINTBEGIN(bugprone-reserved-identifier): the names are the linker's and the sanitizer's. */
typeof(worker_pool_destroy) __wrap_worker_pool_destroy, __real_worker_pool_destroy;
int __lsan_is_turned_off(void);

static bool abandoned;

bool __wrap_worker_pool_destroy(struct worker_pool *workers)
{
	bool ended = __real_worker_pool_destroy(workers);

	abandoned |= !ended;
	return ended;
}

int __lsan_is_turned_off(void)
{
	return abandoned;
}
/* NOLINTEND(bugprone-reserved-identifier) */
