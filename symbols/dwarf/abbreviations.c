#include "symbols/dwarf/abbreviations.h"

#include <dwarf.h>

/* dwz's tables, which many units share, reach a tenth of this. */
#define TABLE_BYTES_MAX (1 << 20)
#define DECLARATION_BYTES_MAX 1024
#define CACHE_BYTES_MAX (4 << 20)

struct abbreviation_cache {
	GHashTable *tables;
	uint64_t bytes;
};

struct abbreviation_cache *abbreviation_cache_new(void)
{
	struct abbreviation_cache *cache = g_new0(struct abbreviation_cache, 1);

	cache->tables =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)abbreviation_table_unref);
	return cache;
}

void abbreviation_cache_free(struct abbreviation_cache *cache)
{
	g_hash_table_unref(cache->tables);
	g_free(cache);
}

uint64_t abbreviation_cache_memory(const struct abbreviation_cache *cache)
{
	return cache->bytes;
}

static enum attribute attribute_of(uint64_t name)
{
	static const struct {
		uint16_t name;
		uint8_t attribute;
	} known[] = {
		{ DW_AT_name, AT_NAME },
		{ DW_AT_sibling, AT_SIBLING },
		{ DW_AT_decl_file, AT_DECL_FILE },
		{ DW_AT_decl_line, AT_DECL_LINE },
		{ DW_AT_linkage_name, AT_LINKAGE_NAME },
		{ DW_AT_MIPS_linkage_name, AT_LINKAGE_NAME },
		{ DW_AT_low_pc, AT_LOW_PC },
		{ DW_AT_high_pc, AT_HIGH_PC },
		{ DW_AT_entry_pc, AT_ENTRY_PC },
		{ DW_AT_ranges, AT_RANGES },
		{ DW_AT_abstract_origin, AT_ABSTRACT_ORIGIN },
		{ DW_AT_specification, AT_SPECIFICATION },
		{ DW_AT_declaration, AT_DECLARATION },
		{ DW_AT_external, AT_EXTERNAL },
		{ DW_AT_location, AT_LOCATION },
		{ DW_AT_call_file, AT_CALL_FILE },
		{ DW_AT_call_line, AT_CALL_LINE },
		{ DW_AT_language, AT_LANGUAGE },
		{ DW_AT_stmt_list, AT_STMT_LIST },
		{ DW_AT_comp_dir, AT_COMP_DIR },
		{ DW_AT_addr_base, AT_ADDR_BASE },
		{ DW_AT_GNU_addr_base, AT_ADDR_BASE },
		{ DW_AT_str_offsets_base, AT_STR_OFFSETS_BASE },
		{ DW_AT_rnglists_base, AT_RNGLISTS_BASE },
		{ DW_AT_GNU_ranges_base, AT_RANGES_BASE },
		{ DW_AT_dwo_name, AT_DWO_NAME },
		{ DW_AT_GNU_dwo_name, AT_DWO_NAME },
		{ DW_AT_GNU_dwo_id, AT_DWO_ID },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(known); i++)
		if (known[i].name == name)
			return known[i].attribute;
	return AT_OTHER;
}

/* Most DIEs are parameters, members and the like, of which nothing is read. */
static bool is_read(uint64_t tag)
{
	switch (tag) {
	case DW_TAG_compile_unit:
	case DW_TAG_partial_unit:
	case DW_TAG_skeleton_unit:
	case DW_TAG_namespace:
	case DW_TAG_class_type:
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
	case DW_TAG_subprogram:
	case DW_TAG_inlined_subroutine:
	case DW_TAG_variable:
		return true;
	default:
		return false;
	}
}

/* False at the end of the table. */
static bool add_entry(struct abbreviation_table *table, struct cursor *cursor,
		      struct encoding encoding)
{
	struct abbreviation entry = { .code = cursor_leb128(cursor, false),
				      .first_step = table->steps->len };
	uint64_t tag = cursor_leb128(cursor, false);
	bool wanted = is_read(tag);

	entry.tag = MIN(tag, UINT16_MAX);
	entry.has_children = cursor_unsigned(cursor, 1);
	while (entry.code && !cursor->failed) {
		uint64_t name = cursor_leb128(cursor, false), form = cursor_leb128(cursor, false);
		struct attribute_step step = { .skip = entry.skip, .form = MIN(form, UINT16_MAX) };

		if (!name && !form)
			break;
		if (form == DW_FORM_implicit_const)
			step.constant = cursor_leb128(cursor, true);
		step.size = form_size(step.form, encoding);
		step.attribute = wanted || name == DW_AT_sibling ? attribute_of(name) : AT_OTHER;
		if (step.attribute == AT_OTHER && step.size != FORM_SIZE_VARIES) {
			entry.skip += step.size;
			continue;
		}
		g_array_append_val(table->steps, step);
		entry.attributes |= 1u << step.attribute;
		entry.steps++;
		entry.skip = 0;
	}
	if (!entry.code || !entry.tag || cursor->failed)
		return false;
	if (entry.code < 0x80 && !wanted && !entry.has_children && !entry.steps &&
	    entry.skip < UINT8_MAX)
		table->leaf_sizes[entry.code] = 1 + entry.skip;
	g_array_append_val(table->entries, entry);
	return true;
}

static struct abbreviation_table *table_read(struct section_reader *section, uint64_t offset,
					     struct encoding encoding)
{
	struct abbreviation_table *table = g_rc_box_new0(struct abbreviation_table);
	const struct abbreviation *entries;
	struct cursor cursor;

	table->entries = g_array_new(false, false, sizeof(struct abbreviation));
	table->steps = g_array_new(false, false, sizeof(struct attribute_step));
	for (uint64_t done = 0; done < TABLE_BYTES_MAX; done += cursor.at) {
		cursor = section_reader_at(section, offset + done, DECLARATION_BYTES_MAX);
		cursor.size = MIN(cursor.size, DECLARATION_BYTES_MAX);
		if (!add_entry(table, &cursor, encoding))
			break;
	}
	entries = (const struct abbreviation *)table->entries->data;
	for (size_t i = 1; i < table->entries->len; i++) {
		if (entries[i - 1].code > entries[i].code) {
			g_array_sort(table->entries, compare_u64);
			break;
		}
	}
	return table;
}

static void table_clear(void *pointer)
{
	struct abbreviation_table *table = pointer;

	g_array_unref(table->entries);
	g_array_unref(table->steps);
}

void abbreviation_table_unref(struct abbreviation_table *table)
{
	g_rc_box_release_full(table, table_clear);
}

struct abbreviation_table *abbreviation_cache_get(struct abbreviation_cache *cache,
						  struct section_reader *section, uint64_t offset,
						  struct encoding encoding)
{
	void *key = GSIZE_TO_POINTER(MIN(offset, section->size) << 16 | encoding.version << 8 |
				     encoding.address_size << 4 | encoding.offset_size);
	struct abbreviation_table *table = g_hash_table_lookup(cache->tables, key);

	if (table)
		return g_rc_box_acquire(table);
	if (cache->bytes > CACHE_BYTES_MAX) {
		g_hash_table_remove_all(cache->tables);
		cache->bytes = 0;
	}
	table = table_read(section, MIN(offset, section->size), encoding);
	g_hash_table_insert(cache->tables, key, table);
	cache->bytes += sizeof(*table) + table->entries->len * sizeof(struct abbreviation) +
			table->steps->len * sizeof(struct attribute_step);
	return g_rc_box_acquire(table);
}
