#include "live/archive/overlap.h"

#include <stdlib.h>

#include "config/unreadable.h"
#include "config/values/moment.h"
#include "live/archive/fingerprint.h"

/* The wall clock is read anew for each slice, so files that follow each other may touch. */
#define JITTER (20 * NSEC_PER_MSEC)

/* Extracts of adjacent ranges share a second. That is let pass if each is this much longer. */
#define SEAM_RATIO 20

/* A key is a hash of a sample's host, its event, and one of these. */
enum key_kind {
	KEY_CODE, /* its thread, and the object of its innermost frame */
	KEY_THREAD,
	KEY_CGROUP,
	KEY_CPU,
	KEY_KIND_COUNT,
};

/* What a file's run could see: the samples that have a key here for each of the kinds. */
struct scope {
	unsigned int kinds; /* bits */
	GHashTable *keys;
};

struct period {
	uint64_t from;
	uint64_t to;
	uint64_t gaps;
	uint64_t samples;
	uint32_t stretch;
};

/* What one file has in the range. */
struct footprint {
	struct volume *volume;
	GArray *periods;     /* struct period */
	GHashTable *threads; /* keys of KEY_CODE */
	struct scope scope;
	uint64_t from;
	uint64_t to;
	uint64_t samples;
	bool is_sum; /* it has no seconds */
	bool filtered;
	bool cpu_wide;
};

/* The seconds in which one series yields to others. */
struct excess {
	uint64_t time;
	const struct volume *own;
	const struct volume *other;
};

static void scope_clear(void *scope)
{
	g_hash_table_unref(((struct scope *)scope)->keys);
}

static void footprint_free(void *data)
{
	struct footprint *footprint = data;

	g_array_unref(footprint->periods);
	g_hash_table_unref(footprint->threads);
	scope_clear(&footprint->scope);
	g_free(footprint);
}

static struct period *period_at(const struct footprint *footprint, size_t index)
{
	return &g_array_index(footprint->periods, struct period, index);
}

static uint64_t key_of(const struct document *document, const struct document_sample *sample,
		       enum key_kind kind)
{
	const struct document_event *event =
		&g_array_index(document->events, struct document_event, sample->event);
	uint32_t leaf = g_array_index(document->calls, uint32_t, sample->first_call);
	uint32_t object = g_array_index(document->frames, struct document_frame, leaf).object;
	uint32_t number = kind == KEY_CPU ? sample->cpu : kind == KEY_CGROUP ? 0 : sample->tid;
	uint64_t hash =
		fingerprint_add_text((uint64_t)kind << 32 | number, sample->host ?: document->host);

	hash = fingerprint_add_text(hash, event->has_cpu_time ? "cpu" : event->event.name);
	if (kind == KEY_CGROUP)
		return fingerprint_add_text(hash, sample->cgroup);
	if (kind != KEY_CODE)
		return hash;
	return fingerprint_add_text(
		hash, g_array_index(document->objects, struct resolved_object, object).path);
}

/*
 * A run of whole CPUs saw all threads of the cgroups that it saw, also those that it took no sample
 * of. Without a filter, a run saw all the code of its threads.
 */
static unsigned int scope_kinds(const struct document *document)
{
	if (document->filter)
		return 1U << KEY_CODE;
	return document->cpu_wide ? 1U << KEY_CGROUP | 1U << KEY_CPU : 1U << KEY_THREAD;
}

static void scope_add(struct scope *scope, const struct document *document,
		      const struct document_sample *sample)
{
	for (enum key_kind kind = 0; kind < KEY_KIND_COUNT; kind++)
		if (scope->kinds & 1U << kind)
			g_hash_table_add(scope->keys,
					 GSIZE_TO_POINTER(key_of(document, sample, kind)));
}

static bool scope_has(const struct scope *scope, const struct document *document,
		      const struct document_sample *sample)
{
	for (enum key_kind kind = 0; kind < KEY_KIND_COUNT; kind++)
		if (scope->kinds & 1U << kind &&
		    !g_hash_table_contains(scope->keys,
					   GSIZE_TO_POINTER(key_of(document, sample, kind))))
			return false;
	return true;
}

static int compare_periods(const void *left, const void *right)
{
	const struct period *a = left, *b = right;

	return (a->from > b->from) - (a->from < b->from);
}

