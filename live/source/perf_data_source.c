/*
 * The source that reads a perf.data file or pipe. It loads unwind tables itself, and waits for the
 * display rather than lose anything. One more thread reads symbols, in order, and slices are held
 * until it has caught up. So a file gives the same result every time. Its times are nanoseconds
 * since 1970.
 */
#include "live/source/source.h"

#include <sys/utsname.h>

#include "config/base/errors.h"
#include "live/cputime/cpu_time.h"
#include "live/source/profile_file_set.h"

/* Even a second without samples is a slice, so a small file could take hours to read. */
#define SPAN_MAX (31 * PERF_DATA_SILENCE_MAX)

#define HELD_BYTES_MAX (8 << 20)

#define NO_STACKS "the recording has no stacks; make one with perf record -g"

struct perf_data_source {
	struct source base;
	struct perf_data *recording;
	struct worker_pool *name_reader;
	GQueue held; /* sealed slices, whose names may still be loading */
	uint64_t held_bytes;
	struct record record; /* the next to handle */
	bool same_kernel;     /* its release is that of the running kernel */
	bool met_range;	      /* a sample lay between --since and --until */
	uint64_t first;	      /* the times of the samples so far, wanted or not */
	uint64_t last;
	int32_t command; /* the pid of the command that perf ran; 0 before its exec, or if there is
			    none */
};

/* Other records only update what is known of tasks. */
static bool is_shown(const struct record *record)
{
	return record->kind == RECORD_SAMPLE || record->kind == RECORD_SWITCH;
}

static bool is_wanted(struct perf_data_source *source)
{
	const struct settings *settings = source->base.settings;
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

/* The first exec is the command's own. */
static void follow_command(struct perf_data_source *source)
{
	const struct record *record = &source->record;

	if (record->kind == RECORD_COMM && record->comm.exec && !source->command &&
	    perf_data_describe(source->recording)->of_command)
		source->command = record->pid;
	if (record->kind == RECORD_EXIT && source->command && record->tid == source->command)
		source->base.collector->open->slice->command_ends = 1;
}

/* Returns whether the record is still to be handled. */
static bool adapt_to_off_cpu(struct perf_data_source *source)
{
	const struct tasks *tasks = &source->base.collector->tasks;
	struct record *record = &source->record;
	int32_t pid = record->pid;

	/* Some versions of perf swap the two in the sample of a long wait. */
	if (record->kind == RECORD_SAMPLE && !tasks_find_process(tasks, pid) &&
	    tasks_find_process(tasks, record->tid)) {
		record->pid = record->tid;
		record->tid = pid;
	}
	/* The sums at the end need the names and mappings of tasks that are gone by then. */
	return record->kind != RECORD_EXIT;
}

static void post_held(struct perf_data_source *source)
{
	worker_pool_wait(source->name_reader);
	while (source->held.length)
		source_post(&source->base, g_queue_pop_head(&source->held));
	source->held_bytes = 0;
}

/* False at the end of the recording, or when asked to stop. */
static bool fetch(struct perf_data_source *source)
{
	uint64_t until = source->base.settings->time.until ?: UINT64_MAX;
	struct record *record = &source->record;

	while (!source->base.stop_asked && !(source->met_range && source->last >= until)) {
		enum perf_data_state state = perf_data_next(source->recording, record);

		if (state == PERF_DATA_ENDED)
			break;
		if (state == PERF_DATA_WAITING) {
			post_held(source);
			source_wait(&source->base, perf_data_fd(source->recording));
			continue;
		}
		record->time = perf_data_wall_time(source->recording, record->time);
		if (perf_data_describe(source->recording)->off_cpu && !adapt_to_off_cpu(source))
			follow_command(source);
		else if (is_wanted(source))
			return true;
	}
	return false;
}

static void handle(struct perf_data_source *source)
{
	static const uint8_t no_such_build[] = { 0xff };
	struct collector *collector = source->base.collector;
	struct record *record = &source->record;

	collector->pipeline.now = record->time;
	follow_command(source);
	if (record->kind != RECORD_MMAP) {
		collector_handle(collector, record);
		return;
	}
	/*
	 * Without a build id, use this machine's kernel and vDSO only if the release is the same.
	 */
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

/* Follows the records up to the first sample that is wanted, where the run's time starts. */
static bool seek_first_sample(struct perf_data_source *source, GError **error)
{
	const struct perf_data_info *info = perf_data_describe(source->recording);
	SCOPED_PROGRESS struct progress *progress = perf_data_begin_progress(source->recording);
	struct utsname machine;

	uname(&machine);
	source->same_kernel = !info->foreign && !g_strcmp0(info->release, machine.release);
	kernel_tracker_set_release(source->base.collector->pipeline.kernel, info->release);
	while (fetch(source)) {
		if (is_shown(&source->record)) {
			return true;
		}
		handle(source);
	}
	if (source->first && !source->met_range)
		return file_set_refuse_range(source->base.settings->input, source->first,
					     source->last, error);
	if (!source->first && perf_data_has_aux_trace(source->recording))
		return format_error(error,
				    "%s has a hardware trace, which ktop does not decode; make "
				    "samples of it with perf inject --itrace=i",
				    source->base.settings->input);
	return format_error(error, "%s has no samples to show%s", source->base.settings->input,
			    source->base.settings->target.cpus
				    ? "; -C needs perf record -a or --sample-cpu"
				    : "");
}

static void close_slice(struct perf_data_source *source, uint64_t time)
{
	struct collector *collector = source->base.collector;
	struct slice *slice;

	collector->open->slice->wall_time = (int64_t)(time / NSEC_PER_USEC);
	collector_close_slice(collector, time);
	pipeline_retry(&collector->pipeline, NULL);
	while ((slice = collector_take_slice(collector, UINT64_MAX))) {
		source->held_bytes += slice_cost(slice);
		g_queue_push_tail(&source->held, slice);
	}
	if (source->held_bytes > HELD_BYTES_MAX || worker_pool_is_idle(source->name_reader))
		post_held(source);
}

static bool is_in_reach(const struct perf_data_source *source, uint64_t time, uint64_t reached)
{
	const char *input = source->base.settings->input;

	if (time - reached > PERF_DATA_SILENCE_MAX)
		g_message("%s jumps ahead by over a day; showing the samples before that", input);
	else if (time - source->base.collector->schedule.start > SPAN_MAX)
		g_message("showing the first 31 days of %s; --since can begin later", input);
	else
		return true;
	return false;
}

/* Only samples and switches advance the time, so that a run ends with the last of them. */
static enum session_state play(struct perf_data_source *source, uint64_t *reached)
{
	struct collector *collector = source->base.collector;

	/* Unless --since or a filter has left out its first sample. */
	collector->open->slice->command_starts =
		source->command && source->first == source->record.time;
	do {
		uint64_t time = MAX(source->record.time, *reached);

		if (is_shown(&source->record) && !is_in_reach(source, time, *reached))
			break;
		if (is_shown(&source->record))
			*reached = time;
		while (collector_slice_end(collector) <= *reached) {
			close_slice(source, collector_slice_end(collector));
			source_wait_for_display(&source->base);
			if (collector->open->slice->start >= collector->schedule.end)
				return SESSION_TIME_UP;
		}
		/* If perf was stalled, the lost samples belong to the gap before this record. */
		if (source->record.kind == RECORD_LOST_SAMPLES && time > *reached) {
			source->record.full_since = *reached;
			source->record.full_until = time;
		}
		handle(source);
	} while (fetch(source));
	collector_flush_losses(collector, UINT64_MAX);
	return source->base.stop_asked ? SESSION_STOPPED : SESSION_TARGET_ENDED;
}

static enum session_state file_run(struct source *base)
{
	struct perf_data_source *source = (struct perf_data_source *)base;
	SCOPED_PROGRESS struct progress *progress = perf_data_begin_progress(source->recording);
	uint64_t reached = base->schedule.start;
	enum session_state state = play(source, &reached);

	if (state != SESSION_TIME_UP)
		close_slice(source, reached + 1);
	post_held(source);
	return state;
}

/* The display has nothing to do until a report is due. */
static void file_update(struct source *base, struct history *history, bool ended)
{
	GHashTableIter iterator;
	struct epoch_symbols *symbols;

	if (ended || !base->settings->output.batch)
		return;
	g_hash_table_iter_init(&iterator, history->epochs);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&symbols))
		epoch_symbols_name_ahead(symbols);
}

