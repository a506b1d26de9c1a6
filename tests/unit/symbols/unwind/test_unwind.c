/* Unwinds this program's own stack, caught under a known chain of calls, without perf access. */
#include <signal.h>
#include <ucontext.h>
#include <unistd.h>

#include "symbols/unwind/unwind_table.h"
#include "tests/unit/support/loaded_process.h"
#include "tests/unit/support/unit.h"

#define KEPT __attribute__((noinline, used))

static struct thread_state caught;
static uint8_t dump[65536];

static void copy_registers(const mcontext_t *context)
{
#ifdef __aarch64__
	memcpy(caught.registers, context->regs, sizeof(context->regs));
	caught.registers[ARCH_SP] = context->sp;
	caught.registers[ARCH_PC] = context->pc;
#else
	static const int dwarf_order[ARCH_REGISTER_COUNT] = {
		REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
		REG_R9,	 REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP,
	};

	for (size_t i = 0; i < ARCH_REGISTER_COUNT; i++)
		caught.registers[i] = context->gregs[dwarf_order[i]];
#endif
}

/* The stack is full of the sanitizer's red zones. */
static __attribute__((noinline, no_sanitize_address)) void copy_stack(const ucontext_t *context)
{
	const volatile uint8_t *stack;

	caught = (struct thread_state){ .stack = dump };
	copy_registers(&context->uc_mcontext);
	stack = GSIZE_TO_POINTER(caught.registers[ARCH_SP]);
	caught.stack_size = MIN(sizeof(dump), (size_t)((uint8_t *)environ - stack));
	for (size_t i = 0; i < caught.stack_size; i++)
		dump[i] = stack[i];
}

static KEPT void innermost(void)
{
	ucontext_t context;

	getcontext(&context);
	copy_stack(&context);
}

/* The array's size is unknown to the compiler, so this frame is found by its frame pointer. */
static KEPT void with_array(volatile int size)
{
	volatile char array[size];

	array[0] = 0;
	innermost();
	array[size - 1] = array[0];
}

static KEPT void recursing(volatile int depth)
{
	if (depth)
		recursing(depth - 1);
	else
		with_array(100);
}

/* GCC describes this frame by an expression. */
static KEPT void realigned(volatile int size)
{
	volatile char aligned[64] __attribute__((aligned(64)));
	volatile char array[size];

	aligned[0] = array[0] = 0;
	recursing(2);
	array[0] = aligned[0];
}

static KEPT void handler(int number G_GNUC_UNUSED)
{
	innermost();
}

static KEPT void interrupted(void)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler }, NULL);
	raise(SIGUSR1);
}

static char *unwind(const struct loaded_process *process, enum unwinder_choice choice,
		    uint32_t limit, enum unwind_end expected)
{
	g_autofree struct frame *frames = g_new(struct frame, limit);
	struct unwinder *unwinder = unwinder_new(choice);
	struct stack stack = { frames, 0, limit };

	assert_int_equal(unwind_dwarf(unwinder, process->space, &caught, &stack), expected);
	unwinder_free(unwinder);
	return loaded_process_describe(&stack);
}

static void expect(void **state, uint32_t limit, enum unwind_end end, const char *pattern)
{
	g_autofree char *cached = unwind(*state, UNWINDER_CACHED, limit, end);
	g_autofree char *full = unwind(*state, UNWINDER_LIBUNWIND, limit, end);

	if (!g_pattern_match_simple(pattern, cached))
		fail_msg("%s is not %s", cached, pattern);
	assert_string_equal(cached, full);
}

TEST(plain_calls)
{
	recursing(1);
	expect(state, 512, UNWIND_COMPLETE,
	       "innermost;with_array;recursing;recursing;plain_calls;*;main;*;_start");
}

TEST(realigned_frame)
{
	realigned(100);
	expect(state, 512, UNWIND_COMPLETE,
	       "innermost;with_array;recursing;recursing;recursing;realigned;realigned_frame;*;_start");
}

TEST(signal_frame)
{
	interrupted();
	expect(state, 512, UNWIND_COMPLETE,
	       "innermost;handler;*;interrupted;signal_frame;*;_start");
}

TEST(frame_limit_is_exact)
{
	recursing(5);
	expect(state, 3, UNWIND_FRAME_LIMIT, "innermost;with_array;recursing");
}

