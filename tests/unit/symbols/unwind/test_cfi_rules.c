/* Holds the rules for the libraries of this very program against libdw's reading of their CFI. */
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <link.h>

#include "symbols/core/arch.h"
#include "symbols/unwind/unwind_table.h"
#include "tests/unit/support/unit.h"

/* A prime, so that all places in a prologue get their turn. */
#define STRIDE 61
#define CACHED_BYTES (1 << 15)

struct epoch_samples {
	unsigned int rows, simple;
};

static int64_t saved_at(Dwarf_Frame *frame, int number)
{
	Dwarf_Op memory[3], *ops;
	size_t count;

	assert_false(dwarf_frame_register(frame, number, memory, &ops, &count));
	return count == 2 && ops[1].atom == DW_OP_plus_uconst ? (int64_t)ops[1].number : 0;
}

static void compare_row(const struct cfi *ours, Dwarf_CFI *theirs, uint64_t address,
			struct epoch_samples *samples)
{
	g_autofree Dwarf_Frame *frame = NULL;
	struct cfi_entry entry;
	struct rule rule;
	Dwarf_Op *cfa;
	size_t count;

	if (dwarf_cfi_addrframe(theirs, address, &frame))
		return;
	assert_true(cfi_find(ours, address, &entry));
	rule = rule_compile(&entry, address);
	samples->rows++;
	if (rule.kind > RULE_FROM_FP || dwarf_frame_cfa(frame, &cfa, &count) || count != 1)
		return;
	samples->simple++;
	assert_int_equal(cfa->number, rule.kind == RULE_FROM_SP ? ARCH_SP : ARCH_FP);
	assert_int_equal(cfa->number2, rule.cfa_offset);
	assert_int_equal(saved_at(frame, ARCH_FP), rule.fp_offset);
	assert_int_equal(saved_at(frame, ARCH_RETURN), rule.return_offset);
}

static int compare_library(struct dl_phdr_info *library, size_t size G_GNUC_UNUSED, void *samples)
{
	struct elf_file *file = elf_file_open(open(library->dlpi_name, O_RDONLY | O_CLOEXEC));
	Dwarf_CFI *theirs;
	struct cfi ours;
	GElf_Shdr text;

	if (!file)
		return 0;
	theirs = dwarf_getcfi_elf(file->elf);
	cfi_read_eh_frame(&ours, file);
	assert_non_null(elf_file_find(file, ".text", &text));
	for (uint64_t at = 0; at < text.sh_size; at += STRIDE)
		compare_row(&ours, theirs, text.sh_addr + at, samples);
	cfi_clear(&ours);
	dwarf_cfi_end(theirs);
	elf_file_close(file);
	return 0;
}

TEST(rules_agree_with_libdw)
{
	struct epoch_samples samples = {};

	dl_iterate_phdr(compare_library, &samples);
	print_message("%u of %u rows are simple\n", samples.simple, samples.rows);
	assert_true(samples.rows > 10000);
	assert_true(samples.simple > 0.98 * samples.rows);
}

/* Asks for each address of the section's start, in an order that jumps about. */
static size_t compare_cached(struct unwind_table *table, const char *section)
{
	const struct image by_address = {};
	size_t compared = 0;
	GElf_Shdr header;

	if (!elf_file_find(table->file, section, &header))
		return 0;
	for (uint64_t i = 0; i < CACHED_BYTES; i++) {
		uint64_t at = i * STRIDE % CACHED_BYTES, address = header.sh_addr + at;
		struct rule cached, alone;
		struct cfi_entry entry;

		if (at >= header.sh_size || address + 1 == table->start_context)
			continue;
		cached = unwind_table_rule(table, &by_address, address);
		if (!cfi_find(&table->eh_frame, address, &entry)) {
			assert_false(rule_cache_find(&table->rows, ROW_SHIFT, address)->size);
			continue;
		}
		alone = rule_compile(&entry, address);
		if (cached.kind == RULE_NO_RECORD)
			cached.kind = RULE_FROM_SP;
		assert_memory_equal(&cached, &alone, sizeof(alone));
		compared++;
	}
	return compared;
}

struct cached_counts {
	size_t addresses, runs;
};

static int compare_library_cached(struct dl_phdr_info *library, size_t size G_GNUC_UNUSED,
				  void *context)
{
	SCOPED_ELF struct elf_file *file =
		elf_file_open(open(library->dlpi_name, O_RDONLY | O_CLOEXEC));
	struct unwind_table *table = file ? unwind_table_read(file) : NULL;
	struct cached_counts *counts = context;

	if (!table)
		return 0;
	counts->addresses += compare_cached(table, ".text") + compare_cached(table, ".plt");
	counts->runs += table->rows.count;
	unwind_table_free(table);
	return 0;
}

TEST(an_address_has_its_own_rule_whichever_neighbour_came_first)
{
	struct cached_counts counts = {};

	dl_iterate_phdr(compare_library_cached, &counts);
	assert_true(counts.addresses > CACHED_BYTES);
	assert_in_range(counts.runs, counts.addresses / 200, counts.addresses / 5);
}

/* A CIE whose augmentation is z, the letter and R, then the FDE of 0x20 bytes at 0x1000. */
static bool read_with_letter(char letter, struct cfi_entry *entry)
{
	const struct {
		uint32_t cie_length, cie_id;
		uint8_t version;
		char augmentation[4];
		uint8_t code_unit, data_unit, return_register, data_size, encoding, padding[2];
		uint32_t fde_length, cie_distance, start, size, program[4];
	} frame = { 16,
		    0,
		    1,
		    { 'z', letter, 'R' },
		    1,
		    1,
		    ARCH_RETURN,
		    1,
		    DW_EH_PE_udata4,
		    {},
		    28,
		    24,
		    0x1000,
		    0x20,
		    {} };
	const struct elf_section section = { .data = { (const uint8_t *)&frame, sizeof(frame) } };

	return cfi_entry_read(&section, CFI_EH_FRAME, 20, entry);
}

TEST(an_unknown_letter_before_the_encoding_gives_no_range)
{
	struct cfi_entry entry;

	assert_true(read_with_letter('B', &entry));
	assert_int_equal(entry.start, 0x1000);
	assert_int_equal(entry.size, 0x20);
	assert_false(read_with_letter('?', &entry));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rules_agree_with_libdw),
		cmocka_unit_test(an_address_has_its_own_rule_whichever_neighbour_came_first),
		cmocka_unit_test(an_unknown_letter_before_the_encoding_gives_no_range),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
