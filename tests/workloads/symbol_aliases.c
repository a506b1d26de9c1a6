/*
 * symbol_aliases: spins by turns in a function with aliases, in one without a size, and in the
 * nameless function that follows that one.
 */
#include "workload.h"

void known(void);
void sizeless(long rounds);
extern void (*const nameless)(long rounds);

NAMED void known(void)
{
	burn(5);
}

void __known(void) __attribute__((alias("known")));
static void k(void) __attribute__((alias("known"), used));

__asm__(".pushsection .text\n"
	"sizeless: .cfi_startproc\n"
	"1: dec %rdi; jnz 1b; ret\n"
	".cfi_endproc\n"
	".Lnameless: .cfi_startproc\n"
	"1: dec %rdi; jnz 1b; ret\n"
	".cfi_endproc\n"
	".data\n"
	"nameless: .quad .Lnameless\n"
	".popsection");

int main(void)
{
	say_ready();
	for (;;) {
		known();
		sizeless(5000000);
		nameless(5000000);
	}
}
