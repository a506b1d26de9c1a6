#include "display/screen/terminal/terminal.h"

#include <curses.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "display/screen/terminal/keyboard.h"
#include "display/screen/terminal/palette.h"
#include "display/screen/terminal/restore_on_crash.h"

/* Last, as its macros take many ordinary words. */
#include <term.h>

struct terminal {
	const struct settings *settings;
	FILE *input;
	SCREEN *screen; /* once taken */
	struct keyboard keyboard;
	struct palette palette;
	bool has_mouse;
	bool invalid;
	struct grid *grid;
	struct grid *shown; /* what ncurses has of it */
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
static FILE *open_input(void)
{
	struct stat input, output;

	if (!fstat(STDIN_FILENO, &input) && !fstat(STDOUT_FILENO, &output) &&
	    isatty(STDIN_FILENO) && input.st_rdev == output.st_rdev)
		return stdin;
	return tcgetpgrp(STDOUT_FILENO) < 0 ? NULL : fopen("/dev/tty", "re");
}

struct terminal *terminal_open(const struct settings *settings, GError **error)
{
	struct terminal terminal = { .settings = settings, .invalid = true };

	if (!type_is_usable()) {
		refuse_type(error);
		return NULL;
	}
	terminal.input = open_input();
	if (!terminal.input) {
		g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_FAILED,
			    "cannot read keys: standard input is not the terminal; use --batch");
		return NULL;
	}
	terminal.grid = grid_new(0, 0);
	terminal.shown = grid_new(0, 0);
	return g_memdup2(&terminal, sizeof(terminal));
}

static void tell_mouse(const struct terminal *terminal, const char *order)
{
	if (terminal->has_mouse)
		dprintf(STDOUT_FILENO, "%s", order);
}

static void give_back(const struct terminal *terminal)
{
	if (!terminal->screen || isendwin() || !terminal_is_ours(terminal))
		return;
	tell_mouse(terminal, MOUSE_REPORTS_OFF);
	endwin();
}

void terminal_close(struct terminal *terminal)
{
	if (terminal->screen) {
		give_back(terminal);
		crash_restore_disable();
		delscreen(terminal->screen);
	}
	if (terminal->input != stdin)
		fclose(terminal->input);
	grid_free(terminal->grid);
	grid_free(terminal->shown);
	g_free(terminal);
}

/* A stray Ctrl-S would stop the screen, and with it the keys. */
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

	tcgetattr(STDOUT_FILENO, &modes);

	/* ncurses leaves alone a signal that is ignored. Being blocked, it still arrives. */
	signal(SIGTSTP, SIG_IGN);
	terminal->screen = newterm(NULL, stdout, terminal->input);
	if (!terminal->screen) {
		refuse_type(error);
		return false;
	}
	/* Until it has once resumed from endwin(), ncurses writes at each move of the cursor. */
	endwin();
	refresh();
	terminal->has_mouse = terminal->settings->screen.mouse && tigetstr("kmous");
	crash_restore_enable(&modes, terminal->has_mouse ? MOUSE_REPORTS_OFF : "");
	cbreak();
	noecho();
	turn_off_flow_control();
	leaveok(stdscr, true);
	typeahead(-1);
	curs_set(0);
	keyboard_start(&terminal->keyboard);
	palette_init(&terminal->palette, terminal->settings->screen.colors);
	return true;
}

bool terminal_is_ours(const struct terminal *terminal G_GNUC_UNUSED)
{
	pid_t foreground = tcgetpgrp(STDOUT_FILENO);

	return foreground < 0 || foreground == getpgrp();
}

int terminal_fd(const struct terminal *terminal)
{
	return fileno(terminal->input);
}

struct input terminal_next_input(struct terminal *terminal)
{
	struct input input = keyboard_next(&terminal->keyboard);

	/* Ctrl-L redraws what wall(1) or the kernel's console has overwritten. */
	if (input.key == '\f')
		terminal_invalidate(terminal);
	return input;
}

static void start_afresh(struct terminal *terminal)
{
	struct winsize size;

	/* The first refresh after endwin() takes the terminal again. */
	if (isendwin())
		refresh();
	reset_prog_mode();
	keypad(stdscr, true);
	tell_mouse(terminal, MOUSE_REPORTS_ON);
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

/* Leaves out the cells at its end that ncurses has already, which are most of a wide screen. */
static void show_row(const struct terminal *terminal, int y)
{
	const struct cell *cell = grid_row(terminal->grid, y),
			  *shown = grid_row(terminal->shown, y);
	int end = terminal->grid->width, count = 0;
	g_autofree cchar_t *characters = NULL;

	while (end && !memcmp(&cell[end - 1], &shown[end - 1], sizeof(*cell)))
		end--;
	characters = g_new0(cchar_t, end + 1);
	for (int x = 0; x < end; x++, cell++) {
		const struct pen *pen = &terminal->palette.pens[cell->style];

		if (cell->text[0])
			setcchar(&characters[count++], cell->text, pen->attributes, pen->pair,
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
		show_row(terminal, y);
		memcpy(grid_row(terminal->shown, y), grid_row(terminal->grid, y), size);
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
