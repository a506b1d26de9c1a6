#include "symbols/dwarf/split_dwarf.h"

#include <dwarf.h>
#include <limits.h>

#include "symbols/dwarf/dwo_file.h"

/* dwarf_ranges() goes on from 1 after a single range, so places in a list are counted from 2. */
#define LIST_START 2

struct split_unit {
	uint64_t id;
	Dwarf_Die skeleton;
	struct dwo_path path;
	struct dwo_sections sections;
	bool found;
	bool opened;
	struct dwo_view view;
	Dwarf_Die die; /* its addr is NULL unless the view has it */
};

struct split_dwarf {
	struct cursor addresses; /* .debug_addr */
	struct cursor ranges;	 /* .debug_ranges, where DWARF 4 keeps those of all units */
	GPtrArray *units;
	GHashTable *by_id;
	GHashTable *by_dwarf; /* those that were opened */
	size_t missing;
	GHashTable *tried; /* files, by device and inode */
	GPtrArray *files;
	GPtrArray *buffers;
	uint64_t bytes;
	uint64_t bytes_left; /* each file adds to it by what it stores */
	uint64_t bytes_max;
};

static Dwarf_Attribute *either(Dwarf_Die *die, unsigned int name, unsigned int gnu_name,
			       Dwarf_Attribute *attribute)
{
	return dwarf_attr(die, name, attribute) ?: dwarf_attr(die, gnu_name, attribute);
}

static void unit_free(void *data)
{
	struct split_unit *unit = data;

	dwo_view_clear(&unit->view);
	g_free(unit);
}

static void add_skeleton(struct split_dwarf *split, Dwarf_Die *die)
{
	struct split_unit unit = { .id = dwo_id(die), .skeleton = *die }, *kept;
	Dwarf_Attribute attribute;

	if (!unit.id || g_hash_table_contains(split->by_id, &unit.id))
		return;
	unit.path.name =
		dwarf_formstring(either(die, DW_AT_dwo_name, DW_AT_GNU_dwo_name, &attribute));
	unit.path.folder = dwarf_formstring(dwarf_attr(die, DW_AT_comp_dir, &attribute)) ?: "";
	if (!unit.path.name ||
	    strnlen(unit.path.name, PATH_MAX) + strnlen(unit.path.folder, PATH_MAX) >= PATH_MAX)
		return;
	kept = g_memdup2(&unit, sizeof(unit));
	g_ptr_array_add(split->units, kept);
	g_hash_table_insert(split->by_id, &kept->id, kept);
	split->missing++;
}

struct split_dwarf *split_dwarf_new(const struct debug_info *info)
{
	struct split_dwarf *split = g_new(struct split_dwarf, 1);
	Dwarf_Die die;

	*split = (struct split_dwarf){
		.addresses = debug_info_section(info, "debug_addr"),
		.ranges = debug_info_section(info, "debug_ranges"),
		.units = g_ptr_array_new_with_free_func(unit_free),
		.by_id = g_hash_table_new(g_int64_hash, g_int64_equal),
		.by_dwarf = g_hash_table_new(NULL, NULL),
		.tried = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
		.files = g_ptr_array_new_with_free_func((GDestroyNotify)elf_file_close),
		.buffers = g_ptr_array_new_with_free_func(g_free),
		.bytes_left = ELF_FREE_BYTES,
		.bytes_max = DEBUG_INFO_BYTES_MAX - info->own.bytes,
	};
	for_each_unit(&die, info->own.dwarf)
		add_skeleton(split, &die);
	if (!split->missing)
		g_clear_pointer(&split, split_dwarf_free);
	return split;
}

void split_dwarf_free(struct split_dwarf *split)
{
	if (!split)
		return;
	g_hash_table_unref(split->tried);
	g_hash_table_unref(split->by_dwarf);
	g_hash_table_unref(split->by_id);
	g_ptr_array_unref(split->units);
	g_ptr_array_unref(split->files);
	g_ptr_array_unref(split->buffers);
	g_free(split);
}

uint64_t split_dwarf_bytes(const struct split_dwarf *split)
{
	return split ? split->bytes : 0;
}

bool split_dwarf_is_whole(const struct split_dwarf *split)
{
	return !split->missing;
}