TEST(short_dump_is_truncated)
{
	recursing(5);
	caught.stack_size = 64;
	caught.dump_full = true;
	expect(state, 512, UNWIND_DUMP_FULL,
	       ARCH_HAS_LINK_REGISTER ? "innermost;with_array" : "innermost");
}

TEST(wiped_stack_is_broken)
{
	recursing(5);
	memset(dump, 0x41, sizeof(dump));
	expect(state, 512, UNWIND_NO_MAPPING, "innermost");
}

TEST(common_realigned_frames_have_simple_rules)
{
	const struct loaded_process *process = *state;
	struct frame frames[7];
	struct stack stack = { frames, 0, G_N_ELEMENTS(frames) };
	struct unwinder *unwinder = unwinder_new(UNWINDER_CACHED);

	realigned(100);
	unwind_dwarf(unwinder, process->space, &caught, &stack);
	unwinder_free(unwinder);
	assert_int_equal(stack.depth, stack.limit);
	for (uint32_t i = 0; i < stack.depth; i++) {
		struct image *image = frames[i].module->image;

		assert_true(rule_is_simple(
			unwind_table_rule(image->unwind_table, image, frames[i].offset)));
	}
}

/* A frame that no dump can hold must not make the dump grow. */
TEST(huge_frame_asks_for_no_larger_dump)
{
	with_array(100000);
	caught.stack_size = 8192;
	caught.dump_full = true;
	expect(state, 512, UNWIND_STACK_UNREAD, "innermost;with_array");
}

/* Damages the entries that the stack needs, a few bytes at a time. */
TEST(damaged_cfi_is_survived)
{
	struct loaded_process *process = loaded_process_new(getpid());
	struct unwinder *unwinder = unwinder_new(UNWINDER_LIBUNWIND);
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct frame frames[64], sound[6];
	struct stack stack = { sound, 0, G_N_ELEMENTS(sound) };
	unsigned int ends[UNWIND_END_COUNT] = {};

	realigned(100);
	unwind_dwarf(unwinder, process->space, &caught, &stack);
	for (int round = 0; round < 20000; round++) {
		struct frame frame = sound[round % G_N_ELEMENTS(sound)];
		struct unwind_table *table = frame.module->image->unwind_table;
		struct cfi_entry entry;
		uint8_t *bytes, saved[24];
		uint64_t address;

		image_address(frame.module->image, frame.offset, &address);
		assert_true(cfi_find(&table->eh_frame, address, &entry));
		bytes = (uint8_t *)(round % 5 ? entry.program.bytes
					      : entry.common_program.bytes - 9) -
			8;
		bytes += round % 5 ? g_rand_int_range(random, 0, entry.program.size) : 0;
		memcpy(saved, bytes, sizeof(saved));
		for (int i = 0; i <= round % 3; i++)
			bytes[g_rand_int_range(random, 0, sizeof(saved))] = g_rand_int(random);
		for (int i = 0; i < 2; i++) {
			rule_cache_clear(i ? &table->rows : &table->singles);
			rule_cache_init(i ? &table->rows : &table->singles);
		}
		table->serial = 0;
		stack = (struct stack){ frames, 0, G_N_ELEMENTS(frames) };
		ends[unwind_dwarf(unwinder, process->space, &caught, &stack)]++;
		memcpy(bytes, saved, sizeof(saved));
	}
	assert_true(ends[UNWIND_BAD_CFI] > 100 && ends[UNWIND_COMPLETE] > 100);
	unwinder_free(unwinder);
	loaded_process_free(process);
}

static int inspect_self(void **state)
{
	*state = loaded_process_new(getpid());
	return 0;
}

static int end_loaded_process(void **state)
{
	loaded_process_free(*state);
	return 0;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(plain_calls),
		cmocka_unit_test(realigned_frame),
		cmocka_unit_test(signal_frame),
		cmocka_unit_test(frame_limit_is_exact),
		cmocka_unit_test(short_dump_is_truncated),
		cmocka_unit_test(wiped_stack_is_broken),
		cmocka_unit_test(common_realigned_frames_have_simple_rules),
		cmocka_unit_test(huge_frame_asks_for_no_larger_dump),
		cmocka_unit_test(damaged_cfi_is_survived),
	};

	return cmocka_run_group_tests(tests, inspect_self, end_loaded_process);
}
