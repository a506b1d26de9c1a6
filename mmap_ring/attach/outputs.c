#include "mmap_ring/attach/outputs.h"

#include <inttypes.h>
#include <time.h>
#include <unistd.h>

#include "config/values/value.h"
#include "mmap_ring/plan/timers.h"
#include "mmap_ring/plan/trial.h"
#include "mmap_ring/sampled_event.h"

#define KIB UINT64_C(1024)
#define MIB (1024 * KIB)

#define TRACKING_SIZE (256 * KIB)
#define DATA_TRACKING_SIZE MIB /* with the mappings of data too */
#define MIN_DEFAULT_SIZE (256 * KIB)
#define MAX_DEFAULT_SIZE (16 * MIB)
#define MAX_DEFAULT_TOTAL (128 * MIB)

/* How long a ring should last if nobody reads it, and how deep a stack to reckon with. */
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

static uint64_t default_size(const struct lanes *lanes, const struct plan *plan)
{
	struct ladder ladder = lanes_ladder(lanes);
	struct plan top = plan_on_rung(plan, &ladder.rungs[ladder.count - 1]);
	uint64_t bytes = MAX(bytes_in(plan, HOLD_TIME), bytes_in(&top, HOLD_TIME));
	uint64_t size = ring_size_for(CLAMP(bytes, MIN_DEFAULT_SIZE, MAX_DEFAULT_SIZE));
	uint64_t rings = (uint64_t)plan->machine->sampled_count * lanes->count;

	while (size > MIN_DEFAULT_SIZE && size * rings > MAX_DEFAULT_TOTAL)
		size /= 2;
	return size;
}

unsigned int outputs_most(const struct machine *machine, unsigned int lanes)
{
	return (1 + lanes * LADDER_MAX_RUNGS) * machine->possible_count;
}

uint64_t outputs_most_bytes(const struct machine *machine)
{
	return MIN(MAX_DEFAULT_SIZE * machine->sampled_count, MAX_DEFAULT_TOTAL) +
	       TRACKING_SIZE * machine->cpu_count;
}

/*
 * The kernel never fills a ring to the last byte, and may put a LOST record before a sample. A
 * list of sizes has that for tracking first, then that of each lane.
 */
static uint64_t least_size(const struct lanes *lanes, unsigned int index)
{
	if (!index)
		return ring_size_for(MIN_TRACKING_SIZE);
	return ring_size_for(plan_sample_size(lanes->list[index - 1].plans, UINT32_MAX) + 64);
}

/* An exact lane climbs only while its events are rare, so its later rings can be smaller. */
static uint64_t later_size(const struct plan *plan, uint64_t size)
{
	return plan_is_exact(plan) ? size / 4 : size;
}

static bool carries(const struct plan *plan, const struct rung *rung, uint64_t size)
{
	struct plan twin = plan_on_rung(plan, rung);
	bool rate_known = plan->attrs[ROLE_SAMPLES].freq || event_is_clock(&plan->event);
	uint64_t least = plan_is_exact(plan) ? MIN_HOLD_OCCURRENCES : MIN_HOLD_SAMPLES;

	if (later_size(plan, size) < least * plan_sample_size(&twin, USUAL_FRAMES))
		return false;
	return rung->slowdown > 1 || !rate_known || size >= bytes_in(&twin, MIN_HOLD_TIME);
}

static struct ladder ladder_for(const struct lanes *lanes, const uint64_t *sizes)
{
	struct ladder ladder = lanes_ladder(lanes);

	for (unsigned int i = 0; i < lanes->count; i++) {
		const struct plan *plan = lanes->list[i].plans;

		while (ladder.count > 1 && plan_grows(plan) &&
		       !carries(plan, &ladder.rungs[ladder.count - 1], sizes[1 + i]))
			ladder.count--;
	}
	return ladder;
}

static uint64_t tick_length(void)
{
	struct timespec resolution;

	clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
	return resolution.tv_nsec;
}

static struct source source_for(const struct output *output, const struct plan *plan)
{
	const struct perf_event_attr *attr = &plan->attrs[output->role];
	const struct lane *lane = output->lane;
	struct source source = {
		.layout = decode_layout(attr, plan->machine->max_stack),
		.losses = { .interval = plan_interval(plan), .tick = tick_length() },
		.pace = { .tick = plan_interval(plan),
			  .weighs_time = event_is_clock(&plan->event),
			  .timers = timers_count(plan) },
		.loss = lane ? RECORD_LOST_SAMPLES : RECORD_LOST_TRACKING,
		.cpu = output->cpu->number,
	};

