/*
 * The names in ktop's pprof files, for the writer and the reader. docs/recording.md has the layout.
 * Files outlive releases: add words, and never change one. Any thread.
 *
 * #ktop comes first, with `version`, `host`, `cpus`, `stacks` (the method) and `dump_size`.
 * `cpu_wide`, `idle`, `lines` and `inline` are 1 if the run had whole CPUs, `--idle`, source lines
 * or inlined frames.
 *
 * #event describes each event in order, by `name`, `frequency`, `period` and `unit`. `samples` and
 * `weight` are the indexes of its sample types, and `keys` lists its own labels. `measured` is 1 if
 * `cpu` holds the kernel's accounting for it, `weighs_time` if its weight is nanoseconds, and
 * `generic` if it is a plain hardware or software event. `from_wildcard`, `has_waits` and
 * `lower_bound` are flags too. `is_sum` marks an event such as `wall`, which repeats the samples of
 * the events `first` and `second`.
 *
 * #mapping adds to the mapping with that `id` and `path`. `dso` is its name; `kernel`, `jit` and
 * `managed` (a script) are its kind; `gap` and `line_gap` tell why its frames have no name or no
 * line.
 *
 * #slice describes the samples with that `time`, or all of a profile without seconds. `start` and
 * `length` are nanoseconds on a steady clock, from `time_nanos` on, and `wall` is its end in
 * microseconds since 1970. `busy` and `all` are clock ticks of all CPUs, and `own` is ktop's
 * nanoseconds. `lost`, `throttled`, `lost_tracking` and `exits` are counts, and `flat` is 1 if no
 * stacks were taken. `command_starts` and `command_ends` are 1 where the profiled command began and
 * exited.
 *
 * #loss has one `event`'s `lost`, `throttled` and `thinned` counts in the slice before it. `idle`
 * is the nanoseconds of hidden waits, and `unwatched` those for which a probe was out, which also
 * sets `estimated`.
 */
#pragma once

#include "config/settings.h"
#include "symbols/core/line_status.h"
#include "symbols/core/name_status.h"
#include "symbols/unwind/unwind.h"

#define PPROF_VERSION 1

/* A comment is one of these words, then " key=value" for each value that is not 0 or empty. */
#define PPROF_COMMENT_RUN "#ktop"
#define PPROF_COMMENT_EVENT "#event"
#define PPROF_COMMENT_MAPPING "#mapping"
#define PPROF_COMMENT_SLICE "#slice"
#define PPROF_COMMENT_LOSS "#loss"

/* A comment for people, which pprof shows. It describes the filter that left samples out. */
#define PPROF_REMARK_FILTER "filter:"

/* Labels with a string value. */
#define PPROF_LABEL_COMM "comm"
#define PPROF_LABEL_PROCESS "process"
#define PPROF_LABEL_CGROUP "cgroup"
#define PPROF_LABEL_HOST "host"
#define PPROF_LABEL_STACK "stack"

/* Labels with a numeric value. */
#define PPROF_LABEL_PID "pid"
#define PPROF_LABEL_TID "tid"
#define PPROF_LABEL_CPU "cpu"
#define PPROF_LABEL_TIME "time"
#define PPROF_LABEL_EVENT "event"
#define PPROF_LABEL_TICKS "ticks"
#define PPROF_LABEL_PERIOD "clock.period"
#define PPROF_LABEL_IDLE_CLASS "repose"

extern const char *const pprof_stack_methods[STACKS_LBR + 1];

/*
 * The values of the label `stack`, and of the keys `gap` and `line_gap` of #mapping. NULL for
 * UNWIND_COMPLETE, NAME_FOUND and LINE_FOUND.
 */
extern const char *const pprof_stack_ends[UNWIND_END_COUNT];
extern const char *const pprof_name_gaps[NAME_STATUS_COUNT];
extern const char *const pprof_line_gaps[LINE_STATUS_COUNT];

/* Returns the index of the word in one of these tables, or `otherwise`. */
unsigned int pprof_word_index(const char *const *words, unsigned int count, const char *word,
			      unsigned int otherwise);

/* The label for one of an event's own sort keys, from g_intern_string(). */
const char *pprof_key_label(const char *key);

/* A sample type or label as Pyroscope and Parca take it: only letters, digits and `_`. Interned. */
const char *pprof_served_name(const char *name);
