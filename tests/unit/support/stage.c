#include "tests/unit/support/stage.h"

#include <locale.h>
#include <string.h>

#include "display/screen/mouse.h"
#include "tests/unit/support/made_up.h"
#include "tests/unit/support/picture.h"
#include "tests/unit/support/unit.h"

void stage_open(struct stage *stage)
{
	struct settings *settings;

	setlocale(LC_CTYPE, "C.UTF-8");
	*stage = (struct stage){ .info = made_up_info, .grid = grid_new(80, 14) };
	playback_set_up((void **)&stage->playback);
	settings = &stage->playback->settings;
	settings->output.batch = false;
	settings->stacks.children = true;
	settings->graph.threshold = 0.5;
	settings->time.window = NSEC_PER_SEC;
	settings->rows.sort =
		(struct sort_order){ { SORT_COMM, SORT_DSO, SORT_SYMBOL }, .count = 3 };
	history_request_sources(stage->playback->history, stage->playback->requests->workers,
				&stage->playback->mailbox);
	stage->info.settings = settings;
	stage->info.stacks = true;
	stage->info.start = stage->playback->time;
	stage->ui = ui_new(settings, &stage->info);
	playback_exec(stage->playback, APP, "app");
	playback_exec(stage->playback, DB, "db");
	stage_play(stage, 600, 300, 100);
}

void stage_close(struct stage *stage)
{
	ui_free(stage->ui);
	playback_tear_down((void **)&stage->playback);
	grid_free(stage->grid);
	g_free(stage->picture);
}

static void follow(struct stage *stage)
{
	ui_follow(stage->ui, stage->playback->history, stage->playback->time);
	stage_draw(stage);
}

void stage_restart(struct stage *stage)
{
	ui_free(stage->ui);
	stage->ui = ui_new(&stage->playback->settings, &stage->info);
	follow(stage);
}

void stage_play(struct stage *stage, int first, int second, int third)
{
	struct playback *playback = stage->playback;

	while (first--)
		playback_sample(playback, APP, APP, MADE_UP_PERIOD, PLAYBACK_STACK(2, 1, 0));
	while (second--)
		playback_sample(playback, APP, APP, MADE_UP_PERIOD, PLAYBACK_STACK(3, 0));
	while (third--)
		playback_sample(playback, DB, DB, MADE_UP_PERIOD, PLAYBACK_STACK(1, 0));
	playback_seal(playback, true);
	follow(stage);
}

void stage_draw(struct stage *stage)
{
	if (stage->ui->must_update)
		ui_update(stage->ui, stage->playback->history);
	ui_draw(stage->ui, stage->grid);
	g_free(stage->picture);
	stage->picture = picture_of(stage->grid);
}

void stage_resize(struct stage *stage, int width, int height)
{
	grid_free(stage->grid);
	stage->grid = grid_new(width, height);
	stage_draw(stage);
}

void stage_press(struct stage *stage, int key)
{
	keys_press(stage->ui, key);
	stage_draw(stage);
}

void stage_type(struct stage *stage, const char *text)
{
	for (; *text; text = g_utf8_next_char(text))
		stage_press(stage, g_utf8_get_char(text));
}

void stage_mouse(struct stage *stage, int key, int x, int y)
{
	mouse_act(stage->ui, (struct input){ key, x, y });
	stage_draw(stage);
}

static struct input locate(const struct stage *stage, const char *text)
{
	struct input at = {};
	const char *end;

	stage_expect(stage, text);
	end = strstr(stage->picture, text);
	for (const char *next = stage->picture; next < end; next = g_utf8_next_char(next)) {
		at.x = *next == '\n' ? 0 : at.x + 1;
		at.y += *next == '\n';
	}
	return at;
}

void stage_click(struct stage *stage, const char *text)
{
	struct input at = locate(stage, text);

	stage_mouse(stage, INPUT_CLICK, at.x, at.y);
}

const struct cell *stage_find(const struct stage *stage, const char *text)
{
	struct input at = locate(stage, text);

	return &grid_row(stage->grid, at.y)[at.x];
}

bool stage_shows(const struct stage *stage, const char *text)
{
	return strstr(stage->picture, text);
}

void stage_expect(const struct stage *stage, const char *text)
{
	if (!stage_shows(stage, text))
		fail_msg("%s\nis not in\n%s", text, stage->picture);
}

void stage_expect_selected(const struct stage *stage, const char *text)
{
	g_auto(GStrv) lines = g_strsplit(stage->picture, "\n", 0);

	for (int y = 0; y < stage->grid->height; y++)
		if (grid_row(stage->grid, y)->style == STYLE_SELECTED && strstr(lines[y], text))
			return;
	fail_msg("%s is not selected in\n%s", text, stage->picture);
}
