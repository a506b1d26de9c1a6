#include "mmap_ring/attach/outputs.h"

#include <inttypes.h>
#include <time.h>
#include <unistd.h>

#include "mmap_ring/plan/trial.h"

#define KIB UINT64_C(1024)
#define MIB (1024 * KIB)

#define TRACKING_SIZE (256 * KIB)
#define MIN_DEFAULT_SIZE (256 * KIB)
#define MAX_DEFAULT_SIZE (16 * MIB)
#define MAX_DEFAULT_TOTAL (128 * MIB)

/* How long a ring should last if nobody reads it, and how deep a stack to reckon with. */
#define HOLD_TIME (400 * NSEC_PER_MSEC)
#define USUAL_FRAMES 48

/* The least that a ring must hold of a larger dump. */
#define MIN_HOLD_SAMPLES 4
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

static uint64_t default_size(const struct plan *plan)
{
	struct ladder ladder = plan_ladder(plan);
	struct plan top = plan_on_rung(plan, &ladder.rungs[ladder.count - 1]);
	uint64_t bytes = MAX(bytes_in(plan, HOLD_TIME), bytes_in(&top, HOLD_TIME));
	uint64_t size = ring_size_for(CLAMP(bytes, MIN_DEFAULT_SIZE, MAX_DEFAULT_SIZE));

	while (size > MIN_DEFAULT_SIZE && size * plan->machine->sampled_count > MAX_DEFAULT_TOTAL)
		size /= 2;
	return size;
}

uint64_t outputs_most_bytes(const struct machine *machine)
{
	return MIN(MAX_DEFAULT_SIZE * machine->sampled_count, MAX_DEFAULT_TOTAL) +
	       TRACKING_SIZE * machine->cpu_count;
}

/* The kernel never fills a ring to the last byte, and may put a LOST record before a sample. */
static uint64_t least_size(const struct plan *plan, enum role role)
{
	if (role == ROLE_TRACKING)
		return ring_size_for(MIN_TRACKING_SIZE);
	return ring_size_for(plan_sample_size(plan, UINT32_MAX) + 64);
}

static bool carries(const struct plan *plan, const struct rung *rung, uint64_t size)
{
	struct plan twin = plan_on_rung(plan, rung);
	bool rate_known = rung->frequency || event_is_clock(&plan->event);

	if (size < MIN_HOLD_SAMPLES * plan_sample_size(&twin, USUAL_FRAMES))
		return false;
	return rung->slowdown > 1 || !rate_known || size >= bytes_in(&twin, MIN_HOLD_TIME);
}

static struct ladder ladder_for(const struct plan *plan, uint64_t size)
{
	struct ladder ladder = plan_ladder(plan);

	while (ladder.count > 1 && !carries(plan, &ladder.rungs[ladder.count - 1], size)) {
		ladder.count--;
		g_info("the rings are too small for a dump of %u bytes",
		       ladder.rungs[ladder.count].dump_size);
	}
	return ladder;
}

static uint64_t tick_length(void)
{
	struct timespec resolution;

	clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
	return resolution.tv_nsec;
}

/* Returns 0 or an errno. */
static int add_output(struct outputs *outputs, const struct cpu *cpu, enum role role, uint64_t size)
{
	const struct plan *plan = outputs->plan;
	const struct kernel *kernel = plan->machine->kernel;
	struct perf_event_attr attr = plan_ring_attr(plan, size);
	struct source *source = &outputs->sources[outputs->count];
	int fd = kernel->open(kernel->context, &attr, 0, cpu->number, 0);

	if (fd < 0)
		return -fd;
	outputs->list[outputs->count++] = (struct output){ cpu, role, fd };
	*source = (struct source){
		.layout = decode_layout(&plan->attrs[role], plan->machine->max_stack),
		.losses = { .interval = plan_interval(plan), .tick = tick_length() },
		.pace = { .tick = plan_interval(plan),
			  .weighs_time = event_is_clock(&plan->event) },
		.loss = role == ROLE_SAMPLES ? RECORD_LOST_SAMPLES : RECORD_LOST_TRACKING,
		.cpu = cpu->number,
	};
	return -ring_map(&source->ring, kernel, fd, size);
}

