/*
 * libtraceevent's parser can crash on what is not C, and groups operators wrongly: it takes
 * a - b - c for a - (b - c), and 2 * (a + 1) for 2 * a + 1. So it is given only the plain
 * expressions that formats use, with each operator in brackets of its own. Any thread.
 */
#pragma once

/* A cast to this changes no value, and keeps the library from reaching into the brackets. */
#define SYNTAX_SHIELD "ktop_same"

/* Returns the arguments as the library needs them, for the caller to free; NULL if unsound. */
char *syntax_bracket(const char *arguments);
