#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include "tests/unit/support/tracee.h"

struct general_registers {
	uint64_t x[31], sp, pc, pstate;
};

static void transfer(int request, pid_t pid, struct general_registers *registers)
{
	struct iovec buffer = { registers, sizeof(*registers) };

	g_assert_true(!ptrace(request, pid, GINT_TO_POINTER(NT_PRSTATUS), &buffer));
}

void tracee_read_registers(pid_t pid, uint64_t *registers)
{
	struct general_registers all;

	transfer(PTRACE_GETREGSET, pid, &all);
	memcpy(registers, &all, ARCH_REGISTER_COUNT * sizeof(*registers));
}

static uint32_t instruction_of(const uint8_t *code)
{
	uint32_t instruction;

	memcpy(&instruction, code, sizeof(instruction));
	return instruction;
}

bool tracee_is_breakpoint(const uint8_t *code)
{
	return instruction_of(code) == 0xd4200000;
}

void tracee_pass_breakpoint(pid_t pid)
{
	struct general_registers all;

	transfer(PTRACE_GETREGSET, pid, &all);
	all.pc += sizeof(uint32_t);
	transfer(PTRACE_SETREGSET, pid, &all);
}

static bool is_call(uint32_t instruction)
{
	return (instruction & 0xfc000000) == 0x94000000 || (instruction & 0xfffffc1f) == 0xd63f0000;
}

static bool is_over(const struct call *call, const uint64_t *registers)
{
	/* The address is a call's last byte, or the trampoline's first. */
	uint64_t returns_to = (call->address + 1) & ~UINT64_C(3);

	return registers[ARCH_SP] > call->slot ||
	       (registers[ARCH_SP] == call->slot && registers[ARCH_PC] == returns_to);
}

void tracee_follow_calls(struct tracee *tracee, const struct step *step)
{
	const uint64_t *registers = tracee->state.registers;

	/* A signal is a call to the trampoline, which calls the handler. */
	if (step->signalled)
		tracee_push(tracee, step->pc, step->sp - 1);
	if (step->signalled || is_call(instruction_of(step->code)))
		tracee_push(tracee, registers[ARCH_RETURN] - !step->signalled, registers[ARCH_SP]);
	else /* A function that ends in a call may be followed by its callee. */
		while (tracee->depth && is_over(&tracee->calls[tracee->depth - 1], registers))
			tracee->depth--;
}
