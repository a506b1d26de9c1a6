/* The keys that work in every view, and the dispatch of a key press. Display thread. */
#pragma once

#include "display/screen/ui_state.h"

extern const struct binding common_keys[];

/* What the key would do now, or NULL. */
const struct binding *keys_find(const struct ui_state *ui, int key);

/* Whether the key may be handled while a change to the query still waits for its update. */
bool keys_can_go_ahead(const struct ui_state *ui, int key);

void keys_press(struct ui_state *ui, int key);
