/*
 * Frames that are hard to unwind. Each function calls `work` from inside one. They are shared by
 * the workload that is sampled and the one that is single-stepped.
 */
#pragma once

#include <setjmp.h>

#include "workload.h"

typedef void work_t(void);

/* With both kinds of array, GCC finds the CFA through a pointer that it saves in the frame. */
static NAMED void realigned(work_t *work, int size)
{
	volatile char aligned[64] __attribute__((aligned(64)));
	volatile char array[size];

	aligned[0] = 0;
	__asm__ volatile("" : : "r"(aligned), "r"(array) : "memory");
	work();
	array[0] = aligned[0];
}

static jmp_buf way_back;

static NAMED __attribute__((noreturn)) void never_returns(work_t *work)
{
	work();
	_longjmp(way_back, 1);
}

/* Its return address is not its own. */
static NAMED void ends_in_call(work_t *work)
{
	never_returns(work);
}

static NAMED void last_call(work_t *work)
{
	if (!_setjmp(way_back))
		ends_in_call(work);
}

void saved_sp(work_t *work);
void other_register(work_t *work);
void unlinked_record(work_t *work);

#define ASSEMBLY(name, body)                                                               \
	__asm__(".pushsection .text\n.globl " #name "\n.type " #name ", @function\n" #name \
		":\n" body ".size " #name ", . - " #name "\n.popsection\n")

#ifdef __aarch64__
#define BREAKPOINT "brk #0"
#define SPILL() __asm__ volatile("mov x19, #0" : : : "x19", "x20", "x21")

/* The CFA is *(sp + 16), as OpenSSL has it on x86, and the frame pointer is put to other use. */
ASSEMBLY(saved_sp, ".cfi_startproc\n"
		   "hint #34; mov x9, sp; .cfi_def_cfa_register x9\n"
		   "sub sp, sp, #64; stp x30, x29, [x9, #-16]\n"
		   ".cfi_offset x30, -16; .cfi_offset x29, -8\n"
		   "str x9, [sp, #16]; .cfi_escape 0x0f, 3, 0x8f, 16, 0x06\n"
		   "mov x29, #1; blr x0\n"
		   "ldp x30, x29, [sp, #48]; .cfi_restore x29; .cfi_restore x30\n"
		   "add sp, sp, #64; .cfi_def_cfa sp, 0\n"
		   "ret; .cfi_endproc\n");

/* As in rawmemchr: the return address is in another register. It is signed as well. */
ASSEMBLY(other_register, ".cfi_startproc\n"
			 "hint #25; .cfi_window_save\n"
			 "str x19, [sp, #-16]!; .cfi_def_cfa_offset 16; .cfi_offset x19, -16\n"
			 "mov x19, x30; .cfi_register x30, x19\n"
			 "blr x0\n"
			 "mov x30, x19; .cfi_restore x30\n"
			 "ldr x19, [sp], #16; .cfi_def_cfa_offset 0; .cfi_restore x19\n"
			 "hint #29; .cfi_window_save\n"
			 "ret; .cfi_endproc\n");

/* It saves what looks like a frame record, and leaves the frame pointer alone. */
ASSEMBLY(unlinked_record, ".cfi_startproc\n"
			  "hint #34; stp x29, x30, [sp, #-16]!; .cfi_def_cfa_offset 16\n"
			  ".cfi_offset x29, -16; .cfi_offset x30, -8\n"
			  "blr x0\n"
			  "ldp x29, x30, [sp], #16; .cfi_def_cfa_offset 0\n"
			  ".cfi_restore x29; .cfi_restore x30\n"
			  "ret; .cfi_endproc\n");
#else
#define BREAKPOINT "int3"
#define SPILL() __asm__ volatile("xor %%ebx, %%ebx" : : : "rbx", "r12", "r13")

/* As in OpenSSL: the CFA is *(rsp + 16) + 8, and the frame pointer is put to other use. */
ASSEMBLY(saved_sp, ".cfi_startproc\n"
		   "mov %rsp, %rax; .cfi_def_cfa_register %rax\n"
		   "push %rbp; .cfi_offset %rbp, -16\n"
		   "sub $64, %rsp; and $-64, %rsp; mov %rax, 16(%rsp)\n"
		   ".cfi_escape 0x0f, 5, 0x77, 16, 0x06, 0x23, 8\n"
		   "mov $1, %ebp; call *%rdi\n"
		   "mov 16(%rsp), %rsi; .cfi_def_cfa %rsi, 8\n"
		   "mov -8(%rsi), %rbp; .cfi_restore %rbp\n"
		   "mov %rsi, %rsp; .cfi_def_cfa_register %rsp\n"
		   "ret; .cfi_endproc\n");

/* As in the dynamic loader: the CFA is in a register that callees save where they like. */
ASSEMBLY(other_register, ".cfi_startproc\n"
			 "push %rbx; .cfi_def_cfa_offset 16; .cfi_offset %rbx, -16\n"
			 "mov %rsp, %rbx; .cfi_def_cfa_register %rbx\n"
			 "and $-64, %rsp; call *%rdi\n"
			 "mov %rbx, %rsp; .cfi_def_cfa_register %rsp\n"
			 "pop %rbx; .cfi_def_cfa_offset 8; .cfi_restore %rbx\n"
			 "ret; .cfi_endproc\n");

ASSEMBLY(unlinked_record, ".cfi_startproc\n"
			  "push %rbp; .cfi_def_cfa_offset 16; .cfi_offset %rbp, -16\n"
			  "call *%rdi\n"
			  "pop %rbp; .cfi_def_cfa_offset 8; .cfi_restore %rbp\n"
			  "ret; .cfi_endproc\n");
#endif
