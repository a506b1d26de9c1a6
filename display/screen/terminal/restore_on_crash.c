#include "display/screen/terminal/restore_on_crash.h"

#include <curses.h>
#include <glib.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <term.h>
#include <unistd.h>

/* A terminal has no room while another thread writes to it. */
#define ROOM_WAIT_MS 50

static const int fatal_signals[] = { SIGSEGV, SIGBUS,  SIGABRT, SIGILL,	 SIGFPE, SIGTRAP,
				     SIGSYS,  SIGXCPU, SIGALRM, SIGUSR1, SIGUSR2 };

/* Plain attributes and colours, a visible cursor, ordinary keys, the shell's screen. */
static const char *const farewells[] = { "sgr0", "op", "cnorm", "rmkx", "rmcup" };

/* A handler has no other way to its data. It is written only while no handler is installed. */
static struct {
	atomic_bool enabled;
	struct termios modes;
	char farewell[256];
	size_t length;
	struct sigaction previous[G_N_ELEMENTS(fatal_signals)];
	stack_t previous_stack;
	char stack[1 << 16]; /* for when the display thread has overflowed its own */
} restore_terminal;

static void restore_handlers(void)
{
	for (size_t i = 0; i < G_N_ELEMENTS(fatal_signals); i++)
		sigaction(fatal_signals[i], &restore_terminal.previous[i], NULL);
}

void crash_restore_now(void)
{
	pid_t foreground = tcgetpgrp(STDOUT_FILENO);

	if (!restore_terminal.enabled || (foreground >= 0 && foreground != getpgrp()))
		return;
	tcsetattr(STDOUT_FILENO, TCSANOW, &restore_terminal.modes);
	if (poll(&(struct pollfd){ STDOUT_FILENO, POLLOUT, 0 }, 1, ROOM_WAIT_MS) > 0)
		(void)!write(STDOUT_FILENO, restore_terminal.farewell, restore_terminal.length);
}

static void on_fatal_signal(int number)
{
	crash_restore_now();
	restore_handlers();
	raise(number);
}

static int add_to_farewell(int byte)
{
	if (restore_terminal.length < sizeof(restore_terminal.farewell))
		restore_terminal.farewell[restore_terminal.length++] = byte;
	return byte;
}

void crash_restore_enable(const struct termios *modes, const char *undo)
{
	const struct sigaction action = { .sa_handler = on_fatal_signal, .sa_flags = SA_ONSTACK };

	restore_terminal.modes = *modes;
	restore_terminal.length = 0;
	tputs(undo, 1, add_to_farewell);
	for (size_t i = 0; i < G_N_ELEMENTS(farewells); i++)
		tputs(tigetstr(farewells[i]), 1, add_to_farewell);

	restore_terminal.enabled = true;
	for (size_t i = 0; i < G_N_ELEMENTS(fatal_signals); i++) {
		sigaction(fatal_signals[i], NULL, &restore_terminal.previous[i]);
		if (restore_terminal.previous[i].sa_handler != SIG_IGN)
			sigaction(fatal_signals[i], &action, NULL);
	}
}

void crash_restore_disable(void)
{
	restore_handlers();
	restore_terminal.enabled = false;
}

void crash_restore_use_stack(bool use)
{
	const stack_t own = { .ss_sp = restore_terminal.stack,
			      .ss_size = sizeof(restore_terminal.stack) };

	if (use)
		sigaltstack(&own, &restore_terminal.previous_stack);
	else
		sigaltstack(&restore_terminal.previous_stack, NULL);
}
