/* Cuts the text of folded stacks into lines, and takes the counts off their ends. Any thread. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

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

/*
 * A text that can be read twice: in memory, or the bytes from `start` to `end` of a regular file.
 */
struct folded_text {
	struct span memory;
	int fd; /* used if `memory.at` is NULL */
	off_t start;
	off_t end;
};

struct folded_lines {
	struct folded_text unread;
	GByteArray *buffer; /* of a file: whole lines, which are `unread.memory`, and the rest */
	size_t whole;	    /* the length of those lines */
	bool is_binary;	    /* the file has a NUL, and its lines end there */
	int error;	    /* likewise an errno, or 0 */
	struct span piece;  /* of the text up to a LF, in which a CR may end further lines */
	size_t number;	    /* of the last line, from 1 on */
};

struct span span_take_until(struct span *text, char separator);

/* Starts anew. `lines` is zeroed at first. */
void folded_lines_begin(struct folded_lines *lines, const struct folded_text *text);
void folded_lines_clear(struct folded_lines *lines);

/*
 * Skips blank lines and comments. The line keeps its leading blanks, and is valid until the next
 * call. False at the end.
 */
bool folded_next_line(struct folded_lines *lines, struct span *line);

/* Takes a count and the blanks before it off the line's end, or returns false. */
bool folded_take_count(struct span *line, struct folded_count *count);
