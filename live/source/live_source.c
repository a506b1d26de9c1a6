/*
 * The source that samples the running kernel. Its thread sleeps until a ring fills, a worker
 * answers or a slice ends. It then drains the rings through the record filters into the collector,
 * and posts the slices that can be sealed.
 */
#include "live/source/source.h"

#include <inttypes.h>
#include <poll.h>
#include <unistd.h>

#include "config/base/clock.h"
#include "config/base/errors.h"
#include "config/base/id_list.h"
#include "live/collect/multiplexing.h"
#include "live/collect/stack_dump_growth.h"
#include "live/collect/walker_attachment.h"
#include "live/cputime/cpu_meter.h"
#include "live/cputime/cpu_time.h"
#include "live/latency/call_timer.h"
#include "live/offcpu/blocked_at_start.h"
#include "live/offcpu/wait_tracker.h"
#include "live/probe/overhead_limit.h"
#include "live/source/child_command.h"
#include "live/taskstats/taskstats_thread.h"
#include "live/track/preexisting_children.h"
#include "mmap_ring/sampled_event.h"

/*
 * A wake-up costs as much as hundreds of samples. But it must not be too rare, since the files of a
 * process can be hard to find once it has exited.
 */
#define DRAIN_PERIOD (100 * NSEC_PER_MSEC)

/* Drain less often once no task has come or gone, and no sample has met new code, for a while. */
#define QUIET_AFTER (3 * NSEC_PER_SEC)
#define QUIET_DRAIN_PERIOD (500 * NSEC_PER_MSEC)

/* How long a slice waits for its parked samples: normally, and after the user has quit. */
#define SEAL_TIMEOUT NSEC_PER_SEC
#define STOP_TIMEOUT (200 * NSEC_PER_MSEC)

/* The screen gets one short slice first, so that it has something to show. */
#define FIRST_PICTURE (200 * NSEC_PER_MSEC)

/* A line of --trace waits for the end of its slice and of the next, so those are short. */
#define TRACED_SLICE (100 * NSEC_PER_MSEC)

/* How long a run may be held back for the interpreters that it was told to sample. */
#define PREPARE_TIMEOUT NSEC_PER_SEC

#define WORKER_THREADS 4
#define DETACHED_MAX 8

/* A time that no run reaches, and to which a duration can be added. */
#define NEVER (UINT64_MAX / 2)

/* An idle virtual machine is sampled rarely, and each switch costs a sample its name. */
#define LEAF_DUMP_LINGER (30 * NSEC_PER_SEC)

struct live_source {
	struct source base;
	struct probes *probes;	    /* or NULL */
	struct timed_events *timed; /* or NULL */
	struct command *command;    /* or NULL */
	struct sampler *sampler;
	struct taskstats_thread *taskstats; /* or NULL */

	/* The collector thread's. */
	struct cpu_meter meter;
	struct dump_growth growth;
	struct dump_counts counts;
	uint64_t lost_before; /* sideband records were lost before this, and the drain is behind it
			       */
	uint64_t active_at;   /* when a task or its code was last seen to change */
	char detached[DETACHED_MAX][COMM_SIZE]; /* programs that the user has been told about */
	unsigned int detached_count;
	bool has_seen_interpreter;
	bool has_leaf_dump;

	/* Published by the collector thread for the run's status. The strings are set once. */
	atomic_uint cpus;	    /* online at the end of the last slice; 0 if not known */
	_Atomic uint64_t frequency; /* 0 with a fixed period */
	_Atomic uint32_t dump_size;
	atomic_bool dump_can_grow;
	char *_Atomic detached_notice;
	_Atomic uint64_t stacks_since; /* this or the next answers `stacks_asked` */
	char *_Atomic stacks_refusal;
};

static bool is_exact(const struct live_source *live, const struct record *sample)
{
	return sample->event != EVENT_WAKINGS &&
	       sampler_describe(live->sampler)->events[sample->event].period == 1;
}

