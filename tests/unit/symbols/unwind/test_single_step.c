/*
 * Single-steps a program and, at every instruction, holds each way of unwinding against the calls
 * that were really made. It needs ptrace and compilers, but no perf access.
 */
#include <inttypes.h>
#include <unistd.h>

#include "symbols/unwind/unwind_table.h"
#include "tests/unit/support/tracee.h"
#include "tests/unit/support/unit.h"

#define DEPTH_MAX (2 * TRACEE_DEPTH_MAX)

#define SHORT_DUMP 256

#define NO_CFI "-fno-asynchronous-unwind-tables -fno-unwind-tables"

static const char *const builds[] = {
	"gcc -O0 -fno-omit-frame-pointer",
	"gcc -O0 -fomit-frame-pointer",
	"gcc -O2 -fno-omit-frame-pointer",
	"gcc -O2 -fomit-frame-pointer",
	"clang -O0 -fno-omit-frame-pointer",
	"clang -O0 -fomit-frame-pointer",
	"clang -O2 -fno-omit-frame-pointer",
	"clang -O2 -fomit-frame-pointer",
	"gcc -O0 -fno-omit-frame-pointer " NO_CFI,
	"gcc -O2 -fno-omit-frame-pointer " NO_CFI,
	"gcc -O2 -fomit-frame-pointer " NO_CFI,
	"clang -O2 -fno-omit-frame-pointer " NO_CFI,
	"clang -Os -fomit-frame-pointer " NO_CFI,
	"gcc -O2 -fuse-ld=lld",
	"gcc -O2 -fuse-ld=mold",
	"gcc -O2 -fcf-protection -Wl,-z,ibtplt",
	"gcc -O2 -fcf-protection -fuse-ld=lld -Wl,-z,force-ibt",
	"gcc -O2 -no-pie -fno-pie",
	"gcc -O2 -static",
	"clang -O2 -static -fuse-ld=lld",
	"gcc -O2 -static -fuse-ld=mold",
};

struct result {
	struct frame frames[DEPTH_MAX];
	struct stack stack;
	enum unwind_end end;
};

struct oracle {
	struct tracee *tracee;
	struct loaded_process *process;
	struct unwinder *unwinders[2];
	struct result outer; /* main and its callers */
	struct result truth;
	unsigned int steps, failures, joins, whole, whole_by_fp[2];
};

static struct stack *emptied(struct result *result)
{
	result->stack = (struct stack){ result->frames, 0, DEPTH_MAX };
	return &result->stack;
}

static void add_true_frame(struct oracle *oracle, uint64_t address)
{
	struct mapping mapping;

	assert_true(address_space_find(oracle->process->space, address, &mapping));
	oracle->truth.frames[oracle->truth.stack.depth++] = mapping_frame(&mapping, address);
}

static void find_truth(struct oracle *oracle)
{
	struct stack *truth = emptied(&oracle->truth);

	add_true_frame(oracle, oracle->tracee->state.registers[ARCH_PC]);
	for (uint32_t i = oracle->tracee->depth; i > 0; i--)
		add_true_frame(oracle, oracle->tracee->calls[i - 1].address);
	for (uint32_t i = 1; i < oracle->outer.stack.depth; i++)
		truth->frames[truth->depth++] = oracle->outer.frames[i];
}

static bool same_frame(struct frame a, struct frame b)
{
	return a.module == b.module && a.offset == b.offset;
}

/* How many true frames the result passes over; -1 if it has one that is not true. */
static int count_skipped(const struct oracle *oracle, const struct result *result)
{
	uint32_t found = 0, i;

	for (i = 0; i < oracle->truth.stack.depth && found < result->stack.depth; i++)
		found += same_frame(oracle->truth.frames[i], result->frames[found]);
	return found == result->stack.depth ? (int)(i - found) : -1;
}

static void judge(struct oracle *oracle, const char *way, const struct result *result, bool right)
{
	g_autofree char *found = NULL, *truth = NULL;

	if (right || ++oracle->failures > 12)
		return;
	found = loaded_process_describe(&result->stack);
	truth = loaded_process_describe(&oracle->truth.stack);
	print_error("%s at %#" PRIx64 " ends with %d: %s\n    is not %s\n", way,
		    oracle->truth.frames[0].offset, result->end, found, truth);
}

static void check_dwarf(struct oracle *oracle, int which)
{
	const struct address_space *space = oracle->process->space;
	struct thread_state state = oracle->tracee->state;
	struct result result, alone;

	result.end = unwind_dwarf(oracle->unwinders[which], space, &state, emptied(&result));
	judge(oracle, which ? "libunwind" : "cached", &result,
	      result.end == UNWIND_COMPLETE && !count_skipped(oracle, &result) &&
		      result.stack.depth == oracle->truth.stack.depth);
	if (result.end != UNWIND_COMPLETE)
		return;

	/* Wherever the dump ends, the stack is true as far as it goes, and says that it is cut. */
	state.stack_size = MIN(state.stack_size, oracle->steps * 7 % 64 * 8);
	state.dump_full = true;
	result.end = unwind_dwarf(oracle->unwinders[which], space, &state, emptied(&result));
	judge(oracle, which ? "libunwind, short dump" : "short dump", &result,
	      !count_skipped(oracle, &result) &&
		      result.end == (result.stack.depth == oracle->truth.stack.depth
					     ? UNWIND_COMPLETE
					     : UNWIND_DUMP_FULL));
	state.chain.count = 0;
	unwind_dwarf(oracle->unwinders[which], space, &state, emptied(&alone));
	oracle->joins += result.stack.depth > alone.stack.depth;
}