GArray *split_dwarf_missing(const struct split_dwarf *split)
{
	GArray *paths = g_array_new(false, false, sizeof(struct dwo_path));

	for (size_t i = 0; i < split->units->len; i++) {
		const struct split_unit *unit = split->units->pdata[i];

		if (!unit->found)
			g_array_append_val(paths, unit->path);
	}
	return paths;
}

static void take_unit(void *context, uint64_t id, const struct dwo_sections *sections)
{
	struct split_dwarf *split = context;
	struct split_unit *unit = g_hash_table_lookup(split->by_id, &id);

	if (!unit || unit->found)
		return;
	unit->sections = *sections;
	unit->found = true;
	split->missing--;
}

void split_dwarf_add(struct split_dwarf *split, struct elf_file *file)
{
	char *inode = g_strdup_printf("%ju %ju", (uintmax_t)file->status.st_dev,
				      (uintmax_t)file->status.st_ino);
	size_t missing = split->missing, buffers = split->buffers->len;
	struct dwo_sections sections;
	uint64_t limit = 0, left = 0;

	if (g_hash_table_add(split->tried, inode)) {
		split->bytes_left += file->read_limit - ELF_FREE_BYTES;
		limit = MIN(MIN(file->read_limit, split->bytes_left),
			    split->bytes_max - split->bytes);
		left = limit;
		if (dwo_file_read(&sections, file, split->buffers, &left))
			dwo_file_foreach_unit(&sections, take_unit, split);
		split->bytes_left -= limit - left;
	}
	if (split->missing == missing) {
		g_ptr_array_set_size(split->buffers, (int)buffers);
		elf_file_close(file);
		return;
	}
	split->bytes += limit - left;
	elf_file_detach(file);
	g_ptr_array_add(split->files, file);
}

/* Not dwarf_formudata(), which wants the section that an offset leads into. */
static uint64_t offset_in(Dwarf_Attribute *attribute)
{
	Dwarf_Attribute plain;
	Dwarf_Word value = 0;
	uint8_t size = 0;

	if (!attribute)
		return 0;
	plain = (Dwarf_Attribute){ DW_AT_const_value, attribute->form, attribute->valp,
				   attribute->cu };
	dwarf_cu_info(plain.cu, NULL, NULL, NULL, NULL, NULL, NULL, &size);
	if (plain.form == DW_FORM_sec_offset)
		plain.form = size == sizeof(uint64_t) ? DW_FORM_data8 : DW_FORM_data4;
	else if (plain.form == DW_FORM_rnglistx)
		plain.form = DW_FORM_udata;
	return dwarf_formudata(&plain, &value) ? 0 : value;
}

static void open_unit(struct split_dwarf *split, struct split_unit *unit)
{
	Dwarf_Attribute attribute;
	uint64_t base = offset_in(
		either(&unit->skeleton, DW_AT_addr_base, DW_AT_GNU_addr_base, &attribute));

	unit->opened = true;
	if (base < split->addresses.size)
		unit->sections.of[DWO_ADDR] =
			(struct cursor){ .bytes = split->addresses.bytes + base,
					 .size = split->addresses.size - base };
	if (dwo_view_open(&unit->view, &unit->sections, unit->id, &unit->die))
		g_hash_table_insert(split->by_dwarf, unit->view.dwarf, unit);
	else
		unit->die.addr = NULL;
}

bool split_dwarf_unit(struct split_dwarf *split, Dwarf_Die *die)
{
	uint64_t id = split ? dwo_id(die) : 0;
	struct split_unit *unit = id ? g_hash_table_lookup(split->by_id, &id) : NULL;

	if (!unit)
		return true;
	if (unit->found && !unit->opened)
		open_unit(split, unit);
	/* Two objects from one source can have the same id, but not the same addresses. */
	if (!unit->die.addr || unit->skeleton.addr != die->addr)
		return false;
	*die = unit->die;
	return true;
}

static struct split_unit *unit_of(const struct split_dwarf *split, const Dwarf_Die *die)
{
	return split ? g_hash_table_lookup(split->by_dwarf, dwarf_cu_getdwarf(die->cu)) : NULL;
}

