/*
 * Finds the builtins of a stripped node by content. V8 has one table of their names and one of
 * their offsets and sizes, in the same order. The code is where the padding fits those sizes.
 */
#include "symbols/core/image.h"
#include "symbols/runtime/machinery/loaded_binary.h"
#include "symbols/runtime/v8/builtins.h"

#define BUILTINS_MIN 1000
#define ROW_BYTES_MAX 40
#define ALIGNMENT_MIN 32
#define ALIGNMENT_MAX 64
#define NAME_COPIES_MAX 4

/* x86-64's int3. V8 pads with it on every CPU, and with at least one. */
#define PADDING 0xcc

/* Bounds the work on a forged file, whose every address might look like the start of a table. */
#define ROWS_READ_MAX (1 << 26)

struct search {
	struct loaded_binary binary;
	uint64_t rows_left;
};

struct table {
	uint64_t address;
	unsigned int row_size;
	unsigned int count;
};

/* How each row of the layout starts. */
struct extent {
	uint32_t offset;
	uint32_t size;
};

static struct extent extent_at(const struct search *search, struct table layout, unsigned int row)
{
	uint64_t word = loaded_binary_word(&search->binary,
					   layout.address + (uint64_t)row * layout.row_size, 0);

	return (struct extent){ (uint32_t)word, word >> 32 };
}

static bool extent_follows(struct extent extent, struct extent before)
{
	uint64_t end = (uint64_t)before.offset + before.size;

	return extent.size && !(extent.offset % ALIGNMENT_MIN) && extent.offset > end &&
	       extent.offset - end <= ALIGNMENT_MAX;
}

static bool count_extents(struct search *search, struct table *layout)
{
	for (layout->count = 1; layout->count < BUILTINS_MAX && search->rows_left;
	     layout->count++) {
		search->rows_left--;
		if (!extent_follows(extent_at(search, *layout, layout->count),
				    extent_at(search, *layout, layout->count - 1)))
			break;
	}
	return layout->count >= BUILTINS_MIN;
}

/* Linkers put it near the end of the constants. */
static bool find_layout(struct search *search, struct table *layout)
{
	for (uint64_t at = search->binary.size & -POINTER_SIZE; at; at -= POINTER_SIZE) {
		struct extent first;

		layout->address = search->binary.start + at - POINTER_SIZE;
		first = extent_at(search, *layout, 0);
		if (first.offset || first.size < ALIGNMENT_MAX || first.size > UINT16_MAX)
			continue;
		for (layout->row_size = sizeof(first); layout->row_size <= ROW_BYTES_MAX;
		     layout->row_size += sizeof(uint32_t))
			if (count_extents(search, layout))
				return true;
	}
	return false;
}

static bool code_fits(struct search *search, struct table layout, uint64_t code)
{
	for (unsigned int row = 0; row < layout.count; row++) {
		struct extent extent = extent_at(search, layout, row);
		const uint8_t *bytes = loaded_binary_at(&search->binary, code + extent.offset,
							(uint64_t)extent.size + 1);

		if (!search->rows_left || !bytes || bytes[extent.size] != PADDING)
			return false;
		search->rows_left--;
	}
	return true;
}

static bool find_code(struct search *search, struct table layout, uint64_t *code)
{
	for (uint64_t at = 0; at < search->binary.size; at += ALIGNMENT_MIN) {
		*code = search->binary.start + at;
		if (search->binary.bytes[at] != PADDING && code_fits(search, layout, *code))
			return true;
	}
	return false;
}

static const char *name_at(const struct search *search, struct table names, unsigned int row)
{
	uint64_t slot = names.address + (uint64_t)row * names.row_size;

	return loaded_binary_name(&search->binary, loaded_binary_word(&search->binary, slot, 0));
}

static bool has_all_names(struct search *search, struct table names)
{
	for (unsigned int row = 0; row < names.count; row++, search->rows_left--)
		if (!search->rows_left || !name_at(search, names, row))
			return false;
	return g_str_has_suffix(name_at(search, names, names.count - 1), "ExtraWideHandler");
}

static bool find_names_from(struct search *search, uint64_t first_name, struct table *names)
{
	for (uint64_t at = 0; at < search->binary.size; at += POINTER_SIZE) {
		names->address = search->binary.start + at;
		if (loaded_binary_word(&search->binary, names->address, 0) != first_name)
			continue;
		for (names->row_size = POINTER_SIZE; names->row_size <= ROW_BYTES_MAX;
		     names->row_size += POINTER_SIZE)
			if (has_all_names(search, *names))
				return true;
	}
	return false;
}

static bool find_names(struct search *search, struct table *names)
{
	const uint8_t *bytes = search->binary.bytes, *end = bytes + search->binary.size,
		      *at = bytes;

	for (int copy = 0; copy < NAME_COPIES_MAX; copy++, at++) {
		at = memmem(at, end - at, FIRST_BUILTIN, sizeof(FIRST_BUILTIN));
		if (!at)
			break;
		if (find_names_from(search, search->binary.start + (at - bytes), names))
			return true;
	}
	return false;
}

static void add_labels(struct search *search, GArray *labels)
{
	struct table layout = {}, names = {};
	uint64_t code;

	if (!find_layout(search, &layout) || !find_code(search, layout, &code))
		return;
	names.count = layout.count;
	if (!find_names(search, &names))
		return;
	for (unsigned int row = 0; row < layout.count; row++) {
		struct extent extent = extent_at(search, layout, row);
		struct function_label label = {
			code + extent.offset, code + extent.offset + extent.size,
			.name = g_strconcat(BUILTIN_PREFIX, name_at(search, names, row), NULL)
		};

		g_array_append_val(labels, label);
	}
}

void builtin_tables_read(GArray *labels, const struct elf_file *file)
{
	struct search search = { .rows_left = ROWS_READ_MAX };

	if (loaded_binary_read(&search.binary, file))
		add_labels(&search, labels);
	loaded_binary_clear(&search.binary);
}
