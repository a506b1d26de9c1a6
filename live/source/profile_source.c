/*
 * The source for inputs that have their names in them: pprof files, folded stacks and recorded
 * folders. It waits for the display, and gives reports the same slices every time.
 *
 * Slices lie on the schedule's grid, with none where nothing was recorded. Each holds the recorded
 * seconds of all hosts whose midpoints fall into it, and knows how much time those really took.
 * Where the display would only sum them up, a slice has many seconds.
 *
 * For the screen, folders are read from the newest second back.
 */
#include "live/source/source.h"

#include "config/base/clock.h"
#include "config/base/progress.h"
#include "config/parse/option_values.h"
#include "live/query/time_steps.h"
#include "live/source/profile_importer.h"
#include "live/source/profile_metadata.h"
#include "live/source/profile_overlap.h"
#include "live/source/profile_read_ahead.h"

/* A slice stops growing at this size, or at this part of --history. */
#define SLICE_BYTES_MAX (2 << 20)
#define SLICE_HISTORY_PARTS 32

/* A name tells only roughly when its file ends, so going back keeps ten of each series open. */
#define NEWEST_FIRST_SERIES_MAX 16

/* How many of the latest time ranges are remembered, to count parallel series' time once. */
#define COVERED_RANGES_MAX 4096

/* At most this many different filters are reported. */
#define FILTERS_MAX 8

#define NO_STACKS "the input has no stacks; record one with -g"

struct profile_source {
	struct source base;
	struct file_set files;
	struct profile_metadata metadata;

	/* Published by the collector thread for the run's status. */
	atomic_uint percent_read;
	atomic_uint skipped;	       /* files */
	_Atomic(const char *) filters; /* of the files so far, from g_intern_string(); or NULL */
};

/* An interval of an open profile that has not been imported yet. */
struct queued_interval {
	uint64_t time;
	uint64_t rank; /* see rank_of() */
	uint64_t serial;
	struct imported_profile *open; /* a GRcBox */
	const struct profile_interval *interval;
};

struct time_range {
	uint64_t from;
	uint64_t to;
};

struct merge {
	struct profile_source *source;
	struct importer *importer;
	bool newest_first;
	GPtrArray *files; /* in the order of reading */
	struct read_ahead *read_ahead;
	GSequence *queue;
	bool told_of_stacks;
	uint64_t serial;
	size_t files_read;
	GArray *covered;	   /* disjoint ranges of ranks, in order */
	GHashTable *filters;	   /* those that were reported */
	GHashTable *left_out;	   /* names of events that were warned of */
	struct slice *slice;	   /* or NULL */
	uint64_t span;		   /* of that slice */
	uint64_t reached;	   /* going forward, the end of the last slice */
	uint64_t seconds;	   /* of the grid that have had an interval */
	struct progress *progress; /* or NULL */
};

static bool check_flags(const struct settings *settings, const char *name, GError **error)
{
	return !settings->needs_perf_data ||
	       option_error(error,
			    "%s needs a live run or perf.data: %s has only sums of samples under "
			    "their names",
			    settings->needs_perf_data, name);
}

/* Rows of different hosts' processes stay apart in any case; this says whose each is. */
static void show_hosts(struct sort_order *sort)
{
	if ((sort_order_has(sort, SORT_PID) || sort_order_has(sort, SORT_TID)) &&
	    !sort_order_has(sort, SORT_HOST))
		sort->keys[sort->count++] = SORT_HOST;
}

/* Why the run cannot show an input's two sides against each other, or NULL. */
static const char *find_obstacle(const struct settings *settings)
{
	const struct output_settings *output = &settings->output;

	if (settings->baseline)
		return "--baseline";
	if (settings->inputs[1])
		return "a sum of several inputs";
	if (output->batch && output->processes)
		return "--processes";
	return output->batch && !format_can(output->format, FORMAT_BASELINE) ? "this format" : NULL;
}

static bool choose_sides(struct profile_source *source, GError **error)
{
	struct source *base = &source->base;
	const enum input_sides sides = source->metadata.sides;
	const char *obstacle = source->files.takes_before ? NULL : find_obstacle(base->settings);
	const char *name = base->settings->inputs[1] ? "an input" : base->settings->input;

	if (sides == SIDES_DELTA && obstacle)
		return format_error(error,
				    "%s is a delta profile, and %s has no room for its negative "
				    "values; open it alone, as text, json, tsv or html, or give -e "
				    "a type that only grows, such as alloc_space",
				    name, obstacle);
	if (sides && obstacle)
		g_message("%s is differential, and %s has room for one side; taking the later one",
			  name, obstacle);
	if (!sides || obstacle)
		return true;
	base->run.sides = sides;
	base->run.untimed = true; /* one duration is not that of either side */
	base->two_sided = ((struct profile_file *)source->files.list->pdata[0])->kept;
	/* The collector thread lets go of the file's own reference. */
	profile_ref(base->two_sided);
	return true;
}

