/* Answers that no history gave, for the tests of formats and views. Their names are never freed. */
#pragma once

#include "live/session.h"

#define FAKE_PERIOD 1000000 /* the weight of a sample */

/* cpu-clock at 1000 Hz on web1, which has 8 CPUs. */
extern const struct event_info fake_info;
extern const struct run_info fake_run;
extern const struct run_status fake_status;

/* The same event, in another run. */
struct event_info fake_event(const struct run_info *run, const struct run_status *status);

/* One second with 1000 samples, so a row's samples are its tenths of a percent. */
extern const struct totals fake_totals;

/* The defaults that a display reads. */
struct settings fake_settings(void);

const char *fake_name(const char *name);

/* The dso "[kernel]" makes it kernel code. */
struct row fake_row(const char *comm, const char *dso, const char *symbol, uint64_t self,
		    uint64_t children);

struct call_tree;

/* `path` is a command, then marks and "function[@dso]" from the outermost in, parted by spaces. */
void fake_stack(struct call_tree *tree, uint64_t weight, const char *path);
