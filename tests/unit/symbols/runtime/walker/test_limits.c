/* Whatever a process holds, a walk of it ends soon and stays within its record. */
#include "tests/unit/support/saved_walk.h"
#include "tests/unit/support/unit.h"

/* More than any one step takes. */
#define STEP_COST_MAX 1024

struct noise {
	GRand *random;
	uint32_t fault_one_in;
	uint64_t words[3]; /* so few values make many comparisons hold */
	unsigned int cost;
};

static bool read_noise(void *context, G_GNUC_UNUSED uint64_t address, void *bytes, size_t size)
{
	struct noise *noise = context;

	for (size_t done = 0; done < size; done += sizeof(uint64_t))
		memcpy((char *)bytes + done, &noise->words[g_rand_int_range(noise->random, 0, 3)],
		       MIN(size - done, sizeof(uint64_t)));
	if (g_rand_int(noise->random) % noise->fault_one_in == 0) {
		noise->cost += WALK_FAULT_COST;
		return false;
	}
	noise->cost += size > 1; /* in BPF, a string is one read */
	return true;
}

/* Returns its cost. */
static unsigned int walk_noise(enum walker_language language, GRand *random)
{
	const uint64_t pointer = 0x7f0101010108;
	struct noise noise = { random,
			       1u << g_rand_int_range(random, 1, 14),
			       { pointer, pointer,
				 g_rand_boolean(random) ? pointer : g_rand_int(random) },
			       0 };
	struct process_memory *memory = process_memory_new(read_noise, &noise);
	struct walker_process process = { .language = language, .max_frames = WALKER_MAX_FRAMES };
	struct walk_thread thread = { .pointer = g_rand_boolean(random) ? pointer : 0 };
	g_autofree struct walker_record *record = NULL;

	for (size_t i = 0; i < sizeof(process.layout); i += sizeof(uint16_t))
		((uint8_t *)process.layout)[i] = 8 * g_rand_int_range(random, 1, 8);
	record = saved_walk_run(memory, &process, &thread, NULL);
	saved_walk_check(record, process.max_frames);
	process_memory_close(memory);
	return noise.cost;
}

TEST(test_a_walk_of_endless_lists_ends)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	unsigned int highest = 0;

	for (int i = 0; i < 200 * WALKER_LANGUAGES; i++) {
		unsigned int cost = walk_noise(i % WALKER_LANGUAGES, random);

		highest = MAX(highest, cost);
	}
	assert_in_range(highest, WALKER_MAX_COST, WALKER_MAX_COST + STEP_COST_MAX);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(test_a_walk_of_endless_lists_ends) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