/* A limit such as --duration counts from the start, and other files may be one long sum. */
static bool can_go_back(const struct profile_source *source)
{
	const GPtrArray *list = source->files.list;

	for (size_t i = 0; i < list->len; i++)
		if (!((const struct profile_file *)list->pdata[i])->in_folder)
			return false;
	return source->base.schedule.end == UINT64_MAX &&
	       source->files.series_count <= NEWEST_FIRST_SERIES_MAX;
}

static bool profiles_open(struct source *base, struct input_file *first, GError **error)
{
	struct profile_source *source = (struct profile_source *)base;
	const struct profile_metadata *metadata = &source->metadata;
	const struct settings *settings = base->settings;

	if (!file_set_fill(&source->files, settings, first, error) ||
	    !check_flags(settings, first->name, error) || !overlap_resolve(&source->files, error) ||
	    !metadata_make(&source->metadata, &source->files, error) ||
	    !source_set_recorded(base, &metadata->info, NO_STACKS, error))
		return false;
	base->schedule = schedule_make(settings, metadata->start);
	base->newest_first = !settings->output.batch && can_go_back(source);
	base->run.resolved = true;
	base->run.foreign = metadata->foreign;
	base->run.measured_busy = metadata->measured_busy;
	base->run.untimed = metadata->untimed;
	base->run.has_inlined = metadata->has_inlined;
	base->run.several_hosts = metadata->several_hosts;
	if (metadata->several_hosts)
		show_hosts(&base->run.options.sort);
	return choose_sides(source, error);
}

static void profiles_update(struct source *base, struct history *history G_GNUC_UNUSED,
			    bool ended G_GNUC_UNUSED)
{
	struct profile_source *source = (struct profile_source *)base;

	base->status.percent_read = source->percent_read;
	base->status.input_filter = source->filters;
	base->status.skipped_files = source->skipped;
}

static int profiles_close(struct source *base)
{
	struct profile_source *source = (struct profile_source *)base;

	profile_unref(base->two_sided);
	metadata_clear(&source->metadata);
	file_set_clear(&source->files);
	return 0;
}

static void queued_free(void *queued)
{
	g_rc_box_release_full(((struct queued_interval *)queued)->open,
			      (GDestroyNotify)importer_close);
	g_free(queued);
}

static int compare_queued(const void *left, const void *right, void *unused G_GNUC_UNUSED)
{
	const struct queued_interval *a = left, *b = right;

	if (a->rank != b->rank)
		return a->rank > b->rank ? 1 : -1;
	return (a->serial > b->serial) - (a->serial < b->serial);
}

/* A time, counted in the direction of reading. */
static uint64_t rank_of(const struct merge *merge, uint64_t time)
{
	return merge->newest_first ? UINT64_MAX - time : time;
}

/* The middle of the interval's last second. An undated interval comes first. */
static uint64_t time_of(const struct profile_interval *interval)
{
	return (interval->end ?: interval->length) - MIN(interval->length, NSEC_PER_SEC) / 2;
}

static void warn_of_events(struct merge *merge, const struct imported_profile *open,
			   const char *path)
{
	for (size_t i = 0; i < open->profile->events->len; i++) {
		const struct profile_event *event =
			&g_array_index(open->profile->events, struct profile_event, i);

		if (!open->routes[i].known && g_hash_table_size(merge->left_out) < EVENTS_MAX &&
		    g_hash_table_add(merge->left_out, g_strdup(event->event.name)))
			g_message("leaving out the %s samples of %s and its like, as the range "
				  "begins and ends with other events; %s",
				  event->event.name, path,
				  event->has_cpu_time ? "-e cpu sums up CPU time"
						      : "--since can begin there");
	}
}

static void warn_of_stacks(struct merge *merge, const struct parsed_profile *profile,
			   const char *path)
{
	if (!profile->stacks || merge->source->metadata.info.stacks || merge->told_of_stacks)
		return;
	g_message("showing no stacks, as the range begins and ends without; %s has some, and "
		  "--since can begin there",
		  path);
	merge->told_of_stacks = true;
}

static void tell_filter(struct merge *merge, const char *filter, const struct profile_file *file)
{
	const char *before = merge->source->filters;
	g_autofree char *all = NULL;

	if (!filter || g_hash_table_size(merge->filters) == FILTERS_MAX ||
	    !g_hash_table_add(merge->filters, g_strdup(filter)))
		return;
	if (!input_is_in_background(merge->source->base.settings))
		g_message("%s%s only the samples that passed a filter, so shares are of those: %s",
			  file->path, file->in_folder ? " and its like have" : " has", filter);
	all = before ? g_strconcat(before, ";  ", filter, NULL) : g_strdup(filter);
	merge->source->filters = g_intern_string(all);
}