	if (!lane)
		return source;
	source.event = lane->count == 1 ? plan->index : EVENT_ANY;
	source.roll = lane->roll.size ? &lane->roll : NULL;
	source.counts_once = plan_is_exact(plan);
	source.losses.by_event = lane->count > 1 && attr->read_format & PERF_FORMAT_LOST;
	/* A later rung is off duty until it is expected. */
	source.until = output->dump_size > attr->sample_stack_user;
	return source;
}

static const struct plan *plan_of(const struct outputs *outputs, const struct output *output)
{
	return output->lane ? output->lane->plans : outputs->plan;
}

int outputs_wake(struct outputs *outputs, unsigned int index)
{
	struct output *output = &outputs->list[index];
	const struct kernel *kernel = outputs->plan->machine->kernel;
	struct perf_event_attr attr = plan_ring_attr(plan_of(outputs, output), output->size);
	int fd = kernel->open(kernel->context, &attr, 0, output->cpu->number, 0);
	int code;

	if (fd < 0)
		return -fd;
	code = -ring_map(&outputs->sources[index].ring, kernel, fd, output->size);
	if (code)
		kernel->close(kernel->context, fd);
	else
		output->fd = fd;
	return code;
}

/* Returns 0 or an errno. */
static int add_output(struct outputs *outputs, struct output output, uint64_t size)
{
	unsigned int index = outputs->count++;

	output.size = size;
	output.fd = -1;
	outputs->list[index] = output;
	outputs->sources[index] = source_for(&output, plan_of(outputs, &output));
	return output.cpu < machine_end(outputs->plan->machine) ? outputs_wake(outputs, index) : 0;
}

static int add_lane(struct outputs *outputs, const struct lane *lane, const struct cpu *cpu,
		    uint64_t size)
{
	struct output output = { .cpu = cpu, .role = ROLE_SAMPLES, .lane = lane };
	int code = 0;

	if (!plan_is_exact(lane->plans) || !plan_grows(lane->plans))
		return add_output(outputs, output, size);
	for (unsigned int rung = 0; rung < outputs->ladder.count && !code; rung++) {
		output.dump_size = outputs->ladder.rungs[rung].dump_size;
		code = add_output(outputs, output, rung ? later_size(lane->plans, size) : size);
	}
	return code;
}

static int add_outputs(struct outputs *outputs, const uint64_t *sizes)
{
	const struct machine *machine = outputs->plan->machine;
	const struct lanes *lanes = outputs->lanes;
	const struct cpu *end = plan_cpus_end(outputs->plan);
	int code = 0;

	outputs->ladder = ladder_for(lanes, sizes);
	for (const struct cpu *cpu = machine->cpus; cpu < end; cpu++)
		if (!code && !outputs->plan->standby)
			code = add_output(outputs, (struct output){ cpu, .role = ROLE_TRACKING },
					  sizes[0]);
	for (unsigned int i = 0; i < lanes->count; i++)
		for (const struct cpu *cpu = machine->cpus; cpu < end; cpu++)
			if (!code && plan_covers(lanes->list[i].plans, cpu))
				code = add_lane(outputs, &lanes->list[i], cpu, sizes[1 + i]);
	return code;
}

static void remove_outputs(struct outputs *outputs)
{
	while (outputs->count) {
		const struct kernel *kernel = outputs->plan->machine->kernel;
		unsigned int last = --outputs->count;

		ring_unmap(&outputs->sources[last].ring, kernel);
		if (outputs->list[last].fd >= 0)
			kernel->close(kernel->context, outputs->list[last].fd);
	}
}

/* Halves the largest rings of those that can still shrink. */
static bool shrink(const struct lanes *lanes, uint64_t *sizes)
{
	uint64_t *largest = NULL;

	for (unsigned int i = 0; i <= lanes->count; i++)
		if (sizes[i] > least_size(lanes, i) && (!largest || sizes[i] > *largest))
			largest = &sizes[i];
	if (largest)
		*largest /= 2;
	return largest;
}

static bool map_rings(struct outputs *outputs, uint64_t *sizes, GError **error)
{
	for (int code; (code = add_outputs(outputs, sizes));) {
		remove_outputs(outputs);
		if (code != EPERM && code != ENOMEM)
			return trial_explain(outputs->plan, code, error);
		if (!shrink(outputs->lanes, sizes))
			return kernel_fail(error, code,
					   "cannot lock memory for even the smallest rings; raise "
					   "`ulimit -l` or kernel.perf_event_mlock_kb, or stop "
					   "other profilers");
	}
	return true;
}

