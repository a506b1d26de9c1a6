#include <sys/ptrace.h>
#include <sys/user.h>

#include "tests/unit/support/tracee.h"

void tracee_read_registers(pid_t pid, uint64_t *registers)
{
	struct user_regs_struct r;

	g_assert_true(!ptrace(PTRACE_GETREGS, pid, NULL, &r));
	memcpy(registers,
	       (uint64_t[]){ r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8, r.r9,
			     r.r10, r.r11, r.r12, r.r13, r.r14, r.r15, r.rip },
	       ARCH_REGISTER_COUNT * sizeof(*registers));
}

bool tracee_is_breakpoint(const uint8_t *code)
{
	return code[0] == 0xcc;
}

/* The CPU has. */
void tracee_pass_breakpoint(pid_t pid G_GNUC_UNUSED)
{
}

static bool is_call(const uint8_t *code)
{
	/* Past the prefixes addr32, bnd, notrack and REX. */
	while (*code == 0x67 || *code == 0xf2 || *code == 0x3e || (*code & 0xf0) == 0x40)
		code++;
	return code[0] == 0xe8 || (code[0] == 0xff && (code[1] & 0x38) == 0x10);
}

void tracee_follow_calls(struct tracee *tracee, const struct step *step)
{
	uint64_t sp = tracee->state.registers[ARCH_SP], top;

	memcpy(&top, tracee->dump, sizeof(top));
	/* A signal is a call to the trampoline, which calls the handler. */
	if (step->signalled)
		tracee_push(tracee, step->pc, sp + sizeof(top));
	if (step->signalled || is_call(step->code))
		tracee_push(tracee, step->signalled ? top : top - 1, sp);
	/* A call is over, by return or longjmp, once the stack has shrunk past its slot. */
	while (tracee->depth && tracee->calls[tracee->depth - 1].slot < sp)
		tracee->depth--;
}
