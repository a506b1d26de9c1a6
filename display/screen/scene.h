/*
 * A scene is all that the screen knows: the question, its answers and the user's place in them.
 * Keys change it, views draw it, and it never sees a terminal. Display thread.
 */
#pragma once

#include "display/columns.h"
#include "display/screen/cursor.h"
#include "display/screen/grid.h"
#include "live/gaps.h"
#include "live/timeline.h"

struct scene;

/* The lines that a view may draw on. */
struct area {
	struct grid *grid;
	int top;
	int height;
};

/* Only `draw` and `move` are required. */
struct view {
	const char *title;
	void (*ask)(struct scene *scene, struct history *history); /* for more than the table */
	void (*draw)(struct scene *scene, struct area area);
	void (*move)(struct scene *scene, enum motion motion);
	void (*open)(struct scene *scene);
	void (*back)(struct scene *scene);
};

extern const struct view functions_view;
extern const struct view calls_view;
extern const struct view call_tree_view;
extern const struct view flame_view;
extern const struct view help_view;
extern const struct view missing_view;

struct functions {
	struct columns columns;
	int widths[COLUMNS_MAX]; /* they only grow, so that the table holds still */
	unsigned int sorted_by;
	GPtrArray *rows; /* those of the table that are shown, in order */
	struct cursor cursor;
	bool following;	     /* if not, the cursor stays at the top */
	struct row followed; /* held */
};

struct calls {
	struct row subject; /* held */
	struct tree *callers;
	struct tree *callees;
	GArray *lines;
	struct cursor cursor;
};

struct missing {
	struct cursor cursor;
	int positions;
};

struct baseline {
	bool marked;
	uint64_t from;
	uint64_t to;
	int64_t wall_time; /* of its end */
};

struct scene {
	const struct settings *settings;
	const struct session_info *info;
	struct query query;
	struct table *table;	   /* there is one from the first scene_ask() on */
	struct gaps *gaps;	   /* of the same window */
	struct timeline *timeline; /* NULL before the first scene_follow() */
	uint64_t newest;	   /* where a live window ends */
	uint64_t window;	   /* its length */
	struct sort_order zoomed;  /* the keys in the query's zoom, oldest first */
	struct baseline baseline;
	bool must_ask; /* the question has changed */

	const struct view *view;
	const struct view *cover; /* a page that hides the view, or NULL */
	bool frozen;
	bool typing;
	GString *search;
	bool names_pending;
	bool target_ended;
	bool quit;

	struct functions functions;
	struct calls calls;
	struct call_tree *call_tree;
	struct flame *flame;
	struct missing missing;
	struct cursor help;
};

struct scene *scene_new(const struct settings *settings, const struct session_info *info);
void scene_free(struct scene *scene);

/* Takes in that the history has grown. A live window must then be asked about. */
void scene_follow(struct scene *scene, const struct history *history, uint64_t newest);

/* Gets new answers. */
void scene_ask(struct scene *scene, struct history *history);

void scene_draw(struct scene *scene, struct grid *grid);

/* The view that gets the keys. */
const struct view *scene_front(const struct scene *scene);

/* Makes `held` a copy of `row` that outlives its table. NULL only lets go. */
void scene_hold_row(struct row *held, const struct row *row);

/* `wanted` is case-folded. */
bool scene_name_matches(const char *name, const char *wanted);

enum style scene_share_style(const struct scene *scene, uint64_t weight);
enum style scene_code_style(enum code_kind kind);

/* What a view says in place of a list. */
void scene_say(struct area area, const char *text);

/* Says why a list is empty: that the whole window is, or `otherwise`. */
void scene_explain(const struct scene *scene, struct area area, const char *otherwise);
