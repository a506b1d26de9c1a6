/* A visit is the user's stay in one function: its lines, and the place in them. Display thread. */
#pragma once

#include "display/screen/caret.h"
#include "display/words/listing.h"

/* A place that outlasts the lines. The part is only ever compared. */
struct mark {
	const struct code_part *part;
	enum listing_kind kind;
	uint32_t index;
	uint32_t insn; /* for when a source line is hidden */
	int row;       /* below the top of the page */
};

struct visit {
	struct annotation *annotation;
	GArray *lines; /* struct listing_line */
	unsigned int version;
	GArray *arrows; /* NULL until they are laid */
	int lanes;
	struct caret cursor;
	struct mark mark;
	GArray *jumps; /* the marks that were left by following one */
	bool placed;   /* if not, the cursor waits for the instructions */
	uint64_t entry;
};

/* Takes over the annotation. The cursor starts at `entry`, or with 0 at the hottest line. */
struct visit *visit_new(struct annotation *annotation, uint64_t entry);
void visit_free(void *pointer);

/* Catches up with the annotation. After anything has changed that, it must come before any use. */
void visit_refresh(struct visit *visit, const struct listing_looks *looks);
void visit_lay_out(struct visit *visit, const struct listing_looks *looks);

/* Before drawing, with the number of lines in sight. */
void visit_fit(struct visit *visit, int page);

/* NULL if there is none. */
const struct listing_line *visit_line(const struct visit *visit);

/* Call it after moving the cursor. */
void visit_stay(struct visit *visit);

/* 0: to the hottest line. 1: to the next one by heat. -1: to the previous. False if none is hot. */
bool visit_go_hot(struct visit *visit, const struct listing_looks *looks, int direction);

/* These return false if there is no jump to follow, or to come back from. */
bool visit_follow_jump(struct visit *visit);
bool visit_come_back(struct visit *visit);

/* `wanted` is case-folded. */
bool visit_line_matches(const struct listing_line *line, const struct listing_looks *looks,
			const char *wanted);

/* To the first match, from `skip` lines below the cursor and round. False if there is none. */
bool visit_search(struct visit *visit, const struct listing_looks *looks, const char *wanted,
		  int skip);
