#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "config/base/clock.h"
#include "config/base/fd.h"
#include "symbols/runtime/process_memory.h"
#include "tests/unit/support/unit.h"

static struct process_memory *open_self(void)
{
	return process_memory_open(getpid(), getpid(), clock_now());
}

TEST(a_string_is_read_up_to_the_end_of_its_mapping_and_no_further)
{
	size_t page = sysconf(_SC_PAGESIZE);
	struct process_memory *memory = open_self();
	char *pages =
		mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *last = memcpy(pages + page - 5, "name", 5);
	g_autofree char *text = NULL;

	munmap(pages + page, page);
	text = process_memory_string(memory, (uintptr_t)last, 100);
	assert_string_equal(text, "name");
	assert_null(process_memory_string(memory, (uintptr_t)last, 4));
	assert_null(process_memory_dup(memory, (uintptr_t)last, 6));
	assert_null(process_memory_dup(memory, (uintptr_t)last, SIZE_MAX));
	last[4] = 's';
	assert_null(process_memory_string(memory, (uintptr_t)last, 100));
	assert_int_equal(process_memory_u64(memory, (uintptr_t)last), 0);
	assert_int_equal(process_memory_u64(memory, UINT64_MAX - 3), 0);
	munmap(pages, page);
	process_memory_close(memory);
}

TEST(a_later_owner_of_the_pid_is_not_opened)
{
	assert_null(process_memory_open(getpid(), getpid(), 0));
	assert_int_equal(errno, ESRCH);
}

TEST(a_program_that_is_run_later_is_not_read)
{
	static const uint64_t known = 42;
	struct process_memory *memory, *clone;
	int go[2], gone[2];
	pid_t child;
	char byte;

	assert_int_equal(pipe2(go, O_CLOEXEC) | pipe2(gone, O_CLOEXEC), 0);
	child = fork();
	if (!child && read(go[0], &byte, 1) > 0)
		execlp("sleep", "sleep", "60", NULL);
	if (!child)
		_exit(1);
	close(gone[1]);
	memory = process_memory_open(child, child, clock_now());
	clone = process_memory_clone(memory);
	process_memory_close(memory);
	assert_int_equal(process_memory_u64(clone, (uintptr_t)&known), 42);
	assert_false(process_memory_is_gone(clone));
	assert_int_equal(write(go[1], "", 1), 1);
	assert_int_equal(read(gone[0], &byte, 1), 0);
	assert_false(process_memory_read(clone, (uintptr_t)&known, &byte, 1));
	assert_true(process_memory_is_gone(clone));
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	process_memory_close(clone);
	close(go[0]);
	close(go[1]);
	close(gone[0]);
}

/* A list without an end: each link points to itself. */
static bool read_cycle(G_GNUC_UNUSED void *context, uint64_t address, void *bytes, size_t size)
{
	return memcpy(bytes, &address, size);
}

TEST(the_allowance_ends_an_endless_list)
{
	struct process_memory *memory = process_memory_new(read_cycle, NULL);
	unsigned int links = 0;

	for (uint64_t link = 0x1000; link; link = process_memory_u64(memory, link))
		links++;
	assert_in_range(links, 1 << 16, 1 << 24);
	process_memory_close(memory);
}

static bool read_counted(void *count, uint64_t address, void *bytes, size_t size)
{
	++*(unsigned int *)count;
	for (size_t i = 0; i < size; i++)
		((uint8_t *)bytes)[i] = (address + i) % 251;
	return address >= 0x800;
}

TEST(kept_pages_spare_reads_until_they_are_dropped)
{
	unsigned int reads = 0, links = 0;
	struct process_memory *memory = process_memory_new(read_counted, &reads);
	uint8_t bytes[2], page[4096];

	process_memory_keep_pages(memory);
	for (uint64_t address = 0x1000; address < 0x41000; address += 0x400) {
		assert_true(process_memory_read(memory, address, bytes, 1));
		assert_int_equal(bytes[0], address % 251);
	}
	assert_int_equal(reads, 0x40);
	assert_true(process_memory_read(memory, 0x3ffff, bytes, 2));
	assert_int_equal(bytes[1], 0x40000 % 251);
	assert_true(process_memory_read(memory, 0x800, bytes, 1));
	assert_false(process_memory_read(memory, 0x7ff, bytes, 1));

	process_memory_drop_pages(memory);
	reads = 0;
	assert_true(process_memory_read(memory, 0x40000, bytes, 1));
	assert_int_equal(reads, 1);

	process_memory_keep_pages(memory);
	while (process_memory_read(memory, 0x1000, page, sizeof(page)))
		links++;
	assert_in_range(links, 1 << 15, 1 << 24);
	process_memory_drop_pages(memory);
	process_memory_close(memory);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_string_is_read_up_to_the_end_of_its_mapping_and_no_further),
		cmocka_unit_test(a_later_owner_of_the_pid_is_not_opened),
		cmocka_unit_test(a_program_that_is_run_later_is_not_read),
		cmocka_unit_test(the_allowance_ends_an_endless_list),
		cmocka_unit_test(kept_pages_spare_reads_until_they_are_dropped),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
