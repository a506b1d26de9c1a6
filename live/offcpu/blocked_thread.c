#include "live/offcpu/blocked_thread.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "config/base/clock.h"
#include "symbols/kernel/running_kernel.h"

/* Fields of /proc/PID/stat, counted from the end of the name. */
#define STAT_STATE 1
#define STAT_CPU 37

/* In /proc/PID/syscall, after the call's number: its six arguments, then SP and PC. */
#define CALL_WORDS 8

/* What the word of a mutex holds while others wait for it, in glibc and in Rust. */
#define MUTEX_CONTENDED 2

static char *read_file(const struct blocked_thread *thread, const char *name)
{
	return running_read("/proc/%d/task/%d/%s", thread->pid, thread->tid, name);
}

/* Returns its state, or 0. */
static char read_stat(struct blocked_thread *thread)
{
	g_autofree char *text = read_file(thread, "stat");
	const char *close = text ? strrchr(text, ')') : NULL;
	g_auto(GStrv) fields = g_strsplit(close ?: "", " ", 0);

	if (g_strv_length(fields) <= STAT_CPU)
		return 0;
	thread->cpu = strtoul(fields[STAT_CPU], NULL, 10);
	return fields[STAT_STATE][0];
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

struct blocked_thread *blocked_thread_read(int32_t pid, int32_t tid, uint32_t stack_room)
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
	thread.ended = clock_now();
	return g_memdup2(&thread, sizeof(thread));
}

void blocked_thread_free(struct blocked_thread *thread)
{
	g_strfreev(thread->kernel);
	g_free(thread->stack);
	g_free(thread);
}
