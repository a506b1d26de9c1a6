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

#define ASSEMBLY(name, body)                                                               \
	__asm__(".pushsection .text\n.globl " #name "\n.type " #name ", @function\n" #name \
		":\n" body ".size " #name ", . - " #name "\n.popsection\n")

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