/* The events that were enabled first report from before the start of the run. */
static bool is_early(const struct collector *collector, const struct record *record)
{
	return record->time < collector->schedule.start &&
	       (record->kind == RECORD_SAMPLE || record->kind == RECORD_SWITCH ||
		record->kind == RECORD_THROTTLED);
}

/* Samples of the mremap tracepoints serve as sideband records, so losing them counts as such. */
static void handle_mremap(struct collector *collector, const struct record *record)
{
	struct record loss = *record;

	loss.kind = RECORD_LOST_TRACKING;
	if (record->kind == RECORD_SAMPLE)
		tasks_follow_mremap(&collector->tasks, record);
	else if (record->kind == RECORD_LOST_SAMPLES)
		collector_handle(collector, &loss);
}

static void tell_of_detached(struct live_source *live, const char *comm, int32_t pid)
{
	const char *shortfall = sampler_describe(live->sampler)->shortfall;
	g_autofree char *name = g_strescape(comm, NULL);
	g_autofree char *text = g_strdup_printf(
		"%s (%d) and its children are not sampled: the kernel detaches a task that "
		"executes a setuid or unreadable program; as root, -a and -G see it",
		name, pid);

	for (unsigned int i = 0; i < live->detached_count; i++)
		if (!strcmp(live->detached[i], comm))
			return;
	g_strlcpy(live->detached[live->detached_count++], comm, COMM_SIZE);
	g_message("%s", text);
	if (!live->detached_notice)
		live->detached_notice =
			g_strconcat(shortfall ?: "", shortfall ? "; " : "", text, NULL);
}

static void note_exit(struct live_source *live, const struct record *record)
{
	const struct sampling *sampling = sampler_describe(live->sampler);
	const struct collector *collector = live->base.collector;
	const char *comm;

	if (sampling->cpu_wide || sampling->filtered)
		return;
	live->counts.exits++;
	comm = tasks_detached_comm(&collector->tasks, record);
	/* With -i, children are tracked but were not to be sampled. */
	if (comm && live->detached_count < DETACHED_MAX &&
	    (!collector->settings->target.no_inherit ||
	     ids_have(sampler_processes(live->sampler), record->pid)))
		tell_of_detached(live, comm, record->pid);
}

static void handle(void *context, const struct record *record)
{
	struct live_source *live = context;
	struct collector *collector = live->base.collector;
	const struct record *passed;

	if (record->event == EVENT_MREMAP_ENTRY || record->event == EVENT_MREMAP_EXIT) {
		handle_mremap(collector, record);
		return;
	}
	if (record->kind == RECORD_SAMPLE && record->sample.stack_room && is_exact(live, record))
		live->counts.occurrences++;
	else if (record->kind == RECORD_SAMPLE && record->event != EVENT_WAKINGS)
		live->counts.ticks += record->sample.ticks;
	else if (record->kind == RECORD_LOST_SAMPLES && !record->dropped)
		live->counts.lost += record->count;
	else if (record->kind == RECORD_EXIT)
		note_exit(live, record);
	passed = collector_filter(collector, record);
	if (passed && !is_early(collector, passed))
		collector_handle(collector, passed);
	if (record->kind != RECORD_SAMPLE)
		live->active_at = record->time;
}

static void handle_but_lost_samples(void *context, const struct record *record)
{
	if (record->kind != RECORD_LOST_SAMPLES)
		handle(context, record);
}

/*
 * PERF_FORMAT_LOST does not tell when records were lost, only that it was before now. Records that
 * are still in the rings may be older than the loss, so the tasks are invalidated again once those
 * have been drained.
 */
static void count_losses(struct live_source *live, uint64_t time, record_handler *handler)
{
	struct collector *collector = live->base.collector;
	uint64_t known = collector->open->slice->lost_tracking;

	sampler_count_losses(live->sampler, handler, live);
	if (collector->open->slice->lost_tracking != known) {
		live->lost_before = clock_now();
	} else if (live->lost_before && time >= live->lost_before) {
		live->lost_before = 0;
		tasks_invalidate_all(&collector->tasks, time);
		collector->records_lost = true;
	}
}

