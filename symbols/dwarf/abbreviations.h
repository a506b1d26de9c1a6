/*
 * Compiles a unit's abbreviations to steps that read the few attributes which ktop uses, and skip
 * each run of others at once. One thread at a time.
 */
#pragma once

#include "config/base/compare.h"
#include "symbols/dwarf/form.h"
#include "symbols/elf/section_reader.h"

enum attribute {
	AT_SIBLING,
	AT_NAME,
	AT_LINKAGE_NAME,
	AT_LOW_PC,
	AT_HIGH_PC,
	AT_ENTRY_PC,
	AT_RANGES,
	AT_ABSTRACT_ORIGIN,
	AT_SPECIFICATION,
	AT_DECLARATION,
	AT_EXTERNAL,
	AT_LOCATION,
	AT_DECL_FILE,
	AT_DECL_LINE,
	AT_CALL_FILE,
	AT_CALL_LINE,
	AT_LANGUAGE,
	AT_STMT_LIST,
	AT_COMP_DIR,
	AT_ADDR_BASE,
	AT_STR_OFFSETS_BASE,
	AT_RNGLISTS_BASE,
	AT_RANGES_BASE,
	AT_DWO_NAME,
	AT_DWO_ID,
	AT_OTHER,
};

struct attribute_step {
	uint32_t skip;	   /* bytes before the value */
	uint32_t constant; /* of DW_FORM_implicit_const */
	uint16_t form;
	uint8_t size;
	uint8_t attribute;
};

struct abbreviation {
	uint64_t code;
	uint32_t first_step;
	uint32_t steps;
	uint32_t skip;	     /* bytes after the last step */
	uint32_t attributes; /* a bit for each that the steps read */
	uint16_t tag;
	bool has_children;
};

struct abbreviation_table {
	GArray *entries; /* struct abbreviation, by code */
	GArray *steps;
	/* By first byte, the size of a DIE that has nothing to read and no children; else 0. */
	uint8_t leaf_sizes[UINT8_MAX + 1];
};

struct abbreviation_cache *abbreviation_cache_new(void);
void abbreviation_cache_free(struct abbreviation_cache *cache);
uint64_t abbreviation_cache_memory(const struct abbreviation_cache *cache);

/* The table at an offset, up to any damage. Release it with abbreviation_table_unref(). */
struct abbreviation_table *abbreviation_cache_get(struct abbreviation_cache *cache,
						  struct section_reader *section, uint64_t offset,
						  struct encoding encoding);
void abbreviation_table_unref(struct abbreviation_table *table);

/* NULL if the table lacks the code. */
static inline const struct abbreviation *abbreviation_find(const struct abbreviation_table *table,
							   uint64_t code)
{
	const struct abbreviation *entries = (const struct abbreviation *)table->entries->data;
	size_t count = table->entries->len;

	/* Compilers count them from 1. */
	if (code - 1 < count && entries[code - 1].code == code)
		return &entries[code - 1];
	return count ? bsearch(&code, entries, count, sizeof(*entries), compare_u64) : NULL;
}
