#include "live/offcpu/blocked_at_start.h"

#include "config/base/id_list.h"
#include "live/collect/collector.h"
#include "live/offcpu/idle_classifier.h"
#include "live/offcpu/proc_scan.h"
#include "mmap_ring/sys/arch.h"

#define FIRST_SLICE_TIMEOUT (3 * NSEC_PER_SEC)
#define STACK_ROOM (64 << 10)

struct blocked_at_start {
	struct collector *collector;
	struct wait_tracker *waits;
	const char *cgroup_mount;
	struct open_slice *held;
	struct proc_scan *for_waits;
	struct idle_classifier *classifier; /* NULL where the user has chosen the tasks */
	struct proc_scan *for_idle;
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

static struct proc_scan *scan_for_waits(const struct blocked_at_start *blocked, GArray *threads)
{
	const struct collector *collector = blocked->collector;
	bool user_stacks = !collector->flat && collector->settings->stacks.method == STACKS_DWARF;

	return proc_scan_start(collector->requests, threads,
			       user_stacks ? STACK_ROOM : WAIT_DUMP_SIZE, blocked->cgroup_mount);
}

static void blocked_free(void *state)
{
	struct blocked_at_start *blocked = state;

	proc_scan_release(blocked->for_idle);
	proc_scan_release(blocked->for_waits);
	idle_classifier_free(blocked->classifier);
	g_free(blocked);
}

static const struct record *blocked_filter(void *state, const struct record *record)
{
	struct blocked_at_start *blocked = state;

	if (blocked->classifier)
		idle_classifier_follow(blocked->classifier, record);
	return record;
}

static void add_as_sample(const struct blocked_at_start *blocked,
			  const struct blocked_thread *thread)
{
	uint64_t kernel[BLOCKED_THREAD_FRAMES_MAX] = {}, registers[64] = {};
	uint32_t depth = 0;

	for (; thread->kernel[depth]; depth++)
		kernel[depth] = kernel_tracker_named_address(blocked->collector->pipeline.kernel,
							     thread->kernel[depth]);
	arch_make_registers(thread->sp, thread->pc, registers);
	waits_add_blocked(blocked->waits, &(struct record){
		.kind = RECORD_SAMPLE,
		.time = thread->began,
		.pid = thread->pid,
		.tid = thread->tid,
		.cpu = thread->cpu,
		.sample = {
			.ip = depth ? kernel[0] : thread->pc,
			.mode = depth || !thread->pc ? SAMPLE_KERNEL : SAMPLE_USER,
			.cgroup = thread->cgroup,
			.kernel_chain = { kernel, depth },
			.user_chain = { &thread->pc, 1 },
			.partial = true,
			.registers = thread->stack ? registers : NULL,
			.stack = thread->stack,
			.stack_size = thread->stack_size,
			.branches = thread->calls,
			.branch_count = thread->call_count,
			.bpf_output = thread->walk,
			.bpf_output_size = thread->walk ? sizeof(*thread->walk) + thread->walk->size : 0,
		},
	});
}

static void take_found(struct blocked_at_start *blocked, struct proc_scan **scan, uint64_t time)
{
	struct blocked_thread *thread;

	while (*scan && (thread = proc_scan_take(*scan, time))) {
		if (scan == &blocked->for_waits)
			add_as_sample(blocked, thread);
		if (blocked->classifier)
			idle_classifier_note(blocked->classifier, thread);
		blocked_thread_free(thread);
	}
	if (*scan && proc_scan_is_over(*scan))
		g_clear_pointer(scan, proc_scan_release);
}

static void release_first_slice(void *state)
{
	struct blocked_at_start *blocked = state;

	if (!blocked->held)
		return;
	if (blocked->for_waits)
		g_message(
			"not all threads had been read from /proc in time, so the first seconds lack some that were already asleep");
	blocked->held->parked--;
	blocked->held = NULL;
}

/* Takes in the threads that have been read, and asks for more. */
static void blocked_drained(void *state, uint64_t time)
{
	struct blocked_at_start *blocked = state;
	struct collector *collector = blocked->collector;
	GArray *threads;
	bool overdue;

	/* Past the end no record is handled, so none could show that a thread has woken. */
	time = MIN(time, collector->schedule.end);
	overdue = time >=
		  MIN(collector->schedule.start + FIRST_SLICE_TIMEOUT, collector->schedule.end);
	/* A stack is unwound only once, so it waits for the first reading of all mappings. */
	if (overdue || !blocked->held || !collector->requests->reading_many)
		take_found(blocked, &blocked->for_waits, time);
	take_found(blocked, &blocked->for_idle, time);
	if (!blocked->for_waits || overdue)
		release_first_slice(blocked);
	if (!blocked->for_waits && (threads = waits_take_wanted(blocked->waits)))
		blocked->for_waits = scan_for_waits(blocked, threads);
	if (blocked->classifier && !blocked->for_idle &&
	    (threads = idle_classifier_take_wanted(blocked->classifier, time)))
		blocked->for_idle = proc_scan_start(collector->requests, threads, 0, NULL);
}

static void mark_idle_waits(void *state, struct slice *slice)
{
	struct blocked_at_start *blocked = state;

	if (blocked->classifier)
		idle_classifier_mark(blocked->classifier, slice);
}

static const struct record_filter_ops filter_ops = {
	.filter = blocked_filter,
	.drained = blocked_drained,
	.seal_slice = mark_idle_waits,
	.finish = release_first_slice,
	.free = blocked_free,
};

void blocked_at_start_attach(struct collector *collector, struct wait_tracker *waits,
			     const struct sampler *sampler)
{
	const struct target_settings *target = &collector->settings->target;
	const GArray *processes = sampler_processes(sampler);
	struct blocked_at_start *blocked = g_new0(struct blocked_at_start, 1);
	bool chosen = target->pids || target->tids;

	blocked->collector = collector;
	blocked->waits = waits;
	blocked->cgroup_mount = sampler_describe(sampler)->cgroup_mount;
	collector_add_filter(collector, &filter_ops, blocked);
	/* If the only target is a command, no thread of it can be blocked yet. */
	if (target->command && !chosen && !target->has_uid && !target->cgroup &&
	    !target->whole_system && !target->cpus)
		return;
	blocked->classifier = chosen ? NULL : idle_classifier_new();
	blocked->held = collector->open;
	blocked->held->parked++;
	blocked->for_waits =
		scan_for_waits(blocked, processes ? list_targets(target, processes) : NULL);
}
