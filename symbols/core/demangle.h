/* Demangles C++ and Rust names, within bounds on time, stack and output. Any thread. */
#pragma once

#include <stdbool.h>

bool demangle_applies(const char *raw);

/*
 * Leaves out hashes, return types and clone suffixes. A name that is damaged, or would grow too
 * long, is returned unchanged. The caller frees the result.
 */
char *demangle(const char *raw, bool with_parameters);

bool demangle_may_overload(const char *raw);

/* Whether a C++ name is local to its source file: static, or in an anonymous namespace. */
bool demangle_is_internal(const char *raw);

/* A hash that is equal for all overloads of a function. */
unsigned int demangle_family(const char *raw);

/* Orders mangled names so that overloads are adjacent. */
int demangle_compare(const char *a, const char *b);

/* Whether the two are different functions that only their parameters tell apart. */
bool demangle_overloads(const char *a, const char *b);
