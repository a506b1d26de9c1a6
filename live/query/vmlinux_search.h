/* Has a loader find the vmlinux of a run's kernel, for its path alone. Display thread. */
#pragma once

#include "live/history/history.h"

struct vmlinux_search;

/* NULL if the slice has none of the core kernel's code. The display is rung with the answer. */
struct vmlinux_search *vmlinux_search_begin(const struct history *history,
					    const struct slice *slice);
void vmlinux_search_release(struct vmlinux_search *search);

/* These take NULL too. */
bool vmlinux_search_is_pending(const struct vmlinux_search *search);
const char *vmlinux_search_path(const struct vmlinux_search *search);
