#include "live/why/extent.h"

static bool place_counts(const struct place *place, unsigned int activities, GHashTable *threads)
{
	return activities & 1U << place->activity && g_hash_table_contains(threads, place->thread);
}

/* By function; or within `function`, by callee. The result has the time of all that are like it. */
static struct place find_heaviest(const struct group *group, unsigned int activities,
				  GHashTable *threads, const char *function)
{
	g_autofree uint64_t *sums = g_new0(uint64_t, group->places->len);
	struct index_map firsts = {};
	struct place heaviest = {};

	for (uint32_t i = 0; i < group->places->len; i++) {
		const struct place *place = &g_array_index(group->places, struct place, i);
		uint32_t *first;

		if (!place_counts(place, activities, threads) ||
		    (function && place->function != function))
			continue;
		first = index_map_at(&firsts,
				     (uintptr_t)(function ? place->callee : place->function));
		*first = MIN(*first, i);
		sums[*first] += place->time;
		if (sums[*first] > heaviest.time) {
			heaviest = *place;
			heaviest.time = sums[*first];
		}
	}
	index_map_clear(&firsts);
	return heaviest;
}

static void find_place(struct extent *extent, unsigned int activities, GHashTable *threads)
{
	struct place heaviest = find_heaviest(extent->group, activities, threads, NULL), called;

	/* Code without names takes more time than any function that has one. */
	if (!heaviest.function)
		return;
	extent->place = heaviest;
	called = find_heaviest(extent->group, activities, threads, extent->place.function);
	extent->place.callee = 2 * called.time > extent->place.time ? called.callee : NULL;
}

struct extent extent_measure(const struct evidence *evidence, const struct group *group,
			     unsigned int activities, double share, thread_test *test)
{
	g_autoptr(GHashTable) threads = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) pids = g_hash_table_new(NULL, NULL);
	struct extent extent = { .group = group };
	uint64_t sum = 0, whole = 0, waits = 0;

	for (size_t i = 0; i < group->threads->len; i++) {
		struct thread_times *thread = group->threads->pdata[i];
		uint64_t time = thread_time(thread, activities);
		uint64_t all = thread_time(thread, DOING_ANYTHING);

		if (!time || (double)time < share * (double)all ||
		    (test && !test(evidence, thread)))
			continue;
		g_hash_table_add(threads, thread);
		g_hash_table_add(pids, GINT_TO_POINTER(thread->pid));
		if (!extent.heaviest || time > thread_time(extent.heaviest, activities))
			extent.heaviest = thread;
		sum += time;
		whole += all;
		waits += thread_waits(thread, activities);
	}
	if (!extent.heaviest)
		return extent;
	extent.pid = extent.heaviest->pid;
	extent.processes = g_hash_table_size(pids);
	extent.threads = g_hash_table_size(threads);
	extent.load = (double)sum / (double)MAX(evidence->span, 1);
	extent.share = (double)sum / (double)whole;
	extent.mean_wait = waits ? (double)sum / (double)waits : 0;
	find_place(&extent, activities, threads);
	extent.place_share = (double)extent.place.time / (double)sum;
	return extent;
}

void extent_say_who(GString *text, const struct extent *extent)
{
	g_string_append(text, extent->group->comm);
	if (extent->processes > 1)
		g_string_append_printf(text, " (%u processes)", extent->processes);
	else if (extent->threads > 1)
		g_string_append_printf(text, " (%u threads)", extent->threads);
}

void extent_say_where(GString *text, const struct extent *extent)
{
	const double nearly_all = 0.8;

	if (!extent->place.function)
		return;
	g_string_append(text, ", ");
	if (extent->place_share < nearly_all)
		g_string_append_printf(text, "%.0f%% of that ", 100 * extent->place_share);
	g_string_append_printf(text, "in %s", extent->place.function);
	if (extent->place.callee)
		g_string_append_printf(text, " > %s", extent->place.callee);
}