static void close_slice(struct live_source *live, uint64_t time)
{
	struct collector *collector = live->base.collector;
	struct slice *slice = collector->open->slice;

	sampler_drain(live->sampler, time, handle, live);
	count_losses(live, time, handle);
	slice->wall_time = g_get_real_time() - (int64_t)(clock_now() - time) / 1000;
	slice->usage = cpu_meter_read(&live->meter, time);
	live->cpus = live->meter.online;
	collector_close_slice(collector, time);
	requests_learn_roots(collector->requests, &collector->tasks);
}

/* Closes the open slice early, unless it has only just begun or the run is over. */
static void cut_slice(struct live_source *live, uint64_t time)
{
	const struct collector *collector = live->base.collector;

	if (collector->open->slice->start < MIN(time, collector->schedule.end))
		close_slice(live, time);
}

static void advance(struct live_source *live, uint64_t time)
{
	struct collector *collector = live->base.collector;

	time = MIN(time, collector->schedule.end);
	while (collector_slice_end(collector) <= time &&
	       collector->open->slice->start < collector->schedule.end)
		close_slice(live, collector_slice_end(collector));
	sampler_drain(live->sampler, time, handle, live);
}

/*
 * Drains the rings up to now, or to `limit`. Each reading of /proc is applied at its own time among
 * the records. Returns the current time.
 */
static uint64_t step(struct live_source *live, bool mail, uint64_t limit)
{
	GQueue readings = mail ? mailbox_take(&live->base.inbox) : (GQueue)G_QUEUE_INIT;
	struct collector *collector = live->base.collector;
	uint64_t now = collector->pipeline.now = clock_now();
	struct proc_reading *reading;

	while ((reading = g_queue_pop_head(&readings))) {
		advance(live, MIN(reading->ended, limit));
		tasks_apply_reading(&collector->tasks, reading, now);
		proc_reading_free(reading);
	}
	advance(live, MIN(now, limit));
	collector_drained(collector, MIN(now, limit));
	return now;
}

static const struct dump_level *publish_level(struct live_source *live)
{
	const struct dump_level *level = &live->growth.dump_levels->levels[live->growth.level];

	live->frequency = level->frequency;
	live->dump_size = level->dump_size;
	live->dump_can_grow = dump_growth_can_grow(&live->growth);
	return level;
}

static void fit_dump(struct live_source *live, uint64_t now)
{
	struct sample_pipeline *pipeline = &live->base.collector->pipeline;
	struct dump_growth *growth = &live->growth;
	const struct dump_level *level;
	bool moved;

	live->counts.stacks = pipeline->user_stacks;
	live->counts.cut = pipeline->cut_by_dump;
	live->counts.cut_in_vm = pipeline->cut_in_vm;
	live->counts.deep_in_vm = pipeline->deep_in_vm;
	moved = dump_growth_step(growth, &live->counts, pipeline->parked.length, now);
	level = publish_level(live);
	if (!moved)
		return;
	pipeline->smaller_dump = growth->level ? level[-1].dump_size : 0;
	sampler_prepare_level(live->sampler, growth->level);
	sampler_set_level(live->sampler, growth->level, clock_now());
	if (level->frequency)
		g_info("%s: dumping %u bytes at %" PRIu64 " Hz", growth->reason, level->dump_size,
		       level->frequency);
	else
		g_info("%s: dumping %u bytes", growth->reason, level->dump_size);
}

