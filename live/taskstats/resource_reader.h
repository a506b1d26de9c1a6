/*
 * Reads the figures that need no privilege, as a batch for each poll. A process's files are read
 * only if its CPU clock has moved. Processes outside the target are followed only for --why and
 * while tasks wait for a CPU, since all that they can tell is who holds it. Taskstats thread.
 */
#pragma once

#include "live/store/task_stats.h"

struct resource_reader;

/* `chosen` are the pids of the target, or NULL if sampling is CPU-wide. */
struct resource_reader *resource_reader_new(const struct settings *settings, const GArray *chosen,
					    bool has_taskstats);
void resource_reader_free(struct resource_reader *reader);

/*
 * The first poll only gives the base for later ones. `stats` are those of the same slice, or NULL:
 * they tell which of the target's processes ran, which saves asking each.
 */
struct resource_batch *resource_reader_poll(struct resource_reader *reader,
					    const struct task_stats_batch *stats);
