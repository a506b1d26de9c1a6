/* A perf.data or its pipe form, as far as its records. This is much faster than a replay. */
#include <unistd.h>

#include "mmap_ring/perf_data/perf_data.h"
#include "mmap_ring/sys/arch.h"
#include "tests/fuzz/support/fuzz.h"

static void read_records(struct perf_data *recording)
{
	const struct perf_data_info *info = perf_data_describe(recording);
	struct record record;

	fuzz_touch_text(info->host);
	for (unsigned int i = 0; i < info->sampling.event_count; i++) {
		fuzz_touch_text(info->sampling.events[i].name);
		fuzz_touch_text(info->sampling.events[i].format);
	}
	while (perf_data_next(recording, &record) != PERF_DATA_ENDED) {
		g_assert(record.kind != RECORD_SAMPLE || record.event < info->sampling.event_count);
		fuzz_touch_record(&record, __builtin_popcountll(arch_register_mask()));
	}
}

void fuzz_one(const uint8_t *data, size_t size)
{
	const struct event_settings wanted = { .switches = size % 2, .memory = size % 5 == 4 };
	struct perf_data *recording;
	int fd;

	if (size < PERF_DATA_MAGIC_SIZE || !perf_data_has_magic(data))
		return;
	fd = fuzz_open(data, size);
	lseek(fd, PERF_DATA_MAGIC_SIZE, SEEK_SET);
	recording = perf_data_open("fuzz", fd, data, &wanted, NULL);
	if (!recording)
		return;
	read_records(recording);
	perf_data_close(recording);
}
