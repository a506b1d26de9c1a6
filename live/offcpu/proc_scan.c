#include "live/offcpu/proc_scan.h"

#include <linux/futex.h>
#include <linux/perf_event.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "config/base/clock.h"
#include "config/base/fd.h"
#include "config/base/id_list.h"
#include "config/base/proc_text.h"
#include "live/offcpu/blocked_walker.h"
#include "mmap_ring/sys/cgroup.h"

/* For the stack copies of all threads: half of what the sample pipeline can park. */
#define STACK_BYTES_MAX (16 << 20)

/* In /proc/PID/syscall, after the call's number: its six arguments, then SP and PC. */
#define CALL_WORDS 8

/* What the word of a mutex holds while others wait for it, in glibc and in Rust. */
#define MUTEX_CONTENDED 2

/* How many frame records to look for, how far up the stack, and how large a frame may be. */
#define CALLS_MAX 32
#define CALLS_SEARCHED (16U << 10)
#define FRAME_SIZE_MAX (1 << 20)

/* x86-64's direct call. */
#define CALL_OPCODE 0xe8

static char *read_file(const struct blocked_thread *thread, const char *name)
{
	char *text = file_read_text("/proc/%d/task/%d/%s", thread->pid, thread->tid, name);

	return text ? g_strchomp(text) : NULL;
}

/* Returns its state, or 0. */
static char read_stat(struct blocked_thread *thread)
{
	g_autofree char *text = read_file(thread, "stat");
	const char *cpu = proc_stat_field(text, STAT_CPU);

	if (!cpu)
		return 0;
	thread->cpu = strtoul(cpu, NULL, 10);
	return *proc_stat_field(text, STAT_STATE);
}

/* Only root may read the stack. The thread's owner gets its innermost frame. */
static char **read_kernel_frames(const struct blocked_thread *thread)
{
	g_autofree char *stack = read_file(thread, "stack");
	g_auto(GStrv) lines = g_strsplit(stack ?: "", "\n", BLOCKED_THREAD_FRAMES_MAX + 1);
	g_autoptr(GStrvBuilder) frames = g_strv_builder_new();
	g_autofree char *channel = *lines ? NULL : read_file(thread, "wchan");

	for (size_t i = 0; i < BLOCKED_THREAD_FRAMES_MAX && lines[i] && strchr(lines[i], ' '); i++)
		g_strv_builder_add(frames, strchr(lines[i], ' ') + 1);
	if (channel && *channel && !g_ascii_isdigit(*channel))
		g_strv_builder_add(frames, channel);
	return g_strv_builder_end(frames);
}

/* Robust mutexes and musl's set the top bit of their word. Rust parks a thread on -1. */
static void note_futex(struct blocked_thread *thread, const uint64_t *arguments)
{
	int command = (int)arguments[1] & FUTEX_CMD_MASK;
	uint32_t value = arguments[2];

	thread->parked = (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET) &&
			 value != MUTEX_CONTENDED &&
			 (!(value & FUTEX_WAITERS) || value == UINT32_MAX);
	thread->stuck |= !thread->parked;
	thread->untimed = !arguments[3];
}

/* Outside a system call, as in a page fault, the arguments are left out. */
static void read_call(struct blocked_thread *thread)
{
	g_autofree char *text = read_file(thread, "syscall");
	uint64_t words[CALL_WORDS];
	size_t count = 0;
	long number;
	char *at;

	if (!text)
		return;
	for (number = strtol(text, &at, 10); *at == ' ' && count < CALL_WORDS; count++)
		words[count] = strtoull(at, &at, 16);
	if (count < 2)
		return;
	thread->sp = words[count - 2];
	thread->pc = words[count - 1];
	if (number == SYS_futex && count == CALL_WORDS)
		note_futex(thread, words);
}

/* The copy ends where the mapping does. */
static void read_stack(struct blocked_thread *thread, uint32_t room)
{
	struct iovec to = { g_malloc(room), room };
	struct iovec from = { (void *)thread->sp, room }; // NOLINT(performance-no-int-to-ptr)
	ssize_t size = process_vm_readv(thread->tid, &to, 1, &from, 1, 0);

	thread->stack_size = MAX(size, 0);
	thread->stack = g_realloc(to.iov_base, thread->stack_size);
}

