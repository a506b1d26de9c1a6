#include "mmap_ring/open/event_plan.h"

#include <inttypes.h>
#include <time.h>

#include "config/base/errors.h"
#include "config/base/id_list.h"
#include "config/probe_pointer.h"
#include "mmap_ring/open/sample_fields.h"
#include "mmap_ring/sys/arch.h"

/* A prime, so that sampling does not fall in step with timers. */
#define DEFAULT_FREQUENCY 997
#define TOTAL_FREQUENCY 20000
#define TOTAL_DWARF_FREQUENCY 8000

/* Estimates for sizing rings: occurrences a second on a CPU, and a sample's variable parts. */
#define EXACT_RATE 500000
#define RATE_LIMITED_RATE 10000
#define AUXILIARY_RATE 200000
#define USUAL_RAW_SIZE 64
#define USUAL_BRANCHES 32

/* Without stacks, a wait still needs the kernel's chain and the user function beyond it. */
#define WAIT_CHAIN_FRAMES 64

/* Event 0x03 with umask 0x82, which is what Intel's driver looks for. */
#define MEM_LOADS_AUX 0x8203

static const struct perf_event_attr common_attr = {
	.size = sizeof(struct perf_event_attr),
	.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
	.read_format = PERF_FORMAT_LOST,
	.disabled = 1,
	.sample_id_all = 1,
	.use_clockid = 1,
	.clockid = CLOCK_MONOTONIC,
};

static enum scope choose_scope(const struct target_settings *target)
{
	if (target->pids || target->tids)
		return SCOPE_TASKS;
	if (target->has_uid)
		return SCOPE_USER;
	if (target->cgroup)
		return SCOPE_CGROUP;
	if (target->command && !target->whole_system && !target->cpus)
		return SCOPE_COMMAND;
	return SCOPE_SYSTEM;
}

static void set_tracking(struct perf_event_attr *attr)
{
	attr->type = PERF_TYPE_SOFTWARE;
	attr->config = PERF_COUNT_SW_DUMMY;
	attr->exclude_kernel = 1;
	attr->mmap = attr->mmap2 = attr->ATTR_BUILD_ID = 1;
	attr->comm = attr->comm_exec = 1;
	attr->task = 1;
	attr->ksymbol = 1;
}

bool plan_samples_every_hit(const struct event *event)
{
	return event->type == PERF_TYPE_TRACEPOINT || event->type == PERF_TYPE_BREAKPOINT;
}

static void set_event(struct perf_event_attr *attr, const struct event *event)
{
	event_describe(event, attr);
	attr->sample_type |= PERF_SAMPLE_IP;
	attr->exclude_user = !event->user;
	attr->exclude_kernel = attr->exclude_callchain_kernel = !event->kernel;
	attr->exclude_hv = !event->hypervisor;
	if (!event_is_hardware(event))
		return;
	attr->precise_ip = event->precision;
	attr->read_format |= PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
}

static bool takes_dwarf(const struct plan *plan)
{
	return plan->stacks && plan->settings->stacks.method == STACKS_DWARF;
}

static uint64_t choose_frequency(const struct plan *plan)
{
	uint64_t total = takes_dwarf(plan) ? TOTAL_DWARF_FREQUENCY : TOTAL_FREQUENCY;
	uint64_t asked = plan->event.frequency ?: plan->settings->event.frequency;
	uint64_t frequency = asked ?: DEFAULT_FREQUENCY;

	if (!asked && (plan->scope == SCOPE_SYSTEM || plan->filtered))
		frequency = MIN(frequency, (total / plan->machine->sampled_count) | 1);
	if (event_is_clock(&plan->event))
		frequency = MIN(frequency, NSEC_PER_SEC / MIN_CLOCK_PERIOD);
	return MIN(frequency, plan->machine->max_rate);
}

