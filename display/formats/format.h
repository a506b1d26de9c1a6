/*
 * A format turns the results of queries into the text of a report. It writes to no file, and but
 * for whole_run_ops it runs no query, so a test can hand it any table. Any thread.
 */
#pragma once

#include "display/text/comparison.h"
#include "display/text/omitted_rows.h"
#include "display/text/why_answer.h"
#include "live/query/diagnostics.h"
#include "live/query/process_weights.h"
#include "live/query/row_trees.h"

/* One interval, with only the rows that are to be printed. */
struct report {
	const struct report_options *options;
	const struct event_info *info;
	const struct totals *totals;
	const struct row *rows;
	size_t count;
	const struct row_trees *callers;	 /* or NULL */
	const struct comparison *comparison;	 /* or NULL */
	struct omitted_rows omitted;		 /* by -E, -f and --percent-limit */
	const struct process_weights *processes; /* or NULL */
	const struct slow_calls *slow_calls;	 /* with --latency; else NULL */
};

/* What a served page has besides the stacks of its range. */
struct served_range {
	bool live;     /* it follows the present */
	int64_t since; /* these four are in microseconds since 1970 */
	int64_t until;
	int64_t before_since; /* of the range that it is compared with, or 0 */
	int64_t before_until;
	const struct time_steps *timeline; /* of all that can be chosen */
	const char *const *notes; /* more sentences on what is missing, up to a NULL; or NULL */
};

/* All stacks of a whole run, or of the screen's window. */
struct stack_report {
	const struct report_options *options;
	const struct event_info *info;
	struct call_tree *stacks;
	const char *filter;	       /* in words, or NULL */
	const char *search;	       /* folded keeps the stacks that match; or NULL */
	struct comparison *comparison; /* or NULL */
	struct call_tree *before;      /* the baseline's stacks, with a comparison */

	/* Only html uses these. Each may be NULL. */
	const struct diagnostics *gaps;
	const char *state; /* from page_state_fragment() */
	const struct served_range *served;
};

/* The one report of --why. */
struct findings_report {
	const struct why_answer *answer;
	const char *host;
	uint64_t own_cpu_time; /* all that ktop has used */
};

struct annotation;
struct format;
struct process_list;
struct trace_style;

/* How a report on a whole run is summed up from the history, range by range. Display thread. */
struct whole_run_ops {
	/* The query's range is ignored. What the query points to must outlive the sum. */
	void *(*begin)(const struct format *format, const struct event_info *info,
		       const struct query *query);
	/* Returns the wall time at which the sum now ends, or 0 if it has none. */
	int64_t (*add)(void *sum, struct history *history, uint64_t from, uint64_t to);
	/*
	 * Call it once, after the last add(). The sum supplies the report's stacks. Returns the
	 * share of the weight, 0 to 1, in stacks that were shortened to bound the memory.
	 */
	double (*print)(GString *out, void *sum, const struct stack_report *report);
	void (*free)(void *sum);
};

/* Sums up one event's stacks, and prints them with the format's print_stacks(). */
extern const struct whole_run_ops stack_report_ops;

/* The code behind a row of config/output_formats.h. What the row does not need is NULL. */
struct format {
	void (*print_heading)(GString *out, const struct event_info *info); /* of a new file */
	void (*print_interval)(GString *out, const struct report *report);

	/* With FORMAT_WHOLE_RUN, in place of those. */
	const struct whole_run_ops *whole_run;
	void (*print_stacks)(GString *out, const struct stack_report *report);

	/* With FORMAT_PROCESSES, FORMAT_ANNOTATE and FORMAT_TRACE. */
	void (*print_processes_heading)(GString *out, const struct event_info *info);
	void (*print_processes)(GString *out, struct process_list *list,
				const struct report *report);
	void (*print_annotation)(GString *out, const struct event_info *info,
				 const struct annotation *annotation);
	const struct trace_style *trace;

	/* With FORMAT_WHY. */
	void (*print_findings)(GString *out, const struct findings_report *report);

	bool shows_callers;
	bool shows_process_totals;
	bool shows_losses;  /* and the rows that are left out */
	bool shows_time;    /* its stacks need their steps */
	bool names_threads; /* its stacks start with the thread's name, as other tools expect */
	bool nests;	    /* with --hierarchy it takes all rows, and applies the limits itself */
};

#define FORMAT_DECLARATION(id, name, ...) extern const struct format name##_format;

OUTPUT_FORMATS(FORMAT_DECLARATION)

extern const struct format *const formats[OUTPUT_FORMAT_COUNT];

/*
 * Gives the report its rows, and counts those that are left out. Returns the rows, to be freed;
 * they borrow their names from the table.
 */
struct row *format_choose_rows(const struct format *format, const struct table *table,
			       struct report *report);

/* A sort key's name in json and tsv. A field that clashes with a figure gets a prefix. */
const char *format_key_name(const struct run_info *run, const char *key);

#define JSON_VERSION 1

struct json_object;

/* A number that prints with so many decimals. */
struct json_object *json_new_fixed(double value, unsigned int decimals);

/* The key must be new and outlive the object, which spares json-c a copy and a search. */
void json_add(struct json_object *object, const char *key, struct json_object *value);

/* A new object with the members that come before the rows. */
struct json_object *json_new_report(const struct report *report);

/* Adds the members that come after the rows. */
void json_add_omitted(struct json_object *object, const struct report *report);

/* Prints the object on one line, and frees it. */
void json_print_line(GString *out, struct json_object *object);

/* Columns of escaped text, by Unicode's rules, so that a report is the same in every locale. */
size_t text_width(const char *text);

/* The line that opens a text report, without its newline. */
void text_print_summary(GString *out, const struct report *report);

/* The line that follows it with --baseline, likewise. */
void text_print_baseline(GString *out, const struct comparison *comparison);

/* The lines that end a text report that has left idle waits or rows out, with newlines. */
void text_print_omitted(GString *out, const struct omitted_rows *omitted,
			const struct event_info *info, const struct totals *totals);

void findings_print_text(GString *out, const struct findings_report *report);
void findings_print_json(GString *out, const struct findings_report *report);

/* The content security policy of an html report. To be freed. */
char *html_policy(bool served);

/* One interval's annotation, without the code ranges that have no samples. Display thread. */
void annotation_print_text(GString *out, const struct event_info *info,
			   const struct annotation *annotation);
void annotation_print_json(GString *out, const struct event_info *info,
			   const struct annotation *annotation);
