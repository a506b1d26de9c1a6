#include "live/query/timeline.h"

#include "config/base/arrays.h"
#include "live/query/row_grouping.h"

/* Names arrive late, so a filter looks at the newest slices again. */
#define UNSETTLED (5 * NSEC_PER_SEC)

enum verdict {
	VERDICT_UNKNOWN,
	VERDICT_HIDDEN,
	VERDICT_SHOWN,
};

/* Where the entries of a slice are added up. */
struct slice_load {
	struct timeline_point *point;
	double scale;
	bool by_cpu_time;
};

struct filter_scan {
	struct grouping grouping;
	const struct timeline_filter *filter;
	GHashTable *loads; /* by struct epoch_samples */
	/* Each is an enum verdict of the search. */
	GArray *groups;
	GArray *code_keys;
	GArray *locations; /* on one and those that it is inlined in */
	GArray *nodes;	   /* of the epoch; on a node and its callers */
};

static struct timeline_point *point_at(const struct timeline *timeline, size_t index)
{
	return &g_array_index(timeline->points, struct timeline_point, index);
}

/* To a second. The span has a floor, or one sample in a run's short last slice would be a spike. */
static double scale_of(const struct history *history, const struct slice *slice)
{
	uint64_t least = MIN(history->settings->time.refresh, NSEC_PER_SEC);

	return (double)NSEC_PER_SEC / (double)MAX(least, slice_span(slice));
}

static void note_events(GArray *has_samples, const struct slice *slice)
{
	g_array_set_size(has_samples, MAX(has_samples->len, slice->events->len));
	for (unsigned int event = 0; event < slice->events->len; event++)
		g_array_index(has_samples, bool, event) |=
			slice_read_counts(slice, event).samples > 0;
}

struct timeline *timeline_new(struct history *history, unsigned int event)
{
	struct timeline *timeline = g_new0(struct timeline, 1);
	bool has_waits = event_decoders_parts(history->decoders, event).has_waits;

	timeline->history = history;
	timeline->event = event;
	timeline->resolution = MAX(history->resolution, NSEC_PER_SEC);
	timeline->shortened = history->shortened;
	timeline->has_samples = g_array_new(false, true, sizeof(bool));
	timeline->points = g_array_sized_new(false, false, sizeof(struct timeline_point),
					     history->slices.length);
	for (const GList *link = history->slices.head; link; link = link->next) {
		const struct slice *slice = link->data;
		struct event_counts counts = history_read_counts(history, slice, event);
		uint64_t amount = has_waits ? counts.task_weight : counts.task_cpu_time ?: counts.task_ticks;
		double load = (double)amount * scale_of(history, slice);
		struct timeline_point point = { slice->start, slice->end, slice->wall_time, load,
						load };

		note_events(timeline->has_samples, slice);
		if (!link->prev)
			timeline->from = slice->start;
		timeline->to = slice->end;
		g_array_append_val(timeline->points, point);
	}
	return timeline;
}

void timeline_free(struct timeline *timeline)
{
	g_array_unref(timeline->points);
	g_array_unref(timeline->has_samples);
	g_free(timeline->filter);
	g_free(timeline);
}

bool timeline_lacks_start(const struct timeline *timeline)
{
	const struct history *history = timeline ? timeline->history : NULL;

	return history && history->newest_first && history->slices.length &&
	       ((const struct slice *)history->slices.head->data)->start != timeline->from;
}

void timeline_inherit(struct timeline *timeline, const struct timeline *previous)
{
	size_t next = 0;

	if (!previous->filter || previous->history != timeline->history ||
	    previous->event != timeline->event)
		return;
	timeline->filter = g_strdup(previous->filter);
	for (size_t i = 0; i < previous->points->len && next < timeline->points->len; i++) {
		const struct timeline_point *old = point_at(previous, i);
		struct timeline_point *point = point_at(timeline, next);

		if (old->end <= timeline->from)
			continue;
		if (old->start != point->start || old->end != point->end ||
		    old->end + UNSETTLED > previous->filtered_until)
			break;
		point->load = old->load;
		timeline->filtered_until = point->end;
		next++;
	}
}

