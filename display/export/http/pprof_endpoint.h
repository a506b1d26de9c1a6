/*
 * A pull is a request for a profile of the next so many seconds, which waits while its slices
 * arrive. A client that comes straight back goes on where its last pull ended. Display thread.
 */
#pragma once

#include "display/export/http/server.h"
#include "live/session.h"

struct pprof_endpoint;

struct pprof_endpoint *pprof_endpoint_new(struct session *session);

/* Those that still wait are answered with what there is. */
void pprof_endpoint_free(struct pprof_endpoint *endpoint);

/* `taken` is where the slices end whose names are there. */
void pprof_endpoint_start(struct pprof_endpoint *endpoint, struct request *request, uint64_t taken);
void pprof_endpoint_abandon(struct pprof_endpoint *endpoint, const struct request *request);

/* Answers those that are complete. Returns when to call again at the latest, as serve() does. */
int64_t pprof_endpoint_advance(struct pprof_endpoint *endpoint, uint64_t taken);
