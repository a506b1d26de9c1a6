#include "display/screen/screen.h"

#include <poll.h>
#include <stdlib.h>

#include "config/base/cancel.h"
#include "config/base/clock.h"
#include "config/base/progress.h"
#include "display/ending.h"
#include "display/export/exporter.h"
#include "display/screen/compare_mode.h"
#include "display/screen/key_bindings.h"
#include "display/screen/mouse.h"
#include "display/screen/terminal/terminal_thread.h"
#include "display/screen/waits_mode.h"
#include "display/screen/why_mode.h"

/* Symbols arrive in bursts, one file at a time, and each query scans the whole window. */
#define NAMES_SPACING_MS 300

/* After a query, refreshes wait this many times as long, so that keys get their turn. */
#define REST_FACTOR 4

#define SLOW_STEP_MS 100

struct screen {
	struct terminal_thread *terminal;
	struct session *session;
	struct baseline *baseline; /* or NULL */
	struct exporters *exporters;
	struct ui_state *ui;
	/* While `session` and `ui` are of a wait session, the run's own go on behind; else NULL. */
	struct session *session_behind;
	struct ui_state *ui_behind;
	bool has_names;
	bool must_draw;
	bool must_answer; /* a key */
	bool urgent;	  /* a key has changed the query */
	bool was_slow;	  /* the last update */
	int64_t updated_at;
	int64_t rested_at;
};

/* -1 if no update is due. */
static int ms_until_update(const struct screen *screen)
{
	const struct ui_state *ui = screen->ui;

	if (ui->must_update && screen->urgent)
		return 0;
	if (ui->must_update)
		return MAX(screen->rested_at - clock_ms(), 0);
	if (!screen->has_names || (ui->frozen && !ui->names_pending))
		return -1;
	return MAX(MAX(screen->updated_at + NAMES_SPACING_MS, screen->rested_at) - clock_ms(), 0);
}

/* What the next key needs of an update, even if that is skipped. */
static void prepare(struct screen *screen)
{
	if (screen->ui->view->needs_stacks)
		session_start_stacks(screen->session);
	ui_prepare(screen->ui, session_history(screen->session));
}

static void update(struct screen *screen)
{
	/* A live refresh is quick as a rule, and need not wake the terminal's thread for this. */
	SCOPED_PROGRESS struct progress *progress =
		screen->urgent || screen->was_slow || screen->ui->target_ended
			? progress_begin(0, "summing up")
			: NULL;
	struct session *session = screen->session;
	struct ui_state *ui = screen->ui;
	int64_t began = clock_ms();

	if (ui->view->needs_stacks)
		session_start_stacks(session);
	ui->by_key = screen->urgent;
	ui_update(ui, session_history(session));
	ui->names_pending = session_names_pending(session, ui->query.from, ui->query.to);
	screen->has_names = false;
	screen->must_draw = true;
	screen->urgent = false;
	screen->updated_at = clock_ms();
	screen->was_slow = screen->updated_at - began >= SLOW_STEP_MS;
	screen->rested_at = screen->updated_at + REST_FACTOR * (screen->updated_at - began);
}

static void draw(struct screen *screen)
{
	screen->ui->exporter_status = exporters_status(screen->exporters);
	ui_draw(screen->ui, terminal_thread_grid(screen->terminal));
	screen->ui->exporter_status = NULL;
}

/* A query that was cancelled has no right figures. */
static void draw_and_show(struct screen *screen)
{
	if (!cancel_requested())
		draw(screen);
	if (!cancel_requested())
		terminal_thread_show(screen->terminal);
	screen->must_draw = screen->must_answer = false;
}

/* A refresh that is due does not make a key wait for it. */
static void show(struct screen *screen)
{
	if (!ms_until_update(screen) && (screen->urgent || !screen->must_answer))
		update(screen);
	if (screen->must_draw)
		draw_and_show(screen);
}

static void follow(struct screen *screen)
{
	struct session *session = screen->session;

	ui_follow(screen->ui, session_history(session), session_newest(session));
	screen->must_draw = true;
}

