/*
 * All that the user asked for: defaults, then config files, then flags. The settings are read once,
 * before any thread starts, and never change, so every thread may read them.
 *
 * Times are nanoseconds and sizes are bytes. A list that was not given is NULL.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "config/base/clock.h"
#include "config/listen_address.h"
#include "config/output_formats.h"
#include "config/sort_keys.h"

#define FREQUENCY_MAX UINT64_MAX
#define MAX_STACK_LIMIT 8192
#define DUMP_SIZE_LIMIT 65528U /* a record's size has 16 bits */
#define WHY_SECONDS 3	       /* for which stacks and waits are taken, to find causes */

enum action {
	ACTION_PROFILE,
	ACTION_HELP,
	ACTION_VERSION,
	ACTION_SHOW_CONFIG,
	ACTION_CHECK,
	ACTION_LIST, /* the command, if any, is the pattern */
};

enum stack_method {
	STACKS_FP,
	STACKS_DWARF,
	STACKS_LBR,
};

enum unwinder_choice {
	UNWINDER_CACHED,
	UNWINDER_LIBUNWIND,
};

/* What is shown of interpreters and virtual machines. */
enum runtimes_mode {
	RUNTIMES_SCRIPT, /* the interpreter's own work counts as the function that it runs */
	RUNTIMES_ALL,	 /* its frames are kept too */
	RUNTIMES_OFF,	 /* no process's memory is read, and no BPF is loaded */
};

enum graph_style {
	GRAPH_GRAPH,   /* shares are of the whole */
	GRAPH_FRACTAL, /* shares are of the parent */
	GRAPH_FLAT,
	GRAPH_FOLDED,
	GRAPH_NONE,
};

enum graph_order {
	GRAPH_CALLEE_FIRST,
	GRAPH_CALLER_FIRST,
};

enum graph_value {
	GRAPH_PERCENT,
	GRAPH_PERIOD,
	GRAPH_COUNT,
};

/* What a comparison with a baseline measures. */
enum compare_by {
	COMPARE_AUTO, /* the total for two whole runs of a command, else as COMPARE_CPU */
	COMPARE_CPU,  /* percent of a core, or events a second */
	COMPARE_TOTAL,
	COMPARE_SHARE,
};

enum syntax {
	SYNTAX_ATT,
	SYNTAX_INTEL,
};

/* With none of these, the target is the whole system or as much of it as the user may see. */
struct target_settings {
	bool whole_system; /* -a was given: fail rather than sample less */
	GArray *pids;	   /* pid_t */
	GArray *tids;	   /* pid_t */
	GArray *cpus;	   /* int, ascending, each once */
	bool has_uid;
	uid_t uid;
	char *cgroup;
	bool no_inherit;
	char **command; /* with -a, -C or another target, it only sets how long the run lasts */
};

/* Whether -p, -t and -C choose a recorded sample. */
bool target_has(const struct target_settings *target, int32_t pid, int32_t tid, int32_t cpu);

/* A --filter applies to one probe, or to the events in a range of -e's text, or to all. */
struct event_filter {
	size_t from;
	size_t to;
	unsigned int probe; /* counted from 1, or 0 */
	const char *text;
};

#define LATENCY_SYSCALL_PREFIX "syscall:"

static inline bool latency_is_of_syscalls(const char *spec)
{
	return g_str_has_prefix(spec, LATENCY_SYSCALL_PREFIX);
}

struct probe_settings {
	char **specs;	   /* of --probe, or the same as `timed` */
	char **timed;	   /* of --latency */
	bool chooses_sort; /* nobody has given an order, so the timed specs decide */
	char *binary;	   /* NULL: the kernel and its modules */
	unsigned int max_places;
	double max_overhead; /* in percent of one core; 0: no limit */
	bool dry_run;
	bool force; /* probe a return that an exception might pass */
};

struct event_settings {
	char *name;	 /* a list; NULL: the probes if there are any, else cycles or cpu-clock */
	GArray *filters; /* struct event_filter */
	char *branches;	 /* the kinds to sample, as for perf's -j; or NULL */
	bool memory;
	bool switches;
	bool off_cpu;
	uint64_t frequency; /* 0: not given */
	uint64_t period;    /* 0: not given; never set together with frequency */
	bool rate_given;    /* by a flag; a config file's rate is not meant for tracepoints */
	uint64_t ring_size; /* 0: not given; else a power of two of pages, in bytes */
};

struct stack_settings {
	bool enabled;
	enum stack_method method;
	uint32_t dump_size; /* a multiple of 8 */
	bool dump_size_given;
	uint32_t max_frames; /* 1 to MAX_STACK_LIMIT */
	bool max_frames_given;
	bool children;
	enum unwinder_choice unwinder;
};

/* How call graphs are shown. */
struct graph_settings {
	enum graph_style style;
	enum graph_order order;
	bool order_given;
	double threshold;	  /* percent below which a branch is left out */
	unsigned int print_limit; /* 0: none */
	enum graph_value value;
};

struct row_filter {
	char **comms;
	char **dsos;
	char **symbols;
	GRegex *ignore_callees; /* stacks end at a function that matches; or NULL */
	bool hide_kernel;
	bool hide_user;
	bool show_idle;
};