/* Without stacks, samples have registers and a small dump only while a virtual machine runs. */
static void fit_leaf_dump(struct live_source *live, uint64_t now)
{
	const struct runtimes *runtimes = live->base.collector->pipeline.runtimes;
	uint64_t sampled_at = runtimes_stepped_at(runtimes),
		 sought_at = runtimes_sought_at(runtimes);
	/* Samples that wait for its binary to be loaded will need their registers too. */
	bool wanted = (sampled_at && now < sampled_at + LEAF_DUMP_LINGER) ||
		      (sought_at && now < sought_at + NSEC_PER_SEC);

	if (wanted == live->has_leaf_dump || sampler_dump_levels(live->sampler)->count < 2)
		return;
	live->has_leaf_dump = wanted;
	sampler_set_level(live->sampler, wanted, clock_now());
	g_info("%s virtual machine is being sampled: dumping %u bytes", wanted ? "a" : "no",
	       wanted ? LEAF_DUMP_SIZE : 0);
}

static void start_stacks(struct live_source *live)
{
	struct collector *collector = live->base.collector;
	g_autoptr(GError) error = NULL;
	uint64_t now;

	if (!sampler_add_stacks(live->sampler, &error)) {
		live->stacks_refusal = g_strdup(error->message);
		return;
	}
	now = collector->pipeline.now = clock_now();
	sampler_switch_to_stacks(live->sampler, now);
	advance(live, now);
	cut_slice(live, now);
	collector_start_stacks(collector);

	live->counts = (struct dump_counts){};
	dump_growth_init(&live->growth, sampler_dump_levels(live->sampler), now);
	publish_level(live);
	live->active_at = now;
	live->stacks_since = now;
}

static void answer_stacks(struct live_source *live)
{
	if (!live->base.stacks_asked || live->stacks_since || live->stacks_refusal)
		return;
	start_stacks(live);
	mailbox_wake(&live->base.outbox);
}

/* The filter costs each record a call, so it waits for the first interpreter. */
static void await_interpreter(struct live_source *live)
{
	const struct walkers *walkers = live->base.requests->walkers;

	if (live->has_seen_interpreter || !walkers || !walkers_needed_at(walkers))
		return;
	live->has_seen_interpreter = true;
	walker_attachment_start(live->base.collector, live->sampler, handle, live);
}

static enum session_state state_at(const struct live_source *live, uint64_t now)
{
	if (now >= live->base.collector->schedule.end)
		return SESSION_TIME_UP;
	if (live->base.stop_asked)
		return SESSION_STOPPED;
	if (sampler_targets_ended(live->sampler) ||
	    (live->command && command_has_ended(live->command)))
		return SESSION_TARGET_ENDED;
	return SESSION_RUNNING;
}

/* Returns whether the inbox was woken. */
static bool sleep_for(const struct live_source *live, uint64_t time, bool mail_only)
{
	struct timespec timeout = clock_timespec(time);
	struct pollfd fds[] = {
		{ live->base.inbox.fd, POLLIN, 0 },
		{ sampler_fd(live->sampler), POLLIN, 0 },
		{ live->command ? live->command->pidfd : -1, POLLIN, 0 },
	};

	ppoll(fds, mail_only ? 1 : G_N_ELEMENTS(fds), &timeout, NULL);
	return fds[0].revents;
}

/* A slice must have its CPU time before it is sealed. */
static void post_slices(struct live_source *live, uint64_t drained, uint64_t overdue)
{
	struct collector *collector = live->base.collector;

	cpu_time_update(collector->pipeline.cpu_time, collector->open->slice,
			MIN(drained, collector->schedule.end));
	source_post_sealed(&live->base, overdue);
}

static bool samples_command(const struct live_source *live)
{
	return live->command && !live->command->is_timer;
}

/* Nobody sees the last slices of a screen that has quit. */
static uint64_t stop_timeout(const struct live_source *live)
{
	const struct settings *settings = live->base.settings;

	return settings->output.batch || settings->recorder.folder ? STOP_TIMEOUT : 0;
}

