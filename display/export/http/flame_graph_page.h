/*
 * Serves `/`, a flame graph of the last minute. The page is built in short steps while its requests
 * wait, and is then cached for a while. Display thread.
 */
#pragma once

#include "display/export/http/server.h"
#include "live/session.h"

#define FLAME_PAGE_SPAN (60 * NSEC_PER_SEC)

struct flame_page;

struct flame_page *flame_page_new(struct session *session);

/* Refuses the requests that still wait. */
void flame_page_free(struct flame_page *page);

/* The minute ends at `to`. */
void flame_page_ask(struct flame_page *page, struct request *request, uint64_t to);
void flame_page_abandon(struct flame_page *page, struct request *request);

/* Does one step of the work. Returns when to call again at the latest, as a clock_ms(). */
int64_t flame_page_advance(struct flame_page *page);