static void add_period(struct footprint *footprint, const struct document *document, uint32_t index,
		       const struct target_settings *target)
{
	const struct stretch_of_time *stretch =
		&g_array_index(document->stretches, struct stretch_of_time, index);
	struct period period = { stretch_origin(stretch), stretch->end, stretch->gaps,
				 .stretch = index };

	for (uint32_t i = 0; i < stretch->sample_count; i++) {
		const struct document_sample *sample = &g_array_index(
			document->samples, struct document_sample, stretch->first_sample + i);

		scope_add(&footprint->scope, document, sample);
		if (!target_has(target, sample->pid, sample->tid, sample->cpu))
			continue;
		period.samples += sample->samples;
		if (sample->tid != DOCUMENT_UNKNOWN)
			g_hash_table_add(footprint->threads,
					 GSIZE_TO_POINTER(key_of(document, sample, KEY_CODE)));
	}
	g_array_append_val(footprint->periods, period);
	footprint->from = MIN(footprint->from, period.from);
	footprint->to = MAX(footprint->to, period.to);
	footprint->samples += period.samples;
}

static struct footprint *footprint_read(struct file_set *files, struct volume *volume)
{
	struct document *document = file_set_read(files, volume);
	const struct stretch_of_time *stretches;
	struct footprint *footprint;

	if (!document)
		return NULL;
	stretches = (const void *)document->stretches->data;
	footprint = g_new(struct footprint, 1);
	*footprint = (struct footprint){
		.volume = volume,
		.periods = g_array_new(false, false, sizeof(struct period)),
		.threads = g_hash_table_new(NULL, NULL),
		.scope = { scope_kinds(document), g_hash_table_new(NULL, NULL) },
		.from = UINT64_MAX,
		.is_sum =
			stretches->is_sum || (document->stretches->len == 1 && !volume->in_folder),
		.filtered = document->filter,
		.cpu_wide = document->cpu_wide,
	};
	for (uint32_t i = 0; i < document->stretches->len; i++)
		if (stretches[i].end && file_set_wants(files, &stretches[i]))
			add_period(footprint, document, i, &files->settings->target);
	g_array_sort(footprint->periods, compare_periods);
	document_unref(document);
	return footprint;
}

/* Of two that overlap, the first is kept: the one with seconds, or else that likely has more. */
static int compare_footprints(const void *left, const void *right)
{
	const struct footprint *a = *(struct footprint *const *)left;
	const struct footprint *b = *(struct footprint *const *)right;

	if (a->is_sum != b->is_sum)
		return a->is_sum - b->is_sum;
	if (a->is_sum)
		return (a->samples < b->samples) - (a->samples > b->samples);
	if (a->filtered != b->filtered)
		return a->filtered - b->filtered;
	if (a->cpu_wide != b->cpu_wide)
		return b->cpu_wide - a->cpu_wide;
	return (a->volume->series > b->volume->series) - (a->volume->series < b->volume->series);
}

static uint64_t common_time(uint64_t from, uint64_t to, uint64_t other_from, uint64_t other_to)
{
	uint64_t first = MAX(from, other_from);

	return MAX(MIN(to, other_to), first) - first;
}

static bool share_a_host(const struct volume *a, const struct volume *b)
{
	for (size_t i = 0; i < a->hosts->len; i++)
		if (g_ptr_array_find(b->hosts, a->hosts->pdata[i], NULL))
			return true;
	return false;
}

static bool share_a_thread(const struct footprint *a, const struct footprint *b)
{
	GHashTableIter threads;
	void *thread;

	g_hash_table_iter_init(&threads, a->threads);
	while (g_hash_table_iter_next(&threads, &thread, NULL))
		if (g_hash_table_contains(b->threads, thread))
			return true;
	return false;
}

/* Those of `kept` that are of another series, and of the same host and time. */
static GPtrArray *find_concurrent(const struct footprint *footprint, const GPtrArray *kept)
{
	GPtrArray *concurrent = g_ptr_array_new();

	for (size_t i = 0; i < kept->len; i++) {
		struct footprint *other = kept->pdata[i];

		if (common_time(footprint->from, footprint->to, other->from, other->to) &&
		    other->volume->series != footprint->volume->series &&
		    share_a_host(footprint->volume, other->volume))
			g_ptr_array_add(concurrent, other);
	}
	return concurrent;
}