Dwarf_Die split_dwarf_skeleton(const struct split_dwarf *split, const Dwarf_Die *die)
{
	const struct split_unit *unit = unit_of(split, die);

	return unit ? unit->skeleton : *die;
}

struct range_list {
	struct cursor entries;
	struct cursor addresses;
	uint8_t address_size;
	Dwarf_Addr base;
	Dwarf_Addr start;
	Dwarf_Addr end;
};

static uint64_t indexed_address(struct range_list *list)
{
	struct cursor table = list->addresses;
	uint64_t index = cursor_leb128(&list->entries, false), address;

	cursor_take(&table, MIN(index, UINT32_MAX) * list->address_size);
	address = cursor_unsigned(&table, list->address_size);
	list->entries.failed |= table.failed;
	return address;
}

/* These two read an entry. One that sets the base gives an empty range. False at the list's end. */
static bool read_dwarf4_entry(struct range_list *list)
{
	uint64_t start = cursor_unsigned(&list->entries, list->address_size);
	uint64_t end = cursor_unsigned(&list->entries, list->address_size);

	if (start == (list->address_size == sizeof(uint32_t) ? UINT32_MAX : UINT64_MAX)) {
		list->base = end;
	} else {
		list->start = list->base + start;
		list->end = list->base + end;
	}
	return start || end;
}

/* A split unit has no relocations, so none of the entries that hold an address itself. */
static bool read_dwarf5_entry(struct range_list *list)
{
	switch (cursor_unsigned(&list->entries, 1)) {
	case DW_RLE_base_addressx:
		list->base = indexed_address(list);
		return true;
	case DW_RLE_startx_endx:
		list->start = indexed_address(list);
		list->end = indexed_address(list);
		return true;
	case DW_RLE_startx_length:
		list->start = indexed_address(list);
		list->end = list->start + cursor_leb128(&list->entries, false);
		return true;
	case DW_RLE_offset_pair:
		list->start = list->base + cursor_leb128(&list->entries, false);
		list->end = list->base + cursor_leb128(&list->entries, false);
		return true;
	default:
		return false;
	}
}

/* The table of offsets follows the section's header, and they count from the table. */
static uint64_t indexed_list(struct cursor lists, uint64_t index, uint8_t offset_size)
{
	size_t header = offset_size == sizeof(uint64_t) ? 20 : 12;

	cursor_take(&lists, header + MIN(index, UINT32_MAX) * offset_size);
	return header + cursor_unsigned(&lists, offset_size);
}

ptrdiff_t split_dwarf_ranges(const struct split_dwarf *split, Dwarf_Die *die, ptrdiff_t at,
			     Dwarf_Addr *base, Dwarf_Addr *start, Dwarf_Addr *end)
{
	struct split_unit *unit = unit_of(split, die);
	Dwarf_Attribute attribute, ranges_base;
	struct range_list list = {};
	uint64_t offset = at - LIST_START;
	Dwarf_Half version;
	uint8_t offset_size;

	if (!unit || !dwarf_attr(die, DW_AT_ranges, &attribute))
		return dwarf_ranges(die, at, base, start, end);
	if (dwarf_cu_info(die->cu, &version, NULL, NULL, NULL, NULL, &list.address_size,
			  &offset_size) ||
	    list.address_size > sizeof(uint64_t))
		return -1;
	list.entries = version >= 5 ? unit->sections.of[DWO_RNGLISTS] : split->ranges;
	list.addresses = unit->sections.of[DWO_ADDR];
	if (at) {
		list.base = *base;
	} else {
		dwarf_lowpc(&unit->skeleton, &list.base);
		offset = offset_in(&attribute);
		if (attribute.form == DW_FORM_rnglistx)
			offset = indexed_list(list.entries, offset, offset_size);
		else if (version < 5)
			offset += offset_in(
				dwarf_attr(&unit->skeleton, DW_AT_GNU_ranges_base, &ranges_base));
	}
	cursor_take(&list.entries, offset);
	if (!(version >= 5 ? read_dwarf5_entry(&list) : read_dwarf4_entry(&list)) ||
	    list.entries.failed)
		return 0;
	*base = list.base;
	*start = list.start;
	*end = list.end;
	return (ptrdiff_t)list.entries.at + LIST_START;
}
