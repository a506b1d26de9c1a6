#include "mmap_ring/perf_data/latest_time.h"

#include <unistd.h>

#include "mmap_ring/perf_data/off_cpu_samples.h"
#include "mmap_ring/perf_data/perf_data.h"
#include "mmap_ring/perf_data/record_stream.h"
#include "mmap_ring/perf_data/ring_files.h"

/* A few seconds' work. */
#define SCANNED_RECORDS_MAX (50 * 1000 * 1000)

struct time_scan {
	const struct header *header;
	uint64_t latest;
	unsigned int records_left;
};

static uint64_t note_time(void *context, const struct raw_record *raw)
{
	struct time_scan *scan = context;
	uint64_t time = recorded_event_time(header_event_of(scan->header, raw), raw);

	scan->records_left--;
	if (time >= OFF_CPU_SUMS_TIME ||
	    (scan->latest && time > scan->latest + PERF_DATA_SILENCE_MAX))
		scan->records_left = 0;
	else
		scan->latest = MAX(scan->latest, time);
	return time;
}

static void scan_file(struct time_scan *scan, int fd, off_t start)
{
	off_t resume = lseek(fd, 0, SEEK_CUR);
	struct chunk_pool pool = {};
	struct raw_record raw;
	struct stream stream;

	if (resume < 0 || lseek(fd, start, SEEK_SET) < 0)
		return;
	stream_init(&stream, fd, scan->header->data_size, &pool);
	while (scan->records_left && stream_next(&stream, &raw) == STREAM_RECORD)
		if (raw.header.type < PERF_USER_ATTR)
			note_time(scan, &raw);
		else
			scan->records_left--;
	stream_clear(&stream);
	chunk_pool_clear(&pool);
	lseek(fd, resume, SEEK_SET);
}

static void scan_ring_files(struct time_scan *scan, const char *path)
{
	struct ring_files *files = ring_files_open(path, NULL);
	uint64_t complete;

	while (files && scan->records_left && ring_files_read(files, note_time, scan, &complete))
		;
	g_clear_pointer(&files, ring_files_close);
}

uint64_t latest_time_find(const struct header *header, const char *path, int fd, off_t start)
{
	struct time_scan scan = { header, 0, SCANNED_RECORDS_MAX };

	if (!header->events->len)
		return 0;
	if (header->has_ring_files)
		scan_ring_files(&scan, path);
	else
		scan_file(&scan, fd, start);
	return scan.latest;
}
