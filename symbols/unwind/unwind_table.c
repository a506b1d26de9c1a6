#include "symbols/unwind/unwind_table.h"

#include <dwarf.h>

#include "symbols/elf/eh_frame.h"

#define RULE_SLOTS_MIN 256
#define RULE_SLOTS_MAX (1 << 19)

/* The dynamic loader's entry code has no CFI, and is shorter than this. */
#define ENTRY_CODE_SIZE 128

struct index_pair {
	int32_t start;
	int32_t fde;
};

static bool use_own_index(struct unwind_table *table)
{
	static const uint8_t usual[] = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
					 DW_EH_PE_datarel | DW_EH_PE_sdata4 };
	struct elf_section header;
	const uint8_t *encodings, *pairs;
	uint64_t size;

	if (!elf_file_read(table->file, ".eh_frame_hdr", &header))
		return false;
	encodings = cursor_take(&header.data, sizeof(usual));
	cursor_take(&header.data, sizeof(int32_t));
	size = cursor_unsigned(&header.data, sizeof(uint32_t)) * sizeof(struct index_pair);
	pairs = cursor_take(&header.data, size);
	if (header.data.failed || memcmp(encodings, usual, sizeof(usual)))
		return false;
	table->index = (struct fde_index){ { pairs, size, 0, false }, header.address };
	return true;
}

static int compare_pairs(const void *left, const void *right)
{
	const struct index_pair *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

/* Static executables come without an index. */
static void build_index(struct unwind_table *table)
{
	g_autoptr(GArray) fdes = eh_frame_list(table->file);
	GArray *pairs = g_array_sized_new(false, false, sizeof(struct index_pair), fdes->len);

	for (size_t i = 0; i < fdes->len; i++) {
		const struct fde *fde = &g_array_index(fdes, struct fde, i);
		struct index_pair pair = { fde->start - table->eh_frame.address, fde->offset };

		g_array_append_val(pairs, pair);
	}
	g_array_sort(pairs, compare_pairs);
	table->built_index = pairs;
	table->index.pairs.bytes = (const uint8_t *)pairs->data;
	table->index.pairs.size = pairs->len * sizeof(struct index_pair);
	table->index.base = table->eh_frame.address;
}

struct unwind_table *unwind_table_read(const struct elf_file *file)
{
	struct elf_file *own;
	struct unwind_table *table;

	if (file->header.e_machine != ARCH_ELF_MACHINE || !(own = elf_file_clone(file)))
		return NULL;
	table = g_new0(struct unwind_table, 1);
	table->rules = g_new0(struct cached_rule, RULE_SLOTS_MIN);
	table->rule_mask = RULE_SLOTS_MIN - 1;
	table->file = own;
	table->cfi = dwarf_getcfi_elf(own->elf);
	table->plt_count = plt_read(own, table->plts);
	if (elf_file_read(own, ".eh_frame", &table->eh_frame) && !use_own_index(table))
		build_index(table);
	elf_file_detach(own);
	return table;
}

void unwind_table_free(struct unwind_table *table)
{
	if (!table)
		return;
	if (table->built_index)
		g_array_unref(table->built_index);
	if (table->cfi)
		dwarf_cfi_end(table->cfi);
	elf_file_close(table->file);
	g_free(table->rules);
	g_free(table);
}

/* At its largest the cache starts afresh: the rules that still matter come back soon. */
static void make_room(struct unwind_table *table)
{
	g_autofree struct cached_rule *old = table->rules;
	size_t old_slots = table->rule_mask + 1, slots = MIN(old_slots * 2, RULE_SLOTS_MAX);

	table->rules = g_new0(struct cached_rule, slots);
	table->rule_mask = slots - 1;
	if (slots == old_slots) {
		table->rule_count = 0;
		return;
	}
	for (size_t i = 0; i < old_slots; i++)
		if (old[i].rule.kind != RULE_UNSEEN)
			*unwind_table_slot(table, old[i].offset) = old[i];
}

/* Two kinds of code have no CFI and a known shape: some linkers' PLTs, and the loader's entry. */
static struct rule rule_without_cfi(const struct unwind_table *table, uint64_t address)
{
	uint64_t entry = table->file->header.e_entry;

	for (const struct plt_code *plt = table->plts; plt < table->plts + table->plt_count; plt++)
		if (address - plt->address < plt->size)
			return (struct rule){ arch_plt_cfa_offset(plt, address - plt->address), 0,
					      -(int)sizeof(uint64_t), RULE_FROM_SP };
	if (table->cfi && entry && address - entry < ENTRY_CODE_SIZE &&
	    rule_compile(table->cfi, entry).kind == RULE_NO_CFI)
		return (struct rule){ .kind = RULE_OUTERMOST };
	return (struct rule){ .kind = RULE_NO_CFI };
}

struct rule unwind_table_compile(struct unwind_table *table, const struct image *image,
				 uint64_t offset)
{
	struct rule rule = { .kind = RULE_NO_CFI };
	uint64_t address;

	if (image_address(image, offset, &address)) {
		rule = rule_compile(table->cfi, address);
		if (rule.kind == RULE_NO_CFI)
			rule = rule_without_cfi(table, address);
	}
	if (table->rule_count > table->rule_mask / 2)
		make_room(table);
	*unwind_table_slot(table, offset) = (struct cached_rule){ offset, rule };
	table->rule_count++;
	return rule;
}
