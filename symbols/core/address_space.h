/*
 * A space is the executable part of an address space at one moment. It is shared, by a forked
 * child or a sample that waits, and copied when one of its holders changes it. Collector thread.
 *
 * A process that is older than ktop has mappings that no record told of. They form a second space
 * beneath the first, which can be filled in later for all who share it.
 */
#pragma once

#include <stddef.h>

#include "symbols/core/module.h"

struct mapping {
	uint64_t start;
	uint64_t end;
	uint64_t offset; /* into the module, at `start` */
	struct module *module;
};

struct address_space;

struct address_space *address_space_new(struct address_space *base);
struct address_space *address_space_ref(struct address_space *space);
void address_space_unref(struct address_space *space);

/* Replaces what it overlaps. Other holders of *space do not see the change. */
void address_space_map(struct address_space **space, const struct mapping *mapping);

/* The same, for all holders. */
void address_space_fill(struct address_space *space, const struct mapping *mapping);

/* Gives the mapping at an address, less any part that the upper space covers. */
bool address_space_find(const struct address_space *space, uint64_t address, struct mapping *found);

/* The same; but if there is none, `found` is the hole around the address, without a module. */
bool address_space_find_or_hole(const struct address_space *space, uint64_t address,
				struct mapping *found);

/* Of the upper space alone. */
size_t address_space_count(const struct address_space *space);

const struct mapping *address_space_find_module(const struct address_space *space,
						const struct module *module);
const struct mapping *address_space_find_named(const struct address_space *space, const char *name);

/* The way back from a frame. False unless its bytes are mapped at exactly one address. */
bool address_space_address_of(const struct address_space *space, struct frame frame,
			      uint64_t *address);

/* Looks at the upper space alone. */
bool address_space_overlaps(const struct address_space *space, uint64_t start, uint64_t end);

static inline bool mapping_holds(const struct mapping *mapping, uint64_t address)
{
	return address - mapping->start < mapping->end - mapping->start;
}

static inline struct frame mapping_frame(const struct mapping *mapping, uint64_t address)
{
	return (struct frame){ mapping->module, address - mapping->start + mapping->offset };
}
