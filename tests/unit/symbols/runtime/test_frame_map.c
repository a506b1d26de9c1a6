/* The caller's registers at each instruction of code like HotSpot's. */
#include "symbols/runtime/hotspot/frame_map.h"
#include "symbols/runtime/hotspot/jvm.h"
#include "tests/unit/support/unit.h"

#define BASE 0x1000

/* An instruction, and the rule before it: a state, then the caller's SP, PC and FP. */
struct line {
	const char *hex;
	const char *rule;
};

static GByteArray *assemble(const struct line *lines)
{
	GByteArray *bytes = g_byte_array_new();

	for (; lines->hex; lines++)
		for (const char *hex = lines->hex; *hex; hex += 2) {
			uint8_t byte =
				g_ascii_xdigit_value(hex[0]) << 4 | g_ascii_xdigit_value(hex[1]);

			g_byte_array_append(bytes, &byte, 1);
		}
	return bytes;
}

static void spell(GString *text, struct frame_place place)
{
	g_string_append(text, place.loaded ? " *" : " ");
	if (place.base == ARCH_SP || place.base == ARCH_FP)
		g_string_append(text, place.base == ARCH_SP ? "sp" : "fp");
	else
		g_string_append_printf(text, "r%d", place.base);
	if (place.offset)
		g_string_append_printf(text, "%+d", place.offset);
}

/* Without a layout, the lines are the interpreter's entry of a method. */
static void expect(const struct line *lines, const struct frame_layout *layout)
{
	static const char *const states[] = { "unknown", "plain", "entering", "whole", "left" };
	g_autoptr(GByteArray) bytes = assemble(lines);
	struct scanned_code code = { BASE, bytes->len, bytes->data };
	struct hotspot_codelet entry = { .start = BASE,
					 .end = BASE + bytes->len,
					 .is_method_entry = true };
	g_autofree struct frame_map *map = layout ? frame_map_of_code(code, layout)
						  : frame_map_of_interpreter(code, &entry, 1);

	for (uint64_t pc = BASE; lines->hex; pc += strlen(lines++->hex) / 2) {
		const struct frame_rule *rule = frame_map_rule(map, pc);
		g_autoptr(GString) found = g_string_new(states[rule->state]);

		if (rule->state != FRAME_UNKNOWN) {
			spell(found, rule->sp);
			spell(found, rule->pc);
			spell(found, rule->fp);
		}
		if (lines->rule && strcmp(found->str, lines->rule) != 0)
			fail_msg("at %s: %s is not %s", lines->hex, found->str, lines->rule);
	}
	assert_int_equal(frame_map_rule(map, BASE + bytes->len)->state, FRAME_UNKNOWN);
	assert_int_equal(frame_map_rule(map, BASE - 1)->state, FRAME_UNKNOWN);
}

#ifdef __x86_64__
#define NO_FRAME "plain sp+8 *sp fp"
#define IN_FRAME "plain sp+48 *sp+40 *sp+32"
#define PROLOGUE_BYTES 12

static const struct line method[] = {
	{ "89842400c0feff", NO_FRAME },		 /* mov %eax, -0x14000(%rsp) */
	{ "55", NO_FRAME },			 /* push %rbp */
	{ "4883ec20", "plain sp+16 *sp+8 *sp" }, /* sub $32, %rsp */
	{ "56", IN_FRAME },			 /* push %rsi */
	{ "5e", "plain sp+56 *sp+48 *sp+40" },	 /* pop %rsi */
	{ "4883c420", IN_FRAME },		 /* add $32, %rsp */
	{ "5d", "plain sp+16 *sp+8 *sp" },	 /* pop %rbp */
	{ "7706", NO_FRAME },			 /* ja poll */
	{ "c3", NO_FRAME },			 /* ret */
	{ "e800100000", IN_FRAME },		 /* a handler's call, which does not return */
	{ "e900100000", NO_FRAME },		 /* poll: jmp */
	{},
};

