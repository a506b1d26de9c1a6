/*
 * The DWARF sections of one file, and the list of its units. ktop reads DWARF itself where it needs
 * only functions and lines, because libdw wants every section whole in memory, and is too slow to
 * search them all. One thread at a time.
 */
#pragma once

#include "symbols/core/line_status.h"
#include "symbols/dwarf/form.h"
#include "symbols/elf/section_reader.h"

enum dwarf_section {
	DWARF_INFO,
	DWARF_ABBREV,
	DWARF_LINE,
	DWARF_STR,
	DWARF_LINE_STR,
	DWARF_STR_OFFSETS,
	DWARF_ADDR,
	DWARF_RANGES,
	DWARF_RNGLISTS,
	DWARF_CU_INDEX, /* of a package of split units */
	DWARF_SECTION_COUNT,
};

/* A file's DWARF may inflate to this at most. */
#define DWARF_BYTES_MAX (UINT64_C(64) << 30)

#define NO_LINE_PROGRAM UINT64_MAX

struct dwarf_unit {
	uint64_t start; /* these three are offsets in .debug_info */
	uint64_t end;
	uint64_t root;
	struct dwarf_file *file;
	struct dwarf_unit *skeleton; /* of a split unit; any other is its own */
	struct encoding encoding;
	uint64_t abbreviations;
	uint64_t split_id; /* what a skeleton and its split unit share, or 0 */

	/* From the root DIE. */
	unsigned int language;
	uint64_t line_program;
	uint64_t base_address;
	uint64_t addr_base;
	uint64_t str_offsets_base;
	uint64_t rnglists_base;
	uint64_t split_ranges_base;
	struct value name;
	struct value folder;
	struct value split_name;
};

struct dwarf_file {
	struct section_reader sections[DWARF_SECTION_COUNT];
	struct elf_file *elf;	   /* open as long as a section is not loaded */
	struct dwarf_file *shared; /* what dwz moved out, or NULL; it is freed with this */
	uint64_t first_key;	   /* see die_key() */
	GArray *units;		   /* struct dwarf_unit */
	GArray *unit_spans;	   /* struct die_span, with the index of a unit */
	struct abbreviation_cache *abbreviations;
};

/* The kind of a section such as .debug_info or .zdebug_info with this suffix; else the count. */
enum dwarf_section dwarf_section_kind(const char *name, const char *suffix);

/* LINE_FOUND unless the DWARF links to a file other than `shared`, which may be NULL. */
enum line_status dwarf_check_links(const struct elf_file *elf, const struct elf_file *shared);

/*
 * Small DWARF is loaded whole. For large DWARF, a clone of the file stays open. `shared` may be
 * NULL. `held` grows by what it needs; see symbol_memory.h. Returns NULL and sets `reason` if the
 * DWARF cannot be used.
 */
struct dwarf_file *dwarf_file_open(const struct elf_file *elf, const struct elf_file *shared,
				   uint64_t *held, enum line_status *reason);

/* For sections that stay the caller's. Takes over `shared`, which may be NULL. */
struct dwarf_file *dwarf_file_of(const struct cursor sections[DWARF_SECTION_COUNT],
				 struct dwarf_file *shared);
void dwarf_file_free(struct dwarf_file *file);

/* Whether it or the shared file is still open. */
bool dwarf_file_holds_file(const struct dwarf_file *file);

/*
 * Loads the rest and closes both files. `held` grows by that. Unless LINE_FOUND is returned, the
 * rest can no longer be read.
 */
enum line_status dwarf_file_detach(struct dwarf_file *file, uint64_t *held);

/* The unit whose code is at an address, or NULL. */
struct dwarf_unit *dwarf_file_unit_at(const struct dwarf_file *file, uint64_t address);

/* These three include the shared file. */
uint64_t dwarf_file_size(const struct dwarf_file *file);
uint64_t dwarf_file_memory(const struct dwarf_file *file);
bool dwarf_file_has_failed(const struct dwarf_file *file);

/* The unit after `unit`, or with NULL the first; NULL after the last. */
struct dwarf_unit *dwarf_file_next_unit(const struct dwarf_file *file, struct dwarf_unit *unit);

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares `unit` */
#define dwarf_file_for_each_unit(unit, file) \
	for (struct dwarf_unit *unit = NULL; ((unit) = dwarf_file_next_unit(file, unit));)
/* NOLINTEND(bugprone-macro-parentheses) */
