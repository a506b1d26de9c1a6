/*
 * Finds the children that the processes of -p have before ktop starts. They inherit no event, so
 * -p on the master of nginx or PostgreSQL shows nothing of the server's work. Any thread.
 */
#pragma once

#include "config/settings.h"

/* Leaves out those that are targets themselves. 0 if the kernel does not list children. */
unsigned int preexisting_children_count(const struct target_settings *target);

/*
 * Adds to an array of pid_t the descendants of its processes that were born at that time or later.
 */
void children_add_descendants(GArray *pids, uint64_t born_since);
