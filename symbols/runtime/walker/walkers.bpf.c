/*
 * The walkers as BPF programs. ktop_sample() is attached to events, and runs at each sample of any
 * process. For an interpreter it fills in the CPU's `struct walk`, and jumps to the language's
 * program, which is loaded only once that language has been seen. The kernel never nests these
 * programs on a CPU. mmap_ring/bpf/sample_program.c knows the maps by their names.
 */
#include <linux/bpf.h>
#include <linux/errno.h>

#include "symbols/runtime/walker/languages.h"

#define DROP_SAMPLE 0
#define KEEP_SAMPLE 1
#define RECORD_MARK UINT32_MAX
#define HINT_SLOTS 4096
#define PID_NAMESPACE_DEPTH 32
#define STEPS_PER_ROUND 64

/* The kernel lends its readers of memory only to programs whose licence suits the GPL. */
SEC("license") const char ktop_license[] = "Dual MIT/GPL";

/* The inode of ktop's pid namespace, or 0 for the initial one. */
const volatile uint32_t pid_namespace;

struct hint {
	uint64_t owner, value;
};

#define DEFINE_MAP(name, kind, entries, value_type)     \
	struct {                                        \
		__uint(type, BPF_MAP_TYPE_##kind);      \
		__uint(max_entries, entries);           \
		__uint(key_size, sizeof(uint32_t));     \
		__uint(value_size, sizeof(value_type)); \
	} name SEC(".maps")

DEFINE_MAP(ktop_processes, HASH, WALKER_MAX_PROCESSES, struct walker_process);
DEFINE_MAP(ktop_handlers, PROG_ARRAY, WALKER_LANGUAGES, int);
DEFINE_MAP(ktop_outputs, PERF_EVENT_ARRAY, 0, int); /* the loader sets its size */
DEFINE_MAP(ktop_output, PERCPU_ARRAY, 1, uint32_t); /* which of them is in the sample's ring */
DEFINE_MAP(ktop_walk, PERCPU_ARRAY, 1, struct walk);
DEFINE_MAP(ktop_hints, ARRAY, HINT_SLOTS, struct hint);

/* The members that are used of the kernel's types. libbpf finds their offsets in its BTF. */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct ns_common {
	unsigned int inum;
};

struct pid_namespace {
	struct ns_common ns;
};

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

struct thread_struct {
#ifdef WALK_X86_64
	unsigned long fsbase;
#else
	struct {
		unsigned long tp_value;
	} uw;
#endif
};

struct task_struct {
	struct task_struct *group_leader, *real_parent;
	int pid, tgid;
	uint64_t parent_exec_id, self_exec_id;
	struct pid *thread_pid;
	struct thread_struct thread;
};
#pragma clang attribute pop

#define READ_KERNEL(member)                                                \
	({                                                                 \
		typeof(member) value_;                                     \
		bpf_probe_read_kernel(&value_, sizeof(value_), &(member)); \
		value_;                                                    \
	})

#ifdef WALK_X86_64
/* The kernel's struct pt_regs, with which a program's context begins. */
struct context {
	uint64_t r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di, orig_ax;
	uint64_t ip, cs, flags, sp;
};

WALK_INLINE uint64_t thread_pointer(struct task_struct *task)
{
	return READ_KERNEL(task->thread.fsbase);
}

WALK_INLINE void take_registers(struct walk_thread *thread, const volatile struct context *from)
{
	if (!(from->cs & 3))
		return;

	const uint64_t regs[] = { from->ax,  from->dx,	from->cx,  from->bx, from->si,	from->di,
				  from->bp,  from->sp,	from->r8,  from->r9, from->r10, from->r11,
				  from->r12, from->r13, from->r14, from->r15 };

	__builtin_memcpy(thread->regs, regs, sizeof(regs));
	thread->ip = from->ip;
	thread->sp = from->sp;
}
#else
/* The kernel's struct user_pt_regs, with which a program's context begins. */
struct context {
	uint64_t regs[32]; /* the last is sp */
	uint64_t pc, pstate;
};

WALK_INLINE uint64_t thread_pointer(struct task_struct *task)
{
	return READ_KERNEL(task->thread.uw.tp_value);
}

WALK_INLINE void take_registers(struct walk_thread *thread, const volatile struct context *from)
{
	const uint64_t exception_level = 0xc;

	if (from->pstate & exception_level)
		return;
#pragma unroll
	for (int i = 0; i < 32; i++)
		thread->regs[i] = from->regs[i];
	thread->ip = from->pc;
	thread->sp = from->regs[31];
}
#endif

/*
 * A task's id in ktop's namespace, or 0. bpf_get_ns_current_pid_tgid() would fail for a task in a
 * namespace below it.
 */
WALK_INLINE uint32_t id_in_namespace(struct task_struct *task)
{
	struct pid *pid = READ_KERNEL(task->thread_pid);
	uint32_t level = READ_KERNEL(pid->level);
	struct upid *numbers = pid->numbers;

	for (uint32_t i = 1; i <= PID_NAMESPACE_DEPTH && i <= level; i++) {
		struct upid *number = numbers + i;
		struct pid_namespace *namespace = READ_KERNEL(number->ns);

		if (READ_KERNEL(namespace->ns.inum) == pid_namespace)
			return READ_KERNEL(number->nr);
	}
	return 0;
}

/*
 * A forked child may be gone before ktop hears of it. Its parent's entry fits it for as long as
 * neither has run exec, which is when the kernel advances self_exec_id.
 */
WALK_INLINE const struct walker_process *inherited_process(struct task_struct *task)
{
	uint64_t exec_id = READ_KERNEL(task->self_exec_id);
	struct task_struct *parent;
	uint32_t pid;

	if (exec_id != READ_KERNEL(task->parent_exec_id))
		return NULL;
	parent = READ_KERNEL(task->real_parent);
	if (exec_id != READ_KERNEL(parent->self_exec_id))
		return NULL;
	pid = pid_namespace ? id_in_namespace(READ_KERNEL(parent->group_leader))
			    : (uint32_t)READ_KERNEL(parent->tgid);
	return bpf_map_lookup_elem(&ktop_processes, &pid);
}

WALK_INLINE struct walk *current_walk(void)
{
	const uint32_t first = 0;

	return bpf_map_lookup_elem(&ktop_walk, &first);
}

/* Threads share the slots, and the last to use one owns it. */
WALK_INLINE struct hint *hint_slot(const struct walk *walk)
{
	const uint32_t slot = walk->thread.tid % HINT_SLOTS;

	return bpf_map_lookup_elem(&ktop_hints, &slot);
}

WALK_INLINE uint64_t hint_owner(const struct walk *walk)
{
	return walk_mix(walk_mix(0, walk->process.cookie), walk->thread.tid);
}

/* The start of the kernel's struct bpf_iter__task, and of its struct bpf_iter_meta. */
struct iteration {
	struct {
		struct seq_file *seq;
	} * meta;
	struct task_struct *task;
};

SEC("iter/task") int ktop_threads(struct iteration *iteration)
{
	struct task_struct *task = iteration->task;
	struct walker_thread thread;
	uint32_t pid;

	if (!task)
		return 0;
	pid = pid_namespace ? id_in_namespace(READ_KERNEL(task->group_leader))
			    : (uint32_t)READ_KERNEL(task->tgid);
	if (!bpf_map_lookup_elem(&ktop_processes, &pid))
		return 0;
	thread.tid = pid_namespace ? id_in_namespace(task) : (uint32_t)READ_KERNEL(task->pid);
	thread.pointer = thread_pointer(task);
	bpf_seq_write(iteration->meta->seq, &thread, sizeof(thread));
	return 0;
}

SEC("perf_event") int ktop_sample(struct context *context)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	uint64_t ids = bpf_get_current_pid_tgid();
	uint32_t pid = pid_namespace ? id_in_namespace(READ_KERNEL(task->group_leader)) : ids >> 32;
	const struct walker_process *process =
		bpf_map_lookup_elem(&ktop_processes, &pid) ?: inherited_process(task);
	struct walk *walk = process ? current_walk() : NULL;
	const struct hint *hint;

	if (!walk)
		return KEEP_SAMPLE;
	walk->process = *process;
	walk->thread = (struct walk_thread){};
	walk->thread.pid = pid;
	walk->thread.tid = pid_namespace ? id_in_namespace(task) : ids;
	walk->thread.pointer = thread_pointer(task);
	take_registers(&walk->thread, context);
	hint = hint_slot(walk);
	walk->hint = hint && hint->owner == hint_owner(walk) ? hint->value : 0;
	walk_reset(walk);

	bpf_tail_call(context, &ktop_handlers, walk->process.language);
	return KEEP_SAMPLE;
}

