/*
 * In compare mode, the views show each figure's change from a baseline: a window that the user has
 * marked with `b`, or the recording of --baseline. A marked window's table outlives its samples in
 * the history, for as long as the sort keys and filters stay the same. Display thread.
 */
#pragma once

#include "display/screen/ui_state.h"
#include "live/query/task_table.h"

void compare_mode_toggle(struct ui_state *ui, int unused);
void compare_mode_drop(struct ui_state *ui);

/* Before a view's update. Follows ui->query, or else ends the mode and says why. */
void compare_mode_update(struct ui_state *ui, struct history *history);

/* The recording has got new names. */
void compare_mode_invalidate(struct ui_state *ui);

/* Takes over the table of ui->query. In compare mode, returns its diff in its place. */
struct table *compare_mode_join_table(struct ui_state *ui, struct table *now);

/*
 * Lends the stacks to compare with those of ui->query; NULL outside compare mode, or if the
 * baseline has none.
 */
struct stack_list *compare_mode_stacks(struct ui_state *ui, struct history *history,
				       struct stack_list *now);

/*
 * In compare mode, a new comparison and the baseline's stacks, for a saved page. NULL if the
 * history has lost those, or if only some of the samples have callers.
 */
struct comparison *compare_mode_for_page(const struct ui_state *ui, struct history *history,
					 struct call_tree **before);

/*
 * Sets the change of each task, which it matches by what identify() gives, or in a
 * recording else by name. False outside compare
 * mode, or if the history no longer has the baseline.
 */
bool compare_mode_join_tasks(struct ui_state *ui, struct history *history, struct task_table *now,
			     enum task_level level, struct row (*identify)(const struct row *row));

enum style compare_mode_style(const struct ui_state *ui, struct change change);
