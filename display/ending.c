#include "display/ending.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>

#include "config/base/cancel.h"
#include "config/base/clock.h"
#include "config/base/fd.h"
#include "config/base/mailbox.h"
#include "config/base/progress.h"
#include "display/signals.h"

/* One that follows sooner is the same signal again: timeout(1) sends each twice. */
#define SECOND_SIGNAL_MS 200

/* How long a display without output to finish has to notice that it is to stop. */
#define DISPLAY_WAIT_MS 50

/* How long freeing memory may take. LeakSanitizer needs to see all of it. */
#ifdef __SANITIZE_ADDRESS__
#define FREEING_WAIT_MS 3000
#else
#define FREEING_WAIT_MS 10
#endif

#define EXIT_COMMAND_STOPPED (128 + SIGTERM)
#define DESCRIPTORS_EXPECTED 1024

enum phase {
	PHASE_STARTING, /* a conversion stays in it, as a part of its output is worth nothing */
	PHASE_RUNNING,
	PHASE_CLOSING,
	PHASE_FREEING,
};

static struct {
	const struct settings *settings;
	bool endless;
	pthread_t thread;
	int signals;
	struct mailbox inbox;  /* wakes the thread */
	struct mailbox outbox; /* wakes the display */

	_Atomic enum phase phase;
	atomic_bool written;
	atomic_bool closed;
	bool avoids_exit;
	atomic_bool reopen_wanted;
	atomic_bool requested;
	_Atomic int64_t requested_at;
	_Atomic int64_t finished_at;
	int64_t terminated_at; /* by the first SIGTERM */
	atomic_int status;     /* in PHASE_FREEING */
	char *message;	       /* of an abandoned run; or NULL */
} ending;

bool ending_input_is_endless(const struct settings *settings)
{
	for (char **input = settings->inputs; input && *input; input++) {
		struct stat status;

		if (!(g_str_equal(*input, "-") ? fstat(STDIN_FILENO, &status)
					       : stat(*input, &status)) &&
		    (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)))
			return true;
	}
	return false;
}

static bool serves_input(const struct settings *settings)
{
	return settings->input && settings->listen.any.sa_family;
}

static bool prints(const struct settings *settings)
{
	return settings->probes.dry_run ||
	       (settings->output.batch && !settings->output.no_reports && !serves_input(settings));
}

/* When to give up on the display, after it has been asked to stop. */
static int64_t patience_ends_at(void)
{
	const struct settings *settings = ending.settings;
	const enum phase phase = ending.phase;

	if (phase == PHASE_STARTING)
		return ending.requested_at;
	if (phase == PHASE_RUNNING && !prints(settings) && !settings->recorder.folder)
		return ending.requested_at + DISPLAY_WAIT_MS;
	return ENDING_NEVER;
}

/* The file of -o is put in place whole, unless reports are added to it as they come. */
static char *describe_output(const struct output_settings *output)
{
	const bool is_whole = !output->append && (format_can(output->format, FORMAT_WHOLE_RUN) ||
						  (ending.settings->input && !ending.endless));

	if (!output->path)
		return g_strdup("the output is incomplete");
	return g_strdup_printf("%s is %s", output->path, is_whole ? "not written" : "incomplete");
}

/* A report that is missing must not pass for an empty one. A run without intervals has none. */
static bool lacks_a_report(const struct settings *settings)
{
	return settings->output.path || settings->baseline || settings->probes.dry_run ||
	       format_can(settings->output.format, FORMAT_WHOLE_RUN) ||
	       (settings->input && !ending.endless);
}

/* Sets the message, and returns the status. */
static int judge(void)
{
	const struct settings *settings = ending.settings;
	const bool starting = ending.phase == PHASE_STARTING;
	g_autofree char *output = NULL;

	if (ending.phase == PHASE_FREEING)
		return ending.status;
	if (!starting && settings->recorder.folder) {
		ending.message = g_strdup("interrupted; the recording may lack its last seconds");
		return EXIT_FAILURE;
	}
	if (prints(settings) && !ending.written && (!starting || lacks_a_report(settings))) {
		output = describe_output(&settings->output);
		ending.message = g_strdup_printf(
			"interrupted%s; %s", settings->input ? " before the end of the input" : "",
			output);
		return EXIT_FAILURE;
	}
	if (starting && prints(settings) && !ending.written)
		ending.message = g_strdup("interrupted before the first sample");
	return starting && settings->target.command ? EXIT_COMMAND_STOPPED : EXIT_SUCCESS;
}

/* It is the last undo, so the terminal is the shell's by now. */
static void tell_loss(void *unused G_GNUC_UNUSED)
{
	if (ending.message && stderr_has_room())
		g_message("%s", ending.message);
}

static G_NORETURN void abandon(void)
{
	int status, of_command;

	cancel_stop_steps();
	status = judge();
	of_command = cancel_undo_all();
	/* ThreadSanitizer hooks _exit(), and would miss the joins that are left out on purpose. */
	syscall(SYS_exit_group, status ?: of_command);
	abort();
}