static int place_time(const void *time, const void *item)
{
	const struct period *period = item;

	return (*(const uint64_t *)time >= period->to) - (*(const uint64_t *)time < period->from);
}

/* Notes for each second whose middle the other has too that its scope is to be left out. */
static void yield_seconds(const struct footprint *footprint, const struct footprint *other,
			  struct excess *excess)
{
	struct volume *volume = footprint->volume;

	if (!volume->rivals)
		volume->rivals =
			g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	for (size_t i = 0; i < footprint->periods->len; i++) {
		const struct period *period = period_at(footprint, i);
		uint64_t middle = period->from + (period->to - period->from) / 2;
		GArray *scopes =
			g_hash_table_lookup(volume->rivals, GUINT_TO_POINTER(period->stretch));

		if (!bsearch(&middle, other->periods->data, other->periods->len, sizeof(*period),
			     place_time))
			continue;
		if (!excess->time)
			*excess = (struct excess){ 0, volume, other->volume };
		if (!scopes) {
			scopes = g_array_new(false, false, sizeof(struct scope));
			g_array_set_clear_func(scopes, scope_clear);
			g_hash_table_insert(volume->rivals, GUINT_TO_POINTER(period->stretch),
					    scopes);
			excess->time += period->to - period->from;
		}
		g_hash_table_ref(other->scope.keys);
		g_array_append_val(scopes, other->scope);
	}
}

/* What others have within the time of a sum. */
struct coverage {
	uint64_t at_most;
	uint64_t at_least; /* a sum does not say where its gaps are */
	uint64_t samples;
};

static void add_coverage(struct coverage *coverage, const struct footprint *sum,
			 const struct footprint *other)
{
	for (size_t i = 0; i < other->periods->len; i++) {
		const struct period *period = period_at(other, i);
		uint64_t time = common_time(sum->from, sum->to, period->from, period->to);

		coverage->at_most += time;
		coverage->at_least += time - MIN(time, period->gaps);
		coverage->samples += time ? period->samples : 0;
	}
}

static bool has_thread(const GPtrArray *footprints, const void *thread)
{
	for (size_t i = 0; i < footprints->len; i++)
		if (g_hash_table_contains(((struct footprint *)footprints->pdata[i])->threads,
					  thread))
			return true;
	return false;
}

static bool is_contained(const struct footprint *sum, const GPtrArray *others)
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

/* A recorded file goes by its folder. */
static char *name_of(const struct volume *volume)
{
	return volume->in_folder ? g_path_get_dirname(volume->path) : g_strdup(volume->path);
}

static bool refuse(const struct footprint *sum, const struct footprint *other, GError **error)
{
	g_autoptr(GTimeZone) zone = g_time_zone_new_local();
	g_autofree char *from = moment_spell(sum->from, zone);
	g_autofree char *to = moment_spell(sum->to, zone);
	g_autofree char *name = name_of(other->volume);

	return unreadable(error,
			  "%s overlaps %s, so samples would count twice; it is one sum from %s to "
			  "%s, which cannot be cut, so open them apart",
			  sum->volume->path, name, from, to);
}

static bool resolve_sum(struct footprint *sum, const GPtrArray *concurrent, GError **error)
{
	const struct footprint *rival = NULL;
	struct coverage twice = {};
	g_autofree char *name = NULL;

	for (size_t i = 0; i < concurrent->len; i++) {
		uint64_t before = twice.at_most;

		if (share_a_thread(sum, concurrent->pdata[i]))
			add_coverage(&twice, sum, concurrent->pdata[i]);
		if (twice.at_most > before)
			rival = rival ?: concurrent->pdata[i];
	}
	if (!rival || twice.at_most <= JITTER)
		return true;
	name = name_of(rival->volume);
	if (is_contained(sum, concurrent)) {
		g_message("leaving out %s, as %s has its samples too", sum->volume->path, name);
		sum->volume->spent = true;
		return true;
	}
	if (twice.at_most > 2 * (NSEC_PER_SEC + JITTER) ||
	    twice.at_most > (sum->to - sum->from) / SEAM_RATIO)
		return refuse(sum, rival, error);
	g_message("%s and %s share %.1f s, whose samples count twice", sum->volume->path, name,
		  (double)twice.at_most / NSEC_PER_SEC);
	return true;
}

