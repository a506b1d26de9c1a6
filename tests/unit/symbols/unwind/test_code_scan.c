/* Frames as machine code tells them, for both instruction sets on any machine. */
#include <dlfcn.h>
#include <fcntl.h>
#include <gnu/libc-version.h>

#include "symbols/kernel/leaf_caller.h"
#include "symbols/unwind/code_scan.h"
#include "symbols/unwind/unwind_table.h"
#include "tests/unit/support/unit.h"

#define BASE 0x1000

static const char *const verdicts[] = {
	[SCAN_UNKNOWN] = "unknown", [SCAN_FP_UNUSED] = "fp unused", [SCAN_PROVED] = "",
	[SCAN_LIKELY] = "likely ",  [SCAN_SIGRETURN] = "sigreturn",
};

/* A frame is spelled "CFA fp_offset return_offset". */
static void expect(const struct instruction_set *set, const void *bytes, size_t size, size_t at,
		   bool after_call, const char *expected)
{
	struct scanned_code code = { BASE, size, bytes };
	struct scanned_frame frame = code_scan(set, &code, 1, BASE + at, after_call);
	g_autoptr(GString) found = g_string_new(verdicts[frame.result]);

	if (frame.result == SCAN_PROVED || frame.result == SCAN_LIKELY)
		g_string_append_printf(found, "%s+%d %d %d", frame.from_fp ? "fp" : "sp",
				       frame.cfa_offset, frame.fp_offset, frame.return_offset);
	if (strcmp(found->str, expected))
		fail_msg("at %zu: %s is not %s", at, found->str, expected);
}

#define ARM64(words, index, after_call, expected)                                              \
	expect(&code_scan_arm64, words, sizeof(words), sizeof(uint32_t) * (index), after_call, \
	       expected)

enum {
	STP_PAIR_32 = (int)0xa9be7bfd, /* stp x29, x30, [sp, #-32]! */
	LDP_PAIR_32 = (int)0xa8c27bfd, /* ldp x29, x30, [sp], #32 */
	MOV_FP_SP = (int)0x910003fd,
	BLR_X0 = (int)0xd63f0000,
	RET = (int)0xd65f03c0,
};

TEST(an_arm64_leaf_returns_by_the_link_register)
{
	static const uint32_t leaf[] = {
		0xd10043ff, /* sub sp, sp, #16 */
		0xf1000400, /* subs x0, x0, #1 */
		0x54ffffe1, /* b.ne .-4 */
		0x910043ff, /* add sp, sp, #16 */
		RET,
	};

	ARM64(leaf, 0, false, "sp+0 0 0");
	ARM64(leaf, 2, false, "sp+16 0 0");
	ARM64(leaf, 4, false, "sp+0 0 0");
}

/* As clang 14 writes it, whose CFI tells only of the body. */
TEST(each_step_of_an_arm64_prologue_and_epilogue)
{
	static const uint32_t function[] = {
		0xd503233f, /* paciasp */
		0xd100c3ff, /* sub sp, sp, #48 */
		0xa9017bfd, /* stp x29, x30, [sp, #16] */
		0xf90013f3, /* str x19, [sp, #32] */
		0x910043fd, /* add x29, sp, #16 */
		BLR_X0,	    /* blr x0 */
		0xa9417bfd, /* ldp x29, x30, [sp, #16] */
		0xf94013f3, /* ldr x19, [sp, #32] */
		0x9100c3ff, /* add sp, sp, #48 */
		0xd50323bf, /* autiasp */
		0x14001000, /* b elsewhere */
	};
	static const char *const frames[] = {
		"sp+0 0 0",    "sp+0 0 0",	"sp+48 0 0",	 "sp+48 0 -24",
		"sp+48 0 -24", "sp+48 -32 -24", "sp+48 -32 -24", "sp+48 0 0",
		"sp+48 0 0",   "sp+0 0 0",	"sp+0 0 0",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(function); i++)
		ARM64(function, i, false, frames[i]);
	ARM64(function, 6, true, "sp+48 -32 -24");
}

TEST(an_arm64_frame_of_unknown_size_is_found_by_its_pointer)
{
	static const uint32_t function[] = {
		STP_PAIR_32, MOV_FP_SP,	 0xcb2063ff, /* sub sp, sp, x0 */
		BLR_X0,	     0x910003bf,	     /* mov sp, x29 */
		LDP_PAIR_32, RET,
	};

	ARM64(function, 0, false, "sp+0 0 0");
	ARM64(function, 4, true, "fp+32 -32 -24");
}

