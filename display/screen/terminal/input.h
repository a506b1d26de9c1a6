/* What the user does at the terminal: a key, or the mouse at a cell. Any thread. */
#pragma once

/* A key is a Unicode character, or one of these. */
enum {
	INPUT_TAB = '\t',
	INPUT_ENTER = '\n',
	INPUT_ESCAPE = 0x1b,
	INPUT_BACKSPACE = 0x7f,
	INPUT_UP = 0x110000,
	INPUT_DOWN,
	INPUT_LEFT,
	INPUT_RIGHT,
	INPUT_PAGE_UP,
	INPUT_PAGE_DOWN,
	INPUT_HOME,
	INPUT_END,
	INPUT_BACK_TAB,
	INPUT_F1,
	INPUT_UNKNOWN,

	INPUT_CLICK,
	INPUT_DOUBLE_CLICK, /* follows the INPUT_CLICK of its first half */
	INPUT_DRAG,
	INPUT_WHEEL_UP,
	INPUT_WHEEL_DOWN,
};

struct input {
	int key;  /* 0: none */
	int x, y; /* from INPUT_CLICK on */
};
