/* frameless CASE MILLISECONDS: main calls outer, middle, and code that has no frame and no CFI. */
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "workload.h"

typedef void spin_t(long count, void (*helper)(long));

#define ASSEMBLY(name, body)                                                               \
	spin_t name;                                                                       \
	__asm__(".pushsection .text\n.globl " #name "\n.type " #name ", @function\n" #name \
		":\n" body ".size " #name ", . - " #name "\n.popsection\n")

#define SPIN "1: dec %rdi; jnz 1b\n"

ASSEMBLY(leaf, SPIN "ret\n");
ASSEMBLY(pushes, "push %rbx; sub $32, %rsp\n" SPIN "add $32, %rsp; pop %rbx; ret\n");
ASSEMBLY(prologue, "push %rbp\n" SPIN "mov %rsp, %rbp; pop %rbp; ret\n");
ASSEMBLY(epilogue, "push %rbp; mov %rsp, %rbp; pop %rbp\n" SPIN "ret\n");
ASSEMBLY(calls_leaf, "push %rax; call leaf; pop %rax; ret\n");

/* A stale return address lies at the top of its frame. */
ASSEMBLY(framed, "push %rbp; mov %rsp, %rbp; push 8(%rbp)\n" SPIN "leave; ret\n");

/* Its stack pointer cannot be followed to the return. */
ASSEMBLY(obscure, SPIN "mov %rsp, %rax; mov %rax, %rsp; ret\n");

/* As in musl, the way back from a signal handler has no CFI. */
ASSEMBLY(before_restorer, "nop\n");
ASSEMBLY(restorer, "mov $15, %rax; syscall\n");
ASSEMBLY(trips, "push %rbx; int3; pop %rbx; ret\n");

static NAMED void handler(int number)
{
	leaf(400000L * number, NULL);
}

static void catch_traps(void)
{
	const long has_restorer = 0x04000000;
	long action[4] = { (long)handler, has_restorer, (long)restorer };

	require(syscall(SYS_rt_sigaction, SIGTRAP, action, NULL, sizeof(long)) == 0, "sigaction");
}

static void ignore(int number)
{
	(void)number;
}

/* Returns from many handlers, through the C library's trampoline. */
static NAMED void raises(long count, void (*unused)(long))
{
	(void)unused;
	signal(SIGUSR1, ignore);
	for (; count > 0; count -= 2000)
		raise(SIGUSR1);
}

/* dec %rdi; jnz .-3 */
#define SPIN_BYTES "\x48\xff\xcf\x75\xfb"

static spin_t *generate(const char *code)
{
	void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	require(page != MAP_FAILED, "mmap");
	memcpy(page, code, strlen(code));
	require(mprotect(page, 4096, PROT_READ | PROT_EXEC) == 0, "mprotect");
	return (spin_t *)page;
}

static NAMED void helper(long count)
{
	while (count--)
		__asm__ volatile("");
}

static NAMED void middle(spin_t *spin)
{
	spin(2000000, helper);
}

static NAMED void outer(spin_t *spin)
{
	middle(spin);
}

int main(int argc, char **argv)
{
	const struct {
		const char *name;
		spin_t *spin;
	} cases[] = {
		{ "leaf", leaf },
		{ "pushes", pushes },
		{ "prologue", prologue },
		{ "epilogue", epilogue },
		{ "calls_leaf", calls_leaf },
		{ "framed", framed },
		{ "obscure", obscure },
		{ "signal", trips },
		{ "raises", raises },
		{ "jit_leaf", generate(SPIN_BYTES "\xc3") },
		{ "jit_pushes", generate("\x53\x53" SPIN_BYTES "\x5b\x5b\xc3") },
		{ "jit_prologue", generate("\x55" SPIN_BYTES "\x5d\xc3") },
		{ "jit_calls", generate("\x53\xff\xd6\x5b\xc3") },
		{ "jit_framed", generate("\x55\x48\x89\xe5" SPIN_BYTES "\x5d\xc3") },
	};
	int64_t end = cpu_microseconds() + number_argument(argc, argv, 2, 0) * 1000;

	catch_traps();
	for (size_t i = 0; argc > 1 && i < sizeof(cases) / sizeof(cases[0]); i++)
		while (!strcmp(argv[1], cases[i].name) && cpu_microseconds() < end)
			outer(cases[i].spin);
	return 0;
}
