/*
 * A stack is written outermost first, a letter a frame: `L` for the loop, `m` for other machinery,
 * `K` for the kernel, another capital for any other native function, and a digit for a script's.
 */
#include "symbols/runtime/script_merge.h"
#include "tests/unit/support/unit.h"

#define DEPTH_MAX 64
#define STACK_TOP 0x10000
#define FRAME_SIZE 0x100

struct sample {
	const char *native;
	const char *script; /* `|` ends a call, and `@N` puts it in the native frame at N */
	enum unwind_end native_end;
	enum walker_end script_end;
	bool may_lack_calls;
	bool all;	      /* nothing is folded */
	bool by_chain;	      /* the stack pointers are unknown */
	unsigned int dropped; /* outer native frames that the unwinder did not reach */
	uint32_t limit;
};

static struct frame frame_of(char letter)
{
	static struct module user = { .kind = MODULE_FILE }, kernel = { .kind = MODULE_KERNEL };

	return (struct frame){ letter == 'K' ? &kernel : &user, letter };
}

static uint64_t pointer_at(size_t index)
{
	return STACK_TOP - (index + 1) * FRAME_SIZE;
}

static void parse_script(const struct sample *sample, struct script_stack *script)
{
	g_auto(GStrv) calls = g_strsplit(sample->script, "|", 0);

	script->end = sample->script_end ?: WALKER_COMPLETE;
	script->may_lack_calls = sample->may_lack_calls;
	for (size_t i = g_strv_length(calls); i--;) {
		const char *at = strchr(calls[i], '@');

		for (size_t j = strcspn(calls[i], "@"); j--;)
			script->frames[script->depth++] = frame_of(calls[i][j]);
		script->calls[script->call_count++] =
			(struct loop_call){ at ? pointer_at(strtoul(at + 1, NULL, 10)) + 8 : 0,
					    script->depth };
	}
}

static char *merge(const struct sample *sample, enum unwind_end *end)
{
	g_autofree struct stack_pointers *pointers =
		g_malloc0(sizeof(*pointers) + DEPTH_MAX * sizeof(uint64_t));
	g_autofree struct script_stack *script = g_new0(struct script_stack, 1);
	struct frame frames[DEPTH_MAX];
	enum native_role roles[DEPTH_MAX];
	struct stack stack = { frames, 0, sample->limit ?: DEPTH_MAX };
	GString *text = g_string_new(NULL);

	for (size_t i = strlen(sample->native); i-- > sample->dropped; stack.depth++) {
		char letter = sample->native[i];

		frames[stack.depth] = frame_of(letter);
		roles[stack.depth] = letter == 'L'   ? NATIVE_LOOP
				     : letter == 'm' ? NATIVE_MACHINERY
						     : NATIVE_OWN;
		/* The slots of kernel frames hold whatever an earlier sample left. */
		pointers->of[stack.depth] = letter == 'K' ? 0 : pointer_at(i);
	}
	pointers->end = sample->by_chain ? 0 : stack.depth;
	parse_script(sample, script);
	*end = sample->native_end;
	script_merge(script, (struct native_frames){ roles, pointers }, !sample->all, &stack, end);
	while (stack.depth--)
		g_string_append_c(text, (char)frames[stack.depth].offset);
	return g_string_free(text, false);
}

#define assert_merged(expected, expected_end, ...)                                   \
	do {                                                                         \
		enum unwind_end end;                                                 \
		g_autofree char *got = merge(&(struct sample){ __VA_ARGS__ }, &end); \
                                                                                     \
		assert_string_equal(got, expected);                                  \
		assert_int_equal(end, expected_end);                                 \
	} while (0)

TEST(script_frames_go_inside_the_loop_that_runs_them)
{
	assert_merged("Sm12X3CK", UNWIND_COMPLETE, .native = "SmLmXmLmCK", .script = "12@2|3@6");
	assert_merged("Sm12X3CK", UNWIND_COMPLETE, .native = "SmLmXmLmCK", .script = "12|3");
	assert_merged("SmL12mXmL3mCK", UNWIND_COMPLETE, .native = "SmLmXmLmCK",
		      .script = "12@2|3@6", .all = true);
	assert_merged("S1X2", UNWIND_COMPLETE, .native = "SLXL", .script = "1@1|2@3",
		      .by_chain = true);
}

TEST(an_address_tells_the_loop_where_counting_cannot)
{
	assert_merged("S1X", UNWIND_COMPLETE, .native = "SLXLmLmL", .script = "1@1");
	assert_merged("S1X2", UNWIND_COMPLETE, .native = "SmXm", .script = "1@1|2@3");
}

TEST(a_loop_that_is_just_starting_has_no_script_frame)
{
	assert_merged("S1X", UNWIND_COMPLETE, .native = "SLXL", .script = "1");
	assert_merged("T1X", UNWIND_DUMP_FULL, .native = "STLXL", .script = "1", .dropped = 1,
		      .native_end = UNWIND_DUMP_FULL);
	assert_merged("S1X", UNWIND_COMPLETE, .native = "SLXL", .script = "1@1|@3");
}

