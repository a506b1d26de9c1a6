/* The annotation of one function: its instructions, with their shares. Display thread. */
#pragma once

#include "display/screen/ui_state.h"

enum annotate_action {
	ANNOTATE_HOTTEST,
	ANNOTATE_COOLER,
	ANNOTATE_HOTTER,
	ANNOTATE_FOLLOW,
	ANNOTATE_BACK,
	ANNOTATE_NEXT_MATCH,
	ANNOTATE_SOURCE,
	ANNOTATE_LINE_NUMBERS,
	ANNOTATE_PATHS,
	ANNOTATE_OFFSETS,
	ANNOTATE_OFFSET_LEVEL,
	ANNOTATE_ARROWS,
	ANNOTATE_JUMP_COUNTS,
	ANNOTATE_BYTES,
	ANNOTATE_SYNTAX,
	ANNOTATE_FIGURES,
	ANNOTATE_SHARE_BASE,
};

struct annotate *annotate_new(const struct settings *settings);
void annotate_free(struct annotate *annotate);

/* The row names a symbol, and perhaps more; its names are only lent. */
void annotate_open(struct ui_state *ui, const struct row *row);
void annotate_act(struct ui_state *ui, int action);
