#include <elf.h>

#include "symbols/disasm/disassembly.h"
#include "tests/unit/support/unit.h"

#define START 0x1000
#define CODE(text) text, sizeof(text) - 1

static struct decoder_input input_of(const char *bytes, size_t size)
{
	return (struct decoder_input){ EM_X86_64, (const uint8_t *)bytes, size, .address = START };
}

static void assert_spelling(struct decoder_input input, bool intel, const char *expected)
{
	struct instruction_text text;
	g_autofree char *whole = NULL;

	decoder_format(&input, intel, &text);
	whole = g_strchomp(g_strjoin(" ", text.mnemonic, text.operands, NULL));
	assert_string_equal(whole, expected);
}

TEST(both_syntaxes_tell_the_sizes)
{
	static const struct {
		const char *bytes;
		size_t size;
		const char *att;
		const char *intel;
	} cases[] = {
		{ CODE("\xf7\x71\x08"), "divl 0x8(%rcx)", "div dword ptr [rcx+0x8]" },
		{ CODE("\x48\xd3\x27"), "shlq %cl,(%rdi)", "shl qword ptr [rdi],cl" },
		{ CODE("\x0f\xb7\x38"), "movzwl (%rax),%edi", "movzx edi,word ptr [rax]" },
		{ CODE("\x48\x63\xf6"), "movslq %esi,%rsi", "movsxd rsi,esi" },
		{ CODE("\xf3\x0f\x10\x07"), "movss (%rdi),%xmm0", "movss xmm0,dword ptr [rdi]" },
		{ CODE("\xdb\x2f"), "fldt (%rdi)", "fld tbyte ptr [rdi]" },
		{ CODE("\xf0\xff\x07"), "lock incl (%rdi)", "lock inc dword ptr [rdi]" },
		{ CODE("\xf3\xab"), "rep stosl", "rep stosd" },
		{ CODE("\x48\x98"), "cltq", "cdqe" },
		{ CODE("\xff\xd0"), "call *%rax", "call rax" },
		{ CODE("\x0f\x47\xc1"), "cmova %ecx,%eax", "cmova eax,ecx" },
		{ CODE("\x0f\x01\xd5"), "xend", "xend" },
		{ CODE("\x62\xf1\x7f\xc9\x6f\x0f"), "vmovdqu8 (%rdi),%zmm1{%k1}{z}",
		  "vmovdqu8 zmm1{k1}{z},zmmword ptr [rdi]" },
		{ CODE("\x06"), "(bad) 0x06", "(bad) 0x06" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		struct decoder_input input = input_of(cases[i].bytes, cases[i].size);

		assert_int_equal(decoder_read(&input).size, cases[i].size);
		assert_spelling(input, false, cases[i].att);
		assert_spelling(input, true, cases[i].intel);
	}
}

TEST(targets_count_from_the_next_instruction)
{
	static const struct {
		const char *bytes;
		size_t size;
		enum flow flow;
		enum reference reference;
		uint64_t target;
	} cases[] = {
		{ CODE("\x75\xfe"), FLOW_JUMP, REFERENCE_CODE, START },
		{ CODE("\xe8\x10\0\0\0"), FLOW_CALL, REFERENCE_CODE, START + 0x15 },
		{ CODE("\xff\x15\x10\0\0\0"), FLOW_CALL, REFERENCE_DATA, START + 0x16 },
		{ CODE("\xff\xe0"), FLOW_JUMP, REFERENCE_NONE, 0 },
		{ CODE("\x65\x8b\x05\x10\0\0\0"), FLOW_NEXT, REFERENCE_NONE, 0 }, /* per CPU */
		{ CODE("\xc3"), FLOW_RETURN, REFERENCE_NONE, 0 },
		{ CODE("\xe8\x10"), FLOW_UNDECODABLE, REFERENCE_NONE, 0 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		struct decoder_input input = input_of(cases[i].bytes, cases[i].size);
		struct instruction instruction = decoder_read(&input);

		assert_int_equal(instruction.flow, cases[i].flow);
		assert_int_equal(instruction.reference, cases[i].reference);
		assert_int_equal(instruction.target, cases[i].target);
	}
}

TEST(any_bytes_are_covered_without_a_gap)
{
	g_autoptr(GRand) noise = g_rand_new_with_seed(1);
	struct machine_code *code = g_new0(struct machine_code, 1);
	struct disassembly *disassembly;
	uint64_t address = START;

	code->range = (struct code_range){ .address = START, .size = 1 << 15 };
	code->machine = EM_X86_64;
	code->bytes = g_malloc(code->range.size);
	for (size_t i = 0; i < code->range.size; i++)
		code->bytes[i] = g_rand_int(noise);
	disassembly = disassembly_new(code);
	for (size_t i = 0; i < disassembly->count; i++) {
		struct decoder_input input = disassembly_input(disassembly, address);
		struct instruction_text text;

		assert_int_equal(disassembly->instructions[i].address, address);
		address += disassembly->instructions[i].size;
		assert_int_equal(disassembly_find(disassembly, address - 1), i);
		decoder_format(&input, i % 2, &text);
		assert_true(text.mnemonic[0]);
	}
	assert_int_equal(address, START + code->range.size);
	assert_int_equal(disassembly_find(disassembly, address), disassembly->count);
	disassembly_free(disassembly);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(both_syntaxes_tell_the_sizes),
		cmocka_unit_test(targets_count_from_the_next_instruction),
		cmocka_unit_test(any_bytes_are_covered_without_a_gap),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