static uint8_t *verdict_at(GArray *verdicts, uint32_t index)
{
	return ARRAY_REACH(verdicts, uint8_t, index);
}

static enum verdict verdict_on(const struct filter_scan *scan, const struct row *row)
{
	return scan->filter->matches(row, scan->filter->search) ? VERDICT_SHOWN : VERDICT_HIDDEN;
}

static bool group_matches(struct filter_scan *scan, const struct entry *entry)
{
	uint32_t group = grouping_group(&scan->grouping, entry);
	uint8_t *verdict = verdict_at(scan->groups, group);

	if (!*verdict)
		*verdict = verdict_on(scan, scan->grouping.groups->pdata[group]);
	return *verdict == VERDICT_SHOWN;
}

static bool code_matches(struct filter_scan *scan, const struct location *location)
{
	uint32_t key = grouping_code_key(&scan->grouping, location);
	uint8_t *verdict;

	if (key == ROW_NONE)
		return false;
	verdict = verdict_at(scan->code_keys, key);
	if (!*verdict) {
		const struct row code = row_of_code(&scan->grouping.code_keys.all[key]);

		*verdict = verdict_on(scan, &code);
	}
	return *verdict == VERDICT_SHOWN;
}

static inline bool frame_matches(struct filter_scan *scan, uint32_t node)
{
	struct epoch_symbols *symbols = scan->grouping.scan.symbols;
	uint8_t *verdict = verdict_at(scan->locations, node_location_index(symbols, node));

	if (G_UNLIKELY(!*verdict)) {
		const struct location *location = node_location(symbols, node);

		while (location && !code_matches(scan, location))
			location = location->outer;
		*verdict = location ? VERDICT_SHOWN : VERDICT_HIDDEN;
	}
	return *verdict == VERDICT_SHOWN;
}

static bool stack_matches(struct filter_scan *scan, uint32_t stack)
{
	const struct epoch_symbols *symbols = scan->grouping.scan.symbols;
	uint8_t *nodes = verdict_at(scan->nodes, stack) - stack;
	enum verdict verdict;
	uint32_t end = stack;

	while (end != NODE_ROOT && !nodes[end] && !frame_matches(scan, end))
		end = node_caller(symbols, end);
	verdict = end == NODE_ROOT ? VERDICT_HIDDEN : nodes[end] ?: VERDICT_SHOWN;
	for (uint32_t node = stack; node != end; node = node_caller(symbols, node))
		nodes[node] = verdict;
	return verdict == VERDICT_SHOWN;
}

static bool is_shown(struct filter_scan *scan, const struct entry *entry)
{
	struct grouping *grouping = &scan->grouping;
	const struct location *location = node_location(grouping->scan.symbols, entry->stack);

	if (grouping_code_key(grouping, location) == ROW_NONE)
		return false;
	if (!*scan->filter->search || group_matches(scan, entry))
		return true;
	return scan->filter->in_callers ? stack_matches(scan, entry->stack)
					: code_matches(scan, location);
}

static void add_entry(struct scan *base, const struct entry *entry)
{
	struct filter_scan *scan = (struct filter_scan *)base;
	const struct slice_load *load;
	uint64_t amount;

	if (!is_shown(scan, entry))
		return;
	load = g_hash_table_lookup(scan->loads, base->samples);
	if (base->parts.has_waits)
		amount = entry->weight;
	else
		amount = load->by_cpu_time ? entry->cpu_time
					   : (uint64_t)entry->samples * entry->ticks;
	load->point->load += (double)amount * load->scale;
}

static void leave_epoch(struct scan *scan, bool whole G_GNUC_UNUSED)
{
	g_array_set_size(((struct filter_scan *)scan)->nodes, 0);
}

