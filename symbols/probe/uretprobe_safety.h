/*
 * While a return probe has replaced a return address, the kernel expects the probed calls to
 * return one by one, in order. Exceptions and coroutines break that, whichever file of the process
 * they come from. Main thread.
 */
#pragma once

#include "symbols/probe/probed_object.h"

/* Fails unless the processes that would hit the probe are known to use neither. */
bool uretprobe_check_safety(const struct probed_object *object, const char *function,
			    const struct target_settings *target, GError **error);
