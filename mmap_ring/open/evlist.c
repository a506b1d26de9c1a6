#include "mmap_ring/open/evlist.h"

#include "mmap_ring/open/fallback.h"
#include "mmap_ring/open/sample_fields.h"
#include "mmap_ring/open/tracepoint_filter.h"
#include "mmap_ring/open/try_open.h"

bool evlist_read(struct evlist *evlist, const struct settings *settings, const char *events,
		 const struct machine *machine, GError **error)
{
	const char *usual = settings->event.off_cpu ? "cpu-clock" : "cycles";
	g_autofree char *loads = NULL;

	*evlist = (struct evlist){
		.settings = settings,
		.machine = machine,
		.named = events,
		.pins.kernel = machine->kernel,
		.strings = g_ptr_array_new_with_free_func(g_free),
		.cpu_lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref),
	};
	if (!events && settings->event.memory) {
		loads = sample_fields_memory_events(machine->kernel, error);
		if (!loads)
			return false;
	}
	if (!events && settings->event.branches)
		usual = sample_fields_branch_event(machine->kernel, settings) ?: usual;
	evlist->asked = event_list_parse(events ?: loads ?: usual, machine->kernel, error);
	return evlist->asked && filter_check(settings->event.filters, evlist->asked, error);
}

static const char *keep(struct evlist *evlist, char *string)
{
	g_ptr_array_add(evlist->strings, string);
	return string;
}

/* NULL if it is all. */
static const GArray *list_cpus(struct evlist *evlist, const struct plan *plan)
{
	const struct machine *machine = evlist->machine;
	GArray *cpus = g_array_new(false, false, sizeof(int));
	bool all = true;

	g_ptr_array_add(evlist->cpu_lists, cpus);
	for (const struct cpu *cpu = machine->cpus; cpu < machine_possible_end(machine); cpu++) {
		if (plan_covers(plan, cpu))
			g_array_append_val(cpus, cpu->number);
		else
			all &= cpu >= machine_end(machine);
	}
	return all ? NULL : cpus;
}

static void describe_cpu_time(struct evlist *evlist, const struct plan *plan,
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
	event->cpus = list_cpus(evlist, plan);
}

void evlist_add_shortfall(struct evlist *evlist, const char *clause)
{
	evlist->shortfall = keep(evlist, g_strconcat(evlist->shortfall ?: "",
						     evlist->shortfall ? "; " : "", clause, NULL));
}

static char *name_of(const struct event *event, const struct settings *settings)
{
	const char *probe = filter_probe_name(event);

	if (settings->probes.timed)
		return g_strconcat(LATENCY_EVENT_PREFIX, probe ?: "syscall", NULL);
	return g_strconcat(probe ? "probe:" : "", probe ?: event->name, event->modifiers, NULL);
}

static void describe(struct evlist *evlist, const struct plan *plan)
{
	const struct perf_event_attr *attr = &plan->attrs[ROLE_SAMPLES];
	const struct event *event = &plan->event;

	evlist->events[evlist->count++] = (struct sampled_event){
		.name = keep(evlist, name_of(event, evlist->settings)),
		.weighs_time = event_is_clock(event) || event->off_cpu,
		.generic = event->generic,
		.from_wildcard = event->from_wildcard,
		.frequency = attr->freq ? attr->sample_freq : 0,
		.period = attr->freq ? 0 : attr->sample_period,
		.decoder = sample_fields_decoder(event, evlist->settings),
		.format = event->format,
	};
	describe_cpu_time(evlist, plan, &evlist->events[evlist->count - 1]);
	evlist->kernel |= !attr->exclude_kernel;
	evlist->shortfall = evlist->shortfall ?: fallback_shortfall(plan);
}

static bool set_filter(struct evlist *evlist, struct plan *plan, int pin, GError **error)
{
	const struct kernel *kernel = evlist->machine->kernel;
	g_autofree char *filter =
		filter_for(evlist->settings->event.filters, evlist->asked, &plan->event);
	int code;

	if (!filter)
		return true;
	plan->filter = keep(evlist, filter_guard(filter, &plan->event));
	code = -kernel->ioctl(kernel->context, pin, PERF_EVENT_IOC_SET_FILTER, (long)plan->filter);
	return !code || filter_explain(filter, &plan->event, code, error);
}

static bool add_event(struct evlist *evlist, const struct event *event, GError **error)
{
	bool tracepoint = event->type == PERF_TYPE_TRACEPOINT;
	int pin = tracepoint ? tracepoint_pins_add(&evlist->pins, event) : 0;
	const struct fallback_request request = {
		.settings = evlist->settings,
		.machine = evlist->machine,
		.event = event,
		.first = evlist->count ? ring_groups_first_plan(&evlist->groups) : NULL,
		.named = evlist->named,
		.alone = evlist->asked->count == 1,
		.filtered = evlist->filtered,
	};
	struct plan plan;

	if (!fallback_find_plan(&plan, &request, error))
		return false;
	if (pin < 0)
		return try_open_explain(&plan, -pin, error);
	if (!set_filter(evlist, &plan, pin, error))
		return false;
	plan.index = evlist->count;
	describe(evlist, &plan);
	ring_groups_add(&evlist->groups, &plan);
	return true;
}

