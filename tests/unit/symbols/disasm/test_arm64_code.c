/* The decoder and the probes of arm64, on whatever machine runs the tests. */
#include <elf.h>

#include "symbols/core/instruction_arm64.h"
#include "symbols/disasm/decoder.h"
#include "symbols/probe/probe_arch.h"
#include "symbols/runtime/machinery/code_references.h"
#include "tests/unit/support/unit.h"

#define START 0x5000
#define WORDS(...) (const uint8_t *)(uint32_t[]){ __VA_ARGS__ }, sizeof((uint32_t[]){ __VA_ARGS__ })

#define NOP 0xd503201f
#define RET 0xd65f03c0
#define ADRP_X1 0x90000001   /* of its own page */
#define LDR_X1_X1 0xf9400821 /* ldr x1, [x1, #16] */
#define ADD_X2_X1 0x91008022 /* add x2, x1, #32 */
#define BLR_X1 0xd63f0020
#define BL_OVER_ONE 0x94000002
#define CBZ_OVER_ONE 0xb4000040
#define LDR_OVER_ONE 0x58000040 /* ldr x0, .+8 */

static struct decoder_input input_of(const uint8_t *bytes, size_t size, size_t at)
{
	return (struct decoder_input){ EM_AARCH64, bytes + at, size - at, .address = START + at };
}

