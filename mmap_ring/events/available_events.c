#include "mmap_ring/events/available_events.h"

#include <errno.h>
#include <fnmatch.h>

#include "mmap_ring/events/breakpoint.h"
#include "mmap_ring/events/generic_events.h"
#include "mmap_ring/events/pmu.h"
#include "mmap_ring/events/pmu_terms.h"
#include "mmap_ring/events/tracepoints.h"
#include "mmap_ring/events/vendor_events.h"

/* Some PMUs have a shortest period, or want a multiple of 16. */
#define TEST_PERIOD (1 << 20)

/* Up to so many tracepoints are each tried. */
#define FEW_TRACEPOINTS 4

/* Every kernel has it, and it needs the same privilege as any other tracepoint. */
#define COMMON_TRACEPOINT "sched:sched_process_fork"

/* Sampling it would raise it again, so the kernel lets it only count. */
#define SELF_RAISING "irq_vectors:irq_work_exit"

#define SYSCALLS "syscalls:"

struct event_search {
	const struct kernel *kernel;
	const char *pattern;
	available_event_visitor *visit;
	void *context;
};

static int try_attr(const struct kernel *kernel, const struct event *event,
		    struct perf_event_attr attr)
{
	int cpu = event->cpus && event->cpus->len ? g_array_index(event->cpus, int, 0) : -1;
	int fd = kernel->open(kernel->context, &attr, 0, cpu, 0);

	/* An uncore PMU cannot count for a task. */
	if (fd == -EINVAL && cpu >= 0)
		fd = kernel->open(kernel->context, &attr, -1, cpu, 0);
	if (fd == -EOPNOTSUPP && !attr.exclude_guest) {
		attr.exclude_guest = 1;
		fd = kernel->open(kernel->context, &attr, 0, cpu, 0);
	}
	if (fd >= 0)
		kernel->close(kernel->context, fd);
	return fd < 0 ? -fd : 0;
}

static bool fires_only_in_kernel(const struct event *event)
{
	return event->type == PERF_TYPE_SOFTWARE &&
	       (event->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
		event->config == PERF_COUNT_SW_CPU_MIGRATIONS ||
		event->config == PERF_COUNT_SW_CGROUP_SWITCHES);
}

/* The kernel is included at first, since some PMUs refuse to leave anything out. */
static enum event_support try_event(const struct kernel *kernel, const struct event *event)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.disabled = 1,
		.sample_period = TEST_PERIOD,
		.sample_type = event->type == PERF_TYPE_TRACEPOINT ? PERF_SAMPLE_RAW : 0,
	};
	int code;

	event_describe(event, &attr);
	code = try_attr(kernel, event, attr);
	if (!code)
		return SUPPORT_SAMPLING;
	if (code == EACCES) {
		attr.exclude_kernel = 1;
		if (!try_attr(kernel, event, attr))
			return fires_only_in_kernel(event) ? SUPPORT_NEVER_FIRES
							   : SUPPORT_USER_SAMPLING;
	}
	attr.sample_period = 0;
	return try_attr(kernel, event, attr) ? SUPPORT_NONE : SUPPORT_COUNTING;
}

static bool fits(const char *pattern, const char *name)
{
	if (tracepoints_is_glob(pattern))
		return !fnmatch(pattern, name, FNM_CASEFOLD);
	return strcasestr(name, pattern);
}

static bool is_wanted(const struct event_search *search, const struct available_event *available)
{
	const char *pattern = search->pattern;

	return fits(pattern, available->name) ||
	       (available->alias && fits(pattern, available->alias)) ||
	       !g_ascii_strcasecmp(pattern, available->kind);
}

static void report(const struct event_search *search, struct available_event available,
		   enum event_support use)
{
	available.use = use;
	if (use != SUPPORT_NONE)
		search->visit(&available, search->context);
}

static void try_and_report(const struct event_search *search, struct available_event available,
			   const struct event *event)
{
	if (is_wanted(search, &available))
		report(search, available, try_event(search->kernel, event));
}

static void visit_generic(const struct event_search *search)
{
	static const char *const kinds[] = {
		[PERF_TYPE_HARDWARE] = "hardware",
		[PERF_TYPE_SOFTWARE] = "software",
		[PERF_TYPE_HW_CACHE] = "cache",
	};
	g_autoptr(GPtrArray) names = generic_names();

	for (unsigned int i = 0; i < names->len; i++) {
		struct event event = { 0 };
		struct available_event available = { .name = names->pdata[i] };

		generic_find(available.name, &event);
		available.alias = generic_alias(available.name);
		available.kind = kinds[event.type];
		try_and_report(search, available, &event);
	}
}

