#include "mmap_ring/perf_data/record_stream.h"

#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define TRACING_DATA_MAX (64 << 20)

void stream_init(struct stream *stream, int fd, uint64_t size, struct chunk_pool *pool)
{
	*stream = (struct stream){
		.fd = fd,
		.may_wait = lseek(fd, 0, SEEK_CUR) < 0,
		.left = size,
		.plain.pool = pool,
		.unpacked.pool = pool,
	};
}

void stream_clear(struct stream *stream)
{
	g_clear_pointer(&stream->tracing_data, g_byte_array_unref);
	ZSTD_freeDStream(stream->zstd);
	splitter_clear(&stream->unpacked);
	splitter_clear(&stream->plain);
}

void stream_set_progress(struct stream *stream, struct progress *progress)
{
	off_t at = lseek(stream->fd, 0, SEEK_CUR);
	struct stat status;

	stream->progress = progress;
	if (at >= 0 && !fstat(stream->fd, &status) && status.st_size > at)
		progress->total += MIN(stream->left, (uint64_t)(status.st_size - at));
}

void stream_report_end(const char *name, enum stream_state state)
{
	if (state != STREAM_ENDED)
		g_message("%s is %s; showing the records before that", name,
			  state == STREAM_DAMAGED ? "damaged" : "cut off");
}

static enum stream_state read_more(struct stream *stream)
{
	struct pollfd input = { stream->fd, POLLIN, 0 };
	size_t size;
	uint8_t *room = splitter_room(&stream->plain, &size);
	ssize_t got;

	if (stream->may_wait && poll(&input, 1, 0) <= 0)
		return STREAM_WAITING;
	got = read(stream->fd, room, MIN(size, stream->left));
	if (got < 0)
		return STREAM_DAMAGED;
	if (!got) {
		bool whole = !stream->left || stream->left == UINT64_MAX;

		return whole && splitter_is_empty(&stream->plain) &&
				       splitter_is_empty(&stream->unpacked)
			       ? STREAM_ENDED
			       : STREAM_CUT;
	}
	stream->plain.filled += got;
	if (stream->progress)
		stream->progress->done += got;
	if (stream->left != UINT64_MAX)
		stream->left -= got;
	return STREAM_RECORD;
}

/* All compressed records together are one zstd stream, and a record may span two of them. */
static bool unpack_more(struct stream *stream)
{
	ZSTD_outBuffer room = {};

	room.dst = splitter_room(&stream->unpacked, &room.size);
	if (ZSTD_isError(ZSTD_decompressStream(stream->zstd, &room, &stream->packed)))
		return false;
	stream->unpacked.filled += room.pos;
	stream->unpacking = stream->packed.pos < stream->packed.size || room.pos == room.size;
	return true;
}

/* A number at the start of a record's body; 0 if the record is too short. */
static uint64_t first_field(const struct raw_record *record, size_t size)
{
	uint64_t value = 0;

	if (record->header.size >= sizeof(record->header) + size)
		memcpy(&value, record->bytes + sizeof(record->header), size);
	return value;
}

static void begin_unpacking(struct stream *stream, const struct raw_record *record)
{
	size_t start = sizeof(record->header), size = record->header.size - start;

	if (record->header.type == PERF_USER_COMPRESSED_2) {
		start += MIN(size, sizeof(uint64_t));
		size = MIN(record->header.size - start, first_field(record, sizeof(uint64_t)));
	}
	if (!stream->zstd)
		stream->zstd = ZSTD_createDStream();
	stream->packed = (ZSTD_inBuffer){ record->bytes + start, size, 0 };
	stream->unpacking = true;
}

/* Returns whether the record is one for the caller. */
static bool take_plain(struct stream *stream, const struct raw_record *record)
{
	stream->plain.skipped = NULL;
	switch (record->header.type) {
	case PERF_USER_COMPRESSED:
	case PERF_USER_COMPRESSED_2:
		begin_unpacking(stream, record);
		return false;
	/* These two are followed by data that their size does not count. */
	case PERF_USER_TRACING_DATA:
		stream->plain.skip = first_field(record, sizeof(uint32_t));
		if (stream->plain.skip > TRACING_DATA_MAX)
			stream->refusal = "its tracing data is over 64 MB";
		else if (!stream->tracing_data)
			stream->plain.skipped = stream->tracing_data = g_byte_array_new();
		return false;
	case PERF_USER_AUXTRACE:
		stream->has_aux_trace = true;
		stream->plain.skip = first_field(record, sizeof(uint64_t));
		return false;
	default:
		return true;
	}
}

enum stream_state stream_next(struct stream *stream, struct raw_record *record)
{
	enum stream_state state = STREAM_RECORD;

	while (state == STREAM_RECORD && !splitter_next(&stream->unpacked, record)) {
		if (stream->unpacked.damaged)
			state = STREAM_DAMAGED;
		else if (stream->unpacking)
			state = unpack_more(stream) ? STREAM_RECORD : STREAM_DAMAGED;
		else if (!splitter_next(&stream->plain, record))
			state = stream->plain.damaged ? STREAM_DAMAGED : read_more(stream);
		else if (take_plain(stream, record))
			break;
	}
	return state;
}
