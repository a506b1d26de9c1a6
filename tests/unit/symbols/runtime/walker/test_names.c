/* The walkers of PHP and Perl, in the states that a running program is in too briefly to test. */
#include "symbols/runtime/interpreters.h"
#include "symbols/runtime/walker/perl.h"
#include "symbols/runtime/walker/php.h"
#include "tests/unit/support/saved_walk.h"
#include "tests/unit/support/unit.h"

#define HEAP 0x100000
#define HEAP_SIZE 0x40000
#define BLOCK_SIZE 1024
#define UNMAPPED 0x900000

enum {
	LEAVESUB = 1,
	RETURN,
	NEXTSTATE,
	DBSTATE,
	ENTERSUB
};

static const struct php_offsets php_rows[] = {
#include "symbols/runtime/php/php_offsets.inc"
};

static const struct perl_offsets perl_rows[] = {
#include "symbols/runtime/perl/perl_offsets.inc"
};

static struct {
	struct saved_memory *memory;
	uint8_t *heap;
	uint64_t used;
	struct walker_process process;
	struct walk_thread thread;
	struct php_layout *php;
	struct perl_layout *perl;
} target;

static void start_target(enum walker_language language)
{
	g_clear_pointer(&target.memory, saved_memory_free);
	memset(&target, 0, sizeof(target));
	target.memory = saved_memory_new();
	target.heap = saved_memory_add(target.memory, HEAP, NULL, HEAP_SIZE);
	target.process.language = language;
	target.process.max_frames = 4;
	target.php = WALK_CAST(target.process.layout, struct php_layout);
	target.perl = WALK_CAST(target.process.layout, struct perl_layout);
}

static uint64_t new_block(void)
{
	return HEAP + BLOCK_SIZE * target.used++;
}

static void put64(uint64_t address, uint64_t value)
{
	memcpy(target.heap + address - HEAP, &value, sizeof(value));
}

static void put32(uint64_t address, uint32_t value)
{
	memcpy(target.heap + address - HEAP, &value, sizeof(value));
}

static uint64_t new_text(size_t offset, const char *text)
{
	uint64_t block = new_block();

	g_strlcpy((char *)target.heap + block - HEAP + offset, text, BLOCK_SIZE - offset);
	return block;
}

static void assert_stack(const struct interpreter_ops *ops, enum walker_end end,
			 const char *expected)
{
	g_autofree struct walker_record *record = saved_walk_run(
		saved_memory_reader(target.memory), &target.process, &target.thread, NULL);
	g_autoptr(GString) text = g_string_new(NULL);

	for (const struct walker_frame *frame = NULL;
	     (frame = walker_record_next(record, frame));) {
		struct script_code code = {};

		ops->name_code(frame, &code);
		g_string_append_printf(text, "%s@%s:%u ", code.name ?: "?", code.file ?: "",
				       (unsigned int)frame->position);
		g_free(code.name);
		g_free(code.file);
	}
	assert_string_equal(g_strchomp(text->str), expected);
	assert_int_equal(record->end, end);
}

static uint64_t php_string(const char *text)
{
	uint64_t string = new_text(target.php->at.string_text, text);

	put32(string + target.php->at.string_flags, PHP_TYPE_STRING);
	return string;
}

/* Calls a new function, whose two instructions are on `line` and the next. */
static struct php_call php_call(uint64_t name, uint64_t file, uint32_t line, uint64_t caller)
{
	const struct php_offsets *at = &target.php->at;
	struct php_call call = { .previous = caller };

	call.address = new_block();
	call.function = new_block();
	call.opline = new_block();
	put32(call.opline + at->op_line, line);
	put32(call.opline + at->op_size + at->op_line, line + 1);
	put32(call.function, PHP_USER);
	put64(call.function + at->function_name, name);
	put64(call.function + at->function_file, file);
	put64(call.function + at->function_opcodes, call.opline);
	put32(call.function + at->function_count, 2);
	put32(call.function + at->function_last_line, line + 1);
	put64(call.address + at->frame_function, call.function);
	put64(call.address + at->frame_opline, call.opline);
	put64(call.address + at->frame_previous, caller);
	put64(target.php->globals + at->globals_frame, call.address);
	return call;
}

