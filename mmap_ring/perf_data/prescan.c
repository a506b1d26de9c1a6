#include "mmap_ring/perf_data/prescan.h"

#include <unistd.h>

#include "mmap_ring/perf_data/off_cpu_samples.h"
#include "mmap_ring/perf_data/perf_data.h"
#include "mmap_ring/perf_data/record_stream.h"
#include "mmap_ring/perf_data/ring_files.h"

/* A few seconds' work. */
#define SCANNED_RECORDS_MAX (50 * 1000 * 1000)

struct scan {
	const struct header *header;
	unsigned int records_left;
	struct progress *progress;
	uint64_t latest;
	const struct recorded_event *goal;
};

static void scan_file(const struct prescan_input *input, ring_record_taker *take, struct scan *scan)
{
	off_t resume = lseek(input->fd, 0, SEEK_CUR);
	struct chunk_pool pool = {};
	struct raw_record raw;
	struct stream stream;

	if (resume < 0 || lseek(input->fd, input->start, SEEK_SET) < 0)
		return;
	stream_init(&stream, input->fd, scan->header->data_size, &pool);
	stream_set_progress(&stream, scan->progress);
	while (scan->records_left && stream_next(&stream, &raw) == STREAM_RECORD) {
		scan->records_left--;
		if (raw.header.type < PERF_USER_ATTR)
			take(scan, &raw);
	}
	stream_clear(&stream);
	chunk_pool_clear(&pool);
	lseek(input->fd, resume, SEEK_SET);
}

static void scan_ring_files(const char *path, ring_record_taker *take, struct scan *scan)
{
	struct ring_files *files = ring_files_open(path, NULL);
	uint64_t complete;

	if (files)
		ring_files_set_progress(files, scan->progress);
	while (files && scan->records_left) {
		scan->records_left--;
		if (!ring_files_read(files, take, scan, &complete))
			break;
	}
	g_clear_pointer(&files, ring_files_close);
}

/* `take` ends it by setting `records_left` to 0. */
static void scan_records(const struct prescan_input *input, ring_record_taker *take,
			 struct scan *scan)
{
	SCOPED_PROGRESS struct progress *progress = progress_begin(0, "scanning %s", input->path);

	scan->progress = progress;
	scan->header = input->header;
	scan->records_left = scan->header->events->len ? SCANNED_RECORDS_MAX : 0;
	if (scan->header->has_ring_files)
		scan_ring_files(input->path, take, scan);
	else
		scan_file(input, take, scan);
}

static uint64_t note_time(void *context, const struct raw_record *raw)
{
	struct scan *scan = context;
	uint64_t time = recorded_event_time(header_event_of(scan->header, raw), raw);

	if (time >= OFF_CPU_SUMS_TIME ||
	    (scan->latest && time > scan->latest + PERF_DATA_SILENCE_MAX))
		scan->records_left = 0;
	else
		scan->latest = MAX(scan->latest, time);
	return time;
}

uint64_t prescan_latest_time(const struct prescan_input *input)
{
	struct scan scan = {};

	scan_records(input, note_time, &scan);
	return scan.latest;
}

static uint64_t note_event(void *context, const struct raw_record *raw)
{
	struct scan *scan = context;
	struct recorded_event *event = header_event_of(scan->header, raw);

	if (raw->header.type == PERF_RECORD_SAMPLE && !event->has_samples) {
		event->has_samples = true;
		for (const struct recorded_event *part = scan->goal; part; part = part->counterpart)
			if (part == event)
				scan->records_left = 0;
	}
	return recorded_event_time(event, raw);
}

void prescan_sampled_events(const struct prescan_input *input, const struct recorded_event *goal)
{
	scan_records(input, note_event, &(struct scan){ .goal = goal });
}