/* 0 for a frequency. */
static uint64_t choose_period(const struct plan *plan)
{
	const struct event_settings *settings = &plan->settings->event;

	if (plan->event.period || plan->event.frequency)
		return plan->event.period;
	/* Whoever asks where each fault went, or for a line for each, wants them all. */
	if ((settings->memory || plan->settings->output.trace) && !settings->rate_given &&
	    plan->event.type == PERF_TYPE_SOFTWARE && !event_is_clock(&plan->event))
		return 1;
	return plan_samples_every_hit(&plan->event) && !settings->rate_given ? 1 : settings->period;
}

static bool set_rate(struct plan *plan, GError **error)
{
	struct perf_event_attr *attr = &plan->attrs[ROLE_SAMPLES];
	uint64_t period = choose_period(plan);

	if (!period) {
		attr->freq = 1;
		attr->sample_freq = choose_frequency(plan);
		attr->sample_type |= PERF_SAMPLE_PERIOD;
		return true;
	}
	/*
	 * With PERF_SAMPLE_PERIOD, a clock can tell of periods that its timer missed; but any other
	 * software event would fire on every occurrence. That is just what an exact tracepoint
	 * needs: without it, one that adds nanoseconds would give a sample for each of them.
	 */
	if (event_is_clock(&plan->event) || (attr->type == PERF_TYPE_TRACEPOINT && period == 1))
		attr->sample_type |= PERF_SAMPLE_PERIOD;
	attr->sample_period = period;
	if (period >= MIN_CLOCK_PERIOD || !event_is_clock(&plan->event))
		return true;
	return option_error(error,
			    "-c %" PRIu64
			    " is too short for %s, which counts nanoseconds; give %d or more",
			    period, plan->event.name, MIN_CLOCK_PERIOD);
}

static bool begins_syscalls(const struct plan *plan)
{
	return plan->settings->probes.timed && !strcmp(plan->event.name, SYSCALL_ENTRY_EVENT);
}

/* A callchain skips the caller of a function that has no frame. This much stack holds it. */
#define FP_DUMP_SIZE 256

static bool set_stacks(struct plan *plan, GError **error)
{
	const struct stack_settings *stacks = &plan->settings->stacks;
	struct perf_event_attr *attr = &plan->attrs[ROLE_SAMPLES];

	if (plan->event.off_cpu) {
		attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
		attr->sample_max_stack = MIN(WAIT_CHAIN_FRAMES, plan->machine->max_stack);
		attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		attr->sample_regs_user = arch_register_mask();
		attr->sample_stack_user = WAIT_DUMP_SIZE;
	}
	if (!plan->stacks || plan_ends_calls(plan))
		return true;
	if (stacks->method == STACKS_LBR && !sample_fields_add_lbr(plan, error))
		return false;
	attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	/* The kernel's frames would only show the way to the tracepoint. */
	attr->exclude_callchain_kernel |= begins_syscalls(plan);
	/* One frame more tells a stack that just fits from one that was cut. */
	attr->sample_max_stack = MIN(stacks->max_frames + 1, plan->machine->max_stack);
	if (stacks->method == STACKS_LBR)
		return true;
	attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr->sample_regs_user |=
		stacks->method == STACKS_DWARF ? arch_register_mask() : arch_frame_register_mask();
	attr->sample_stack_user = stacks->method == STACKS_DWARF
					  ? stacks->dump_size
					  : MAX(attr->sample_stack_user, FP_DUMP_SIZE);
	/* Other events do not interrupt: they fire in functions that have a frame. */
	if (arch_link_mask() && plan->event.type != PERF_TYPE_TRACEPOINT &&
	    (plan->event.type != PERF_TYPE_SOFTWARE || event_is_clock(&plan->event))) {
		attr->sample_type |= PERF_SAMPLE_REGS_INTR;
		attr->sample_regs_intr = arch_link_mask();
	}
	return true;
}

/* Each kind of core has its own PMU for these, and the event has not chosen one. */
static bool is_for_any_core(const struct event *event)
{
	if (event->type == PERF_TYPE_RAW)
		return !event->cpus;
	return (event->type == PERF_TYPE_HARDWARE || event->type == PERF_TYPE_HW_CACHE) &&
	       !(event->config >> PERF_PMU_TYPE_SHIFT);
}