TEST(words_are_spelled_and_lead_somewhere)
{
	static const struct {
		uint32_t word;
		enum flow flow;
		const char *text;
		uint64_t target;
	} cases[] = {
		{ 0xf8e10062, FLOW_NEXT, "ldaddal x1, x2, [x3]", 0 },
		{ 0x786103ff, FLOW_NEXT, "staddlh w1, [sp]", 0 },
		{ 0x38a18062, FLOW_NEXT, "swpab w1, w2, [x3]", 0 },
		{ 0x88e0fc41, FLOW_NEXT, "casal w0, w1, [x2]", 0 },
		{ 0x4820fc82, FLOW_NEXT, "caspl x0, x1, x2, x3, [x4]", 0 },
		{ 0xf8bfc020, FLOW_NEXT, "ldapr x0, [x1]", 0 },
		{ 0xb85fc401, FLOW_NEXT, "ldr w1, [x0], #-0x4", 0 },
		{ 0xf9400821, FLOW_NEXT, "ldr x1, [x1, #0x10]", 0 },
		{ 0xd503245f, FLOW_NEXT, "bti c", 0 },
		{ 0x12800000, FLOW_NEXT, "mov w0, #0xffffffff", 0 },
		{ 0xd2a000a1, FLOW_NEXT, "mov x1, #0x50000", 0 },
		{ 0xf0ffffe1, FLOW_NEXT, "adrp x1,", START - 0x1000 },
		{ 0x10ffffe1, FLOW_NEXT, "adr x1, .-0x4", START - 4 },
		{ LDR_OVER_ONE, FLOW_NEXT, "ldr x0, .+0x8", START + 8 },
		{ CBZ_OVER_ONE, FLOW_JUMP, "cbz x0,", START + 8 },
		{ 0x371fffe2, FLOW_JUMP, "tbnz w2, #3,", START - 4 },
		{ 0x54ffffc1, FLOW_JUMP, "b.ne", START - 8 },
		{ 0xd61f085f, FLOW_JUMP, "braaz x2", 0 },
		{ 0x97ffffff, FLOW_CALL, "bl", START - 4 },
		{ 0xd73f083f, FLOW_CALL, "blraa x1, sp", 0 },
		{ 0xd65f0fff, FLOW_RETURN, "retab", 0 },
		{ 0x02000000, FLOW_UNDECODABLE, ".word 0x02000000", 0 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		struct decoder_input input = input_of(WORDS(cases[i].word), 0);
		struct instruction instruction = decoder_read(&input);
		struct instruction_text text;
		g_autofree char *whole = NULL;

		decoder_format(&input, i % 2, &text);
		whole = g_strchomp(g_strjoin(" ", text.mnemonic, text.operands, NULL));
		assert_string_equal(whole, cases[i].text);
		assert_int_equal(instruction.flow, cases[i].flow);
		assert_int_equal(instruction.target, cases[i].target);
		assert_int_equal(instruction.size, WORD_SIZE);
	}
}

static struct instruction linked(size_t index, const uint8_t *bytes, size_t size)
{
	g_autofree struct instruction *instructions = g_new0(struct instruction, size);
	struct decoder_input input;
	size_t count = 0;

	for (size_t at = 0; at < size; at += instructions[count++].size) {
		input = input_of(bytes, size, at);
		instructions[count] = decoder_read(&input);
	}
	input = input_of(bytes, size, 0);
	decoder_link(&input, instructions, count);
	assert_int_equal(count, (size + WORD_SIZE - 1) / WORD_SIZE);
	return instructions[index];
}

TEST(an_address_in_two_steps_is_followed_only_where_it_is_certain)
{
	assert_int_equal(linked(1, WORDS(ADRP_X1, 0x91002022)).target, START + 8); /* add */
	assert_int_equal(linked(3, WORDS(ADRP_X1, NOP, LDR_X1_X1, BLR_X1)).target, START + 16);
	assert_int_equal(linked(2, WORDS(ADRP_X1, LDR_X1_X1, 0xd61f0020)).target, START + 16);
	/* After mov x1, x9; after a call; where a jump joins; where a jump to x5 may. */
	assert_false(linked(3, WORDS(ADRP_X1, LDR_X1_X1, 0xaa0903e1, BLR_X1)).reference);
	assert_false(linked(2, WORDS(ADRP_X1, 0x94000100, LDR_X1_X1)).reference);
	assert_false(linked(3, WORDS(ADRP_X1, CBZ_OVER_ONE, LDR_X1_X1, BLR_X1)).reference);
	assert_false(linked(3, WORDS(0xd61f00a0, ADRP_X1, LDR_X1_X1, BLR_X1)).reference);
}

TEST(a_literal_is_no_instruction)
{
	assert_int_equal(linked(3, WORDS(LDR_OVER_ONE, RET, RET, RET, RET)).flow, FLOW_UNDECODABLE);
	assert_int_equal(linked(4, WORDS(LDR_OVER_ONE, RET, RET, RET, RET)).flow, FLOW_RETURN);
}

static void assert_origin(GBytes *code, int base, int64_t offset, uint64_t size, int from)
{
	struct probe_home origin;

	assert_true(probe_arch_trace_slot(code, (struct probe_home){ base, true, offset }, size,
					  &origin));
	assert_int_equal(origin.base, from);
	assert_int_equal(origin.in_memory, from == PROBE_CFA);
	assert_int_equal(origin.offset, 0);
}

static bool traces(GBytes *code, int base, int64_t offset, uint64_t size)
{
	return probe_arch_trace_slot(code, (struct probe_home){ base, true, offset }, size,
				     &(struct probe_home){});
}

TEST(slots_are_traced_through_a_prologue)
{
	static const uint32_t words[] = {
		0xd100c3ff,		/* sub sp, sp, #48 */
		0xa9027bfd,		/* stp x29, x30, [sp, #32] */
		0x910083fd,		/* add x29, sp, #32 */
		0xf9400ba8,		/* ldr x8, [x29, #16] */
		0x52800029,		/* mov w9, #1 */
		0x0a090029,		/* and w9, w1, w9 */
		0x381ff3a9,		/* sturb w9, [x29, #-1] */
		0xa900a3e2,		/* stp x2, x8, [sp, #8] */
		0x91000400,		/* add x0, x0, #1 */
		0xf90003e0,		/* str x0, [sp] */
		0x9100c3ff,		/* add sp, sp, #48 */
		RET,	    0xd100c3ff, /* sp moves again, out of the prologue's sight */
	};
	g_autoptr(GBytes) code = g_bytes_new_static(words, sizeof(words) - WORD_SIZE);
	g_autoptr(GBytes) growing = g_bytes_new_static(words, sizeof(words));

	assert_origin(code, WORD_FP, -1, 1, 1);
	assert_origin(code, WORD_SP, 8, 8, 2);
	assert_origin(code, PROBE_CFA, -40, 4, 2);
	assert_origin(code, WORD_SP, 16, 8, PROBE_CFA);
	assert_origin(code, WORD_FP, 16, 8, PROBE_CFA);
	assert_false(traces(code, WORD_FP, -1, 2));
	assert_false(traces(code, WORD_SP, 0, 8));
	assert_false(traces(code, WORD_SP, 12, 4));
	assert_false(traces(code, WORD_SP, 32, 8));
	assert_false(traces(growing, WORD_SP, 8, 8));
}

TEST(uprobes_keep_off_what_they_would_break_or_miss)
{
	static const struct {
		uint32_t word;
		bool steps;
	} code[] = {
		{ 0xd503233f, true },				/* paciasp */
		{ 0x885ffc01, false },				/* ldaxr */
		{ NOP, false },		 { 0x8802fc01, false }, /* stlxr */
		{ 0x88dffc20, true },				/* ldar */
		{ 0xd53bd040, true },				/* mrs */
		{ 0xd4000001, false },				/* svc */
		{ 0xd503205f, false },				/* wfe */
		{ 0xd65f0fff, false },				/* retab */
		{ LDR_OVER_ONE, false }, { RET, true },		{ NOP, false },
		{ NOP, false },		 { BLR_X1, true },
	};
	uint32_t words[G_N_ELEMENTS(code)];

	for (size_t i = 0; i < G_N_ELEMENTS(code); i++)
		words[i] = code[i].word;
	for (size_t at = 0; at <= sizeof(words); at++)
		assert_int_equal(probe_arch_can_step((const uint8_t *)words, sizeof(words), at),
				 at < sizeof(words) && at % WORD_SIZE == 0 &&
					 code[at / WORD_SIZE].steps);
}

TEST(any_bytes_are_read_a_word_at_a_time)
{
	g_autoptr(GRand) noise = g_rand_new_with_seed(1);
	uint8_t bytes[63];

	for (int round = 0; round < 300; round++) {
		g_autoptr(GBytes) code = g_bytes_new_static(bytes, sizeof(bytes));

		for (size_t i = 0; i < sizeof(bytes); i++)
			bytes[i] = g_rand_int(noise);
		assert_int_equal(linked(15, bytes, sizeof(bytes)).size, 3);
		assert_false(traces(code, PROBE_CFA, INT64_MIN, 8));
		for (size_t at = 0; at < sizeof(bytes); at += 2) {
			struct decoder_input input = input_of(bytes, sizeof(bytes), at);
			struct instruction_text text;

			decoder_format(&input, false, &text);
			assert_true(text.mnemonic[0]);
		}
	}
}

struct reference_list {
	struct code_scanner scanner;
	GString *text;
};

static void list_reference(struct code_scanner *scanner, enum code_reference kind, uint64_t target)
{
	static const char *const verbs[] = { [CODE_JUMPS_TO] = "jump",
					     [CODE_CALLS] = "call",
					     [CODE_TAKES_ADDRESS] = "take",
					     [CODE_READS_POINTER] = "read" };

	g_string_append_printf(((struct reference_list *)scanner)->text, "%s %x;", verbs[kind],
			       (unsigned int)target);
}

TEST(references_are_found_until_their_page_is_overwritten)
{
	g_autoptr(GString) text = g_string_new(NULL);
	struct reference_list list = { { .visit = list_reference }, text };

	code_references_scan(
		&list.scanner,
		WORDS(ADRP_X1, ADD_X2_X1, LDR_X1_X1, ADD_X2_X1, CBZ_OVER_ONE, BL_OVER_ONE), START);
	assert_string_equal(text->str, "take 5020;read 5010;jump 5018;call 501c;");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(words_are_spelled_and_lead_somewhere),
		cmocka_unit_test(an_address_in_two_steps_is_followed_only_where_it_is_certain),
		cmocka_unit_test(a_literal_is_no_instruction),
		cmocka_unit_test(slots_are_traced_through_a_prologue),
		cmocka_unit_test(uprobes_keep_off_what_they_would_break_or_miss),
		cmocka_unit_test(any_bytes_are_read_a_word_at_a_time),
		cmocka_unit_test(references_are_found_until_their_page_is_overwritten),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
