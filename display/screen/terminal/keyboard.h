/*
 * The keyboard turns what the terminal sends into keys and mouse input. ncurses decodes the keys.
 * It would decode the mouse only as terminfo describes it, which for tmux and screen means no drag
 * and no column past 223, so those reports are read here. The terminal's thread.
 */
#pragma once

#include <stdint.h>
#include <wchar.h>

#include "display/screen/terminal/input.h"

/* Buttons, and motion while one is held, in the decimal form that has no last column. */
#define MOUSE_REPORTS_ON "\033[?1000h\033[?1002h\033[?1006h"
#define MOUSE_REPORTS_OFF "\033[?1006l\033[?1002l\033[?1000l"

struct keyboard {
	struct input click; /* that a second one would double */
	int64_t clicked_at;
	mbstate_t partial; /* character */
};

/* ncurses must have the terminal by now. */
void keyboard_start(struct keyboard *keyboard);

/* The key is 0 if nothing waits. */
struct input keyboard_next(struct keyboard *keyboard);
