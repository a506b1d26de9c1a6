/*
 * Keeps a machine's idle daemons from burying the waits that matter. It tracks which processes have
 * been active, and sets the `idle_class` of each wait in a sealed slice. The display, which alone
 * can name the reason for a wait, then hides the idle ones. Collector thread.
 *
 * A wait that looks like trouble is never idle: state D, a futex whose arguments in /proc are those
 * of a mutex of glibc, musl or Rust, or a process whose threads all wait on futexes without a
 * timeout. /proc is read at most once a second; until then any futex wait is shown.
 */
#pragma once

#include "live/offcpu/proc_scan.h"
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

/* The idle threads to read from /proc, as struct thread_id. NULL if none, or if it is too soon. */
GArray *idle_classifier_take_wanted(struct idle_classifier *classifier, uint64_t now);
