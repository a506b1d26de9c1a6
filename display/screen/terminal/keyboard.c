#include "display/screen/terminal/keyboard.h"

#include <ctype.h>
#include <curses.h>
#include <glib.h>
#include <string.h>

#define ESCAPE_WAIT_MS 25
#define SEQUENCE_WAIT_MS 200 /* for the rest of one that has surely begun */
#define SEQUENCE_MAX 32
#define DOUBLE_CLICK_US (400 * G_TIME_SPAN_MILLISECOND)

/* The bits of a mouse report's first number. */
enum {
	BUTTON_LEFT = 0,
	BUTTON_MODIFIERS = 4 | 8 | 16,
	BUTTON_MOTION = 32,
	BUTTON_WHEEL = 64,
};

struct translation {
	int code;
	int key;
};

static const struct translation function_keys[] = {
	{ KEY_UP, INPUT_UP },
	{ KEY_DOWN, INPUT_DOWN },
	{ KEY_LEFT, INPUT_LEFT },
	{ KEY_RIGHT, INPUT_RIGHT },
	{ KEY_PPAGE, INPUT_PAGE_UP },
	{ KEY_NPAGE, INPUT_PAGE_DOWN },
	{ KEY_HOME, INPUT_HOME },
	{ KEY_END, INPUT_END },
	{ KEY_ENTER, INPUT_ENTER },
	{ KEY_BACKSPACE, INPUT_BACKSPACE },
	{ KEY_BTAB, INPUT_BACK_TAB },
	{ KEY_F(1), INPUT_F1 },
	{},
};

static const struct translation buttons[] = {
	{ BUTTON_LEFT, INPUT_CLICK },
	{ BUTTON_LEFT | BUTTON_MOTION, INPUT_DRAG },
	{ BUTTON_WHEEL, INPUT_WHEEL_UP },
	{ BUTTON_WHEEL | 1, INPUT_WHEEL_DOWN },
	{},
};

static const struct input unknown = { .key = INPUT_UNKNOWN };

void keyboard_start(struct keyboard *keyboard)
{
	*keyboard = (struct keyboard){};
	nodelay(stdscr, true);
	set_escdelay(ESCAPE_WAIT_MS);
	keypad(stdscr, true);
	keyok(KEY_MOUSE, false);
}

static int translate(const struct translation *table, int code)
{
	while (table->key && table->code != code)
		table++;
	return table->key ?: INPUT_UNKNOWN;
}

/* The terminal counts from 1. */
static struct input mouse_input(int button, int column, int line)
{
	if (column < 1 || line < 1)
		return unknown;
	return (struct input){ translate(buttons, button & ~BUTTON_MODIFIERS), column - 1,
			       line - 1 };
}

/* A terminal that lacks the decimal form sends three bytes, which must not pass for keys. */
static struct input read_byte_report(void)
{
	int button = getch() - ' ', column = getch() - ' ', line = getch() - ' ';

	return mouse_input(button, column, line);
}

/* Reads what follows "ESC [". Its bytes would do harm as keys, even if it means nothing here. */
static struct input read_sequence(void)
{
	char text[SEQUENCE_MAX + 1] = "", final;
	int byte, button, column, line;
	size_t length = 0;

	do {
		byte = getch();
		if (byte == ERR || length == SEQUENCE_MAX)
			return unknown;
		text[length++] = (char)byte;
	} while (byte >= ' ' && byte < '@');

	if (!strcmp(text, "M"))
		return read_byte_report();
	/* NOLINTNEXTLINE(cert-err34-c): five digits cannot overflow */
	if (sscanf(text, "<%5d;%5d;%5d%c", &button, &column, &line, &final) == 4 && final == 'M')
		return mouse_input(button, column, line);
	return unknown;
}

/* ncurses has already waited for what might follow, and did not know it. */
static struct input read_after_escape(void)
{
	struct input input = { .key = INPUT_ESCAPE };
	int byte = getch();

	if (byte == '[') {
		timeout(SEQUENCE_WAIT_MS);
		input = read_sequence();
		timeout(0);
	} else if (byte != ERR) {
		ungetch(byte);
	}
	return input;
}

/* Unlike get_wch(), this loses no key behind a byte that the locale does not know. */
static int decode(struct keyboard *keyboard, char byte)
{
	wchar_t character;
	size_t length = mbrtowc(&character, &byte, 1, &keyboard->partial);

	if (length == (size_t)-1) {
		keyboard->partial = (mbstate_t){};
		character = isascii(byte) ? byte : 0;
	}
	if (length == (size_t)-2 || !character)
		return INPUT_UNKNOWN;
	return character == '\b' ? INPUT_BACKSPACE : character;
}

static struct input read_input(struct keyboard *keyboard)
{
	int code = getch(), key;

	if (code == ERR)
		return (struct input){};
	key = code >= KEY_MIN ? translate(function_keys, code) : decode(keyboard, (char)code);
	return key == INPUT_ESCAPE ? read_after_escape() : (struct input){ .key = key };
}

/* The first click has been handed out by now, so that it never waits for a second. */
static struct input count_click(struct keyboard *keyboard, struct input input)
{
	int64_t now = g_get_monotonic_time();

	if (!memcmp(&input, &keyboard->click, sizeof(input)) &&
	    now - keyboard->clicked_at < DOUBLE_CLICK_US)
		input.key = INPUT_DOUBLE_CLICK;
	keyboard->click = input;
	keyboard->clicked_at = now;
	return input;
}

struct input keyboard_next(struct keyboard *keyboard)
{
	struct input input = read_input(keyboard);

	return input.key == INPUT_CLICK ? count_click(keyboard, input) : input;
}
