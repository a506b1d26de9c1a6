/*
 * Serves /metrics, in Prometheus's text format. The counters follow one event: the first that
 * measures CPU time, or else the first. Display thread.
 */
#pragma once

#include "display/export/http/server.h"
#include "live/session.h"

struct metrics;

struct metrics *metrics_new(struct session *session);
void metrics_free(struct metrics *metrics);

void metrics_take(struct metrics *metrics, uint64_t from, uint64_t to);
void metrics_answer(struct metrics *metrics, struct request *request, bool recorder_failing);
