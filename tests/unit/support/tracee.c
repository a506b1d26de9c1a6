#include "tests/unit/support/tracee.h"

#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#define BREAKPOINT 0xcc

static bool peek(const struct tracee *tracee, uint64_t address, void *into, ssize_t size)
{
	return pread(tracee->memory, into, size, address) == size;
}

/* As the kernel does. */
static void walk_frame_pointers(struct tracee *tracee)
{
	uint64_t record[2] = { tracee->registers.rbp };
	uint32_t count = 0;

	tracee->chain[count++] = tracee->registers.rip;
	while (count < TRACEE_DEPTH_MAX && peek(tracee, record[0], record, sizeof(record)))
		tracee->chain[count++] = record[1];
	tracee->state.chain = (struct fp_chain){ tracee->chain, count, count == TRACEE_DEPTH_MAX };
}

static void take_sample(struct tracee *tracee)
{
	const struct user_regs_struct *r = &tracee->registers;

	g_assert_true(!ptrace(PTRACE_GETREGS, tracee->pid, NULL, &tracee->registers));
	tracee->state = (struct thread_state){
		.registers = { r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi, r->rbp, r->rsp,
			       r->r8, r->r9, r->r10, r->r11, r->r12, r->r13, r->r14, r->r15,
			       r->rip },
		.stack = tracee->dump,
		.stack_size = pread(tracee->memory, tracee->dump, sizeof(tracee->dump), r->rsp),
	};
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

static bool is_call(const uint8_t *code)
{
	/* Past the prefixes addr32, bnd, notrack and REX. */
	while (*code == 0x67 || *code == 0xf2 || *code == 0x3e || (*code & 0xf0) == 0x40)
		code++;
	return code[0] == 0xe8 || (code[0] == 0xff && (code[1] & 0x38) == 0x10);
}

static void push(struct tracee *tracee, uint64_t address, uint64_t slot)
{
	g_assert_true(tracee->depth < TRACEE_DEPTH_MAX);
	tracee->calls[tracee->depth++] = (struct call){ address, slot };
}

bool tracee_step(struct tracee *tracee)
{
	uint64_t from = tracee->registers.rip, top;
	uint8_t code[16] = {};
	int number;

	peek(tracee, from, code, sizeof(code));
	if (code[0] == BREAKPOINT)
		return false;
	number = resume(tracee, PTRACE_SINGLESTEP, 0);
	if (number != SIGTRAP)
		resume(tracee, PTRACE_SINGLESTEP, number);
	take_sample(tracee);
	memcpy(&top, tracee->dump, sizeof(top));
	/* A signal is a call to the trampoline, which calls the handler. */
	if (number != SIGTRAP)
		push(tracee, from, tracee->registers.rsp + sizeof(top));
	if (number != SIGTRAP || is_call(code))
		push(tracee, top - 1, tracee->registers.rsp);
	/* A call is over, by return or longjmp, once the stack has shrunk past its slot. */
	while (tracee->depth && tracee->calls[tracee->depth - 1].slot < tracee->registers.rsp)
		tracee->depth--;
	return true;
}
