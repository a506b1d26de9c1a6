#include "live/wait/sleepers.h"

#include "config/ids.h"
#include "live/collect/collector.h"
#include "live/wait/idling.h"
#include "live/wait/muster.h"
#include "live/wait/waits.h"
#include "mmap_ring/arch.h"

#define FIRST_SLICE_PATIENCE (3 * NSEC_PER_SEC)
#define STACK_ROOM (64 << 10)

struct sleepers {
	struct collector *collector;
	const char *cgroup_mount;
	struct open_slice *held;
	struct muster *for_waits;
	struct idling *idling; /* NULL where the user has chosen the tasks */
	struct muster *for_idling;
};

/* A thread of -t is looked for in each process, and found in its own. */
static GArray *list_targets(const struct target_settings *target, const GArray *processes)
{
	GArray *threads = g_array_new(false, false, sizeof(struct thread_id));

	for (size_t i = 0; i < processes->len; i++) {
		struct thread_id id = { g_array_index(processes, pid_t, i), 0 };

		if (!target->tids || ids_have(target->pids, id.pid)) {
			g_array_append_val(threads, id);
			continue;
		}
		for (size_t j = 0; j < target->tids->len; j++) {
			id.tid = g_array_index(target->tids, pid_t, j);
			g_array_append_val(threads, id);
		}
	}
	return threads;
}

static struct muster *muster_for_waits(const struct sleepers *sleepers, GArray *threads)
{
	const struct collector *collector = sleepers->collector;
	bool user_stacks = !collector->flat && collector->settings->stacks.method == STACKS_DWARF;

	return muster_start(collector->requests, threads, user_stacks ? STACK_ROOM : WAIT_DUMP_SIZE,
			    sleepers->cgroup_mount);
}

struct sleepers *sleepers_new(struct collector *collector, const struct sampler *sampler)
{
	const struct target_settings *target = &collector->settings->target;
	const GArray *processes = sampler_processes(sampler);
	struct sleepers *sleepers = g_new0(struct sleepers, 1);
	bool chosen = target->pids || target->tids;

	sleepers->collector = collector;
	sleepers->cgroup_mount = sampler_describe(sampler)->cgroup_mount;
	/* A command that is the target has no past. */
	if (target->command && !chosen && !target->has_uid && !target->cgroup &&
	    !target->whole_system && !target->cpus)
		return sleepers;
	sleepers->idling = chosen ? NULL : idling_new();
	sleepers->held = collector->open;
	sleepers->held->parked++;
	sleepers->for_waits =
		muster_for_waits(sleepers, processes ? list_targets(target, processes) : NULL);
	return sleepers;
}

void sleepers_free(struct sleepers *sleepers)
{
	if (!sleepers)
		return;
	muster_abandon(sleepers->for_idling);
	muster_abandon(sleepers->for_waits);
	idling_free(sleepers->idling);
	g_free(sleepers);
}

void sleepers_follow(struct sleepers *sleepers, const struct record *record)
{
	if (sleepers->idling)
		idling_follow(sleepers->idling, record);
}

static void adopt(struct collector *collector, const struct sleeper *sleeper)
{
	uint64_t kernel[SLEEPER_FRAMES_MAX] = {}, registers[64] = {};
	uint32_t depth = 0;

	for (; sleeper->kernel[depth]; depth++)
		kernel[depth] =
			kernel_watch_quote(collector->intake.kernel, sleeper->kernel[depth]);
	arch_make_registers(sleeper->sp, sleeper->pc, registers);
	waits_adopt(collector->waits, &(struct record){
		.kind = RECORD_SAMPLE,
		.time = sleeper->began,
		.pid = sleeper->pid,
		.tid = sleeper->tid,
		.cpu = sleeper->cpu,
		.sample = {
			.ip = depth ? kernel[0] : sleeper->pc,
			.mode = depth || !sleeper->pc ? SAMPLE_KERNEL : SAMPLE_USER,
			.cgroup = sleeper->cgroup,
			.kernel_chain = { kernel, depth },
			.user_chain = { &sleeper->pc, 1 },
			.partial = true,
			.registers = sleeper->stack ? registers : NULL,
			.stack = sleeper->stack,
			.stack_size = sleeper->stack_size,
		},
	});
}

static void take_found(struct sleepers *sleepers, struct muster **muster, uint64_t time)
{
	struct sleeper *sleeper;

	while (*muster && (sleeper = muster_take(*muster, time))) {
		if (muster == &sleepers->for_waits)
			adopt(sleepers->collector, sleeper);
		if (sleepers->idling)
			idling_note(sleepers->idling, sleeper);
		sleeper_free(sleeper);
	}
	if (*muster && muster_is_over(*muster))
		g_clear_pointer(muster, muster_abandon);
}

void sleepers_step(struct sleepers *sleepers, uint64_t time)
{
	struct collector *collector = sleepers->collector;
	GArray *threads;
	bool overdue;

	/* Past the end no record is followed, so none could prove a reading false. */
	time = MIN(time, collector->schedule.end);
	overdue = time >=
		  MIN(collector->schedule.start + FIRST_SLICE_PATIENCE, collector->schedule.end);
	/* A stack is unwound only once, so it waits for the mappings of the first sweep. */
	if (overdue || !sleepers->held || !collector->requests->sweeping)
		take_found(sleepers, &sleepers->for_waits, time);
	take_found(sleepers, &sleepers->for_idling, time);
	if (!sleepers->for_waits || overdue)
		sleepers_give_up(sleepers);
	if (!sleepers->for_waits && (threads = waits_take_questions(collector->waits)))
		sleepers->for_waits = muster_for_waits(sleepers, threads);
	if (sleepers->idling && !sleepers->for_idling &&
	    (threads = idling_take_questions(sleepers->idling, time)))
		sleepers->for_idling = muster_start(collector->requests, threads, 0, NULL);
}

void sleepers_give_up(struct sleepers *sleepers)
{
	if (!sleepers->held)
		return;
	if (sleepers->for_waits)
		g_message(
			"not all threads had been read from /proc in time, so the first seconds lack some that were already asleep");
	sleepers->held->parked--;
	sleepers->held = NULL;
}

void sleepers_mark(struct sleepers *sleepers, struct slice *slice)
{
	if (sleepers->idling)
		idling_mark(sleepers->idling, slice);
}
