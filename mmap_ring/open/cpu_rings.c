#include "mmap_ring/open/cpu_rings.h"

#include <inttypes.h>
#include <time.h>
#include <unistd.h>

#include "config/base/errors.h"
#include "mmap_ring/open/try_open.h"
#include "mmap_ring/sampled_event.h"

#define KIB UINT64_C(1024)
#define MIB (1024 * KIB)

#define TRACKING_SIZE (256 * KIB)
#define DATA_TRACKING_SIZE MIB /* with the mappings of data too */
#define MIN_DEFAULT_SIZE (256 * KIB)
#define MAX_DEFAULT_SIZE (16 * MIB)
#define MAX_DEFAULT_TOTAL (128 * MIB)

/* How long a ring should last if nobody reads it, and the stack depth to assume. */
#define HOLD_TIME (400 * NSEC_PER_MSEC)
#define USUAL_FRAMES 48

/* The least that a ring must hold of a larger dump. */
#define MIN_HOLD_SAMPLES 4
#define MIN_HOLD_OCCURRENCES 32
#define MIN_HOLD_TIME (50 * NSEC_PER_MSEC)

/* An mmap record with the longest path must fit. */
#define MIN_TRACKING_SIZE (8 * KIB)

static uint64_t ring_size_for(uint64_t bytes)
{
	uint64_t size = getpagesize();

	while (size < bytes)
		size *= 2;
	return size;
}

static uint64_t bytes_in(const struct plan *plan, uint64_t time)
{
	return time / plan_interval(plan) * plan_sample_size(plan, USUAL_FRAMES);
}

static uint64_t default_size(const struct ring_groups *groups, const struct plan *plan)
{
	struct dump_levels dump_levels = ring_groups_dump_levels(groups);
	struct plan top = plan_on_level(plan, &dump_levels.levels[dump_levels.count - 1]);
	/* Most runs never use the leaf level, and should not pay for it in locked memory. */
	uint64_t top_time = plan_has_leaf_level(plan) ? HOLD_TIME / 2 : HOLD_TIME;
	uint64_t bytes = MAX(bytes_in(plan, HOLD_TIME), bytes_in(&top, top_time));
	uint64_t size = ring_size_for(CLAMP(bytes, MIN_DEFAULT_SIZE, MAX_DEFAULT_SIZE));
	uint64_t rings = (uint64_t)plan->machine->sampled_count * groups->count;

	while (size > MIN_DEFAULT_SIZE && size * rings > MAX_DEFAULT_TOTAL)
		size /= 2;
	return size;
}

unsigned int cpu_rings_max_count(const struct machine *machine, unsigned int groups)
{
	return (1 + groups * DUMP_LEVELS_MAX) * machine->possible_count;
}

uint64_t cpu_rings_max_bytes(const struct machine *machine)
{
	return MIN(MAX_DEFAULT_SIZE * machine->sampled_count, MAX_DEFAULT_TOTAL) +
	       TRACKING_SIZE * machine->cpu_count;
}

/*
 * The kernel never fills a ring to the last byte, and may put a LOST record before a sample. A list
 * of sizes has the tracking ring's first, and then one for each ring group.
 */
static uint64_t least_size(const struct ring_groups *groups, unsigned int index)
{
	if (!index)
		return ring_size_for(MIN_TRACKING_SIZE);
	return ring_size_for(plan_sample_size(groups->list[index - 1].plans, UINT32_MAX) + 64);
}

/* An exact event's dump grows only while it is rare, so its later rings can be smaller. */
static uint64_t later_size(const struct plan *plan, uint64_t size)
{
	return plan_is_exact(plan) ? size / 4 : size;
}

static bool is_large_enough(const struct plan *plan, const struct dump_level *level, uint64_t size)
{
	struct plan variant = plan_on_level(plan, level);
	bool rate_known = plan->attrs[ROLE_SAMPLES].freq || event_is_clock(&plan->event);
	uint64_t least = plan_is_exact(plan) ? MIN_HOLD_OCCURRENCES : MIN_HOLD_SAMPLES;

	if (later_size(plan, size) < least * plan_sample_size(&variant, USUAL_FRAMES))
		return false;
	return level->slowdown > 1 || !rate_known || size >= bytes_in(&variant, MIN_HOLD_TIME);
}

static struct dump_levels dump_levels_for(const struct ring_groups *groups, const uint64_t *sizes)
{
	struct dump_levels dump_levels = ring_groups_dump_levels(groups);

	for (unsigned int i = 0; i < groups->count; i++) {
		const struct plan *plan = groups->list[i].plans;

		while (dump_levels.count > 1 && plan_grows(plan) &&
		       !is_large_enough(plan, &dump_levels.levels[dump_levels.count - 1],
					sizes[1 + i]))
			dump_levels.count--;
	}
	return dump_levels;
}

static uint64_t tick_length(void)
{
	struct timespec resolution;

	clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
	return resolution.tv_nsec;
}