static void tell_progress(struct merge *merge)
{
	merge->source->skipped = merge->source->files.skipped;
	merge->source->percent_read = 100 * merge->files_read / merge->files->len;
	if (merge->progress)
		merge->progress->done = merge->files_read;
}

static void read_file(struct merge *merge)
{
	struct profile_file *file = read_ahead_take(merge->read_ahead);
	struct file_set *files = &merge->source->files;
	struct parsed_profile *profile = file_set_read(files, file);
	struct imported_profile *open;

	tell_progress(merge);
	merge->files_read++;
	g_clear_pointer(&file->kept, profile_unref);
	if (!profile)
		return;
	open = g_rc_box_new(struct imported_profile);
	importer_open(merge->importer, open, profile);
	warn_of_events(merge, open, file->path);
	warn_of_stacks(merge, profile, file->path);
	tell_filter(merge, profile->filter, file);
	for (size_t i = 0; i < profile->intervals->len; i++) {
		const struct profile_interval *interval =
			&g_array_index(profile->intervals, struct profile_interval, i);
		struct queued_interval queued = { time_of(interval),
						  rank_of(merge, time_of(interval)),
						  merge->serial++, open, interval };

		if (!file_set_wants(files, interval) || !overlap_trim(file, profile, i))
			continue;
		g_rc_box_acquire(open);
		g_sequence_insert_sorted(merge->queue, g_memdup2(&queued, sizeof(queued)),
					 compare_queued, NULL);
	}
	g_rc_box_release_full(open, (GDestroyNotify)importer_close);
}

/* Returns the next interval, after reading each file that may hold it. NULL at the end. */
static struct queued_interval *next_queued(struct merge *merge)
{
	const GPtrArray *list = merge->files;

	while (!merge->source->base.stop_asked) {
		GSequenceIter *first = g_sequence_get_begin_iter(merge->queue);
		struct queued_interval *queued =
			g_sequence_iter_is_end(first) ? NULL : g_sequence_get(first);
		struct profile_file *file =
			merge->files_read < list->len ? list->pdata[merge->files_read] : NULL;

		if (!file ||
		    (queued &&
		     queued->rank < rank_of(merge, merge->newest_first ? file->end : file->start)))
			return queued;
		read_file(merge);
	}
	return NULL;
}

/*
 * Returns how much time the interval adds. One series never samples the same time twice, whatever
 * its clock says. Time that several series share counts once.
 */
static uint64_t take_time(struct merge *merge, const struct profile_interval *interval)
{
	const uint64_t start = rank_of(merge, interval->end - interval->length);
	const uint64_t end = rank_of(merge, interval->end);
	struct time_range joined = { MIN(start, end), MAX(start, end) };
	GArray *covered = merge->covered;
	uint64_t before = 0;

	if (merge->source->files.series_count == 1 || !interval->end)
		return interval->length;
	for (; covered->len; g_array_set_size(covered, covered->len - 1)) {
		const struct time_range *last =
			&g_array_index(covered, struct time_range, covered->len - 1);

		if (last->to < joined.from)
			break;
		before += last->to - last->from;
		joined = (struct time_range){ MIN(joined.from, last->from),
					      MAX(joined.to, last->to) };
	}
	if (covered->len == COVERED_RANGES_MAX)
		g_array_remove_range(covered, 0, COVERED_RANGES_MAX / 2);
	g_array_append_val(covered, joined);
	return joined.to - joined.from - before;
}

static void post_slice(struct merge *merge)
{
	struct slice *slice = g_steal_pointer(&merge->slice);

	if (!slice)
		return;
	importer_seal(merge->importer, slice);
	if (merge->newest_first)
		slice_reverse_epochs(slice);
	slice_set_span(slice, merge->span);
	merge->reached = slice->end;
	merge->span = 0;
	source_post(&merge->source->base, slice);
	source_wait_for_display(&merge->source->base);
}

/* The part of the grid that the interval falls into. A long one reaches back over several. */
static struct time_range place_of(const struct merge *merge, const struct queued_interval *queued)
{
	const struct schedule *schedule = &merge->source->base.schedule;
	const uint64_t earliest = merge->newest_first ? schedule->start : merge->reached;
	const uint64_t length = merge->newest_first ? 0 : queued->interval->length;
	uint64_t time = MAX(queued->time, earliest);
	uint64_t early = time - MIN(time, length - MIN(length, NSEC_PER_SEC));

	return (struct time_range){ schedule_slice_start(schedule, MAX(early, earliest)),
				    schedule_slice_end(schedule, time) };
}

