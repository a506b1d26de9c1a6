/*
 * Runs a sample_program at the samples of a run, and brings its records into their rings. Collector
 * thread.
 *
 * PERF_EVENT_IOC_SET_BPF reaches an event and the copies that tasks inherit from then on, but not
 * those that exist. A thread with such a copy gets a supplement: events of its own, with the
 * program, whose samples count in place of the copy's. They are not inherited, so no race with a
 * fork can make a task count twice or not at all.
 *
 * Tracepoints and probes get no program. There it would run for every task of the machine.
 */
#pragma once

#include "mmap_ring/bpf/sample_program.h"
#include "mmap_ring/open/event_set.h"

struct program_events;

struct program_events *program_events_new(struct sample_program *program, struct event_set *set);

/* Before the set is closed. Takes NULL. */
void program_events_free(struct program_events *events);

/* Attaches the program to the events that lack it, and to all that are opened later. */
void program_events_attach(struct program_events *events, struct merge *merge);

/*
 * No ioctl detaches a program, so this opens events again, at `level`. It leaves those that tasks
 * have inherited, and those that must miss no occurrence. Count the losses first.
 */
void program_events_detach(struct program_events *events, unsigned int level);

/* For a CPU that has come online, after its events have been renewed. */
void program_events_renew(struct program_events *events, const struct cpu *cpu);

/* Gives a thread a supplement, unless it has one. */
void program_events_supplement(struct program_events *events, pid_t pid, pid_t tid,
			       unsigned int owner, unsigned int level);

/* How many tasks have the events, or lately had. */
void program_events_set_tasks(struct program_events *events, unsigned int count);

/* Give it every record. Returns false for a sample that another event has taken too. */
bool program_events_follow(struct program_events *events, const struct record *record);

/* Reports the records that the program could not write, and the samples that it has cost. */
void program_events_count_losses(struct program_events *events, struct merge *merge,
				 record_handler *handle, void *context);
