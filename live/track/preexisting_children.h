/*
 * Counts the children that the processes of -p have before ktop starts. They inherit no event, so
 * -p on the master of nginx or PostgreSQL shows nothing of the server's work. Any thread.
 */
#pragma once

#include "config/settings.h"

/* Leaves out those that are targets themselves. 0 if the kernel does not list children. */
unsigned int preexisting_children_count(const struct target_settings *target);
