/* C++ and Rust names, as people write them. Any thread. */
#pragma once

#include <stdbool.h>

bool demangle_applies(const char *raw);

/*
 * Without hashes, return types and clone suffixes. A name that is damaged, or would grow past
 * all use, stays as it is. The caller frees the result.
 */
char *demangle(const char *raw, bool with_parameters);

bool demangle_may_overload(const char *raw);

/* Whether a C++ name is local to its source file: static, or in an anonymous namespace. */
bool demangle_is_internal(const char *raw);

/* A hash that overloads share. */
unsigned int demangle_family(const char *raw);

/* An order of mangled names in which overloads are neighbours. */
int demangle_compare(const char *a, const char *b);

/* Whether the two are different functions that only their parameters tell apart. */
bool demangle_overloads(const char *a, const char *b);
