/*
 * What a language's walker is written with. It compiles both as BPF and as ordinary C, which tests
 * run on saved memory. A walker is a header with two functions and a row in languages.h:
 *
 *	WALK_INLINE enum walker_end LANG_walk_start(struct walk *walk);
 *	WALK_INLINE enum walker_end LANG_walk_step(struct walk *walk);
 *
 * The step is called for as long as the result is WALKER_CONTINUE, within the limits below.
 * It takes one frame, or one link of a list, and keeps its place in WALK_STATE(). So the verifier
 * checks it once, however deep the stack. BPF allows it 400 bytes of stack, loops only with a small
 * constant bound, no library calls, no signed division, and an index only right after its check.
 */
#pragma once

#include "symbols/runtime/walker/abi.h"

#define WALKER_MAX_STEPS 2048
#define WALKER_MAX_COST 4096 /* in reads */
#define WALK_FAULT_COST 16
#define WALK_STATE_SIZE 256
#define WALK_BUFFER_SIZE 512
#define WALK_WINDOWS 8 /* of that size each. The first is walk_load()'s. */
#define WALK_TEXT_BLOCK 64
#define WALK_SHORT_TEXT 192

/* The compiler's own macros tell only that the target is BPF. */
#if defined(__x86_64__) || defined(__TARGET_ARCH_x86_64)
#define WALK_X86_64
#endif

#define WALK_INLINE static inline __attribute__((always_inline, unused))

/* Lets BPF copy by words. With UBSan, clang 14 crashes if the builtin is given an array itself. */
WALK_INLINE void *walk_aligned(const void *address)
{
	return __builtin_assume_aligned(address, 8);
}

/* The thread that was sampled. */
struct walk_thread {
	uint32_t pid, tid; /* in ktop's namespace, which need not be the target's */
	uint64_t pointer;  /* to its thread-local storage: the base of fs, or TPIDR_EL0 */
	uint64_t ip, sp;   /* these and the registers are 0 if it was in the kernel */
	uint64_t regs[32]; /* by DWARF's numbers */
};

struct walk {
	struct walk_thread thread;
	struct walker_process process;

	struct process_memory *memory; /* only for ordinary C */

	/* What the thread's last walk left here, or 0. It may be outdated, so check it. */
	uint64_t hint;

	uint64_t state[WALK_STATE_SIZE / 8]; /* starts as zeroes */
	uint8_t buffer[WALK_WINDOWS * WALK_BUFFER_SIZE] __attribute__((aligned(8)));
	uint64_t window_end[WALK_WINDOWS]; /* in the target, or 0 */
	uint64_t loaded;		   /* where in the buffer the last structure is */
	uint32_t depth;			   /* frames so far, without the markers */
	uint32_t cost;			   /* of the reads so far */

	struct walker_frame frame;	/* the one being made, which starts as zeroes */
	char text[WALKER_MAX_TEXT + 8]; /* and its text */

	uint32_t padding;
	uint32_t mark; /* in the ring, tells the record from a sample, and aligns it */
	struct walker_record record;
	uint8_t frames[WALKER_MAX_RECORD - sizeof(struct walker_record)];
	uint8_t slack[sizeof(struct walker_frame) + WALKER_MAX_TEXT]; /* for the verifier */
};

#define WALK_CAST(array, type)                                            \
	({                                                                \
		_Static_assert(sizeof(type) <= sizeof(array), "too big"); \
		(type *)(void *)(array);                                  \
	})

/* The language's own structures. */
#define WALK_LAYOUT(walk, type) WALK_CAST((walk)->process.layout, const type)
#define WALK_STATE(walk, type) WALK_CAST((walk)->state, type)

/* Keeps the compiler from checking one copy of a value and using another. */
#define WALK_OPAQUE(value) __asm__ volatile("" : "+r"(value))

/*
 * A walk runs with interrupts off, and its target chooses how long the lists are. So reads are
 * counted, and one that faults counts for more. `result` is negative for that.
 */
WALK_INLINE long walk_charge(struct walk *walk, long result)
{
	walk->cost += 1 + (result >> 63 & (WALK_FAULT_COST - 1));
	return result;
}

WALK_INLINE bool walk_is_spent(const struct walk *walk)
{
	return walk->cost >= WALKER_MAX_COST;
}

#ifdef __bpf__
#include <linux/types.h>

#include <bpf/bpf_helpers.h>

WALK_INLINE bool walk_read(struct walk *walk, void *to, uint64_t size, uint64_t address)
{
	return !walk_charge(walk, bpf_probe_read_user(to, size, (const void *)address));
}

WALK_INLINE void walk_copy(void *to, const void *from, uint64_t size)
{
	bpf_probe_read_kernel(to, size, from);
}
#else
#include "symbols/runtime/process_memory.h"

/* Reads the target's memory. If that fails, `to` is zeroes. In BPF, a read costs about 40 ns. */
WALK_INLINE bool walk_read(struct walk *walk, void *to, uint64_t size, uint64_t address)
{
	bool is_there = !size || process_memory_read(walk->memory, address, to, size);

	if (!is_there)
		__builtin_memset(to, 0, size);
	return !walk_charge(walk, is_there ? 0 : -1);
}

WALK_INLINE void walk_copy(void *to, const void *from, uint64_t size)
{
	__builtin_memcpy(to, from, size);
}
#endif

/* These give 0 for memory that cannot be read. */
WALK_INLINE uint64_t walk_u64(struct walk *walk, uint64_t address)
{
	uint64_t value;

	walk_read(walk, &value, sizeof(value), address);
	return value;
}

WALK_INLINE uint32_t walk_u32(struct walk *walk, uint64_t address)
{
	uint32_t value;

	walk_read(walk, &value, sizeof(value), address);
	return value;
}