/* Empties the points from `from` on. The history may have changed since they were made. */
static GHashTable *prepare_loads(const struct timeline *timeline, uint64_t from)
{
	GHashTable *loads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	const struct history *history = timeline->history;
	size_t next = 0;

	for (size_t i = timeline->points->len; i-- && point_at(timeline, i)->end > from;)
		point_at(timeline, next = i)->load = 0;
	for (GList *link = history_seek(history, from); link; link = link->next) {
		const struct slice *slice = link->data;
		struct slice_load load;

		while (next + 1 < timeline->points->len &&
		       point_at(timeline, next)->end < slice->end)
			next++;
		load = (struct slice_load){
			point_at(timeline, next), scale_of(history, slice),
			history_read_counts(history, slice, timeline->event).task_cpu_time > 0
		};
		for (size_t i = 0; i < slice->by_epoch->len; i++)
			g_hash_table_insert(loads, slice_epoch_samples(slice, i),
					    g_memdup2(&load, sizeof(load)));
	}
	return loads;
}

static void scan_loads(struct timeline *timeline, const struct timeline_filter *filter)
{
	g_autoptr(GHashTable) loads = prepare_loads(timeline, timeline->filtered_until);
	g_autoptr(GArray) groups = g_array_new(false, true, sizeof(uint8_t));
	g_autoptr(GArray) code_keys = g_array_new(false, true, sizeof(uint8_t));
	g_autoptr(GArray) nodes = g_array_new(false, true, sizeof(uint8_t));
	g_autoptr(GArray) locations = g_array_new(false, true, sizeof(uint8_t));
	struct filter_scan scan = { {}, filter, loads, groups, code_keys, locations, nodes };
	struct query query = filter->query;
	struct totals totals = {};

	query.event = timeline->event;
	query.from = timeline->filtered_until;
	query.to = timeline->filtered_until = timeline->to;
	grouping_init(&scan.grouping, &query, &totals);
	scan.grouping.scan.visit = add_entry;
	scan.grouping.scan.leave = leave_epoch;
	grouping_run(&scan.grouping, timeline->history);
	grouping_clear(&scan.grouping);
}

/* NULL if it hides nothing. The lists of the query's filter never change. */
static char *identify_filter(const struct timeline_filter *filter)
{
	const struct query *query = &filter->query;
	const struct row_filter *rows = &query->filter;
	GString *text = g_string_new(NULL);

	for (int key = 0; key < SORT_KEY_COUNT; key++)
		if (query->zoom[key])
			g_string_append_printf(text, "%d=%s\n", key, query->zoom[key]);
	if (rows->comms || rows->dsos || rows->symbols || rows->hide_kernel || rows->hide_user)
		g_string_append_printf(text, "hide %d %d\n", rows->hide_kernel, rows->hide_user);
	if (*filter->search) {
		g_string_append_printf(text, "%d/%s\n", filter->in_callers, filter->search);
		for (unsigned int i = 0; i < query->sort.count; i++)
			g_string_append_printf(
				text, "%s,",
				sort_key_describe(&query->sort, query->sort.keys[i]).name);
	}
	return g_string_free(text, !text->len);
}

void timeline_apply_filter(struct timeline *timeline, const struct timeline_filter *filter)
{
	char *identity = identify_filter(filter);

	if (g_strcmp0(identity, timeline->filter)) {
		timeline->filtered_until = 0;
		for (size_t i = 0; i < timeline->points->len; i++)
			point_at(timeline, i)->load = point_at(timeline, i)->unfiltered;
	}
	g_free(timeline->filter);
	timeline->filter = identity;
	if (identity && timeline->filtered_until < timeline->to)
		scan_loads(timeline, filter);
}

const struct timeline_point *timeline_find_busiest(const struct timeline *timeline)
{
	const struct timeline_point *busiest = NULL;

	for (size_t i = 0; i < timeline->points->len; i++) {
		const struct timeline_point *point = point_at(timeline, i);

		if (point->load > 0 && (!busiest || point->load >= busiest->load))
			busiest = point;
	}
	return busiest;
}
