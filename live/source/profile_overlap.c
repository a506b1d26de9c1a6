#include "live/source/profile_overlap.h"

#include <stdlib.h>

#include "config/base/compare.h"
#include "config/base/errors.h"
#include "config/parse/date_time.h"

/* The wall clock is read anew for each slice, so consecutive files may overlap by this much. */
#define JITTER (20 * NSEC_PER_MSEC)

/*
 * Extracts of adjacent ranges share a second. That is tolerated if each is this many times longer.
 */
#define SHARED_SECOND_RATIO 20

/* A key is a hash of a sample's host, its event, and one of these. */
enum key_kind {
	KEY_CODE, /* its thread, and the object of its innermost frame */
	KEY_THREAD,
	KEY_CGROUP,
	KEY_CPU,
	KEY_KIND_COUNT,
};

/* The samples that a file's run could have seen: those with a key here for each of `kinds`. */
struct scope {
	unsigned int kinds; /* a bit for each enum key_kind */
	GHashTable *keys;
};

struct period {
	uint64_t from;
	uint64_t to;
	uint64_t gaps;
	uint64_t samples;
	uint32_t interval;
};

/* The times and threads that one file covers within the range. */
struct file_content {
	struct profile_file *file;
	GArray *periods;     /* struct period */
	GHashTable *threads; /* keys of KEY_CODE */
	struct scope scope;
	uint64_t from;
	uint64_t to;
	uint64_t samples;
	bool is_sum; /* it has no per-second detail */
	bool filtered;
	bool cpu_wide;
};

/* The time in which one series is left out in favour of another. */
struct duplicate_time {
	uint64_t time;
	const struct profile_file *own;
	const struct profile_file *other;
};

static void scope_clear(void *scope)
{
	g_hash_table_unref(((struct scope *)scope)->keys);
}

static void content_free(void *data)
{
	struct file_content *content = data;

	g_array_unref(content->periods);
	g_hash_table_unref(content->threads);
	scope_clear(&content->scope);
	g_free(content);
}

static struct period *period_at(const struct file_content *content, size_t index)
{
	return &g_array_index(content->periods, struct period, index);
}

static uint64_t key_of(const struct parsed_profile *profile, const struct profile_sample *sample,
		       enum key_kind kind)
{
	const struct profile_event *event =
		&g_array_index(profile->events, struct profile_event, sample->event);
	uint32_t leaf = g_array_index(profile->calls, uint32_t, sample->first_call);
	uint32_t object = g_array_index(profile->frames, struct profile_frame, leaf).object;
	uint32_t number = kind == KEY_CPU ? sample->cpu : kind == KEY_CGROUP ? 0 : sample->tid;
	uint64_t hash = hash_add_text((uint64_t)kind << 32 | number, sample->host ?: profile->host);

	hash = hash_add_text(hash, event->has_cpu_time ? "cpu" : event->event.name);
	if (kind == KEY_CGROUP)
		return hash_add_text(hash, sample->cgroup);
	if (kind != KEY_CODE)
		return hash;
	return hash_add_text(hash,
			     g_array_index(profile->objects, struct imported_object, object).path);
}

/*
 * A system-wide run covers all threads of the cgroups that it saw, even those that it has no sample
 * of. A run without a filter covers all the code of its threads.
 */
static unsigned int scope_kinds(const struct parsed_profile *profile)
{
	if (profile->filter)
		return 1U << KEY_CODE;
	return profile->cpu_wide ? 1U << KEY_CGROUP | 1U << KEY_CPU : 1U << KEY_THREAD;
}

static void scope_add(struct scope *scope, const struct parsed_profile *profile,
		      const struct profile_sample *sample)
{
	for (enum key_kind kind = 0; kind < KEY_KIND_COUNT; kind++)
		if (scope->kinds & 1U << kind)
			g_hash_table_add(scope->keys,
					 GSIZE_TO_POINTER(key_of(profile, sample, kind)));
}

static bool scope_has(const struct scope *scope, const struct parsed_profile *profile,
		      const struct profile_sample *sample)
{
	for (enum key_kind kind = 0; kind < KEY_KIND_COUNT; kind++)
		if (scope->kinds & 1U << kind &&
		    !g_hash_table_contains(scope->keys,
					   GSIZE_TO_POINTER(key_of(profile, sample, kind))))
			return false;
	return true;
}

