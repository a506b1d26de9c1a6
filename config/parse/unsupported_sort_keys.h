/*
 * An absent sort key is a word of perf's --sort or --fields that the events at hand do not have.
 * An event's own key of that name comes first. Read-only, so any thread.
 */
#pragma once

/* What to use in its place, or NULL if perf has no such key. */
const char *unsupported_sort_key_advice(const char *name);
