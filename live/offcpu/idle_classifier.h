/*
 * Idling keeps a machine's daemons from burying the waits that matter. It knows which processes
 * have been stirring, and gives each entry of a sealed slice its `repose`. The display, which alone
 * can name a wait's reason, then leaves out the idle ones. Collector thread.
 */
#pragma once

#include "live/offcpu/blocked_thread.h"
#include "live/store/slice.h"
#include "mmap_ring/record.h"

struct idle_classifier;

struct idle_classifier *idle_classifier_new(void);
void idle_classifier_free(struct idle_classifier *classifier);

/* Sees every record. */
void idle_classifier_follow(struct idle_classifier *classifier, const struct record *record);

/* Learns what an idle thread waits on. */
void idle_classifier_note(struct idle_classifier *classifier, const struct blocked_thread *thread);

void idle_classifier_mark(struct idle_classifier *classifier, struct slice *slice);

/* The idle threads to ask /proc about, as struct thread_id; NULL for none, or not yet. */
GArray *idle_classifier_take_wanted(struct idle_classifier *classifier, uint64_t now);