static void add_period(struct file_content *content, const struct parsed_profile *profile,
		       uint32_t index, const struct target_settings *target)
{
	const struct profile_interval *interval =
		&g_array_index(profile->intervals, struct profile_interval, index);
	struct period period = { interval_origin(interval), interval->end, interval->gaps,
				 .interval = index };

	for (uint32_t i = 0; i < interval->sample_count; i++) {
		const struct profile_sample *sample = &g_array_index(
			profile->samples, struct profile_sample, interval->first_sample + i);

		scope_add(&content->scope, profile, sample);
		if (!target_has(target, sample->pid, sample->tid, sample->cpu))
			continue;
		period.samples += sample->samples;
		if (sample->tid != PROFILE_UNKNOWN)
			g_hash_table_add(content->threads,
					 GSIZE_TO_POINTER(key_of(profile, sample, KEY_CODE)));
	}
	g_array_append_val(content->periods, period);
	content->from = MIN(content->from, period.from);
	content->to = MAX(content->to, period.to);
	content->samples += period.samples;
}

static struct file_content *content_read(struct file_set *files, struct profile_file *file)
{
	struct parsed_profile *profile = file_set_read(files, file);
	const struct profile_interval *intervals;
	struct file_content *content;

	if (!profile)
		return NULL;
	intervals = (const void *)profile->intervals->data;
	content = g_new(struct file_content, 1);
	*content = (struct file_content){
		.file = file,
		.periods = g_array_new(false, false, sizeof(struct period)),
		.threads = g_hash_table_new(NULL, NULL),
		.scope = { scope_kinds(profile), g_hash_table_new(NULL, NULL) },
		.from = UINT64_MAX,
		.is_sum = intervals->is_sum || (profile->intervals->len == 1 && !file->in_folder),
		.filtered = profile->filter,
		.cpu_wide = profile->cpu_wide,
	};
	for (uint32_t i = 0; i < profile->intervals->len; i++)
		if (intervals[i].end && file_set_wants(files, &intervals[i]))
			add_period(content, profile, i, &files->settings->target);
	g_array_sort(content->periods, compare_u64);
	profile_unref(profile);
	return content;
}

/* Of two files that overlap, the first is kept: one with seconds, else the likely fuller one. */
static int compare_contents(const void *left, const void *right)
{
	const struct file_content *a = *(struct file_content *const *)left;
	const struct file_content *b = *(struct file_content *const *)right;

	if (a->is_sum != b->is_sum)
		return a->is_sum - b->is_sum;
	if (a->is_sum)
		return (a->samples < b->samples) - (a->samples > b->samples);
	if (a->filtered != b->filtered)
		return a->filtered - b->filtered;
	if (a->cpu_wide != b->cpu_wide)
		return b->cpu_wide - a->cpu_wide;
	return (a->file->series > b->file->series) - (a->file->series < b->file->series);
}

static uint64_t common_time(uint64_t from, uint64_t to, uint64_t other_from, uint64_t other_to)
{
	uint64_t first = MAX(from, other_from);

	return MAX(MIN(to, other_to), first) - first;
}

static bool share_a_host(const struct profile_file *a, const struct profile_file *b)
{
	for (size_t i = 0; i < a->hosts->len; i++)
		if (g_ptr_array_find(b->hosts, a->hosts->pdata[i], NULL))
			return true;
	return false;
}

static bool share_a_thread(const struct file_content *a, const struct file_content *b)
{
	GHashTableIter threads;
	void *thread;

	g_hash_table_iter_init(&threads, a->threads);
	while (g_hash_table_iter_next(&threads, &thread, NULL))
		if (g_hash_table_contains(b->threads, thread))
			return true;
	return false;
}

/* Returns the files in `kept` of another series that share a host and a time with this one. */
static GPtrArray *find_concurrent(const struct file_content *content, const GPtrArray *kept)
{
	GPtrArray *concurrent = g_ptr_array_new();

	for (size_t i = 0; i < kept->len; i++) {
		struct file_content *other = kept->pdata[i];

		if (common_time(content->from, content->to, other->from, other->to) &&
		    other->file->series != content->file->series &&
		    share_a_host(content->file, other->file))
			g_ptr_array_add(concurrent, other);
	}
	return concurrent;
}

/* For each second whose middle `other` covers too, excludes the samples in `other`'s scope. */
static void exclude_seconds(const struct file_content *content, const struct file_content *other,
			    struct duplicate_time *duplicate)
{
	struct profile_file *file = content->file;

