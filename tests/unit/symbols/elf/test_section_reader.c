#include "symbols/elf/section_reader.h"

#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include "tests/unit/support/unit.h"

/* More than the cache holds, and not a whole number of blocks. */
#define SIZE ((5 << 20) + 12345)
#define READS 200

struct fixture {
	uint8_t *contents;
	struct elf_file file;
	struct section_reader reader;
};

/* Strings of many lengths, some longer than a block. The last has no end. */
static uint8_t *make_contents(void)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	uint8_t *contents = g_malloc(SIZE);

	for (size_t at = 0; at < SIZE;) {
		size_t length = g_rand_int_range(random, 0, g_rand_int(random) % 500 ? 60 : 40000);

		length = MIN(length, SIZE - at - 1);
		memset(contents + at, g_rand_int_range(random, 1, 256), length);
		at += length;
		contents[at++] = 0;
	}
	contents[SIZE - 1] = 'x';
	return contents;
}

static void begin(struct fixture *fixture, bool packed)
{
	const Elf64_Chdr packing = { .ch_type = ELFCOMPRESS_ZLIB, .ch_size = SIZE };
	GElf_Shdr header = { .sh_size = SIZE };
	g_autofree uint8_t *stored = NULL;
	uLongf size = SIZE - sizeof(packing);

	*fixture = (struct fixture){ .contents = make_contents(),
				     .file.fd = memfd_create("section", MFD_CLOEXEC),
				     .file.header.e_ident[EI_CLASS] = ELFCLASS64 };
	stored = g_memdup2(fixture->contents, SIZE);
	if (packed) {
		memcpy(stored, &packing, sizeof(packing));
		assert_int_equal(
			compress2(stored + sizeof(packing), &size, fixture->contents, SIZE, 1),
			Z_OK);
		header = (GElf_Shdr){ .sh_flags = SHF_COMPRESSED,
				      .sh_size = sizeof(packing) + size };
	}
	assert_int_equal(write(fixture->file.fd, stored, header.sh_size), header.sh_size);
	assert_true(section_reader_open(&fixture->reader, &fixture->file, &header, ".debug_str"));
	assert_int_equal(fixture->reader.size, SIZE);
}

static void end(struct fixture *fixture)
{
	section_reader_clear(&fixture->reader);
	close(fixture->file.fd);
	g_free(fixture->contents);
}

static void read_at_random(struct fixture *fixture)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(2);

	for (int i = 0; i < READS; i++) {
		size_t size = g_rand_int_range(random, 1, 1 << g_rand_int_range(random, 1, 18));
		size_t offset = i % 10 ? g_rand_int(random) % SIZE : SIZE - 1 - size / 2;
		struct cursor part = section_reader_at(&fixture->reader, offset, size);
		const char *truth = (const char *)fixture->contents + offset, *string;

		assert_in_range(part.size, MIN(size, SIZE - offset), SIZE - offset);
		assert_true(part.bytes && !memcmp(part.bytes, truth, MIN(part.size, 2 * size)));
		string = section_reader_string(&fixture->reader, offset);
		if (memchr(truth, 0, SIZE - offset))
			assert_string_equal(string, truth);
		else
			assert_null(string);
	}
	assert_int_equal(section_reader_at(&fixture->reader, SIZE, 1).size, 0);
	assert_false(fixture->reader.failed);
}

TEST(any_part_reads_the_same_in_blocks_and_whole)
{
	for (int packed = 0; packed < 2; packed++) {
		struct fixture fixture;

		begin(&fixture, packed);
		read_at_random(&fixture);
		assert_true(section_reader_load(&fixture.reader));
		read_at_random(&fixture);
		end(&fixture);
	}
}

TEST(a_file_that_is_written_to_gives_no_more_bytes)
{
	for (int packed = 0; packed < 2; packed++) {
		struct fixture fixture;

		begin(&fixture, packed);
		assert_non_null(section_reader_string(&fixture.reader, 0));
		assert_false(futimens(fixture.file.fd, (struct timespec[]){ { 1, 0 }, { 1, 0 } }));
		assert_int_equal(section_reader_at(&fixture.reader, SIZE - 1, 1).size, 0);
		assert_true(fixture.reader.failed);
		end(&fixture);
	}
}

TEST(a_stream_that_ends_early_fails)
{
	struct fixture fixture;

	begin(&fixture, true);
	fixture.reader.stored_size /= 2;
	assert_false(section_reader_load(&fixture.reader));
	assert_null(section_reader_string(&fixture.reader, SIZE - 100000));
	assert_true(fixture.reader.failed);
	end(&fixture);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_part_reads_the_same_in_blocks_and_whole),
		cmocka_unit_test(a_file_that_is_written_to_gives_no_more_bytes),
		cmocka_unit_test(a_stream_that_ends_early_fails),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
