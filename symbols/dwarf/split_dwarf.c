#include "symbols/dwarf/split_dwarf.h"

#include <limits.h>

#include "symbols/core/symbol_memory.h"
#include "symbols/dwarf/die.h"
#include "symbols/dwarf/dwo_file.h"

struct split_unit {
	struct dwarf_unit *skeleton;
	struct dwo_path path;
	struct dwo_sections sections;
	bool found;
	struct dwarf_file *file; /* NULL until it is needed */
	struct dwarf_unit *full; /* NULL unless that has it */
};

struct split_dwarf {
	GPtrArray *units;
	GHashTable *by_id;
	size_t missing;
	size_t opened;
	GHashTable *tried; /* files, by device and inode */
	GPtrArray *buffers;
	uint64_t bytes;	     /* see symbol_memory.h */
	uint64_t bytes_left; /* each file adds to it by what it stores */
	bool lacks_memory;
};

static void unit_free(void *data)
{
	struct split_unit *unit = data;

	dwarf_file_free(unit->file);
	g_free(unit);
}

static void add_skeleton(struct split_dwarf *split, struct dwarf_unit *skeleton)
{
	struct split_unit unit = { .skeleton = skeleton }, *kept;

	if (!skeleton->split_id || g_hash_table_contains(split->by_id, &skeleton->split_id))
		return;
	unit.path.name = unit_string(skeleton, skeleton->split_name);
	unit.path.folder = unit_string(skeleton, skeleton->folder) ?: "";
	if (!unit.path.name ||
	    strnlen(unit.path.name, PATH_MAX) + strnlen(unit.path.folder, PATH_MAX) >= PATH_MAX)
		return;
	kept = g_memdup2(&unit, sizeof(unit));
	g_ptr_array_add(split->units, kept);
	g_hash_table_insert(split->by_id, &skeleton->split_id, kept);
	split->missing++;
}

struct split_dwarf *split_dwarf_new(const struct dwarf_file *file)
{
	struct split_dwarf *split = g_new(struct split_dwarf, 1);

	*split = (struct split_dwarf){
		.units = g_ptr_array_new_with_free_func(unit_free),
		.by_id = g_hash_table_new(g_int64_hash, g_int64_equal),
		.tried = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
		.buffers = g_ptr_array_new_with_free_func(g_free),
		.bytes_left = ELF_FREE_BYTES,
	};
	dwarf_file_for_each_unit(unit, file)
		add_skeleton(split, unit);
	if (!split->missing)
		g_clear_pointer(&split, split_dwarf_free);
	return split;
}

void split_dwarf_free(struct split_dwarf *split)
{
	if (!split)
		return;
	g_hash_table_unref(split->tried);
	g_hash_table_unref(split->by_id);
	g_ptr_array_unref(split->units);
	g_ptr_array_unref(split->buffers);
	symbol_memory_release(&split->bytes);
	g_free(split);
}

uint64_t split_dwarf_bytes(const struct split_dwarf *split)
{
	return split ? split->bytes : 0;
}

bool split_dwarf_lacks_memory(const struct split_dwarf *split)
{
	return split->lacks_memory;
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

/* Returns the bytes of the sections that were read. */
static uint64_t read_units(struct split_dwarf *split, const struct elf_file *file)
{
	uint64_t limit, size;
	struct dwo_sections sections;

	split->bytes_left += file->read_limit - ELF_FREE_BYTES;
	limit = MIN(MIN(file->read_limit, split->bytes_left), DWARF_BYTES_MAX - 1);
	size = dwo_file_size(file);
	if (size > limit)
		return 0;
	if (!symbol_memory_resize(&split->bytes, split->bytes + size, MEMORY_FOR_DWARF)) {
		split->lacks_memory = true;
		return 0;
	}
	split->bytes_left -= size;
	if (dwo_file_read(&sections, file, split->buffers, size))
		dwo_file_foreach_unit(&sections, take_unit, split);
	return size;
}

void split_dwarf_add(struct split_dwarf *split, struct elf_file *file)
{
	char *inode = g_strdup_printf("%ju %ju", (uintmax_t)file->status.st_dev,
				      (uintmax_t)file->status.st_ino);
	size_t missing = split->missing, buffers = split->buffers->len;
	uint64_t size = g_hash_table_add(split->tried, inode) ? read_units(split, file) : 0;

	if (split->missing == missing) {
		g_ptr_array_set_size(split->buffers, (int)buffers);
		symbol_memory_resize(&split->bytes, split->bytes - size, MEMORY_FOR_DWARF);
	}
	elf_file_close(file);
}

static void open_unit(struct split_dwarf *split, struct split_unit *unit)
{
	unit->file = dwarf_file_of(unit->sections.of, NULL);
	/* The first two are the binary's and its shared file's. */
	unit->file->first_key = (2 + split->opened++) * DWARF_BYTES_MAX;
	dwarf_file_for_each_unit(full, unit->file) {
		if (!unit->full && full->split_id == unit->skeleton->split_id) {
			full->skeleton = unit->skeleton;
			unit->full = full;
		}
	}
}

struct dwarf_unit *split_dwarf_unit(struct split_dwarf *split, struct dwarf_unit *skeleton)
{
	struct split_unit *unit =
		split ? g_hash_table_lookup(split->by_id, &skeleton->split_id) : NULL;

	if (!unit)
		return skeleton;
	if (unit->found && !unit->file)
		open_unit(split, unit);
	/* Two objects from one source can have the same id, but not the same addresses. */
	return unit->skeleton == skeleton ? unit->full : NULL;
}
