#include "live/collect/replay.h"

#include <sys/utsname.h>

#include "live/collect/lost_samples.h"
#include "live/source/profile_file_set.h"

/* Even a silent second is a slice, so a small file could keep the replay busy for hours. */
#define SPAN_MAX (31 * RECORDING_SILENCE_MAX)

/* The other records only keep what is known of tasks up to date. */
static bool is_shown(const struct record *record)
{
	return record->kind == RECORD_SAMPLE || record->kind == RECORD_SWITCH;
}

static bool is_wanted(struct replay *replay)
{
	const struct settings *settings = replay->feed->settings;
	const struct record *record = &replay->record;
	bool in_range = record->time >= settings->time.since &&
			(!settings->time.until || record->time < settings->time.until);

	if (record->kind == RECORD_LOST_SAMPLES || record->kind == RECORD_THROTTLED)
		return in_range;
	if (!is_shown(record))
		return true;
	replay->first = replay->first ?: record->time;
	replay->last = record->time;
	replay->met_range |= in_range;
	return in_range && target_has(&settings->target, record->pid, record->tid, record->cpu);
}

/* False at the end of the recording, or when asked to stop. */
static bool fetch(struct replay *replay)
{
	uint64_t until = replay->feed->settings->time.until ?: UINT64_MAX;
	struct record *record = &replay->record;

	while (!replay->feed->stop_asked && !(replay->met_range && replay->last >= until)) {
		enum recording_state state = recording_next(replay->recording, record);

		if (state == RECORDING_ENDED)
			break;
		if (state == RECORDING_WAITING) {
			feed_wait(replay->feed, recording_fd(replay->recording));
			continue;
		}
		record->time = recording_wall_time(replay->recording, record->time);
		if (is_wanted(replay))
			return true;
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
	/* Without a build id, this machine's kernel and vDSO stand in only for their like. */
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
			collector_start_cpu_time(replay->feed->collector,
						 &recording_describe(replay->recording)->sampling,
						 NULL);
			return true;
		}
		handle(replay);
	}
	if (replay->first && !replay->met_range)
		return file_set_refuse_range(replay->feed->settings->input, replay->first,
					     replay->last, error);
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
	feed_wait_for_room(feed);
}

static bool is_in_reach(const struct replay *replay, uint64_t time, uint64_t reached)
{
	const char *input = replay->feed->settings->input;

	if (time - reached > RECORDING_SILENCE_MAX)
		g_message("%s jumps ahead by over a day; showing the samples before that", input);
	else if (time - replay->feed->collector->schedule.start > SPAN_MAX)
		g_message("showing the first 31 days of %s; --since can begin later", input);
	else
		return true;
	return false;
}

/* Only what is shown moves the time on, so that a run ends with the last of it. */
static enum session_state play(struct replay *replay, uint64_t *reached)
{
	struct collector *collector = replay->feed->collector;

	do {
		uint64_t time = MAX(replay->record.time, *reached);

		if (is_shown(&replay->record) && !is_in_reach(replay, time, *reached))
			break;
		if (is_shown(&replay->record))
			*reached = time;
		while (collector_slice_end(collector) <= *reached) {
			close_slice(replay, collector_slice_end(collector));
			if (collector->open->slice->start >= collector->schedule.end)
				return SESSION_TIME_UP;
		}
		/* If perf was held up, the loss is of the silence before it. */
		if (replay->record.kind == RECORD_LOST_SAMPLES && time > *reached) {
			replay->record.full_since = *reached;
			replay->record.full_until = time;
		}
		handle(replay);
	} while (fetch(replay));
	lost_samples_book_waiting(collector->lost, collector->open, UINT64_MAX);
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
