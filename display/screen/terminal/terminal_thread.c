#include "display/screen/terminal/terminal_thread.h"

#include <signal.h>

#include "config/base/cancel.h"
#include "config/base/clock.h"
#include "config/base/fd.h"
#include "config/base/mailbox.h"
#include "config/base/progress.h"
#include "display/ending.h"
#include "display/screen/terminal/busy_sign.h"
#include "display/screen/terminal/deferred_stderr.h"
#include "display/screen/terminal/key_queue.h"
#include "display/screen/terminal/restore_on_crash.h"
#include "display/signals.h"

/* No signal tells a running job that it has been brought to the foreground. */
#define BACKGROUND_CHECK_MS 250

/* Only on a terminal that has been taken can `q` end a long start. */
#define TAKE_AFTER_MS 100
#define TAKE_CHECK_MS 25

/* For a terminal that takes no output. */
#define STOP_WAIT (400 * NSEC_PER_MSEC)

struct terminal_thread {
	pthread_t thread;
	struct mailbox inbox;  /* wakes the thread */
	struct mailbox outbox; /* wakes the display */
	atomic_bool must_take;
	atomic_bool must_stop;
	atomic_bool in_front;
	atomic_bool wants_picture;
	struct grid *drawn; /* the display's own */

	pthread_mutex_t lock;
	pthread_cond_t has_stopped;
	bool stopped;
	struct key_queue keys;
	int width, height;
	struct grid *picture;
	bool is_new;

	/* The thread's own. */
	struct terminal *terminal;
	int signals;
	bool writer_may_ask; /* of a piped input, for a password, while a baseline is read */
	bool taken;
	bool must_draw;
	bool shows_sign;
	GError *failure;
};

static void ask_for_picture(struct terminal_thread *thread)
{
	thread->wants_picture = true;
	mailbox_wake(&thread->outbox);
}

static bool start_is_slow(const struct terminal_thread *thread)
{
	g_autofree char *progress = progress_describe(TAKE_AFTER_MS);

	return progress && !thread->writer_may_ask;
}

/*
 * A start that fails at once should not flash the screen, nor one that waits steal a password. In
 * the background, SIGTTOU would stop ktop again after each SIGCONT, before it could act on SIGTERM.
 */
static void take_when_due(struct terminal_thread *thread)
{
	if (!thread->taken && !thread->failure && (thread->must_take || start_is_slow(thread)) &&
	    terminal_is_ours(thread->terminal)) {
		deferred_stderr_begin();
		thread->taken = thread->must_draw =
			terminal_take(thread->terminal, &thread->failure);
	}
	if (thread->failure && thread->must_take)
		ending_request();
}

static bool is_same_size(const struct grid *grid, int width, int height)
{
	return grid->width == width && grid->height == height;
}

/* Under the lock. A picture of another size could show a part of a figure. */
static bool copy_picture(struct terminal_thread *thread, struct grid *grid)
{
	if (!is_same_size(grid, thread->width, thread->height)) {
		thread->width = grid->width;
		thread->height = grid->height;
		ask_for_picture(thread);
	}
	thread->is_new = false;
	if (!is_same_size(thread->picture, grid->width, grid->height)) {
		grid_clear(grid);
		return false;
	}
	memcpy(grid->cells, thread->picture->cells,
	       sizeof(*grid->cells) * grid->width * grid->height);
	return true;
}

/* Returns the time until it must be called again, or -1. */
static int draw(struct terminal_thread *thread)
{
	struct grid *grid = terminal_grid(thread->terminal);
	const bool had_sign = thread->shows_sign, busy = progress_is_active();
	bool has_picture = false, due;
	unsigned int keys;
	int64_t waited;

	pthread_mutex_lock(&thread->lock);
	keys = thread->keys.keys->len;
	waited = key_queue_waited(&thread->keys, clock_ms());
	due = thread->must_draw || thread->is_new || had_sign || busy ||
	      waited >= BUSY_SIGN_AFTER_MS;
	if (due)
		has_picture = copy_picture(thread, grid);
	pthread_mutex_unlock(&thread->lock);

	thread->must_draw = false;
	thread->shows_sign = due && busy_sign_draw(grid, keys, waited);
	if (has_picture || had_sign || thread->shows_sign)
		terminal_show(thread->terminal);
	if (keys && waited < BUSY_SIGN_AFTER_MS)
		return BUSY_SIGN_AFTER_MS - (int)waited;
	return keys || busy || thread->shows_sign ? PROGRESS_EVERY_MS : -1;
}

