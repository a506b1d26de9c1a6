#include "mmap_ring/attach/standby.h"

#include <errno.h>

/* Of the four debug registers, spares would take as many again. */
#define MAX_SPARE_BREAKPOINTS 2

static bool plan_lanes(struct standby *standby, const struct lanes *running, GError **error)
{
	standby->settings = *lanes_lead(running)->settings;
	standby->settings.stacks.enabled = true;
	return lanes_add_stacks(&standby->lanes, running, &standby->settings, error);
}

static unsigned int count_breakpoints(const struct lanes *lanes)
{
	unsigned int count = 0;

	for (unsigned int i = 0; i < lanes->count; i++)
		count += lanes->list[i].plans->event.type == PERF_TYPE_BREAKPOINT;
	return count;
}

/* Only the screen can ask for stacks later, and events on whole CPUs can wait until it does. */
struct spares *standby_plan_spares(struct standby *standby, const struct lanes *running)
{
	const struct plan *lead = lanes_lead(running);

	if (lead->settings->output.batch || lead->settings->stacks.enabled ||
	    plan_is_cpu_wide(lead) || count_breakpoints(running) > MAX_SPARE_BREAKPOINTS ||
	    !plan_lanes(standby, running, &standby->refusal))
		return NULL;
	standby->spares.lanes = &standby->lanes;
	return &standby->spares;
}

static bool check_spares(const struct standby *standby, GError **error)
{
	int code = standby->spares.failure;

	if (standby->refusal) {
		g_propagate_error(error, g_error_copy(standby->refusal));
		return false;
	}
	if (code == EMFILE)
		return kernel_fail(error, code,
				   "too many threads to keep stacks ready; start ktop with -g");
	if (code || !standby->spares.lanes)
		return kernel_fail(error, code, "no stacks were kept ready%s%s; start ktop with -g",
				   code ? ": " : "", code ? g_strerror(code) : "");
	return true;
}

bool standby_open(struct standby *standby, const struct lanes *running, struct source *sources,
		  GError **error)
{
	struct rig *rig = &standby->rig;

	if (plan_is_cpu_wide(lanes_lead(running)))
		return plan_lanes(standby, running, error) &&
		       outputs_open(&rig->outputs, &standby->lanes, sources, error) &&
		       counters_open(&rig->counters, &rig->outputs, NULL, 0, error);
	return check_spares(standby, error) &&
	       outputs_open(&rig->outputs, &standby->lanes, sources, error) &&
	       counters_adopt(&rig->counters, &rig->outputs, &standby->spares, error);
}

void standby_clear(struct standby *standby)
{
	spares_close(&standby->spares);
	rig_close(&standby->rig);
	g_clear_error(&standby->refusal);
	lanes_clear(&standby->lanes);
}
