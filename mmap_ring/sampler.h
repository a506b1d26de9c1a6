/*
 * The sampler owns all perf_event descriptors and rings of a run, and turns them into one stream of
 * records in time order. The main thread opens it. After that only the collector thread uses it.
 */
#pragma once

#include "config/settings.h"
#include "mmap_ring/open/dump_levels.h"
#include "mmap_ring/record.h"
#include "mmap_ring/sampled_event.h"

struct kernel;
struct sample_program;
struct sampler;

/*
 * `events` is a list as for -e, with any probes; NULL for the default event.
 *
 * `command` is a forked child that has yet to exec, or 0. As the target, it is sampled from its
 * exec on. Each fallback taken goes to g_info(). A bad event name is a G_OPTION_ERROR.
 */
struct sampler *sampler_open(const struct settings *settings, const char *events, pid_t command,
			     GError **error);
void sampler_close(struct sampler *sampler);

/* The same through other system calls, for tests. */
struct sampler *sampler_open_on(const struct kernel *kernel, const struct settings *settings,
				const char *events, pid_t command, GError **error);

const struct sampling *sampler_describe(const struct sampler *sampler);

/* The processes that were chosen at the start, as pid_t; NULL with `cpu_wide`. */
const GArray *sampler_processes(const struct sampler *sampler);

void sampler_start(struct sampler *sampler);
void sampler_stop(struct sampler *sampler);

/* The dump sizes and rates to choose from. Only sampler_switch_to_stacks() changes it. */
const struct dump_levels *sampler_dump_levels(const struct sampler *sampler);

/*
 * Switches to another dump level, in two steps with no drain between them. The new level counts
 * from `now`, which must be later than the first step. Only between start and stop.
 */
void sampler_prepare_level(struct sampler *sampler, unsigned int level);
void sampler_set_level(struct sampler *sampler, unsigned int level, uint64_t now);

/*
 * Adds stacks to a run that has none, in two steps with no drain between them. The first starts
 * events with stacks beside the old events. It may be tried once, and a failure changes nothing.
 * The second stops the old events. In between, each sample is taken twice: before `now` the one
 * without a stack counts, and after it the one with a stack.
 */
bool sampler_add_stacks(struct sampler *sampler, GError **error);
void sampler_switch_to_stacks(struct sampler *sampler, uint64_t now);

/*
 * Runs a BPF program at the samples, which then bring its output, or stops doing so as far as that
 * is possible: see bpf/program_events.h. The program is the same in each call, and must last until
 * sampler_stop(). Only between start and stop.
 */
void sampler_attach_program(struct sampler *sampler, struct sample_program *program);
void sampler_detach_program(struct sampler *sampler, record_handler *handle, void *context);

/* With a program on tasks' events: how many tasks there are, or lately were. */
void sampler_set_task_count(struct sampler *sampler, unsigned int count);

/* For a target's thread that inherited its events before the program was attached. */
void sampler_supplement_thread(struct sampler *sampler, pid_t pid, pid_t tid);

/* Stops or resumes the samples of EVENT_WAITS or EVENT_WAKINGS. Only between start and stop. */
void sampler_pause_event(struct sampler *sampler, uint16_t event, bool paused);

/*
 * A probe's breakpoint stays while any of its events is open, even a disabled one. So these close
 * them all, and open them again. Count the losses first. Only between start and stop.
 */
void sampler_close_probe(struct sampler *sampler, uint16_t event);

/* Opens them on the tasks that are known from the drained records. Returns 0 or an errno. */
int sampler_reopen_probe(struct sampler *sampler, uint16_t event);

/* Give it every record but samples. Returns whether the record is the fork of a probed task. */
bool sampler_follow_probed(struct sampler *sampler, const struct record *record);

/* Readable when a ring has passed its watermark or a target has ended. */
int sampler_fd(const struct sampler *sampler);

/*
 * Hands over the records from before `until`, oldest first. `until` must have passed already when
 * the call is made. A pass ends at the heads that it found, so busy rings cannot prolong it.
 */
void sampler_drain(struct sampler *sampler, uint64_t until, record_handler *handle, void *context);

/*
 * How long the tasks of the target have run on `cpus`, or with NULL on all, those that have ended
 * too. It costs a system call for each of their descriptors. False if the events are on CPUs.
 */
bool sampler_time_running(const struct sampler *sampler, const GArray *cpus, uint64_t *time);

/* Whether some event is counted by a PMU. */
bool sampler_has_counters(const struct sampler *sampler);

/* See open/counter_times.h. It makes system calls, so call it once a slice. */
GArray *sampler_read_counter_times(struct sampler *sampler, bool tasks_ended);

/*
 * Reports the losses that have no LOST record yet. It makes system calls, so call it once a slice.
 */
void sampler_count_losses(struct sampler *sampler, record_handler *handle, void *context);

/*
 * Samples the CPUs that have come online, or come back, and reports as lost what tasks did there
 * meanwhile. It looks only now and then, however often it is called. Only between start and stop.
 */
void sampler_follow_cpus(struct sampler *sampler, uint64_t now, record_handler *handle,
			 void *context);

/*
 * Attaches to tasks that have become targets without a FORK record, and closes the events of those
 * that have exited. Call it after a drain, between start and stop. Returns when to call it again.
 */
uint64_t sampler_follow_tasks(struct sampler *sampler, record_handler *handle, void *context);

/* How many samples of EVENT_WAITS were taken of other tasks and dropped, since the last call. */
uint64_t sampler_take_dropped_waits(struct sampler *sampler);

/* Whether every task of -p or -t has exited, and every task that inherited its events. */
bool sampler_targets_ended(const struct sampler *sampler);