bool plan_init(struct plan *plan, const struct settings *settings, const struct machine *machine,
	       const struct event *event, GError **error)
{
	*plan = (struct plan){
		.settings = settings,
		.machine = machine,
		.event = *event,
		.scope = choose_scope(&settings->target),
		.stacks = settings->stacks.enabled,
		.names_pmu = is_for_any_core(event),
		.attrs = { common_attr, common_attr },
	};
	/* The kernel would accept it, and sample the host. */
	if (event->exclude_host && !event_is_hardware(event))
		return option_error(
			error,
			"%s cannot leave out the host; the modifier G needs a hardware event",
			event->name);
	set_tracking(&plan->attrs[ROLE_TRACKING]);
	set_event(&plan->attrs[ROLE_SAMPLES], event);
	/* In a pid namespace, no record tells the idle task from those outside. */
	plan->attrs[ROLE_SAMPLES].exclude_idle |= event_is_clock(event) &&
						  !settings->rows.filter.show_idle &&
						  !machine_has_global_pids();
	if (settings_want_cgroups(settings)) {
		plan->attrs[ROLE_TRACKING].cgroup = 1;
		plan->attrs[ROLE_SAMPLES].sample_type |= PERF_SAMPLE_CGROUP;
	}
	return sample_fields_add(plan, error) && set_rate(plan, error) && set_stacks(plan, error);
}

bool plan_make_filtered(struct plan *plan, GError **error)
{
	plan->filtered = true;
	plan->attrs[ROLE_SAMPLES].exclude_idle |= event_is_clock(&plan->event);
	return set_rate(plan, error);
}

bool plan_add_stacks(struct plan *plan, GError **error)
{
	plan->stacks = plan->on_demand = true;
	return set_rate(plan, error) && set_stacks(plan, error);
}

struct plan plan_switches(const struct plan *first)
{
	struct plan plan = {
		.settings = first->settings,
		.machine = first->machine,
		.event = { .name = "context switches",
			   .modifiers = "",
			   .type = PERF_TYPE_SOFTWARE,
			   .config = PERF_COUNT_SW_DUMMY },
		.index = EVENT_ANY,
		.scope = first->scope,
		.stacks = first->stacks,
		.filtered = first->filtered,
		.attrs = { first->attrs[ROLE_TRACKING], common_attr },
	};
	struct perf_event_attr *attr = &plan.attrs[ROLE_SAMPLES];

	attr->type = PERF_TYPE_SOFTWARE;
	attr->config = first->attrs[ROLE_TRACKING].config;
	attr->read_format = first->attrs[ROLE_TRACKING].read_format;
	attr->exclude_kernel = 1;
	attr->context_switch = 1;
	return plan;
}

bool plan_is_cpu_wide(const struct plan *plan)
{
	return plan->scope == SCOPE_SYSTEM || plan->scope == SCOPE_CGROUP || plan->filtered;
}

bool plan_ends_calls(const struct plan *plan)
{
	return plan->settings->probes.timed &&
	       (g_str_has_suffix(plan->event.name, PROBE_TIMED_RETURN) ||
		g_str_has_suffix(plan->event.name, PROBE_TIMED_UNCHOSEN) ||
		!strcmp(plan->event.name, SYSCALL_EXIT_EVENT));
}

bool plan_begins_function_calls(const struct plan *plan)
{
	return plan->settings->probes.timed && plan->event.type == PERF_TYPE_TRACEPOINT &&
	       !plan_ends_calls(plan) && !begins_syscalls(plan);
}

bool plan_covers(const struct plan *plan, const struct cpu *cpu)
{
	const GArray *cpus = plan->event.cpus;

	if (plan->on_cpus != CPUS_SAMPLED)
		return plan->on_cpus == CPUS_ALL || !cpu->sampled;
	return cpu->sampled && (!cpus || ids_have(cpus, cpu->number));
}