	if (!file->duplicate_scopes)
		file->duplicate_scopes =
			g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	for (size_t i = 0; i < content->periods->len; i++) {
		const struct period *period = period_at(content, i);
		uint64_t middle = period->from + (period->to - period->from) / 2;
		GArray *scopes = g_hash_table_lookup(file->duplicate_scopes,
						     GUINT_TO_POINTER(period->interval));

		if (!bsearch(&middle, other->periods->data, other->periods->len, sizeof(*period),
			     compare_u64_with_range))
			continue;
		if (!duplicate->time)
			*duplicate = (struct duplicate_time){ 0, file, other->file };
		if (!scopes) {
			scopes = g_array_new(false, false, sizeof(struct scope));
			g_array_set_clear_func(scopes, scope_clear);
			g_hash_table_insert(file->duplicate_scopes,
					    GUINT_TO_POINTER(period->interval), scopes);
			duplicate->time += period->to - period->from;
		}
		g_hash_table_ref(other->scope.keys);
		g_array_append_val(scopes, other->scope);
	}
}

/* What other files cover within the time of a summed profile. */
struct coverage {
	uint64_t at_most;
	uint64_t at_least; /* a sum does not say where its gaps are */
	uint64_t samples;
};

static void add_coverage(struct coverage *coverage, const struct file_content *sum,
			 const struct file_content *other)
{
	for (size_t i = 0; i < other->periods->len; i++) {
		const struct period *period = period_at(other, i);
		uint64_t time = common_time(sum->from, sum->to, period->from, period->to);

		coverage->at_most += time;
		coverage->at_least += time - MIN(time, period->gaps);
		coverage->samples += time ? period->samples : 0;
	}
}

static bool has_thread(const GPtrArray *contents, const void *thread)
{
	for (size_t i = 0; i < contents->len; i++)
		if (g_hash_table_contains(((struct file_content *)contents->pdata[i])->threads,
					  thread))
			return true;
	return false;
}

static bool is_contained(const struct file_content *sum, const GPtrArray *others)
{
	uint64_t length = sum->to - sum->from - period_at(sum, 0)->gaps;
	struct coverage coverage = {};
	GHashTableIter threads;
	void *thread;

	for (size_t i = 0; i < others->len; i++)
		add_coverage(&coverage, sum, others->pdata[i]);
	/* NTP may slew the wall clock by 0.05%. */
	if (coverage.at_least + JITTER + length / 2000 < length || coverage.samples < sum->samples)
		return false;
	g_hash_table_iter_init(&threads, sum->threads);
	while (g_hash_table_iter_next(&threads, &thread, NULL))
		if (!has_thread(others, thread))
			return false;
	return true;
}

/* Messages name a recorded file by its folder. */
static char *name_of(const struct profile_file *file)
{
	return file->in_folder ? g_path_get_dirname(file->path) : g_strdup(file->path);
}

static bool refuse(const struct file_content *sum, const struct file_content *other, GError **error)
{
	g_autoptr(GTimeZone) zone = g_time_zone_new_local();
	g_autofree char *from = date_time_format(sum->from, zone);
	g_autofree char *to = date_time_format(sum->to, zone);
	g_autofree char *name = name_of(other->file);

	return format_error(
		error,
		"%s overlaps %s, so samples would count twice; it is one sum from %s to "
		"%s, which cannot be cut, so open them apart",
		sum->file->path, name, from, to);
}

static bool resolve_sum(struct file_content *sum, const GPtrArray *concurrent, GError **error)
{
	const struct file_content *overlapping = NULL;
	struct coverage twice = {};
	g_autofree char *name = NULL;

	for (size_t i = 0; i < concurrent->len; i++) {
		uint64_t before = twice.at_most;

		if (share_a_thread(sum, concurrent->pdata[i]))
			add_coverage(&twice, sum, concurrent->pdata[i]);
		if (twice.at_most > before)
			overlapping = overlapping ?: concurrent->pdata[i];
	}
	if (!overlapping || twice.at_most <= JITTER)
		return true;
	name = name_of(overlapping->file);
	if (is_contained(sum, concurrent)) {
		g_message("leaving out %s, as %s has its samples too", sum->file->path, name);
		sum->file->excluded = true;
		return true;
	}
	if (twice.at_most > 2 * (NSEC_PER_SEC + JITTER) ||
	    twice.at_most > (sum->to - sum->from) / SHARED_SECOND_RATIO)
		return refuse(sum, overlapping, error);
	g_message("%s and %s share %.1f s, whose samples count twice", sum->file->path, name,
		  (double)twice.at_most / NSEC_PER_SEC);
	return true;
}

