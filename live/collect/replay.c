#include "live/collect/replay.h"

#include <poll.h>
#include <sys/utsname.h>

/* How far the replay may run ahead of the display. */
#define BYTES_AHEAD_MAX (2 << 20)

/* A longer silence is taken for a damaged time. */
#define SILENCE_MAX (NSEC_PER_SEC * 86400)

static void wait_for(struct replay *replay, int fd)
{
	struct pollfd fds[] = { { replay->feed->inbox.fd, POLLIN, 0 }, { fd, POLLIN, 0 } };

	poll(fds, G_N_ELEMENTS(fds), -1);
	mailbox_hush(&replay->feed->inbox);
}

static bool is_among(const GArray *list, int32_t value)
{
	for (size_t i = 0; list && i < list->len; i++)
		if (g_array_index(list, int32_t, i) == value)
			return true;
	return false;
}

/* The other records only keep what is known of tasks up to date. */
static bool is_shown(const struct record *record)
{
	return record->kind == RECORD_SAMPLE || record->kind == RECORD_SWITCH;
}

static bool is_wanted(const struct target_settings *target, const struct record *record)
{
	if (!is_shown(record))
		return true;
	return (!target->cpus || is_among(target->cpus, record->cpu)) &&
	       ((!target->pids && !target->tids) || is_among(target->pids, record->pid) ||
		is_among(target->tids, record->tid));
}

/* False at the end of the recording, or when asked to stop. */
static bool fetch(struct replay *replay)
{
	struct record *record = &replay->record;

	while (!replay->feed->stop_asked) {
		enum recording_state state = recording_next(replay->recording, record);

		if (state == RECORDING_ENDED)
			break;
		if (state == RECORDING_WAITING) {
			wait_for(replay, recording_fd(replay->recording));
		} else if (is_wanted(&replay->feed->settings->target, record)) {
			record->time = recording_wall_time(replay->recording, record->time);
			return true;
		}
	}
	return false;
}

static void handle(struct replay *replay)
{
	static const uint8_t no_such_build[] = { 0xff };
	struct collector *collector = replay->feed->collector;
	struct record *record = &replay->record;

	collector->intake.now = record->time;
	if (record->kind != RECORD_MMAP) {
		collector_handle(collector, record);
		return;
	}
	/* Without a build id, the kernel and the vDSO that run here stand in only for their like.
	 */
	if (!record->mmap.build_id_size && !replay->same_kernel &&
	    (record->pid < 0 || !strcmp(record->mmap.path, "[vdso]"))) {
		record->mmap.build_id = no_such_build;
		record->mmap.build_id_size = sizeof(no_such_build);
	}
	if (record->pid < 0)
		kernel_watch_follow(collector->intake.kernel, record);
	else
		collector_handle(collector, record);
}

bool replay_begin(struct replay *replay, GError **error)
{
	struct utsname machine;

	uname(&machine);
	replay->same_kernel =
		!g_strcmp0(recording_describe(replay->recording)->release, machine.release);
	while (fetch(replay)) {
		if (is_shown(&replay->record)) {
			collector_start_at(replay->feed->collector, replay->record.time);
			return true;
		}
		handle(replay);
	}
	g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL, "%s has no samples to show%s",
		    replay->feed->settings->input,
		    replay->feed->settings->target.cpus
			    ? "; -C needs perf record -a or --sample-cpu"
			    : "");
	return false;
}

static void close_slice(struct replay *replay, uint64_t time)
{
	struct feed *feed = replay->feed;

	collector_close_slice(feed->collector, time);
	feed_post_slices(feed, UINT64_MAX);
	while (feed->bytes_in_transit > BYTES_AHEAD_MAX && !feed->stop_asked)
		wait_for(replay, -1);
}

/* Only what is shown moves the time on, so that a run ends with the last of it. */
static enum session_state play(struct replay *replay, uint64_t *reached)
{
	struct collector *collector = replay->feed->collector;

	do {
		uint64_t time = MAX(replay->record.time, *reached);

		if (is_shown(&replay->record) && time - *reached > SILENCE_MAX) {
			g_message("%s jumps ahead by over a day; showing the samples before that",
				  replay->feed->settings->input);
			break;
		}
		if (is_shown(&replay->record))
			*reached = time;
		while (collector_slice_end(collector) <= *reached) {
			close_slice(replay, collector_slice_end(collector));
			if (collector->open->slice->start >= collector->schedule.end)
				return SESSION_TIME_UP;
		}
		handle(replay);
	} while (fetch(replay));
	return replay->feed->stop_asked ? SESSION_STOPPED : SESSION_TARGET_ENDED;
}

void *replay_run(void *argument)
{
	struct replay *replay = argument;
	uint64_t reached = replay->record.time;
	enum session_state state;

	pthread_setname_np(pthread_self(), "ktop-collector");
	state = play(replay, &reached);
	if (state != SESSION_TIME_UP)
		collector_close_slice(replay->feed->collector, reached + 1);
	feed_end(replay->feed, state);
	return NULL;
}
