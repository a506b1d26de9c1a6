/*
 * Rewrites a mangled C++ name that libiberty refuses into one that it takes. Constraints are left
 * out, and what cannot be shown rightly becomes "...". Any thread.
 */
#pragma once

enum cxx_detail {
	CXX_PARAMETERS,
	CXX_TEMPLATE_ARGUMENTS,
	CXX_SCOPES,
};

/* Keeps `detail` and what follows it in the list. NULL if the name is damaged. Free the result. */
char *cxx_simplify(const char *raw, enum cxx_detail detail);
