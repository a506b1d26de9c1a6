#include "symbols/dwarf/form.h"

#include <dwarf.h>

uint64_t form_read_length(struct cursor *cursor, struct encoding *encoding)
{
	uint64_t length = cursor_unsigned(cursor, sizeof(uint32_t));

	encoding->offset_size = length == UINT32_MAX ? sizeof(uint64_t) : sizeof(uint32_t);
	return length == UINT32_MAX ? cursor_unsigned(cursor, sizeof(uint64_t)) : length;
}

unsigned int form_size(unsigned int form, struct encoding encoding)
{
	switch (form) {
	case DW_FORM_flag_present:
	case DW_FORM_implicit_const:
		return 0;
	case DW_FORM_data1:
	case DW_FORM_flag:
	case DW_FORM_ref1:
	case DW_FORM_strx1:
	case DW_FORM_addrx1:
		return 1;
	case DW_FORM_data2:
	case DW_FORM_ref2:
	case DW_FORM_strx2:
	case DW_FORM_addrx2:
		return 2;
	case DW_FORM_strx3:
	case DW_FORM_addrx3:
		return 3;
	case DW_FORM_data4:
	case DW_FORM_ref4:
	case DW_FORM_ref_sup4:
	case DW_FORM_strx4:
	case DW_FORM_addrx4:
		return 4;
	case DW_FORM_data8:
	case DW_FORM_ref8:
	case DW_FORM_ref_sig8:
	case DW_FORM_ref_sup8:
		return 8;
	case DW_FORM_addr:
		return encoding.address_size;
	case DW_FORM_ref_addr:
		return encoding.version == 2 ? encoding.address_size : encoding.offset_size;
	case DW_FORM_sec_offset:
	case DW_FORM_strp:
	case DW_FORM_line_strp:
	case DW_FORM_strp_sup:
	case DW_FORM_GNU_ref_alt:
	case DW_FORM_GNU_strp_alt:
		return encoding.offset_size;
	default:
		return FORM_SIZE_VARIES;
	}
}

static uint64_t skip_block(struct cursor *cursor, uint64_t size)
{
	cursor_take(cursor, size);
	return size;
}

static uint64_t read_number(struct cursor *cursor, uint64_t origin, unsigned int form,
			    struct encoding encoding)
{
	unsigned int size;

	switch (form) {
	case DW_FORM_string:
		origin += cursor->at;
		cursor_string(cursor);
		return origin;
	case DW_FORM_sdata:
		return cursor_leb128(cursor, true);
	case DW_FORM_udata:
	case DW_FORM_ref_udata:
	case DW_FORM_strx:
	case DW_FORM_addrx:
	case DW_FORM_loclistx:
	case DW_FORM_rnglistx:
	case DW_FORM_GNU_addr_index:
	case DW_FORM_GNU_str_index:
		return cursor_leb128(cursor, false);
	case DW_FORM_exprloc:
	case DW_FORM_block:
		return skip_block(cursor, cursor_leb128(cursor, false));
	case DW_FORM_block1:
		return skip_block(cursor, cursor_unsigned(cursor, 1));
	case DW_FORM_block2:
		return skip_block(cursor, cursor_unsigned(cursor, 2));
	case DW_FORM_block4:
		return skip_block(cursor, cursor_unsigned(cursor, 4));
	case DW_FORM_data16:
		return skip_block(cursor, 16);
	default:
		size = form_size(form, encoding);
		cursor->failed |= size > sizeof(uint64_t);
		return cursor->failed ? 0 : cursor_unsigned(cursor, size);
	}
}

struct value form_read(struct cursor *cursor, uint64_t origin, unsigned int form,
		       struct encoding encoding)
{
	if (form == DW_FORM_indirect)
		form = cursor_leb128(cursor, false);
	return (struct value){ read_number(cursor, origin, form, encoding), form };
}
