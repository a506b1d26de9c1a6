#include "symbols/dwarf/die_ranges.h"

#include "config/base/compare.h"

#define ENTRY_BYTES_MAX 32

struct die_ranges {
	uint64_t start;
	uint64_t end;
	const struct dwarf_unit *unit;
	struct section_reader *list; /* or NULL */
	uint64_t offset;
	uint64_t base;
	bool is_single;
};

static bool read_indexed(const struct dwarf_unit *unit, uint64_t index, uint64_t *address)
{
	unsigned int size = unit->encoding.address_size;
	struct cursor entry = section_reader_at(&unit->skeleton->file->sections[DWARF_ADDR],
						unit->skeleton->addr_base + index * size, size);

	*address = cursor_unsigned(&entry, size);
	return !entry.failed;
}

bool die_address(const struct die *die, enum attribute attribute, uint64_t *address)
{
	struct value value = die_value(die, attribute);

	switch (value.form) {
	case DW_FORM_addr:
		*address = value.number;
		return true;
	case DW_FORM_addrx:
	case DW_FORM_addrx1 ... DW_FORM_addrx4:
	case DW_FORM_GNU_addr_index:
		return read_indexed(die->unit, value.number, address);
	default:
		return false;
	}
}

static struct die_ranges die_ranges_begin(const struct die *die)
{
	const struct dwarf_unit *unit = die->unit, *skeleton = unit->skeleton;
	struct die_ranges ranges = { .unit = unit, .base = skeleton->base_address };
	unsigned int size = unit->encoding.offset_size;
	struct value list = die_value(die, AT_RANGES);

	if (die_has(die, AT_HIGH_PC) && die_address(die, AT_LOW_PC, &ranges.start)) {
		if (!die_address(die, AT_HIGH_PC, &ranges.end))
			ranges.end = ranges.start + die->numbers[AT_HIGH_PC];
		ranges.is_single = true;
	} else if (list.form && unit->encoding.version < 5) {
		ranges.list = &skeleton->file->sections[DWARF_RANGES];
		ranges.offset = list.number + (unit == skeleton ? 0 : skeleton->split_ranges_base);
	} else if (list.form) {
		ranges.list = &unit->file->sections[DWARF_RNGLISTS];
		ranges.offset = list.number;
	}
	if (ranges.list && list.form == DW_FORM_rnglistx) {
		struct cursor entry = section_reader_at(
			ranges.list, unit->rnglists_base + list.number * size, size);

		ranges.offset = unit->rnglists_base + cursor_unsigned(&entry, size);
		if (entry.failed)
			ranges.list = NULL;
	}
	return ranges;
}

/* These two read an entry. One that sets the base gives an empty range. False at the list's end. */
static bool read_dwarf4_entry(struct die_ranges *ranges, struct cursor *entry)
{
	unsigned int size = ranges->unit->encoding.address_size;
	uint64_t start = cursor_unsigned(entry, size), end = cursor_unsigned(entry, size);

	if (start == (size == sizeof(uint32_t) ? UINT32_MAX : UINT64_MAX)) {
		ranges->base = end;
	} else {
		ranges->start = ranges->base + start;
		ranges->end = ranges->base + end;
	}
	return start || end;
}

static uint64_t take_address(const struct die_ranges *ranges, struct cursor *entry, bool indexed)
{
	uint64_t address;

	if (!indexed)
		return cursor_unsigned(entry, ranges->unit->encoding.address_size);
	entry->failed |= !read_indexed(ranges->unit, cursor_leb128(entry, false), &address);
	return address;
}

static bool read_dwarf5_entry(struct die_ranges *ranges, struct cursor *entry)
{
	unsigned int kind = cursor_unsigned(entry, 1);
	bool indexed = kind < DW_RLE_offset_pair;

	switch (kind) {
	case DW_RLE_base_addressx:
	case DW_RLE_base_address:
		ranges->base = take_address(ranges, entry, indexed);
		return true;
	case DW_RLE_startx_endx:
	case DW_RLE_start_end:
		ranges->start = take_address(ranges, entry, indexed);
		ranges->end = take_address(ranges, entry, indexed);
		return true;
	case DW_RLE_startx_length:
	case DW_RLE_start_length:
		ranges->start = take_address(ranges, entry, indexed);
		ranges->end = ranges->start + cursor_leb128(entry, false);
		return true;
	case DW_RLE_offset_pair:
		ranges->start = ranges->base + cursor_leb128(entry, false);
		ranges->end = ranges->base + cursor_leb128(entry, false);
		return true;
	default:
		return false;
	}
}

static bool die_ranges_next(struct die_ranges *ranges)
{
	struct cursor entry;
	bool more = ranges->is_single;

	ranges->is_single = false;
	if (!ranges->list)
		return more;
	entry = section_reader_at(ranges->list, ranges->offset, ENTRY_BYTES_MAX);
	ranges->start = ranges->end = 0;
	more = ranges->unit->encoding.version < 5 ? read_dwarf4_entry(ranges, &entry)
						  : read_dwarf5_entry(ranges, &entry);
	ranges->offset += entry.at;
	return more && !entry.failed;
}

void spans_sort(GArray *spans)
{
	struct die_span *all = (struct die_span *)spans->data;
	size_t kept = 0;

	g_array_sort(spans, compare_u64);
	for (size_t i = 0; i < spans->len; i++)
		if (!kept || all[i].start != all[kept - 1].start || all[i].end > all[kept - 1].end)
			all[kept++] = all[i];
	g_array_set_size(spans, kept);
}

void die_add_spans(const struct die *die, GArray *spans, uint64_t owner, uint64_t *left)
{
	for (struct die_ranges ranges = die_ranges_begin(die); *left && die_ranges_next(&ranges);
	     --*left) {
		struct die_span span = { ranges.start, ranges.end, owner };

		if (!address_is_dropped(span.start) && span.start < span.end)
			g_array_append_val(spans, span);
	}
}
