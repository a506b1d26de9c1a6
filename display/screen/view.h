/*
 * A view draws one kind of query result, and owns whatever it remembers between two refreshes. An
 * overlay is a view that is shown in front of another for a moment. Display thread.
 */
#pragma once

#include "display/screen/terminal/cell_grid.h"
#include "display/screen/terminal/input.h"
#include "display/screen/widgets/list_cursor.h"
#include "live/query/query.h"

struct page_state;
struct ui_state;

/* The lines that a view may draw on. */
struct area {
	struct grid *grid;
	int top;
	int height;
};

/* The help, the hints and the man page are made from these. A list ends with an empty one. */
struct binding {
	int keys[3];
	const char *label; /* its first word stands in the hint */
	const char *help;
	void (*act)(struct ui_state *ui, int argument);
	const struct view_ops *overlay; /* the key opens and closes it; `act` may be NULL */
	bool (*applies)(const struct ui_state *ui); /* NULL: always */
	const char *hint;			    /* or NULL */
	int argument;
	bool always_hinted;   /* even on a narrow screen */
	bool needs_no_result; /* so a run of such keys costs one query */
};

/* Only `title`, `draw`, `move` and `back` are required. */
struct view_ops {
	const char *title;
	const char *open_hint;	    /* what Enter does, unless that is to open */
	const struct binding *keys; /* they win over the common keys */
	bool needs_stacks;
	bool ignores_names; /* its figures are right whatever names or callers are missing */
	bool needs_caller_diagnostics; /* they cost a walk of every stack */
	bool compares;		       /* with a baseline */
	bool marks_matches;	       /* of the search, rather than hiding the rest */
	bool shows_commands;	       /* so it can be grouped by thread or by process */
	bool redraws_on_load;	       /* it shows code or source that a worker thread reads */

	/* See ui_view_state(). init() gets zeroed memory, and clear() does not free it. */
	size_t state_size;
	void (*init)(void *state, const struct ui_state *ui);
	void (*clear)(void *state);

	/* ui->query has changed, or the history has grown: run the view's own queries. */
	void (*update)(struct ui_state *ui, struct history *history);
	void (*search)(struct ui_state *ui); /* ui->search has changed */
	/*
	 * For the timeline: changes the query's keys to those that the search looks at. True if it
	 * looks at callers too. Without this, the timeline ignores the search.
	 */
	bool (*searched_keys)(const struct ui_state *ui, struct sort_order *keys);
	void (*draw)(struct ui_state *ui, struct area area);
	void (*move)(struct ui_state *ui, enum motion motion);
	void (*open)(struct ui_state *ui); /* Enter */
	void (*back)(struct ui_state *ui); /* Esc */

	/* A click on that cell of the screen. True if it selected something. */
	bool (*point)(struct ui_state *ui, int x, int y);

	/* Lends the names of what is selected. False if nothing is. */
	bool (*selected)(const struct ui_state *ui, struct row *row);

	/* Has a saved page open on what the view shows. It starts at the selected function. */
	void (*set_page)(const struct ui_state *ui, struct page_state *page);

	/* For a view of one function: opens it on the row, whose names are only lent. */
	void (*show_row)(struct ui_state *ui, const struct row *row);
};

/* The views that have a tab: its number, the view, and the help for its key. */
#define FOR_EACH_TAB(X)                            \
	X(1, functions_view, "Show the functions") \
	X(2, tree_view, "Show the call tree")      \
	X(3, flame_view, "Show the flame graph")   \
	X(4, processes_view, "Show the processes") \
	X(5, why_view, "Show what is slowing it")

#define DECLARE_TAB(number, view, help) extern const struct view_ops view;
FOR_EACH_TAB(DECLARE_TAB)

/* The same, in order, up to a NULL. */
extern const struct view_ops *const ui_tabs[];

/* Views of one function. */
extern const struct view_ops calls_view, annotate_view;

/* Overlays. */
extern const struct view_ops row_latency_view;
extern const struct view_ops help_view, diagnostics_view, full_names_view, sort_menu_view,
	save_view;
