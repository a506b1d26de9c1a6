#include "config/base/clock.h"
#include "symbols/runtime/vm_cache.h"
#include "tests/unit/support/unit.h"

/* The toy VM has blobs of this size. Each begins with its id; one with id 0 is free. */
#define BLOB_SIZE 64
#define BLOBS 256

struct blob {
	struct vm_entry entry;
	uint8_t id;
};

static struct {
	uint8_t bytes[BLOBS * BLOB_SIZE];
	unsigned int reads;
	bool changes_while_read;
	bool is_dated;
	struct vm_process process;
	struct vm_cache *cache;
} toy;

static bool read_bytes(G_GNUC_UNUSED void *context, uint64_t address, void *bytes, size_t size)
{
	toy.reads++;
	if (address + size > sizeof(toy.bytes))
		return false;
	memcpy(bytes, toy.bytes + address, size);
	return true;
}

static struct vm_entry *read_blob(const struct vm_process *process, struct vm_key key)
{
	uint64_t start = key.address - key.address % BLOB_SIZE;
	struct blob blob = { .entry = { start, start + BLOB_SIZE, .bytes = 1 << 10 } };

	if (!vm_entry_witness(&blob.entry, process->memory, start, 1) || !toy.bytes[start])
		return NULL;
	toy.bytes[start] += toy.changes_while_read;
	blob.id = toy.bytes[start];
	blob.entry.is_dated = toy.is_dated;
	return g_memdup2(&blob, sizeof(blob));
}

static int set_up(G_GNUC_UNUSED void **state)
{
	static const struct vm_ops ops = { .read = read_blob };
	static const struct vm_binary binary = { .ops = &ops };

	memset(&toy, 0, sizeof(toy));
	memset(toy.bytes, 1, sizeof(toy.bytes));
	toy.process.binary = &binary;
	toy.process.memory = process_memory_new(read_bytes, NULL);
	toy.cache = vm_cache_new();
	return 0;
}

static int tear_down(G_GNUC_UNUSED void **state)
{
	vm_cache_free(toy.cache);
	process_memory_close(toy.process.memory);
	return 0;
}

/* A time that differs from all that the cache has taken, or will. */
static uint64_t take_time(void)
{
	uint64_t before = clock_now(), time;

	while ((time = clock_now()) == before)
		;
	while (clock_now() == time)
		;
	return time;
}

static void run_batch(void)
{
	struct vm_batch *batch = vm_cache_take_batch(toy.cache);

	vm_batch_read(batch, &toy.process);
	vm_cache_add_batch(toy.cache, batch);
}

#define PENDING (-1)

static int try_id(uint64_t address, uint64_t time)
{
	bool pending = false;
	const struct blob *blob = (const void *)vm_cache_find(
		toy.cache, (struct vm_key){ .address = address }, time, &pending);

	if (pending)
		return PENDING;
	return blob ? blob->id : 0;
}

/* 0 if it is unknown. No sample waits for more than a check and a read. */
static int id_at(uint64_t address, uint64_t time)
{
	for (int batches = 0; try_id(address, time) == PENDING; batches++) {
		assert_in_range(batches, 0, 1);
		run_batch();
	}
	return try_id(address, time);
}

TEST(a_sample_between_two_owners_of_an_address_gets_neither)
{
	uint64_t first = take_time(), between;

	assert_int_equal(id_at(5, first), 1);
	between = take_time();
	toy.bytes[0] = 2;
	assert_int_equal(id_at(5, between), 0);
	assert_int_equal(id_at(5, first), 1);
	run_batch();
	assert_int_equal(id_at(9, take_time()), 2);
	assert_int_equal(id_at(5, between), 0);
	assert_int_equal(id_at(5, first), 0);
}

TEST(what_changes_while_it_is_read_is_refused_and_asked_for_again)
{
	toy.changes_while_read = true;
	assert_int_equal(id_at(0, take_time()), 0);
	toy.changes_while_read = false;
	assert_int_equal(id_at(0, take_time()), 2);
}

