/*
 * The timeline of a served page: all that a range can be chosen from, in the archive and the
 * history. It is brought up to date only when a page needs it. Display thread.
 */
#pragma once

#include "display/export/http/range_sum.h"
#include "live/query/time_steps.h"

struct served_timeline;

struct served_timeline *served_timeline_new(struct session *session, struct background *background,
					    bool has_archive);

/* Waits until that clock_ms() for a reading of the archive. If that goes on, all is leaked. */
void served_timeline_free(struct served_timeline *timeline, int64_t deadline);

/* Takes over the steps of a whole input, which spares it a reading of its own. */
void served_timeline_adopt(struct served_timeline *timeline, struct time_steps *whole);

/*
 * Works until about that clock_now(). Returns 0 if the steps reach `taken`, or else the clock_ms()
 * by which to call again.
 */
int64_t served_timeline_advance(struct served_timeline *timeline, uint64_t taken,
				uint64_t deadline);

const struct time_steps *served_timeline_steps(const struct served_timeline *timeline);

/* A constant sentence on what the steps lack, or NULL. */
const char *served_timeline_note(const struct served_timeline *timeline);