WALK_INLINE uint8_t walk_u8(struct walk *walk, uint64_t address)
{
	uint8_t value;

	walk_read(walk, &value, sizeof(value), address);
	return value;
}

/* Reads a structure in one go, in place of the last, for walk_field_*() to pick from. */
WALK_INLINE bool walk_load(struct walk *walk, uint64_t address, uint64_t size)
{
	WALK_OPAQUE(size);

	bool is_there = size <= WALK_BUFFER_SIZE && walk_read(walk, walk->buffer, size, address);

	walk->loaded = 0;
	return is_there;
}

/*
 * The same for a structure that often lies near the last of its kind, on a stack or in an arena.
 * A read costs more than its bytes, so this takes the neighbours too, from the structure's own
 * pages. Each kind has a window, from 1 on, which lasts only for this walk.
 */
WALK_INLINE bool walk_load_near(struct walk *walk, unsigned int window, uint64_t address,
				uint64_t size)
{
	uint64_t first = (uint64_t)window * WALK_BUFFER_SIZE, end = walk->window_end[window];
	bool is_there = true;

	if (!end || end - address > WALK_BUFFER_SIZE || end - address < size) {
		end = (address | (WALK_BUFFER_SIZE - 1)) + 1;
		if (end - address < size)
			end = (address + size + 7) & ~7ul;
		is_there = walk_read(walk, walk->buffer + first, WALK_BUFFER_SIZE,
				     end - WALK_BUFFER_SIZE);
		walk->window_end[window] = is_there ? end : 0;
	}
	walk->loaded = first + WALK_BUFFER_SIZE - (end - address);
	return is_there;
}

/* The offset is a multiple of the field's size. The mask bounds it without a branch. */
#define WALK_DEFINE_FIELD(name, type)                                                     \
	WALK_INLINE type name(const struct walk *walk, uint64_t offset)                   \
	{                                                                                 \
		typedef typeof(type) __attribute__((may_alias)) field;                    \
                                                                                          \
		offset = (walk->loaded + offset) & (sizeof(walk->buffer) - sizeof(type)); \
		return *(const field *)&walk->buffer[offset];                             \
	}

WALK_DEFINE_FIELD(walk_field_u64, uint64_t)
WALK_DEFINE_FIELD(walk_field_u32, uint32_t)
WALK_DEFINE_FIELD(walk_field_u16, uint16_t)
WALK_DEFINE_FIELD(walk_field_u8, uint8_t)

/* Mixes a value into an identity. */
WALK_INLINE uint64_t walk_mix(uint64_t hash, uint64_t value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 32;
}

/* Adds bytes of the target to the text of walk->frame. Adds none unless all fit and can be read. */
WALK_INLINE bool walk_add_text(struct walk *walk, uint64_t address, uint64_t size)
{
	uint64_t used = walk->frame.text_size;

	WALK_OPAQUE(used);
	WALK_OPAQUE(size);
	if (used > WALKER_MAX_TEXT || size > WALKER_MAX_TEXT || used + size > WALKER_MAX_TEXT ||
	    !walk_read(walk, walk->text + used, size, address))
		return false;
	walk->frame.text_size = used + size;
	return true;
}

/* Whether all the frames that were asked for are there. Asking saves reading one more. */
WALK_INLINE bool walk_is_full(const struct walk *walk)
{
	return walk->depth >= walk->process.max_frames;
}

/* Appends walk->frame to the record and clears it. Returns WALKER_CONTINUE or WALKER_CUT. */
WALK_INLINE enum walker_end walk_emit(struct walk *walk)
{
	uint64_t used = walk->record.size, text_size = walk->frame.text_size;
	uint64_t size = walker_frame_size(&walk->frame);
	bool counts = !(walk->frame.flags & WALKER_FRAME_MARKER);

	WALK_OPAQUE(used);
	WALK_OPAQUE(text_size);
	if ((counts && walk_is_full(walk)) || used > sizeof(walk->frames) ||
	    text_size > WALKER_MAX_TEXT || used + size > sizeof(walk->frames))
		return WALKER_CUT;

	struct walker_frame *frame = walk_aligned(walk->frames + (used & ~7ul));

	*frame = walk->frame;
	/* Most text is short, and in BPF a copy of a fixed size needs no call. */
	if (text_size > WALK_SHORT_TEXT)
		walk_copy(frame + 1, walk->text, text_size);
	else
		for (size_t at = 0; at < WALK_SHORT_TEXT && at < text_size; at += WALK_TEXT_BLOCK)
			__builtin_memcpy(walk_aligned((char *)(frame + 1) + at),
					 walk_aligned(walk->text + at), WALK_TEXT_BLOCK);
	walk->frame = (struct walker_frame){};
	walk->record.size = used + size;
	walk->record.count++;
	walk->depth += counts;
	return WALKER_CONTINUE;
}

/* The caller has filled in the thread, the process and the hint. */
WALK_INLINE void walk_reset(struct walk *walk)
{
	__builtin_memset(walk->state, 0, sizeof(walk->state));
	__builtin_memset(walk->window_end, 0, sizeof(walk->window_end));
	walk->loaded = walk->depth = walk->cost = 0;
	walk->frame = (struct walker_frame){};
	walk->record = (struct walker_record){
		.pid = walk->thread.pid,
		.tid = walk->thread.tid,
		.cookie = walk->process.cookie,
		.language = walk->process.language,
	};
}

/* `end` is the result of the last step that ran. */
WALK_INLINE void walk_finish(struct walk *walk, enum walker_end end)
{
	walk->record.end = end == WALKER_CONTINUE ? WALKER_CUT : end;
}