TEST(an_arm64_call_that_never_returns_proves_nothing)
{
	static const uint32_t two[] = { STP_PAIR_32, MOV_FP_SP, BLR_X0,	     STP_PAIR_32,
					MOV_FP_SP,   BLR_X0,	LDP_PAIR_32, RET };

	ARM64(two, 2, false, "fp unused");
	ARM64(two, 3, true, "fp unused");
}

TEST(an_arm64_pair_is_a_record_only_if_pointed_to)
{
	static const uint32_t framed[] = { STP_PAIR_32, MOV_FP_SP, BLR_X0, LDP_PAIR_32, RET };
	static const uint32_t omitted[] = { STP_PAIR_32, BLR_X0, LDP_PAIR_32, RET };

	assert_false(code_scan_arm64_lacks_record(
		(struct scanned_code){ BASE, sizeof(framed), (const uint8_t *)framed }));
	assert_true(code_scan_arm64_lacks_record(
		(struct scanned_code){ BASE, sizeof(omitted), (const uint8_t *)omitted }));
}

TEST(an_arm64_signal_trampoline)
{
	static const uint32_t trampoline[] = { 0xd2801168, 0xd4000001 };

	ARM64(trampoline, 0, true, "sigreturn");
}

TEST(the_link_register_gives_the_caller_of_an_arm64_kernel_leaf)
{
	const uint64_t text = UINT64_C(0xffff800008010000);
	struct module *core = module_new(MODULE_KERNEL, "[kernel]");
	struct symtab_builder *draft = symtab_builder_new();
	struct frame leaf = { core, text + 8 }, own = { core, text + 35 };
	struct frame caller = { core, text + 71 }, data = { core, text + 4095 };
	struct symtab *symtab;

	assert_int_equal(leaf_caller_address(UINT64_C(0x12a5800008010048), text), text + 72);
	assert_int_equal(leaf_caller_address(UINT64_C(0x0000ffff80001000), text), 0);
	assert_int_equal(leaf_caller_address(UINT64_C(0xffff000001000000), text), 0);

	core->image = image_new(NULL);
	assert_int_equal(leaf_caller_check(leaf, caller), LEAF_LINK_UNKNOWN);
	symtab_builder_add(draft, text, 64, "leaf", strlen("leaf"), 0);
	symtab_builder_add(draft, text + 64, 64, "caller", strlen("caller"), 0);
	symtab = symtab_finish(draft);
	image_publish_bounds(core->image, symtab);
	symtab_free(symtab);
	assert_int_equal(leaf_caller_check(leaf, own), LEAF_LINK_OWN);
	assert_int_equal(leaf_caller_check(leaf, caller), LEAF_LINK_CALLER);
	assert_int_equal(leaf_caller_check(leaf, data), LEAF_LINK_UNKNOWN);
	module_unref(core);
}

#ifdef __x86_64__
#define X86(text, at, after_call, expected) \
	expect(&code_scan_x86_64, text, sizeof(text) - 1, at, after_call, expected)

TEST(a_call_that_never_returns_does_not_borrow_the_next_function)
{
	/* call *%rax, then push %rbp; mov %rsp, %rbp; pop %rbp; ret */
	X86("\xff\xd0\x90\x55\x48\x89\xe5\x5d\xc3", 2, true, "fp unused");
	/* Without padding it may as well be a call from a function without a frame. */
	X86("\xff\xd0\xc3", 2, true, "likely sp+8 0 -8");
	X86("\xff\xd0\x59\xc3", 2, true, "sp+16 0 -8");
}

TEST(a_jump_through_a_register_is_only_likely_a_tail_call)
{
	X86("\xff\xe0", 0, false, "likely sp+8 0 -8");
	/* A switch: ja over it, to pop %rbx; ret */
	X86("\x77\x02\xff\xe0\x5b\xc3", 0, false, "sp+16 0 -8");
}

TEST(what_is_no_return_proves_nothing)
{
	X86("\x50\xc3", 0, false, "fp unused");		  /* push %rax; ret */
	X86("\x48\x89\xfc\xc3", 0, false, "fp unused");	  /* mov %rdi, %rsp; ret */
	X86("\xff\x45\xf8\xeb\xfb", 0, false, "unknown"); /* 1: incl -8(%rbp); jmp 1b */
}

