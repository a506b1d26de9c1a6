#include "tests/unit/support/fake_screen.h"

#include <locale.h>
#include <string.h>

#include "display/screen/mouse.h"
#include "tests/unit/support/fake_results.h"
#include "tests/unit/support/grid_text.h"
#include "tests/unit/support/unit.h"

void fake_screen_open(struct fake_screen *screen)
{
	struct settings *settings;

	setlocale(LC_CTYPE, "C.UTF-8");
	*screen = (struct fake_screen){ .run = fake_run,
					.status = fake_status,
					.grid = grid_new(80, 14) };
	screen->info = fake_event(&screen->run, &screen->status);
	playback_set_up((void **)&screen->playback);
	settings = &screen->playback->settings;
	settings->output.batch = false;
	settings->stacks.children = true;
	settings->graph.threshold = 0.5;
	settings->time.window = NSEC_PER_SEC;
	settings->rows.sort =
		(struct sort_order){ { SORT_COMM, SORT_DSO, SORT_SYMBOL }, .count = 3 };
	history_request_sources(screen->playback->history, screen->playback->requests->workers,
				&screen->playback->mailbox);
	screen->run.settings = settings;
	screen->run.options = report_options_of(settings);
	screen->status.stacks = true;
	screen->run.start = screen->playback->time;
	screen->ui = ui_new(settings, &screen->info);
	playback_exec(screen->playback, APP, "app");
	playback_exec(screen->playback, DB, "db");
	fake_screen_play(screen, 600, 300, 100);
}

void fake_screen_close(struct fake_screen *screen)
{
	ui_free(screen->ui);
	playback_tear_down((void **)&screen->playback);
	grid_free(screen->grid);
	g_free(screen->shown);
}

static void follow(struct fake_screen *screen)
{
	ui_follow(screen->ui, screen->playback->history, screen->playback->time);
	fake_screen_draw(screen);
}

void fake_screen_restart(struct fake_screen *screen)
{
	ui_free(screen->ui);
	screen->run.options = report_options_of(screen->run.settings);
	screen->ui = ui_new(&screen->playback->settings, &screen->info);
	follow(screen);
}

void fake_screen_play(struct fake_screen *screen, int first, int second, int third)
{
	struct playback *playback = screen->playback;

	while (first--)
		playback_sample(playback, APP, APP, FAKE_PERIOD, PLAYBACK_STACK(2, 1, 0));
	while (second--)
		playback_sample(playback, APP, APP, FAKE_PERIOD, PLAYBACK_STACK(3, 0));
	while (third--)
		playback_sample(playback, DB, DB, FAKE_PERIOD, PLAYBACK_STACK(1, 0));
	playback_seal(playback, true);
	follow(screen);
}

void fake_screen_draw(struct fake_screen *screen)
{
	if (screen->ui->must_update)
		ui_update(screen->ui, screen->playback->history);
	ui_draw(screen->ui, screen->grid);
	g_free(screen->shown);
	screen->shown = grid_text(screen->grid);
}

void fake_screen_resize(struct fake_screen *screen, int width, int height)
{
	grid_free(screen->grid);
	screen->grid = grid_new(width, height);
	fake_screen_draw(screen);
}

void fake_screen_press(struct fake_screen *screen, int key)
{
	keys_press(screen->ui, key);
	fake_screen_draw(screen);
}

void fake_screen_type(struct fake_screen *screen, const char *text)
{
	for (; *text; text = g_utf8_next_char(text))
		fake_screen_press(screen, g_utf8_get_char(text));
}

void fake_screen_mouse(struct fake_screen *screen, int key, int x, int y)
{
	mouse_act(screen->ui, (struct input){ key, x, y });
	fake_screen_draw(screen);
}

static struct input locate(const struct fake_screen *screen, const char *text)
{
	struct input at = {};
	const char *end;

	fake_screen_expect(screen, text);
	end = strstr(screen->shown, text);
	for (const char *next = screen->shown; next < end; next = g_utf8_next_char(next)) {
		at.x = *next == '\n' ? 0 : at.x + 1;
		at.y += *next == '\n';
	}
	return at;
}

void fake_screen_click(struct fake_screen *screen, const char *text)
{
	struct input at = locate(screen, text);

	fake_screen_mouse(screen, INPUT_CLICK, at.x, at.y);
}

const struct cell *fake_screen_find(const struct fake_screen *screen, const char *text)
{
	struct input at = locate(screen, text);

	return &grid_row(screen->grid, at.y)[at.x];
}

bool fake_screen_shows(const struct fake_screen *screen, const char *text)
{
	return strstr(screen->shown, text);
}

void fake_screen_expect(const struct fake_screen *screen, const char *text)
{
	if (!fake_screen_shows(screen, text))
		fail_msg("%s\nis not in\n%s", text, screen->shown);
}

void fake_screen_expect_selected(const struct fake_screen *screen, const char *text)
{
	g_auto(GStrv) lines = g_strsplit(screen->shown, "\n", 0);

	for (int y = 0; y < screen->grid->height; y++)
		if (grid_row(screen->grid, y)->style == STYLE_SELECTED && strstr(lines[y], text))
			return;
	fail_msg("%s is not selected in\n%s", text, screen->shown);
}