/* A script may clean up with `kill 0`, which reaches ktop too. */
static bool may_be_of_command(pid_t sender)
{
	return ending.settings->target.command && sender && sender != getppid() &&
	       getpgid(sender) == getpgrp();
}

/*
 * Whether somebody has chosen to lose the output. Nobody has when a terminal that goes away sends
 * SIGHUP several times, or when a script or systemd follows Ctrl-C or SIGHUP with SIGTERM.
 */
static bool is_second_signal(int number, pid_t sender)
{
	const int64_t first_at = number == SIGTERM ? ending.terminated_at : ending.requested_at;

	return number != SIGHUP && clock_ms() >= first_at + SECOND_SIGNAL_MS &&
	       !may_be_of_command(sender);
}

static void take_signal(int number, pid_t sender)
{
	if (number == SIGHUP && ending.settings->output.path) {
		ending.reopen_wanted = true;
		mailbox_wake(&ending.outbox);
	} else if (is_second_signal(number, sender)) {
		abandon();
	} else {
		if (number == SIGTERM && !may_be_of_command(sender))
			ending.terminated_at = MIN(ending.terminated_at, clock_ms());
		ending_request();
	}
}

static void *watch(void *unused G_GNUC_UNUSED)
{
	struct pollfd fds[] = { { ending.signals, POLLIN, 0 }, { ending.inbox.fd, POLLIN, 0 } };
	SCOPED_PROGRESS struct progress *finishing = NULL;

	while (!ending.closed) {
		int64_t deadline = MIN(patience_ends_at(), ending.finished_at + FREEING_WAIT_MS);
		int64_t left = deadline - clock_ms();
		pid_t sender;
		int number;

		if (left <= 0)
			abandon();
		if (ending.requested && !finishing)
			finishing = progress_begin(0, "finishing, which Ctrl-C abandons");
		poll(fds, G_N_ELEMENTS(fds), deadline < ENDING_NEVER ? (int)left : -1);
		mailbox_clear_wake(&ending.inbox);
		while ((number = signals_read(ending.signals, &sender)))
			take_signal(number, sender);
	}
	return NULL;
}

/* Once there is a second thread, each doubling of the table waits for an RCU grace period. */
static void grow_descriptor_table(void)
{
	SCOPED_FD int high G_GNUC_UNUSED =
		fcntl(ending.signals, F_DUPFD_CLOEXEC, DESCRIPTORS_EXPECTED - 1);
}

static int open_signals(const struct settings *settings, GError **error)
{
	const bool screen = !settings->output.batch && !prints(settings) && !serves_input(settings);
	const bool hangup = screen || settings->output.path || !signals_ignored(SIGHUP);
	const int taken[] = { SIGINT, SIGTERM, hangup ? SIGHUP : 0, screen ? SIGQUIT : 0, 0 };

	return signals_open(taken, error);
}

bool ending_open(const struct settings *settings, GError **error)
{
	ending.settings = settings;
	ending.endless = ending_input_is_endless(settings);
	ending.requested_at = ending.finished_at = ending.terminated_at = ENDING_NEVER;
	ending.signals = open_signals(settings, error);
	if (ending.signals < 0 || !mailbox_init(&ending.inbox, error) ||
	    !mailbox_init(&ending.outbox, error))
		return false;
	cancel_add_undo(tell_loss, NULL);
	grow_descriptor_table();
	return signals_start_thread(&ending.thread, "ktop-signals", watch, NULL, error);
}

/* The descriptors stay, as a thread that was left behind may still make a request. */
void ending_close(void)
{
	ending.closed = true;
	mailbox_wake(&ending.inbox);
	pthread_join(ending.thread, NULL);
}

/* A run that is being abandoned must not go on to start its command. */
static void enter(enum phase phase)
{
	cancel_hold();
	ending.phase = phase;
	cancel_release();
}

void ending_begin_run(void)
{
	enter(PHASE_RUNNING);
}

void ending_begin_closing(void)
{
	enter(PHASE_CLOSING);
}

void ending_note_written(void)
{
	ending.written = true;
}

void ending_finish(int status)
{
	ending.status = status;
	enter(PHASE_FREEING);
	ending.finished_at = clock_ms();
	mailbox_wake(&ending.inbox);
	while (ending.avoids_exit)
		pause();
}

void ending_avoid_exit(void)
{
	ending.avoids_exit = true;
}

void ending_request(void)
{
	if (atomic_exchange(&ending.requested, true))
		return;
	ending.requested_at = clock_ms();
	mailbox_wake(&ending.inbox);
	mailbox_wake(&ending.outbox);
}

int ending_fd(void)
{
	return ending.outbox.fd;
}

int64_t ending_take_request(void)
{
	mailbox_clear_wake(&ending.outbox);
	return ending.requested_at;
}

bool ending_take_reopen(void)
{
	return atomic_exchange(&ending.reopen_wanted, false);
}

const atomic_bool *ending_flag(void)
{
	return &ending.requested;
}