/* The parts of a row_filter that hide samples. */
enum filter_part {
	FILTER_COMMS,
	FILTER_DSOS,
	FILTER_SYMBOLS,
	FILTER_HIDE_KERNEL,
	FILTER_HIDE_USER,
	FILTER_PART_COUNT,
};

struct row_settings {
	struct sort_order sort;
	bool cgroups; /* a sort key needs each sample's cgroup */
	struct row_filter filter;
	/* Each part and where it was set, for messages; NULL if it is off. By g_intern_string(). */
	const char *filter_origins[FILTER_PART_COUNT];
	unsigned int limit; /* 0: all */
	bool limit_given;   /* if not, the screen shows all */
	double percent_limit;
	uint64_t min_samples;
	bool show_samples;
	bool show_period;
	bool hierarchy;
};

struct time_settings {
	uint64_t refresh;
	uint64_t window;
	uint64_t duration;   /* 0: no end */
	uint64_t iterations; /* 0: no end */
	uint64_t history_size;
	bool history_stretches; /* for stored profiles, as nobody chose its size */
	uint64_t since;		/* of the inputs, in nanoseconds since 1970; 0: not given */
	uint64_t until;
};

struct symbol_settings {
	bool demangle;
	bool inline_frames;
	enum runtimes_mode runtimes;
	bool source; /* inline frames or a sort key need DWARF's line tables */
	uint64_t memory;
	char *symfs;
	char *debuginfod; /* NULL: off; "": the servers in DEBUGINFOD_URLS */
	char *vmlinux;
	bool ignore_vmlinux;
	char *kallsyms;
};

struct annotate_settings {
	char *symbol; /* to annotate in reports, or NULL */
	enum syntax syntax;
	bool hide_source;
	bool show_line_numbers;
	bool use_offset;	   /* else whole addresses */
	unsigned int offset_level; /* offsets stand at 1: jump targets, 2: calls too, 3: all */
	bool jump_arrows;
	bool show_jumps; /* how many lead to each target */
	bool show_samples;
	bool show_period;
	bool raw_bytes;
};

/* The colours that a user may choose in [colors], by perf's names. */
enum color_role {
	COLOR_ROLE_TOP,
	COLOR_ROLE_MEDIUM,
	COLOR_ROLE_NORMAL,
	COLOR_ROLE_SELECTED,
	COLOR_ROLE_JUMP_ARROWS,
	COLOR_ROLE_ADDRESS,
	COLOR_ROLE_ROOT,
	COLOR_ROLE_COUNT,
};

/* Each is one of the 16 ANSI colours, or -1 for the terminal's own. */
struct color_pair {
	bool given;
	short foreground;
	short background;
};

struct screen_settings {
	bool mouse;
	struct color_pair colors[COLOR_ROLE_COUNT];
};

struct output_settings {
	bool batch;	 /* asked for, implied, or standard output is no terminal */
	bool no_reports; /* batch, but only to record */
	bool processes;	 /* reports list tasks, in place of functions */
	bool trace;	 /* a line for each sample, in place of reports */
	bool why;	 /* one report of findings, in place of those; on the screen, their view */
	char **fields;
	enum output_format format;
	char *path; /* NULL: standard output */
	bool append;
};

/* One of the two is 0. */
struct keep_limit {
	uint64_t bytes;
	uint64_t time;
};

/* A folder's stored retention rule is replaced by one from the same or a later source. */
enum keep_source {
	KEEP_BY_DEFAULT,
	KEEP_BY_CONFIG,
	KEEP_BY_FLAG,
};

struct trigger_rule {
	bool given;
	bool or_equal;
	bool of_target; /* `percent` is the target's use of one core, not a share of all CPUs */
	double percent;
};

struct recorder_settings {
	char *folder; /* NULL: nothing is recorded */
	struct keep_limit keep;
	const char *keep_text;
	enum keep_source keep_source;
	struct row_filter filter; /* the parts of the rows' filter that flags have set */
	struct trigger_rule trigger;
};

struct settings {
	enum action action;
	bool verbose;
	char *config_path;
	char **inputs;
	const char *input;	     /* the first of them; NULL to sample this machine */
	const char *needs_perf_data; /* a flag that a symbolized input cannot serve */
	char *baseline;
	enum compare_by compare;
	union listen_address listen;
	struct listen_allow listen_allow;
	struct recorder_settings recorder;
	struct target_settings target;
	struct event_settings event;
	struct probe_settings probes;
	struct stack_settings stacks;
	struct graph_settings graph;
	struct row_settings rows;
	struct time_settings time;
	struct symbol_settings symbols;
	struct annotate_settings annotate;
	struct screen_settings screen;
	struct output_settings output;
};

/* The screen may sort by any key later, for past samples too, and profiles have it as a label. */
static inline bool settings_want_cgroups(const struct settings *settings)
{
	return settings->rows.cgroups || !settings->output.batch || settings->output.why ||
	       settings->recorder.folder || settings->listen.any.sa_family ||
	       format_can(settings->output.format, FORMAT_CGROUPS);
}

/* Warnings go to g_message(). An error is in the domain G_OPTION_ERROR. */
struct settings *settings_read(int argc, char **argv, GError **error);
void settings_free(struct settings *settings);

/* Prints the help, the version or --show-config on standard output. */
void settings_print_answer(const struct settings *settings);

/* The `callchain:` lines of -v, on standard error. */
void settings_print_callchain(const struct settings *settings);