static bool file_accepts(const struct settings *settings, const struct input_file *first)
{
	return perf_data_has_magic(first->head) && !settings->inputs[1];
}

static bool file_open(struct source *base, struct input_file *first, GError **error)
{
	struct perf_data_source *source = (struct perf_data_source *)base;
	const struct perf_data_info *info;
	uint64_t start;

	source->recording =
		perf_data_open(first->name, first->fd, first->head, &base->settings->event, error);
	if (!source->recording)
		return false;
	info = perf_data_describe(source->recording);
	if (info->off_cpu && (base->settings->time.since || base->settings->time.until))
		return format_error(error,
				    "offcpu-time in %s sums up the whole run, so --since and "
				    "--until cannot cut it",
				    first->name);
	if (!source_set_recorded(base, info, NO_STACKS, error))
		return false;
	source_make_collector(base, 0, 0, false);
	source->name_reader = requests_start_name_reader(base->requests);
	if (!seek_first_sample(source, error))
		return false;
	start = perf_data_wall_time(source->recording, perf_data_start_time(source->recording));
	base->schedule = schedule_make(base->settings, info->off_cpu ? start : source->record.time);
	collector_set_schedule(base->collector, base->schedule);
	base->collector->pipeline.cpu_time =
		cpu_time_new(&info->sampling, NULL, base->settings, &base->collector->tasks, NULL,
			     base->schedule.start);
	return true;
}

static int file_close(struct source *base)
{
	g_clear_pointer(&((struct perf_data_source *)base)->recording, perf_data_close);
	return 0;
}

const struct source_ops perf_data_source_ops = {
	.size = sizeof(struct perf_data_source),
	.accepts = file_accepts,
	.open = file_open,
	.run = file_run,
	.close = file_close,
	.update = file_update,
	.can_wait = true,
};
