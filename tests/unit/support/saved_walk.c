#include "tests/unit/support/saved_walk.h"

#include <string.h>

#include "symbols/runtime/walker/run.h"

struct piece {
	uint64_t address, size;
	uint8_t bytes[];
};

struct saved_memory {
	GPtrArray *pieces;
	struct process_memory *reader;
};

static bool read_piece(void *context, uint64_t address, void *to, size_t size)
{
	const struct saved_memory *memory = context;

	for (unsigned int i = 0; i < memory->pieces->len; i++) {
		const struct piece *piece = memory->pieces->pdata[i];
		uint64_t offset = address - piece->address;

		if (offset <= piece->size && size <= piece->size - offset) {
			memcpy(to, piece->bytes + offset, size);
			return true;
		}
	}
	return false;
}

struct saved_memory *saved_memory_new(void)
{
	struct saved_memory *memory = g_new(struct saved_memory, 1);

	memory->pieces = g_ptr_array_new_with_free_func(g_free);
	memory->reader = process_memory_new(read_piece, memory);
	return memory;
}

void saved_memory_free(struct saved_memory *memory)
{
	process_memory_close(memory->reader);
	g_ptr_array_unref(memory->pieces);
	g_free(memory);
}

void *saved_memory_add(struct saved_memory *memory, uint64_t address, const void *bytes,
		       size_t size)
{
	struct piece *piece = g_malloc0(sizeof(*piece) + size);

	piece->address = address;
	piece->size = size;
	if (bytes)
		memcpy(piece->bytes, bytes, size);
	g_ptr_array_add(memory->pieces, piece);
	return piece->bytes;
}

struct process_memory *saved_memory_reader(const struct saved_memory *memory)
{
	return memory->reader;
}

void saved_walk_check(const struct walker_record *record, uint32_t max_frames)
{
	uint32_t count = 0, depth = 0, size = 0;

	for (const struct walker_frame *frame = NULL;
	     (frame = walker_record_next(record, frame));) {
		g_assert(frame->text_size <= WALKER_MAX_TEXT);
		count++;
		depth += !(frame->flags & WALKER_FRAME_MARKER);
		size += walker_frame_size(frame);
	}
	g_assert(count == record->count && size == record->size && depth <= max_frames);
	g_assert(record->end > WALKER_CONTINUE && record->end <= WALKER_BROKEN);
}

struct walker_record *saved_walk_run(struct process_memory *memory,
				     const struct walker_process *process,
				     const struct walk_thread *thread, uint64_t *hint)
{
	g_autofree struct walk *walk = g_new(struct walk, 1);
	struct walker_record *record;

	/* In the kernel, it holds what the last walk left. */
	memset(walk, 0xa5, sizeof(*walk));
	walk->memory = memory;
	walk->process = *process;
	walk->thread = *thread;
	walk->hint = hint ? *hint : 0;
	record = walker_run(walk);
	if (hint && walk->hint)
		*hint = walk->hint;
	return record;
}
