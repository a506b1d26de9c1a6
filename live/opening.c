#include "live/opening.h"

#include <signal.h>
#include <unistd.h>

#include "config/base/clock.h"
#include "config/base/fd.h"
#include "live/offcpu/blocked_at_start.h"
#include "live/offcpu/wait_tracker.h"
#include "live/probe/overhead_limit.h"
#include "live/track/preexisting_children.h"

#define LOADER_THREADS 4

#define NO_RECORDED_STACKS "the recording has no stacks; make one with perf record -g"
#define NO_ARCHIVED_STACKS "the input has no stacks; record one with -g"

static void describe(struct session *session, const struct sampling *sampling)
{
	session->schedule = session->profile_source ? session->profile_source->schedule
						    : session->sink.collector->schedule;
	session->newest = session->reported = session->schedule.start;
	session->run = (struct run_info){
		.settings = &session->settings,
		.event_count = sampling->event_count,
		.cpu_wide = sampling->cpu_wide,
		.command_log = session->command ? session->command->log_path : NULL,
		.start = session->schedule.start,
	};
	session->status.shortfall = sampling->shortfall;
	session->status.stacks = session->settings.stacks.enabled;
	for (unsigned int i = 0; i < sampling->event_count; i++)
		session->run.has_probes |=
			g_str_has_prefix(sampling->events[i].name, PROBE_EVENT_PREFIX);
	session->infos = g_new0(struct event_info, sampling->event_count);
	for (unsigned int i = 0; i < sampling->event_count; i++) {
		const struct sampled_event *event = &session->sampling->events[i];
		struct event_info *info = &session->infos[i];

		info->run = &session->run;
		info->status = &session->status;
		info->index = i;
		info->name = event->name;
		info->own_keys = event_decoders_keys(session->decoders, i);
		info->generic = event->generic;
		info->from_wildcard = event->from_wildcard;
		info->lower_bound =
			event->lower_bound ||
			(session->probes && probes_undercount(session->probes, event->name));
		info->has_waits = event_decoders_parts(session->decoders, i).has_waits;
		info->is_sum = event->is_sum;
		info->weighs_time = event->weighs_time;
		info->tells_cpu_time = sampled_event_tells_cpu_time(event);
		info->cpu_time_measured = event->cpu_time_measured;
		info->frequency = event->frequency;
		info->period = event->period;
		info->unit = event->unit;
	}
}

static bool open_decoders(struct session *session, const struct sampling *sampling, GError **error)
{
	session->sampling = sampling;
	session->decoders = event_decoders_open(sampling->events, sampling->event_count,
						&session->settings, error);
	session->history->decoders = session->decoders;
	return session->decoders;
}

static void make_collector(struct session *session, unsigned int workers, uint64_t start)
{
	struct slice_sink *sink = &session->sink;

	session->requests = requests_new(&session->settings, workers, &sink->inbox, &sink->outbox);
	sink->collector = collector_new(&session->settings, session->requests, start);
	sink->collector->pipeline.decoders = session->decoders;
}

static bool start_thread(struct session *session, void *(*run)(void *argument), void *argument,
			 GError **error)
{
	int failure = pthread_create(&session->thread, NULL, run, argument);

	if (failure)
		g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(failure),
			    "cannot start a thread: %s; raise `ulimit -u`", g_strerror(failure));
	session->thread_running = !failure;
	return !failure;
}

/* Reading /proc now, not at a first sample, also covers the processes that are gone by then. */
static void start_loading(struct session *session)
{
	const struct sampling *sampling = sampler_describe(session->live.sampler);
	const GArray *chosen = sampler_processes(session->live.sampler);

	requests_read_many(session->requests,
			   chosen ? g_array_copy((GArray *)chosen)
				  : g_array_new(false, false, sizeof(int32_t)),
			   !chosen);
	if (sampling->kernel)
		kernel_tracker_start(session->sink.collector->pipeline.kernel,
				     sampling->all_ksymbols);
}

/* Records have the pids of our namespace. Another's /proc would give them the wrong names. */
static bool check_proc(GError **error)
{
	g_autofree char *self = g_file_read_link("/proc/self", NULL);

	if (self && strtol(self, NULL, 10) == getpid())
		return true;
	g_set_error_literal(error, G_FILE_ERROR, G_FILE_ERROR_NOENT,
			    "/proc is missing or is another pid namespace's; mount it, as "
			    "`unshare --mount-proc` does");
	return false;
}

static bool install_probes(struct session *session, GError **error)
{
	if (!session->settings.probes.specs)
		return true;
	session->probes = probes_install(&session->settings, error);
	if (session->probes)
		session->settings.event.name = probes_event_list(session->probes);
	return session->probes;
}

static void start_accounting(struct session *session)
{
	const struct settings *settings = &session->settings;

	if (settings->output.batch && !settings->output.processes)
		return;
	session->taskstats_thread = taskstats_thread_start(
		settings, &session->schedule, sampler_processes(session->live.sampler),
		&session->sink.outbox, &session->history->taskstats_problems);
}