/* The jump has replaced five of seven bytes. */
static const struct line not_entrant[] = {
	{ "e900100000feff", NO_FRAME }, { "554883ec20", "unknown" }, { "90", IN_FRAME }, {}
};

static const struct line interpreted[] = {
	{ "58", "entering r13 *sp fp" },       /* pop %rax */
	{ "6a00", "entering r13 r0 fp" },      /* push $0, for a local */
	{ "50", "entering r13 r0 fp" },	       /* push %rax */
	{ "55", "entering r13 *sp fp" },       /* push %rbp */
	{ "488bec", "entering r13 *sp+8 fp" }, /* mov %rsp, %rbp */
	{ "4155", "entering r13 *fp+8 *fp" },  /* push %r13 */
	{ "6a00535252524156", "entering *fp-8 *fp+8 *fp" },
	{ "4155", "entering *fp-8 *fp+8 *fp" },	 /* push the bytecode pointer */
	{ "488b5df8", "whole *fp-8 *fp+8 *fp" }, /* mov -8(%rbp), %rbx */
	{ "c9", "whole *fp-8 *fp+8 *fp" },	 /* leave */
	{ "415d", "left r3 *sp fp" },		 /* pop %r13 */
	{ "488be3", "left r3 r13 fp" },		 /* mov %rbx, %rsp */
	{ "41ffe5", "left sp r13 fp" },		 /* jmp *%r13 */
	{ "90", "whole *fp-8 *fp+8 *fp" },
	{},
};
#else
#define NO_FRAME "plain sp r30 fp"
#define IN_FRAME "plain sp+48 *sp+40 *sp+32"
#define PROLOGUE_BYTES 8

static const struct line method[] = {
	{ "ffc300d1", NO_FRAME },	      /* sub sp, sp, #48 */
	{ "fd7b02a9", "plain sp+48 r30 fp" }, /* stp x29, x30, [sp, #32] */
	{ "fd7b42a9", IN_FRAME },	      /* ldp x29, x30, [sp, #32] */
	{ "ffc30091", "plain sp+48 r30 fp" }, /* add sp, sp, #48 */
	{ "68000054", NO_FRAME },	      /* b.hi poll */
	{ "c0035fd6", NO_FRAME },	      /* ret */
	{ "00100094", IN_FRAME },	      /* a handler's call, which does not return */
	{ "00100014", NO_FRAME },	      /* poll: b */
	{},
};

static const struct line not_entrant[] = {
	{ "00100014", NO_FRAME }, { "fd7b02a9", "unknown" }, { "1f2003d5", IN_FRAME }, {}
};

static const struct line interpreted[] = {
	{ "fd7b05a9", "entering r13 r30 fp" },	  /* stp x29, x30, [sp, #80] */
	{ "fd430191", "entering r13 r30 fp" },	  /* add x29, sp, #80 */
	{ "ff3704a9", "entering r13 *fp+8 *fp" }, /* stp xzr, x13, [sp, #64] */
	{ "bf030091", "whole *fp-8 *fp+8 *fp" },  /* mov sp, x29 */
	{ "fd7bc1a8", "whole *fp-8 *fp+8 *fp" },  /* ldp x29, x30, [sp], #16 */
	{ "c0035fd6", "left r20 r30 fp" },	  /* ret */
	{ "1f2003d5", "whole *fp-8 *fp+8 *fp" },  {},
};
#endif

static const struct frame_layout layout = {
	.size = 48, .complete = PROLOGUE_BYTES, .entries = { 0, -1 }, .is_method = true
};

static void a_compiled_method_from_entry_to_return(G_GNUC_UNUSED void **state)
{
	expect(method, &layout);
}

static void an_entry_that_was_overwritten(G_GNUC_UNUSED void **state)
{
	expect(not_entrant, &layout);
}

static void an_interpreted_frame_is_built_and_taken_down(G_GNUC_UNUSED void **state)
{
	expect(interpreted, NULL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_compiled_method_from_entry_to_return),
		cmocka_unit_test(an_entry_that_was_overwritten),
		cmocka_unit_test(an_interpreted_frame_is_built_and_taken_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
