/* What a saved page opens on. Any thread. */
#pragma once

#include "live/query/call_tree.h"

/* All of it is lent, and each pointer may be NULL. */
struct page_state {
	const char *view; /* "flame", "functions" or "callers" */
	bool inverted;
	const char *function; /* the selected one, in `object` */
	const char *object;
	const char *search;
	const struct call_tree *tree; /* that has the zoomed node */
	uint32_t zoomed;
};

/* As the fragment of the page's address, without its `#`. To be freed. */
char *page_state_fragment(const struct page_state *state);