static bool open_sampler(struct session *session, GError **error)
{
	const struct settings *settings = &session->settings;
	unsigned int preexisting_children = preexisting_children_count(&settings->target);
	const struct sampling *sampling;
	struct sampler *sampler;

	if (!check_proc(error) || !install_probes(session, error) ||
	    (settings->target.command && !(session->command = command_prepare(settings, error))))
		return false;
	sampler = sampler_open(settings, session->command ? session->command->pid : 0, error);
	if (!sampler)
		return false;
	sampling = sampler_describe(sampler);
	session->live.sink = &session->sink;
	session->live.sampler = sampler;
	session->live.command = session->command;
	if (!open_decoders(session, sampling, error))
		return false;

	make_collector(session, LOADER_THREADS, clock_now());
	live_source_start(&session->live);
	if (session->probes)
		session->live.overhead =
			overhead_new(session->probes, sampler, session->sink.collector);
	if (settings->event.off_cpu)
		session->sink.collector->waits = waits_new(session->sink.collector, sampling);
	session->sink.collector->pipeline.cgroups.mount = sampling->cgroup_mount;
	describe(session, sampling);
	session->history->host = session->run.host = g_get_host_name();
	session->run.measured_busy = true;
	session->status.cpus = sysconf(_SC_NPROCESSORS_ONLN);
	session->run.preexisting_children = preexisting_children;
	start_loading(session);
	start_accounting(session);
	if (settings->event.off_cpu)
		session->sink.collector->blocked_at_start =
			blocked_at_start_new(session->sink.collector, sampler);
	return start_thread(session, live_source_run, &session->live, error) &&
	       (!session->command || command_release(session->command, error));
}

static bool adopt(struct session *session, const struct perf_data_info *recorded, GError **error)
{
	struct stack_settings *stacks = &session->settings.stacks;

	if (stacks->enabled && !recorded->stacks && !recorded->sampling.shortfall)
		g_message("%s", session->profile_source ? NO_ARCHIVED_STACKS : NO_RECORDED_STACKS);
	stacks->enabled = recorded->stacks;
	stacks->method = recorded->method;
	return open_decoders(session, &recorded->sampling, error);
}

static void describe_input(struct session *session, const struct perf_data_info *recorded)
{
	describe(session, &recorded->sampling);
	session->history->taskstats_problems = 1U << TASKSTATS_RECORDING;
	session->history->host = session->run.host = recorded->host;
	session->status.cpus = recorded->cpus;
	session->status.dump_size = recorded->dump_size;
	if (!recorded->stacks)
		session->status.stacks_refusal =
			session->profile_source ? NO_ARCHIVED_STACKS : NO_RECORDED_STACKS;
}

static bool begin_replay(struct session *session, const struct input_file *input, GError **error)
{
	struct perf_data_source *replay = &session->replay;

	replay->sink = &session->sink;
	replay->recording = perf_data_open(input->name, input->fd, input->head,
					   &session->settings.event, error);
	if (!replay->recording || !adopt(session, perf_data_describe(replay->recording), error))
		return false;
	make_collector(session, 0, 0);
	if (!perf_data_source_begin(replay, error))
		return false;
	describe_input(session, perf_data_describe(replay->recording));
	return true;
}

/* Rows of different hosts' processes stay apart in any case; this says whose each is. */
static void show_hosts(struct sort_order *sort)
{
	if ((sort_order_has(sort, SORT_PID) || sort_order_has(sort, SORT_TID)) &&
	    !sort_order_has(sort, SORT_HOST))
		sort->keys[sort->count++] = SORT_HOST;
}

static bool begin_profile_source(struct session *session, struct input_file *first, GError **error)
{
	struct run_info *info = &session->run;
	const struct profile_metadata *metadata;

	session->profile_source = profile_source_open(&session->sink, first, error);
	if (!session->profile_source)
		return false;
	metadata = &session->profile_source->metadata;
	if (!adopt(session, &metadata->info, error))
		return false;
	describe_input(session, &metadata->info);
	info->resolved = true;
	info->foreign = metadata->foreign;
	info->measured_busy = metadata->measured_busy;
	info->untimed = metadata->untimed;
	info->several_hosts = metadata->several_hosts;
	if (info->several_hosts)
		show_hosts(&session->settings.rows.sort);
	session->history->origin = info->start;
	session->history->resolution = session->settings.output.batch ? 0 : NSEC_PER_SEC;
	return true;
}

static bool begin_input(struct session *session, GError **error)
{
	const struct settings *settings = &session->settings;
	struct input_file first;

	if (!input_open(&first, settings->input, error))
		return false;
	if (perf_data_has_magic(first.head) && !settings->inputs[1])
		return begin_replay(session, &first, error);
	return begin_profile_source(session, &first, error);
}

static void leave_at_once(int number G_GNUC_UNUSED)
{
	_exit(EXIT_SUCCESS);
}

static void fail_at_once(int number G_GNUC_UNUSED)
{
	static const char message[] = "ktop: interrupted; the file of -o is not written\n";

	if (stderr_has_room())
		(void)!write(STDERR_FILENO, message, sizeof(message) - 1);
	_exit(EXIT_FAILURE);
}

/* A pipe may be silent for any time, and no display is there yet to hear a signal. */
static bool open_recording(struct session *session, GError **error)
{
	const struct sigaction leave = {
		.sa_handler = session->settings.output.path ? fail_at_once : leave_at_once,
	};
	sigset_t endings, blocked;
	bool begun;

	sigemptyset(&endings);
	sigaddset(&endings, SIGINT);
	sigaddset(&endings, SIGTERM);
	sigaction(SIGINT, &leave, NULL);
	sigaction(SIGTERM, &leave, NULL);
	pthread_sigmask(SIG_UNBLOCK, &endings, &blocked);
	begun = begin_input(session, error);
	pthread_sigmask(SIG_SETMASK, &blocked, NULL);
	if (begun && session->profile_source)
		return start_thread(session, profile_source_run, session->profile_source, error);
	return begun && start_thread(session, perf_data_source_run, &session->replay, error);
}

bool opening_run(struct session *session, GError **error)
{
	session->sink.settings = &session->settings;
	if (!mailbox_init(&session->sink.inbox, error) ||
	    !mailbox_init(&session->sink.outbox, error))
		return false;
	return session->settings.input ? open_recording(session, error)
				       : open_sampler(session, error);
}
