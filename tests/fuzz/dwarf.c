/* The DWARF of an ELF file, as source lines and probes read it. */
#include "symbols/core/symbol_memory.h"
#include "symbols/dwarf/debug_info.h"
#include "symbols/dwarf/die_search.h"
#include "symbols/dwarf/dwarf_index.h"
#include "tests/fuzz/support/fuzz.h"

#define ADDRESSES 64

static void touch_definition(void *context G_GNUC_UNUSED, const char *name,
			     uint64_t address G_GNUC_UNUSED)
{
	fuzz_touch_text(name);
}

static void look_up(struct dwarf_index *index, uint64_t address)
{
	g_autoptr(GArray) frames = dwarf_index_look_up(index, address);

	g_assert(frames->len && frames->len <= INLINE_DEPTH_MAX + 1);
	for (size_t i = 0; i < frames->len; i++) {
		const struct source_frame *frame = &g_array_index(frames, struct source_frame, i);

		g_assert(!frame->name == (i + 1 == frames->len));
		fuzz_touch_text(frame->name ?: "");
		fuzz_touch_text(frame->file ?: "");
	}
	fuzz_touch_text(dwarf_index_folder(index, address) ?: "");
	dwarf_index_declaration(index, address);
}

static bool has_name(const void *context G_GNUC_UNUSED, struct scopes *scopes,
		     const struct die *die)
{
	return scopes_name(scopes, die);
}

void fuzz_one(const uint8_t *data, size_t size)
{
	SCOPED_ELF struct elf_file *file = fuzz_open_elf(data, size);
	struct dwarf_index *index;
	struct debug_info *info;
	enum line_status reason;
	GElf_Shdr text = {};

	symbol_memory_set_limit(64 << 20);
	if (!file || !(index = dwarf_index_new(file, NULL, &reason)))
		return;
	elf_file_find(file, ".text", &text);
	for (uint64_t i = 0; i < ADDRESSES; i++)
		look_up(index, text.sh_addr + text.sh_size / ADDRESSES * i);
	dwarf_index_foreach_definition(index, touch_definition, NULL);
	dwarf_index_free(index);
	info = debug_info_read(file, NULL, &reason);
	if (info)
		g_ptr_array_unref(die_search(info->file, SEARCH_FUNCTIONS, has_name, NULL));
	debug_info_free(info);
}
