#include "live/query/annotate/code_part.h"
#include "live/query/annotate/code_request.h"
#include "live/query/history_scan.h"
#include "symbols/core/name_qualifier.h"

/* Between a reset and annotation_finish_counts(). */
#define CANDIDATES_MAX 1024

struct annotation *annotation_new(const char *dso, const char *symbol)
{
	struct annotation *annotation = g_new0(struct annotation, 1);

	annotation->symbol = g_ref_string_new_intern(symbol);
	annotation->dso = dso ? g_ref_string_new_intern(dso) : NULL;
	annotation->parts = g_ptr_array_new_with_free_func(part_free);
	return annotation;
}

void annotation_free(struct annotation *annotation)
{
	g_clear_error(&annotation->outside_error);
	g_ptr_array_unref(annotation->parts);
	if (annotation->dso)
		g_ref_string_release((char *)annotation->dso);
	g_ref_string_release((char *)annotation->symbol);
	g_free(annotation);
}

static struct code_part *part_at(const struct annotation *annotation, size_t index)
{
	return annotation->parts->pdata[index];
}

void annotation_reset(struct annotation *annotation)
{
	annotation->totals = (struct totals){};
	annotation->counts = (struct sample_counts){};
	g_clear_error(&annotation->outside_error);
	for (size_t i = 0; i < annotation->parts->len; i++)
		part_reset(part_at(annotation, i));
}

/* The sort is stable, so parts that are on show keep their order. */
static int compare_parts(const void *left, const void *right)
{
	const struct code_part *a = *(void *const *)left, *b = *(void *const *)right;

	if (a->shown || b->shown)
		return b->shown - a->shown;
	if (a->counts.self != b->counts.self)
		return a->counts.self > b->counts.self ? -1 : 1;
	return (a->counts.total < b->counts.total) - (a->counts.total > b->counts.total);
}

static bool has_room(const struct annotation *annotation, size_t shown,
		     const struct code_part *part)
{
	uint64_t bytes = part->range.size;

	for (size_t i = 0; i < shown; i++)
		bytes += part_at(annotation, i)->range.size;
	return !shown || (shown < ANNOTATION_PARTS_MAX && bytes <= MACHINE_CODE_BYTES_MAX);
}

/* The shown part that makes room for a new one. It must be far lighter, or two would take turns. */
static size_t find_weakest(const struct annotation *annotation, size_t shown,
			   const struct code_part *newcomer)
{
	uint64_t least = (newcomer->counts.total + 1) / 2;
	size_t weakest = shown;

	for (size_t i = 0; i < shown; i++) {
		const struct code_part *part = part_at(annotation, i);

		if (!part->pinned && part->counts.total < least) {
			least = part->counts.total;
			weakest = i;
		}
	}
	return weakest;
}

static void choose_parts(struct annotation *annotation)
{
	GPtrArray *parts = annotation->parts;

	g_ptr_array_sort(parts, compare_parts);
	for (size_t i = 0; i < parts->len;) {
		struct code_part *part = part_at(annotation, i);

		if (part->shown || has_room(annotation, i, part)) {
			annotation->version += !part->shown;
			part->shown = true;
			i++;
		} else {
			size_t weakest = find_weakest(annotation, i, part);

			g_ptr_array_remove_index(parts, weakest);
			annotation->version += weakest < i;
			i -= weakest < i;
		}
	}
}

void annotation_finish_counts(struct annotation *annotation)
{
	choose_parts(annotation);
	for (size_t i = 0; i < annotation->parts->len; i++) {
		struct code_part *part = part_at(annotation, i);

		/* Another process may lead to a file that was out of reach. */
		if (part->stage && !part->insns && part->has_new_pid && !part->range.script) {
			g_clear_pointer(&part->request, code_request_abandon);
			part->stage = REQUEST_BEGUN;
		}
		if (!part->request) {
			part->request = code_request_begin(annotation->history, annotation->cache,
							   &part->range, part->pids);
			part->has_new_pid = false;
		}
		annotation->version += part_count_instructions(part);
	}
}

void annotation_prefetch(struct annotation *annotation, struct history *history,
			 const struct query *query)
{
	const struct slice *newest = g_queue_peek_tail(&history->slices);
	struct query news = *query;

	if (!newest || newest->end == annotation->prefetched_to ||
	    annotation->parts->len == ANNOTATION_PARTS_MAX)
		return;
	news.from = annotation->prefetched_to;
	news.to = annotation->prefetched_to = newest->end;
	annotation_count(annotation, history, &news);
	annotation_finish_counts(annotation);
	annotation_reset(annotation);
}

static void ask_lines(struct annotation *annotation)
{
	g_autoptr(GPtrArray) requests = g_ptr_array_new();

	for (size_t i = 0; i < annotation->parts->len; i++) {
		struct code_part *part = part_at(annotation, i);

		if (part->insns && !part->lines_asked && part->stage != REQUEST_HAS_LINES &&
		    !part->range.script) {
			g_ptr_array_add(requests, part->request);
			part->lines_asked = true;
		}
	}
	if (requests->len)
		code_request_ask_lines(annotation->history, annotation->cache, requests);
}

static void take_results(struct annotation *annotation)
{
	for (size_t i = 0; i < annotation->parts->len; i++)
		annotation->version += part_take_results(part_at(annotation, i));
}

void annotation_update(struct annotation *annotation, bool with_source)
{
	take_results(annotation);
	if (!with_source || annotation_progress(annotation) != ANNOTATION_READY)
		return;
	ask_lines(annotation);
	/* With a recording, the work is done before the request returns. */
	take_results(annotation);
}

