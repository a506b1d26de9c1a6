#include "mmap_ring/open/fallback.h"

#include <inttypes.h>
#include <string.h>

#include "mmap_ring/open/sample_fields.h"
#include "mmap_ring/open/try_open.h"

static void leave_out_kernel(struct plan *plan)
{
	struct perf_event_attr *attr = &plan->attrs[ROLE_SAMPLES];

	/* A tracepoint would open, and count nothing. */
	if (!attr->exclude_user && attr->type != PERF_TYPE_TRACEPOINT)
		attr->exclude_kernel = attr->exclude_callchain_kernel = 1;
}

static void keep_to_own_processes(struct plan *plan)
{
	if (plan->scope == SCOPE_SYSTEM && !plan->settings->target.whole_system && !plan->follows)
		plan->scope = SCOPE_OWN;
}

static void drop_link_register(struct plan *plan)
{
	plan->attrs[ROLE_SAMPLES].sample_type &= ~(uint64_t)PERF_SAMPLE_REGS_INTR;
	plan->attrs[ROLE_SAMPLES].sample_regs_intr = 0;
}

static void lower_precision(struct plan *plan)
{
	if (plan->attrs[ROLE_SAMPLES].precise_ip > plan->least_precision)
		plan->attrs[ROLE_SAMPLES].precise_ip--;
}

static void add_leader(struct plan *plan)
{
	plan->has_leader = plan->attrs[ROLE_SAMPLES].sample_type & PERF_SAMPLE_DATA_SRC;
}

static void drop_loss_counters(struct plan *plan)
{
	for (enum role role = 0; role < ROLE_COUNT; role++)
		plan->attrs[role].read_format &= ~PERF_FORMAT_LOST;
}

static void drop_pmu_type(struct plan *plan)
{
	plan->names_pmu = false;
}

static void drop_build_ids(struct plan *plan)
{
	plan->attrs[ROLE_TRACKING].ATTR_BUILD_ID = 0;
}

static void drop_cgroups(struct plan *plan)
{
	plan->attrs[ROLE_TRACKING].cgroup = 0;
	plan->attrs[ROLE_SAMPLES].sample_type &= ~(uint64_t)PERF_SAMPLE_CGROUP;
}

static void drop_ksymbols(struct plan *plan)
{
	plan->attrs[ROLE_TRACKING].ksymbol = 0;
}

static void drop_max_stack(struct plan *plan)
{
	plan->attrs[ROLE_SAMPLES].sample_max_stack = 0;
}

static void drop_clock(struct plan *plan)
{
	for (enum role role = 0; role < ROLE_COUNT; role++) {
		plan->attrs[role].use_clockid = 0;
		plan->attrs[role].clockid = 0;
	}
}

static void track_by_clock(struct plan *plan)
{
	plan->attrs[ROLE_TRACKING].config = PERF_COUNT_SW_CPU_CLOCK;
}

static void include_hypervisor(struct plan *plan)
{
	plan->attrs[ROLE_SAMPLES].exclude_hv = 0;
}

static void leave_out_guests(struct plan *plan)
{
	plan->attrs[ROLE_SAMPLES].exclude_guest = 1;
}

#define DENIED EACCES, EPERM
#define UNKNOWN EINVAL, E2BIG
#define UNSUPPORTED EINVAL, EOPNOTSUPP
/* Drivers refuse a precision with all sorts of errno. AMD's says ENOENT. */
#define ANY (-1)

/*
 * When the kernel refuses a plan, ktop applies the first unused row that lists the errno. The
 * newest attribute bits are dropped first. The last row adds a bit, which another PMU might refuse
 * in turn.
 */