static int show(struct terminal_thread *thread)
{
	const bool in_front = thread->taken && terminal_is_ours(thread->terminal);
	const int timeout = in_front ? draw(thread) : BACKGROUND_CHECK_MS;

	if (atomic_exchange(&thread->in_front, in_front) != in_front)
		ask_for_picture(thread);
	if (!thread->taken && !thread->must_take)
		return progress_is_active() ? TAKE_CHECK_MS : -1;
	return timeout;
}

static void read_keys(struct terminal_thread *thread)
{
	struct input input;
	bool quits = false;

	/* What follows `q` is for the shell. */
	while (!quits && (input = terminal_next_input(thread->terminal)).key) {
		pthread_mutex_lock(&thread->lock);
		quits = key_queue_add(&thread->keys, input,
				      input.key == INPUT_CLICK && input.y == thread->height - 1,
				      clock_ms());
		pthread_mutex_unlock(&thread->lock);
		thread->must_draw |= input.key == '\f';
	}
	if (quits)
		ending_request();
	mailbox_wake(&thread->outbox);
}

static void take_signals(struct terminal_thread *thread)
{
	int number;

	while ((number = signals_read(thread->signals, NULL))) {
		if (number == SIGTSTP)
			terminal_suspend(thread->terminal);
		else
			terminal_invalidate(thread->terminal);
		thread->must_draw = true;
	}
}

static void poll_once(struct terminal_thread *thread, int timeout)
{
	enum {
		INBOX,
		SIGNALS,
		KEYBOARD
	};
	const bool reads = thread->taken && !*ending_flag();
	struct pollfd fds[] = {
		[INBOX] = { thread->inbox.fd, POLLIN, 0 },
		[SIGNALS] = { thread->signals, POLLIN, 0 },
		[KEYBOARD] = { reads ? terminal_fd(thread->terminal) : -1,
			       thread->in_front ? POLLIN : 0, 0 },
	};

	poll(fds, G_N_ELEMENTS(fds), timeout);
	if (fds[INBOX].revents)
		mailbox_clear_wake(&thread->inbox);
	if (fds[KEYBOARD].revents & ~POLLIN)
		ending_request(); /* the terminal has gone */
	else if (fds[KEYBOARD].revents)
		read_keys(thread);
	if (fds[SIGNALS].revents)
		take_signals(thread);
}

static void *run(void *argument)
{
	struct terminal_thread *thread = argument;

	while (!thread->must_stop) {
		take_when_due(thread);
		poll_once(thread, show(thread));
	}
	terminal_close(thread->terminal);
	deferred_stderr_end();

	pthread_mutex_lock(&thread->lock);
	thread->stopped = true;
	pthread_cond_broadcast(&thread->has_stopped);
	pthread_mutex_unlock(&thread->lock);
	return NULL;
}

/*
 * Any thread. False if the thread is stuck in a write; the terminal's modes are restored even so.
 */
static bool wait_for_stop(struct terminal_thread *thread)
{
	struct timespec deadline = clock_deadline(clock_now() + STOP_WAIT);
	bool stopped;

	thread->must_stop = true;
	mailbox_wake(&thread->inbox);
	pthread_mutex_lock(&thread->lock);
	while (!thread->stopped && !pthread_cond_clockwait(&thread->has_stopped, &thread->lock,
							   CLOCK_MONOTONIC, &deadline))
		;
	stopped = thread->stopped;
	pthread_mutex_unlock(&thread->lock);
	if (!stopped)
		crash_restore_now();
	return stopped;
}

static void abandon(void *thread)
{
	wait_for_stop(thread);
}

