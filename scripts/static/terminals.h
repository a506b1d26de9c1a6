/* The terminfo entries that are linked in. */
#pragma once

#define NCURSES_INTERNALS /* for TERMTYPE2 */
#include <curses.h>
#include <term.h>

/* infocmp writes these. They are from <tic.h>, which compiles only within ncurses. */
#define ABSENT_NUMERIC (-1)
#define CANCELLED_NUMERIC (-2)
#define ABSENT_STRING NULL
#define CANCELLED_STRING ((char *)-1)

/* list-terminals writes it. An entry without names ends it. */
extern const TERMTYPE2 linked_terminals[];