static struct ring_reader reader_for(const struct cpu_ring *ring, const struct plan *plan)
{
	const struct perf_event_attr *attr = &plan->attrs[ring->role];
	const struct ring_group *group = ring->group;
	struct ring_reader reader = {
		.layout = decode_layout(attr, plan->machine->max_stack),
		.losses = { .interval = plan_interval(plan), .tick = tick_length() },
		.ticks = { .tick = plan_interval(plan),
			   .weighs_time = event_is_clock(&plan->event),
			   .timers = plan_timer_count(plan) },
		.loss = group ? RECORD_LOST_SAMPLES : RECORD_LOST_TRACKING,
		.cpu = ring->cpu->number,
	};

	if (!group)
		return reader;
	if (plan_has_leaf_level(plan))
		decode_allow_dump(&reader.layout);
	reader.event = group->count == 1 ? plan->index : EVENT_ANY;
	reader.demux = group->demux.size ? &group->demux : NULL;
	reader.counts_once = plan_is_exact(plan);
	for (unsigned int i = 0; i < group->count; i++)
		reader.tells_gaps |= plan_ends_calls(&group->plans[i]) ||
				     plan_begins_function_calls(&group->plans[i]);
	reader.losses.by_event = group->count > 1 && attr->read_format & PERF_FORMAT_LOST;
	/* The samples of a later level do not count until cpu_rings_set_level() selects it. */
	reader.until = ring->dump_size > attr->sample_stack_user;
	return reader;
}

static const struct plan *plan_of(const struct cpu_rings *rings, const struct cpu_ring *ring)
{
	return ring->group ? ring->group->plans : rings->plan;
}

int cpu_rings_open_late(struct cpu_rings *rings, unsigned int index)
{
	struct cpu_ring *ring = &rings->list[index];
	const struct kernel *kernel = rings->plan->machine->kernel;
	struct perf_event_attr attr = plan_ring_attr(plan_of(rings, ring), ring->size);
	int fd = kernel->open(kernel->context, &attr, 0, ring->cpu->number, 0);
	int code;

	if (fd < 0)
		return -fd;
	code = -ring_map(&rings->readers[index].ring, kernel, fd, ring->size);
	if (code)
		kernel->close(kernel->context, fd);
	else
		ring->fd = fd;
	return code;
}

/* Returns 0 or an errno. */
static int add_ring(struct cpu_rings *rings, struct cpu_ring ring, uint64_t size)
{
	unsigned int index = rings->count++;

	ring.size = size;
	ring.fd = -1;
	rings->list[index] = ring;
	rings->readers[index] = reader_for(&ring, plan_of(rings, &ring));
	return ring.cpu < machine_end(rings->plan->machine) ? cpu_rings_open_late(rings, index) : 0;
}

static int add_ring_group(struct cpu_rings *rings, const struct ring_group *group,
			  const struct cpu *cpu, uint64_t size)
{
	struct cpu_ring ring = { .cpu = cpu, .role = ROLE_SAMPLES, .group = group };
	int code = 0;

	if (!plan_is_exact(group->plans) || !plan_grows(group->plans))
		return add_ring(rings, ring, size);
	for (unsigned int level = 0; level < rings->dump_levels.count && !code; level++) {
		ring.dump_size = rings->dump_levels.levels[level].dump_size;
		code = add_ring(rings, ring, level ? later_size(group->plans, size) : size);
	}
	return code;
}

static int add_cpu_rings(struct cpu_rings *rings, const uint64_t *sizes)
{
	const struct machine *machine = rings->plan->machine;
	const struct ring_groups *groups = rings->groups;
	const struct cpu *end = plan_cpus_end(rings->plan);
	int code = 0;

	rings->dump_levels = dump_levels_for(groups, sizes);
	for (const struct cpu *cpu = machine->cpus; cpu < end; cpu++)
		if (!code && !rings->plan->on_demand)
			code = add_ring(rings, (struct cpu_ring){ cpu, .role = ROLE_TRACKING },
					sizes[0]);
	for (unsigned int i = 0; i < groups->count; i++)
		for (const struct cpu *cpu = machine->cpus; cpu < end; cpu++)
			if (!code && plan_covers(groups->list[i].plans, cpu))
				code = add_ring_group(rings, &groups->list[i], cpu, sizes[1 + i]);
	return code;
}

static void remove_cpu_rings(struct cpu_rings *rings)
{
	while (rings->count) {
		const struct kernel *kernel = rings->plan->machine->kernel;
		unsigned int last = --rings->count;

		ring_unmap(&rings->readers[last].ring, kernel);
		if (rings->list[last].fd >= 0)
			kernel->close(kernel->context, rings->list[last].fd);
	}
}

/* Halves the largest rings of those that can still shrink. */
static bool shrink(const struct ring_groups *groups, uint64_t *sizes)
{
	uint64_t *largest = NULL;

	for (unsigned int i = 0; i <= groups->count; i++)
		if (sizes[i] > least_size(groups, i) && (!largest || sizes[i] > *largest))
			largest = &sizes[i];
	if (largest)
		*largest /= 2;
	return largest;
}

