/* A perf.data or its pipe form, as far as its records. This is much faster than a replay. */
#include <unistd.h>

#include "mmap_ring/arch.h"
#include "mmap_ring/recording.h"
#include "tests/fuzz/support/fuzz.h"

static void read_records(struct recording *recording)
{
	const struct recording_info *info = recording_describe(recording);
	struct record record;

	fuzz_touch_text(info->host);
	for (unsigned int i = 0; i < info->sampling.event_count; i++) {
		fuzz_touch_text(info->sampling.events[i].name);
		fuzz_touch_text(info->sampling.events[i].format);
	}
	while (recording_next(recording, &record) != RECORDING_ENDED) {
		g_assert(record.kind != RECORD_SAMPLE || record.event < info->sampling.event_count);
		fuzz_touch_record(&record, __builtin_popcountll(arch_register_mask()));
	}
}

void fuzz_one(const uint8_t *data, size_t size)
{
	const struct event_settings wanted = { .switches = size % 2, .memory = size % 5 == 4 };
	struct recording *recording;
	int fd;

	if (size < RECORDING_MAGIC_SIZE || !recording_has_magic(data))
		return;
	fd = fuzz_open(data, size);
	lseek(fd, RECORDING_MAGIC_SIZE, SEEK_SET);
	recording = recording_open("fuzz", fd, data, &wanted, NULL);
	if (!recording)
		return;
	read_records(recording);
	recording_close(recording);
}