static void finish(struct live_source *live, enum session_state state)
{
	struct collector *collector = live->base.collector;
	uint64_t end = step(live, true, UINT64_MAX), now, deadline;

	if (state == SESSION_TARGET_ENDED && samples_command(live) &&
	    command_has_finished(live->command))
		collector->open->slice->command_ends = 1;
	/* The run ends before the events are disabled, since that can take long. */
	cut_slice(live, end);
	post_slices(live, end, 0);
	sampler_stop(live->sampler);

	now = clock_now();
	deadline = now + (state == SESSION_STOPPED ? stop_timeout(live) : SEAL_TIMEOUT);
	source_post_sealed(&live->base, 0);
	while (collector->closed.length && now < deadline) {
		/* No mail ends the pause between two readings of a JIT map. */
		sleep_for(live, MIN(deadline - now, DRAIN_PERIOD), true);
		now = step(live, true, end);
		source_post_sealed(&live->base, 0);
	}
	collector_finish(collector);
	source_post_sealed(&live->base, UINT64_MAX);
}

static enum session_state live_run(struct source *source)
{
	struct live_source *live = (struct live_source *)source;
	struct collector *collector = source->collector;
	enum session_state state;
	bool mail = true;

	dump_growth_init(&live->growth, sampler_dump_levels(live->sampler), clock_now());
	publish_level(live);
	collector->open->slice->command_starts = samples_command(live);
	live->active_at = clock_now();
	for (;;) {
		uint64_t due = collector_slice_end(collector);
		uint64_t now = step(live, mail, UINT64_MAX), wake, tasks_due;

		/*
		 * Before Linux 6.0, the losses of a stall are reported only with the next record.
		 */
		if (now < due + NSEC_PER_SEC)
			post_slices(live, now, now - MIN(now, SEAL_TIMEOUT));
		state = state_at(live, now);
		if (state != SESSION_RUNNING)
			break;
		sampler_follow_cpus(live->sampler, now, handle, live);
		tasks_due = sampler_follow_tasks(live->sampler, handle, live);
		if (collector->flat)
			fit_leaf_dump(live, now);
		else
			fit_dump(live, now);
		answer_stacks(live);
		await_interpreter(live);
		live->active_at = MAX(live->active_at, pipeline_changed_at(&collector->pipeline));
		wake = now +
		       (now > live->active_at + QUIET_AFTER ? QUIET_DRAIN_PERIOD : DRAIN_PERIOD);
		wake = MIN(wake, tasks_due);
		wake = MIN(wake, collector_slice_end(collector));
		due = collector_poll(collector, collector->pipeline.now);
		wake = MIN(wake, due);
		now = clock_now();
		mail = sleep_for(live, wake - MIN(wake, now), false);
	}
	finish(live, state);
	return state;
}

/* Records have the pids of our namespace. The /proc of another would give them wrong names. */
static bool check_proc(GError **error)
{
	g_autofree char *self = g_file_read_link("/proc/self", NULL);

	if (self && strtol(self, NULL, 10) == getpid())
		return true;
	return errno_error(error, ENOENT,
			   "/proc is missing or is another pid namespace's; mount it, as "
			   "`unshare --mount-proc` does");
}

static bool open_sampler(struct live_source *live, GError **error)
{
	const struct settings *settings = live->base.settings;
	const char *events = settings->event.name;

	pid_t command;

	if (probes_wanted(settings)) {
		live->probes = probes_install(settings, error);
		if (!live->probes)
			return false;
		events = probes_event_list(live->probes);
	}
	if (settings->probes.timed &&
	    !(live->timed = timed_events_new(settings, live->probes, error)))
		return false;
	if (settings->target.command && !(live->command = command_prepare(settings, error)))
		return false;
	command = live->command ? live->command->pid : 0;
	live->sampler = live->timed ? timed_events_open(live->timed, command, error)
				    : sampler_open(settings, events, command, error);
	return live->sampler;
}

static struct schedule make_schedule(const struct settings *settings, uint64_t start)
{
	struct schedule schedule = schedule_make(settings, start);

	if (settings->output.trace)
		schedule.slice = TRACED_SLICE;
	if (!settings->output.batch)
		schedule.early = start + FIRST_PICTURE;
	return schedule;
}

