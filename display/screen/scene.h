/*
 * A scene is all that the screen knows: the question, its answers and the user's place in them.
 * Keys change it, views draw it, and it never sees a terminal. Display thread.
 */
#pragma once

#include "display/precedent.h"
#include "display/screen/caret.h"
#include "display/screen/grid.h"
#include "display/words/search.h"
#include "live/query/diagnostics.h"
#include "live/query/timeline.h"

struct scene;

/* The lines that a view may draw on. */
struct area {
	struct grid *grid;
	int top;
	int height;
};

/* Only `draw`, `move` and `back` are required. */
struct view {
	const char *title;
	const char *open_hint; /* what Enter does, unless that is to open */
	bool needs_stacks;
	bool compares;						   /* with a baseline */
	bool marks_matches;					   /* rather than hiding the rest */
	void (*ask)(struct scene *scene, struct history *history); /* for more than totals */
	void (*search)(struct scene *scene);			   /* scene->search has changed */
	void (*draw)(struct scene *scene, struct area area);
	void (*move)(struct scene *scene, enum motion motion);
	void (*open)(struct scene *scene);
	void (*back)(struct scene *scene);

	/* A click on that cell of the screen. True if it selected something. */
	bool (*point)(struct scene *scene, int x, int y);

	/* Lends the names of what is selected. False if nothing is. */
	bool (*selected)(const struct scene *scene, struct row *row);
};

/* The four that have a number. */
#define TAB_COUNT 4
extern const struct view *const scene_tabs[TAB_COUNT];
extern const struct view functions_view;
extern const struct view call_tree_view;
extern const struct view flame_view;
extern const struct view processes_view;

/* These show one function. */
extern const struct view calls_view;
extern const struct view annotate_view;

/* These cover a view for a moment. */
extern const struct view help_view;
extern const struct view missing_view;
extern const struct view details_view;
extern const struct view regroup_view;
extern const struct view save_view;

struct baseline {
	bool marked;
	struct query query; /* that `table` answers */
	struct table *table;
	char *zoom;	       /* as described then */
	struct digest *digest; /* of a recording, once a view has needed its stacks */
};

/* What the cover in front needs to remember. */
struct cover_state {
	struct caret cursor;
	int positions;
	struct row subject; /* held */
	bool must_save;
};

struct scene {
	struct settings *settings; /* a shallow copy, which keys change */
	const struct session_info *info;
	struct query query;
	struct totals totals;	   /* of the window */
	struct diagnostics *gaps;  /* likewise; NULL before the first scene_ask() */
	char *filter_miss;	   /* the filters that match nothing in it; or NULL */
	struct timeline *timeline; /* NULL before the first scene_follow() */
	uint64_t newest;	   /* where a live window ends */
	uint64_t window;	   /* its length */
	struct sort_order zoomed;  /* the keys in the query's zoom, oldest first */
	char *zoom_labels[SORT_KEY_COUNT];
	struct baseline baseline;
	const struct counterpart *counterparts; /* of --baseline, by event; or NULL */
	bool must_ask;				/* the question has changed */

	const struct view *view;
	const struct view *tab;	  /* the view, or the one that it was opened from */
	const struct view *cover; /* hides the view; or NULL */
	bool frozen;
	bool typing;
	GString *search;
	bool search_changed; /* and the view has yet to hear of it */
	char *notice;	     /* stands until the next key; or NULL */
	const char *remark;  /* of an outlet, while it is being drawn; or NULL */
	bool names_pending;
	bool target_ended;
	bool quit;

	struct functions *functions;
	struct call_tree *call_tree;
	struct flame *flame;
	struct processes *processes;
	struct calls *calls;
	struct annotate *annotate;
	struct cover_state covering;
	struct mouse *mouse;
};

struct scene *scene_new(const struct settings *settings, const struct session_info *info);
void scene_free(struct scene *scene);

/* Takes in that the history has grown. A live window must then be asked about. */
void scene_follow(struct scene *scene, const struct history *history, uint64_t newest);

/* Gets new answers. */
void scene_ask(struct scene *scene, struct history *history);

void scene_draw(struct scene *scene, struct grid *grid);

void scene_show(struct scene *scene, const struct view *view);

/* Puts the cover in front, or takes it away if it is there. */
void scene_toggle_cover(struct scene *scene, const struct view *cover);
void scene_uncover(struct scene *scene);

/* Esc, once a view has nothing of its own to undo: the search, then a zoom, then the view. */
void scene_back(struct scene *scene);

/* The view that gets the keys. */
const struct view *scene_front(const struct scene *scene);

/* Lends the names of what is selected in the view. False if nothing is. */
bool scene_selected(const struct scene *scene, struct row *row);

void scene_notify(struct scene *scene, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Makes `held` a copy of `row` that outlives its table. NULL only lets go. */
void scene_hold_row(struct row *held, const struct row *row);

enum style scene_percent_style(double percent);
enum style scene_share_style(const struct scene *scene, uint64_t weight);
enum style scene_code_style(enum code_kind kind);

/* What a view says in place of a list. */
void scene_say(struct area area, const char *text);

/* Says why a list is empty: the whole window is, a filter or the search is to blame, or
 * `otherwise`. */
void scene_explain(const struct scene *scene, struct area area, const char *otherwise);
