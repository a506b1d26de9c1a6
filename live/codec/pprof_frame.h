/*
 * A spot is a frame as a profile tells it, apart from any epoch. It lives in a GBytes that holds
 * its names, so equal spots have equal bytes. Display thread.
 */
#pragma once

#include "live/history/symbol_cache.h"
#include "symbols/core/image.h"

/* No address of a spot reaches this. */
#define SPOT_ADDRESS_LIMIT (UINT64_C(1) << 40)

/* The names are interned GRefStrings. None of these structs has padding. */
struct spot_object {
	char *dso;
	char *path;	/* NULL unless it is a file */
	char *build_id; /* or NULL */
	struct segment segment;
	uint16_t kernel;
	uint16_t jit;
	uint16_t gap;	      /* enum name_status */
	uint16_t line_status; /* enum line_status */
};

struct spot_line {
	char *symbol;
	char *file; /* or NULL */
	uint64_t number;
};

struct spot {
	struct spot_object object;
	uint64_t address;  /* in the ELF file, or 0 */
	struct frame late; /* if it has a module, a later map may yet change the name */
	uint64_t line_count;
	struct spot_line lines[]; /* innermost first */
};

static inline const struct spot *spot_of(GBytes *bytes)
{
	return g_bytes_get_data(bytes, NULL);
}

/* `exact` keeps the address of a named frame, and leaves a JIT's frame to spot_name_late(). */
GBytes *spot_new(const struct frame *frame, const struct location *location, bool exact);
GBytes *spot_new_rare(void);

/* Each gives a new reference. */
GBytes *spot_without_address(GBytes *bytes);
GBytes *spot_name_late(GBytes *bytes, bool demangle);
