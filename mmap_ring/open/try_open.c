#include "mmap_ring/open/try_open.h"

#include <unistd.h>

#include "config/base/clock.h"
#include "config/base/fd.h"
#include "mmap_ring/open/sample_fields.h"
#include "mmap_ring/ring/ring.h"
#include "mmap_ring/sys/cgroup.h"

/* At 1 GHz a working counter fires 40 times before we give up on it. */
#define TEST_PERIOD 250000
#define TEST_TIME (10 * NSEC_PER_MSEC)

struct test_event {
	int fd;
	struct ring ring;
};

/* Samples our own cycles on any CPU that has the same PMU as `cpu`. */
static bool open_test_event(const struct plan *plan, const struct cpu *cpu, struct test_event *test)
{
	const struct kernel *kernel = plan->machine->kernel;
	struct perf_event_attr attr = plan_attr(plan, ROLE_SAMPLES, cpu);

	attr.disabled = attr.inherit = attr.enable_on_exec = attr.exclude_user = attr.freq = 0;
	attr.sample_period = TEST_PERIOD;
	attr.sample_type = PERF_SAMPLE_IP;
	/* Without this, PEBS keeps its samples until it has 64 KiB of them. */
	attr.wakeup_events = 1;
	test->fd = kernel->open(kernel->context, &attr, 0, -1, 0);
	return test->fd >= 0 && !ring_map(&test->ring, kernel, test->fd, getpagesize());
}

static bool spin_until_sampled(struct test_event *tests, unsigned int count)
{
	uint64_t end = clock_read(CLOCK_THREAD_CPUTIME_ID) + TEST_TIME;

	while (clock_read(CLOCK_THREAD_CPUTIME_ID) < end) {
		for (unsigned int i = 0; i < count; i++) {
			ring_refresh(&tests[i].ring);
			if (ring_unread(&tests[i].ring))
				return true;
		}
	}
	return false;
}

/* We may be running on any PMU, so listen to all. A test that cannot be set up proves nothing. */
static bool is_silent(const struct plan *plan)
{
	const struct machine *machine = plan->machine;
	const struct kernel *kernel = machine->kernel;
	g_autofree struct test_event *tests = g_new0(struct test_event, machine->cpu_count);
	g_autoptr(GHashTable) pmus = g_hash_table_new(g_int_hash, g_int_equal);
	unsigned int count = 0;
	bool ready = true;
	bool silent;

	for (const struct cpu *cpu = machine->cpus; cpu < machine_end(machine); cpu++)
		if (g_hash_table_add(pmus, (void *)&cpu->pmu))
			ready &= open_test_event(plan, cpu, &tests[count++]);
	silent = ready && !spin_until_sampled(tests, count);
	while (count--) {
		ring_unmap(&tests[count].ring, kernel);
		if (tests[count].fd >= 0)
			kernel->close(kernel->context, tests[count].fd);
	}
	return silent;
}

static int try_role(const struct plan *plan, enum role role, const struct cpu *cpu, pid_t pid,
		    unsigned long flags)
{
	int leader;
	int fd = plan_open_unfiltered(plan, role, cpu, pid, flags, &leader);

	if (fd < 0)
		return -fd;
	plan_close(plan->machine->kernel, fd, leader);
	return 0;
}

/*
 * A PMU may refuse a cgroup what it grants a CPU. If no event at all opens on the cgroup, the PMU
 * is not the cause, and perf_fds_open() tells what is.
 */
static int try_cgroup(const struct plan *plan, const struct cpu *cpu)
{
	SCOPED_FD int cgroup =
		cgroup_open(plan->machine->kernel, plan->settings->target.cgroup, NULL);
	int code = cgroup < 0 ? 0 : try_role(plan, ROLE_SAMPLES, cpu, cgroup, PERF_FLAG_PID_CGROUP);

	return code && !try_role(plan, ROLE_TRACKING, cpu, cgroup, PERF_FLAG_PID_CGROUP) ? code : 0;
}

static int try_cpu(const struct plan *plan, const struct cpu *cpu)
{
	pid_t pid = plan_is_cpu_wide(plan) ? -1 : 0;
	int code = try_role(plan, ROLE_TRACKING, cpu, pid, 0)
			   ?: try_role(plan, ROLE_SAMPLES, cpu, pid, 0);

	if (code || plan->scope != SCOPE_CGROUP || !event_is_hardware(&plan->event))
		return code;
	return try_cgroup(plan, cpu);
}

/* What a driver accepts, and then does not deliver. IBS records no branches. */
static bool would_be_ignored(const struct plan *plan)
{
	const struct perf_event_attr *attr = &plan->attrs[ROLE_SAMPLES];
	const struct machine *machine = plan->machine;

	if (attr->precise_ip && machine->ignores_precision)
		return true;
	return attr->sample_type & PERF_SAMPLE_BRANCH_STACK &&
	       (machine_is_ibs(machine, attr->type) || (attr->precise_ip && machine->ibs_op));
}

