#include "symbols/core/symbolize.h"
#include "symbols/runtime/jit_address_log.h"
#include "symbols/runtime/jit_format.h"
#include "tests/unit/support/unit.h"

static void add(struct jit_table *table, uint64_t start, uint64_t size, uint64_t first,
		uint64_t last, const char *name)
{
	jit_table_add(table,
		      &(struct jit_code){ start, size, { first, last }, name, strlen(name), NULL });
}

static const char *name_at(const struct jit_table *table, uint64_t address, uint64_t time)
{
	struct jit_match answer = jit_table_find(table, address, (struct time_span){ time, time });

	return answer.unsure ? "?" : answer.name ?: "";
}

TEST(the_table_agrees_with_a_plain_array_at_every_time)
{
	enum {
		ADDRESSES = 64,
		TIMES = 300
	};
	char names[TIMES][ADDRESSES][2] = {};
	struct jit_table *table = jit_table_new();
	GRand *random = g_rand_new_with_seed(1);

	for (int time = 0; time < TIMES; time++) {
		int start = time ? g_rand_int_range(random, 0, ADDRESSES) : 0;
		int end = time ? g_rand_int_range(random, start, ADDRESSES) + 1 : ADDRESSES;
		const char name[] = { (char)('a' + time % 26), '\0' };

		add(table, start, end - start, time, time, name);
		for (int later = time; later < TIMES; later++)
			for (int address = start; address < end; address++)
				names[later][address][0] = name[0];
	}
	for (int time = 0; time < TIMES; time++)
		for (int address = 0; address < ADDRESSES; address++)
			assert_string_equal(name_at(table, address, time), names[time][address]);
	g_rand_free(random);
	jit_table_free(table);
}

TEST(no_name_is_given_where_two_could_be_right)
{
	struct jit_table *table = jit_table_new();

	add(table, 0, 10, 10, 20, "old");
	add(table, 5, 10, 30, 40, "new");
	assert_string_equal(name_at(table, 7, 0), "old");
	assert_string_equal(name_at(table, 7, 29), "old");
	assert_string_equal(name_at(table, 7, 35), "?");
	assert_string_equal(name_at(table, 7, 40), "new");
	assert_string_equal(name_at(table, 12, 35), "new");
	jit_table_age(table, 60 * NSEC_PER_SEC);
	assert_string_equal(name_at(table, 7, 29), "?");
	jit_table_free(table);
}

TEST(a_full_table_lets_its_oldest_entries_go)
{
	struct jit_table *table = jit_table_new();
	int kept = 0;

	jit_table_limit(table, 100000);
	for (int i = 0; i < 50000; i++)
		add(table, i, 1, 1, 2, "f");
	for (int i = 0; i < 50000; i++)
		kept += !strcmp(name_at(table, i, 3), "f");
	assert_in_range(kept, 100, 1000);
	assert_string_equal(name_at(table, 49999, 3), "f");

	/* The evicted entry may be the one that ran. */
	add(table, 0, 1, 10 * NSEC_PER_SEC, 11 * NSEC_PER_SEC, "later");
	assert_string_equal(name_at(table, 0, 3), "?");
	jit_table_free(table);
}

TEST(names_outlive_their_jit_log_and_table)
{
	struct jit_status *notice = g_atomic_rc_box_new0(struct jit_status);
	struct jit_table *table = jit_table_new();
	struct jit_log *address_log = jit_log_new(table, notice);
	struct frame_name name;
	struct frame frame;

	add(table, 0, 10, 1, 1, "kept");
	frame = jit_log_add(address_log, 1, 2);
	module_ref(frame.module);
	assert_true(jit_log_trim(address_log));
	jit_log_free(address_log);
	jit_table_free(table);
	g_atomic_rc_box_release(notice);

	name = symbolize(frame.module, frame.offset, true);
	assert_string_equal(name.symbol, "kept");
	g_ref_string_release(name.symbol);
	g_ref_string_release(name.dso);
	module_unref(frame.module);
}

/* The sanitizers see most of what could go wrong here. */
TEST(the_parsers_stay_inside_random_bytes)
{
	static const char alphabet[] = "\0\0\0\0\0\0\0\0\0\0\0\0\1\100\377 \r\n\n0x1f";
	GRand *random = g_rand_new_with_seed(1);

	for (int round = 0; round < 20000; round++) {
		size_t size = g_rand_int_range(random, 1, 200);
		g_autofree uint8_t *bytes = g_malloc(size);
		struct jit_parse parse = { jit_table_new(), .offset = 40, .file_size = 40 + size };

		for (size_t i = 0; i < size; i++)
			bytes[i] = alphabet[g_rand_int_range(random, 0, sizeof(alphabet))];
		(round % 2 ? jitdump_parse : perf_map_parse)(
			&parse, (struct cursor){ .bytes = bytes, .size = size });
		assert_in_range(parse.offset, 40, parse.file_size);
		jit_table_free(parse.table);
	}
	g_rand_free(random);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_table_agrees_with_a_plain_array_at_every_time),
		cmocka_unit_test(no_name_is_given_where_two_could_be_right),
		cmocka_unit_test(a_full_table_lets_its_oldest_entries_go),
		cmocka_unit_test(names_outlive_their_jit_log_and_table),
		cmocka_unit_test(the_parsers_stay_inside_random_bytes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
