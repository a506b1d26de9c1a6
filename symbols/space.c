#include "symbols/space.h"

#include <glib.h>

struct space {
	unsigned int references;
	GArray *mappings; /* sorted, without overlaps */
	struct space *beneath;
};

static struct mapping *mapping_at(const struct space *space, size_t index)
{
	return &g_array_index(space->mappings, struct mapping, index);
}

static void mapping_clear(void *mapping)
{
	module_unref(((struct mapping *)mapping)->module);
}

struct space *space_new(struct space *beneath)
{
	struct space *space = g_new(struct space, 1);

	space->references = 1;
	space->mappings = g_array_new(false, false, sizeof(struct mapping));
	space->beneath = beneath ? space_ref(beneath) : NULL;
	g_array_set_clear_func(space->mappings, mapping_clear);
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
	g_array_unref(space->mappings);
	g_free(space);
}

/* Without branches on the address, which no predictor could learn. */
static size_t first_ending_after(const struct space *space, uint64_t address)
{
	size_t low = 0, count = space->mappings->len;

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
	struct mapping parts[3];

	if (mapping->start >= mapping->end)
		return;
	while (last < space->mappings->len && mapping_at(space, last)->start < mapping->end)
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
	if (first < last)
		g_array_remove_range(space->mappings, first, last - first);
	g_array_insert_vals(space->mappings, first, parts, count);
}

void space_map(struct space **space, const struct mapping *mapping)
{
	struct space *shared = *space;

	if (shared->references > 1) {
		*space = space_new(shared->beneath);
		g_array_append_vals((*space)->mappings, shared->mappings->data,
				    shared->mappings->len);
		for (size_t i = 0; i < shared->mappings->len; i++)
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
		const struct mapping *next =
			index < space->mappings->len ? mapping_at(space, index) : NULL;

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
	return space->mappings->len;
}

const struct mapping *space_find_module(const struct space *space, const struct module *module)
{
	for (; space; space = space->beneath)
		for (size_t i = 0; i < space->mappings->len; i++)
			if (mapping_at(space, i)->module == module)
				return mapping_at(space, i);
	return NULL;
}

const struct mapping *space_find_named(const struct space *space, const char *name)
{
	for (; space; space = space->beneath)
		for (size_t i = 0; i < space->mappings->len; i++)
			if (!strcmp(mapping_at(space, i)->module->name, name))
				return mapping_at(space, i);
	return NULL;
}

bool space_address_of(const struct space *space, struct frame frame, uint64_t *address)
{
	bool found = false;

	for (; space; space = space->beneath) {
		for (size_t i = 0; i < space->mappings->len; i++) {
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

	return index < space->mappings->len && mapping_at(space, index)->start < end;
}
