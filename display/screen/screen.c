#include "display/screen/screen.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "config/clock.h"
#include "display/export/exporters.h"
#include "display/screen/frame/baseline.h"
#include "display/screen/keys.h"
#include "display/screen/mouse.h"
#include "display/screen/terminal/messages.h"
#include "display/screen/terminal/terminal.h"
#include "display/signals.h"

/* Names arrive in bursts, a file at a time, and each query costs the whole window. */
#define NAMES_SPACING_MS 300

/* After a query, refreshes wait this many times as long, so that keys get their turn. */
#define REST_FACTOR 4

/* No signal tells a running job that it has been brought to the foreground. */
#define BACKGROUND_CHECK_MS 250

struct screen {
	struct terminal *terminal;
	int signals;
	struct session *session;
	struct precedent *precedent; /* or NULL */
	struct exporters *exporters;
	struct scene *scene;
	bool has_names;
	bool must_draw;
	bool urgent; /* a key has changed the question */
	int64_t asked_at;
	int64_t rested_at;
};

/* -1 if there is nothing to ask about. */
static int ms_until_asking(const struct screen *screen)
{
	const struct scene *scene = screen->scene;

	if (scene->must_ask && screen->urgent)
		return 0;
	if (scene->must_ask)
		return MAX(screen->rested_at - clock_ms(), 0);
	if (!screen->has_names || (scene->frozen && !scene->names_pending))
		return -1;
	return MAX(MAX(screen->asked_at + NAMES_SPACING_MS, screen->rested_at) - clock_ms(), 0);
}

static void ask(struct screen *screen)
{
	struct session *session = screen->session;
	struct scene *scene = screen->scene;
	int64_t began = clock_ms();

	if (scene->view->needs_stacks)
		session_start_stacks(session);
	scene_ask(scene, session_history(session));
	scene->names_pending = session_names_pending(session, scene->query.from, scene->query.to);
	screen->has_names = false;
	screen->must_draw = true;
	screen->urgent = false;
	screen->asked_at = clock_ms();
	screen->rested_at = screen->asked_at + REST_FACTOR * (screen->asked_at - began);
}

static void show(struct screen *screen)
{
	if (!ms_until_asking(screen))
		ask(screen);
	if (!screen->must_draw)
		return;
	screen->scene->remark = exporters_status(screen->exporters);
	scene_draw(screen->scene, terminal_grid(screen->terminal));
	screen->scene->remark = NULL;
	terminal_show(screen->terminal);
	screen->must_draw = false;
}

static void follow(struct screen *screen)
{
	struct session *session = screen->session;

	scene_follow(screen->scene, session_history(session), session_newest(session));
	screen->must_draw = true;
}

static void take_news(struct screen *screen)
{
	struct scene *scene = screen->scene;

	session_update(screen->session);
	if (session_newest(screen->session) != scene->newest)
		follow(screen);
	/* A loader may have brought its code or its source. */
	screen->must_draw |= scene->view == &annotate_view;
	/* After the end, no refresh would mend a name that came just behind a query. */
	screen->has_names |= scene->names_pending || scene->target_ended;

	if (session_state(screen->session) == SESSION_TIME_UP && !scene->settings->input)
		scene->quit = true;
	else if (session_state(screen->session) != SESSION_RUNNING)
		scene->target_ended = screen->must_draw = true;
}

static void catch_up(struct screen *screen)
{
	if (screen->urgent)
		ask(screen);
	if (screen->must_draw)
		scene_draw(screen->scene, terminal_grid(screen->terminal));
}

/* A refresh that is due does not make the key wait for it. */
static void act(struct screen *screen, struct input input)
{
	struct scene *scene = screen->scene;
	bool due = scene->must_ask;

	scene->must_ask = false;
	if (input.key >= INPUT_CLICK)
		mouse_act(scene, input);
	else
		keys_press(scene, input.key);
	screen->urgent |= scene->must_ask;
	scene->must_ask |= due;
	screen->must_draw = true;
}

static void take_keys(struct screen *screen)
{
	struct scene *scene = screen->scene;
	struct input input;

	while (!scene->quit && (input = terminal_next_input(screen->terminal)).key) {
		/* Most keys act on the picture that the last one would have led to. */
		if (!keys_can_go_ahead(scene, input.key))
			catch_up(screen);
		act(screen, input);
	}
}

