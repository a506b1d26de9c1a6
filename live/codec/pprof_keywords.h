/*
 * The names in ktop's pprof files, for the writer and the reader. docs/recording.md has the layout.
 * Files outlive releases: add words, and never change one. Any thread.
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

/* The label for one of an event's own sort keys, from g_intern_string(). */
const char *pprof_key_label(const char *key);
