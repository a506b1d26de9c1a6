/*
 * The payload of a call that --latency has timed. Most calls keep only the bucket of their
 * duration, so that like calls share an entry. The slowest of a slice are also detailed. Any
 * thread.
 */
#pragma once

#include <string.h>

#include "live/store/sample_payload.h"

#define KEY_SYSCALL "syscall"

/* Each power of two has 32 buckets, so a bucket's middle is within 1.6% of all that it holds. */
#define BUCKET_BITS 5

/* It ends the payload, after the values that rows need and then the arguments. */
struct timed_call {
	uint64_t start;	   /* 0 unless it is detailed */
	uint64_t duration; /* likewise, and while it is under way */
	uint32_t bucket;
	uint16_t values_size;
	uint16_t arguments_size;
};

static inline struct timed_call timed_call_of(const struct payload *payload)
{
	struct timed_call call;

	memcpy(&call, payload->bytes + payload->size - sizeof(call), sizeof(call));
	return call;
}

static inline uint32_t bucket_of(uint64_t duration)
{
	unsigned int shift = 63 - __builtin_clzll(duration | 1U << BUCKET_BITS) - BUCKET_BITS;

	return (shift << BUCKET_BITS) + (duration >> shift);
}

/* The shortest duration that it holds. */
static inline uint64_t bucket_floor(uint32_t bucket)
{
	unsigned int shift = MAX(bucket >> BUCKET_BITS, 1) - 1;

	return (uint64_t)(bucket - (shift << BUCKET_BITS)) << shift;
}

static inline uint64_t bucket_middle(uint32_t bucket)
{
	return (bucket_floor(bucket) + bucket_floor(bucket + 1)) / 2;
}

/* How many calls a list of the slowest has. */
#define SLOWEST_CALLS 10
