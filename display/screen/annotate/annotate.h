/* The annotation of one function: its instructions, with their shares. Display thread. */
#pragma once

#include "display/screen/scene.h"

enum annotate_action {
	ANNOTATE_HOTTEST,
};

/* Its rows in the table of keys. They win over the keys that work everywhere. */
#define ANNOTATE_BINDINGS                  \
	{ { 'H' },                         \
	  "H",                             \
	  "Go to the hottest instruction", \
	  annotate_act,                    \
	  .argument = ANNOTATE_HOTTEST,    \
	  .view = &annotate_view },

struct annotate *annotate_new(const struct settings *settings);
void annotate_free(struct annotate *annotate);

/* The row names a symbol, and perhaps more; its names are only lent. */
void annotate_open(struct scene *scene, const struct row *row);
void annotate_act(struct scene *scene, int action);