/* 0 unless a direct call ends at the address. */
static uint64_t read_call_target(const struct blocked_thread *thread, uint64_t address)
{
	struct __attribute__((packed)) {
		uint8_t opcode;
		int32_t distance;
	} call;
	struct iovec to = { &call, sizeof(call) };
	// NOLINTNEXTLINE(performance-no-int-to-ptr)
	struct iovec from = { (void *)(address - sizeof(call)), sizeof(call) };

	if (process_vm_readv(thread->tid, &to, 1, &from, 1, 0) != sizeof(call) ||
	    call.opcode != CALL_OPCODE)
		return 0;
	return address + call.distance;
}

/* For symbols/unwind/lost_frame_pointer.h. */
static void find_calls(struct blocked_thread *thread)
{
	struct perf_branch_entry calls[CALLS_MAX];
	unsigned int tries = 0;
	uint64_t record[2];

	for (uint32_t at = -thread->sp % sizeof(record);
	     at + sizeof(record) <= MIN(thread->stack_size, CALLS_SEARCHED) && tries < CALLS_MAX;
	     at += sizeof(record)) {
		uint64_t address = thread->sp + at, target;

		memcpy(record, thread->stack + at, sizeof(record));
		/* A pointer up the stack, and then one that is neither to the stack nor a count. */
		if (record[0] <= address || record[0] - address > FRAME_SIZE_MAX ||
		    record[0] % sizeof(record) || record[1] < FRAME_SIZE_MAX ||
		    record[1] - thread->sp < FRAME_SIZE_MAX)
			continue;
		tries++;
		if ((target = read_call_target(thread, record[1])))
			calls[thread->call_count++] =
				(struct perf_branch_entry){ .from = address, .to = target };
	}
	thread->calls = g_memdup2(calls, thread->call_count * sizeof(*calls));
}

/* NULL for a thread that is runnable or gone. It copies at most `stack_room` bytes of stack. */
static struct blocked_thread *blocked_thread_read(int32_t pid, int32_t tid, uint32_t stack_room,
						  struct blocked_walker *walker)
{
	struct blocked_thread thread = { .pid = pid, .tid = tid, .began = clock_now() };
	char state = read_stat(&thread);

	if (!state || strchr("RZX", state))
		return NULL;
	thread.stuck = state == 'D';
	thread.kernel = read_kernel_frames(&thread);
	read_call(&thread);
	/* A stack this low may be a 32-bit program's, which the unwind tables do not serve. */
	if (stack_room && thread.pc && thread.sp > UINT32_MAX)
		read_stack(&thread, stack_room);
	if (!ARCH_HAS_LINK_REGISTER)
		find_calls(&thread);
	if (stack_room)
		thread.walk = blocked_walker_walk(walker, pid, tid);
	thread.ended = clock_now();
	return g_memdup2(&thread, sizeof(thread));
}

void blocked_thread_free(struct blocked_thread *thread)
{
	g_strfreev(thread->kernel);
	g_free(thread->stack);
	g_free(thread->calls);
	g_free(thread->walk);
	g_free(thread);
}

/* An atomic GRcBox, shared by the job and the collector. */
struct proc_scan {
	struct job job;
	struct load_requests *requests;
	const struct target_settings *target;
	GArray *wanted;
	uint32_t stack_room;
	char *cgroup_mount;
	struct blocked_walker *walker; /* while it runs */
	GAsyncQueue *found;
	atomic_bool read;
};

static void clear(void *data)
{
	struct proc_scan *scan = data;

	g_async_queue_unref(scan->found);
	g_clear_pointer(&scan->wanted, g_array_unref);
	g_free(scan->cgroup_mount);
}

void proc_scan_release(struct proc_scan *scan)
{
	if (scan)
		g_atomic_rc_box_release_full(scan, clear);
}

static void free_job(struct job *job)
{
	proc_scan_release((struct proc_scan *)job);
}