static void tell_duplicate(const struct duplicate_time *duplicate)
{
	g_autofree char *own = name_of(duplicate->own);
	g_autofree char *other = name_of(duplicate->other);

	g_message("%s and %s sampled the same threads for %.1f s; those count once, from %s", other,
		  own, (double)duplicate->time / NSEC_PER_SEC, other);
}

/* `list` has one host's files, by start. Adds those that may share time with another series. */
static void find_candidates(const GPtrArray *list, GHashTable *candidates)
{
	for (size_t i = 0; i < list->len; i++) {
		struct profile_file *file = list->pdata[i];

		for (size_t j = i + 1; j < list->len; j++) {
			struct profile_file *later = list->pdata[j];

			if (later->start + JITTER >= file->end)
				break;
			if (later->series != file->series) {
				g_hash_table_add(candidates, file);
				g_hash_table_add(candidates, later);
			}
		}
	}
}

static GPtrArray *read_candidates(struct file_set *files)
{
	g_autoptr(GHashTable) by_host =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
	g_autoptr(GHashTable) candidates = g_hash_table_new(NULL, NULL);
	GPtrArray *contents = g_ptr_array_new_with_free_func(content_free);
	GHashTableIter hosts;
	void *list;

	for (size_t i = 0; i < files->list->len; i++) {
		struct profile_file *file = files->list->pdata[i];

		for (size_t host = 0; host < file->hosts->len; host++) {
			list = g_hash_table_lookup(by_host, file->hosts->pdata[host]);
			if (!list) {
				list = g_ptr_array_new();
				g_hash_table_insert(by_host, file->hosts->pdata[host], list);
			}
			g_ptr_array_add(list, file);
		}
	}
	g_hash_table_iter_init(&hosts, by_host);
	while (g_hash_table_iter_next(&hosts, NULL, &list))
		find_candidates(list, candidates);
	for (size_t i = 0; i < files->list->len; i++) {
		struct profile_file *file = files->list->pdata[i];
		struct file_content *content =
			g_hash_table_contains(candidates, file) ? content_read(files, file) : NULL;

		if (content)
			g_ptr_array_add(contents, content);
	}
	return contents;
}

bool overlap_resolve(struct file_set *files, GError **error)
{
	g_autoptr(GPtrArray) contents = read_candidates(files);
	g_autoptr(GPtrArray) kept = g_ptr_array_new();
	g_autofree struct duplicate_time *duplicates =
		g_new0(struct duplicate_time, files->series_count);

	g_ptr_array_sort(contents, compare_contents);
	for (size_t i = 0; i < contents->len; i++) {
		struct file_content *content = contents->pdata[i];
		g_autoptr(GPtrArray) concurrent = find_concurrent(content, kept);

		if (content->is_sum && !resolve_sum(content, concurrent, error))
			return false;
		for (size_t j = 0; !content->is_sum && j < concurrent->len; j++)
			if (share_a_thread(content, concurrent->pdata[j]))
				exclude_seconds(content, concurrent->pdata[j],
						&duplicates[content->file->series]);
		if (!content->file->excluded)
			g_ptr_array_add(kept, content);
	}
	for (size_t series = 0; series < files->series_count; series++)
		if (duplicates[series].time)
			tell_duplicate(&duplicates[series]);
	return true;
}

static bool any_scope_has(const GArray *scopes, const struct parsed_profile *profile,
			  const struct profile_sample *sample)
{
	for (size_t i = 0; i < scopes->len; i++)
		if (scope_has(&g_array_index(scopes, struct scope, i), profile, sample))
			return true;
	return false;
}

bool overlap_trim(const struct profile_file *file, struct parsed_profile *profile, size_t index)
{
	struct profile_interval *interval =
		&g_array_index(profile->intervals, struct profile_interval, index);
	const GArray *scopes = file->duplicate_scopes ? g_hash_table_lookup(file->duplicate_scopes,
									    GSIZE_TO_POINTER(index))
						      : NULL;
	uint32_t kept = 0;

	if (!scopes)
		return true;
	for (uint32_t i = 0; i < interval->sample_count; i++) {
		struct profile_sample *samples = &g_array_index(
			profile->samples, struct profile_sample, interval->first_sample);

		if (!any_scope_has(scopes, profile, &samples[i]))
			samples[kept++] = samples[i];
	}
	interval->sample_count = kept;
	return kept;
}
