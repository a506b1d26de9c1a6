/* The colours that a user may choose in [colors], by perf's names. Main thread, at start-up. */
#pragma once

#include <stdbool.h>

enum color_role {
	COLOR_ROLE_TOP,
	COLOR_ROLE_MEDIUM,
	COLOR_ROLE_NORMAL,
	COLOR_ROLE_SELECTED,
	COLOR_ROLE_JUMP_ARROWS,
	COLOR_ROLE_ADDRESS,
	COLOR_ROLE_ROOT,
	COLOR_ROLE_COUNT,
};

/* Each is one of the 16 ANSI colours, or -1 for the terminal's own. */
struct color_pair {
	bool given;
	short foreground;
	short background;
};

extern const struct value_type value_color_pair;