static int add_outputs(struct outputs *outputs, const uint64_t *sizes)
{
	const struct machine *machine = outputs->plan->machine;
	int code = 0;

	for (enum role role = 0; role < ROLE_COUNT; role++)
		for (const struct cpu *cpu = machine->cpus; cpu < machine_end(machine); cpu++)
			if (!code &&
			    (role == ROLE_TRACKING ? !outputs->plan->standby : cpu->sampled))
				code = add_output(outputs, cpu, role, sizes[role]);
	return code;
}

static void remove_outputs(struct outputs *outputs)
{
	while (outputs->count) {
		const struct kernel *kernel = outputs->plan->machine->kernel;
		unsigned int last = --outputs->count;

		ring_unmap(&outputs->sources[last].ring, kernel);
		kernel->close(kernel->context, outputs->list[last].fd);
	}
}

/* Halves the rings of the role that has the larger ones, of those that can still shrink. */
static bool shrink(const struct plan *plan, uint64_t *sizes)
{
	uint64_t *largest = NULL;

	for (enum role role = 0; role < ROLE_COUNT; role++)
		if (sizes[role] > least_size(plan, role) && (!largest || sizes[role] > *largest))
			largest = &sizes[role];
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
		if (!shrink(outputs->plan, sizes))
			return kernel_fail(error, code,
					   "cannot lock memory for even the smallest rings; raise "
					   "`ulimit -l` or kernel.perf_event_mlock_kb, or stop "
					   "other profilers");
	}
	return true;
}

bool outputs_open(struct outputs *outputs, const struct plan *plan, struct source *sources,
		  GError **error)
{
	uint64_t given = plan->settings->event.ring_size;
	uint64_t wanted = given ?: default_size(plan);
	uint64_t sizes[ROLE_COUNT] = {
		[ROLE_TRACKING] = plan->standby ? 0 : TRACKING_SIZE,
		[ROLE_SAMPLES] = wanted,
	};

	*outputs = (struct outputs){
		.plan = plan,
		.list = g_new0(struct output, ROLE_COUNT * plan->machine->cpu_count),
		.sources = sources,
	};
	if (wanted < least_size(plan, ROLE_SAMPLES)) {
		g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE,
			    "a ring of %" PRIu64 " KiB cannot hold one sample; give -m %" PRIu64
			    "K or more",
			    wanted / KIB, least_size(plan, ROLE_SAMPLES) / KIB);
		return false;
	}
	if (!map_rings(outputs, sizes, error))
		return false;
	if (sizes[ROLE_SAMPLES] < wanted)
		g_log(G_LOG_DOMAIN, given ? G_LOG_LEVEL_MESSAGE : G_LOG_LEVEL_INFO,
		      "cannot lock rings of %" PRIu64 " KiB (see `ulimit -l`); using %" PRIu64
		      " KiB",
		      wanted / KIB, sizes[ROLE_SAMPLES] / KIB);
	if (plan->standby)
		g_info("rings: %" PRIu64 " KiB a CPU for stacks", sizes[ROLE_SAMPLES] / KIB);
	else
		g_info("rings: %" PRIu64 " KiB a CPU for samples, %" PRIu64 " KiB for tracking",
		       sizes[ROLE_SAMPLES] / KIB, sizes[ROLE_TRACKING] / KIB);
	outputs->ladder = ladder_for(plan, sizes[ROLE_SAMPLES]);
	return true;
}

void outputs_expect(struct outputs *outputs, const struct rung *rung, uint64_t time)
{
	struct plan twin = plan_on_rung(outputs->plan, rung);

	for (unsigned int i = 0; i < outputs->count; i++) {
		outputs->sources[i].losses.interval = plan_interval(&twin);
		pace_change(&outputs->sources[i].pace, plan_interval(&twin), time);
	}
}

void outputs_hand_over(struct outputs *from, struct outputs *to, uint64_t time)
{
	for (unsigned int i = 0; i < from->count; i++)
		from->sources[i].until = time;
	for (unsigned int i = 0; i < to->count; i++) {
		to->sources[i].from = time;
		to->sources[i].pace.tick = plan_interval(from->plan);
	}
}

void outputs_close(struct outputs *outputs)
{
	remove_outputs(outputs);
	g_clear_pointer(&outputs->list, g_free);
}
