#include "live/source/perf_data_source.h"

#include <sys/utsname.h>

#include "live/collect/lost_samples.h"
#include "live/source/profile_file_set.h"

/* Even a silent second is a slice, so a small file could keep the replay busy for hours. */
#define SPAN_MAX (31 * PERF_DATA_SILENCE_MAX)

/* The other records only keep what is known of tasks up to date. */
static bool is_shown(const struct record *record)
{
	return record->kind == RECORD_SAMPLE || record->kind == RECORD_SWITCH;
}

static bool is_wanted(struct perf_data_source *source)
{
	const struct settings *settings = source->sink->settings;
	const struct record *record = &source->record;
	bool in_range = record->time >= settings->time.since &&
			(!settings->time.until || record->time < settings->time.until);

	if (record->kind == RECORD_LOST_SAMPLES || record->kind == RECORD_THROTTLED)
		return in_range;
	if (!is_shown(record))
		return true;
	source->first = source->first ?: record->time;
	source->last = record->time;
	source->met_range |= in_range;
	return in_range && target_has(&settings->target, record->pid, record->tid, record->cpu);
}

/* False at the end of the recording, or when asked to stop. */
static bool fetch(struct perf_data_source *source)
{
	uint64_t until = source->sink->settings->time.until ?: UINT64_MAX;
	struct record *record = &source->record;

	while (!source->sink->stop_asked && !(source->met_range && source->last >= until)) {
		enum perf_data_state state = perf_data_next(source->recording, record);

		if (state == PERF_DATA_ENDED)
			break;
		if (state == PERF_DATA_WAITING) {
			sink_wait(source->sink, perf_data_fd(source->recording));
			continue;
		}
		record->time = perf_data_wall_time(source->recording, record->time);
		if (is_wanted(source))
			return true;
	}
	return false;
}

static void handle(struct perf_data_source *source)
{
	static const uint8_t no_such_build[] = { 0xff };
	struct collector *collector = source->sink->collector;
	struct record *record = &source->record;

	collector->pipeline.now = record->time;
	if (record->kind != RECORD_MMAP) {
		collector_handle(collector, record);
		return;
	}
	/* Without a build id, this machine's kernel and vDSO stand in only for their like. */
	if (!record->mmap.build_id_size && !source->same_kernel &&
	    (record->pid < 0 || !strcmp(record->mmap.path, "[vdso]"))) {
		record->mmap.build_id = no_such_build;
		record->mmap.build_id_size = sizeof(no_such_build);
	}
	if (record->pid < 0)
		kernel_tracker_follow(collector->pipeline.kernel, record);
	else
		collector_handle(collector, record);
}

bool perf_data_source_begin(struct perf_data_source *source, GError **error)
{
	struct utsname machine;

	uname(&machine);
	source->same_kernel =
		!g_strcmp0(perf_data_describe(source->recording)->release, machine.release);
	while (fetch(source)) {
		if (is_shown(&source->record)) {
			collector_start_at(source->sink->collector, source->record.time);
			collector_start_cpu_time(source->sink->collector,
						 &perf_data_describe(source->recording)->sampling,
						 NULL);
			return true;
		}
		handle(source);
	}
	if (source->first && !source->met_range)
		return file_set_refuse_range(source->sink->settings->input, source->first,
					     source->last, error);
	g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL, "%s has no samples to show%s",
		    source->sink->settings->input,
		    source->sink->settings->target.cpus
			    ? "; -C needs perf record -a or --sample-cpu"
			    : "");
	return false;
}

static void close_slice(struct perf_data_source *source, uint64_t time)
{
	struct slice_sink *sink = source->sink;

	collector_close_slice(sink->collector, time);
	sink_post_slices(sink, UINT64_MAX);
	sink_wait_for_room(sink);
}

static bool is_in_reach(const struct perf_data_source *source, uint64_t time, uint64_t reached)
{
	const char *input = source->sink->settings->input;

	if (time - reached > PERF_DATA_SILENCE_MAX)
		g_message("%s jumps ahead by over a day; showing the samples before that", input);
	else if (time - source->sink->collector->schedule.start > SPAN_MAX)
		g_message("showing the first 31 days of %s; --since can begin later", input);
	else
		return true;
	return false;
}

/* Only what is shown moves the time on, so that a run ends with the last of it. */
static enum session_state play(struct perf_data_source *source, uint64_t *reached)
{
	struct collector *collector = source->sink->collector;

	do {
		uint64_t time = MAX(source->record.time, *reached);

		if (is_shown(&source->record) && !is_in_reach(source, time, *reached))
			break;
		if (is_shown(&source->record))
			*reached = time;
		while (collector_slice_end(collector) <= *reached) {
			close_slice(source, collector_slice_end(collector));
			if (collector->open->slice->start >= collector->schedule.end)
				return SESSION_TIME_UP;
		}
		/* If perf was held up, the loss is of the silence before it. */
		if (source->record.kind == RECORD_LOST_SAMPLES && time > *reached) {
			source->record.full_since = *reached;
			source->record.full_until = time;
		}
		handle(source);
	} while (fetch(source));
	lost_samples_add_waiting(collector->lost, collector->open, UINT64_MAX);
	return source->sink->stop_asked ? SESSION_STOPPED : SESSION_TARGET_ENDED;
}

void *perf_data_source_run(void *argument)
{
	struct perf_data_source *source = argument;
	uint64_t reached = source->record.time;
	enum session_state state;

	pthread_setname_np(pthread_self(), "ktop-collector");
	state = play(source, &reached);
	if (state != SESSION_TIME_UP)
		collector_close_slice(source->sink->collector, reached + 1);
	sink_end(source->sink, state);
	return NULL;
}