WALK_INLINE int finish_walk(void *context, enum walker_end end)
{
	struct walk *walk = current_walk();
	const uint32_t first = 0, *output = bpf_map_lookup_elem(&ktop_output, &first);
	struct hint *hint;
	uint64_t size;

	if (!walk || !output)
		return KEEP_SAMPLE;
	hint = hint_slot(walk);
	if (hint && walk->hint)
		*hint = (struct hint){ hint_owner(walk), walk->hint };

	walk_finish(walk, end);
	walk->mark = RECORD_MARK;
	size = sizeof(walk->record) + walk->record.size;
	WALK_OPAQUE(size);
	if (size > WALKER_MAX_RECORD)
		return KEEP_SAMPLE;

	/* The kernel has counted a record that did not fit, so its sample must not count again. */
	if (bpf_perf_event_output(context, &ktop_outputs, *output, &walk->mark,
				  sizeof(walk->mark) + size) == -ENOSPC)
		return DROP_SAMPLE;
	return KEEP_SAMPLE;
}

/* The verifier checks a global function once, but each turn of a loop. Hence two short loops. */
#define DEFINE_CALL(name, function)                                                \
	__noinline int name(void)                                                  \
	{                                                                          \
		struct walk *walk = current_walk();                                \
                                                                                   \
		return walk && !walk_is_spent(walk) ? function(walk) : WALKER_CUT; \
	}

#define DEFINE_LOOP(name, function, turns)                                                      \
	__noinline int name(void)                                                               \
	{                                                                                       \
		int end = WALKER_CONTINUE;                                                      \
                                                                                                \
		_Pragma("nounroll") for (int i = 0; i < (turns) && end == WALKER_CONTINUE; i++) \
			end = function();                                                       \
		return end;                                                                     \
	}

#define DEFINE_PROGRAM(language, prefix)                                                 \
	DEFINE_CALL(prefix##_start, prefix##_walk_start)                                 \
	DEFINE_CALL(prefix##_step, prefix##_walk_step)                                   \
	DEFINE_LOOP(prefix##_round, prefix##_step, STEPS_PER_ROUND)                      \
	DEFINE_LOOP(prefix##_rounds, prefix##_round, WALKER_MAX_STEPS / STEPS_PER_ROUND) \
                                                                                         \
	SEC("perf_event") int ktop_##prefix(struct context *context)                     \
	{                                                                                \
		return finish_walk(context, prefix##_start() ?: prefix##_rounds());      \
	}

FOR_EACH_WALKER(DEFINE_PROGRAM)