static bool map_rings(struct cpu_rings *rings, uint64_t *sizes, GError **error)
{
	for (int code; (code = add_cpu_rings(rings, sizes));) {
		remove_cpu_rings(rings);
		if (code != EPERM && code != ENOMEM)
			return try_open_explain(rings->plan, code, error);
		if (!shrink(rings->groups, sizes))
			return errno_error(error, code,
					   "cannot lock memory for even the smallest rings; raise "
					   "`ulimit -l` or kernel.perf_event_mlock_kb, or stop "
					   "other profilers");
	}
	return true;
}

static bool choose_sizes(const struct ring_groups *groups, uint64_t *sizes, GError **error)
{
	const struct plan *first = ring_groups_first_plan(groups);
	uint64_t given = first->settings->event.ring_size;

	if (!first->on_demand)
		sizes[0] =
			first->attrs[ROLE_TRACKING].mmap_data ? DATA_TRACKING_SIZE : TRACKING_SIZE;
	for (unsigned int i = 1; i <= groups->count; i++) {
		sizes[i] = given ?: default_size(groups, groups->list[i - 1].plans);
		if (sizes[i] >= least_size(groups, i))
			continue;
		return option_error(error,
				    "a ring of %" PRIu64
				    " KiB cannot hold one sample; give -m %" PRIu64 "K or more",
				    sizes[i] / KIB, least_size(groups, i) / KIB);
	}
	return true;
}

static void report_sizes(const struct cpu_rings *rings, const uint64_t *wanted,
			 const uint64_t *sizes)
{
	struct dump_levels whole = ring_groups_dump_levels(rings->groups);
	bool given = rings->plan->settings->event.ring_size;
	uint64_t total = 0;

	for (unsigned int i = 1; i <= rings->groups->count; i++) {
		total += sizes[i];
		if (sizes[i] < wanted[i])
			g_log(G_LOG_DOMAIN, given ? G_LOG_LEVEL_MESSAGE : G_LOG_LEVEL_INFO,
			      "cannot lock rings of %" PRIu64
			      " KiB (see `ulimit -l`); using %" PRIu64 " KiB",
			      wanted[i] / KIB, sizes[i] / KIB);
	}
	if (rings->plan->on_demand)
		g_info("rings: %" PRIu64 " KiB a CPU for stacks", total / KIB);
	else
		g_info("rings: %" PRIu64 " KiB a CPU for samples, %" PRIu64 " KiB for tracking",
		       total / KIB, sizes[0] / KIB);
	while (whole.count-- > rings->dump_levels.count)
		g_info("the rings are too small for a dump of %u bytes",
		       whole.levels[whole.count].dump_size);
}

bool cpu_rings_open(struct cpu_rings *rings, const struct ring_groups *groups,
		    struct ring_reader *readers, GError **error)
{
	g_autofree uint64_t *wanted = g_new0(uint64_t, 1 + groups->count);
	g_autofree uint64_t *sizes = NULL;

	*rings = (struct cpu_rings){
		.groups = groups,
		.plan = ring_groups_first_plan(groups),
		.list = g_new0(struct cpu_ring,
			       cpu_rings_max_count(ring_groups_first_plan(groups)->machine,
						   groups->count)),
		.readers = readers,
	};
	if (!choose_sizes(groups, wanted, error))
		return false;
	sizes = g_memdup2(wanted, (1 + groups->count) * sizeof(*wanted));
	if (!map_rings(rings, sizes, error))
		return false;
	report_sizes(rings, wanted, sizes);
	return true;
}

static void set_counting(struct ring_reader *reader, bool on, uint64_t time)
{
	if (on && reader->until) {
		reader->from = time;
		reader->until = 0;
	} else if (!on && !reader->until) {
		reader->until = time;
	}
}

void cpu_rings_set_level(struct cpu_rings *rings, const struct dump_level *level, uint64_t time)
{
	for (unsigned int i = 0; i < rings->count; i++) {
		const struct cpu_ring *ring = &rings->list[i];
		struct ring_reader *reader = &rings->readers[i];
		struct plan variant;

		if (!ring->group)
			continue;
		variant = plan_on_level(ring->group->plans, level);
		reader->losses.interval = plan_interval(&variant);
		tick_counter_change(&reader->ticks, plan_interval(&variant), time);
		set_counting(reader, cpu_ring_serves(ring, level), time);
	}
}

void cpu_rings_switch(struct cpu_rings *from, struct cpu_rings *to, uint64_t time)
{
	for (unsigned int i = 0; i < from->count; i++)
		if (!from->list[i].group || !plan_is_auxiliary(from->list[i].group->plans))
			from->readers[i].until = time;
	for (unsigned int i = 0; i < to->count; i++) {
		size_t group = to->list[i].group - to->groups->list;

		to->readers[i].from = time;
		to->readers[i].ticks.tick = plan_interval(from->groups->list[group].plans);
	}
}

void cpu_rings_close(struct cpu_rings *rings)
{
	remove_cpu_rings(rings);
	g_clear_pointer(&rings->list, g_free);
}
