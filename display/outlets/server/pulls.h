/*
 * A pull is a request for a profile of the next so many seconds, which waits while its slices
 * arrive. A client that comes straight back goes on where its last pull ended. Display thread.
 */
#pragma once

#include "display/outlets/server/http.h"
#include "live/session.h"

struct pulls;

struct pulls *pulls_new(struct session *session);

/* Those that still wait are answered with what there is. */
void pulls_free(struct pulls *pulls);

/* `taken` is where the slices end whose names are there. */
void pulls_start(struct pulls *pulls, struct request *request, uint64_t taken);
void pulls_abandon(struct pulls *pulls, const struct request *request);

/* Answers those that are complete. Returns when to call again at the latest, as serve() does. */
int64_t pulls_advance(struct pulls *pulls, uint64_t taken);