static void check_php(const struct php_offsets *at)
{
	g_autofree char *long_name = g_strnfill(WALK_NAME_SIZE, 'x');
	const struct interpreter_ops *php = &php_interpreter;

	start_target(WALKER_PHP);
	*target.php = (struct php_layout){ new_block(), *at, 14, 15 };

	uint64_t file = php_string("a.php"), name = php_string("f"), gone = php_string("b.php");
	struct php_call top = php_call(0, file, 3, 0), call = php_call(name, file, 7, top.address);

	/* The register has the line only while the other has the frame. */
	target.thread.regs[15] = call.opline + at->op_size;
	assert_stack(php, WALKER_COMPLETE, "f@a.php:7 {main}@a.php:3");
	target.thread.regs[14] = call.address;
	assert_stack(php, WALKER_COMPLETE, "f@a.php:8 {main}@a.php:3");

	php_call(0, gone, 1, top.address);
	assert_stack(php, WALKER_COMPLETE, "{main}@b.php:1 {main}@a.php:3");
	put64(gone, 0x7f0012345678); /* the link of a free list */
	assert_stack(php, WALKER_COMPLETE, "{main}@a.php:3");

	php_call(name, php_string(long_name), 1, top.address);
	assert_stack(php, WALKER_COMPLETE, "f@:1 {main}@a.php:3");
	php_call(php_string(long_name), file, 1, top.address);
	assert_stack(php, WALKER_COMPLETE, "?@:1 {main}@a.php:3");
	php_call(name, UNMAPPED, 1, top.address);
	assert_stack(php, WALKER_COMPLETE, "?@:1 {main}@a.php:3");

	php_call(name, file, 1, UNMAPPED);
	assert_stack(php, WALKER_BROKEN, "f@a.php:1");
	call = php_call(name, file, 1, 0);
	put64(call.address + at->frame_previous, call.address);
	assert_stack(php, WALKER_CUT, "f@a.php:1 f@a.php:1 f@a.php:1 f@a.php:1");
	put64(call.address + at->frame_function, 0);
	assert_stack(php, WALKER_CUT, "");

	target.thread.tid++;
	assert_stack(php, WALKER_NO_THREAD, "");
}

TEST(test_php)
{
	for (size_t i = 0; i < G_N_ELEMENTS(php_rows); i++)
		check_php(&php_rows[i]);
}

static uint64_t perl_sv(uint32_t flags, uint64_t body)
{
	uint64_t sv = new_block();

	put64(sv, body);
	put32(sv + target.perl->at.sv_flags, flags);
	return sv;
}

static uint64_t perl_op(uint32_t type)
{
	uint64_t op = new_block();

	put32(op + target.perl->at.op_type, type);
	return op;
}

static uint64_t perl_statement(uint32_t line)
{
	const struct perl_offsets *at = &target.perl->at;
	uint64_t cop = perl_op(NEXTSTATE), glob = new_block();

	put64(glob + at->gv_name, new_text(at->hek_text, "_<a.pl"));
	put64(cop + at->cop_file, at->has_threads ? new_text(0, "a.pl") : perl_sv(0, glob));
	put32(cop + at->cop_line, line);
	return cop;
}

static void perl_call(uint64_t context, int outer, const char *name, uint32_t first_line,
		      uint64_t caller)
{
	const struct perl_offsets *at = &target.perl->at;
	uint64_t body = new_block();

	put32(body + at->cv_flags, at->cv_is_named);
	put64(body + at->cv_name, new_text(at->hek_text, name));
	put64(body + at->cv_start, perl_statement(first_line));
	put32(context, at->type_sub);
	put64(context + at->context_cv, perl_sv(at->type_cv, body));
	put64(context + at->context_cop, caller);
	put32(context + at->context_outer_sub, outer);
}