bool plan_is_exact(const struct plan *plan)
{
	const struct perf_event_attr *attr = &plan->attrs[ROLE_SAMPLES];

	return attr->context_switch || (!attr->freq && attr->sample_period == 1);
}

/* Waits and fp stacks have a small dump of their own, which is not meant here. */
static uint32_t dwarf_dump_size(const struct plan *plan)
{
	return takes_dwarf(plan) ? plan->attrs[ROLE_SAMPLES].sample_stack_user : 0;
}

/* The levels share a ring, so only a sample's size tells its level: all else must be fixed. */
bool plan_has_leaf_level(const struct plan *plan)
{
	const uint64_t plain = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			       PERF_SAMPLE_PERIOD | PERF_SAMPLE_CGROUP;

	return plan->settings->symbols.runtimes != RUNTIMES_OFF && !plan->stacks &&
	       !(plan->attrs[ROLE_SAMPLES].sample_type & ~plain) && !plan_is_exact(plan) &&
	       !plan_samples_every_hit(&plan->event);
}

/* Even a disabled breakpoint takes one of the few debug registers. */
bool plan_grows(const struct plan *plan)
{
	return plan_has_leaf_level(plan) ||
	       (dwarf_dump_size(plan) && !plan->settings->stacks.dump_size_given &&
		plan->event.type != PERF_TYPE_BREAKPOINT);
}

static bool keeps_rate(const struct plan *plan)
{
	return !plan->attrs[ROLE_SAMPLES].freq || plan->settings->event.frequency ||
	       plan->event.frequency;
}

struct dump_levels plan_dump_levels(const struct plan *plan)
{
	/* Few levels, since each fork of a target copies the events of all levels. */
	static const uint32_t factors[DUMP_LEVELS_MAX] = { 1, 4, 8 };
	const struct perf_event_attr *attr = &plan->attrs[ROLE_SAMPLES];
	uint64_t frequency = attr->freq ? attr->sample_freq : 0;
	struct dump_levels dump_levels = { .count = plan_grows(plan) ? DUMP_LEVELS_MAX : 1 };

	if (plan_has_leaf_level(plan))
		return (struct dump_levels){
			{ { 0, 1, frequency }, { LEAF_DUMP_SIZE, 1, frequency } }, 2
		};
	for (unsigned int i = 0; i < dump_levels.count; i++) {
		uint32_t slowdown = keeps_rate(plan) ? 1 : MIN(factors[i], MAX(frequency, 1));

		dump_levels.levels[i] = (struct dump_level){
			.dump_size = MIN(dwarf_dump_size(plan) * factors[i], DUMP_SIZE_LIMIT),
			.slowdown = slowdown,
			.frequency = (frequency + slowdown / 2) / slowdown,
		};
	}
	return dump_levels;
}

struct plan plan_on_level(const struct plan *plan, const struct dump_level *level)
{
	struct plan variant = *plan;
	struct perf_event_attr *attr = &variant.attrs[ROLE_SAMPLES];

	if (!plan_grows(plan))
		return variant;
	variant.later_level = level->dump_size != attr->sample_stack_user;
	attr->sample_stack_user = level->dump_size;
	if (level->dump_size && plan_has_leaf_level(plan)) {
		attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		attr->sample_regs_user = arch_register_mask();
	}
	if (level->slowdown == 1 || keeps_rate(plan))
		return variant;
	if (event_is_clock(&plan->event)) {
		/* No whole frequency gives a whole number of ticks. */
		attr->freq = 0;
		attr->sample_period = plan_interval(plan) * level->slowdown;
	} else {
		attr->sample_freq = level->frequency;
	}
	return variant;
}

struct perf_event_attr plan_attr(const struct plan *plan, enum role role, const struct cpu *cpu)
{
	struct perf_event_attr attr = plan->attrs[role];