/* Unlike the process's maps, this link can be read without blocking. */
static bool seems_interpreter(pid_t pid)
{
	g_autofree char *link = g_strdup_printf("/proc/%d/exe", pid);
	g_autofree char *path = g_file_read_link(link, NULL);
	const char *slash = path ? strrchr(path, '/') : NULL;

	return slash && (runtime_is_interpreter_name(slash + 1) || runtime_is_vm_name(slash + 1));
}

/*
 * Loading the walkers takes a tenth of a second or more. A short run would have much of its time in
 * C frames, so it begins only when the chosen processes can be walked. Until then, all is early.
 */
static void prepare_interpreters(struct live_source *live)
{
	const struct walkers *walkers = live->base.requests->walkers;
	const struct target_settings *target = &live->base.settings->target;
	const GArray *chosen = sampler_processes(live->sampler);
	struct collector *collector = live->base.collector;
	struct sample_pipeline *pipeline = &collector->pipeline;
	uint64_t now = clock_now(), deadline = now + PREPARE_TIMEOUT;
	bool any = false;

	for (size_t i = 0; walkers && chosen && (target->pids || target->tids) && i < chosen->len;
	     i++) {
		pid_t pid = g_array_index(chosen, pid_t, i);

		if (!seems_interpreter(pid))
			continue;
		if (!any) {
			collector_set_schedule(collector,
					       make_schedule(live->base.settings, NEVER));
			step(live, false, UINT64_MAX);
		}
		any = true;
		pipeline_prepare(pipeline, pid, collector->open);
	}
	while (pipeline->parked.length && now < deadline) {
		now = step(live, sleep_for(live, MIN(deadline - now, DRAIN_PERIOD), true),
			   UINT64_MAX);
		pipeline_retry(pipeline, NULL);
	}
	if (any && walkers_needed_at(walkers))
		sampler_attach_program(live->sampler, walkers_program(walkers));
	if (any && collector->flat)
		fit_leaf_dump(live, now);
}

/* Enabling the events can take long, so the run's time begins only once all of them report. */
static void start_sampling(struct live_source *live, const struct sampling *sampling)
{
	struct source *source = &live->base;
	struct collector *collector = source->collector;

	collector->tasks.traces_mremap = sampling->traces_mremap;
	collector->filtered = sampling->filtered;
	collector->pipeline.cgroups.mount = sampling->cgroup_mount;
	cpu_meter_open(&live->meter);
	sampler_start(live->sampler);
	prepare_interpreters(live);
	count_losses(live, 0, handle_but_lost_samples);
	source->schedule = make_schedule(source->settings, clock_now());
	collector_set_schedule(collector, source->schedule);
	cpu_meter_read(&live->meter, UINT64_MAX);
	collector->pipeline.cpu_time =
		cpu_time_new(sampling, live->sampler, source->settings, &collector->tasks,
			     &live->meter, source->schedule.start);
	multiplexing_attach(collector, live->sampler);
}

/* Reading /proc now, not at a first sample, also covers the processes that are gone by then. */
static void start_readers(struct live_source *live, const struct sampling *sampling)
{
	struct source *source = &live->base;
	const struct output_settings *output = &source->settings->output;
	const GArray *chosen = sampler_processes(live->sampler);

	requests_read_many(source->requests,
			   chosen ? g_array_copy((GArray *)chosen)
				  : g_array_new(false, false, sizeof(int32_t)),
			   !chosen);
	if (sampling->kernel)
		kernel_tracker_start(source->collector->pipeline.kernel, sampling->all_ksymbols);
	if (!output->batch || output->processes || output->why)
		live->taskstats =
			taskstats_thread_start(source->settings, &source->schedule, chosen,
					       &source->outbox, &source->taskstats_problems);
}

static void add_filters(struct live_source *live, const struct sampling *sampling)
{
	struct collector *collector = live->base.collector;

	if (live->base.settings->event.off_cpu)
		blocked_at_start_attach(collector, waits_attach(collector, live->sampler, sampling),
					live->sampler);
	if (live->probes || live->timed)
		overhead_attach(live->probes,
				live->timed ? call_timer_attach(collector, live->timed, sampling)
					    : NULL,
				live->sampler, collector, handle, live);
}

