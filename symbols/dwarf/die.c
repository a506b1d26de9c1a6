#include "symbols/dwarf/die.h"

#include "config/base/compare.h"

#define REFERENCES_MAX 16
#define DIE_BYTES_USUAL 64
#define DIE_BYTES_MAX (16 << 20)

/* cursor_unsigned() would call memcpy(), since the size is not a constant. */
static inline uint64_t read_fixed(struct cursor *cursor, unsigned int size)
{
	uint64_t value;

	if (cursor->at + sizeof(value) > cursor->size)
		return cursor_unsigned(cursor, size);
	memcpy(&value, cursor->bytes + cursor->at, sizeof(value));
	cursor->at += size;
	return size < sizeof(value) ? value & ~(UINT64_MAX << 8 * size) : value;
}

/* Reads a DIE, or with a tag of 0 the end of a list of children. False if it is damaged or cut. */
static inline __attribute__((always_inline)) bool decode(struct die_walk *walk,
							 struct cursor *cursor, bool *has_children)
{
	uint64_t code = cursor->size && cursor->bytes[0] < 0x80 ? cursor->bytes[cursor->at++]
								: cursor_leb128(cursor, false);
	const struct attribute_step *steps = (const void *)walk->table->steps->data;
	const struct abbreviation *entry;
	struct die *die = &walk->die;

	die->tag = 0;
	if (!code || !(entry = abbreviation_find(walk->table, code)))
		return !code && !cursor->failed;
	die->tag = entry->tag;
	die->attributes = entry->attributes;
	*has_children = entry->has_children;
	for (uint32_t i = 0; i < entry->steps; i++) {
		const struct attribute_step *step = &steps[entry->first_step + i];
		struct value value = { step->constant, step->form };

		cursor->at += step->skip;
		if (step->size != FORM_SIZE_VARIES) {
			value.number |= read_fixed(cursor, step->size);
		} else {
			struct cursor rest = *cursor;

			value = form_read(&rest, walk->next, step->form, die->unit->encoding);
			*cursor = rest;
		}
		die->numbers[step->attribute] = value.number;
		die->forms[step->attribute] = value.form;
	}
	cursor->at += entry->skip;
	return !cursor->failed && cursor->at <= cursor->size;
}

/* Most DIEs are such. */
static inline void skip_leaves(struct die_walk *walk)
{
	struct cursor rest =
		section_reader_at(&walk->die.unit->file->sections[DWARF_INFO], walk->next, 1);
	const uint8_t *sizes = walk->table->leaf_sizes;
	uint64_t at = 0;

	while (at < rest.size && sizes[rest.bytes[at]])
		at += sizes[rest.bytes[at]];
	walk->next += at;
}

static inline __attribute__((always_inline)) bool read_entry(struct die_walk *walk,
							     bool *has_children)
{
	struct dwarf_unit *unit = walk->die.unit;
	uint64_t left;

	if (walk->next_depth)
		skip_leaves(walk);
	left = MIN(unit->end - walk->next, DIE_BYTES_MAX);
	for (uint64_t size = DIE_BYTES_USUAL; walk->next < unit->end; size *= 8) {
		struct cursor cursor =
			section_reader_at(&unit->file->sections[DWARF_INFO], walk->next, size);

		cursor.size = MIN(cursor.size, left);
		if (decode(walk, &cursor, has_children)) {
			walk->die.offset = walk->next;
			walk->next += cursor.at;
			return true;
		}
		if (cursor.size == left || cursor.size < size || !walk->die.tag)
			break;
	}
	return false;
}

void die_walk_begin(struct die_walk *walk, struct dwarf_unit *unit, uint64_t offset)
{
	struct dwarf_file *file = unit->file;

	walk->die.unit = unit;
	walk->table = abbreviation_cache_get(file->abbreviations, &file->sections[DWARF_ABBREV],
					     unit->abbreviations, unit->encoding);
	walk->next = offset;
	walk->next_depth = 0;
	walk->ended = offset < unit->root;
}

void die_walk_end(struct die_walk *walk)
{
	abbreviation_table_unref(walk->table);
}

/* Reads on to the next DIE, or until the lists of children that are deeper than `floor` end. */
static inline bool advance(struct die_walk *walk, unsigned int floor)
{
	bool has_children = false;

	while (!walk->ended && read_entry(walk, &has_children)) {
		if (walk->die.tag) {
			walk->die.depth = walk->next_depth;
			walk->next_depth += has_children;
			walk->ended = !walk->next_depth;
			return true;
		}
		if (!walk->next_depth || !--walk->next_depth)
			break;
		if (walk->next_depth == floor)
			return false;
	}
	walk->ended = true;
	return false;
}