static const struct fallback {
	int codes[4];
	void (*apply)(struct plan *plan);
	const char *step;
} fallbacks[] = {
	{ { DENIED }, leave_out_kernel, "no permission for the kernel; sampling user code only" },
	{ { DENIED },
	  keep_to_own_processes,
	  "no permission for whole CPUs; sampling own processes" },
	{ { EPERM }, drop_link_register, "locked down; a kernel leaf's caller may be missing" },
	{ { ENODATA }, add_leader, "loads need mem-loads-aux; opening it as their leader" },
	{ { ANY }, lower_precision, "lowering precise_ip by one" },
	{ { ANY }, lower_precision, "lowering precise_ip by one" },
	{ { ANY }, lower_precision, "lowering precise_ip by one" },
	{ { UNKNOWN }, drop_loss_counters, "no PERF_FORMAT_LOST; losses may be told late" },
	{ { UNKNOWN, ENOENT }, drop_pmu_type, "no PMU type in events; the kernel picks the PMU" },
	{ { UNKNOWN }, drop_build_ids, "no build ids in mmap records; going by inode" },
	{ { UNKNOWN }, drop_cgroups, "no PERF_SAMPLE_CGROUP" },
	{ { UNKNOWN }, drop_ksymbols, "no ksymbol records; new BPF programs are not announced" },
	{ { UNKNOWN, EOVERFLOW }, drop_max_stack, "no sample_max_stack; using the kernel's limit" },
	{ { UNKNOWN }, drop_clock, "no use_clockid" },
	{ { UNKNOWN, ENOENT }, track_by_clock, "no dummy event; tracking tasks with cpu-clock" },
	{ { UNSUPPORTED }, include_hypervisor, "the PMU refuses exclude_hv; leaving it unset" },
	{ { UNSUPPORTED }, leave_out_guests, "the PMU demands exclude_guest; setting it" },
};

#define FALLBACK_COUNT G_N_ELEMENTS(fallbacks)

/* The wanted plan, with the rows applied whose bits are set in `taken`. */
static struct plan apply_fallbacks(const struct plan *wanted, uint32_t taken)
{
	struct plan plan = *wanted;

	for (size_t i = 0; i < FALLBACK_COUNT; i++)
		if (taken & 1U << i)
			fallbacks[i].apply(&plan);
	return plan;
}

static bool is_same(struct plan a, struct plan b)
{
	/* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): the kernel's ABI has no padding */
	return a.scope == b.scope && a.names_pmu == b.names_pmu && a.has_leader == b.has_leader &&
	       !memcmp(a.attrs, b.attrs, sizeof(a.attrs));
}

static bool answers(const struct fallback *fallback, int code)
{
	for (size_t i = 0; i < G_N_ELEMENTS(fallback->codes); i++)
		if (fallback->codes[i] == code || fallback->codes[i] == ANY)
			return true;
	return false;
}

/* The bit of the next row that answers `code` and would change the plan, or 0. */
static uint32_t next_step(const struct plan *wanted, uint32_t taken, int code)
{
	for (size_t i = 0; i < FALLBACK_COUNT; i++)
		if (answers(&fallbacks[i], code) &&
		    !is_same(apply_fallbacks(wanted, taken),
			     apply_fallbacks(wanted, taken | 1U << i)))
			return 1U << i;
	return 0;
}

/* An errno does not say which attribute was refused, so some rows may have been needless. */
static uint32_t undo_needless(const struct plan *wanted, uint32_t taken)
{
	for (size_t i = FALLBACK_COUNT; i--;) {
		uint32_t fewer = taken & ~(1U << i);
		struct plan plan = apply_fallbacks(wanted, fewer);

		if (fewer != taken && !try_open(&plan))
			taken = fewer;
	}
	return taken;
}

/* Turns the plan into one that opens and returns 0, or into the last one that was refused. */
static int negotiate(struct plan *plan)
{
	const struct plan wanted = *plan;
	uint32_t taken = 0;

	for (int code; (code = try_open(plan));) {
		uint32_t step = next_step(&wanted, taken, code);

		if (!step)
			return code;
		taken |= step;
		*plan = apply_fallbacks(&wanted, taken);
	}
	taken = undo_needless(&wanted, taken);
	*plan = apply_fallbacks(&wanted, taken);
	for (size_t i = 0; i < FALLBACK_COUNT; i++)
		if (taken & 1U << i)
			g_info("%s: %s", plan->event.name, fallbacks[i].step);
	return 0;
}

/* A precision that the user gave is the last thing to go. */
static int negotiate_precision(struct plan *plan)
{
	const struct event *event = &plan->event;
	struct plan strict = *plan;
	unsigned int granted;
	int code;

	if (!plan->named || !event->precision || !event_is_hardware(event))
		return negotiate(plan);
	strict.least_precision = event->precision;
	if (!event->best_precision && !negotiate(&strict)) {
		*plan = strict;
		return 0;
	}
	code = negotiate(plan);
	granted = plan->attrs[ROLE_SAMPLES].precise_ip;
	if (code || (granted && event->best_precision) || granted == event->precision)
		return code;
	if (granted)
		g_message("%s%s: the PMU does not give that precision; sampling with :%.*s",
			  event->name, event->modifiers, granted, "ppp");
	else
		g_message("%s%s: the PMU gives no precision for this run; addresses may be late",
			  event->name, event->modifiers);
	return 0;
}

