/*
 * The source for inputs that have their names in them: pprof files, folded stacks and recorded
 * folders. It waits for the display, and gives the same slices every time.
 *
 * Slices lie on the schedule's grid, with none where nothing was recorded. Each holds the recorded
 * seconds of all hosts whose midpoints fall into it, and knows how much time those really took.
 */
#include "live/source/source.h"

#include <stdio.h>
#include <unistd.h>

#include "config/base/clock.h"
#include "config/parse/option_values.h"
#include "live/source/profile_importer.h"
#include "live/source/profile_metadata.h"
#include "live/source/profile_overlap.h"

#define PROGRESS_AFTER (500 * NSEC_PER_MSEC)
#define ERASE_LINE "\033[K"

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
	GSequence *queue;
	bool told_of_stacks;
	uint64_t serial;
	size_t files_read;
	GArray *covered;      /* disjoint time ranges, in order */
	GHashTable *filters;  /* those that were reported */
	GHashTable *left_out; /* names of events that were warned of */
	struct slice *slice;  /* or NULL */
	uint64_t span;	      /* of that slice */
	uint64_t reached;     /* end of the last slice */
	uint64_t progress_at; /* when to start showing progress; UINT64_MAX for never */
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

	if (a->time != b->time)
		return a->time > b->time ? 1 : -1;
	return (a->serial > b->serial) - (a->serial < b->serial);
}

/* The sort key: the middle of the interval's last second. An undated interval comes first. */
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
	struct profile_source *source = merge->source;
	unsigned int percent = 100 * merge->files_read / source->files.list->len;

	source->skipped = source->files.skipped;
	if (atomic_exchange(&source->percent_read, percent) != percent &&
	    clock_now() > merge->progress_at)
		fprintf(stderr, "ktop: reading, %u%%" ERASE_LINE "\r", percent);
}

static void read_file(struct merge *merge, struct profile_file *file)
{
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
		struct queued_interval queued = { time_of(interval), merge->serial++, open,
						  interval };

		if (!file_set_wants(files, interval) || !overlap_trim(file, profile, i))
			continue;
		g_rc_box_acquire(open);
		g_sequence_insert_sorted(merge->queue, g_memdup2(&queued, sizeof(queued)),
					 compare_queued, NULL);
	}
	g_rc_box_release_full(open, (GDestroyNotify)importer_close);
}

/* Returns the earliest interval, after reading each file that may hold it. NULL at the end. */
static struct queued_interval *next_queued(struct merge *merge)
{
	const GPtrArray *list = merge->source->files.list;

	while (!merge->source->base.stop_asked) {
		GSequenceIter *first = g_sequence_get_begin_iter(merge->queue);
		struct queued_interval *queued =
			g_sequence_iter_is_end(first) ? NULL : g_sequence_get(first);
		struct profile_file *file =
			merge->files_read < list->len ? list->pdata[merge->files_read] : NULL;

		if (!file || (queued && queued->time < file->start))
			return queued;
		read_file(merge, file);
	}
	return NULL;
}

/*
 * Returns how much time the interval adds. One series never samples the same time twice, whatever
 * its clock says. Time that several series share counts once.
 */
static uint64_t take_time(struct merge *merge, const struct profile_interval *interval)
{
	struct time_range joined = { interval->end - interval->length, interval->end };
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
	slice_set_span(slice, merge->span);
	merge->reached = slice->end;
	merge->span = 0;
	source_post(&merge->source->base, slice);
	source_wait_for_display(&merge->source->base);
}

static void add_queued(struct merge *merge, const struct queued_interval *queued)
{
	const struct schedule *schedule = &merge->source->base.schedule;
	const struct profile_interval *interval = queued->interval;
	uint64_t time = MAX(queued->time, merge->reached);

	if (!merge->slice) {
		uint64_t early =
			time - MIN(time, interval->length - MIN(interval->length, NSEC_PER_SEC));

		merge->slice = slice_new(schedule_slice_start(schedule, MAX(early, merge->reached)),
					 schedule_slice_end(schedule, time));
	}
	merge->slice->wall_time =
		MAX(merge->slice->wall_time, (int64_t)(interval->end / NSEC_PER_USEC));
	merge->span += take_time(merge, interval);
	importer_add(merge->importer, merge->slice, queued->open, interval);
}

static enum session_state play(struct merge *merge)
{
	const struct profile_source *source = merge->source;
	const struct queued_interval *queued;

	while ((queued = next_queued(merge))) {
		if (merge->slice && queued->time >= merge->slice->end)
			post_slice(merge);
		if (queued->time >= source->base.schedule.end)
			return SESSION_TIME_UP;
		add_queued(merge, queued);
		g_sequence_remove(g_sequence_get_begin_iter(merge->queue));
	}
	post_slice(merge);
	return source->base.stop_asked ? SESSION_STOPPED : SESSION_TARGET_ENDED;
}

static enum session_state profiles_run(struct source *base)
{
	struct profile_source *source = (struct profile_source *)base;
	const struct settings *settings = base->settings;
	g_autoptr(GSequence) queue = g_sequence_new(queued_free);
	g_autoptr(GArray) covered = g_array_new(false, false, sizeof(struct time_range));
	g_autoptr(GHashTable) left_out =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) filters =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct merge merge = {
		.source = source,
		.importer = importer_new(settings, &source->metadata),
		.queue = queue,
		.covered = covered,
		.filters = filters,
		.left_out = left_out,
		.reached = source->base.schedule.start,
		.progress_at = settings->output.batch && !input_is_in_background(settings) &&
					       isatty(STDERR_FILENO)
				       ? clock_now() + PROGRESS_AFTER
				       : UINT64_MAX,
	};
	enum session_state state;

	state = play(&merge);
	if (clock_now() > merge.progress_at)
		fputs(ERASE_LINE, stderr);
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