/* Whether the display has no use for a boundary between the open slice and the place. */
static bool share_a_step(const struct merge *merge, struct time_range place)
{
	const struct schedule *schedule = &merge->source->base.schedule;
	const struct slice *slice = merge->slice;
	uint64_t step = merge->source->base.step;

	if (step)
		return step > NSEC_PER_SEC && (slice->end - 1 - schedule->start) / step ==
						      (place.to - 1 - schedule->start) / step;
	/* Of all reports, only a page tells time within its range. */
	step = time_steps_least_seconds(merge->seconds);
	return step > 1 && slice->start / NSEC_PER_SEC / step == place.from / NSEC_PER_SEC / step &&
	       schedule_last_refresh(schedule, place.from) <= slice->start;
}

/* Takes the place into the open slice, if it comes right after in the direction of reading. */
static bool extend_slice(struct merge *merge, struct time_range place)
{
	const struct source *source = &merge->source->base;
	struct slice *slice = merge->slice;

	if ((merge->newest_first ? place.to != slice->start : place.from != slice->end) ||
	    place.to - place.from > NSEC_PER_SEC || !share_a_step(merge, place) ||
	    importer_open_bytes(merge->importer, slice) >
		    MIN(source->settings->time.history_size / SLICE_HISTORY_PARTS, SLICE_BYTES_MAX))
		return false;
	merge->seconds++;
	slice->start = MIN(slice->start, place.from);
	slice->end = MAX(slice->end, place.to);
	return true;
}

/* After a step of the clock, an interval may come too late for its own slice. */
static bool is_beyond_slice(const struct merge *merge, const struct queued_interval *queued)
{
	if (merge->newest_first)
		return MAX(queued->time, merge->source->base.schedule.start) < merge->slice->start;
	return queued->time >= merge->slice->end;
}

static void add_queued(struct merge *merge, const struct queued_interval *queued)
{
	const struct profile_interval *interval = queued->interval;

	if (!merge->slice) {
		struct time_range place = place_of(merge, queued);

		merge->slice = slice_new(place.from, place.to);
		merge->seconds++;
	}
	merge->slice->wall_time =
		MAX(merge->slice->wall_time, (int64_t)(interval->end / NSEC_PER_USEC));
	merge->span += take_time(merge, interval);
	importer_add(merge->importer, merge->slice, queued->open, interval);
}

static enum session_state play(struct merge *merge)
{
	const struct source *source = &merge->source->base;
	const struct queued_interval *queued;

	while (!source->history_is_full && (queued = next_queued(merge))) {
		if (queued->time >= source->schedule.end) {
			post_slice(merge);
			return SESSION_TIME_UP;
		}
		if (merge->slice && is_beyond_slice(merge, queued) &&
		    !extend_slice(merge, place_of(merge, queued)))
			post_slice(merge);
		add_queued(merge, queued);
		g_sequence_remove(g_sequence_get_begin_iter(merge->queue));
	}
	post_slice(merge);
	return source->stop_asked ? SESSION_STOPPED : SESSION_TARGET_ENDED;
}

static GPtrArray *order_files(const GPtrArray *list, bool newest_first)
{
	GPtrArray *files = g_ptr_array_sized_new(list->len);

	for (size_t i = 0; i < list->len; i++)
		g_ptr_array_add(files, list->pdata[newest_first ? list->len - 1 - i : i]);
	return files;
}

static enum session_state profiles_run(struct source *base)
{
	struct profile_source *source = (struct profile_source *)base;
	const struct settings *settings = base->settings;
	g_autoptr(GPtrArray) files = order_files(source->files.list, base->newest_first);
	g_autoptr(GSequence) queue = g_sequence_new(queued_free);
	g_autoptr(GArray) covered = g_array_new(false, false, sizeof(struct time_range));
	g_autoptr(GHashTable) left_out =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) filters =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct merge merge = {
		.source = source,
		.importer = importer_new(settings, &source->metadata),
		.newest_first = base->newest_first,
		.files = files,
		.read_ahead = read_ahead_new(files),
		.queue = queue,
		.covered = covered,
		.filters = filters,
		.left_out = left_out,
		.reached = source->base.schedule.start,
	};
	enum session_state state;

	if (files->len > 1 && !input_is_in_background(settings))
		merge.progress =
			progress_begin(files->len, "reading %s",
				       settings->inputs[1] ? "the inputs" : settings->input);
	state = play(&merge);
	source->skipped = source->files.skipped;
	progress_end(&merge.progress);
	read_ahead_free(merge.read_ahead);
	importer_free(merge.importer);
	return state;
}

const struct source_ops profile_source_ops = {
	.size = sizeof(struct profile_source),
	.open = profiles_open,
	.run = profiles_run,
	.close = profiles_close,
	.update = profiles_update,
	.can_wait = true,
	.sparse = true,
};
