/*
 * The state that all views share: the query, its totals, and which view is in front. Keys change
 * it and views draw it. It never sees a terminal. Display thread.
 */
#pragma once

#include "display/baseline.h"
#include "display/screen/view.h"
#include "display/text/search.h"
#include "display/why_stage.h"
#include "live/query/diagnostics.h"
#include "live/query/resource_table.h"
#include "live/query/timeline.h"

/* See compare_mode.h. */
struct compare_mode {
	bool marked;
	struct comparison *comparison; /* for the view's figures; NULL until the next update */
	char *warning;		       /* about the view's last join, or NULL */

	struct query query; /* that `table` and `tree` are the results of */
	char *zoom;	    /* its zoom, in words */
	struct table *table;
	struct stack_list *stacks; /* NULL until a view needs them */

	/* Only with --baseline. */
	struct table *names[SIDE_COUNT];
	bool outdated;
};

/* See waits_mode.h. */
struct waits_mode {
	bool shown;		  /* this is the ui_state of a wait session */
	bool toggled;		  /* the screen is to start that, or to end it */
	struct row row;		  /* whose task it is to start with */
	unsigned int first_zooms; /* how many it started with; Esc then goes back */
};

/* See why_mode.h. */
struct why_mode {
	char *plain;		     /* the worst finding of the cheap figures alone; or NULL */
	bool entered;		     /* the view of findings has just come to the front */
	bool wanted;		     /* the screen is to start the stage */
	struct why_stage stage;	     /* while stacks and waits are taken */
	struct why_answer *measured; /* by the last stage; or NULL */
};

struct ui_state {
	const struct settings *settings;
	struct report_options options; /* keys change them */
	const struct event_info *info;
	struct query query;
	struct totals totals;	   /* of the window */
	struct diagnostics *gaps;  /* likewise; NULL before the first ui_update() */
	char *filter_miss;	   /* the filters that match nothing in it; or NULL */
	struct timeline *timeline; /* NULL before the first ui_follow() */
	uint64_t newest;	   /* where a live window ends */
	uint64_t window;	   /* its length */
	struct sort_order zoomed;  /* the keys in the query's zoom, oldest first */
	char *zoom_labels[SORT_KEY_COUNT];
	struct compare_mode baseline;
	struct waits_mode waits;
	struct why_mode why;
	const struct baseline_event *baseline_events; /* of --baseline, by event; or NULL */
	struct resource_table *resources; /* of the window; NULL before the first ui_update() */
	bool must_update;		  /* the query has changed */
	bool by_key;			  /* a key has changed it last, and not the time */

	const struct view_ops *view;
	const struct view_ops *tab;	/* the view, or the one that it was opened from */
	const struct view_ops *overlay; /* hides the view; or NULL */
	bool frozen;
	bool typing;
	GString *search;
	bool search_changed;	     /* since the view's last search() */
	char *notice;		     /* stands until the next key; or NULL */
	const char *exporter_status; /* set only while drawing; may be NULL */
	unsigned int names_version;  /* of the qualifiers, at the last update */
	bool names_pending;
	bool target_ended;
	bool quit;

	GHashTable *view_states; /* by view */
	struct mouse *mouse;
};

struct ui_state *ui_new(const struct settings *settings, const struct event_info *info);
void ui_free(struct ui_state *ui);

/* It is made on first use. A view keeps it to the end, and an overlay until it is closed. */
void *ui_view_state(const struct ui_state *ui, const struct view_ops *view);

/* Call it when the history has grown. A live window then needs an update. */
void ui_follow(struct ui_state *ui, struct history *history, uint64_t newest);

/* Brings the query into line with the view, the window and the options. It runs no query. */
void ui_prepare(struct ui_state *ui, struct history *history);

/* Does that, runs the shared queries, and then the view's. */
void ui_update(struct ui_state *ui, struct history *history);

void ui_draw(struct ui_state *ui, struct grid *grid);

void ui_show(struct ui_state *ui, const struct view_ops *view);

/* Opens the overlay, or closes it if it is open. */
void ui_toggle_overlay(struct ui_state *ui, const struct view_ops *overlay);
void ui_close_overlay(struct ui_state *ui);

/* Esc, once a view has nothing of its own to undo: the search, then a zoom, then the view. */
void ui_back(struct ui_state *ui);

/* The view that gets the keys. */
const struct view_ops *ui_front(const struct ui_state *ui);

/* Lends the names of what is selected in the view. False if nothing is. */
bool ui_selected(const struct ui_state *ui, struct row *row);

void ui_notify(struct ui_state *ui, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Makes `held` a copy of `row` with its own references to the names. NULL only releases them. */
void ui_hold_row(struct row *held, const struct row *row);

/* Gives a script function's held name, which is of `*version`, the qualifier that it has now. */
void ui_update_name(struct history *history, const char **symbol, unsigned int *version);

enum style ui_percent_style(double percent);
enum style ui_share_style(const struct ui_state *ui, uint64_t weight);
enum style ui_code_style(enum frame_kind kind);

/* What a view says in place of a list. */
void ui_show_message(struct area area, const char *text);

/*
 * Tells why a list is empty: the window has no samples, or a filter or the search hides them. If
 * none of those applies, it shows `otherwise`.
 */
void ui_explain_empty(const struct ui_state *ui, struct area area, const char *otherwise);
