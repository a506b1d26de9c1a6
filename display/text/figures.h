/*
 * Turns a query's weights into percentages, CPU time and rates, and formats numbers. Every format
 * and view uses these, so that all agree. Any thread.
 */
#pragma once

#include "config/report_options.h"
#include "live/session.h"

/* Room for any figure, as text. */
#define FIGURE_SIZE 40

/* 0 for an empty whole. */
double figures_percent(uint64_t part, uint64_t whole);

/* Whether a weight stands for time on a CPU. A count of page faults, say, does not. */
bool figures_know_cpu(const struct event_info *info);

/* Another tool's file may have truncated stacks without marking them. */
bool figures_know_stack_ends(const struct event_info *info, const struct totals *totals);

/* The title of the time column. Time off the CPU is in percent of one thread. */
const char *figures_time_title(const struct event_info *info);

/* Whether CPU time is worked out from the samples alone, as that of a perf.data is. */
bool figures_estimate_cpu(const struct event_info *info);

/* The input of the next two: the CPU time where that is measured, else the weight. */
uint64_t figures_amount(const struct event_info *info, uint64_t weight, uint64_t cpu_time);

/* In nanoseconds, and in percent of one core. */
double figures_cpu_time(const struct event_info *info, const struct totals *totals,
			uint64_t amount);
double figures_cpu(const struct event_info *info, const struct totals *totals, uint64_t amount);

/* The latter, of a row's self. */
double figures_row_cpu(const struct event_info *info, const struct totals *totals,
		       const struct row *row);

/* Rounded down, so that 100.0 means all. */
double figures_complete_stacks(const struct totals *totals);

bool figures_have_children(const struct report_options *options);

/* Whether the row passes --percent-limit and -f. */
bool figures_reach_limits(const struct report_options *options, const struct totals *totals,
			  const struct row *row);

/* These write to `text` and return it. */
char *figures_fixed(char text[FIGURE_SIZE], double value, unsigned int decimals, const char *unit);
char *figures_weight(char text[FIGURE_SIZE], const struct event_info *info, uint64_t weight);
char *figures_count(char text[FIGURE_SIZE], uint64_t count);
char *figures_rate(char text[FIGURE_SIZE], const struct event_info *info,
		   const struct totals *totals);

/* "estimated" or "at least" for an event whose counts are so; else NULL. */
const char *figures_count_caveat(const struct event_info *info, const struct totals *totals);
char *figures_time(char text[FIGURE_SIZE], int64_t wall_time);
char *figures_exact_time(char text[FIGURE_SIZE], uint64_t nanoseconds);

/* The samples that never arrived, for a message. To be freed. */
char *figures_losses(uint64_t lost, uint64_t throttled);

/* Of an event that tells no CPU time, such as a tracepoint. */
double figures_per_second(const struct totals *totals, uint64_t weight);

/* Whether each sample is one event, and each event has one. */
bool figures_count_events(const struct event_info *info);

/* Scripts know the columns of a single generic event, so its rates are only in json. */
bool figures_print_rates(const struct event_info *info);
