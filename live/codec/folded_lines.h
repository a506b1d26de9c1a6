/* Cuts the text of folded stacks into lines, and takes the counts off their ends. Any thread. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* The unread part of a text. */
struct span {
	const char *at;
	const char *end;
};

struct folded_count {
	uint64_t whole;	       /* it stops just above PROFILE_SAMPLES_MAX */
	uint32_t billionths;   /* the fraction */
	unsigned int decimals; /* that the fraction needs */
};

struct folded_lines {
	struct span text;
	struct span piece; /* of the text up to a LF, in which a CR may end further lines */
	size_t number;	   /* of the last line, from 1 on */
};

struct span span_take_until(struct span *text, char separator);

/* Skips blank lines and comments. The line keeps its leading blanks. False at the end. */
bool folded_next_line(struct folded_lines *lines, struct span *line);

/* Takes a count and the blanks before it off the line's end, or returns false. */
bool folded_take_count(struct span *line, struct folded_count *count);
