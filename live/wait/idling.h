/*
 * Idling keeps a machine's daemons from burying the waits that matter. It knows which processes
 * have been stirring, and gives each entry of a sealed slice its `repose`. The display, which alone
 * can name a wait's reason, then leaves out the idle ones. Collector thread.
 */
#pragma once

#include "live/store/slice.h"
#include "live/wait/sleeper.h"
#include "mmap_ring/record.h"

struct idling;

struct idling *idling_new(void);
void idling_free(struct idling *idling);

/* Sees every record. */
void idling_follow(struct idling *idling, const struct record *record);

/* Learns what an idle thread waits on. */
void idling_note(struct idling *idling, const struct sleeper *sleeper);

void idling_mark(struct idling *idling, struct slice *slice);

/* The idle threads to ask /proc about, as struct thread_id; NULL for none, or not yet. */
GArray *idling_take_questions(struct idling *idling, uint64_t now);
