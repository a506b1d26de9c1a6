/*
 * A stage is a scene on a played history, with a grid to read it from. The history's first second
 * has 60% in app_2 < app_1 < app_0, 30% in app_3 < app_0, and 10% in db_1 < db_0.
 */
#pragma once

#include "display/screen/key_bindings.h"
#include "tests/unit/support/playback.h"

#define APP PLAYBACK_PID
#define DB (PLAYBACK_PID + 1)

struct stage {
	struct playback *playback;
	struct session_info info;
	struct ui_state *ui;
	struct grid *grid;
	char *picture;
};

/* The grid has 80x14 cells. */
void stage_open(struct stage *stage);
void stage_close(struct stage *stage);

#define STAGE(name)                                              \
	struct stage name __attribute__((cleanup(stage_close))); \
	stage_open(&(name))

/* Starts the scene afresh, after a change to the playback's settings. */
void stage_restart(struct stage *stage);

/* Plays one second, with these milliseconds in app_2, app_3 and db_1. */
void stage_play(struct stage *stage, int first, int second, int third);

/* Each of these draws. */
void stage_draw(struct stage *stage);
void stage_resize(struct stage *stage, int width, int height);
void stage_press(struct stage *stage, int key);
void stage_type(struct stage *stage, const char *text);
void stage_mouse(struct stage *stage, int key, int x, int y);
void stage_click(struct stage *stage, const char *text);

/* The cell where the text first stands. */
const struct cell *stage_find(const struct stage *stage, const char *text);

bool stage_shows(const struct stage *stage, const char *text);
void stage_expect(const struct stage *stage, const char *text);
void stage_expect_selected(const struct stage *stage, const char *text);
