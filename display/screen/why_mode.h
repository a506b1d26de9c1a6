/*
 * Findings on the screen. The cheap figures are weighed at each refresh. Stacks and waits are
 * taken for a few seconds when the view of findings asks, and only while that is in front. Display
 * thread.
 */
#pragma once

#include "display/screen/ui_state.h"

/* Weighs the cheap figures of the window, for the first view. */
void why_mode_update(struct ui_state *ui, struct history *history);

/* Whether the window is at the present, where stacks and waits can be taken. */
bool why_mode_can_measure(const struct ui_state *ui);

/*
 * Call it before each poll(), which must include why_stage_fd() of ui->why.stage. It starts,
 * follows and ends that stage beside `session`, and returns `timeout`, shortened if need be.
 */
int why_mode_serve(struct ui_state *ui, const struct session *session, int timeout);

/* Whether the screen is where Enter on a finding has led, so that Esc returns to the findings. */
bool why_view_shows_evidence(const struct ui_state *ui);

void why_mode_clear(struct ui_state *ui);