static void thread_free(struct terminal_thread *thread)
{
	mailbox_clear(&thread->inbox, NULL);
	mailbox_clear(&thread->outbox, NULL);
	fd_close(&thread->signals);
	key_queue_clear(&thread->keys);
	grid_free(thread->drawn);
	grid_free(thread->picture);
	g_free(thread);
}

struct terminal_thread *terminal_thread_start(const struct settings *settings, GError **error)
{
	static const int taken[] = { SIGTSTP, SIGCONT, SIGWINCH, 0 };
	struct terminal *terminal = terminal_open(settings, error);
	struct terminal_thread *thread;

	if (!terminal)
		return NULL;
	thread = g_new(struct terminal_thread, 1);
	*thread = (struct terminal_thread){
		.inbox.fd = -1,
		.outbox.fd = -1,
		.drawn = grid_new(0, 0),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.has_stopped = PTHREAD_COND_INITIALIZER,
		.picture = grid_new(0, 0),
		.terminal = terminal,
		.signals = signals_open(taken, error),
		.writer_may_ask = settings->baseline && ending_input_is_endless(settings),
	};
	key_queue_init(&thread->keys);
	if (thread->signals < 0 || !mailbox_init(&thread->inbox, error) ||
	    !mailbox_init(&thread->outbox, error) ||
	    !signals_start_thread(&thread->thread, "ktop-terminal", run, thread, error)) {
		terminal_close(terminal);
		thread_free(thread);
		return NULL;
	}
	cancel_add_undo(abandon, thread);
	progress_set_listener(thread->inbox.fd);
	crash_restore_use_stack(true);
	return thread;
}

void terminal_thread_take(struct terminal_thread *thread)
{
	thread->must_take = true;
	mailbox_wake(&thread->inbox);
}

bool terminal_thread_stop(struct terminal_thread *thread, GError **error)
{
	const bool stopped = wait_for_stop(thread);
	GError *failure;

	cancel_remove_undo(abandon, thread);
	progress_set_listener(-1);
	crash_restore_use_stack(false);
	if (!stopped) {
		pthread_detach(thread->thread);
		ending_avoid_exit();
		return true;
	}
	pthread_join(thread->thread, NULL);
	failure = thread->failure;
	thread_free(thread);
	if (failure)
		g_propagate_error(error, failure);
	return !failure;
}

int terminal_thread_fd(const struct terminal_thread *thread)
{
	return thread->outbox.fd;
}

bool terminal_thread_take_news(struct terminal_thread *thread)
{
	mailbox_clear_wake(&thread->outbox);
	return atomic_exchange(&thread->wants_picture, false);
}

bool terminal_thread_is_in_front(const struct terminal_thread *thread)
{
	return thread->in_front;
}

struct input terminal_thread_peek_key(struct terminal_thread *thread, bool typing)
{
	struct input input;

	pthread_mutex_lock(&thread->lock);
	input = key_queue_peek(&thread->keys, typing);
	pthread_mutex_unlock(&thread->lock);
	return input;
}

void terminal_thread_take_key(struct terminal_thread *thread)
{
	pthread_mutex_lock(&thread->lock);
	key_queue_take(&thread->keys);
	pthread_mutex_unlock(&thread->lock);
}

struct grid *terminal_thread_grid(struct terminal_thread *thread)
{
	pthread_mutex_lock(&thread->lock);
	if (!is_same_size(thread->drawn, thread->width, thread->height)) {
		grid_free(thread->drawn);
		thread->drawn = grid_new(thread->width, thread->height);
	}
	pthread_mutex_unlock(&thread->lock);
	return thread->drawn;
}

void terminal_thread_show(struct terminal_thread *thread)
{
	struct grid *drawn = thread->drawn;

	pthread_mutex_lock(&thread->lock);
	thread->drawn = thread->picture;
	thread->picture = drawn;
	thread->is_new = true;
	key_queue_answer(&thread->keys);
	pthread_mutex_unlock(&thread->lock);
	mailbox_wake(&thread->inbox);
}
