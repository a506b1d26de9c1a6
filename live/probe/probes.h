/* The probes of --probe, from their specs to events that the sampler can open. Display thread. */
#pragma once

#include "config/settings.h"

struct probes;

/* Defines them in the kernel. Call it before there are threads. */
struct probes *probes_install(const struct settings *settings, GError **error);

/* The list of -e, with the probes at its end. */
char *probes_event_list(const struct probes *probes);

/* After the sampler has been closed. */
void probes_remove(struct probes *probes);

/* For --dry-run: the definitions, a line each. */
char *probes_describe(const struct settings *settings, GError **error);
