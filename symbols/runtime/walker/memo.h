/*
 * Keeps a frame's text from one sample to the next, under a key that changes whenever the text
 * can. Each CPU has its own slots, so none is read while it is written. Ordinary C keeps nothing.
 */
#pragma once

#include "symbols/runtime/walker/walk.h"

#define WALK_MEMO_SLOTS 256
#define WALK_MEMO_LIFE_BITS 28 /* of nanoseconds */

struct walk_memo {
	uint64_t key, size;
	uint64_t text[WALK_SHORT_TEXT / 8];
};

#ifdef __bpf__
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, WALK_MEMO_SLOTS);
	__uint(key_size, sizeof(uint32_t));
	__uint(value_size, sizeof(struct walk_memo));
} ktop_memos SEC(".maps");

WALK_INLINE struct walk_memo *walk_memo_slot(uint64_t key)
{
	const uint32_t slot = key % WALK_MEMO_SLOTS;

	return bpf_map_lookup_elem(&ktop_memos, &slot);
}

/* What each key starts from. It has the time, as a later child may get this one's tid. */
WALK_INLINE uint64_t walk_memo_seed(const struct walk *walk)
{
	return walk_mix(walk_mix(walk_mix(0, walk->process.cookie), walk->thread.tid),
			bpf_ktime_get_ns() >> WALK_MEMO_LIFE_BITS);
}
#else
#define walk_memo_slot(key) NULL
#define walk_memo_seed(walk) 0
#endif

/* Gives walk->frame the text that was kept, if any. No text has the key 0. */
WALK_INLINE bool walk_recall_text(struct walk *walk, uint64_t key)
{
	const struct walk_memo *memo = walk_memo_slot(key);

	if (!key || !memo || memo->key != key)
		return false;
	__builtin_memcpy(walk_aligned(walk->text), memo->text, sizeof(memo->text));
	walk->frame.text_size = memo->size;
	return true;
}

WALK_INLINE void walk_remember_text(const struct walk *walk, uint64_t key)
{
	struct walk_memo *memo = walk_memo_slot(key);

	if (!key || !memo || !walk->frame.text_size || walk->frame.text_size > sizeof(memo->text))
		return;
	memo->key = key;
	memo->size = walk->frame.text_size;
	__builtin_memcpy(memo->text, walk_aligned(walk->text), sizeof(memo->text));
}
