#include "symbols/space.h"

#include <glib.h>

/* A change moves the mappings of one run, wherever it falls. Most programs need only one run. */
#define RUN_MAPPINGS_MAX 256

struct run {
	uint64_t floor; /* the end of the run before it, or 0 */
	struct mapping *mappings;
	size_t count; /* 0 only in an empty space */
};

struct space {
	unsigned int references;
	struct run *runs; /* their mappings are sorted, without overlaps */
	size_t run_count;
	struct run only; /* `runs` points here until it splits, which spares lookups a cache miss */
	size_t count;
	struct space *beneath;
};

/* Of a mapping, or just past the last of all. */
struct position {
	struct run *run;
	size_t index;
};

#define for_each_mapping(mapping, space)                                                      \
	for (const struct run *run = (space)->runs; run < (space)->runs + (space)->run_count; \
	     run++)                                                                           \
		for (const struct mapping *(mapping) = run->mappings;                         \
		     run->count && (mapping) < run->mappings + run->count; (mapping)++)

struct space *space_new(struct space *beneath)
{
	struct space *space = g_new0(struct space, 1);

	space->references = 1;
	space->runs = &space->only;
	space->run_count = 1;
	space->beneath = beneath ? space_ref(beneath) : NULL;
	return space;
}

struct space *space_ref(struct space *space)
{
	space->references++;
	return space;
}

void space_unref(struct space *space)
{
	if (!space || --space->references)
		return;
	space_unref(space->beneath);
	for_each_mapping(mapping, space)
		module_unref(mapping->module);
	for (size_t i = 0; i < space->run_count; i++)
		g_free(space->runs[i].mappings);
	if (space->runs != &space->only)
		g_free(space->runs);
	g_free(space);
}

/* Without branches on the address, which no predictor could learn. */
static inline struct position first_ending_after(const struct space *space, uint64_t address)
{
	struct run *run = space->runs;
	size_t low = 0, count;

	for (count = space->run_count; count > 1; count -= count / 2)
		run += (run[count / 2].floor <= address) * (count / 2);
	for (count = run->count; count > 1; count -= count / 2)
		low += (run->mappings[low + count / 2 - 1].end <= address) * (count / 2);
	return (struct position){ run, low + (count && run->mappings[low].end <= address) };
}

static const struct mapping *mapping_at(struct position at)
{
	return at.index < at.run->count ? &at.run->mappings[at.index] : NULL;
}

static uint64_t end_before(struct position at)
{
	return at.index ? at.run->mappings[at.index - 1].end : at.run->floor;
}

static void resize_runs(struct space *space, size_t count)
{
	if (space->runs == &space->only)
		space->runs = g_memdup2(&space->only, sizeof(space->only));
	space->runs = g_renew(struct run, space->runs, count);
	space->run_count = count;
}

static void split_run(struct space *space, size_t index)
{
	size_t after = space->run_count - index - 1, half = RUN_MAPPINGS_MAX / 2;
	struct run *run;

	resize_runs(space, space->run_count + 1);
	run = &space->runs[index];
	memmove(run + 2, run + 1, after * sizeof(*run));
	run[1] = (struct run){ run->mappings[half - 1].end,
			       g_memdup2(run->mappings + half, half * sizeof(struct mapping)),
			       half };
	run->mappings = g_renew(struct mapping, run->mappings, half);
	run->count = half;
}

/* Into a hole. A run's floor is an end, so no hole lies across it. */
static void insert(struct space *space, struct mapping mapping)
{
	struct position at = first_ending_after(space, mapping.start);
	struct run *run = at.run;

	run->mappings = g_renew(struct mapping, run->mappings, run->count + 1);
	memmove(run->mappings + at.index + 1, run->mappings + at.index,
		(run->count - at.index) * sizeof(mapping));
	run->mappings[at.index] = mapping;
	module_ref(mapping.module);
	space->count++;
	if (++run->count == RUN_MAPPINGS_MAX)
		split_run(space, run - space->runs);
}

/* The caller takes over the reference to its module. */
static struct mapping take(struct space *space, struct position at)
{
	struct run *run = at.run;
	struct mapping taken = run->mappings[at.index];
	size_t runs_after = space->runs + space->run_count - run - 1;