static void read_session(struct screen *screen)
{
	struct ui_state *ui = screen->ui;

	session_update(screen->session);
	if (session_newest(screen->session) != ui->newest)
		follow(screen);
	ui->must_update |= timeline_lacks_start(ui->timeline);
	screen->must_draw |= ui->view->redraws_on_load;
	/* The figures of a part must not stand as those of a whole input. */
	if (ui->settings->input && !ui->target_ended &&
	    session_state(screen->session) != SESSION_RUNNING) {
		follow(screen);
		ui->must_update = screen->urgent = true;
	}
	/* After the end, no refresh would pick up a name that arrived just after a query. */
	screen->has_names |= ui->names_pending || ui->target_ended;

	if (session_state(screen->session) == SESSION_TIME_UP && !ui->settings->input)
		ui->quit = true;
	else if (session_state(screen->session) != SESSION_RUNNING)
		ui->target_ended = screen->must_draw = true;
}

static void start_waits(struct screen *screen)
{
	struct session *session;
	struct ui_state *ui = waits_mode_start(screen->ui, screen->session, &session);

	if (!ui)
		return;
	why_stage_clear(&screen->ui->why.stage);
	screen->session_behind = screen->session;
	screen->ui_behind = screen->ui;
	screen->session = session;
	screen->ui = ui;
}

static void end_waits(struct screen *screen)
{
	if (!screen->ui_behind)
		return;
	ui_free(screen->ui);
	session_destroy(screen->session);
	screen->session = g_steal_pointer(&screen->session_behind);
	screen->ui = g_steal_pointer(&screen->ui_behind);
}

static void toggle_waits(struct screen *screen)
{
	screen->ui->waits.toggled = false;
	if (screen->ui_behind)
		end_waits(screen);
	else
		start_waits(screen);
	follow(screen);
	read_session(screen);
	screen->ui->must_update = screen->urgent = true;
}

static void read_session_behind(struct screen *screen)
{
	session_update(screen->session_behind);
	screen->ui->quit |= session_state(screen->session_behind) == SESSION_TIME_UP;
}

/* If that is slow, the user sees each step. */
static void catch_up(struct screen *screen)
{
	const int64_t began = clock_ms();

	if (screen->urgent)
		update(screen);
	if (clock_ms() >= began + SLOW_STEP_MS)
		draw_and_show(screen);
	else if (screen->must_draw && !cancel_requested())
		draw(screen);
}

static void act(struct screen *screen, struct input input)
{
	struct ui_state *ui = screen->ui;
	bool due = ui->must_update;

	ui->must_update = false;
	ui->by_key = true;
	if (input.key >= INPUT_CLICK)
		mouse_act(ui, input);
	else
		keys_press(ui, input.key);
	screen->urgent |= ui->must_update;
	ui->must_update |= due;
	screen->must_draw = screen->must_answer = true;
	if (ui->waits.toggled)
		toggle_waits(screen);
}

static void take_keys(struct screen *screen)
{
	struct input input;

	while (!screen->ui->quit &&
	       (input = terminal_thread_peek_key(screen->terminal, screen->ui->typing)).key) {
		/* Most keys act on what the previous key would have shown. */
		if (!keys_can_go_ahead(screen->ui, input.key))
			catch_up(screen);
		else if (screen->urgent)
			prepare(screen);
		if (cancel_requested())
			return;
		terminal_thread_take_key(screen->terminal);
		act(screen, input);
	}
}

/* Only the screen's own queries may be cancelled, and never those of the exporters. */
static void run_cancellable(struct screen *screen, void (*work)(struct screen *screen))
{
	cancel_set_flag(ending_flag());
	work(screen);
	cancel_set_flag(NULL);
}

