/*
 * Serves /debug/pprof/profile, a profile of the next N seconds. The request waits while its slices
 * arrive. If a client asks again at once, its next profile starts where the last one ended. Display
 * thread.
 */
#pragma once

#include "display/export/http/server.h"
#include "live/session.h"

struct pprof_endpoint;

struct pprof_endpoint *pprof_endpoint_new(struct session *session);

/* Requests that still wait are answered with what has been sampled so far. */
void pprof_endpoint_free(struct pprof_endpoint *endpoint);

/* A sum of the run's events under its filters. Any thread. */
struct pprof_builder *pprof_endpoint_new_builder(const struct event_info *info);

/* `taken` is the end of the last slice whose names are loaded. */
void pprof_endpoint_start(struct pprof_endpoint *endpoint, struct request *request, uint64_t taken);
void pprof_endpoint_abandon(struct pprof_endpoint *endpoint, const struct request *request);

/* Answers the requests that are complete. Returns when to call again, as a clock_ms(). */
int64_t pprof_endpoint_advance(struct pprof_endpoint *endpoint, uint64_t taken);