	/* A new thread may not be sampled, yet what it maps is there for those that are. */
	attr.inherit = !plan_is_cpu_wide(plan) && !plan->supplement &&
		       (role == ROLE_TRACKING || !plan->settings->target.no_inherit);
	attr.enable_on_exec =
		plan->scope == SCOPE_COMMAND && !plan->on_demand && !plan->later_level;
	if (role != ROLE_SAMPLES || !plan->names_pmu)
		return attr;
	if (attr.type == PERF_TYPE_RAW)
		attr.type = cpu->pmu ?: attr.type;
	else
		attr.config |= (uint64_t)cpu->pmu << PERF_PMU_TYPE_SHIFT;
	return attr;
}

/* It takes no samples, but has to count whenever the loads do. A group has one clock. */
static struct perf_event_attr leader_attr(const struct perf_event_attr *member)
{
	return (struct perf_event_attr){
		.size = sizeof(*member),
		.type = member->type,
		.config = MEM_LOADS_AUX,
		.disabled = 1,
		.inherit = member->inherit,
		.enable_on_exec = member->enable_on_exec,
		.exclude_user = member->exclude_user,
		.exclude_kernel = member->exclude_kernel,
		.exclude_hv = member->exclude_hv,
		.exclude_host = member->exclude_host,
		.exclude_guest = member->exclude_guest,
		.use_clockid = member->use_clockid,
		.clockid = member->clockid,
	};
}

static int open_attr(const struct plan *plan, enum role role, const struct perf_event_attr *attr,
		     pid_t pid, int cpu, unsigned long flags, int *leader)
{
	const struct kernel *kernel = plan->machine->kernel;
	struct perf_event_attr aux = leader_attr(attr);
	int first, fd;

	*leader = -1;
	if (role != ROLE_SAMPLES || !plan->has_leader)
		return kernel->open(kernel->context, attr, pid, cpu, flags);
	first = kernel->open(kernel->context, &aux, pid, cpu, flags);
	if (first < 0)
		return first;
	fd = kernel->open_in_group(kernel->context, attr, pid, cpu, first, flags);
	if (fd < 0)
		kernel->close(kernel->context, first);
	else
		*leader = first;
	return fd;
}

void plan_close(const struct kernel *kernel, int fd, int leader)
{
	kernel->close(kernel->context, fd);
	if (leader >= 0)
		kernel->close(kernel->context, leader);
}

int plan_open_unfiltered(const struct plan *plan, enum role role, const struct cpu *cpu, pid_t pid,
			 unsigned long flags, int *leader)
{
	const struct kernel *kernel = plan->machine->kernel;
	struct perf_event_attr attr = plan_attr(plan, role, cpu);
	int fd = open_attr(plan, role, &attr, pid, cpu->number, flags, leader);
	uint64_t limit = fd == -EINVAL && attr.freq ? machine_rate_limit(kernel) : UINT64_MAX;

	if (attr.sample_freq <= limit)
		return fd;
	/* The kernel has lowered its limit. A clock keeps in step, and gets throttled. */
	attr.freq = !event_is_clock(&plan->event);
	attr.sample_period = attr.freq ? limit : plan_interval(plan);
	return open_attr(plan, role, &attr, pid, cpu->number, flags, leader);
}

int plan_open(const struct plan *plan, enum role role, const struct cpu *cpu, pid_t pid,
	      unsigned long flags, int *leader)
{
	const struct kernel *kernel = plan->machine->kernel;
	int fd = plan_open_unfiltered(plan, role, cpu, pid, flags, leader);
	int result;

	if (fd < 0 || role != ROLE_SAMPLES || !plan->filter)
		return fd;
	result = kernel->ioctl(kernel->context, fd, PERF_EVENT_IOC_SET_FILTER, (long)plan->filter);
	if (result)
		plan_close(kernel, fd, *leader);
	return result ?: fd;
}

struct perf_event_attr plan_ring_attr(const struct plan *plan, uint64_t size)
{
	struct perf_event_attr attr = common_attr;

