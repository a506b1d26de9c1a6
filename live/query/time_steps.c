#include "live/query/time_steps.h"

/* Doubled, it comes to a second. Slices that are longer than a step have one each. */
#define FIRST_LENGTH (G_USEC_PER_SEC / 8)

/* The wall times of slices in a row are not quite a slice apart. */
#define GAP_MIN (G_USEC_PER_SEC / 2)

/* On the finest grid of -d, a recorded second has a slice of 10 ms. */
#define ROUNDING_MAX (995 * NSEC_PER_MSEC)

/* They take 7 MB, and about as much in a page. */
#define REPEATS_MAX 300000

struct time_steps *time_steps_new(void)
{
	struct time_steps *steps = g_new(struct time_steps, 1);

	*steps = (struct time_steps){
		.list = g_array_new(false, false, sizeof(struct time_step)),
		.repeats_max = REPEATS_MAX,
		.length = FIRST_LENGTH,
		.positions = g_array_new(false, true, sizeof(uint32_t)),
	};
	return steps;
}

struct time_steps *time_steps_copy(const struct time_steps *steps)
{
	struct time_steps *copy = g_memdup2(steps, sizeof(*steps));

	copy->open = NULL;
	copy->positions = g_array_new(false, true, sizeof(uint32_t));
	copy->list = g_array_copy(steps->list);
	for (size_t i = 0; i < copy->list->len; i++)
		time_steps_at(copy, i)->selves = g_array_copy(time_steps_at(steps, i)->selves);
	return copy;
}

void time_steps_forget(struct time_steps *steps, int64_t wall_time)
{
	size_t count = 0;

	for (; count < steps->list->len && time_steps_at(steps, count)->end <= wall_time; count++) {
		steps->self_count -= time_steps_at(steps, count)->selves->len;
		g_array_unref(time_steps_at(steps, count)->selves);
	}
	if (count)
		g_array_remove_range(steps->list, 0, count);
}

void time_steps_free(struct time_steps *steps)
{
	if (!steps)
		return;
	time_steps_forget(steps, INT64_MAX);
	g_array_unref(steps->list);
	g_array_unref(steps->positions);
	g_free(steps);
}

uint64_t time_steps_least_seconds(uint64_t seconds)
{
	return UINT64_C(1) << (g_bit_storage(seconds / TIME_STEPS_MAX) - 1);
}

/*
 * A stored slice is rounded to whole seconds, and a sum of slices may have gaps in it. Where the
 * clock was set back, a slice has more time in it than it spans.
 */
int64_t slice_wall_start(const struct slice *slice)
{
	uint64_t span = slice_span(slice), extent = slice->end - slice->start;
	const bool is_rounded = extent < span + 2 * NSEC_PER_SEC && span <= extent + ROUNDING_MAX;

	return slice->wall_time -
	       (int64_t)((is_rounded ? span : MAX(extent, NSEC_PER_SEC)) / NSEC_PER_USEC);
}

static uint64_t key_of(const struct time_steps *steps, const struct slice *slice)
{
	int64_t middle = slice_wall_start(slice) / 2 + slice->wall_time / 2;

	return (uint64_t)MAX(middle - (int64_t)steps->phase, 0) / steps->length;
}

/* The index of the first step that has this key or a larger one. */
static size_t seek(const struct time_steps *steps, uint64_t key)
{
	size_t index = steps->list->len;

	while (index && time_steps_at(steps, index - 1)->key >= key)
		index--;
	return index;
}

/* A stale position costs only a second self for the node, until the step is next refilled. */
static void put_self(struct time_steps *steps, GArray *selves, const struct step_self *self)
{
	uint32_t *position;

	if (self->node >= steps->positions->len)
		g_array_set_size(steps->positions, self->node + self->node / 8 + 1);
	position = &g_array_index(steps->positions, uint32_t, self->node);
	if (*position < selves->len &&
	    g_array_index(selves, struct step_self, *position).node == self->node) {
		g_array_index(selves, struct step_self, *position).weight += self->weight;
		g_array_index(selves, struct step_self, *position).cpu_time += self->cpu_time;
		return;
	}
	*position = selves->len;
	g_array_append_val(selves, *self);
	steps->self_count++;
}

/* Joins the selves of one node. `moved` may be NULL. */
static void refill(struct time_steps *steps, const uint32_t *moved)
{
	steps->self_count = 0;
	for (size_t i = 0; i < steps->list->len; i++) {
		struct time_step *step = time_steps_at(steps, i);
		g_autoptr(GArray) old = step->selves;

		step->selves = g_array_new(false, false, sizeof(struct step_self));
		for (size_t j = 0; j < old->len; j++) {
			struct step_self self = g_array_index(old, struct step_self, j);

			self.node = moved ? moved[self.node] : self.node;
			put_self(steps, step->selves, &self);
		}
	}
}

