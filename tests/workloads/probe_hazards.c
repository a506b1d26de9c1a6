/* probe_hazards: functions that a probe must treat with care. It calls peek() and pub() 30 times
 * each. */
#include <ucontext.h>

#include "workload.h"

static ucontext_t here, there;
static volatile int sink;

NAMED void yield(void);
void yield(void)
{
	swapcontext(&here, &there);
}

__asm__(".globl locked, \"red\033[31m\"\n"
	".type locked, @function\n"
	"locked: lock incw (%rdi)\n"
	"ret\n"
	".size locked, . - locked\n"
	".type circling, @function\n"
	"circling: dec %edi\n"
	"jnz circling\n"
	"ret\n"
	".size circling, . - circling\n"
	".type \"red\033[31m\", @function\n"
	"\"red\033[31m\": ret\n");

static NAMED void peek(int n)
{
	sink = n;
}

static NAMED void pub(int n)
{
	sink = -n;
}

int main(void)
{
	for (int i = 0; i < 30; i++) {
		peek(i % 2);
		pub(i % 3);
	}
	return 0;
}
