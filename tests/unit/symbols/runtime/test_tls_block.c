/* The variables of this program and of its libc are where the dynamic loader says they are. */
#include <fcntl.h>
#include <link.h>
#include <unistd.h>

#include "symbols/runtime/tls_block.h"
#include "tests/unit/support/unit.h"

static __thread volatile uint8_t odd_size[13] __attribute__((aligned(32)));

static bool read_self(G_GNUC_UNUSED void *context, uint64_t address, void *bytes, size_t size)
{
	memcpy(bytes, (void *)address, size);
	return true;
}

static int check_module(struct dl_phdr_info *info, G_GNUC_UNUSED size_t size, void *checked)
{
	if (!info->dlpi_tls_data)
		return 0;

	const char *path = info->dlpi_name[0] ? info->dlpi_name : "/proc/self/exe";
	SCOPED_ELF struct elf_file *file = elf_file_open(open(path, O_RDONLY));
	g_autofree struct walk *walk = g_new0(struct walk, 1);
	struct tls_location location;
	struct tls_block block;

	walk->memory = process_memory_new(read_self, NULL);
	walk->thread.pointer = (uint64_t)__builtin_thread_pointer();
	assert_true(tls_block_find(file, &block));
	assert_true(tls_block_locate(&block, walk->memory, info->dlpi_addr, &location));
	assert_int_equal(walk_tls_block(walk, &location), (uint64_t)info->dlpi_tls_data);
	process_memory_close(walk->memory);
	++*(int *)checked;
	return 0;
}

TEST(test_every_block_is_found)
{
	int checked = odd_size[0];

	dl_iterate_phdr(check_module, &checked);
	assert_true(checked >= 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(test_every_block_is_found) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
