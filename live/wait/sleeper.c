#include "live/wait/sleeper.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "config/clock.h"
#include "symbols/kernel/running_kernel.h"

/* Fields of /proc/PID/stat, counted from the end of the name. */
#define STAT_STATE 1
#define STAT_CPU 37

/* In /proc/PID/syscall, after the call's number: its six arguments, then SP and PC. */
#define CALL_WORDS 8

/* What the word of a mutex holds while others wait for it, in glibc and in Rust. */
#define MUTEX_CONTENDED 2

static char *read_file(const struct sleeper *sleeper, const char *name)
{
	return running_read("/proc/%d/task/%d/%s", sleeper->pid, sleeper->tid, name);
}

/* Returns its state, or 0. */
static char read_stat(struct sleeper *sleeper)
{
	g_autofree char *text = read_file(sleeper, "stat");
	const char *close = text ? strrchr(text, ')') : NULL;
	g_auto(GStrv) fields = g_strsplit(close ?: "", " ", 0);

	if (g_strv_length(fields) <= STAT_CPU)
		return 0;
	sleeper->cpu = strtoul(fields[STAT_CPU], NULL, 10);
	return fields[STAT_STATE][0];
}

/* Only root may read the stack. The thread's owner gets its innermost frame. */
static char **read_kernel_frames(const struct sleeper *sleeper)
{
	g_autofree char *stack = read_file(sleeper, "stack");
	g_auto(GStrv) lines = g_strsplit(stack ?: "", "\n", SLEEPER_FRAMES_MAX + 1);
	g_autoptr(GStrvBuilder) frames = g_strv_builder_new();
	g_autofree char *channel = *lines ? NULL : read_file(sleeper, "wchan");

	for (size_t i = 0; i < SLEEPER_FRAMES_MAX && lines[i] && strchr(lines[i], ' '); i++)
		g_strv_builder_add(frames, strchr(lines[i], ' ') + 1);
	if (channel && *channel && !g_ascii_isdigit(*channel))
		g_strv_builder_add(frames, channel);
	return g_strv_builder_end(frames);
}

/* Robust mutexes and musl's set the top bit of their word. Rust parks a thread on -1. */
static void note_futex(struct sleeper *sleeper, const uint64_t *arguments)
{
	int command = (int)arguments[1] & FUTEX_CMD_MASK;
	uint32_t value = arguments[2];

	sleeper->parked = (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET) &&
			  value != MUTEX_CONTENDED &&
			  (!(value & FUTEX_WAITERS) || value == UINT32_MAX);
	sleeper->stuck |= !sleeper->parked;
	sleeper->untimed = !arguments[3];
}

/* Outside a system call, as in a page fault, the arguments are left out. */
static void read_call(struct sleeper *sleeper)
{
	g_autofree char *text = read_file(sleeper, "syscall");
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
	sleeper->sp = words[count - 2];
	sleeper->pc = words[count - 1];
	if (number == SYS_futex && count == CALL_WORDS)
		note_futex(sleeper, words);
}

/* The copy ends where the mapping does. */
static void read_stack(struct sleeper *sleeper, uint32_t room)
{
	struct iovec to = { g_malloc(room), room };
	struct iovec from = { (void *)sleeper->sp, room }; // NOLINT(performance-no-int-to-ptr)
	ssize_t size = process_vm_readv(sleeper->tid, &to, 1, &from, 1, 0);

	sleeper->stack_size = MAX(size, 0);
	sleeper->stack = g_realloc(to.iov_base, sleeper->stack_size);
}

struct sleeper *sleeper_read(int32_t pid, int32_t tid, uint32_t stack_room)
{
	struct sleeper sleeper = { .pid = pid, .tid = tid, .began = clock_now() };
	char state = read_stat(&sleeper);

	if (!state || strchr("RZX", state))
		return NULL;
	sleeper.stuck = state == 'D';
	sleeper.kernel = read_kernel_frames(&sleeper);
	read_call(&sleeper);
	/* A stack this low may be a 32-bit program's, which the unwind tables do not serve. */
	if (stack_room && sleeper.pc && sleeper.sp > UINT32_MAX)
		read_stack(&sleeper, stack_room);
	sleeper.ended = clock_now();
	return g_memdup2(&sleeper, sizeof(sleeper));
}

void sleeper_free(struct sleeper *sleeper)
{
	g_strfreev(sleeper->kernel);
	g_free(sleeper->stack);
	g_free(sleeper);
}