enum annotation_progress annotation_progress(const struct annotation *annotation)
{
	enum annotation_progress progress = ANNOTATION_READY;

	for (size_t i = 0; i < annotation->parts->len; i++) {
		const struct code_part *part = part_at(annotation, i);

		if (part->stage == REQUEST_BEGUN)
			return ANNOTATION_READING_CODE;
		if (part->lines_asked && part->stage != REQUEST_HAS_LINES)
			progress = ANNOTATION_READING_SOURCE;
	}
	return progress;
}

struct sample_counts annotation_elsewhere(const struct annotation *annotation)
{
	struct sample_counts rest = annotation->counts;

	for (size_t i = 0; i < annotation->parts->len; i++) {
		const struct sample_counts *counts = &part_at(annotation, i)->counts;

		rest.samples -= counts->samples;
		rest.self -= counts->self;
		/* A stack can pass through several parts, so this is the least that is left. */
		rest.total -= MIN(rest.total, counts->total);
	}
	return rest;
}

/* Where a frame of the function lies. */
struct code_address {
	struct code_part *part; /* NULL if it is in none */
	uint64_t address;
};

struct histogram_scan {
	struct scan scan;
	struct annotation *annotation;
	const struct settings *settings;
	GArray *addresses; /* the scan's memo has their indexes, by frame */
};

/* The function's location among those of a frame, or NULL. */
static const struct location *find_location(const struct histogram_scan *counter,
					    const struct location *location)
{
	const struct annotation *annotation = counter->annotation;

	while (location && !qualifier_matches(location->symbol, annotation->symbol))
		location = location->outer;
	if (!location || (annotation->dso && location->dso != annotation->dso))
		return NULL;
	return scan_location_passes(&counter->scan, location) ? location : NULL;
}

static struct code_address find_address(const struct histogram_scan *counter, struct frame frame)
{
	struct annotation *annotation = counter->annotation;
	GPtrArray *parts = annotation->parts;
	struct code_range range;
	struct code_address where = {};

	if (!machine_code_find(frame, &range, &where.address,
			       annotation->outside_error ? NULL : &annotation->outside_error))
		return where;
	for (size_t i = 0; i < parts->len && !where.part; i++)
		if (machine_code_is_same(&((struct code_part *)parts->pdata[i])->range, &range))
			where.part = parts->pdata[i];
	if (!where.part && parts->len < CANDIDATES_MAX) {
		where.part = part_new(&range, frame, counter->settings->symbols.demangle);
		where.part->inlined = !range.script &&
				      !qualifier_matches(where.part->function, annotation->symbol);
		g_ptr_array_add(parts, where.part);
	}
	return where;
}

static struct code_address address_of(struct histogram_scan *counter, uint32_t node)
{
	const struct epoch *epoch = counter->scan.symbols->epoch;
	uint32_t frame = epoch->nodes[node].frame;
	uint32_t *index = index_map_at(&counter->scan.memo, frame);

	if (*index == INDEX_NONE) {
		struct code_address where = find_address(counter, epoch->frames[frame]);

		*index = counter->addresses->len;
		g_array_append_val(counter->addresses, where);
	}
	return g_array_index(counter->addresses, struct code_address, *index);
}

static void count_stack(struct sample_counts *counts, uint64_t *last_stack, uint64_t stack,
			const struct entry *entry, bool self)
{
	if (self) {
		counts->samples += entry->samples;
		counts->self += entry->weight;
	}
	if (*last_stack != stack)
		counts->total += entry->weight;
	*last_stack = stack;
}

static unsigned int lead_of(struct code_address where, struct code_address innermost)
{
	uint64_t lead = where.address - innermost.address;

	return where.part == innermost.part && lead < INSN_BYTES_MAX ? lead : 0;
}

static void visit(struct scan *scan, const struct entry *entry)
{
	struct histogram_scan *counter = (struct histogram_scan *)scan;
	struct annotation *annotation = counter->annotation;
	uint64_t stack = ++annotation->stacks_seen, last_stack = 0;
	struct epoch_symbols *symbols = scan->symbols;
	struct code_address innermost = {};

	for (uint32_t node = entry->stack; node != NODE_ROOT; node = node_caller(symbols, node)) {
		bool self = node == entry->stack;
		struct code_address where;
		struct bucket *bucket;

		if (!find_location(counter, node_location(symbols, node)))
			continue;
		count_stack(&annotation->counts, &last_stack, stack, entry, self);
		where = address_of(counter, node);
		if (!where.part)
			continue;
		if (!innermost.part)
			innermost = where;
		bucket = part_bucket(where.part, where.address, lead_of(where, innermost));
		bucket->exact |= self && !node_location(symbols, node)->hides_callees;
		count_stack(&bucket->counts, &bucket->last_stack, stack, entry, self);
		count_stack(&where.part->counts, &where.part->last_stack, stack, entry, self);
		/* A recording's pids mean nothing here. */
		if (!counter->settings->input)
			part_note_task(where.part, &symbols->epoch->tasks[entry->task]);
	}
}

void annotation_count(struct annotation *annotation, struct history *history,
		      const struct query *query)
{
	g_autoptr(GArray) addresses = g_array_new(false, false, sizeof(struct code_address));
	struct histogram_scan counter = {
		{ .query = query, .totals = &annotation->totals, .visit = visit },
		annotation,
		history->settings,
		addresses
	};

	annotation->history = history;
	scan_run(&counter.scan, history);
}
