/* Where the return address is at each instruction of code like V8's. */
#include "symbols/core/arch.h"
#include "symbols/runtime/v8/return_place.h"
#include "tests/unit/support/unit.h"

#define BASE 0x1000

/* An instruction, and the place before it. */
struct line {
	const char *bytes;
	unsigned int size;
	enum return_kind kind;
	unsigned int index;
};

#define LINE(bytes, kind, index)                               \
	{                                                      \
		bytes, sizeof(bytes) - 1, RETURN_##kind, index \
	}

#ifdef __aarch64__
static const struct line optimised[] = {
	LINE("\xfd\x7b\xbf\xa9", IN_REGISTER, ARCH_RETURN), /* stp x29, x30, [sp, #-16]! */
	LINE("\xfd\x03\x00\x91", IN_REGISTER, ARCH_RETURN), /* mov x29, sp */
	LINE("\x40\x00\x3f\xd6", IN_RECORD, 0),		    /* blr x2 */
	LINE("\xbf\x03\x00\x91", IN_RECORD, 0),		    /* mov sp, x29 */
	LINE("\xfd\x7b\xc1\xa8", IN_RECORD, 0),		    /* ldp x29, x30, [sp], #16 */
	LINE("\xff\x6f\x23\x8b", IN_REGISTER, ARCH_RETURN), /* add sp, sp, x3, lsl #3 */
	LINE("\xc0\x03\x5f\xd6", IN_REGISTER, ARCH_RETURN), /* ret */
	LINE("\x40\x00\x3f\xd6", IN_RECORD, 0),		    /* blr x2, on a slow path */
	{},
};
#else
static const struct line optimised[] = {
	LINE("\x8b\x59\xf4", ON_STACK, 0),	   /* mov -12(%rcx), %ebx */
	LINE("\x55", ON_STACK, 0),		   /* push %rbp */
	LINE("\x48\x89\xe5", ON_STACK, 1),	   /* mov %rsp, %rbp */
	LINE("\x56", IN_RECORD, 0),		   /* push %rsi */
	LINE("\x48\x8b\xe5", IN_RECORD, 0),	   /* mov %rbp, %rsp */
	LINE("\x5d", IN_RECORD, 0),		   /* pop %rbp */
	LINE("\x7f\x03", ON_STACK, 0),		   /* jg, past the return */
	LINE("\xc2\x10\x00", ON_STACK, 0),	   /* ret $16 */
	LINE("\x41\x5a", ON_STACK, 0),		   /* pop %r10 */
	LINE("\x48\x8d\x24\xcc", IN_REGISTER, 10), /* lea (%rsp,%rcx,8), %rsp */
	LINE("\x41\x52", IN_REGISTER, 10),	   /* push %r10 */
	LINE("\xc3", ON_STACK, 0),		   /* ret */
	LINE("\x50", IN_RECORD, 0),		   /* push %rax, on a slow path */
	LINE("\xff\xd1", IN_RECORD, 0),		   /* call *%rcx */
	{},
};

static const struct line baseline[] = {
	LINE("\xbb\x08\x00\x00\x00", ON_STACK, 0), /* mov $8, %ebx */
	LINE("\xff\xd1", ON_STACK, 0),		   /* call *%rcx, which builds the frame */
	LINE("\x50", IN_RECORD, 0),		   /* push %rax */
	{},
};
#endif

static void check(const struct line *lines)
{
	g_autoptr(GString) bytes = g_string_new(NULL);
	uint64_t pc = BASE;

	for (const struct line *line = lines; line->bytes; line++)
		g_string_append_len(bytes, line->bytes, line->size);
	for (; lines->bytes; pc += lines++->size) {
		struct scanned_code code = { BASE, bytes->len, (const uint8_t *)bytes->str };
		struct return_place place = return_place_in_compiled(&code, pc);

		assert_int_equal(place.kind, lines->kind);
		assert_int_equal(place.index, lines->index);
	}
}

static void compiled_code_from_entry_to_return(G_GNUC_UNUSED void **state)
{
	check(optimised);
#ifndef __aarch64__
	check(baseline);
#endif
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(compiled_code_from_entry_to_return),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
