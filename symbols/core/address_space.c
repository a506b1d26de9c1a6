#include "symbols/core/address_space.h"

#include <glib.h>

/* Mappings are kept in chunks, so that a change moves only one chunk. Most programs need one. */
#define CHUNK_MAPPINGS_MAX 256

struct chunk {
	uint64_t floor; /* the end of the previous chunk, or 0 */
	struct mapping *mappings;
	size_t count; /* 0 only in an empty space */
};

struct address_space {
	unsigned int references;
	struct chunk *chunks; /* their mappings are sorted, without overlaps */
	size_t chunk_count;
	struct chunk only; /* `chunks` points here until it splits, which saves a cache miss */
	size_t count;
	struct address_space *base;
};

/* The position of a mapping, or the one just past the last. */
struct position {
	struct chunk *chunk;
	size_t index;
};

#define for_each_mapping(mapping, space)                                \
	for (const struct chunk *chunk = (space)->chunks;               \
	     chunk < (space)->chunks + (space)->chunk_count; chunk++)   \
		for (const struct mapping *(mapping) = chunk->mappings; \
		     chunk->count && (mapping) < chunk->mappings + chunk->count; (mapping)++)

struct address_space *address_space_new(struct address_space *base)
{
	struct address_space *space = g_new0(struct address_space, 1);

	space->references = 1;
	space->chunks = &space->only;
	space->chunk_count = 1;
	space->base = base ? address_space_ref(base) : NULL;
	return space;
}

static void hold(struct module *module)
{
	module_ref(module)->mappings++;
}

static void release(struct module *module)
{
	module->mappings--;
	module_unref(module);
}

struct address_space *address_space_ref(struct address_space *space)
{
	space->references++;
	return space;
}

void address_space_unref(struct address_space *space)
{
	if (!space || --space->references)
		return;
	address_space_unref(space->base);
	for_each_mapping(mapping, space)
		release(mapping->module);
	for (size_t i = 0; i < space->chunk_count; i++)
		g_free(space->chunks[i].mappings);
	if (space->chunks != &space->only)
		g_free(space->chunks);
	g_free(space);
}

/* A branchless binary search: no branch predictor could learn sampled addresses. */
static inline struct position first_ending_after(const struct address_space *space,
						 uint64_t address)
{
	struct chunk *chunk = space->chunks;
	size_t low = 0, count;

	for (count = space->chunk_count; count > 1; count -= count / 2)
		chunk += (chunk[count / 2].floor <= address) * (count / 2);
	for (count = chunk->count; count > 1; count -= count / 2)
		low += (chunk->mappings[low + count / 2 - 1].end <= address) * (count / 2);
	return (struct position){ chunk, low + (count && chunk->mappings[low].end <= address) };
}

static const struct mapping *mapping_at(struct position at)
{
	return at.index < at.chunk->count ? &at.chunk->mappings[at.index] : NULL;
}

static uint64_t end_before(struct position at)
{
	return at.index ? at.chunk->mappings[at.index - 1].end : at.chunk->floor;
}

static void resize_chunks(struct address_space *space, size_t count)
{
	if (space->chunks == &space->only)
		space->chunks = g_memdup2(&space->only, sizeof(space->only));
	space->chunks = g_renew(struct chunk, space->chunks, count);
	space->chunk_count = count;
}

static void split_chunk(struct address_space *space, size_t index)
{
	size_t after = space->chunk_count - index - 1, half = CHUNK_MAPPINGS_MAX / 2;
	struct chunk *chunk;

	resize_chunks(space, space->chunk_count + 1);
	chunk = &space->chunks[index];
	memmove(chunk + 2, chunk + 1, after * sizeof(*chunk));
	chunk[1] = (struct chunk){ chunk->mappings[half - 1].end,
				   g_memdup2(chunk->mappings + half, half * sizeof(struct mapping)),
				   half };
	chunk->mappings = g_renew(struct mapping, chunk->mappings, half);
	chunk->count = half;
}

/* The mapping must fit in a hole. A floor is a mapping's end, so no hole spans two chunks. */
static void insert(struct address_space *space, struct mapping mapping)
{
	struct position at = first_ending_after(space, mapping.start);
	struct chunk *chunk = at.chunk;

	chunk->mappings = g_renew(struct mapping, chunk->mappings, chunk->count + 1);
	memmove(chunk->mappings + at.index + 1, chunk->mappings + at.index,
		(chunk->count - at.index) * sizeof(mapping));
	chunk->mappings[at.index] = mapping;
	hold(mapping.module);
	space->count++;
	if (++chunk->count == CHUNK_MAPPINGS_MAX)
		split_chunk(space, chunk - space->chunks);
}