TEST(a_loop_whose_frames_may_be_hidden_is_marked)
{
	assert_merged("S1X", UNWIND_SCRIPT_UNREAD, .native = "SLXL", .script = "1@1",
		      .may_lack_calls = true);
	assert_merged("SL", UNWIND_SCRIPT_UNREAD, .native = "SL", .script = "",
		      .may_lack_calls = true);
	assert_merged("S1X2", UNWIND_COMPLETE, .native = "SLXL", .script = "1@1|2@3",
		      .may_lack_calls = true);
}

TEST(a_script_frame_may_be_there_before_its_loop)
{
	assert_merged("S1X2", UNWIND_COMPLETE, .native = "SLXm", .script = "1|2");
}

TEST(an_order_that_is_guessed_is_marked)
{
	assert_merged("SLXLY1", UNWIND_SCRIPT_UNREAD, .native = "SLXLYL", .script = "1");
	assert_merged("1SX", UNWIND_SCRIPT_UNREAD, .native = "SX", .script = "1");
	assert_merged("S123", UNWIND_COMPLETE, .native = "SL", .script = "1|2|3");
}

TEST(a_walk_that_ends_early_gets_no_native_callers)
{
	assert_merged("2X3", UNWIND_SCRIPT_CUT, .native = "SLmLXL", .script = "2|3",
		      .script_end = WALKER_CUT);
	assert_merged("3C", UNWIND_SCRIPT_UNREAD, .native = "SLXLC", .script = "3",
		      .script_end = WALKER_BROKEN);
}

TEST(a_stack_without_script_frames_stays_native)
{
	assert_merged("SmL", UNWIND_COMPLETE, .native = "SmL", .script = "");
	assert_merged("SX", UNWIND_COMPLETE, .native = "SX", .script = "",
		      .script_end = WALKER_NO_THREAD);
	assert_merged("SmL", UNWIND_SCRIPT_UNREAD, .native = "SmL", .script = "",
		      .script_end = WALKER_NO_THREAD);
}

TEST(the_limit_keeps_the_innermost_frames)
{
	assert_merged("345C", UNWIND_FRAME_LIMIT, .native = "SLC", .script = "12345", .limit = 4);
	assert_merged("2345", UNWIND_FRAME_LIMIT, .native = "SL", .script = "2345", .limit = 4,
		      .script_end = WALKER_CUT);
	assert_merged("S12C", UNWIND_COMPLETE, .native = "SLmC", .script = "12", .limit = 4);
}

/* Makes up a true stack, and takes it apart into what the unwinder and the walker would see. */
TEST(a_dump_of_any_size_keeps_every_script_frame_in_its_place)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (int round = 0; round < 2000; round++) {
		g_autoptr(GString) native = g_string_new("SL"), script = g_string_new("0@1");
		g_autoptr(GString) truth = g_string_new("0");
		struct sample sample = { .native_end = UNWIND_DUMP_FULL,
					 .by_chain = round % 3 == 0,
					 .dropped = g_rand_int_range(random, 2, 20) };
		g_autofree char *got = NULL;
		enum unwind_end end;

		while (native->len < 20) {
			char letter = "LLmmXY"[g_rand_int_range(random, 0, 6)];

			if (letter == 'L') {
				g_string_append_c(script, '|');
				for (int left = g_rand_int_range(random, 1, 3); left; left--) {
					g_string_append_c(truth, '0' + truth->len % 10);
					g_string_append_c(script, truth->str[truth->len - 1]);
				}
				if (round % 2)
					g_string_append_printf(script, "@%zu", native->len);
			} else if (letter != 'm' && native->len >= sample.dropped) {
				g_string_append_c(truth, letter);
			}
			g_string_append_c(native, letter);
		}
		sample.native = native->str;
		sample.script = script->str;
		got = merge(&sample, &end);
		assert_string_equal(got, truth->str);
		assert_int_equal(end, UNWIND_DUMP_FULL);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(script_frames_go_inside_the_loop_that_runs_them),
		cmocka_unit_test(an_address_tells_the_loop_where_counting_cannot),
		cmocka_unit_test(a_loop_that_is_just_starting_has_no_script_frame),
		cmocka_unit_test(a_loop_whose_frames_may_be_hidden_is_marked),
		cmocka_unit_test(a_script_frame_may_be_there_before_its_loop),
		cmocka_unit_test(an_order_that_is_guessed_is_marked),
		cmocka_unit_test(a_walk_that_ends_early_gets_no_native_callers),
		cmocka_unit_test(a_stack_without_script_frames_stays_native),
		cmocka_unit_test(the_limit_keeps_the_innermost_frames),
		cmocka_unit_test(a_dump_of_any_size_keeps_every_script_frame_in_its_place),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
