/* Ruby's walker and reader, on the memory of a made-up Ruby 3.4 that changes under them. */
#include "symbols/runtime/interpreters.h"
#include "symbols/runtime/walker/ruby.h"
#include "tests/unit/support/saved_walk.h"
#include "tests/unit/support/unit.h"

#define BASE 0x10000
#define TOTAL_ID (200 << 4)
#define PC 0x500000

static const struct ruby_layout layouts[] = {
#include "symbols/runtime/ruby/layouts.inc"
};

static const struct ruby_layout *const ruby_3_4 = &layouts[3];

struct fake_string {
	uint64_t flags, klass, length;
	char bytes[16];
};

/* A thread that runs a block in Shop::Cart#total. */
struct fake {
	uint64_t tls[4];
	uint64_t ec[32], thread[8], native[4];
	uint64_t vm_stack[64];
	struct ruby_env block_env, method_env;
	struct ruby_method_entry method;
	uint64_t def[8], klass[24], iseq[4], body[24];
	int32_t infos[2][3];
	uint64_t ranks;
	struct fake_string name, class_path, label, path;
	uint64_t symbols;
	struct ruby_array chunks, chunk;
	uint64_t chunk_address, ids[402];
};

static struct saved_memory *memory;
static struct interpreter_process process;
static struct fake *fake;

#define AT(member) (BASE + offsetof(struct fake, member))

static void set_string(struct fake_string *string, const char *text)
{
	*string = (struct fake_string){ RUBY_STRING | RUBY_FROZEN, 0, strlen(text), "" };
	g_strlcpy(string->bytes, text, sizeof(string->bytes));
}

static void make_code(const struct ruby_layout *layout)
{
	fake->method =
		(struct ruby_method_entry){ RUBY_IMEMO_METHOD, .def = AT(def), .owner = AT(klass) };
	fake->def[layout->def_id / 8] = TOTAL_ID;
	fake->def[layout->def_id / 8 + 1] = 77;
	fake->klass[0] = RUBY_CLASS;
	fake->klass[layout->class_path / 8] = AT(class_path);
	fake->iseq[0] = RUBY_IMEMO_ISEQ;
	fake->iseq[layout->iseq_body / 8] = AT(body);
	((uint32_t *)fake->body)[layout->body_size / 4] = 4;
	fake->body[layout->body_encoded / 8] = PC;
	fake->body[layout->body_path / 8] = AT(path);
	fake->body[layout->body_label / 8] = AT(label);
	fake->body[layout->body_infos / 8] = AT(infos);
	fake->body[layout->body_info_count / 8] = 2;
	fake->body[layout->body_info_index / 8] = AT(ranks);
	fake->infos[0][0] = 11;
	fake->infos[1][0] = 12;
	fake->ranks = 1 | 1 << 7 | 2 << 14 | 2 << 21;

	set_string(&fake->name, "total");
	set_string(&fake->class_path, "Shop::Cart");
	set_string(&fake->label, "block in total");
	set_string(&fake->path, "/cart.rb");
	fake->symbols = AT(chunks);
	fake->chunks =
		(struct ruby_array){ RUBY_ARRAY, .length = 1, .elements = AT(chunk_address) };
	fake->chunk = (struct ruby_array){ RUBY_ARRAY, .length = 402, .elements = AT(ids) };
	fake->chunk_address = AT(chunk);
	fake->ids[400] = AT(name);
}

