/* overlap_insn MILLISECONDS: spins in a loop that, read from the top, is the operand of a mov. */
#include "workload.h"

static NAMED void overlap_insn(int rounds)
{
	__asm__ volatile("jmp 1f; .byte 0x48, 0xb8; 1: dec %0; jnz 1b; nop; nop; nop; nop"
			 : "+a"(rounds));
}

int main(int argc, char **argv)
{
	while (cpu_microseconds() / 1000 < number_argument(argc, argv, 1, FOREVER))
		overlap_insn(1000000);
	return 0;
}