static void take_signals(struct screen *screen)
{
	int number;

	while ((number = signals_next(screen->signals))) {
		if (number == SIGTSTP)
			terminal_suspend(screen->terminal);
		else if (number == SIGWINCH || number == SIGCONT)
			terminal_invalidate(screen->terminal);
		else
			screen->scene->quit = true;
		screen->must_draw = true;
	}
}

static void take_turn(struct screen *screen)
{
	const bool ours = terminal_is_ours(screen->terminal);
	struct session *earlier = screen->precedent ? precedent_session(screen->precedent) : NULL;
	enum {
		SESSION,
		KEYBOARD,
		SIGNALS,
		EXPORTERS,
		PRECEDENT
	};
	struct pollfd fds[] = {
		[SESSION] = { .fd = session_fd(screen->session), .events = POLLIN },
		[KEYBOARD] = { .fd = terminal_fd(screen->terminal), .events = ours ? POLLIN : 0 },
		[SIGNALS] = { .fd = screen->signals, .events = POLLIN },
		[EXPORTERS] = { .fd = exporters_fd(screen->exporters), .events = POLLIN },
		[PRECEDENT] = { .fd = earlier ? session_fd(earlier) : -1, .events = POLLIN },
	};
	int timeout;

	if (ours)
		show(screen);
	timeout = ours ? ms_until_asking(screen) : BACKGROUND_CHECK_MS;
	poll(fds, G_N_ELEMENTS(fds), exporters_timeout(screen->exporters, timeout));

	if (fds[SESSION].revents)
		take_news(screen);
	if (fds[PRECEDENT].revents) {
		session_update(earlier);
		baseline_outdate(screen->scene);
	}
	exporters_serve(screen->exporters, fds[EXPORTERS].revents);
	if (fds[KEYBOARD].revents & ~POLLIN)
		screen->scene->quit = true; /* the terminal has gone */
	else if (fds[KEYBOARD].revents)
		take_keys(screen);
	if (fds[SIGNALS].revents)
		take_signals(screen);
}

static void mark_precedent(struct screen *screen)
{
	screen->scene->counterparts = precedent_counterparts(screen->precedent);
	baseline_toggle(screen->scene, 0);
	if (precedent_is_cut(screen->precedent))
		scene_notify(screen->scene, "Only the end of the baseline fits in --history.");
}

/* Closes the terminal, and before the session, which may take a moment to end its command. */
static int run_session(struct screen *screen, GError **error)
{
	const struct session_info *info = session_info(screen->session);
	g_autofree char *log = g_strdup(info->command_log);
	bool taken, finished;
	int status;

	messages_hold();
	taken = precedent_match(screen->precedent, info, error) &&
		terminal_take(screen->terminal, error);
	screen->scene = scene_new(info->settings, info);
	if (taken && screen->precedent)
		mark_precedent(screen);
	follow(screen);
	while (taken && !screen->scene->quit)
		take_turn(screen);
	g_clear_pointer(&screen->terminal, terminal_close);
	scene_free(screen->scene);

	finished = exporters_close(screen->exporters);
	status = session_destroy(screen->session);
	messages_release();
	if (log && g_file_test(log, G_FILE_TEST_EXISTS))
		g_message("the command's output is in %s", log);
	return taken && (status || finished) ? status : EXIT_FAILURE;
}

int screen_run(const struct settings *settings, GError **error)
{
	const int taken[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGCONT, SIGWINCH, 0 };
	struct screen screen = { .terminal = terminal_open(settings, error) };
	int status = EXIT_FAILURE;

	if (!screen.terminal)
		return EXIT_FAILURE;
	screen.signals = signals_open(taken, error);
	if (screen.signals >= 0) {
		if (precedent_read(settings, screen.signals, &screen.precedent, error))
			screen.session =
				exporters_start_session(settings, &screen.exporters, error);
		if (screen.session)
			status = run_session(&screen, error);
		precedent_free(screen.precedent);
		close(screen.signals);
	}
	g_clear_pointer(&screen.terminal, terminal_close);
	return status;
}
