/*
 * Advice for the words of perf's --sort and --fields that the sampled events do not have. An
 * event's own key of the same name takes precedence. Any thread.
 */
#pragma once

/* What to use in its place, or NULL if perf has no such key. */
const char *unsupported_sort_key_advice(const char *name);
