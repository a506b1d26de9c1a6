#include "mmap_ring/plan/lineup.h"

#include "mmap_ring/plan/escort.h"
#include "mmap_ring/plan/fallback.h"
#include "mmap_ring/plan/filter.h"
#include "mmap_ring/plan/mremap.h"
#include "mmap_ring/plan/payload.h"
#include "mmap_ring/plan/trial.h"

bool lineup_read(struct lineup *lineup, const struct settings *settings,
		 const struct machine *machine, GError **error)
{
	const char *usual = settings->event.off_cpu ? "cpu-clock" : "cycles";
	g_autofree char *loads = NULL;

	*lineup = (struct lineup){
		.settings = settings,
		.machine = machine,
		.pins.kernel = machine->kernel,
		.strings = g_ptr_array_new_with_free_func(g_free),
		.cpu_lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref),
	};
	if (!settings->event.name && settings->event.memory) {
		loads = payload_memory_events(machine->kernel, error);
		if (!loads)
			return false;
	}
	lineup->asked = event_list_parse(settings->event.name ?: loads ?: usual, machine->kernel, error);
	return lineup->asked && filter_check(settings->event.filters, lineup->asked, error);
}

static const char *keep(struct lineup *lineup, char *string)
{
	g_ptr_array_add(lineup->strings, string);
	return string;
}

/* NULL if it is all. */
static const GArray *list_cpus(struct lineup *lineup, const struct plan *plan)
{
	const struct machine *machine = lineup->machine;
	GArray *cpus = g_array_new(false, false, sizeof(int));
	bool all = true;

	g_ptr_array_add(lineup->cpu_lists, cpus);
	for (const struct cpu *cpu = machine->cpus; cpu < machine_possible_end(machine); cpu++) {
		if (plan_covers(plan, cpu))
			g_array_append_val(cpus, cpu->number);
		else
			all &= cpu >= machine_end(machine);
	}
	return all ? NULL : cpus;
}

static void describe_cpu_time(struct lineup *lineup, const struct plan *plan,
			      struct sampled_event *event)
{
	const struct perf_event_attr *attr = &plan->attrs[ROLE_SAMPLES];

	if (!sampled_event_tells_cpu_time(event))
		return;
	/* A clock's timer fires in a guest too, whatever it is told. */
	event->modes = (struct cpu_modes){ !attr->exclude_user, !attr->exclude_kernel,
					   !attr->exclude_guest || event->weighs_time };
	event->cpu_time_measured =
		(event->modes.user || event->modes.kernel) && !attr->exclude_host;
	event->cpus = list_cpus(lineup, plan);
}

void lineup_add_shortfall(struct lineup *lineup, const char *clause)
{
	lineup->shortfall = keep(lineup, g_strconcat(lineup->shortfall ?: "",
						     lineup->shortfall ? "; " : "", clause, NULL));
}

static void describe(struct lineup *lineup, const struct plan *plan)
{
	const struct perf_event_attr *attr = &plan->attrs[ROLE_SAMPLES];
	const struct event *event = &plan->event;
	const char *probe = filter_probe_name(event);

	lineup->events[lineup->count++] = (struct sampled_event){
		.name = keep(lineup, g_strconcat(probe ? "probe:" : "", probe ?: event->name,
						 event->modifiers, NULL)),
		.weighs_time = event_is_clock(event) || event->off_cpu,
		.generic = event->generic,
		.from_wildcard = event->from_wildcard,
		.frequency = attr->freq ? attr->sample_freq : 0,
		.period = attr->freq ? 0 : attr->sample_period,
		.topic = payload_topic(event, lineup->settings),
		.format = event->format,
	};
	describe_cpu_time(lineup, plan, &lineup->events[lineup->count - 1]);
	lineup->kernel |= !attr->exclude_kernel;
	lineup->shortfall = lineup->shortfall ?: fallback_shortfall(plan);
}

static bool settle_filter(struct lineup *lineup, struct plan *plan, int pin, GError **error)
{
	const struct kernel *kernel = lineup->machine->kernel;
	g_autofree char *filter =
		filter_for(lineup->settings->event.filters, lineup->asked, &plan->event);
	int code;

	if (!filter)
		return true;
	plan->filter = keep(lineup, filter_guard(filter, &plan->event));
	code = -kernel->ioctl(kernel->context, pin, PERF_EVENT_IOC_SET_FILTER, (long)plan->filter);
	return !code || filter_explain(filter, &plan->event, code, error);
}