/* Adds the events that one entry of -e stands for. At least one of them must open. */
static bool add_entry(struct evlist *evlist, const struct event *events, unsigned int count,
		      GError **error)
{
	g_autoptr(GError) first = NULL;
	unsigned int refused = 0;

	for (unsigned int i = 0; i < count; i++) {
		GError *refusal = NULL;

		if (add_event(evlist, &events[i], &refusal))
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

bool evlist_add_switches(struct evlist *evlist, struct plan plan, GError **error)
{
	int code = try_open(&plan);

	if (code)
		return errno_error(error, code,
				   "cannot follow context switches: %s; that needs Linux 4.3",
				   g_strerror(code));
	ring_groups_add(&evlist->groups, &plan);
	return true;
}

/* Beside a clock or a counter, -F and -c are meant for that. */
static void keep_counts_exact(struct event_list *list)
{
	bool mixed = false;

	for (unsigned int i = 0; i < list->count; i++)
		mixed |= !plan_samples_every_hit(&list->events[i]);
	for (struct event *event = list->events; mixed && event < list->events + list->count;
	     event++)
		if (plan_samples_every_hit(event) && !event->period && !event->frequency)
			event->period = 1;
}

static bool add_waits(struct evlist *evlist, GError **error)
{
	struct event event;

	if (!event_parse(&event, "context-switches", error))
		return false;
	event.name = "off-cpu";
	event.off_cpu = true;
	event.generic = false;
	event.period = 1;
	return add_event(evlist, &event, error);
}

static void add_wall_time(struct evlist *evlist)
{
	for (unsigned int clock = EVENT_WAITS + 1; clock < evlist->count; clock++) {
		if (!evlist->events[clock].weighs_time)
			continue;
		evlist->events[evlist->count++] = (struct sampled_event){
			.name = "wall",
			.weighs_time = true,
			.frequency = evlist->events[clock].frequency,
			.period = evlist->events[clock].period,
			.is_sum = true,
			.parts = { EVENT_WAITS, clock },
		};
		return;
	}
}

/* An off-CPU report has only the events that were asked for. The screen also has a clock. */
static bool wants_only_waits(const struct evlist *evlist)
{
	return evlist->settings->event.off_cpu && evlist->settings->output.batch && !evlist->named;
}

static bool add_switches(struct evlist *evlist, GError **error)
{
	if (!evlist->settings->event.off_cpu)
		return !evlist->settings->event.switches ||
		       evlist_add_switches(evlist,
					   plan_switches(ring_groups_first_plan(&evlist->groups)),
					   error);
	add_wall_time(evlist);
	return offcpu_events_add(evlist, error);
}

bool evlist_resolve(struct evlist *evlist, GError **error)
{
	const struct event *events = evlist->asked->events;
	unsigned int count = wants_only_waits(evlist) ? 0 : evlist->asked->count;
	bool off_cpu = evlist->settings->event.off_cpu;

	keep_counts_exact(evlist->asked);
	evlist->events = g_new(struct sampled_event, count + 2);
	if (off_cpu && !add_waits(evlist, error))
		return false;
	for (unsigned int from = 0, to = 0; from < count; from = to) {
		while (to < count && events[to].offset == events[from].offset)
			to++;
		if (!add_entry(evlist, events + from, to - from, error))
			return false;
	}
	if (!sample_fields_check(evlist->events, evlist->count, evlist->settings, error))
		return false;
	if (!add_switches(evlist, error))
		return false;
	if (evlist->settings->event.memory)
		mremap_events_add(evlist);
	return true;
}

void evlist_clear(struct evlist *evlist)
{
	tracepoint_pins_close(&evlist->pins);
	ring_groups_clear(&evlist->groups);
	g_clear_pointer(&evlist->events, g_free);
	g_clear_pointer(&evlist->strings, g_ptr_array_unref);
	g_clear_pointer(&evlist->cpu_lists, g_ptr_array_unref);
	g_clear_pointer(&evlist->mremap, event_list_free);
	g_clear_pointer(&evlist->waking, event_list_free);
	g_clear_pointer(&evlist->asked, event_list_free);
}

bool evlist_plan_tracepoint(struct evlist *evlist, struct plan *plan, const struct event *event,
			    uint16_t index)
{
	struct perf_event_attr *attr = &plan->attrs[ROLE_SAMPLES];

	plan->event = *event;
	plan->index = index;
	event_describe(event, attr);
	attr->context_switch = attr->exclude_kernel = 0;
	attr->sample_period = 1;
	attr->sample_type |= PERF_SAMPLE_RAW;
	return tracepoint_pins_add(&evlist->pins, event) >= 0 && !try_open(plan);
}