/* Without CFI a stack may be marked. It has no false frame, and is whole if it says so. */
static void check_without_cfi(struct oracle *oracle, int which)
{
	struct thread_state state = oracle->tracee->state;
	struct result result;

	for (int shortened = 0; shortened < 2; shortened++) {
		result.end = unwind_dwarf(oracle->unwinders[which], oracle->process->space, &state,
					  emptied(&result));
		judge(oracle, shortened ? "short dump, no CFI" : "no CFI", &result,
		      count_skipped(oracle, &result) >= 0 &&
			      (result.end != UNWIND_COMPLETE ||
			       result.stack.depth == oracle->truth.stack.depth));
		oracle->whole += !shortened && !which && result.end == UNWIND_COMPLETE;
		state.stack_size = MIN(state.stack_size, SHORT_DUMP);
		state.dump_full = true;
	}
}

/* No frame is false, and a stack that is called complete has every call from main on. */
static void check_frame_pointers(struct oracle *oracle, uint32_t dump_size)
{
	struct thread_state state = oracle->tracee->state;
	struct result result;
	int skipped;

	state.stack_size = MIN(state.stack_size, dump_size);
	result.end = unwind_fp(oracle->process->space, &state, emptied(&result));
	oracle->whole_by_fp[!!dump_size] += result.end == UNWIND_COMPLETE;
	skipped = count_skipped(oracle, &result);
	judge(oracle, dump_size ? "fp" : "fp, no dump", &result,
	      result.end == UNWIND_COMPLETE ? !skipped && result.stack.depth > oracle->tracee->depth
					    : skipped >= 0);
}

static bool start(struct oracle *oracle, const char *program)
{
	oracle->tracee = tracee_start(program);
	if (oracle->tracee)
		oracle->process = loaded_process_new(oracle->tracee->pid);
	return oracle->tracee;
}

/* The program is gone from the disk by the time that this returns. */
static bool build_and_start(struct oracle *oracle, const char *build)
{
	g_autofree char *folder = g_dir_make_tmp("ktop-oracle-XXXXXX", NULL);
	g_autofree char *program = g_build_filename(folder, "stepped", NULL);
	g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
	g_autofree char *here = g_path_get_dirname(self);
	g_autofree char *command = g_strdup_printf(
		"%s -w -Wl,-z,lazy -o '%s' '%s/../../../../../../tests/workloads/single_stepped.c'",
		build, program, here);
	g_autofree char *complaints = NULL;
	int status = 0;

	if (g_spawn_command_line_sync(command, NULL, &complaints, &status, NULL) && !status)
		start(oracle, program);
	unlink(program);
	rmdir(folder);
	if (status)
		fail_msg("%s", complaints);
	return oracle->tracee;
}

static void every_instruction(void **state)
{
	/* On arm64, clang 14's CFI leaves out prologues and epilogues. */
	bool has_cfi = !strstr(*state, "no-unwind-tables") && !strstr(*state, "stepped-clang");
	bool has_frame_pointers = strstr(*state, "-fno-omit-frame-pointer");
	struct oracle oracle = {};
	g_autofree char *outer = NULL;

	if (!(g_path_is_absolute(*state) ? start : build_and_start)(&oracle, *state)) {
		print_message("needs the compiler and ptrace\n");
		skip();
		return;
	}
	oracle.unwinders[0] = unwinder_new(UNWINDER_CACHED);
	oracle.unwinders[1] = unwinder_new(UNWINDER_LIBUNWIND);
	unwind_dwarf(oracle.unwinders[1], oracle.process->space, &oracle.tracee->state,
		     emptied(&oracle.outer));
	outer = loaded_process_describe(&oracle.outer.stack);
	assert_true(g_pattern_match_simple("main;*;_start", outer));
	for (; tracee_step(oracle.tracee); oracle.steps++) {
		find_truth(&oracle);
		for (int which = 0; which < 2; which++)
			(has_cfi ? check_dwarf : check_without_cfi)(&oracle, which);
		check_frame_pointers(&oracle, 0);
		check_frame_pointers(&oracle, SHORT_DUMP);
	}
	print_message(
		"%u instructions, %u joins; whole: %u without CFI, %u by fp, %u with its dump\n",
		oracle.steps, oracle.joins, oracle.whole, oracle.whole_by_fp[0],
		oracle.whole_by_fp[1]);
	unwinder_free(oracle.unwinders[0]);
	unwinder_free(oracle.unwinders[1]);
	loaded_process_free(oracle.process);
	tracee_end(oracle.tracee);
	assert_int_equal(oracle.failures, 0);
	assert_true(oracle.steps > 500);
	assert_true(oracle.joins > 50 || !has_frame_pointers || !has_cfi);
	assert_true(oracle.whole > oracle.steps / 10 * 9 || has_cfi);
	assert_true(oracle.whole_by_fp[1] > oracle.whole_by_fp[0] || !has_frame_pointers);
}

/* Where there is no compiler, the arguments are the paths of programs that are built already. */
int main(int argc, const char **argv)
{
	const char *const *names = argc > 1 ? argv + 1 : builds;
	size_t count = argc > 1 ? (size_t)argc - 1 : G_N_ELEMENTS(builds);
	struct CMUnitTest tests[count];

	for (size_t i = 0; i < count; i++)
		tests[i] = (struct CMUnitTest){ names[i], every_instruction,
						.initial_state = (void *)names[i] };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
