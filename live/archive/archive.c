#include "live/archive/archive.h"

#include <stdio.h>
#include <unistd.h>

#include "config/clock.h"
#include "config/values/value.h"
#include "live/archive/binder.h"
#include "live/archive/overlap.h"

#define PROGRESS_AFTER (500 * NSEC_PER_MSEC)
#define ERASE_LINE "\033[K"

/* Of stretches that several series cover, so many of the latest are remembered. */
#define COVERS_MAX 4096

/* So many different filters are told. */
#define FILTERS_MAX 8

/* A stretch that waits for its turn. */
struct due {
	uint64_t time;
	uint64_t serial;
	struct open_document *open; /* an rc box */
	const struct stretch_of_time *stretch;
};

struct cover {
	uint64_t from;
	uint64_t to;
};

struct merge {
	struct archive *archive;
	struct binder *binder;
	GSequence *dues;
	bool told_of_stacks;
	uint64_t serial;
	size_t volumes_read;
	GArray *covers;	      /* apart from each other, and in order */
	GHashTable *filters;  /* that were told */
	GHashTable *left_out; /* names of events that were warned of */
	struct slice *slice;  /* or NULL */
	uint64_t span;	      /* of that slice */
	uint64_t reached;     /* where the last one ended */
	uint64_t progress_at; /* when to begin telling it; UINT64_MAX for never */
};

static bool check_flags(const struct settings *settings, const char *name, GError **error)
{
	return !settings->needs_perf_data ||
	       value_refuse(error,
			    "%s needs a live run or perf.data: %s has only sums of samples under "
			    "their names",
			    settings->needs_perf_data, name);
}

struct archive *archive_open(struct feed *feed, struct input_file *first, GError **error)
{
	const struct settings *settings = feed->settings;
	struct archive *archive = g_new0(struct archive, 1);

	archive->feed = feed;
	if (!file_set_fill(&archive->files, settings, first, error) ||
	    !check_flags(settings, first->name, error) ||
	    !overlap_resolve(&archive->files, error) ||
	    !synopsis_make(&archive->synopsis, &archive->files, error)) {
		archive_close(archive);
		return NULL;
	}
	archive->schedule = schedule_make(settings, archive->synopsis.start);
	return archive;
}

void archive_close(struct archive *archive)
{
	synopsis_clear(&archive->synopsis);
	file_set_clear(&archive->files);
	g_free(archive);
}

static void due_free(void *due)
{
	g_rc_box_release_full(((struct due *)due)->open, (GDestroyNotify)binder_close);
	g_free(due);
}

static int compare_dues(const void *left, const void *right, void *unused G_GNUC_UNUSED)
{
	const struct due *a = left, *b = right;

	if (a->time != b->time)
		return a->time > b->time ? 1 : -1;
	return (a->serial > b->serial) - (a->serial < b->serial);
}

/* A second's middle. A longer stretch is due in its last second, and one without a time at once. */
static uint64_t time_of(const struct stretch_of_time *stretch)
{
	return (stretch->end ?: stretch->length) - MIN(stretch->length, NSEC_PER_SEC) / 2;
}

static void warn_of_events(struct merge *merge, const struct open_document *open, const char *path)
{
	for (size_t i = 0; i < open->document->events->len; i++) {
		const struct document_event *event =
			&g_array_index(open->document->events, struct document_event, i);

		if (!open->routes[i].known && g_hash_table_size(merge->left_out) < EVENTS_MAX &&
		    g_hash_table_add(merge->left_out, g_strdup(event->event.name)))
			g_message("leaving out the %s samples of %s and its like, as the range "
				  "begins and ends with other events; %s",
				  event->event.name, path,
				  event->has_cpu_time ? "-e cpu sums up CPU time"
						      : "--since can begin there");
	}
}

static void warn_of_stacks(struct merge *merge, const struct document *document, const char *path)
{
	if (!document->stacks || merge->archive->synopsis.info.stacks || merge->told_of_stacks)
		return;
	g_message("showing no stacks, as the range begins and ends without; %s has some, and "
		  "--since can begin there",
		  path);
	merge->told_of_stacks = true;
}

static void tell_filter(struct merge *merge, const char *filter, const struct volume *volume)
{
	const char *before = merge->archive->filters;
	g_autofree char *all = NULL;

	if (!filter || g_hash_table_size(merge->filters) == FILTERS_MAX ||
	    !g_hash_table_add(merge->filters, g_strdup(filter)))
		return;
	g_message("%s%s only the samples that passed a filter, so shares are of those: %s",
		  volume->path, volume->in_folder ? " and its like have" : " has", filter);
	all = before ? g_strconcat(before, ";  ", filter, NULL) : g_strdup(filter);
	merge->archive->filters = g_intern_string(all);
}

static void tell_progress(struct merge *merge)
{
	struct archive *archive = merge->archive;
	unsigned int percent = 100 * merge->volumes_read / archive->files.volumes->len;

	archive->skipped = archive->files.skipped;
	if (atomic_exchange(&archive->percent_read, percent) != percent &&
	    clock_now() > merge->progress_at)
		fprintf(stderr, "ktop: reading, %u%%" ERASE_LINE "\r", percent);
}

