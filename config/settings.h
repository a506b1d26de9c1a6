/*
 * The settings are all that the user asked for: defaults, then config files, then flags. They are
 * read once, before any thread starts, and never change, so every thread may read them.
 *
 * Times are nanoseconds and sizes are bytes. A list that was not given is NULL.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "config/sort_keys.h"

#define NSEC_PER_SEC UINT64_C(1000000000)
#define NSEC_PER_MSEC UINT64_C(1000000)

#define FREQUENCY_MAX UINT64_MAX
#define MAX_STACK_LIMIT 8192
#define DUMP_SIZE_LIMIT 65528U /* a record's size has 16 bits */

enum action {
	ACTION_PROFILE,
	ACTION_HELP,
	ACTION_VERSION,
	ACTION_SHOW_CONFIG,
	ACTION_CHECK,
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

enum output_format {
	FORMAT_TEXT,
	FORMAT_JSON,
	FORMAT_TSV,
	FORMAT_FOLDED,
};

/* With none of these, the target is the whole system or as much of it as the user may see. */
struct target_settings {
	bool whole_system; /* -a was given: do not settle for less */
	GArray *pids;	   /* pid_t */
	GArray *tids;	   /* pid_t */
	GArray *cpus;	   /* int, ascending, each once */
	bool has_uid;
	uid_t uid;
	char *cgroup;
	bool no_inherit;
	char **command; /* with -a, -C or another target, it only sets how long the run lasts */
};

struct event_settings {
	char *name;	    /* NULL: cycles, else cpu-clock */
	uint64_t frequency; /* 0: not given */
	uint64_t period;    /* 0: not given; never set together with frequency */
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
	double threshold; /* percent below which a branch of a printed call graph is left out */
};

struct row_filter {
	char **comms;
	char **dsos;
	char **symbols;
	bool hide_kernel;
	bool hide_user;
	bool show_idle;
};

struct row_settings {
	struct sort_order sort;
	bool cgroups; /* a sort key needs each sample's cgroup */
	struct row_filter filter;
	unsigned int limit; /* 0: all */
	bool limit_given;   /* if not, the screen shows all */
	double percent_limit;
	uint64_t min_samples;
	bool show_samples;
	bool show_period;
};

struct time_settings {
	uint64_t refresh;
	uint64_t window;
	uint64_t duration;   /* 0: no end */
	uint64_t iterations; /* 0: no end */
	uint64_t history_size;
};

struct symbol_settings {
	bool demangle;
	bool inline_frames;
	bool source; /* inline frames or a sort key need DWARF's line tables */
	char *symfs;
	char *debuginfod; /* NULL: off; "": the servers in DEBUGINFOD_URLS */
	char *vmlinux;
	bool ignore_vmlinux;
	char *kallsyms;
};

struct output_settings {
	bool batch; /* asked for, implied, or standard output is no terminal */
	enum output_format format;
	char *path; /* NULL: standard output */
};

struct settings {
	enum action action;
	bool verbose;
	char *input; /* a recording to show in place of this machine; or NULL */
	struct target_settings target;
	struct event_settings event;
	struct stack_settings stacks;
	struct row_settings rows;
	struct time_settings time;
	struct symbol_settings symbols;
	struct output_settings output;
};

/* Warnings go to g_message(). An error is in the domain G_OPTION_ERROR. */
struct settings *settings_read(int argc, char **argv, GError **error);
void settings_free(struct settings *settings);

/* Carries out the actions that need only the settings, on standard output. */
void settings_print_answer(const struct settings *settings);

/* The `callchain:` lines of -v, on standard error. */
void settings_print_callchain(const struct settings *settings);
