/*
 * The standby is a second rig, with stacks, for a run that began without them and may be asked for
 * them later. Main thread, then the collector.
 */
#pragma once

#include "mmap_ring/attach/rig.h"

/* It starts as all zeros. */
struct standby {
	struct settings settings; /* the run's, but with stacks */
	struct lanes lanes;
	struct spares spares;
	GError *refusal; /* of the plans for the spares */
	struct rig rig;	 /* empty until it is opened */
};

/* The spares to open along with the events of the `running` lanes, or NULL. */
struct spares *standby_plan_spares(struct standby *standby, const struct lanes *running);
/* Its events start disabled. Close the rig and the spares after a failure. */
bool standby_open(struct standby *standby, const struct lanes *running, struct source *sources,
		  GError **error);
void standby_clear(struct standby *standby);
