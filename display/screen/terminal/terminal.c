#include "display/screen/terminal/terminal.h"

#include <curses.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "display/screen/terminal/rescue.h"

/* Last, as its macros take many ordinary words. */
#include <term.h>

#define ESCAPE_WAIT_MS 25
#define DEFAULT_COLOR (-1)

struct terminal {
	FILE *keyboard;
	SCREEN *screen; /* once taken */
	bool colored;
	bool invalid;
	struct grid *grid;
	struct grid *shown; /* what ncurses has of it */
};

/* Colours stand on the terminal's own background, so they suit light and dark ones. */
static const struct look {
	attr_t plain;
	attr_t colored;
	short color;
} looks[STYLE_COUNT] = {
	[STYLE_PLAIN] = { A_NORMAL, A_NORMAL, DEFAULT_COLOR },
	[STYLE_FAINT] = { A_DIM, A_DIM, DEFAULT_COLOR },
	[STYLE_STRONG] = { A_BOLD, A_BOLD, DEFAULT_COLOR },
	[STYLE_TITLE] = { A_UNDERLINE, A_UNDERLINE, DEFAULT_COLOR },
	[STYLE_SORTED] = { A_UNDERLINE | A_BOLD, A_UNDERLINE | A_BOLD, DEFAULT_COLOR },
	[STYLE_SELECTED] = { A_REVERSE, A_REVERSE, DEFAULT_COLOR },
	[STYLE_HOT] = { A_BOLD, A_BOLD, COLOR_RED },
	[STYLE_WARM] = { A_NORMAL, A_NORMAL, COLOR_GREEN },
	[STYLE_KERNEL] = { A_NORMAL, A_NORMAL, COLOR_CYAN },
	[STYLE_WARNING] = { A_BOLD, A_NORMAL, COLOR_MAGENTA },
	[STYLE_FALLEN] = { A_BOLD, A_BOLD, COLOR_BLUE },
	[STYLE_FLAME_USER] = { A_REVERSE, A_REVERSE, COLOR_YELLOW },
	[STYLE_FLAME_KERNEL] = { A_REVERSE | A_DIM, A_REVERSE, COLOR_CYAN },
	[STYLE_FLAME_JIT] = { A_REVERSE, A_REVERSE, COLOR_GREEN },
	[STYLE_FLAME_NEUTRAL] = { A_REVERSE, A_REVERSE, DEFAULT_COLOR },
	[STYLE_FLAME_RISEN] = { A_REVERSE | A_BOLD, A_REVERSE, COLOR_RED },
	[STYLE_FLAME_FALLEN] = { A_REVERSE | A_DIM, A_REVERSE, COLOR_BLUE },
	[STYLE_FLAME_MATCH] = { A_REVERSE | A_UNDERLINE, A_REVERSE, COLOR_MAGENTA },
	[STYLE_FLAME_CHOSEN] = { A_BOLD | A_UNDERLINE, A_BOLD | A_UNDERLINE, DEFAULT_COLOR },
	[STYLE_WINDOW] = { A_BOLD | A_UNDERLINE, A_BOLD, COLOR_GREEN },
};

static const struct {
	wint_t code;
	int key;
} function_keys[] = {
	{ KEY_UP, INPUT_UP },	      { KEY_DOWN, INPUT_DOWN },
	{ KEY_LEFT, INPUT_LEFT },     { KEY_RIGHT, INPUT_RIGHT },
	{ KEY_PPAGE, INPUT_PAGE_UP }, { KEY_NPAGE, INPUT_PAGE_DOWN },
	{ KEY_HOME, INPUT_HOME },     { KEY_END, INPUT_END },
	{ KEY_ENTER, INPUT_ENTER },   { KEY_BACKSPACE, INPUT_BACKSPACE },
};

static void refuse_type(GError **error)
{
	g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_FAILED,
		    "cannot draw on a terminal of type TERM=%s; set TERM=xterm, or use --batch",
		    g_getenv("TERM") ?: "");
}

static bool type_is_usable(void)
{
	bool usable;
	int cause;

	if (setupterm(NULL, STDOUT_FILENO, &cause) != OK)
		return false;
	usable = tigetstr("cup");
	del_curterm(cur_term);
	return usable;
}

/* Standard input may be a pipe that is meant for the command. */
static FILE *open_keyboard(void)
{
	struct stat input, output;

	if (!fstat(STDIN_FILENO, &input) && !fstat(STDOUT_FILENO, &output) &&
	    isatty(STDIN_FILENO) && input.st_rdev == output.st_rdev)
		return stdin;
	return tcgetpgrp(STDOUT_FILENO) < 0 ? NULL : fopen("/dev/tty", "re");
}

struct terminal *terminal_open(GError **error)
{
	struct terminal terminal = { .invalid = true };

	if (!type_is_usable()) {
		refuse_type(error);
		return NULL;
	}
	terminal.keyboard = open_keyboard();
	if (!terminal.keyboard) {
		g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_FAILED,
			    "cannot read keys: standard input is not the terminal; use --batch");
		return NULL;
	}
	terminal.grid = grid_new(0, 0);
	terminal.shown = grid_new(0, 0);
	return g_memdup2(&terminal, sizeof(terminal));
}

static void give_back(const struct terminal *terminal)
{
	if (!isendwin() && terminal_is_ours(terminal))
		endwin();
}