static void read_volume(struct merge *merge, struct volume *volume)
{
	struct file_set *files = &merge->archive->files;
	struct document *document = file_set_read(files, volume);
	struct open_document *open;

	tell_progress(merge);
	merge->volumes_read++;
	g_clear_pointer(&volume->kept, document_unref);
	if (!document)
		return;
	open = g_rc_box_new(struct open_document);
	binder_open(merge->binder, open, document);
	warn_of_events(merge, open, volume->path);
	warn_of_stacks(merge, document, volume->path);
	tell_filter(merge, document->filter, volume);
	for (size_t i = 0; i < document->stretches->len; i++) {
		const struct stretch_of_time *stretch =
			&g_array_index(document->stretches, struct stretch_of_time, i);
		struct due due = { time_of(stretch), merge->serial++, open, stretch };

		if (!file_set_wants(files, stretch) || !overlap_trim(volume, document, i))
			continue;
		g_rc_box_acquire(open);
		g_sequence_insert_sorted(merge->dues, g_memdup2(&due, sizeof(due)), compare_dues,
					 NULL);
	}
	g_rc_box_release_full(open, (GDestroyNotify)binder_close);
}

/* Reads every file that may have an earlier one. NULL at the end. */
static struct due *next_due(struct merge *merge)
{
	const GPtrArray *volumes = merge->archive->files.volumes;

	while (!merge->archive->feed->stop_asked) {
		GSequenceIter *first = g_sequence_get_begin_iter(merge->dues);
		struct due *due = g_sequence_iter_is_end(first) ? NULL : g_sequence_get(first);
		struct volume *volume = merge->volumes_read < volumes->len
						? volumes->pdata[merge->volumes_read]
						: NULL;

		if (!volume || (due && due->time < volume->start))
			return due;
		read_volume(merge, volume);
	}
	return NULL;
}

/*
 * How much time the stretch adds. One series never samples the same time twice, whatever its clock
 * says; several that run side by side take that time only once.
 */
static uint64_t take_time(struct merge *merge, const struct stretch_of_time *stretch)
{
	struct cover joined = { stretch->end - stretch->length, stretch->end };
	GArray *covers = merge->covers;
	uint64_t before = 0;

	if (merge->archive->files.series_count == 1 || !stretch->end)
		return stretch->length;
	for (; covers->len; g_array_set_size(covers, covers->len - 1)) {
		const struct cover *last = &g_array_index(covers, struct cover, covers->len - 1);

		if (last->to < joined.from)
			break;
		before += last->to - last->from;
		joined = (struct cover){ MIN(joined.from, last->from), MAX(joined.to, last->to) };
	}
	if (covers->len == COVERS_MAX)
		g_array_remove_range(covers, 0, COVERS_MAX / 2);
	g_array_append_val(covers, joined);
	return joined.to - joined.from - before;
}

static void post_slice(struct merge *merge)
{
	struct slice *slice = g_steal_pointer(&merge->slice);

	if (!slice)
		return;
	binder_seal(merge->binder, slice);
	slice_set_span(slice, merge->span);
	merge->reached = slice->end;
	merge->span = 0;
	feed_post(merge->archive->feed, slice);
	feed_wait_for_room(merge->archive->feed);
}

static void add_due(struct merge *merge, const struct due *due)
{
	const struct schedule *schedule = &merge->archive->schedule;
	const struct stretch_of_time *stretch = due->stretch;
	uint64_t time = MAX(due->time, merge->reached);

	if (!merge->slice) {
		uint64_t early =
			time - MIN(time, stretch->length - MIN(stretch->length, NSEC_PER_SEC));

		merge->slice = slice_new(schedule_slice_start(schedule, MAX(early, merge->reached)),
					 schedule_slice_end(schedule, time));
	}
	merge->slice->wall_time =
		MAX(merge->slice->wall_time, (int64_t)(stretch->end / NSEC_PER_USEC));
	merge->span += take_time(merge, stretch);
	binder_add(merge->binder, merge->slice, due->open, stretch);
}

static enum session_state play(struct merge *merge)
{
	const struct archive *archive = merge->archive;
	const struct due *due;

	while ((due = next_due(merge))) {
		if (merge->slice && due->time >= merge->slice->end)
			post_slice(merge);
		if (due->time >= archive->schedule.end)
			return SESSION_TIME_UP;
		add_due(merge, due);
		g_sequence_remove(g_sequence_get_begin_iter(merge->dues));
	}
	post_slice(merge);
	return archive->feed->stop_asked ? SESSION_STOPPED : SESSION_TARGET_ENDED;
}

void *archive_run(void *argument)
{
	struct archive *archive = argument;
	const struct settings *settings = archive->feed->settings;
	g_autoptr(GSequence) dues = g_sequence_new(due_free);
	g_autoptr(GArray) covers = g_array_new(false, false, sizeof(struct cover));
	g_autoptr(GHashTable) left_out =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) filters =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct merge merge = {
		.archive = archive,
		.binder = binder_new(settings, &archive->synopsis),
		.dues = dues,
		.covers = covers,
		.filters = filters,
		.left_out = left_out,
		.reached = archive->schedule.start,
		.progress_at = settings->output.batch && isatty(STDERR_FILENO)
				       ? clock_now() + PROGRESS_AFTER
				       : UINT64_MAX,
	};
	enum session_state state;

	pthread_setname_np(pthread_self(), "ktop-collector");
	state = play(&merge);
	if (clock_now() > merge.progress_at)
		fputs(ERASE_LINE, stderr);
	binder_free(merge.binder);
	feed_end(archive->feed, state);
	return NULL;
}
