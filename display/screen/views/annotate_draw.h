/* Draws a visit. Display thread. */
#pragma once

#include "display/screen/ui_state.h"
#include "display/screen/views/annotate_page.h"

/* `wanted` is the case-folded search, whose matches stand out; it may be empty. */
void annotate_draw_page(const struct ui_state *ui, struct area area, struct annotate_page *page,
			const struct listing_options *options, const char *wanted);