static void tell_excess(const struct excess *excess)
{
	g_autofree char *own = name_of(excess->own);
	g_autofree char *other = name_of(excess->other);

	g_message("%s and %s sampled the same threads for %.1f s; those count once, from %s", other,
		  own, (double)excess->time / NSEC_PER_SEC, other);
}

/* `volumes` are one host's, by start. Adds those that may share time with another series. */
static void find_suspects(const GPtrArray *volumes, GHashTable *suspects)
{
	for (size_t i = 0; i < volumes->len; i++) {
		struct volume *volume = volumes->pdata[i];

		for (size_t j = i + 1; j < volumes->len; j++) {
			struct volume *later = volumes->pdata[j];

			if (later->start + JITTER >= volume->end)
				break;
			if (later->series != volume->series) {
				g_hash_table_add(suspects, volume);
				g_hash_table_add(suspects, later);
			}
		}
	}
}

static GPtrArray *read_suspects(struct file_set *files)
{
	g_autoptr(GHashTable) by_host =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
	g_autoptr(GHashTable) suspects = g_hash_table_new(NULL, NULL);
	GPtrArray *footprints = g_ptr_array_new_with_free_func(footprint_free);
	GHashTableIter hosts;
	void *volumes;

	for (size_t i = 0; i < files->volumes->len; i++) {
		struct volume *volume = files->volumes->pdata[i];

		for (size_t host = 0; host < volume->hosts->len; host++) {
			volumes = g_hash_table_lookup(by_host, volume->hosts->pdata[host]);
			if (!volumes) {
				volumes = g_ptr_array_new();
				g_hash_table_insert(by_host, volume->hosts->pdata[host], volumes);
			}
			g_ptr_array_add(volumes, volume);
		}
	}
	g_hash_table_iter_init(&hosts, by_host);
	while (g_hash_table_iter_next(&hosts, NULL, &volumes))
		find_suspects(volumes, suspects);
	for (size_t i = 0; i < files->volumes->len; i++) {
		struct volume *volume = files->volumes->pdata[i];
		struct footprint *footprint = g_hash_table_contains(suspects, volume)
						      ? footprint_read(files, volume)
						      : NULL;

		if (footprint)
			g_ptr_array_add(footprints, footprint);
	}
	return footprints;
}

bool overlap_resolve(struct file_set *files, GError **error)
{
	g_autoptr(GPtrArray) footprints = read_suspects(files);
	g_autoptr(GPtrArray) kept = g_ptr_array_new();
	g_autofree struct excess *excesses = g_new0(struct excess, files->series_count);

	g_ptr_array_sort(footprints, compare_footprints);
	for (size_t i = 0; i < footprints->len; i++) {
		struct footprint *footprint = footprints->pdata[i];
		g_autoptr(GPtrArray) concurrent = find_concurrent(footprint, kept);

		if (footprint->is_sum && !resolve_sum(footprint, concurrent, error))
			return false;
		for (size_t j = 0; !footprint->is_sum && j < concurrent->len; j++)
			if (share_a_thread(footprint, concurrent->pdata[j]))
				yield_seconds(footprint, concurrent->pdata[j],
					      &excesses[footprint->volume->series]);
		if (!footprint->volume->spent)
			g_ptr_array_add(kept, footprint);
	}
	for (size_t series = 0; series < files->series_count; series++)
		if (excesses[series].time)
			tell_excess(&excesses[series]);
	return true;
}

static bool any_scope_has(const GArray *scopes, const struct document *document,
			  const struct document_sample *sample)
{
	for (size_t i = 0; i < scopes->len; i++)
		if (scope_has(&g_array_index(scopes, struct scope, i), document, sample))
			return true;
	return false;
}

bool overlap_trim(const struct volume *volume, struct document *document, size_t index)
{
	struct stretch_of_time *stretch =
		&g_array_index(document->stretches, struct stretch_of_time, index);
	const GArray *scopes =
		volume->rivals ? g_hash_table_lookup(volume->rivals, GSIZE_TO_POINTER(index))
			       : NULL;
	uint32_t kept = 0;

	if (!scopes)
		return true;
	for (uint32_t i = 0; i < stretch->sample_count; i++) {
		struct document_sample *samples = &g_array_index(
			document->samples, struct document_sample, stretch->first_sample);

		if (!any_scope_has(scopes, document, &samples[i]))
			samples[kept++] = samples[i];
	}
	stretch->sample_count = kept;
	return kept;
}