	space->count--;
	run->count--;
	memmove(run->mappings + at.index, run->mappings + at.index + 1,
		(run->count - at.index) * sizeof(taken));
	run->mappings = g_renew(struct mapping, run->mappings, run->count);
	if (runs_after)
		run[1].floor = end_before((struct position){ run, run->count });
	if (!run->count && space->count) {
		memmove(run, run + 1, runs_after * sizeof(*run));
		space->run_count--;
	}
	return taken;
}

static struct mapping part_of(const struct mapping *whole, uint64_t start, uint64_t end)
{
	return (struct mapping){ start, end, whole->offset + start - whole->start, whole->module };
}

void space_fill(struct space *space, const struct mapping *mapping)
{
	if (mapping->start >= mapping->end)
		return;
	module_ref(mapping->module); /* what it replaces may be the only holder */
	while (space_overlaps(space, mapping->start, mapping->end)) {
		struct mapping old = take(space, first_ending_after(space, mapping->start));

		if (old.start < mapping->start)
			insert(space, part_of(&old, old.start, mapping->start));
		if (old.end > mapping->end)
			insert(space, part_of(&old, mapping->end, old.end));
		module_unref(old.module);
	}
	insert(space, *mapping);
	module_unref(mapping->module);
}

static struct space *copy_of(const struct space *space)
{
	struct space *copy = space_new(space->beneath);

	if (space->run_count > 1)
		resize_runs(copy, space->run_count);
	for (size_t i = 0; i < space->run_count; i++) {
		struct run *run = &copy->runs[i];

		*run = space->runs[i];
		run->mappings = g_memdup2(run->mappings, run->count * sizeof(struct mapping));
	}
	copy->count = space->count;
	for_each_mapping(mapping, copy)
		module_ref(mapping->module);
	return copy;
}

void space_map(struct space **space, const struct mapping *mapping)
{
	struct space *shared = *space;

	if (shared->references > 1) {
		*space = copy_of(shared);
		space_unref(shared);
	}
	space_fill(*space, mapping);
}

bool space_find_or_hole(const struct space *space, uint64_t address, struct mapping *found)
{
	uint64_t low = 0, high = UINT64_MAX;

	for (; space; space = space->beneath) {
		struct position at = first_ending_after(space, address);
		const struct mapping *next = mapping_at(at);

		if (next && next->start <= address) {
			*found = part_of(next, MAX(next->start, low), MIN(next->end, high));
			return true;
		}
		low = MAX(low, end_before(at));
		if (next)
			high = MIN(high, next->start);
	}
	*found = (struct mapping){ .start = low, .end = high };
	return false;
}

bool space_find(const struct space *space, uint64_t address, struct mapping *found)
{
	struct mapping mapping;

	if (!space_find_or_hole(space, address, &mapping))
		return false;
	*found = mapping;
	return true;
}

size_t space_count(const struct space *space)
{
	return space->count;
}

const struct mapping *space_find_module(const struct space *space, const struct module *module)
{
	for (; space; space = space->beneath)
		for_each_mapping(mapping, space)
			if (mapping->module == module)
				return mapping;
	return NULL;
}

const struct mapping *space_find_named(const struct space *space, const char *name)
{
	for (; space; space = space->beneath)
		for_each_mapping(mapping, space)
			if (!strcmp(mapping->module->name, name))
				return mapping;
	return NULL;
}

bool space_address_of(const struct space *space, struct frame frame, uint64_t *address)
{
	bool found = false;

	for (; space; space = space->beneath) {
		for_each_mapping(mapping, space) {
			uint64_t here = frame.offset - mapping->offset + mapping->start;

			if (mapping->module != frame.module || !mapping_holds(mapping, here))
				continue;
			if (found && *address != here)
				return false;
			*address = here;
			found = true;
		}
	}
	return found;
}

bool space_overlaps(const struct space *space, uint64_t start, uint64_t end)
{
	const struct mapping *next = mapping_at(first_ending_after(space, start));

	return next && next->start < end;
}