bool die_walk_next(struct die_walk *walk)
{
	return advance(walk, 0);
}

static bool is_local_reference(unsigned int form)
{
	return form == DW_FORM_ref4 || form == DW_FORM_ref1 || form == DW_FORM_ref2 ||
	       form == DW_FORM_ref8 || form == DW_FORM_ref_udata;
}

void die_walk_skip_children(struct die_walk *walk)
{
	struct value sibling = die_value(&walk->die, AT_SIBLING);
	uint64_t offset = walk->die.unit->start + sibling.number;
	unsigned int depth = walk->die.depth;

	if (walk->next_depth == depth)
		return;
	if (depth && is_local_reference(sibling.form) && offset > walk->next) {
		walk->next = offset;
		walk->next_depth = depth;
		return;
	}
	while (advance(walk, depth))
		;
}

bool die_read(struct die *die, struct dwarf_unit *unit, uint64_t offset)
{
	DIE_WALK(walk, unit, offset);

	if (!die_walk_next(&walk))
		return false;
	*die = walk.die;
	return true;
}

struct dwarf_unit *die_origin(const struct die *die, uint64_t *offset)
{
	struct value link = die_value(die, die_has(die, AT_ABSTRACT_ORIGIN) ? AT_ABSTRACT_ORIGIN
									    : AT_SPECIFICATION);
	struct dwarf_file *file = die->unit->file;

	*offset = link.number;
	if (is_local_reference(link.form)) {
		*offset += die->unit->start;
		return link.number < die->unit->end - die->unit->start ? die->unit : NULL;
	}
	if (link.form == DW_FORM_GNU_ref_alt || link.form == DW_FORM_ref_sup4 ||
	    link.form == DW_FORM_ref_sup8)
		file = file->shared;
	else if (link.form != DW_FORM_ref_addr)
		return NULL;
	return file ? ranges_find(file->units, *offset) : NULL;
}

/* `origin` may be `die`, and stays as it was if there is none. */
static bool follow(const struct die *die, struct die *origin)
{
	uint64_t offset;
	struct dwarf_unit *unit = die_origin(die, &offset);

	return unit && die_read(origin, unit, offset);
}

const struct die *die_integrate(const struct die *die, enum attribute attribute, struct die *room)
{
	for (int i = 0; !die_has(die, attribute); i++, die = room)
		if (i == REFERENCES_MAX || !follow(die, room))
			return NULL;
	return die;
}

const char *die_string(const struct die *die, enum attribute attribute)
{
	struct die room;

	die = die_integrate(die, attribute, &room);
	return die ? unit_string(die->unit, die_value(die, attribute)) : NULL;
}

uint64_t die_number(const struct die *die, enum attribute attribute)
{
	struct die room;

	die = die_integrate(die, attribute, &room);
	return die ? die->numbers[attribute] : 0;
}

struct die die_declaration(const struct die *die)
{
	struct die declaration = *die;

	for (int i = 0; i < REFERENCES_MAX && follow(&declaration, &declaration); i++)
		;
	return declaration;
}

struct section_reader *unit_find_string(const struct dwarf_unit *unit, struct value value,
					uint64_t *offset)
{
	struct dwarf_file *file = unit->file;
	unsigned int size = unit->encoding.offset_size;
	struct cursor entry;

	*offset = value.number;
	switch (value.form) {
	case DW_FORM_string:
		return &file->sections[DWARF_INFO];
	case DW_FORM_strp:
		return &file->sections[DWARF_STR];
	case DW_FORM_line_strp:
		return &file->sections[DWARF_LINE_STR];
	case DW_FORM_GNU_strp_alt:
	case DW_FORM_strp_sup:
		return file->shared ? &file->shared->sections[DWARF_STR] : NULL;
	case DW_FORM_strx:
	case DW_FORM_strx1 ... DW_FORM_strx4:
	case DW_FORM_GNU_str_index:
		entry = section_reader_at(&file->sections[DWARF_STR_OFFSETS],
					  unit->str_offsets_base + value.number * size, size);
		*offset = cursor_unsigned(&entry, size);
		return entry.failed ? NULL : &file->sections[DWARF_STR];
	default:
		return NULL;
	}
}

const char *unit_string(const struct dwarf_unit *unit, struct value value)
{
	uint64_t offset;
	struct section_reader *section = unit_find_string(unit, value, &offset);

	return section ? section_reader_string(section, offset) : NULL;
}