/*
 * A precise sample's registers are older than its stack, so the two would not unwind. On AMD, it
 * has no branch records.
 */
static bool may_be_precise(const struct settings *settings)
{
	return !settings->stacks.enabled && !settings->event.branches;
}

static bool init_plan(struct plan *plan, const struct fallback_request *request,
		      const struct event *event, GError **error)
{
	if (!plan_init(plan, request->settings, request->machine, event, error) ||
	    (request->filtered && !plan_make_filtered(plan, error)))
		return false;
	plan->named = request->named;
	if (request->first) {
		plan->follows = true;
		plan->scope = request->first->scope;
		plan->attrs[ROLE_TRACKING] = request->first->attrs[ROLE_TRACKING];
	}
	return true;
}

static void report_clock(const struct plan *plan, int code)
{
	/* -c was meant in cycles, and now counts nanoseconds. */
	bool asked = plan->named || plan->settings->event.period;
	const char *cause = code == TRY_OPEN_SILENT ? "it opens but never fires"
			    : code == ENOENT	    ? "no hardware counters"
						    : g_strerror(code);

	g_log(G_LOG_DOMAIN, asked ? G_LOG_LEVEL_MESSAGE : G_LOG_LEVEL_INFO,
	      "cannot sample cycles (%s); sampling cpu-clock instead", cause);
}

static void report_frequency(const struct plan *plan)
{
	uint64_t asked = plan->event.frequency ?: plan->settings->event.frequency;
	uint64_t granted = plan->attrs[ROLE_SAMPLES].sample_freq;

	if (!plan->attrs[ROLE_SAMPLES].freq || asked == FREQUENCY_MAX || asked <= granted)
		return;
	g_message("-F %" PRIu64 " is above the limit of %s; sampling at %" PRIu64 " Hz", asked,
		  granted == plan->machine->max_rate ? "kernel.perf_event_max_sample_rate"
						     : "the kernel's clock",
		  granted);
}

bool fallback_find_plan(struct plan *plan, const struct fallback_request *request, GError **error)
{
	const struct settings *settings = request->settings;
	struct event event = *request->event;
	int code;

	if (!request->named && may_be_precise(settings))
		event.precision = EVENT_MAX_PRECISION;
	if (!init_plan(plan, request, &event, error))
		return false;
	code = negotiate_precision(plan);
	if (code && event_is_cycles(&event) && !event.exclude_host && request->alone &&
	    !sample_fields_cure(plan)) {
		int cycles_code = code;

		event = event_as_clock(&event);
		if (!init_plan(plan, request, &event, error))
			return false;
		code = negotiate(plan);
		if (!code)
			report_clock(plan, cycles_code);
	}
	if (code)
		return try_open_explain(plan, code, error);
	if (!plan->attrs[ROLE_SAMPLES].use_clockid)
		return errno_error(error, EINVAL,
				   "this kernel cannot stamp samples with CLOCK_MONOTONIC; ktop "
				   "needs Linux 4.1 or later");
	if (request->first && plan->event.from_wildcard)
		return true;
	report_frequency(plan);
	if (!request->first && settings->rows.cgroups && !plan->attrs[ROLE_TRACKING].cgroup)
		g_message("samples carry no cgroup: that needs Linux 5.7 and CONFIG_CGROUP_PERF");
	return true;
}

bool fallback_add_stacks(struct plan *plan, GError **error)
{
	const struct settings *settings = plan->settings;
	int code;

	if (!plan_add_stacks(plan, error))
		return false;
	if (!plan->named && !settings->event.memory)
		plan->attrs[ROLE_SAMPLES].precise_ip = 0;
	if (!try_open(plan))
		return true;
	/* Any other step would change what is sampled, in the middle of a run. */
	drop_max_stack(plan);
	code = try_open(plan);
	return !code || try_open_explain(plan, code, error);
}

const char *fallback_shortfall(const struct plan *plan)
{
	bool lacks_kernel = plan->event.kernel && plan->attrs[ROLE_SAMPLES].exclude_kernel;

	if (plan->scope == SCOPE_OWN && lacks_kernel)
		return "only your processes, no kernel: run as root or set perf_event_paranoid=0";
	if (plan->scope == SCOPE_OWN)
		return "only your processes: run as root or set perf_event_paranoid=0";
	if (lacks_kernel)
		return "user code only, no kernel: run as root or set perf_event_paranoid=1";
	return NULL;
}
