/*
 * ktop ends without a loader that is still at work, and so cannot free what that loader may touch.
 * Such a run has no leak check. Only the build for `make test-asan` has this file.
 */
#include "live/loaders.h"

/* NOLINTBEGIN(bugprone-reserved-identifier): the names are the linker's and the sanitizer's. */
typeof(loaders_destroy) __wrap_loaders_destroy, __real_loaders_destroy;
int __lsan_is_turned_off(void);

static bool abandoned;

bool __wrap_loaders_destroy(struct loaders *loaders)
{
	bool ended = __real_loaders_destroy(loaders);

	abandoned |= !ended;
	return ended;
}

int __lsan_is_turned_off(void)
{
	return abandoned;
}
/* NOLINTEND(bugprone-reserved-identifier) */
