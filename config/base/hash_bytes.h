/*
 * A quick hash of bytes, as a key for an index_map. An input can make keys collide, unless `hash`
 * begins as a secret. Any thread.
 */
#pragma once

#include <stdint.h>
#include <string.h>

static inline uint64_t hash_fold(uint64_t hash, uint64_t word)
{
	unsigned __int128 product = (unsigned __int128)(hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);

	return (uint64_t)(product >> 64) ^ (uint64_t)product;
}

static inline uint64_t hash_bytes(uint64_t hash, const void *start, size_t size)
{
	const uint8_t *bytes = start;
	uint64_t word = 0;

	hash = hash_fold(hash, size);
	if (size < sizeof(word)) {
		while (size--)
			word = word << 8 | bytes[size];
		return hash_fold(hash, word);
	}
	for (size_t at = 0; at + sizeof(word) < size; at += sizeof(word)) {
		memcpy(&word, bytes + at, sizeof(word));
		hash = hash_fold(hash, word);
	}
	memcpy(&word, bytes + size - sizeof(word), sizeof(word));
	return hash_fold(hash, word);
}