static int make_process(G_GNUC_UNUSED void **state)
{
	struct ruby_layout *layout = WALK_CAST(process.entry.layout, struct ruby_layout);
	const struct ruby_control_frame frame = { PC + 16, .iseq = AT(iseq),
						  .ep = AT(block_env.flags) };
	size_t top = sizeof(fake->vm_stack) - ruby_3_4->frame_size;

	memory = saved_memory_new();
	fake = saved_memory_add(memory, BASE, NULL, sizeof(*fake));
	process.memory = saved_memory_reader(memory);
	process.entry = (struct walker_process){ .language = WALKER_RUBY, .max_frames = 8 };
	*layout = *ruby_3_4;
	layout->tls_words = G_N_ELEMENTS(fake->tls);
	layout->symbols = AT(symbols);

	fake->tls[1] = AT(thread);
	fake->tls[2] = AT(ec);
	memcpy(fake->ec, &(struct ruby_context){ AT(vm_stack), 64, AT(vm_stack) + top }, 24);
	fake->ec[layout->ec_thread / 8] = AT(thread);
	fake->thread[layout->thread_native / 8] = AT(native);
	fake->native[layout->native_id / 8] = BASE;
	memcpy((char *)fake->vm_stack + top, &frame, sizeof(frame));
	fake->block_env = (struct ruby_env){ 0, AT(method_env.flags) | 1, 0x22220001 };
	fake->method_env = (struct ruby_env){ AT(method), 0, RUBY_MAGIC_METHOD | RUBY_ENV_LOCAL };
	make_code(layout);
	return 0;
}

static int free_process(G_GNUC_UNUSED void **state)
{
	saved_memory_free(memory);
	return 0;
}

static struct walker_record *take_sample(void)
{
	return saved_walk_run(process.memory, &process.entry,
			      &(struct walk_thread){ .pointer = BASE }, NULL);
}

static void assert_reads(const struct walker_record *record, const char *expected)
{
	const struct walker_frame *frame = walker_record_next(record, NULL);
	struct script_code code = {};
	g_autofree char *text = NULL;

	assert_non_null(frame);
	if (ruby_interpreter.read_code(&process, frame, &code))
		text = g_strdup_printf("%s %s:%u", code.name, code.file ?: "",
				       ruby_interpreter.line(&code, frame));
	assert_string_equal(text ?: "unknown", expected);
	g_free(code.name);
	g_free(code.file);
	g_clear_pointer(&code.lines, g_bytes_unref);
}

TEST(test_a_reused_string_gives_no_name)
{
	struct fake_string *strings[] = { &fake->class_path, &fake->label, &fake->path };
	g_autofree struct walker_record *record = take_sample();

	for (size_t i = 0; i < G_N_ELEMENTS(strings); i++) {
		assert_reads(record, "block in Shop::Cart#total /cart.rb:11");
		strings[i]->bytes[1]++;
		assert_reads(record, "unknown");
		strings[i]->bytes[1]--;
	}
}

TEST(test_an_old_method_is_known_by_its_serial_number)
{
	fake->method.flags |= ruby_3_4->old_flags;

	g_autofree struct walker_record *record = take_sample();

	assert_reads(record, "block in Shop::Cart#total /cart.rb:11");
	fake->def[ruby_3_4->def_id / 8 + 1]++;
	assert_reads(record, "unknown");
}

TEST(test_a_method_that_was_freed_keeps_its_bare_name)
{
	fake->block_env = fake->method_env;

	g_autofree struct walker_record *record = take_sample();

	assert_reads(record, "Shop::Cart#total /cart.rb:11");
	fake->method.flags = 0;
	assert_reads(record, "total :0");
}

TEST(test_a_circle_of_environments_and_a_wild_line_table_cost_only_details)
{
	fake->block_env.previous = AT(block_env.flags);
	fake->ranks = 0x7f;

	g_autofree struct walker_record *record = take_sample();

	assert_reads(record, "block in total /cart.rb:0");
}

TEST(test_a_context_that_moved_to_another_native_thread_is_not_walked)
{
	fake->native[ruby_3_4->native_id / 8] = BASE + (1 << 20);

	g_autofree struct walker_record *record = take_sample();

	assert_int_equal(record->end, WALKER_NO_THREAD);
	assert_int_equal(record->count, 0);
}

#define WITH_PROCESS(test) cmocka_unit_test_setup_teardown(test, make_process, free_process)

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_PROCESS(test_a_reused_string_gives_no_name),
		WITH_PROCESS(test_an_old_method_is_known_by_its_serial_number),
		WITH_PROCESS(test_a_method_that_was_freed_keeps_its_bare_name),
		WITH_PROCESS(test_a_circle_of_environments_and_a_wild_line_table_cost_only_details),
		WITH_PROCESS(test_a_context_that_moved_to_another_native_thread_is_not_walked),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
