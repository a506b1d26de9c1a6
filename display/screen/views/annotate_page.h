/* A visit is the user's stay in one function: its lines, and the place in them. Display thread. */
#pragma once

#include "display/screen/widgets/list_cursor.h"
#include "display/text/annotate_listing.h"

/* A place that outlasts the lines. The part is only ever compared. */
struct mark {
	const struct code_part *part;
	enum listing_kind kind;
	uint32_t index;
	uint32_t insn; /* for when a source line is hidden */
	int row;       /* below the top of the page */
};

struct annotate_page {
	struct annotation *annotation;
	GArray *lines; /* struct listing_line */
	unsigned int version;
	GArray *arrows; /* NULL until they are laid */
	int lanes;
	struct list_cursor cursor;
	struct mark mark;
	GArray *jumps; /* the marks that were left by following one */
	bool placed;   /* if not, the cursor waits for the instructions */
	uint64_t entry;
};

/* Takes over the annotation. The cursor starts at `entry`, or with 0 at the hottest line. */
struct annotate_page *annotate_page_new(struct annotation *annotation, uint64_t entry);
void annotate_page_free(void *pointer);

/* Catches up with the annotation. After anything has changed that, it must come before any use. */
void annotate_page_refresh(struct annotate_page *view, const struct listing_options *options);
void annotate_page_lay_out(struct annotate_page *view, const struct listing_options *options);

/* Before drawing, with the number of lines in sight. */
void annotate_page_fit(struct annotate_page *view, int page);

/* NULL if there is none. */
const struct listing_line *annotate_page_line(const struct annotate_page *view);

/* Call it after moving the cursor. */
void annotate_page_remember_cursor(struct annotate_page *view);

/* 0: to the hottest line. 1: to the next one by heat. -1: to the previous. False if none is hot. */
bool annotate_page_go_hot(struct annotate_page *view, const struct listing_options *options,
			  int direction);

/* These return false if there is no jump to follow, or to come back from. */
bool annotate_page_follow_jump(struct annotate_page *view);
bool annotate_page_come_back(struct annotate_page *view);

/* `wanted` is case-folded. */
bool annotate_page_line_matches(const struct listing_line *line,
				const struct listing_options *options, const char *wanted);

/* To the first match, from `skip` lines below the cursor and round. False if there is none. */
bool annotate_page_search(struct annotate_page *view, const struct listing_options *options,
			  const char *wanted, int skip);