static bool add_event(struct lineup *lineup, const struct event *event, GError **error)
{
	bool tracepoint = event->type == PERF_TYPE_TRACEPOINT;
	int pin = tracepoint ? pins_add(&lineup->pins, event) : 0;
	const struct fallback_request request = {
		.settings = lineup->settings,
		.machine = lineup->machine,
		.event = event,
		.lead = lineup->count ? lanes_lead(&lineup->lanes) : NULL,
		.alone = lineup->asked->count == 1,
		.filtered = lineup->filtered,
	};
	struct plan plan;

	if (!fallback_settle(&plan, &request, error))
		return false;
	if (pin < 0)
		return trial_explain(&plan, -pin, error);
	if (!settle_filter(lineup, &plan, pin, error))
		return false;
	plan.index = lineup->count;
	describe(lineup, &plan);
	lanes_add(&lineup->lanes, &plan);
	return true;
}

/* Adds the events that one item of the list stands for. One of them must open. */
static bool add_item(struct lineup *lineup, const struct event *events, unsigned int count,
		     GError **error)
{
	g_autoptr(GError) first = NULL;
	unsigned int refused = 0;

	for (unsigned int i = 0; i < count; i++) {
		GError *refusal = NULL;

		if (add_event(lineup, &events[i], &refusal))
			continue;
		if (count > 1)
			g_info("%s", refusal->message);
		if (refused++)
			g_error_free(refusal);
		else
			first = refusal;
	}
	if (refused == count) {
		g_propagate_error(error, g_steal_pointer(&first));
		return false;
	}
	if (first)
		g_message("left out %u of a wildcard's %u events (-v lists them); the first: %s",
			  refused, count, first->message);
	return true;
}

bool lineup_add_switches(struct lineup *lineup, struct plan plan, GError **error)
{
	int code = trial_run(&plan);

	if (code)
		return kernel_fail(error, code,
				   "cannot follow context switches: %s; that needs Linux 4.3",
				   g_strerror(code));
	lanes_add(&lineup->lanes, &plan);
	return true;
}

/* Beside a clock or a counter, -F and -c are meant for that. */
static void keep_counts_exact(struct event_list *list)
{
	bool mixed = false;

	for (unsigned int i = 0; i < list->count; i++)
		mixed |= !plan_counts_each(&list->events[i]);
	for (struct event *event = list->events; mixed && event < list->events + list->count;
	     event++)
		if (plan_counts_each(event) && !event->period && !event->frequency)
			event->period = 1;
}

static bool add_waits(struct lineup *lineup, GError **error)
{
	struct event event;

	if (!event_parse(&event, "context-switches", error))
		return false;
	event.name = "off-cpu";
	event.off_cpu = true;
	event.generic = false;
	event.period = 1;
	return add_event(lineup, &event, error);
}

static void add_wall_time(struct lineup *lineup)
{
	for (unsigned int clock = EVENT_WAITS + 1; clock < lineup->count; clock++) {
		if (!lineup->events[clock].weighs_time)
			continue;
		lineup->events[lineup->count++] = (struct sampled_event){
			.name = "wall",
			.weighs_time = true,
			.frequency = lineup->events[clock].frequency,
			.period = lineup->events[clock].period,
			.is_sum = true,
			.parts = { EVENT_WAITS, clock },
		};
		return;
	}
}

/* A report on waits has only the events that were asked for. The screen has a clock for Tab. */
static bool wants_only_waits(const struct settings *settings)
{
	return settings->event.off_cpu && settings->output.batch && !settings->event.name;
}

static bool add_switches(struct lineup *lineup, GError **error)
{
	if (!lineup->settings->event.off_cpu)
		return !lineup->settings->event.switches ||
		       lineup_add_switches(lineup, plan_switches(lanes_lead(&lineup->lanes)),
					   error);
	add_wall_time(lineup);
	return escort_add(lineup, error);
}

bool lineup_settle(struct lineup *lineup, GError **error)
{
	const struct event *events = lineup->asked->events;
	unsigned int count = wants_only_waits(lineup->settings) ? 0 : lineup->asked->count;
	bool off_cpu = lineup->settings->event.off_cpu;

	keep_counts_exact(lineup->asked);
	lineup->events = g_new(struct sampled_event, count + 2);
	if (off_cpu && !add_waits(lineup, error))
		return false;
	for (unsigned int from = 0, to = 0; from < count; from = to) {
		while (to < count && events[to].offset == events[from].offset)
			to++;
		if (!add_item(lineup, events + from, to - from, error))
			return false;
	}
	if (!payload_check(lineup->events, lineup->count, lineup->settings, error))
		return false;
	if (!add_switches(lineup, error))
		return false;
	if (lineup->settings->event.memory)
		mremap_add_events(lineup);
	return true;
}

void lineup_clear(struct lineup *lineup)
{
	pins_close(&lineup->pins);
	lanes_clear(&lineup->lanes);
	g_clear_pointer(&lineup->events, g_free);
	g_clear_pointer(&lineup->strings, g_ptr_array_unref);
	g_clear_pointer(&lineup->cpu_lists, g_ptr_array_unref);
	g_clear_pointer(&lineup->mremap, event_list_free);
	g_clear_pointer(&lineup->waking, event_list_free);
	g_clear_pointer(&lineup->asked, event_list_free);
}