static bool live_accepts(const struct settings *settings G_GNUC_UNUSED,
			 const struct input_file *first)
{
	return !first;
}

static bool live_open(struct source *source, struct input_file *first G_GNUC_UNUSED, GError **error)
{
	struct live_source *live = (struct live_source *)source;
	const struct sampling *sampling;

	source->run.preexisting_children = preexisting_children_count(&source->settings->target);
	if (!check_proc(error) || !open_sampler(live, error))
		return false;
	sampling = sampler_describe(live->sampler);
	if (!source_set_events(source, live->timed ? &live->timed->shown : sampling, error))
		return false;
	if (source->settings->probes.chooses_sort) {
		source->run.options.sort = timed_events_sort_order(live->timed, source->decoders);
		event_decoders_keep(source->decoders, &source->run.options.sort);
	}
	for (unsigned int i = 0; live->probes && i < source->run.event_count; i++)
		source->events[i].lower_bound |=
			probes_undercount(live->probes, source->events[i].name);
	source->run.host = g_get_host_name();
	source->run.command_log = live->command ? live->command->log_path : NULL;
	source->run.command_pid = samples_command(live) ? live->command->pid : 0;
	source->run.measured_busy = true;
	source->status.cpus = sysconf(_SC_NPROCESSORS_ONLN);

	source_make_collector(source, WORKER_THREADS, clock_now(), true);
	start_sampling(live, sampling);
	start_readers(live, sampling);
	add_filters(live, sampling);
	return true;
}

static bool live_started(struct source *source, GError **error)
{
	struct command *command = ((struct live_source *)source)->command;

	return !command || command_release(command, error);
}

static void live_update(struct source *source, struct history *history, bool ended)
{
	struct live_source *live = (struct live_source *)source;
	struct run_status *status = &source->status;
	uint32_t dump_size;

	if (live->taskstats)
		taskstats_thread_deliver(live->taskstats, history, ended);
	status->cpus = live->cpus ?: status->cpus;
	/* The screen holds messages back, so there the notice takes the place of the shortfall. */
	if (!source->settings->output.batch && live->detached_notice)
		status->shortfall = live->detached_notice;

	status->stacks_since = live->stacks_since;
	status->stacks |= status->stacks_since != 0;
	status->stacks_refusal = live->stacks_refusal;
	if (!status->stacks && !status->stacks_refusal && ended)
		status->stacks_refusal = "sampling has ended without stacks; start ktop with -g";

	/* In this order, so that the last growth is never mistaken for a dump of fixed size. */
	status->dump_can_grow = live->dump_can_grow;
	dump_size = live->dump_size;
	if (status->dump_size && dump_size != status->dump_size)
		status->dump_grown_at = clock_now();
	status->dump_size = dump_size;
	status->frequency_now = live->frequency;
}

static bool live_is_pending(const struct source *source, uint64_t time)
{
	const struct live_source *live = (const struct live_source *)source;

	return live->taskstats && taskstats_thread_is_pending(live->taskstats, time);
}

static int live_close(struct source *source)
{
	struct live_source *live = (struct live_source *)source;
	int status;

	g_clear_pointer(&live->taskstats, taskstats_thread_free);
	g_clear_pointer(&live->sampler, sampler_close);
	status = live->command ? command_destroy(live->command) : 0;
	g_clear_pointer(&live->timed, timed_events_free);
	g_clear_pointer(&live->probes, probes_remove);
	if (live->meter.last)
		cpu_meter_close(&live->meter);
	g_free(live->stacks_refusal);
	g_free(live->detached_notice);
	return status;
}

const struct source_ops live_source_ops = {
	.size = sizeof(struct live_source),
	.accepts = live_accepts,
	.open = live_open,
	.run = live_run,
	.close = live_close,
	.started = live_started,
	.update = live_update,
	.is_pending = live_is_pending,
};