	attr.type = PERF_TYPE_SOFTWARE;
	attr.config = plan->attrs[ROLE_TRACKING].config;
	attr.read_format = 0;
	attr.exclude_kernel = 1;
	attr.watermark = 1;
	attr.wakeup_watermark = MIN(size / (plan_is_exact(plan) ? 16 : 4), UINT32_MAX);
	return attr;
}

uint64_t plan_interval(const struct plan *plan)
{
	const struct perf_event_attr *attr = &plan->attrs[ROLE_SAMPLES];
	uint64_t rate = attr->freq ? attr->sample_freq : plan->machine->max_rate;

	if (!attr->freq && event_is_clock(&plan->event))
		return attr->sample_period;
	if (plan_is_exact(plan))
		rate = plan->event.off_cpu ||
				       (plan->index == EVENT_WAKINGS && attr->sample_stack_user)
			       ? RATE_LIMITED_RATE
		       : plan_is_auxiliary(plan) ? AUXILIARY_RATE
						 : EXACT_RATE;
	return NSEC_PER_SEC / CLAMP(rate, 1, NSEC_PER_SEC);
}

uint64_t plan_sample_size(const struct plan *plan, uint32_t frames)
{
	const struct perf_event_attr *attr = &plan->attrs[ROLE_SAMPLES];
	uint64_t words = 5; /* header, ip, task, time, period */

	words += __builtin_popcountll(attr->sample_type &
				      (PERF_SAMPLE_CGROUP | PERF_SAMPLE_ADDR |
				       PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT));
	if (attr->sample_type & PERF_SAMPLE_RAW)
		words += USUAL_RAW_SIZE / sizeof(uint64_t);
	if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK)
		words += 2 + USUAL_BRANCHES * sizeof(struct perf_branch_entry) / sizeof(uint64_t);
	if (attr->sample_type & PERF_SAMPLE_CALLCHAIN) /* a length and two markers */
		words += 3 + MIN(frames, attr->sample_max_stack ?: plan->machine->max_stack);
	if (attr->sample_type & PERF_SAMPLE_REGS_USER) /* the ABI, and the dump's two sizes */
		words += 3 + __builtin_popcountll(attr->sample_regs_user);
	if (attr->sample_type & PERF_SAMPLE_REGS_INTR)
		words += 1 + __builtin_popcountll(attr->sample_regs_intr);
	return MIN(words * sizeof(uint64_t) + attr->sample_stack_user, UINT16_MAX);
}

/*
 * A timer interrupt also runs other timers whose slack has begun. So a CPU-wide cpu-clock event
 * keeps waking a program that sleeps for about one period, and never finds it running. ktop opens
 * such a clock as several slower events with unrelated periods, which cannot all lock onto the
 * program's cycle.
 */

/* A faster clock hits any program's cycle anyway. A slower one has too few samples to split. */
#define TIMER_INTERVAL_MIN (100 * NSEC_PER_USEC)
#define TIMER_INTERVAL_MAX (100 * NSEC_PER_MSEC)

/* Each timer's period, in thousandths of the mean. Their rates add up to the whole rate. */
static const uint64_t timer_periods[] = { 951, 989, 1013, 1053 };

unsigned int plan_timer_count(const struct plan *plan)
{
	uint64_t interval = plan_interval(plan);

	if ((plan->scope != SCOPE_SYSTEM && !plan->filtered) || !event_is_clock(&plan->event))
		return 1;
	return interval > TIMER_INTERVAL_MIN && interval < TIMER_INTERVAL_MAX
		       ? G_N_ELEMENTS(timer_periods)
		       : 1;
}

void plan_choose_timer(struct plan *plan, unsigned int timer)
{
	struct perf_event_attr *attr = &plan->attrs[ROLE_SAMPLES];

	attr->sample_period =
		plan_interval(plan) * G_N_ELEMENTS(timer_periods) * timer_periods[timer] / 1000;
	attr->freq = 0;
}