/* Whether `cpu` is the first that the plan covers of those with its PMU. */
static bool leads_pmu(const struct plan *plan, const struct cpu *cpu)
{
	for (const struct cpu *other = plan->machine->cpus; other <= cpu; other++)
		if (other->pmu == cpu->pmu && plan_covers(plan, other))
			return other == cpu;
	return false;
}

int try_open(const struct plan *plan)
{
	const struct machine *machine = plan->machine;
	int code = TRY_OPEN_NO_CPU;

	if (would_be_ignored(plan))
		return EOPNOTSUPP;
	for (const struct cpu *cpu = machine->cpus; cpu < machine_end(machine); cpu++)
		if (leads_pmu(plan, cpu) && (code = try_cpu(plan, cpu)))
			break;
	if (code)
		return code;
	/* ktop runs in no guest, and maybe not on the only kind of core that the event is for. */
	if (!event_is_cycles(&plan->event) || plan->event.exclude_host || plan->event.cpus)
		return 0;
	return is_silent(plan) ? TRY_OPEN_SILENT : 0;
}

#define CONTAINER_CURE                                                                          \
	"in a container, add the capability PERFMON (SYS_ADMIN before Linux 5.8) or allow the " \
	"call in its seccomp profile"

static bool explain_denial(const struct plan *plan, GError **error)
{
	int paranoid = plan->machine->paranoid;
	int needed = plan_is_cpu_wide(plan) ? 0 : plan->event.user ? 2 : 1;
	static const char *const deeds[] = { "sample whole CPUs", "sample the kernel", "sample" };

	if (paranoid <= needed)
		return errno_error(
			error, EACCES,
			"perf_event_open is denied, though perf_event_paranoid (%d) allows "
			"it; look at the SELinux or AppArmor policy, or run as root",
			paranoid);
	return errno_error(error, EACCES,
			   "no permission to %s: perf_event_paranoid is %d; run as root, or "
			   "`sysctl kernel.perf_event_paranoid=%d`%s",
			   deeds[needed], paranoid, needed,
			   paranoid > 2 ? ". Above 2, a service needs CAP_SYS_ADMIN" : "");
}

/* NULL if the cause is none that is particular to the kind of event. */
static const char *particular_cause(const struct plan *plan, int code)
{
	static const struct {
		uint32_t type;
		int code;
		const char *text;
	} causes[] = {
		{ PERF_TYPE_TRACEPOINT, EPERM,
		  "tracepoints need root, CAP_PERFMON or perf_event_paranoid=-1, and a few "
		  "cannot be sampled at all" },
		{ PERF_TYPE_TRACEPOINT, EINVAL,
		  "the kernel does not let it be sampled in this way" },
		{ PERF_TYPE_BREAKPOINT, ENOSPC,
		  "the CPU's debug registers are all in use; watch fewer addresses" },
		{ PERF_TYPE_BREAKPOINT, EINVAL,
		  "the CPU cannot watch that; align the address to its length, and on x86 watch "
		  "w, rw or x" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(causes); i++)
		if (causes[i].type == plan->event.type && causes[i].code == code)
			return causes[i].text;
	if (code == EINVAL && machine_is_ibs(plan->machine, plan->event.type) &&
	    (plan->scope != SCOPE_SYSTEM && !plan->filtered))
		return "IBS cannot follow a task or a cgroup on Linux 6.1, and takes no u or k; "
		       "try -a with --comms";
	if (code == ENOENT && plan->event.exclude_host)
		return "this machine has no such counter, and no other event can leave out the host";
	if (code == ENOENT || code == EOPNOTSUPP || code == EINVAL || code == ENODATA ||
	    code == TRY_OPEN_SILENT)
		return sample_fields_cure(plan);
	return NULL;
}

bool try_open_explain(const struct plan *plan, int code, GError **error)
{
	static const struct {
		int code;
		const char *text;
	} causes[] = {
		{ EPERM, "perf_event_open is blocked, most likely by seccomp; " CONTAINER_CURE },
		{ ENOSYS, "there is no perf_event_open: the kernel lacks CONFIG_PERF_EVENTS, or a "
			  "sandbox hides it; " CONTAINER_CURE },
		{ ENOENT, "this machine has no such counter; try -e cpu-clock" },
		{ EOPNOTSUPP, "the PMU cannot sample it in this way; try -e cpu-clock" },
		{ EINVAL, "the kernel refuses its settings; try other modifiers, another rate or "
			  "-e cpu-clock" },
		{ EBUSY, "another program holds the PMU; stop it, or try -e cpu-clock" },
		{ TRY_OPEN_SILENT, "it opens but never fires; try -e cpu-clock" },
		{ TRY_OPEN_NO_CPU, "its PMU serves none of the CPUs to be sampled" },
		{ EMFILE, "too many open files; raise `ulimit -n`" },
	};
	const char *cause = g_strerror(code);

	if (code == EACCES)
		return explain_denial(plan, error);
	for (size_t i = 0; i < G_N_ELEMENTS(causes); i++)
		if (causes[i].code == code)
			cause = causes[i].text;
	return errno_error(error, code, "cannot sample %s%s: %s", plan->event.name,
			   plan->event.modifiers, particular_cause(plan, code) ?: cause);
}
