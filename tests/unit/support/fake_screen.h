/*
 * The screen's state on a played history, and a grid to read it from. The history's first second
 * has 60% in app_2 < app_1 < app_0, 30% in app_3 < app_0, and 10% in db_1 < db_0.
 */
#pragma once

#include "display/screen/key_bindings.h"
#include "tests/unit/support/playback.h"

#define APP PLAYBACK_PID
#define DB (PLAYBACK_PID + 1)

struct fake_screen {
	struct playback *playback;
	struct run_info run;
	struct run_status status;
	struct event_info info;
	struct ui_state *ui;
	struct grid *grid;
	char *shown;
};

/* The grid has 80x14 cells. */
void fake_screen_open(struct fake_screen *screen);
void fake_screen_close(struct fake_screen *screen);

#define FAKE_SCREEN(name)                                                    \
	struct fake_screen name __attribute__((cleanup(fake_screen_close))); \
	fake_screen_open(&(name))

/* Starts the screen afresh, after a change to the playback's settings. */
void fake_screen_restart(struct fake_screen *screen);

/* Plays one second, with these milliseconds in app_2, app_3 and db_1. */
void fake_screen_play(struct fake_screen *screen, int first, int second, int third);

/* Each of these draws. */
void fake_screen_draw(struct fake_screen *screen);
void fake_screen_resize(struct fake_screen *screen, int width, int height);
void fake_screen_press(struct fake_screen *screen, int key);
void fake_screen_type(struct fake_screen *screen, const char *text);
void fake_screen_mouse(struct fake_screen *screen, int key, int x, int y);
void fake_screen_click(struct fake_screen *screen, const char *text);

/* The cell where the text first stands. */
const struct cell *fake_screen_find(const struct fake_screen *screen, const char *text);

bool fake_screen_shows(const struct fake_screen *screen, const char *text);
void fake_screen_expect(const struct fake_screen *screen, const char *text);
void fake_screen_expect_selected(const struct fake_screen *screen, const char *text);
