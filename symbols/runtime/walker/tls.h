/* Finds the sampled thread's copy of a binary's thread-local variables. See tls_block.h. */
#pragma once

#include "symbols/runtime/walker/walk.h"

struct tls_location {
	int32_t offset;	   /* from the thread pointer to the block, or to the DTV's address */
	uint32_t dtv_slot; /* in bytes, or 0 if the block is at that offset itself */
};

WALK_INLINE uint64_t walk_tls_block(struct walk *walk, const struct tls_location *tls)
{
	uint64_t address = walk->thread.pointer + tls->offset;

	return tls->dtv_slot ? walk_u64(walk, walk_u64(walk, address) + tls->dtv_slot) : address;
}
