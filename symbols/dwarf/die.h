/* Reads DIEs, with the attributes of abbreviations.h. One thread at a time for each file. */
#pragma once

#include <dwarf.h>

#include "symbols/dwarf/abbreviations.h"
#include "symbols/dwarf/dwarf_file.h"

struct die {
	struct dwarf_unit *unit;
	uint64_t offset;
	unsigned int tag;
	unsigned int depth; /* below the start of its walk */
	uint32_t attributes;
	uint16_t forms[AT_OTHER + 1];
	uint64_t numbers[AT_OTHER + 1];
};

/* False if no DIE is there. */
bool die_read(struct die *die, struct dwarf_unit *unit, uint64_t offset);

/* A number that no other DIE of a program has. It is never 0. */
static inline void *die_key(const struct dwarf_unit *unit, uint64_t offset)
{
	return GSIZE_TO_POINTER(unit->file->first_key + offset);
}

static inline bool die_has(const struct die *die, enum attribute attribute)
{
	return die->attributes & 1u << attribute;
}

static inline struct value die_value(const struct die *die, enum attribute attribute)
{
	return die_has(die, attribute)
		       ? (struct value){ die->numbers[attribute], die->forms[attribute] }
		       : (struct value){};
}

static inline bool die_has_code(const struct die *die)
{
	return die_has(die, AT_LOW_PC) || die_has(die, AT_ENTRY_PC) || die_has(die, AT_RANGES);
}

/*
 * False if no function's code is described below it. That of a lambda or a local class is inside
 * its type, in a function that does not hold it.
 */
static inline bool die_may_enclose_code(const struct die *die)
{
	unsigned int language = die->unit->language;

	if (die->tag == DW_TAG_structure_type || die->tag == DW_TAG_union_type)
		return language != DW_LANG_C89 && language != DW_LANG_C99 &&
		       language != DW_LANG_C11;
	return die->tag != DW_TAG_subroutine_type && die->tag != DW_TAG_array_type &&
	       die->tag != DW_TAG_call_site && die->tag != DW_TAG_GNU_call_site &&
	       (die->tag != DW_TAG_enumeration_type || language == DW_LANG_Rust);
}

/* Where the DIE's abstract origin or specification is. NULL if it has neither. */
struct dwarf_unit *die_origin(const struct die *die, uint64_t *offset);

/* The first DIE that has the attribute: this one, or one that it refers back to; or NULL. */
const struct die *die_integrate(const struct die *die, enum attribute attribute, struct die *room);

/* Likewise. NULL if there is no such string, which otherwise lives with the file. */
const char *die_string(const struct die *die, enum attribute attribute);

/* Likewise. 0 if there is no such constant. */
uint64_t die_number(const struct die *die, enum attribute attribute);

/* The DIE that every copy of a function refers back to. */
struct die die_declaration(const struct die *die);

/* The section that a string is in, and its offset there; or NULL. */
struct section_reader *unit_find_string(const struct dwarf_unit *unit, struct value value,
					uint64_t *offset);
const char *unit_string(const struct dwarf_unit *unit, struct value value);

/* Goes through a DIE and what is below it, in order. It may pass over parameters and the like. */
struct die_walk {
	struct die die;
	struct abbreviation_table *table;
	uint64_t next;
	unsigned int next_depth;
	bool ended;
};

void die_walk_begin(struct die_walk *walk, struct dwarf_unit *unit, uint64_t offset);
void die_walk_end(struct die_walk *walk);
bool die_walk_next(struct die_walk *walk);
void die_walk_skip_children(struct die_walk *walk);

/* Declares a walk that is ended with its scope. */
#define DIE_WALK(walk, unit, offset)                                 \
	__attribute__((cleanup(die_walk_end))) struct die_walk walk; \
	die_walk_begin(&(walk), unit, offset)