/* These stand for many events, and are tried with one. */
static void visit_forms(const struct event_search *search)
{
	static const uint64_t watched;
	g_autofree char *text = g_strdup_printf(BREAKPOINT_PREFIX "%p:w", (const void *)&watched);
	struct event breakpoint = { 0 };

	try_and_report(search, (struct available_event){ .name = "rNNN", .kind = "raw" },
		       &(struct event){ .type = PERF_TYPE_RAW });
	breakpoint_parse(&breakpoint, text, NULL);
	try_and_report(
		search,
		(struct available_event){ .name = "mem:ADDR[/LEN][:rwx]", .kind = "breakpoint" },
		&breakpoint);
}

static void visit_aliases(const struct event_search *search, const struct pmu *pmu)
{
	for (char **alias = pmu->aliases; *alias; alias++) {
		g_autofree char *name = g_strdup_printf("%s/%s/", pmu->name, *alias);
		g_autoptr(GArray) terms = terms_split(*alias);
		struct event event = { 0 };

		if (pmu_configure(pmu, terms, &event, NULL))
			try_and_report(search,
				       (struct available_event){ .name = name, .kind = "PMU" },
				       &event);
	}
}

/* On a hybrid CPU, the first kind of core that has the event stands for all. */
static void visit_vendor_event(const struct event_search *search, const GPtrArray *pmus,
			       struct available_event available)
{
	g_autoptr(GArray) found = vendor_events_find(available.name);
	const struct vendor_event *vendor = (const struct vendor_event *)found->data;
	struct event event = { 0 };

	if (!found->len)
		return;
	event.type = vendor->type;
	event.config = vendor->config;
	event.config1 = vendor->config1;
	for (unsigned int i = 0; i < pmus->len; i++)
		if (((const struct pmu *)pmus->pdata[i])->type == event.type)
			event.cpus = ((const struct pmu *)pmus->pdata[i])->cpus;
	report(search, available, try_event(search->kernel, &event));
}

static void visit_vendor_events(const struct event_search *search, const GPtrArray *pmus)
{
	if (!pmus_count_cores(pmus) &&
	    try_event(search->kernel, &(struct event){ .type = PERF_TYPE_RAW }) == SUPPORT_NONE)
		return;
	if (vendor_events_failure())
		g_message("%s", vendor_events_failure());
	for (const char *const *name = vendor_events_names(); *name; name++) {
		const struct available_event available = { .name = *name, .kind = "vendor" };

		if (is_wanted(search, &available))
			visit_vendor_event(search, pmus, available);
	}
}

static enum event_support try_tracepoint(const struct kernel *kernel,
					 const struct tracepoints *tracepoints, const char *name)
{
	struct event event = { .type = PERF_TYPE_TRACEPOINT };
	g_autofree char *format = tracepoints_read_format(tracepoints, name, &event.config);

	return format ? try_event(kernel, &event) : SUPPORT_NONE;
}

/*
 * A refusal is quick, but closing a tracepoint waits for an RCU grace period and stalls every other
 * tracer meanwhile. The kernel decides by privilege, so one success stands for many:
 * COMMON_TRACEPOINT for all tracepoints, and without that privilege one system call's for the other
 * system calls.
 */
static void visit_tracepoints(const struct event_search *search, struct tracepoints *tracepoints)
{
	const GPtrArray *names = tracepoints_names(tracepoints);
	g_autoptr(GArray) offers = g_array_new(false, false, sizeof(struct available_event));
	enum event_support all = SUPPORT_NONE, syscalls = SUPPORT_NONE;

	for (unsigned int i = 0; i < names->len; i++) {
		struct available_event available = { .name = names->pdata[i],
						     .kind = "tracepoint" };

		if (is_wanted(search, &available))
			g_array_append_val(offers, available);
	}
	if (offers->len > FEW_TRACEPOINTS)
		all = try_tracepoint(search->kernel, tracepoints, COMMON_TRACEPOINT);
	for (unsigned int i = 0; i < offers->len; i++) {
		struct available_event available = g_array_index(offers, struct available_event, i);
		bool is_syscall = g_str_has_prefix(available.name, SYSCALLS);
		enum event_support use = all == SUPPORT_NONE && is_syscall ? syscalls : all;

		if (use == SUPPORT_NONE || !strcmp(available.name, SELF_RAISING))
			use = try_tracepoint(search->kernel, tracepoints, available.name);
		if (is_syscall)
			syscalls = use;
		report(search, available, use);
	}
}

bool available_events_visit(const struct kernel *kernel, const char *pattern,
			    available_event_visitor *visit, void *context, GError **error)
{
	const struct event_search search = { kernel, pattern, visit, context };
	struct tracepoints *tracepoints = tracepoints_open(kernel, error);
	g_autoptr(GPtrArray) pmus = pmus_read(kernel);

	visit_generic(&search);
	visit_forms(&search);
	for (unsigned int i = 0; i < pmus->len; i++)
		visit_aliases(&search, pmus->pdata[i]);
	visit_vendor_events(&search, pmus);
	if (!tracepoints)
		return false;
	visit_tracepoints(&search, tracepoints);
	tracepoints_close(tracepoints);
	return true;
}