/* Takes over the selves of `part`. */
static void join(struct time_step *step, const struct time_step *part)
{
	step->start = MIN(step->start, part->start);
	step->end = MAX(step->end, part->end);
	step->shown += part->shown;
	step->span += part->span;
	step->samples += part->samples;
	step->weight += part->weight;
	step->cpu_time += part->cpu_time;
	step->ticks += part->ticks;
	step->lost += part->lost;
	step->throttled += part->throttled;
	g_array_append_vals(step->selves, part->selves->data, part->selves->len);
	g_array_unref(part->selves);
}

static void double_length(struct time_steps *steps)
{
	const size_t before = steps->list->len;
	size_t count = 0;

	steps->length *= 2;
	for (size_t i = 0; i < before; i++) {
		struct time_step *step = time_steps_at(steps, i);
		const bool is_open = steps->open && step == steps->open;

		step->key /= 2;
		if (count && time_steps_at(steps, count - 1)->key == step->key)
			join(time_steps_at(steps, count - 1), step);
		else
			*time_steps_at(steps, count++) = *step;
		if (is_open)
			steps->open = time_steps_at(steps, count - 1);
	}
	g_array_set_size(steps->list, count);
	if (count < before)
		refill(steps, NULL);
}

bool time_steps_follows_gap(const struct time_steps *steps, size_t index)
{
	return index && time_steps_at(steps, index)->start - time_steps_at(steps, index - 1)->end >=
				(int64_t)MAX(steps->length, GAP_MIN);
}

static size_t count_with_gaps(const struct time_steps *steps)
{
	size_t count = steps->list->len;

	for (size_t i = 0; i < steps->list->len; i++)
		count += time_steps_follows_gap(steps, i);
	return count;
}

void time_steps_add_slice(struct time_steps *steps, const struct slice *slice,
			  const struct event_counts *counts)
{
	struct time_step step = {
		.start = slice_wall_start(slice),
		.end = slice->wall_time,
		.selves = g_array_new(false, false, sizeof(struct step_self)),
		.span = slice_span(slice),
		.lost = counts->lost,
		.throttled = counts->throttled,
	};
	size_t index;

	steps->open = NULL;
	steps->undated |= slice->wall_time <= 0;
	/* Then the middles of live slices are far from the edges of steps. */
	if (!steps->list->len)
		steps->phase = MAX(step.start, 0) % G_USEC_PER_SEC;
	step.key = key_of(steps, slice);
	index = seek(steps, step.key);
	if (index < steps->list->len && time_steps_at(steps, index)->key == step.key) {
		join(time_steps_at(steps, index), &step);
		return;
	}
	g_array_insert_val(steps->list, index, step);
	while (count_with_gaps(steps) > TIME_STEPS_MAX)
		double_length(steps);
}

void time_steps_open(struct time_steps *steps, const struct slice *slice)
{
	steps->open = time_steps_at(steps, seek(steps, key_of(steps, slice)));
}

void time_steps_add_self(struct time_steps *steps, const struct step_self *self, size_t nodes)
{
	if (!self->weight && !self->cpu_time)
		return;
	steps->open->shown += self->weight;
	put_self(steps, steps->open->selves, self);
	while (steps->self_count > nodes + steps->repeats_max && steps->list->len > 1)
		double_length(steps);
}

void time_steps_move_nodes(struct time_steps *steps, const uint32_t *moved)
{
	refill(steps, moved);
}

static int compare_selves(const void *left, const void *right)
{
	const struct step_self *a = left, *b = right;

	return (a->node > b->node) - (a->node < b->node);
}

void time_steps_sort(struct time_steps *steps)
{
	refill(steps, NULL);
	for (size_t i = 0; i < steps->list->len; i++)
		g_array_sort(time_steps_at(steps, i)->selves, compare_selves);
}

static void add_shown(struct scan *scan, const struct entry *entry)
{
	if (scan_location_passes(scan, node_location(scan->symbols, entry->stack)))
		scan->steps->open->shown += entry->weight;
}

void time_steps_add(struct time_steps *steps, struct history *history, const struct query *query)
{
	struct totals totals = {};
	struct scan scan = { query, &totals, add_shown, .steps = steps };

	scan_run(&scan, history);
}