/* The caller takes over the reference to its module. */
static struct mapping take(struct address_space *space, struct position at)
{
	struct chunk *chunk = at.chunk;
	struct mapping taken = chunk->mappings[at.index];
	size_t chunks_after = space->chunks + space->chunk_count - chunk - 1;

	space->count--;
	chunk->count--;
	memmove(chunk->mappings + at.index, chunk->mappings + at.index + 1,
		(chunk->count - at.index) * sizeof(taken));
	chunk->mappings = g_renew(struct mapping, chunk->mappings, chunk->count);
	if (chunks_after)
		chunk[1].floor = end_before((struct position){ chunk, chunk->count });
	if (!chunk->count && space->count) {
		memmove(chunk, chunk + 1, chunks_after * sizeof(*chunk));
		space->chunk_count--;
	}
	return taken;
}

static struct mapping part_of(const struct mapping *whole, uint64_t start, uint64_t end)
{
	return (struct mapping){ start, end, whole->offset + start - whole->start, whole->module };
}

void address_space_fill(struct address_space *space, const struct mapping *mapping)
{
	if (mapping->start >= mapping->end)
		return;
	hold(mapping->module); /* the mapping it replaces may hold the only reference */
	while (address_space_overlaps(space, mapping->start, mapping->end)) {
		struct mapping old = take(space, first_ending_after(space, mapping->start));

		if (old.start < mapping->start)
			insert(space, part_of(&old, old.start, mapping->start));
		if (old.end > mapping->end)
			insert(space, part_of(&old, mapping->end, old.end));
		release(old.module);
	}
	insert(space, *mapping);
	release(mapping->module);
}

static struct address_space *copy_of(const struct address_space *space)
{
	struct address_space *copy = address_space_new(space->base);

	if (space->chunk_count > 1)
		resize_chunks(copy, space->chunk_count);
	for (size_t i = 0; i < space->chunk_count; i++) {
		struct chunk *chunk = &copy->chunks[i];

		*chunk = space->chunks[i];
		chunk->mappings = g_memdup2(chunk->mappings, chunk->count * sizeof(struct mapping));
	}
	copy->count = space->count;
	for_each_mapping(mapping, copy)
		hold(mapping->module);
	return copy;
}

void address_space_map(struct address_space **space, const struct mapping *mapping)
{
	struct address_space *shared = *space;

	if (shared->references > 1) {
		*space = copy_of(shared);
		address_space_unref(shared);
	}
	address_space_fill(*space, mapping);
}

/* `hole` may be NULL. */
static inline bool find(const struct address_space *space, uint64_t address, struct mapping *found,
			struct mapping *hole)
{
	uint64_t low = 0, high = UINT64_MAX;

	for (; space; space = space->base) {
		struct position at = first_ending_after(space, address);

		if (at.index < at.chunk->count) {
			const struct mapping *next = &at.chunk->mappings[at.index];

			if (next->start <= address) {
				*found = part_of(next, MAX(next->start, low), MIN(next->end, high));
				return true;
			}
			high = MIN(high, next->start);
		}
		low = MAX(low, end_before(at));
	}
	if (hole)
		*hole = (struct mapping){ .start = low, .end = high };
	return false;
}

bool address_space_find_or_hole(const struct address_space *space, uint64_t address,
				struct mapping *found)
{
	return find(space, address, found, found);
}

bool address_space_find(const struct address_space *space, uint64_t address, struct mapping *found)
{
	return find(space, address, found, NULL);
}

size_t address_space_count(const struct address_space *space)
{
	return space->count;
}

const struct mapping *address_space_find_module(const struct address_space *space,
						const struct module *module)
{
	for (; space; space = space->base)
		for_each_mapping(mapping, space)
			if (mapping->module == module)
				return mapping;
	return NULL;
}

const struct mapping *address_space_find_named(const struct address_space *space, const char *name)
{
	for (; space; space = space->base)
		for_each_mapping(mapping, space)
			if (!strcmp(mapping->module->name, name))
				return mapping;
	return NULL;
}

const struct mapping *address_space_search(const struct address_space *space, mapping_test *matches,
					   void *context)
{
	for (; space; space = space->base)
		for_each_mapping(mapping, space)
			if (matches(mapping, context))
				return mapping;
	return NULL;
}

bool address_space_address_of(const struct address_space *space, struct frame frame,
			      uint64_t *address)
{
	bool found = false;

	for (; space; space = space->base) {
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

bool address_space_overlaps(const struct address_space *space, uint64_t start, uint64_t end)
{
	const struct mapping *next = mapping_at(first_ending_after(space, start));

	return next && next->start < end;
}
