#include "live/session.h"

#include <unistd.h>

#include "live/clock.h"
#include "live/collect/pump.h"
#include "live/store/history.h"

#define LOADER_THREADS 4

struct session {
	const struct settings *settings;
	struct session_info info;
	struct schedule schedule;
	struct command *command;
	struct mailbox to_collector;
	struct mailbox to_display;
	struct requests *requests;
	struct pump pump;
	pthread_t thread;
	bool thread_running;

	struct history *history;
	enum session_state state;
	uint64_t newest;
	uint64_t reported;
};

static void describe(struct session *session)
{
	const struct sampling *sampling = sampler_describe(session->pump.sampler);

	session->info = (struct session_info){
		.host = g_get_host_name(),
		.cpus = sysconf(_SC_NPROCESSORS_ONLN),
		.event = sampling->event,
		.weighs_time = sampling->weighs_time,
		.frequency = sampling->frequency,
		.period = sampling->period,
		.shortfall = sampling->shortfall,
		.command_log = session->command ? session->command->log_path : NULL,
		.start = session->schedule.start,
		.cpu_wide = sampling->cpu_wide,
		.frequency_now = sampling->frequency,
	};
}

/* Reading /proc now, not at a first sample, also covers the processes that are gone by then. */
static void start_loading(struct session *session)
{
	const struct sampling *sampling = sampler_describe(session->pump.sampler);
	const GArray *chosen = sampler_processes(session->pump.sampler);

	requests_sweep(session->requests,
		       chosen ? g_array_copy((GArray *)chosen)
			      : g_array_new(false, false, sizeof(int32_t)),
		       !chosen);
	if (sampling->kernel)
		kernel_watch_start(session->pump.collector->intake.kernel, sampling->all_ksymbols);
}

static bool start_collector(struct session *session, GError **error)
{
	struct pump *pump = &session->pump;
	uint64_t start = clock_now();
	int failure;

	sampler_start(pump->sampler);
	session->schedule = schedule_make(session->settings, start);
	session->newest = session->reported = start;
	session->requests = requests_new(session->settings, LOADER_THREADS, &session->to_collector,
					 &session->to_display);
	pump->settings = session->settings;
	pump->collector = collector_new(session->settings, session->requests, start);
	pump->command = session->command;
	pump->inbox = &session->to_collector;
	pump->outbox = &session->to_display;
	pump->collector->intake.cgroups.mount = sampler_describe(pump->sampler)->cgroup_mount;
	describe(session);
	start_loading(session);

	failure = pthread_create(&session->thread, NULL, pump_run, pump);
	if (failure)
		g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(failure),
			    "cannot start a thread: %s; raise `ulimit -u`", g_strerror(failure));
	session->thread_running = !failure;
	return !failure;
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

static bool start(struct session *session, GError **error)
{
	const struct settings *settings = session->settings;

	if (!check_proc(error) || !mailbox_init(&session->to_collector, error) ||
	    !mailbox_init(&session->to_display, error))
		return false;
	if (settings->target.command && !(session->command = command_prepare(settings, error)))
		return false;
	session->pump.sampler =
		sampler_open(settings, session->command ? session->command->pid : 0, error);
	return session->pump.sampler && start_collector(session, error) &&
	       (!session->command || command_release(session->command, error));
}

struct session *session_start(const struct settings *settings, GError **error)
{
	struct session *session = g_new0(struct session, 1);

	session->settings = settings;
	session->history = history_new(settings);
	session->to_collector.fd = session->to_display.fd = -1;
	if (!start(session, error))
		g_clear_pointer(&session, session_destroy);
	return session;
}

int session_destroy(struct session *session)
{
	int status = 0;

	session_stop(session);
	if (session->pump.sampler)
		sampler_close(session->pump.sampler);
	if (session->command)
		status = command_destroy(session->command);
	if (session->state != SESSION_TARGET_ENDED)
		status = 0;
	if (session->pump.collector)
		collector_free(session->pump.collector);
	history_free(session->history);

	/* A loader that hangs on a file must not keep ktop from ending. */
	if (session->requests && !requests_destroy(session->requests))
		return status;
	mailbox_clear(&session->to_collector, (GDestroyNotify)proc_reading_free);
	mailbox_clear(&session->to_display, (GDestroyNotify)slice_free);
	g_free(session);
	return status;
}

const struct session_info *session_info(const struct session *session)
{
	return &session->info;
}

struct history *session_history(struct session *session)
{
	return session->history;
}

int session_fd(const struct session *session)
{
	return session->to_display.fd;
}

static void take_slices(struct session *session)
{
	GQueue slices = mailbox_take(&session->to_display);
	struct slice *slice;

	while ((slice = g_queue_pop_head(&slices))) {
		session->pump.bytes_in_transit -= pump_transit_bytes(slice);
		session->newest = slice->end;
		history_add(session->history, slice);
	}
}

static void follow_growth(struct session *session)
{
	struct session_info *info = &session->info;
	uint32_t dump_size;

	/* In this order, so that the last growth is never taken for a dump that was fixed. */
	info->dump_can_grow = session->pump.dump_can_grow;
	dump_size = session->pump.dump_size;
	if (info->dump_size && dump_size != info->dump_size)
		info->dump_grown_at = clock_now();
	info->dump_size = dump_size;
	info->frequency_now = session->pump.frequency ?: info->frequency;
}

void session_update(struct session *session)
{
	take_slices(session);
	/* The last slices may have been posted between these two looks. */
	if (session->state != session->pump.state) {
		session->state = session->pump.state;
		take_slices(session);
	}
	follow_growth(session);
	history_request_sources(session->history, session->requests->loaders, &session->to_display);
}

void session_stop(struct session *session)
{
	if (!session->thread_running)
		return;
	session->pump.stop_asked = true;
	mailbox_ring(&session->to_collector);
	pthread_join(session->thread, NULL);
	session->thread_running = false;
	session_update(session);
}

enum session_state session_state(const struct session *session)
{
	return session->state;
}

uint64_t session_newest(const struct session *session)
{
	uint64_t refreshed = schedule_last_refresh(&session->schedule, session->newest);

	if (session->state != SESSION_RUNNING || refreshed == session->schedule.start)
		return session->newest;
	return refreshed;
}

bool session_next_interval(const struct session *session, uint64_t *from, uint64_t *to)
{
	uint64_t refresh = session->schedule.refresh;

	*from = session->reported;
	*to = *from + MIN(refresh, session->newest - *from);
	return *to - *from == refresh || (*to > *from && session->state != SESSION_RUNNING);
}

void session_interval_done(struct session *session)
{
	uint64_t from, to;

	session_next_interval(session, &from, &to);
	session->reported = to;
	history_forget(session->history, to);
}

bool session_names_pending(struct session *session, uint64_t from, uint64_t to)
{
	return history_names_pending(session->history, from, to);
}
