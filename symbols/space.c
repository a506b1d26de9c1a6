#include "symbols/space.h"

#include <glib.h>

/* A new mapping, and what it leaves of its neighbours. */
#define PARTS_MAX 3

struct space {
	unsigned int references;
	struct mapping *mappings; /* sorted, without overlaps */
	size_t count;
	struct mapping *room; /* on both sides of them, as the kernel maps from the top down */
	size_t room_count;
	struct space *beneath;
};

static struct mapping *mapping_at(const struct space *space, size_t index)
{
	return &space->mappings[index];
}

static void make_room(struct space *space, const struct mapping *mappings, size_t count)
{
	size_t margin = count / 4 + PARTS_MAX;
	struct mapping *old = space->room;

	space->room_count = count + 2 * margin;
	space->room = g_new(struct mapping, space->room_count);
	space->mappings = space->room + margin;
	space->count = count;
	if (count)
		memcpy(space->mappings, mappings, count * sizeof(*mappings));
	g_free(old);
}

/* Leaves `count` places where those from `first` to `last` were, by moving the shorter side. */
static void resize_range(struct space *space, size_t first, size_t last, size_t count)
{
	ptrdiff_t growth = (ptrdiff_t)count - (ptrdiff_t)(last - first);
	size_t after = space->count - last, before = space->mappings - space->room;

	if (MIN(before, space->room_count - before - space->count) < PARTS_MAX)
		make_room(space, space->mappings, space->count);
	if (first < after)
		space->mappings = memmove(space->mappings - growth, space->mappings,
					  first * sizeof(struct mapping));
	else
		memmove(space->mappings + first + count, space->mappings + last,
			after * sizeof(struct mapping));
	space->count += growth;
}

struct space *space_new(struct space *beneath)
{
	struct space *space = g_new0(struct space, 1);

	space->references = 1;
	space->beneath = beneath ? space_ref(beneath) : NULL;
	make_room(space, NULL, 0);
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
	for (size_t i = 0; i < space->count; i++)
		module_unref(mapping_at(space, i)->module);
	g_free(space->room);
	g_free(space);
}

/* Without branches on the address, which no predictor could learn. */
static size_t first_ending_after(const struct space *space, uint64_t address)
{
	size_t low = 0, count = space->count;

	for (; count > 1; count -= count / 2)
		low += (mapping_at(space, low + count / 2 - 1)->end <= address) * (count / 2);
	return low + (count && mapping_at(space, low)->end <= address);
}

static struct mapping part_of(const struct mapping *whole, uint64_t start, uint64_t end)
{
	return (struct mapping){ start, end, whole->offset + start - whole->start, whole->module };
}

void space_fill(struct space *space, const struct mapping *mapping)
{
	size_t first = first_ending_after(space, mapping->start), last = first, count = 0;
	struct mapping parts[PARTS_MAX];

	if (mapping->start >= mapping->end)
		return;
	while (last < space->count && mapping_at(space, last)->start < mapping->end)
		last++;

	if (first < last && mapping_at(space, first)->start < mapping->start)
		parts[count++] = part_of(mapping_at(space, first), mapping_at(space, first)->start,
					 mapping->start);
	parts[count++] = part_of(mapping, mapping->start, mapping->end);
	if (first < last && mapping_at(space, last - 1)->end > mapping->end)
		parts[count++] = part_of(mapping_at(space, last - 1), mapping->end,
					 mapping_at(space, last - 1)->end);

	for (size_t i = 0; i < count; i++)
		module_ref(parts[i].module);
	for (size_t i = first; i < last; i++)
		module_unref(mapping_at(space, i)->module);
	resize_range(space, first, last, count);
	memcpy(mapping_at(space, first), parts, count * sizeof(*parts));
}

void space_map(struct space **space, const struct mapping *mapping)
{
	struct space *shared = *space;

	if (shared->references > 1) {
		*space = space_new(shared->beneath);
		make_room(*space, shared->mappings, shared->count);
		for (size_t i = 0; i < shared->count; i++)
			module_ref(mapping_at(shared, i)->module);
		space_unref(shared);
	}
	space_fill(*space, mapping);
}

bool space_find_or_hole(const struct space *space, uint64_t address, struct mapping *found)
{
	uint64_t low = 0, high = UINT64_MAX;

	for (; space; space = space->beneath) {
		size_t index = first_ending_after(space, address);
		const struct mapping *next = index < space->count ? mapping_at(space, index) : NULL;

		if (next && next->start <= address) {
			*found = part_of(next, MAX(next->start, low), MIN(next->end, high));
			return true;
		}
		if (index)
			low = MAX(low, mapping_at(space, index - 1)->end);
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
		for (size_t i = 0; i < space->count; i++)
			if (mapping_at(space, i)->module == module)
				return mapping_at(space, i);
	return NULL;
}

const struct mapping *space_find_named(const struct space *space, const char *name)
{
	for (; space; space = space->beneath)
		for (size_t i = 0; i < space->count; i++)
			if (!strcmp(mapping_at(space, i)->module->name, name))
				return mapping_at(space, i);
	return NULL;
}

bool space_address_of(const struct space *space, struct frame frame, uint64_t *address)
{
	bool found = false;

	for (; space; space = space->beneath) {
		for (size_t i = 0; i < space->count; i++) {
			const struct mapping *mapping = mapping_at(space, i);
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
	size_t index = first_ending_after(space, start);

	return index < space->count && mapping_at(space, index)->start < end;
}