TEST(one_read_checks_the_entries_of_a_page_for_all_samples)
{
	uint64_t time = take_time();

	for (uint64_t address = 0; address < 4096; address++)
		assert_int_equal(try_id(address, time), PENDING);
	run_batch();
	assert_int_equal(toy.reads, 2 * 4096 / BLOB_SIZE);
	toy.reads = 0;
	for (uint64_t address = 0; address < 4096; address++)
		assert_int_equal(try_id(address, time = take_time()), PENDING);
	run_batch();
	assert_int_equal(try_id(77, time), 1);
	assert_int_equal(toy.reads, 1);
}

TEST(trimming_keeps_what_is_in_use_unless_room_is_short)
{
	uint64_t time = take_time();

	assert_int_equal(id_at(0, time), 1);
	vm_cache_trim(toy.cache, time + 10 * NSEC_PER_SEC, SIZE_MAX);
	assert_int_equal(try_id(0, time), 1);
	vm_cache_trim(toy.cache, time + 60 * NSEC_PER_SEC, SIZE_MAX);
	assert_int_equal(try_id(0, time), PENDING);
	run_batch();
	vm_cache_trim(toy.cache, time, 1 << 10);
	assert_int_equal(try_id(0, time), PENDING);
}

TEST(a_small_cache_keeps_dated_entries_for_minutes)
{
	uint64_t time = take_time();

	toy.is_dated = true;
	assert_int_equal(id_at(0, time), 1);
	vm_cache_trim(toy.cache, time + 60 * NSEC_PER_SEC, SIZE_MAX);
	assert_int_equal(try_id(0, time), 1);
	vm_cache_trim(toy.cache, time + 600 * NSEC_PER_SEC, SIZE_MAX);
	assert_int_equal(try_id(0, time), PENDING);
	run_batch();
	vm_cache_trim(toy.cache, time, 1 << 10);
	assert_int_equal(try_id(0, time), PENDING);
}

static bool is_routine(unsigned int blobs)
{
	uint64_t time = take_time();
	struct vm_batch *batch;

	for (unsigned int i = 0; i < blobs; i++)
		try_id((uint64_t)i * BLOB_SIZE, time);
	batch = vm_cache_take_batch(toy.cache);
	vm_batch_read(batch, &toy.process);
	return vm_cache_add_batch(toy.cache, batch);
}

TEST(a_batch_is_routine_if_nothing_has_changed_and_little_is_new)
{
	assert_false(is_routine(50));
	assert_true(is_routine(50));
	assert_true(is_routine(51));
	assert_true(is_routine(56));
	assert_false(is_routine(100));
	toy.bytes[BLOB_SIZE]++;
	assert_false(is_routine(100));
}

/* Once a blob has been seen, no later sample gets an id that it did not have then. */
TEST(no_sample_gets_another_blob_under_random_reuse)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(19);
	unsigned int named = 0;

	for (uint64_t blob = 0; blob < BLOBS; blob++)
		assert_int_equal(id_at(blob * BLOB_SIZE, take_time()), 1);
	for (int drain = 0; drain < 100; drain++) {
		struct {
			uint64_t address, time;
			int id;
		} samples[40], *sample;

		for (sample = samples; sample < samples + G_N_ELEMENTS(samples); sample++) {
			sample->address = g_rand_int_range(random, 0, sizeof(toy.bytes));
			sample->time = take_time();
			sample->id = toy.bytes[sample->address - sample->address % BLOB_SIZE];
			if (!g_rand_int_range(random, 0, 8))
				toy.bytes[(size_t)g_rand_int_range(random, 0, BLOBS) * BLOB_SIZE]++;
		}
		for (sample = samples; sample < samples + G_N_ELEMENTS(samples); sample++) {
			int id = id_at(sample->address, sample->time);

			assert_int_equal(id ?: sample->id, sample->id);
			named += !!id;
		}
	}
	assert_in_range(named, 3000, 3999);
}

#define ON_TOY(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_TOY(a_sample_between_two_owners_of_an_address_gets_neither),
		ON_TOY(what_changes_while_it_is_read_is_refused_and_asked_for_again),
		ON_TOY(one_read_checks_the_entries_of_a_page_for_all_samples),
		ON_TOY(trimming_keeps_what_is_in_use_unless_room_is_short),
		ON_TOY(a_small_cache_keeps_dated_entries_for_minutes),
		ON_TOY(a_batch_is_routine_if_nothing_has_changed_and_little_is_new),
		ON_TOY(no_sample_gets_another_blob_under_random_reuse),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
