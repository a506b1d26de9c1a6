#include "live/annotate/part.h"
#include "live/annotate/reading.h"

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
	g_clear_error(&annotation->homeless);
	g_ptr_array_unref(annotation->parts);
	if (annotation->dso)
		g_ref_string_release((char *)annotation->dso);
	g_ref_string_release((char *)annotation->symbol);
	g_free(annotation);
}

static struct part *part_at(const struct annotation *annotation, size_t index)
{
	return annotation->parts->pdata[index];
}

void annotation_reset(struct annotation *annotation)
{
	annotation->totals = (struct totals){};
	annotation->heat = (struct heat){};
	g_clear_error(&annotation->homeless);
	for (size_t i = 0; i < annotation->parts->len; i++)
		part_reset(part_at(annotation, i));
}

/* The sort is stable, so parts that are on show keep their order. */
static int compare_parts(const void *left, const void *right)
{
	const struct part *a = *(void *const *)left, *b = *(void *const *)right;

	if (a->admitted || b->admitted)
		return b->admitted - a->admitted;
	if (a->heat.self != b->heat.self)
		return a->heat.self > b->heat.self ? -1 : 1;
	return (a->heat.total < b->heat.total) - (a->heat.total > b->heat.total);
}

static bool has_room(const struct annotation *annotation, size_t admitted, const struct part *part)
{
	uint64_t bytes = part->range.size;

	for (size_t i = 0; i < admitted; i++)
		bytes += part_at(annotation, i)->range.size;
	return !admitted || (admitted < ANNOTATION_PARTS_MAX && bytes <= MACHINE_CODE_BYTES_MAX);
}

/* The admitted part that gives way to a newcomer: one far lighter, lest two take turns. */
static size_t find_weakest(const struct annotation *annotation, size_t admitted,
			   const struct part *newcomer)
{
	uint64_t least = (newcomer->heat.total + 1) / 2;
	size_t weakest = admitted;

	for (size_t i = 0; i < admitted; i++) {
		const struct part *part = part_at(annotation, i);

		if (!part->seeded && part->heat.total < least) {
			least = part->heat.total;
			weakest = i;
		}
	}
	return weakest;
}

static void admit_parts(struct annotation *annotation)
{
	GPtrArray *parts = annotation->parts;

	g_ptr_array_sort(parts, compare_parts);
	for (size_t i = 0; i < parts->len;) {
		struct part *part = part_at(annotation, i);

		if (part->admitted || has_room(annotation, i, part)) {
			annotation->version += !part->admitted;
			part->admitted = true;
			i++;
		} else {
			size_t weakest = find_weakest(annotation, i, part);

			g_ptr_array_remove_index(parts, weakest);
			annotation->version += weakest < i;
			i -= weakest < i;
		}
	}
}

void annotation_settle(struct annotation *annotation)
{
	admit_parts(annotation);
	for (size_t i = 0; i < annotation->parts->len; i++) {
		struct part *part = part_at(annotation, i);

		/* Another process may lead to a file that was out of reach. */
		if (part->stage && !part->steps && part->has_new_pid) {
			g_clear_pointer(&part->reading, reading_abandon);
			part->stage = READING_BEGUN;
		}
		if (!part->reading) {
			part->reading =
				reading_begin(annotation->history, &part->range, part->pids);
			part->has_new_pid = false;
		}
		part_spread_heat(part);
	}
}

void annotation_scout(struct annotation *annotation, struct history *history,
		      const struct query *query)
{
	const struct slice *newest = g_queue_peek_tail(&history->slices);
	struct query news = *query;

	if (!newest || newest->end == annotation->scouted ||
	    annotation->parts->len == ANNOTATION_PARTS_MAX)
		return;
	news.from = annotation->scouted;
	news.to = annotation->scouted = newest->end;
	annotation_count(annotation, history, &news);
	annotation_settle(annotation);
	annotation_reset(annotation);
}

static void ask_lines(struct annotation *annotation)
{
	g_autoptr(GPtrArray) readings = g_ptr_array_new();

	for (size_t i = 0; i < annotation->parts->len; i++) {
		struct part *part = part_at(annotation, i);

		if (part->steps && !part->lines_asked) {
			g_ptr_array_add(readings, part->reading);
			part->lines_asked = true;
		}
	}
	if (readings->len)
		reading_ask_lines(annotation->history, readings);
}

static void take_readings(struct annotation *annotation)
{
	for (size_t i = 0; i < annotation->parts->len; i++)
		annotation->version += part_take_reading(part_at(annotation, i));
}

void annotation_update(struct annotation *annotation, bool with_source)
{
	take_readings(annotation);
	if (!with_source || annotation_progress(annotation) != ANNOTATION_READY)
		return;
	ask_lines(annotation);
	/* A recording's loaders have done it on the spot. */
	take_readings(annotation);
}

enum annotation_progress annotation_progress(const struct annotation *annotation)
{
	enum annotation_progress progress = ANNOTATION_READY;

	for (size_t i = 0; i < annotation->parts->len; i++) {
		const struct part *part = part_at(annotation, i);

		if (part->stage == READING_BEGUN)
			return ANNOTATION_READING_CODE;
		if (part->lines_asked && part->stage != READING_HAS_LINES)
			progress = ANNOTATION_READING_SOURCE;
	}
	return progress;
}

struct heat annotation_elsewhere(const struct annotation *annotation)
{
	struct heat rest = annotation->heat;

	for (size_t i = 0; i < annotation->parts->len; i++) {
		const struct heat *heat = &part_at(annotation, i)->heat;

		rest.samples -= heat->samples;
		rest.self -= heat->self;
		/* A stack can pass through several parts, so this is the least that is left. */
		rest.total -= MIN(rest.total, heat->total);
	}
	return rest;
}
