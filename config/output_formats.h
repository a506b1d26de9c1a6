/*
 * The table of output formats. A row gives a format its choice of --format, its ending for -o, its
 * place in the screen's save menu, and the flags that it goes with. The code that prints it is
 * `NAME_format`, in display/formats/NAME.c. Read-only, so any thread.
 */
#pragma once

#include <stdbool.h>

enum format_ability {
	/* The flags that it goes with. */
	FORMAT_APPEND = 1 << 0, /* a file can hold several runs */
	FORMAT_BASELINE = 1 << 1,
	FORMAT_PROCESSES = 1 << 2,
	FORMAT_TRACE = 1 << 3,
	FORMAT_ANNOTATE = 1 << 4,
	FORMAT_WHY = 1 << 5,

	/* What it is like. */
	FORMAT_FOR_PEOPLE = 1 << 6, /* no program parses it, so a command may print beside it */
	FORMAT_BINARY = 1 << 7,	    /* it is refused on a terminal */
	FORMAT_WHOLE_RUN = 1 << 8, /* one report of stacks at the end, and none for each interval */
	FORMAT_ONE_EVENT = 1 << 9, /* it has no room for a second event */
	FORMAT_ALL_EVENTS = 1 << 10, /* one report holds all events, rather than one for each */
	FORMAT_CGROUPS = 1 << 11,    /* it shows each sample's cgroup, whatever the sort keys */
};

/* The first row is the default. */
/* clang-format off */
#define OUTPUT_FORMATS(ROW)                                                                        \
	ROW(TEXT, text, ".txt",                                                                    \
	    FORMAT_APPEND | FORMAT_BASELINE | FORMAT_PROCESSES | FORMAT_TRACE | FORMAT_ANNOTATE |  \
	    FORMAT_WHY | FORMAT_FOR_PEOPLE,                                                        \
	    .menu = { 2, "the table, as --batch prints it" })                                      \
	ROW(JSON, json, ".json",                                                                   \
	    FORMAT_APPEND | FORMAT_BASELINE | FORMAT_PROCESSES | FORMAT_TRACE | FORMAT_ANNOTATE |  \
	    FORMAT_WHY)                                                                            \
	ROW(TSV, tsv, ".tsv", FORMAT_APPEND | FORMAT_BASELINE | FORMAT_PROCESSES | FORMAT_TRACE)   \
	ROW(FOLDED, folded, ".folded", FORMAT_APPEND | FORMAT_WHOLE_RUN,                           \
	    .menu = { 3, "stacks for other tools" })                                               \
	ROW(HTML, html, ".html", FORMAT_BASELINE | FORMAT_WHOLE_RUN | FORMAT_ONE_EVENT,            \
	    .menu = { 1, "graphs and tables for a browser, in one file" })                         \
	ROW(PPROF, pprof, ".pb.gz",                                                                \
	    FORMAT_BINARY | FORMAT_WHOLE_RUN | FORMAT_ALL_EVENTS | FORMAT_CGROUPS,                 \
	    .menu = { 4, "a profile with labels, for go tool pprof, Parca or Pyroscope" })
/* clang-format on */

#define FORMAT_ENUMERATOR(id, ...) FORMAT_##id,

enum output_format {
	OUTPUT_FORMATS(FORMAT_ENUMERATOR) OUTPUT_FORMAT_COUNT
};

/* All names as one constant string, for the help. It skips the first comma. */
#define FORMAT_NAME_AFTER_COMMA(id, name, ...) ", " #name
#define FORMAT_NAMES_TEXT (&OUTPUT_FORMATS(FORMAT_NAME_AFTER_COMMA)[2])

struct format_info {
	const char *name;
	const char *ending;
	unsigned int abilities; /* enum format_ability */
	struct {
		int line; /* counted from 1; 0 if the screen does not save it */
		const char *description;
	} menu;
};

extern const struct format_info format_infos[OUTPUT_FORMAT_COUNT];
extern const char *const format_names[OUTPUT_FORMAT_COUNT + 1]; /* up to a NULL */

static inline bool format_can(enum output_format format, enum format_ability ability)
{
	return format_infos[format].abilities & ability;
}

/* Lists the formats that have all of `abilities`, as in "text, json or tsv". To be freed. */
char *format_list(unsigned int abilities);
