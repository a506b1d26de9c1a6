#include "symbols/core/address_space.h"
#include "symbols/core/module_set.h"
#include "tests/unit/support/unit.h"

#define ADDRESSES 200

/* The naive model: a frame for every address. */
struct model {
	struct frame frames[ADDRESSES];
};

static struct mapping random_mapping(GRand *random, struct model *model)
{
	struct mapping mapping = { .start = g_rand_int_range(random, 0, ADDRESSES) };

	mapping.end = mapping.start + g_rand_int(random) % 40;
	mapping.end = MIN(ADDRESSES, mapping.end);
	mapping.offset = g_rand_int(random);
	mapping.module = module_new(MODULE_FILE, "/lib");
	for (uint64_t address = mapping.start; address < mapping.end; address++)
		model->frames[address] = mapping_frame(&mapping, address);
	return mapping;
}

static struct frame expected_at(const struct model *upper, const struct model *lower, uint64_t at)
{
	return upper->frames[at].module ? upper->frames[at] : lower->frames[at];
}

static void check(const struct address_space *space, const struct model *upper,
		  const struct model *lower)
{
	for (uint64_t address = 0; address < ADDRESSES; address++) {
		struct mapping found = {};

		assert_int_equal(address_space_find(space, address, &found),
				 expected_at(upper, lower, address).module != NULL);
		/* Unwinders keep the mapping for the next frame, so all of it must be right. */
		for (uint64_t at = found.start; at < found.end; at++) {
			assert_ptr_equal(found.module, expected_at(upper, lower, at).module);
			assert_int_equal(mapping_frame(&found, at).offset,
					 expected_at(upper, lower, at).offset);
		}
	}
}

TEST(agrees_with_a_naive_model)
{
	for (int seed = 0; seed < 30; seed++) {
		g_autoptr(GRand) random = g_rand_new_with_seed(seed);
		struct address_space *beneath = address_space_new(NULL),
				     *space = address_space_new(beneath);
		struct model upper = {}, lower = {};

		for (int i = 0; i < 20; i++) {
			struct address_space *forked = address_space_ref(space);
			struct model before = upper;
			bool below = g_rand_boolean(random);
			struct mapping mapping = random_mapping(random, below ? &lower : &upper);

			if (below)
				address_space_fill(beneath, &mapping);
			else
				address_space_map(&space, &mapping);
			module_unref(mapping.module);
			check(space, &upper, &lower);
			check(forked, &before, &lower);
			address_space_unref(forked);
		}
		address_space_unref(space);
		address_space_unref(beneath);
	}
}

/* Enough mappings for many runs, and now and then one that wipes out some of those. */
TEST(a_crowded_space_agrees_with_a_naive_model)
{
	const uint64_t size = 8000;
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	g_autofree struct mapping *model = g_new0(struct mapping, size);
	struct module *module = module_new(MODULE_FILE, "/lib");
	struct address_space *space = address_space_new(NULL);

	for (uint64_t i = 1; i <= 40000; i++) {
		struct address_space *forked = i % 100 ? NULL : address_space_ref(space);
		uint64_t start = i == 30000 ? 0 : g_rand_int(random) % size;
		uint64_t length = i == 30000 ? size : 1 + g_rand_int(random) % (i % 999 ? 3 : 2000);
		struct mapping mapping = { start, MIN(size, start + length), i * size, module };
		size_t count = 0;

		address_space_map(&space, &mapping);
		address_space_unref(forked);
		for (uint64_t at = start; at < mapping.end; at++)
			model[at] = mapping;
		if (i % 333)
			continue;
		for (uint64_t at = 0, end; at < size; at = end) {
			struct mapping found;

			for (end = at; end < size && model[end].offset == model[at].offset;)
				end++;
			count += address_space_find_or_hole(space, at + i % (end - at), &found);
			assert_ptr_equal(found.module, model[at].module);
			assert_int_equal(found.start, at);
			assert_int_equal(MIN(found.end, size), end);
			if (found.module)
				assert_int_equal(found.offset,
						 mapping_frame(&model[at], at).offset);
		}
		assert_int_equal(address_space_count(space), count);
	}
	address_space_unref(space);
	module_unref(module);
}

TEST(an_inode_is_trusted_only_while_it_is_mapped)
{
	struct module_set *set = module_set_new();
	const struct mapped_file file = { .path = "/bin/tool", .identity.inode = 7 };
	uint64_t first = module_set_begin_program(set), second = module_set_begin_program(set);
	struct module *module = module_ref(module_set_get(set, &file, first));

	assert_ptr_equal(module_set_get(set, &file, second), module);
	module_set_end_program(set, first);
	assert_ptr_not_equal(module_set_get(set, &file, second), module);
	module_unref(module);
	module_set_free(set);
}

TEST(a_build_id_outlives_its_processes)
{
	struct module_set *set = module_set_new();
	struct mapped_file file = { .path = "/bin/tool", .identity.build_id_size = 20 };
	uint64_t first = module_set_begin_program(set);
	struct module *module = module_set_get(set, &file, first);

	module_set_end_program(set, first);
	module_set_sweep(set);
	file.path = "/bin/tool (deleted)";
	assert_ptr_equal(module_set_get(set, &file, module_set_begin_program(set)), module);
	file.identity.build_id[19] = 1;
	assert_ptr_not_equal(module_set_get(set, &file, first), module);
	module_set_free(set);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(agrees_with_a_naive_model),
		cmocka_unit_test(a_crowded_space_agrees_with_a_naive_model),
		cmocka_unit_test(an_inode_is_trusted_only_while_it_is_mapped),
		cmocka_unit_test(a_build_id_outlives_its_processes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
