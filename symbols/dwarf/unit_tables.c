#include "symbols/dwarf/unit_tables.h"

#include "symbols/core/symbol_memory.h"
#include "symbols/dwarf/die_ranges.h"
#include "symbols/dwarf/file_list.h"
#include "symbols/dwarf/line_table.h"

struct unit_tables {
	GHashTable *functions; /* these three by unit */
	GHashTable *lines;
	GHashTable *files;
	GHashTable *calls; /* by die_key() */
	uint64_t bytes;
	GHashTable *paths;
	uint64_t path_bytes;
};

static GHashTable *arrays_new(void)
{
	return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
}

struct unit_tables *unit_tables_new(void)
{
	struct unit_tables tables = {
		.functions = arrays_new(),
		.lines = arrays_new(),
		.files = arrays_new(),
		.calls =
			g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)inlined_calls_free),
		.paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
	};

	return g_memdup2(&tables, sizeof(tables));
}

void unit_tables_free(struct unit_tables *tables)
{
	g_hash_table_unref(tables->functions);
	g_hash_table_unref(tables->lines);
	g_hash_table_unref(tables->files);
	g_hash_table_unref(tables->calls);
	g_hash_table_unref(tables->paths);
	g_free(tables);
}

void unit_tables_drop(struct unit_tables *tables)
{
	g_hash_table_remove_all(tables->functions);
	g_hash_table_remove_all(tables->lines);
	g_hash_table_remove_all(tables->files);
	g_hash_table_remove_all(tables->calls);
	tables->bytes = 0;
}

uint64_t unit_tables_memory(const struct unit_tables *tables)
{
	return tables->bytes + tables->path_bytes;
}

static GArray *keep(struct unit_tables *tables, GHashTable *kind, const struct dwarf_unit *unit,
		    GArray *array)
{
	tables->bytes += (uint64_t)array->len * g_array_get_element_size(array) + HASH_ENTRY_BYTES;
	g_hash_table_insert(kind, (void *)unit, array);
	return array;
}

static GArray *read_functions(struct dwarf_unit *unit)
{
	uint64_t ranges_left = die_ranges_budget(dwarf_file_size(unit->skeleton->file) +
						 dwarf_file_size(unit->file));
	GArray *spans = g_array_new(false, false, sizeof(struct die_span));
	DIE_WALK(walk, unit, unit->root);

	while (die_walk_next(&walk)) {
		if (walk.die.tag == DW_TAG_subprogram && die_has_code(&walk.die))
			die_add_spans(&walk.die, spans, walk.die.offset, &ranges_left);
		else if (walk.die.tag == DW_TAG_inlined_subroutine ||
			 !die_may_enclose_code(&walk.die))
			die_walk_skip_children(&walk);
	}
	spans_sort(spans);
	return spans;
}

const GArray *unit_functions(struct unit_tables *tables, struct dwarf_unit *unit)
{
	return g_hash_table_lookup(tables->functions, unit)
		       ?: keep(tables, tables->functions, unit, read_functions(unit));
}

const GArray *unit_lines(struct unit_tables *tables, const struct dwarf_unit *unit)
{
	return g_hash_table_lookup(tables->lines, unit)
		       ?: keep(tables, tables->lines, unit,
			       line_table_read(line_program_bytes(unit)));
}

const struct inlined_calls *unit_inlined_calls(struct unit_tables *tables, struct dwarf_unit *unit,
					       uint64_t function)
{
	struct inlined_calls *calls = g_hash_table_lookup(tables->calls, die_key(unit, function));

	if (!calls) {
		calls = inlined_calls_read(unit, function);
		g_hash_table_insert(tables->calls, die_key(unit, function), calls);
		tables->bytes += inlined_calls_memory(calls) + 4 * HASH_ENTRY_BYTES;
	}
	return calls;
}

/* Takes over the path, which may be NULL. */
static const char *keep_path(struct unit_tables *tables, char *path)
{
	char *known = path ? g_hash_table_lookup(tables->paths, path) : NULL;

	if (known || !path) {
		g_free(path);
		return known;
	}
	tables->path_bytes += strlen(path) + HASH_ENTRY_BYTES;
	g_hash_table_add(tables->paths, path);
	return path;
}

/* A split unit's numbers mean the files of its skeleton. */
const char *unit_file_path(struct unit_tables *tables, const struct dwarf_unit *unit,
			   uint64_t number)
{
	const struct dwarf_unit *skeleton = unit->skeleton;
	GArray *files = g_hash_table_lookup(tables->files, skeleton)
				?: keep(tables, tables->files, skeleton, file_list_read(skeleton));
	struct listed_file *file;

	if (number >= files->len)
		return NULL;
	file = &g_array_index(files, struct listed_file, number);
	if (!file->path)
		file->path = keep_path(tables, listed_file_path(skeleton, file));
	return file->path;
}

const char *unit_declaring_file(struct unit_tables *tables, const struct die *function,
				struct dwarf_unit **unit)
{
	struct die room;
	const struct die *die = die_integrate(function, AT_DECL_FILE, &room);

	*unit = die ? die->unit : NULL;
	return die ? unit_file_path(tables, die->unit, die->numbers[AT_DECL_FILE]) : NULL;
}
