/*
 * The executable mappings of a process at one moment. A forked child or a parked sample shares it,
 * and it is copied when one holder changes it. Collector thread.
 *
 * A process that is older than ktop has mappings that no MMAP2 record reported. They go into a
 * `base` address space under the main one, which can be filled in later for all who share it.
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

/* Replaces the mappings that it overlaps. Other holders of *space do not see the change. */
void address_space_map(struct address_space **space, const struct mapping *mapping);

/* Like address_space_map(), but all holders see the change. */
void address_space_fill(struct address_space *space, const struct mapping *mapping);

/* Finds the mapping at an address. One from the base is clipped where newer mappings cover it. */
bool address_space_find(const struct address_space *space, uint64_t address, struct mapping *found);

/* Like address_space_find(), but on failure `found` is the hole around the address. */
bool address_space_find_or_hole(const struct address_space *space, uint64_t address,
				struct mapping *found);

/* The number of mappings, without those of the base. */
size_t address_space_count(const struct address_space *space);

const struct mapping *address_space_find_module(const struct address_space *space,
						const struct module *module);
const struct mapping *address_space_find_named(const struct address_space *space, const char *name);

/* Finds the first mapping that `matches`, among those of the base too. */
typedef bool mapping_test(const struct mapping *mapping, void *context);
const struct mapping *address_space_search(const struct address_space *space, mapping_test *matches,
					   void *context);

/* Turns a frame back into an address. False unless its bytes are mapped exactly once. */
bool address_space_address_of(const struct address_space *space, struct frame frame,
			      uint64_t *address);

/* Ignores the base. */
bool address_space_overlaps(const struct address_space *space, uint64_t start, uint64_t end);

static inline bool mapping_holds(const struct mapping *mapping, uint64_t address)
{
	return address - mapping->start < mapping->end - mapping->start;
}

static inline struct frame mapping_frame(const struct mapping *mapping, uint64_t address)
{
	return (struct frame){ mapping->module, address - mapping->start + mapping->offset };
}
