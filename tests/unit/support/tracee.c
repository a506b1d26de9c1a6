#include "tests/unit/support/tracee.h"

#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

static bool peek(const struct tracee *tracee, uint64_t address, void *into, ssize_t size)
{
	return pread(tracee->memory, into, size, address) == size;
}

/* As the kernel does. */
static void walk_frame_pointers(struct tracee *tracee)
{
	uint64_t record[2] = { tracee->state.registers[ARCH_FP] };
	uint32_t count = 0;

	tracee->chain[count++] = tracee->state.registers[ARCH_PC];
	while (count < TRACEE_DEPTH_MAX && peek(tracee, record[0], record, sizeof(record)))
		tracee->chain[count++] = record[1];
	tracee->state.chain = (struct fp_chain){ tracee->chain, count, count == TRACEE_DEPTH_MAX,
						 tracee->state.registers };
}

static void take_sample(struct tracee *tracee)
{
	struct thread_state *state = &tracee->state;

	*state = (struct thread_state){ .stack = tracee->dump };
	tracee_read_registers(tracee->pid, state->registers);
	state->stack_size = pread(tracee->memory, tracee->dump, sizeof(tracee->dump),
				  state->registers[ARCH_SP]);
	walk_frame_pointers(tracee);
}

/* Returns the signal that stopped it again. */
static int resume(const struct tracee *tracee, int request, int number)
{
	int status;

	g_assert_true(!ptrace(request, tracee->pid, NULL, GINT_TO_POINTER(number)));
	g_assert_true(waitpid(tracee->pid, &status, 0) > 0 && WIFSTOPPED(status));
	return WSTOPSIG(status);
}

struct tracee *tracee_start(const char *program)
{
	g_autofree char *memory = NULL;
	struct tracee *tracee;
	pid_t pid = fork();
	int status;

	if (!pid) {
		if (!ptrace(PTRACE_TRACEME, 0, NULL, NULL))
			execle(program, program, NULL, (char *[]){ NULL });
		_exit(1);
	}
	if (waitpid(pid, &status, 0) < 0 || !WIFSTOPPED(status))
		return NULL;
	ptrace(PTRACE_SETOPTIONS, pid, NULL, GINT_TO_POINTER(PTRACE_O_EXITKILL));
	memory = g_strdup_printf("/proc/%d/mem", pid);
	tracee = g_new0(struct tracee, 1);
	tracee->pid = pid;
	tracee->memory = open(memory, O_RDONLY | O_CLOEXEC);
	resume(tracee, PTRACE_CONT, 0);
	tracee_pass_breakpoint(pid);
	take_sample(tracee);
	return tracee;
}

void tracee_end(struct tracee *tracee)
{
	kill(tracee->pid, SIGKILL);
	waitpid(tracee->pid, NULL, 0);
	close(tracee->memory);
	g_free(tracee);
}

void tracee_push(struct tracee *tracee, uint64_t address, uint64_t slot)
{
	g_assert_true(tracee->depth < TRACEE_DEPTH_MAX);
	tracee->calls[tracee->depth++] = (struct call){ address, slot };
}

bool tracee_step(struct tracee *tracee)
{
	struct step step = { .pc = tracee->state.registers[ARCH_PC],
			     .sp = tracee->state.registers[ARCH_SP] };
	int number;

	peek(tracee, step.pc, step.code, sizeof(step.code));
	if (tracee_is_breakpoint(step.code))
		return false;
	number = resume(tracee, PTRACE_SINGLESTEP, 0);
	step.signalled = number != SIGTRAP;
	if (step.signalled)
		resume(tracee, PTRACE_SINGLESTEP, number);
	take_sample(tracee);
	tracee_follow_calls(tracee, &step);
	return true;
}