void terminal_close(struct terminal *terminal)
{
	if (terminal->screen) {
		give_back(terminal);
		rescue_disarm();
		delscreen(terminal->screen);
	}
	if (terminal->keyboard != stdin)
		fclose(terminal->keyboard);
	grid_free(terminal->grid);
	grid_free(terminal->shown);
	g_free(terminal);
}

static bool start_colors(void)
{
	if (*(g_getenv("NO_COLOR") ?: "") || !has_colors() || start_color() != OK ||
	    use_default_colors() != OK)
		return false;
	for (int style = STYLE_PLAIN + 1; style < STYLE_COUNT; style++)
		init_pair(style, looks[style].color, DEFAULT_COLOR);
	return true;
}

/* After a stray Ctrl-S, ktop would sleep in a write and hear no signal. */
static void turn_off_flow_control(void)
{
	struct termios modes;

	if (tcgetattr(STDOUT_FILENO, &modes))
		return;
	modes.c_iflag &= ~IXON;
	tcsetattr(STDOUT_FILENO, TCSANOW, &modes);
	def_prog_mode();
}

bool terminal_take(struct terminal *terminal, GError **error)
{
	struct termios modes = {};

	/* In the background this waits for fg, so that the modes are not those of a prompt. */
	tcdrain(STDOUT_FILENO);
	tcgetattr(STDOUT_FILENO, &modes);

	/* ncurses leaves alone a signal that is ignored. Being blocked, it still arrives. */
	signal(SIGTSTP, SIG_IGN);
	terminal->screen = newterm(NULL, stdout, terminal->keyboard);
	if (!terminal->screen) {
		refuse_type(error);
		return false;
	}
	rescue_arm(&modes);
	cbreak();
	noecho();
	turn_off_flow_control();
	nodelay(stdscr, true);
	leaveok(stdscr, true);
	typeahead(-1);
	set_escdelay(ESCAPE_WAIT_MS);
	curs_set(0);
	terminal->colored = start_colors();
	return true;
}

bool terminal_is_ours(const struct terminal *terminal G_GNUC_UNUSED)
{
	pid_t foreground = tcgetpgrp(STDOUT_FILENO);

	return foreground < 0 || foreground == getpgrp();
}

int terminal_fd(const struct terminal *terminal)
{
	return fileno(terminal->keyboard);
}

static int read_key(void)
{
	wint_t code;
	int kind = get_wch(&code);

	if (kind == ERR)
		return 0;
	if (kind == OK)
		return code == '\b' ? INPUT_BACKSPACE : (int)code ?: INPUT_UNKNOWN;
	for (size_t i = 0; i < G_N_ELEMENTS(function_keys); i++) {
		if (function_keys[i].code == code)
			return function_keys[i].key;
	}
	return INPUT_UNKNOWN;
}

struct input terminal_next_input(struct terminal *terminal G_GNUC_UNUSED)
{
	return (struct input){ .key = read_key() };
}

static void start_afresh(struct terminal *terminal)
{
	struct winsize size;

	/* The first refresh after endwin() takes the terminal again. */
	if (isendwin())
		refresh();
	reset_prog_mode();
	keypad(stdscr, true);
	if (!ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) && size.ws_row && size.ws_col)
		resize_term(size.ws_row, size.ws_col);
	clear();

	grid_free(terminal->grid);
	grid_free(terminal->shown);
	terminal->grid = grid_new(COLS, LINES);
	terminal->shown = grid_new(COLS, LINES);
	terminal->invalid = false;
}

struct grid *terminal_grid(struct terminal *terminal)
{
	if (terminal->invalid)
		start_afresh(terminal);
	return terminal->grid;
}

static void show_row(const struct terminal *terminal, int y)
{
	g_autofree cchar_t *characters = g_new0(cchar_t, terminal->grid->width + 1);
	const struct cell *cell = grid_row(terminal->grid, y);
	int count = 0;

	for (int x = 0; x < terminal->grid->width; x++, cell++) {
		const struct look *look = &looks[cell->style];
		bool colored = terminal->colored && look->color != DEFAULT_COLOR;

		if (cell->text[0])
			setcchar(&characters[count++], cell->text,
				 colored ? look->colored : look->plain, colored ? cell->style : 0,
				 NULL);
	}
	mvadd_wchnstr(y, 0, characters, count);
}

void terminal_show(struct terminal *terminal)
{
	size_t size = terminal->grid->width * sizeof(struct cell);

	for (int y = 0; y < terminal->grid->height; y++) {
		if (!memcmp(grid_row(terminal->shown, y), grid_row(terminal->grid, y), size))
			continue;
		memcpy(grid_row(terminal->shown, y), grid_row(terminal->grid, y), size);
		show_row(terminal, y);
	}
	refresh();
}

void terminal_invalidate(struct terminal *terminal)
{
	terminal->invalid = true;
}

void terminal_suspend(struct terminal *terminal)
{
	sigset_t stop;

	give_back(terminal);
	sigemptyset(&stop);
	sigaddset(&stop, SIGTSTP);

	signal(SIGTSTP, SIG_DFL);
	raise(SIGTSTP);
	pthread_sigmask(SIG_UNBLOCK, &stop, NULL);
	pthread_sigmask(SIG_BLOCK, &stop, NULL);
	signal(SIGTSTP, SIG_IGN);
	terminal_invalidate(terminal);
}