static void poll_once(struct screen *screen)
{
	const bool ours = terminal_thread_is_in_front(screen->terminal);
	struct session *earlier = screen->baseline ? baseline_session(screen->baseline) : NULL;
	enum {
		SESSION,
		BEHIND,
		TERMINAL,
		ENDING,
		EXPORTERS,
		BASELINE,
		WHY
	};
	struct pollfd fds[] = {
		[SESSION] = { .fd = session_fd(screen->session), .events = POLLIN },
		[BEHIND] = { .fd = screen->session_behind ? session_fd(screen->session_behind) : -1,
			     .events = POLLIN },
		[TERMINAL] = { .fd = terminal_thread_fd(screen->terminal), .events = POLLIN },
		[ENDING] = { .fd = ending_fd(), .events = POLLIN },
		[EXPORTERS] = { .fd = exporters_fd(screen->exporters), .events = POLLIN },
		[BASELINE] = { .fd = earlier ? session_fd(earlier) : -1, .events = POLLIN },
		[WHY] = { .events = POLLIN },
	};
	int timeout;

	if (ours)
		run_cancellable(screen, show);
	timeout = why_mode_serve(screen->ui, screen->session, ours ? ms_until_update(screen) : -1);
	fds[WHY].fd = why_stage_fd(&screen->ui->why.stage);
	poll(fds, G_N_ELEMENTS(fds), exporters_timeout(screen->exporters, timeout));

	if (fds[ENDING].revents && ending_take_request() != ENDING_NEVER) {
		screen->ui->quit = true;
		return;
	}
	if (fds[SESSION].revents)
		read_session(screen);
	if (fds[BEHIND].revents)
		read_session_behind(screen);
	if (fds[BASELINE].revents) {
		session_update(earlier);
		compare_mode_invalidate(screen->ui_behind ?: screen->ui);
	}
	exporters_serve(screen->exporters, fds[EXPORTERS].revents);
	if (fds[TERMINAL].revents) {
		screen->must_draw |= terminal_thread_take_news(screen->terminal);
		run_cancellable(screen, take_keys);
	}
}

static void mark_baseline(struct screen *screen)
{
	screen->ui->baseline_events = baseline_get_events(screen->baseline);
	exporters_set_baseline(screen->exporters, screen->baseline);
	compare_mode_toggle(screen->ui, 0);
	if (baseline_is_cut(screen->baseline))
		ui_notify(screen->ui, "Only the end of the baseline fits in --history.");
}

/* Closes the terminal before the session, which may take a moment to end its command. */
static int run_session(struct screen *screen, GError **error)
{
	const struct event_info *info = session_events(screen->session);
	bool shown = baseline_open_own(screen->session, &screen->baseline, error) &&
		     baseline_match(screen->baseline, info, error);
	bool finished;
	int status;

	screen->ui = ui_new(info->run->settings, info);
	if (shown && screen->baseline)
		mark_baseline(screen);
	follow(screen);
	screen->urgent = screen->ui->must_update; /* nothing can be drawn before the first update */
	if (shown) {
		ending_begin_run();
		terminal_thread_take(screen->terminal);
	}
	while (shown && !screen->ui->quit)
		poll_once(screen);
	ending_begin_closing();
	shown &= terminal_thread_stop(g_steal_pointer(&screen->terminal), shown ? error : NULL);
	if (shown && info->run->settings->input)
		ending_finish(EXIT_SUCCESS);
	end_waits(screen);
	ui_free(screen->ui);

	finished = exporters_close(screen->exporters, shown);
	status = session_destroy(screen->session);
	if (!shown)
		return EXIT_FAILURE;
	status = status || finished ? status : EXIT_FAILURE;
	ending_finish(status);
	return status;
}

int screen_run(const struct settings *settings, GError **error)
{
	struct screen screen = { .terminal = terminal_thread_start(settings, error) };
	int status = EXIT_FAILURE;

	if (!screen.terminal)
		return EXIT_FAILURE;
	if (baseline_open(settings, &screen.baseline, error))
		screen.session = exporters_start_session(settings, &screen.exporters, error);
	if (screen.session)
		status = run_session(&screen, error);
	else
		terminal_thread_stop(screen.terminal, NULL);
	baseline_free(screen.baseline);
	return status;
}
