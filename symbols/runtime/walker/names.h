/*
 * For walkers that copy a function's names at the sample, because its code may be freed a moment
 * later. The text of such a frame is three strings: the file, the class or package, and the name.
 * Neighbouring frames often share the first two, which are then read only once.
 */
#pragma once

#include "symbols/runtime/walker/walk.h"

enum walk_name {
	WALK_FILE,
	WALK_SCOPE,
	WALK_FUNCTION,
	WALK_NAMES
};

#define WALK_NAME_SIZE (WALKER_MAX_TEXT / WALK_NAMES)
#define WALK_SHORT_NAME 32
#define WALK_NAME_WINDOW (WALK_WINDOWS - 1)

/* Returns the size with the NUL, which is WALK_NAME_SIZE if the string may be cut, or an error. */
WALK_INLINE long walk_read_name(struct walk *walk, char *to, uint64_t address)
{
#ifdef __bpf__
	return walk_charge(walk,
			   bpf_probe_read_user_str(to, WALK_NAME_SIZE, (const void *)address));
#else
	for (long size = 0; size < WALK_NAME_SIZE; size++) {
		if (!process_memory_read(walk->memory, address + size, to + size, 1))
			return walk_charge(walk, -1);
		if (!to[size])
			return walk_charge(walk, size + 1);
	}
	return walk_charge(walk, WALK_NAME_SIZE);
#endif
}

/* BPF has only x86-64 and arm64 to serve, and would take memcpy() a byte at a time. */
WALK_INLINE void walk_put_unaligned(char *to, uint64_t word)
{
#ifdef __bpf__
	*(volatile uint64_t *)to = word;
#else
	__builtin_memcpy(to, &word, sizeof(word));
#endif
}

/* The names of functions are mostly short, and stored together. Returns 0 for any other. */
WALK_INLINE long walk_read_short_name(struct walk *walk, char *to, uint64_t address)
{
	const uint64_t ones = 0x0101010101010101;

	if (address % sizeof(uint64_t) ||
	    !walk_load_near(walk, WALK_NAME_WINDOW, address, WALK_SHORT_NAME))
		return 0;
	for (long at = 0; at < WALK_SHORT_NAME; at += sizeof(uint64_t)) {
		uint64_t word = walk_field_u64(walk, at), nuls = (word - ones) & ~word & ones << 7;

		walk_put_unaligned(to + at, word);
		/* The product adds up a 1 for each byte up to the first NUL. */
		if (nuls)
			return at + (((nuls ^ (nuls - 1)) & ones) * ones >> 56);
	}
	return 0;
}

/* The strings that are still in walk->text, from the frame before. */
struct walk_names {
	uint64_t owner[WALK_FUNCTION]; /* what each was read from */
	uint16_t end[WALK_FUNCTION];   /* 0 if it is not there */
};

/* Takes over the last frame's string, if it came from the same place. */
WALK_INLINE bool walk_keep_name(struct walk *walk, struct walk_names *names, enum walk_name which,
				uint64_t owner)
{
	if (names->end[which] && names->owner[which] == owner) {
		walk->frame.text_size = names->end[which];
		return true;
	}
	names->owner[which] = owner;
	names->end[which] = names->end[WALK_SCOPE] = 0;
	return false;
}

/*
 * Adds the string at `address`, or an empty one for 0. A file whose name is too long is left out,
 * since the function matters more. False if the string cannot be read, or does not fit.
 */
WALK_INLINE bool walk_add_name(struct walk *walk, struct walk_names *names, enum walk_name which,
			       uint64_t address)
{
	uint64_t used = walk->frame.text_size;
	long size = !address;

	WALK_OPAQUE(used);
	if (used > WALKER_MAX_TEXT - WALK_NAME_SIZE)
		return false;
	if (!size && which == WALK_FUNCTION)
		size = walk_read_short_name(walk, walk->text + used, address);
	if (!size)
		size = walk_read_name(walk, walk->text + used, address);
	if (size <= 0 || (size == WALK_NAME_SIZE && which != WALK_FILE))
		return false;
	if (!address || size == WALK_NAME_SIZE) {
		walk->text[used] = '\0';
		size = 1;
	}
	walk->frame.text_size = used + size;
	if (which != WALK_FUNCTION)
		names->end[which] = used + size;
	return true;
}

/* Splits a frame's text. False unless it is exactly those three strings. */
static inline bool walker_frame_names(const struct walker_frame *frame,
				      const char *names[WALK_NAMES])
{
	const char *text = walker_frame_text(frame), *end = text + frame->text_size;

	for (int i = 0; i < WALK_NAMES; i++) {
		names[i] = text;
		text = __builtin_memchr(text, '\0', end - text);
		if (!text)
			return false;
		text++;
	}
	return text == end;
}
