/*
 * HotSpot's code has no CFI, and its frame sizes hold only at calls. A frame map tells where the
 * caller's registers are at every instruction. Workers make it from the code; it never changes.
 */
#pragma once

#include <glib.h>

#include "symbols/core/arch.h"
#include "symbols/unwind/code_scan.h"

/* A register plus an offset, or the word at that sum. */
struct frame_place {
	uint8_t base;
	bool loaded;
	int32_t offset;
};

enum frame_state {
	FRAME_UNKNOWN,
	FRAME_PLAIN,
	FRAME_ENTERING,	   /* the interpreter builds a frame, and a register has the method */
	FRAME_INTERPRETED, /* its frame is whole */
	FRAME_LEFT,	   /* it has taken the frame down */
};

struct frame_rule {
	enum frame_state state;
	struct frame_place sp, pc, fp; /* the caller's */
};

/* Offsets count from the start of the code. */
struct frame_layout {
	uint32_t size;	  /* of a whole frame in bytes, with the return address */
	int64_t complete; /* where the prologue ends, or -1 */
	int64_t entries[2];
	bool is_method; /* code that no jump leads to runs in a whole frame */
	bool keeps_fp;
};

struct frame_map;
struct hotspot_codelet;

/* Free them with g_free(). */
struct frame_map *frame_map_of_code(struct scanned_code code, const struct frame_layout *layout);
struct frame_map *frame_map_of_interpreter(struct scanned_code code,
					   const struct hotspot_codelet *codelets, size_t count);

size_t frame_map_bytes(const struct frame_map *map);
const struct frame_rule *frame_map_rule(const struct frame_map *map, uint64_t pc);
bool frame_map_follows_call(const struct frame_map *map, uint64_t pc);

/* Where the first jump through a register or memory ends, or 0. */
uint64_t frame_map_first_exit(const struct frame_map *map);

/* For a blob of many routines, whose starts are not known. */
struct frame_rule frame_rule_scan(struct scanned_code code, uint64_t pc, bool after_call);

#define PLACE_IN(base, offset) ((struct frame_place){ base, false, offset })
#define PLACE_AT(base, offset) ((struct frame_place){ base, true, offset })

/* A frame that ends at `base` plus `size`, with the saved FP and the return address at its top. */
static inline struct frame_rule frame_rule_whole(uint8_t base, int32_t size)
{
	return (struct frame_rule){ FRAME_PLAIN, PLACE_IN(base, size), PLACE_AT(base, size - 8),
				    PLACE_AT(base, size - 16) };
}

/* Right after a call. */
static inline struct frame_rule frame_rule_none(void)
{
	return (struct frame_rule){ FRAME_PLAIN, PLACE_IN(ARCH_SP, ARCH_HAS_LINK_REGISTER ? 0 : 8),
				    ARCH_HAS_LINK_REGISTER ? PLACE_IN(ARCH_RETURN, 0)
							   : PLACE_AT(ARCH_SP, 0),
				    PLACE_IN(ARCH_FP, 0) };
}
