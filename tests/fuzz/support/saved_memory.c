#include "tests/fuzz/support/saved_memory.h"

#define READS_MAX 20000

bool replay_read(void *context, G_GNUC_UNUSED uint64_t address, void *bytes, size_t size)
{
	struct replay *replay = context;
	struct cursor *answers = &replay->answers;
	uint16_t length;

	if (answers->size - answers->at < sizeof(length))
		answers->at = MIN(replay->repeat_from ?: SIZE_MAX, answers->size);
	if (answers->size - answers->at < sizeof(length) || ++replay->reads > READS_MAX)
		return false;
	memcpy(&length, answers->bytes + answers->at, sizeof(length));
	answers->at += sizeof(length);
	length = MIN(length, answers->size - answers->at);
	for (size_t done = 0; length && done < size; done += length)
		memcpy((char *)bytes + done, answers->bytes + answers->at,
		       MIN(length, size - done));
	answers->at += length;
	return length;
}

bool save_read(void *context, uint64_t address, void *bytes, size_t size)
{
	struct saving *saving = context;
	bool is_there = process_memory_read(saving->memory, address, bytes, size);
	uint16_t length = is_there ? MIN(size, UINT16_MAX) : 0;

	g_byte_array_append(saving->input, (void *)&length, sizeof(length));
	g_byte_array_append(saving->input, bytes, length);
	return is_there;
}
