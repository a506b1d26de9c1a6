/*
 * hard_frames CASE MILLISECONDS: spends its time beyond one kind of frame that is hard to unwind.
 */
#include "hard_frames.h"

#include <string.h>
#include <sys/time.h>

#include "endless_stub.h"

static int64_t milliseconds;

static NAMED void work(void)
{
	burn(milliseconds);
}

static NAMED void handler(int number)
{
	(void)number;
	work();
}

/* The signal comes at the very first instruction, where the byte before is another function's. */
void trips(void);
ASSEMBLY(trips, ".cfi_startproc; ud2; .cfi_endproc\n");

static NAMED void last_handler(int number)
{
	handler(number);
	_exit(0);
}

static NAMED void in_handler(void)
{
	signal(SIGILL, last_handler);
	trips();
}

static void use_other_stack(void)
{
	static char stack[1 << 17];

	/* The upper half stays unused, so that every dump is full. */
	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) / 2 }, NULL);
	sigaction(SIGILL, &(struct sigaction){ .sa_handler = last_handler, .sa_flags = SA_ONSTACK },
		  NULL);
}

static NAMED void on_other_stack(void)
{
	use_other_stack();
	trips();
}

void trips_in_frame(void);
ASSEMBLY(trips_in_frame, ".cfi_startproc; push %rbp; mov %rsp, %rbp\n"
			 ".cfi_def_cfa %rbp, 16; .cfi_offset %rbp, -16; ud2; .cfi_endproc\n");

static NAMED void framed_on_other_stack(void)
{
	use_other_stack();
	trips_in_frame();
}

static NAMED void in_vdso(void)
{
	struct timespec now;

	for (int64_t end = cpu_microseconds() + milliseconds * 1000; cpu_microseconds() < end;)
		for (int i = 0; i < 10000; i++)
			clock_gettime(CLOCK_MONOTONIC, &now);
}

/* Under another name, the compiler cannot know that the call has no effect. */
int getpagesize_by_plt(void) __asm__("getpagesize");
LOCATE_STUB(getpagesize);

static void leave(int number)
{
	(void)number;
	_exit(EXIT_SUCCESS);
}

static NAMED void in_plt(void)
{
	struct itimerval timer = { .it_value = { milliseconds / 1000,
						 milliseconds % 1000 * 1000 } };

	getpagesize_by_plt();
	make_endless("getpagesize", &getpagesize_stub);
	signal(SIGPROF, leave);
	require(setitimer(ITIMER_PROF, &timer, NULL) == 0, "setitimer");
	getpagesize_by_plt();
	abort();
}

static NAMED void in_realigned(void)
{
	realigned(work, 100);
}

static NAMED void in_assembly(void)
{
	saved_sp(work);
}

static NAMED void in_other_register(void)
{
	other_register(work);
}

static NAMED void in_last_call(void)
{
	last_call(work);
}

void no_cfi(work_t *work);
ASSEMBLY(no_cfi, "push %rbp; mov %rsp, %rbp; sub $64, %rsp; call *%rdi; leave; ret\n");

static NAMED void in_no_cfi(void)
{
	no_cfi(work);
}

/* The frame pointer points to what looks like a frame record, with a return address into data. */
void misleads(work_t *work);
ASSEMBLY(misleads, "push %rbp; push %rsp; push %rsp; mov %rsp, %rbp; call *%rdi\n"
		   "lea 16(%rsp), %rax; mov %rax, %rsp; pop %rbp; ret\n");

static NAMED void in_misleading(void)
{
	misleads(work);
}

/* Its CFA is an expression that jumps to itself. */
void endless_cfi(work_t *work);
ASSEMBLY(endless_cfi, ".cfi_startproc; push %rax; .cfi_escape 0x0f, 3, 0x2f, 0xfd, 0xff\n"
		      "call *%rdi; pop %rax; ret; .cfi_endproc\n");

static NAMED void in_endless_cfi(void)
{
	endless_cfi(work);
}

static NAMED void large_frame(int count)
{
	volatile char array[4096];

	array[0] = 0;
	if (count > 1)
		large_frame(count - 1);
	else
		work();
	array[1] = array[0];
}

static NAMED void in_large_frames(void)
{
	large_frame(20);
}

/* It leaves the frame pointer alone, so the kernel's chain passes over its caller. */
void frameless(work_t *work);
ASSEMBLY(frameless, ".cfi_startproc; push %rax; .cfi_def_cfa_offset 16; call *%rdi\n"
		    "pop %rax; .cfi_def_cfa_offset 8; ret; .cfi_endproc\n");

static NAMED void in_frameless(void)
{
	frameless(in_large_frames);
}

/* It looks like the C library's code that starts a thread. */
void never_ends(work_t *work);
ASSEMBLY(never_ends, ".cfi_startproc; push %rbp; .cfi_def_cfa_offset 16; .cfi_offset %rbp, -16\n"
		     "xor %ebp, %ebp; call *%rdi; ud2; .cfi_endproc\n");

static NAMED void last_work(void)
{
	work();
	_exit(0);
}

static NAMED void in_never_ending(void)
{
	never_ends(last_work);
}

int main(int argc, char **argv)
{
#define CASE(function)              \
	{                           \
#function, function \
	}
	static const struct {
		const char *name;
		work_t *run;
	} cases[] = {
		CASE(in_handler),	 CASE(on_other_stack),
		CASE(in_vdso),		 CASE(in_plt),
		CASE(in_realigned),	 CASE(in_assembly),
		CASE(in_other_register), CASE(in_last_call),
		CASE(in_no_cfi),	 CASE(in_misleading),
		CASE(in_endless_cfi),	 CASE(in_large_frames),
		CASE(in_frameless),	 CASE(framed_on_other_stack),
		CASE(in_never_ending),
	};

	milliseconds = number_argument(argc, argv, 2, 0);
	say_ready();
	for (size_t i = 0; argc > 1 && i < sizeof(cases) / sizeof(cases[0]); i++)
		if (!strcmp(argv[1], cases[i].name))
			cases[i].run();
	return 0;
}