static void add_threads(GArray *threads, int32_t pid)
{
	g_autoptr(GArray) tids = kernel_list_ids(&kernel_linux, "/proc/%d/task", pid);

	for (size_t i = 0; i < tids->len && threads->len < PROC_SCAN_THREADS_MAX; i++)
		g_array_append_vals(threads,
				    &(struct thread_id){ pid, g_array_index(tids, int32_t, i) }, 1);
}

static GArray *list_threads(const GArray *wanted)
{
	GArray *threads = g_array_new(false, false, sizeof(struct thread_id));
	g_autoptr(GArray) pids = wanted ? NULL : kernel_list_ids(&kernel_linux, "/proc");

	for (size_t i = 0; pids && i < pids->len; i++)
		add_threads(threads, g_array_index(pids, int32_t, i));
	for (size_t i = 0; wanted && i < wanted->len && threads->len < PROC_SCAN_THREADS_MAX; i++) {
		const struct thread_id *id = &g_array_index(wanted, struct thread_id, i);

		if (id->tid)
			g_array_append_vals(threads, id, 1);
		else
			add_threads(threads, id->pid);
	}
	return threads;
}

static uint64_t find_cgroup_id(const char *mount, const char *path)
{
	g_autofree char *folder = g_build_path("/", mount, path, NULL);
	struct stat status;

	return stat(folder, &status) ? 0 : status.st_ino;
}

/* `chosen` is the path of the cgroup that is the target, or NULL. */
static void read_thread(struct proc_scan *scan, struct thread_id id, uint32_t stack_room,
			const char *chosen)
{
	g_autofree char *cgroup = NULL;
	struct blocked_thread *thread;

	if (chosen || scan->cgroup_mount)
		cgroup = cgroup_path_of_thread(&kernel_linux, id.pid, id.tid);
	if (chosen && !(cgroup && cgroup_is_within(cgroup, chosen)))
		return;
	thread = blocked_thread_read(id.pid, id.tid, stack_room, scan->walker);
	if (!thread)
		return;
	if (scan->cgroup_mount && cgroup)
		thread->cgroup = find_cgroup_id(scan->cgroup_mount, cgroup);
	if (!scan->target->cpus || ids_have(scan->target->cpus, thread->cpu))
		g_async_queue_push(scan->found, thread);
	else
		blocked_thread_free(thread);
}

static void run(struct job *job)
{
	struct proc_scan *scan = (struct proc_scan *)job;
	const char *cgroup = scan->target->cgroup;
	g_autofree char *chosen = cgroup ? cgroup_path_of_name(&kernel_linux, cgroup) : NULL;
	g_autoptr(GArray) threads = list_threads(scan->wanted);
	uint32_t room = MIN(STACK_BYTES_MAX / MAX(threads->len, 1), scan->stack_room);

	scan->walker = blocked_walker_new(
		scan->requests->walkers,
		!scan->requests->tables && !scan->requests->context.settings->stacks.enabled);
	for (size_t i = 0; i < threads->len && !scan->requests->closing; i++)
		read_thread(scan, g_array_index(threads, struct thread_id, i), room, chosen);
	g_clear_pointer(&scan->walker, blocked_walker_free);
	scan->read = true;
	mailbox_wake(scan->requests->collector);
}

struct proc_scan *proc_scan_start(struct load_requests *requests, GArray *threads,
				  uint32_t stack_room, const char *cgroup_mount)
{
	struct proc_scan *scan = g_atomic_rc_box_new(struct proc_scan);

	*scan = (struct proc_scan){
		.job = { run, free_job },
		.requests = requests,
		.target = &requests->context.settings->target,
		.wanted = threads,
		.stack_room = stack_room,
		.cgroup_mount = g_strdup(cgroup_mount),
		.found = g_async_queue_new_full((GDestroyNotify)blocked_thread_free),
	};
	worker_pool_submit(requests->workers, g_atomic_rc_box_acquire(&scan->job));
	return scan;
}

struct blocked_thread *proc_scan_take(struct proc_scan *scan, uint64_t time)
{
	struct blocked_thread *thread = g_async_queue_try_pop(scan->found);

	if (thread && thread->ended > time)
		g_async_queue_push_front(scan->found, g_steal_pointer(&thread));
	return thread;
}

bool proc_scan_is_over(struct proc_scan *scan)
{
	return scan->read && !g_async_queue_length(scan->found);
}
