/* Reads a value in any of DWARF's forms. Any thread. */
#pragma once

#include "config/base/cursor.h"

#define FORM_SIZE_VARIES UINT8_MAX

struct encoding {
	uint8_t version;
	uint8_t address_size;
	uint8_t offset_size;
};

/* A constant, an offset or an index, as the form says. For an inline string, where it is. */
struct value {
	uint64_t number;
	unsigned int form; /* 0: there is no value */
};

/* The length at the start of a unit or a line program, which also tells the size of its offsets. */
uint64_t form_read_length(struct cursor *cursor, struct encoding *encoding);

unsigned int form_size(unsigned int form, struct encoding encoding);

/* `origin` is the offset in its section of the cursor's first byte. An unknown form fails it. */
struct value form_read(struct cursor *cursor, uint64_t origin, unsigned int form,
		       struct encoding encoding);
