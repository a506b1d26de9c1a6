/*
 * The arm64 kernel unwinds itself by frame records, and so skips the caller of a function that has
 * none. The link register then holds that caller. In any other function it points into the function
 * itself, or equals the recorded caller, so function bounds tell the two cases apart.
 */
#pragma once

#include "symbols/core/image.h"
#include "symbols/core/module.h"

enum leaf_link {
	LEAF_LINK_OWN, /* the chain is whole */
	LEAF_LINK_CALLER,
	LEAF_LINK_UNKNOWN,
};

/* Worker threads. Publishes a symtab of kernel code, and its bounds where they are needed. */
void leaf_caller_publish_symtab(struct image *image, struct symtab *symtab);

/* The link register as an address in kernel code near `pc`, without its signature; or 0. */
uint64_t leaf_caller_address(uint64_t link, uint64_t pc);

/* Collector thread. Call it only if `link` differs from the caller in the callchain. */
enum leaf_link leaf_caller_check(struct frame leaf, struct frame link);
