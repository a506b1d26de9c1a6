/* fiber_kinds burns 40 ms in a fiber of each kind: NAME_fiber calls work. For x86-64. */
#include <ucontext.h>

#include "workload.h"

#define STACK_WORDS 8192

static ucontext_t host;

/* Both call `function` on the stack at `top`. One leaves the return address that lies there. */
void jump_on_stack(void *top, void (*function)(void));
void call_on_stack(void *top, void (*function)(void));

__asm__(".text\n"
	"jump_on_stack: mov %rdi, %rsp; xor %ebp, %ebp; jmp *%rsi\n"
	"call_on_stack: mov %rdi, %rsp; call *%rsi; ud2\n"
	/* As in Boost.Context, the code that ends the fiber has no CFI and follows a jump. */
	"jmp *%rbx\n"
	"finish: xor %edi, %edi; call _exit; hlt\n"
	".balign 16\n"
	".fill 64, 1, 0xcc");
void finish(void);

NAMED static void work(void)
{
	burn(40);
}

#define FIBER(name)                          \
	NAMED static void name##_fiber(void) \
	{                                    \
		work();                      \
		setcontext(&host);           \
	}

FIBER(ucontext)
FIBER(null)
FIBER(function)
FIBER(assembly)
FIBER(stub)

/* The padding keeps the function before it from ending in a call at this very address. */
NAMED __attribute__((aligned(256))) static void fiber_returned(void)
{
	puts("a fiber has returned");
	puts("which it must not");
	abort();
}

NAMED static void run(void (*fiber)(void), void (*returns_to)(void))
{
	void **stack = calloc(STACK_WORDS, sizeof(*stack)), **top = stack + STACK_WORDS - 64;
	static volatile int has_run;
	ucontext_t context;

	has_run = 0;
	getcontext(&host);
	if (has_run++)
		return;
	if (fiber == stub_fiber)
		call_on_stack(top, fiber);
	if (fiber == ucontext_fiber) {
		getcontext(&context);
		context.uc_stack =
			(stack_t){ .ss_sp = stack, .ss_size = STACK_WORDS * sizeof(*stack) };
		makecontext(&context, fiber, 0);
		setcontext(&context);
	}
	*--top = returns_to;
	jump_on_stack(top, fiber);
}

int main(void)
{
	run(ucontext_fiber, NULL);
	run(null_fiber, NULL);
	run(function_fiber, fiber_returned);
	run(assembly_fiber, finish);
	run(stub_fiber, NULL);
}
