/*
 * What only arm64 code has. With an argument it spins in oddities() for that many milliseconds, and
 * with two in the vDSO. Without, it calls oddities() and crowded() 60 times, and checks the result.
 */
#include "workload.h"

#define CALLS 60
#define LITERAL 0x1400000114000001 /* as code, each half would be a jump */

long oddities(long rounds, long *counter);

__asm__(".text\n.globl oddities\n.type oddities, %function\n"
	"oddities:\n"
	"	hint #25\n" /* paciasp */
	"	stp x29, x30, [sp, #-16]!\n"
	"	tbz x0, #40, 1f\n"
	"	.inst 0x2518e3e0\n" /* SVE, never run */
	"1:	ldxr x2, [x1]\n"
	"	add x2, x2, #1\n"
	"	stxr w3, x2, [x1]\n"
	"	cbnz w3, 1b\n"
	"2:	sub x0, x0, #1\n"
	"	cbnz x0, 2b\n"
	"	adrp x4, :got:getpid\n"
	"	ldr x4, [x4, :got_lo12:getpid]\n"
	"	blr x4\n"
	"	bl getppid\n"
	"	ldr x0, 3f\n"
	"	ldp x29, x30, [sp], #16\n"
	"	hint #29\n" /* autiasp */
	"	ret\n"
	"3:	.quad 0x1400000114000001\n"
	".size oddities, . - oddities\n");

/* The last two are passed on the stack. */
NAMED static long crowded(int a, long b, long c, long d, long e, long f, long g, char h, short i,
			  long j)
{
	return a + b + c + d + e + f + g + h + i + j;
}

long (*volatile call_crowded)(int, long, long, long, long, long, long, char, short, long) = crowded;

int main(int argc, char **argv)
{
	int64_t milliseconds = number_argument(argc, argv, 1, 0);
	struct timespec now;
	long counter = 0;

	die_with_parent();
	while (cpu_microseconds() / 1000 < milliseconds) {
		for (int i = 0; argc > 2 && i < 10000; i++)
			clock_gettime(CLOCK_MONOTONIC, &now);
		oddities(argc > 2 ? 1 : 1000000, &(long){ 0 });
	}
	for (int i = 0; i < CALLS; i++)
		if (oddities(1, &counter) != LITERAL ||
		    call_crowded(1, 2, 3, 4, 5, 6, 7, 8, -9, 10) != 37)
			return EXIT_FAILURE;
	return counter != CALLS;
}
