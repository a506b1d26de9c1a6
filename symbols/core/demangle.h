/* Decodes the names that compilers mangle, within bounds on time, stack and output. Any thread. */
#pragma once

#include <stdbool.h>

/* Whether the name itself shows that it is of C++, Rust, D, OCaml or Java. */
bool demangle_applies(const char *raw);

/*
 * Leaves out hashes, return types and clone suffixes. A C++ name that is too new or too long loses
 * detail, and a damaged name is returned unchanged. The caller frees the result.
 */
char *demangle(const char *raw, bool with_parameters);

/* The same for a name that is known to be GNAT's. The second overload ends in " #2". */
char *demangle_ada(const char *raw);

bool demangle_may_overload(const char *raw);

/* Whether a C++ name is local to its source file: static, or in an anonymous namespace. */
bool demangle_is_internal(const char *raw);

/* A hash that is equal for all overloads of a function. */
unsigned int demangle_family(const char *raw);

/* Orders mangled names so that overloads are adjacent. */
int demangle_compare(const char *a, const char *b);

/*
 * Whether the two are different functions that only their parameters tell apart. `brief` starts as
 * NULL and keeps work from one call to the next with that `raw`. The caller frees it.
 */
bool demangle_overloads(const char *raw, char **brief, const char *other);