/* As V8's builtins do. */
TEST(frames_that_javascript_builtins_leave)
{
	/* mov (%rbp), %rbp; add $64, %rsp; jmp *%rcx */
	X86("\x48\x8b\x6d\x00\x48\x83\xc4\x40\xff\xe1", 0, false, "fp+16 -16 -8");
	/* push %rdx; push 8(%rsp); mov %rbx, 16(%rsp); jmp *%rcx */
	X86("\x52\xff\x74\x24\x08\x48\x89\x5c\x24\x10\xff\xe1", 0, false, "likely sp+8 0 -8");
	/* push %rax; push %rbp; mov %rsp, %rbp; mov %rbp, 8(%r13); pop %rbp; pop %rax; ret */
	X86("\x50\x55\x48\x89\xe5\x49\x89\x6d\x08\x5d\x58\xc3", 0, false, "sp+8 0 -8");
}

struct agreement {
	struct scanned_code text;
	unsigned int rows, proved, wrong;
};

static void compare_function(void *context, const struct cfi_entry *entry)
{
	struct agreement *agreement = context;
	struct scanned_code code = scanned_code_find(&agreement->text, 1, entry->start);

	if (code.size < entry->size || entry->offset % 5)
		return;
	for (uint64_t at = entry->start; at < entry->start + entry->size;) {
		struct scan_instruction instruction = {};
		struct rule rule = rule_compile(entry, at);
		struct scanned_frame frame =
			code_scan(&code_scan_x86_64, &agreement->text, 1, at, false);

		code_scan_x86_64.read(scanned_code_find(&code, 1, at), &instruction);
		/* Padding after a return has the next block's frame, or none. */
		if (rule.kind == RULE_FROM_SP && !instruction.between_functions) {
			bool proved = frame.result == SCAN_PROVED && !frame.from_fp;

			agreement->rows++;
			agreement->proved += proved;
			agreement->wrong += proved && frame.cfa_offset != rule.cfa_offset;
		}
		at += MAX(instruction.size, 1);
	}
}

/* The C library has both compiled and hand-written code, and CFI that tells the answer. */
TEST(the_scan_agrees_with_the_cfi_of_the_c_library)
{
	struct agreement agreement = {};
	struct unwind_table *table;
	struct elf_section text;
	struct elf_file *file;
	Dl_info library;

	assert_true(dladdr(gnu_get_libc_version, &library));
	file = elf_file_open(open(library.dli_fname, O_RDONLY | O_CLOEXEC));
	assert_true(file && elf_file_read(file, ".text", &text));
	table = unwind_table_read(file);
	agreement.text = (struct scanned_code){ text.address, text.data.size, text.data.bytes };
	cfi_entry_foreach(&table->eh_frame.section, CFI_EH_FRAME, compare_function, &agreement);
	print_message("%u instructions, %u proved, %u otherwise than by CFI\n", agreement.rows,
		      agreement.proved, agreement.wrong);
	assert_true(agreement.proved > agreement.rows / 10 * 9);
	/* The CFI of some of its multiplication routines leaves out their pushes. */
	assert_true(agreement.wrong < agreement.proved / 200);
	unwind_table_free(table);
	elf_file_close(file);
}
#endif

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_arm64_leaf_returns_by_the_link_register),
		cmocka_unit_test(each_step_of_an_arm64_prologue_and_epilogue),
		cmocka_unit_test(an_arm64_frame_of_unknown_size_is_found_by_its_pointer),
		cmocka_unit_test(an_arm64_call_that_never_returns_proves_nothing),
		cmocka_unit_test(an_arm64_pair_is_a_record_only_if_pointed_to),
		cmocka_unit_test(an_arm64_signal_trampoline),
		cmocka_unit_test(the_link_register_gives_the_caller_of_an_arm64_kernel_leaf),
#ifdef __x86_64__
		cmocka_unit_test(a_call_that_never_returns_does_not_borrow_the_next_function),
		cmocka_unit_test(a_jump_through_a_register_is_only_likely_a_tail_call),
		cmocka_unit_test(what_is_no_return_proves_nothing),
		cmocka_unit_test(frames_that_javascript_builtins_leave),
		cmocka_unit_test(the_scan_agrees_with_the_cfi_of_the_c_library),
#endif
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
