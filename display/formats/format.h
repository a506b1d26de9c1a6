/*
 * A format turns answers into the text of a report. It asks no questions and writes to no file,
 * so a test can hand it any table. Any thread.
 */
#pragma once

#include "display/text/comparison.h"
#include "display/text/omitted_rows.h"
#include "live/query/row_trees.h"

/* One interval, with only the rows that are to be printed. */
struct report {
	const struct settings *settings;
	const struct event_info *info;
	const struct totals *totals;
	const struct row *rows;
	size_t count;
	const struct row_trees *callers;     /* or NULL */
	const struct comparison *comparison; /* or NULL */
	struct omitted_rows omitted;	     /* by -E, -f and --percent-limit */
};

/* All stacks of a whole run, or of the screen's window. */
struct stack_report {
	const struct settings *settings;
	const struct event_info *info;
	struct call_tree *stacks;
	const char *filter;	       /* in words, or NULL */
	const char *search;	       /* what the screen looked for, or NULL */
	struct comparison *comparison; /* or NULL */
	struct call_tree *before;      /* the baseline's stacks, with a comparison */
};

/* A format prints either each interval or the whole run. */
struct format {
	void (*print_heading)(GString *out, const struct event_info *info); /* tops a file */
	void (*print_interval)(GString *out, const struct report *report);
	void (*print_run)(GString *out, const struct stack_report *report);
	bool shows_callers;
	bool shows_losses;  /* and the rows that are left out */
	bool names_threads; /* its stacks start with the thread's name, as other tools expect */
	bool nests;	    /* with --hierarchy it takes all rows, and applies the limits itself */
};

/*
 * Gives the report its rows, and counts those that are left out. Returns the rows, to be freed;
 * they borrow their names from the table.
 */
struct row *format_choose_rows(const struct format *format, const struct table *table,
			       struct report *report);

/* The query that a format which prints the whole run wants its stacks from. */
struct query format_stack_query(const struct format *format, const struct query *query);

/* A sort key's name in json and tsv: a tracepoint's field may have that of a figure. */
const char *format_key_name(const struct settings *settings, const char *key);

struct json_object;

/* The key must be new and outlive the object, which spares json-c a copy and a search. */
void json_add(struct json_object *object, const char *key, struct json_object *value);

/* What a report has before its rows. */
struct json_object *json_new_report(const struct report *report);

/* What a report has after them. */
void json_add_omitted(struct json_object *object, const struct report *report);

/* Takes over the object. */
void json_print_line(GString *out, struct json_object *object);

/* Of escaped text. By Unicode's rules and not the locale's, so a report is the same everywhere. */
size_t text_width(const char *text);

/* The line that opens a text report, without its newline. */
void text_print_summary(GString *out, const struct report *report);

/* The line that follows it with --baseline, likewise. */
void text_print_baseline(GString *out, const struct comparison *comparison);

/* The lines that end a text report that has left idle waits or rows out, with newlines. */
void text_print_omitted(GString *out, const struct omitted_rows *omitted,
			const struct totals *totals);

/* The content security policy of an html report. To be freed. */
char *html_policy(void);

extern const struct format text_format;
extern const struct format json_format;
extern const struct format tsv_format;
extern const struct format folded_format;
extern const struct format html_format;