/* Returns where the thread keeps it. */
static uint64_t perl_interpreter_below_thread(uint64_t info)
{
	struct perl_layout *layout = target.perl;
	uint64_t perl = new_block(), stack = new_block(), array = new_block();
	uint64_t heads = new_block(), slot = new_block();

	layout->interpreter_extent = BLOCK_SIZE;
	layout->op = perl + layout->at.interpreter_op;
	layout->cop = perl + layout->at.interpreter_cop;
	layout->info = perl + layout->at.interpreter_info;
	put64(perl + layout->at.interpreter_stack, stack);
	put64(stack, perl + BLOCK_SIZE / 2);
	put64(slot, perl);
	put64(info + layout->at.info_stack, array);
	put64(array + layout->at.sv_value, stack);

	/* glibc has a pointer to heads of empty lists there. */
	target.thread.pointer = new_block();
	put64(target.thread.pointer, heads);
	put64(heads + layout->at.interpreter_stack, heads + layout->at.interpreter_stack);
	return slot;
}

static void check_perl(const struct perl_offsets *at)
{
	const struct interpreter_ops *perl = &perl_interpreter;

	start_target(WALKER_PERL);
	*target.perl = (struct perl_layout){ .at = *at,
					     .op_types = { LEAVESUB, RETURN, NEXTSTATE, DBSTATE } };

	struct perl_layout *layout = target.perl;
	uint64_t info = new_block(), contexts = new_block(), in_f = perl_statement(11);
	uint64_t slot = perl_interpreter_below_thread(info);
	uint64_t top = contexts + 2ul * at->context_size;

	if (!at->has_threads) {
		layout->op = new_block();
		layout->cop = new_block();
		layout->info = new_block();
	}
	put64(layout->info, info);
	put64(info + at->info_contexts, contexts);
	put32(contexts, at->type_block);
	perl_call(contexts + at->context_size, -1, "f", 10, perl_statement(1));
	put64(layout->op, perl_op(ENTERSUB));
	put64(layout->cop, in_f);

	/* A context that is counted but not yet filled has what an earlier call left. */
	perl_call(top, -1, "gr\xf6\xdf", 20, in_f);
	put32(info + at->info_top, 2);
	put32(info + at->info_top_sub, 1);
	assert_stack(perl, WALKER_COMPLETE, "f@a.pl:11 (main)@a.pl:1");

	/* Its link is still the old one, and the statement is still the caller's. */
	put32(info + at->info_top_sub, 2);
	assert_stack(perl, WALKER_COMPLETE, "größ@a.pl:20 f@a.pl:11 (main)@a.pl:1");

	put64(layout->op, perl_op(LEAVESUB));
	put64(layout->cop, perl_statement(21));
	assert_stack(perl, WALKER_COMPLETE, "größ@a.pl:21 f@a.pl:11 (main)@a.pl:1");

	/* sort and others keep the context while they work between two calls. */
	put32(top, at->type_sub | at->sub_is_repeated);
	put64(layout->op, 0);
	assert_stack(perl, WALKER_COMPLETE, "f@a.pl:11 (main)@a.pl:1");

	/* On the way out, the sub goes before its statement. */
	put64(layout->op, perl_op(LEAVESUB));
	put64(top + at->context_cv, 0);
	put32(info + at->info_top_sub, 1);
	assert_stack(perl, WALKER_COMPLETE, "f@a.pl:11 (main)@a.pl:1");

	put64(info + at->info_previous, UNMAPPED);
	assert_stack(perl, WALKER_BROKEN, "f@a.pl:11");
	put64(info + at->info_previous, info);
	assert_stack(perl, WALKER_CUT, "f@a.pl:11 f@a.pl:1 f@a.pl:1 f@a.pl:1");

	put64(slot, 0);
	target.thread.tid++;
	assert_stack(perl, WALKER_NO_THREAD, "");
}

TEST(test_perl)
{
	for (size_t i = 0; i < G_N_ELEMENTS(perl_rows); i++)
		check_perl(&perl_rows[i]);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(test_php),
					    cmocka_unit_test(test_perl) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