static bool choose_sizes(const struct lanes *lanes, uint64_t *sizes, GError **error)
{
	const struct plan *lead = lanes_lead(lanes);
	uint64_t given = lead->settings->event.ring_size;

	if (!lead->standby)
		sizes[0] =
			lead->attrs[ROLE_TRACKING].mmap_data ? DATA_TRACKING_SIZE : TRACKING_SIZE;
	for (unsigned int i = 1; i <= lanes->count; i++) {
		sizes[i] = given ?: default_size(lanes, lanes->list[i - 1].plans);
		if (sizes[i] >= least_size(lanes, i))
			continue;
		return value_refuse(error,
				    "a ring of %" PRIu64
				    " KiB cannot hold one sample; give -m %" PRIu64 "K or more",
				    sizes[i] / KIB, least_size(lanes, i) / KIB);
	}
	return true;
}

static void tell_of_sizes(const struct outputs *outputs, const uint64_t *wanted,
			  const uint64_t *sizes)
{
	struct ladder whole = lanes_ladder(outputs->lanes);
	bool given = outputs->plan->settings->event.ring_size;
	uint64_t total = 0;

	for (unsigned int i = 1; i <= outputs->lanes->count; i++) {
		total += sizes[i];
		if (sizes[i] < wanted[i])
			g_log(G_LOG_DOMAIN, given ? G_LOG_LEVEL_MESSAGE : G_LOG_LEVEL_INFO,
			      "cannot lock rings of %" PRIu64
			      " KiB (see `ulimit -l`); using %" PRIu64 " KiB",
			      wanted[i] / KIB, sizes[i] / KIB);
	}
	if (outputs->plan->standby)
		g_info("rings: %" PRIu64 " KiB a CPU for stacks", total / KIB);
	else
		g_info("rings: %" PRIu64 " KiB a CPU for samples, %" PRIu64 " KiB for tracking",
		       total / KIB, sizes[0] / KIB);
	while (whole.count-- > outputs->ladder.count)
		g_info("the rings are too small for a dump of %u bytes",
		       whole.rungs[whole.count].dump_size);
}

bool outputs_open(struct outputs *outputs, const struct lanes *lanes, struct source *sources,
		  GError **error)
{
	g_autofree uint64_t *wanted = g_new0(uint64_t, 1 + lanes->count);
	g_autofree uint64_t *sizes = NULL;

	*outputs = (struct outputs){
		.lanes = lanes,
		.plan = lanes_lead(lanes),
		.list = g_new0(struct output,
			       outputs_most(lanes_lead(lanes)->machine, lanes->count)),
		.sources = sources,
	};
	if (!choose_sizes(lanes, wanted, error))
		return false;
	sizes = g_memdup2(wanted, (1 + lanes->count) * sizeof(*wanted));
	if (!map_rings(outputs, sizes, error))
		return false;
	tell_of_sizes(outputs, wanted, sizes);
	return true;
}

static void change_duty(struct source *source, bool on, uint64_t time)
{
	if (on && source->until) {
		source->from = time;
		source->until = 0;
	} else if (!on && !source->until) {
		source->until = time;
	}
}

void outputs_expect(struct outputs *outputs, const struct rung *rung, uint64_t time)
{
	for (unsigned int i = 0; i < outputs->count; i++) {
		const struct output *output = &outputs->list[i];
		struct source *source = &outputs->sources[i];
		struct plan twin;

		if (!output->lane)
			continue;
		twin = plan_on_rung(output->lane->plans, rung);
		source->losses.interval = plan_interval(&twin);
		pace_change(&source->pace, plan_interval(&twin), time);
		change_duty(source, output_serves(output, rung), time);
	}
}

void outputs_hand_over(struct outputs *from, struct outputs *to, uint64_t time)
{
	for (unsigned int i = 0; i < from->count; i++)
		if (!from->list[i].lane || !plan_is_escort(from->list[i].lane->plans))
			from->sources[i].until = time;
	for (unsigned int i = 0; i < to->count; i++) {
		size_t lane = to->list[i].lane - to->lanes->list;

		to->sources[i].from = time;
		to->sources[i].pace.tick = plan_interval(from->lanes->list[lane].plans);
	}
}

void outputs_close(struct outputs *outputs)
{
	remove_outputs(outputs);
	g_clear_pointer(&outputs->list, g_free);
}
