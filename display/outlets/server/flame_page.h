/* The flame graph of the last minute. All zero is a page not yet drawn. Display thread. */
#pragma once

#include "display/outlets/server/http.h"
#include "live/session.h"

#define FLAME_PAGE_SPAN (60 * NSEC_PER_SEC)

struct flame_page {
	GBytes *html;
	uint64_t stale_at;
};

/* The minute ends at `to`. */
void flame_page_answer(struct flame_page *page, struct request *request, struct session *session,
		       uint64_t to);

/* Frees a page that would not be served again by `now`. */
void flame_page_expire(struct flame_page *page, uint64_t now);
