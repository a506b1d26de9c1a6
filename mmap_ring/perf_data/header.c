#include "mmap_ring/perf_data/header.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "config/base/errors.h"
#include "config/settings.h"
#include "mmap_ring/perf_data/off_cpu_samples.h"
#include "mmap_ring/perf_data/record_stream.h"

#define MAGIC "\x17\x08\x44tracing"
#define ID_LINE "\nID: "

/* The largest in a kernel is about 20 KB. */
#define FORMAT_SIZE_MAX (1 << 20)

static void skip_named_file(struct cursor *data)
{
	cursor_string(data);
	cursor_take(data, cursor_unsigned(data, sizeof(uint64_t)));
}

static void take_system(GHashTable *by_id, struct cursor *data)
{
	for (uint32_t left = cursor_unsigned(data, sizeof(left)); left && !data->failed; left--) {
		uint64_t size = cursor_unsigned(data, sizeof(size));
		const uint8_t *bytes = cursor_take(data, size);
		char *text = g_strndup((const char *)bytes, MIN(size, FORMAT_SIZE_MAX));
		const char *line = text && size <= FORMAT_SIZE_MAX ? strstr(text, ID_LINE) : NULL;
		uint16_t id = line ? strtoul(line + strlen(ID_LINE), NULL, 10) : 0;

		if (id && !g_hash_table_contains(by_id, GUINT_TO_POINTER(id)))
			g_hash_table_insert(by_id, GUINT_TO_POINTER(id), text);
		else
			g_free(text);
	}
}

void header_read_formats(struct header *header, struct cursor *data)
{
	const uint8_t *magic = cursor_take(data, strlen(MAGIC));

	if (!magic || memcmp(magic, MAGIC, strlen(MAGIC)))
		return;
	cursor_string(data);			 /* the version */
	cursor_take(data, 2 + sizeof(uint32_t)); /* byte order, and sizes of a long and a page */
	skip_named_file(data);			 /* header_page */
	skip_named_file(data);			 /* header_event */
	take_system(header->formats, data);	 /* ftrace's own, without a name */
	for (uint32_t left = cursor_unsigned(data, sizeof(left)); left && !data->failed; left--) {
		cursor_string(data);
		take_system(header->formats, data);
	}
}

#define SECTION_SIZE_MAX (256 << 20)
#define TOO_LARGE "a part of its header is over 256 MB"
#define DEFAULT_MAX_STACK 127
#define BUILD_ID_HAS_SIZE (1 << 15)
#define FEATURE_RING_FILES 24

struct section {
	uint64_t offset;
	uint64_t size;
};

struct opening {
	char magic[8];
	uint64_t size;
};

struct file_header {
	uint64_t attr_size;
	struct section attrs;
	struct section data;
	struct section unused;
	uint64_t features[4];
};

static void event_free(void *event)
{
	g_free(((struct recorded_event *)event)->common_name);
	g_free(((struct recorded_event *)event)->name);
	g_free(event);
}

static void add_event(struct header *header, const uint8_t *attr, size_t size, struct cursor ids)
{
	struct recorded_event *event;

	if (header->events->len == HEADER_EVENTS_MAX) {
		header->unsupported = "it has more than " G_STRINGIFY(HEADER_EVENTS_MAX) " events";
		return;
	}
	event = g_new0(struct recorded_event, 1);
	memcpy(&event->attr, attr, MIN(size, sizeof(event->attr)));
	event->layout = decode_layout(&event->attr, DEFAULT_MAX_STACK);
	g_ptr_array_add(header->events, event);
	/* The mappings that perf copies from /proc name no event, and so count as the first's. */
	((struct recorded_event *)header->events->pdata[0])->layout.build_ids |=
		event->layout.build_ids;
	while (ids.size - ids.at >= sizeof(uint64_t))
		g_hash_table_insert(header->events_by_id,
				    GSIZE_TO_POINTER(cursor_unsigned(&ids, sizeof(uint64_t))),
				    event);
}

static void take_string(struct cursor *cursor, char **string)
{
	uint64_t size = cursor_unsigned(cursor, sizeof(uint32_t));
	const uint8_t *bytes = cursor_take(cursor, size);

	g_free(*string);
	*string = g_strndup((const char *)bytes, size);
}

static void take_build_id(struct header *header, struct cursor record)
{
	struct perf_event_header top = {};
	struct recorded_id id, *known;
	const uint8_t *field;
	const char *path;

	cursor_take(&record, sizeof(top) + sizeof(int32_t));
	field = cursor_take(&record, HEADER_BUILD_ID_MAX + sizeof(uint32_t));
	path = cursor_string(&record);
	if (record.failed)
		return;
	memcpy(&top, record.bytes, sizeof(top));
	if ((top.misc & PERF_RECORD_MISC_CPUMODE_MASK) > PERF_RECORD_MISC_USER)
		return;
	memcpy(id.bytes, field, sizeof(id.bytes));
	id.size = top.misc & BUILD_ID_HAS_SIZE ? field[HEADER_BUILD_ID_MAX] : HEADER_BUILD_ID_MAX;
	id.size = MIN(id.size, HEADER_BUILD_ID_MAX);

	/* perf lists the core kernel under the path of its vmlinux, if it finds one. */
	if ((top.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL &&
	    path[0] != '[' && !strstr(strrchr(path, '/') ?: path, ".ko"))
		path = "[kernel.kallsyms]";
	known = g_hash_table_lookup(header->build_ids, path);
	if (!known)
		g_hash_table_insert(header->build_ids, g_strdup(path), g_memdup2(&id, sizeof(id)));
	else if (memcmp(known, &id, sizeof(id)))
		known->size = 0;
}

static void take_build_ids(struct header *header, struct cursor *cursor)
{
	while (cursor->size - cursor->at >= sizeof(struct perf_event_header)) {
		struct perf_event_header top;
		const uint8_t *record;

		memcpy(&top, cursor->bytes + cursor->at, sizeof(top));
		record = cursor_take(cursor, top.size);
		if (!record || !top.size)
			break;
		take_build_id(header, (struct cursor){ .bytes = record, .size = top.size });
	}
}

static void take_host(struct header *header, struct cursor *cursor)
{
	take_string(cursor, &header->host);
}

static void take_release(struct header *header, struct cursor *cursor)
{
	take_string(cursor, &header->release);
}

static void take_arch(struct header *header, struct cursor *cursor)
{
	take_string(cursor, &header->arch);
}

static void take_cpus(struct header *header, struct cursor *cursor)
{
	cursor_take(cursor, sizeof(uint32_t));
	header->cpus = cursor_unsigned(cursor, sizeof(uint32_t));
}

static void take_event_names(struct header *header, struct cursor *cursor)
{
	uint64_t count = cursor_unsigned(cursor, sizeof(uint32_t));
	uint64_t attr_size = cursor_unsigned(cursor, sizeof(uint32_t));

	for (size_t i = 0; i < MIN(count, header->events->len) && !cursor->failed; i++) {
		struct recorded_event *event = header->events->pdata[i];
		uint64_t ids;

		cursor_take(cursor, attr_size);
		ids = cursor_unsigned(cursor, sizeof(uint32_t));
		take_string(cursor, &event->name);
		cursor_take(cursor, ids * sizeof(uint64_t));
	}
}

/* The file was last written just after its last sample. */
static void take_sample_times(struct header *header, struct cursor *cursor)
{
	cursor_take(cursor, sizeof(uint64_t));
	if (!header->anchor_is_exact)
		header->anchor_time = cursor_unsigned(cursor, sizeof(uint64_t));
	if (header->anchor_time >= OFF_CPU_SUMS_TIME)
		header->anchor_time = 0;
	header->last_sample_unnoted = !header->anchor_time;
}

static void take_clocks(struct header *header, struct cursor *cursor)
{
	cursor_take(cursor, 2 * sizeof(uint32_t));
	header->anchor_wall_time = cursor_unsigned(cursor, sizeof(uint64_t));
	header->anchor_time = cursor_unsigned(cursor, sizeof(uint64_t));
	header->anchor_is_exact = true;
}

static const struct feature {
	void (*take)(struct header *header, struct cursor *cursor);
	const char *unsupported;
} features[] = {
	[1] = { .take = header_read_formats },
	[2] = { .take = take_build_ids },
	[3] = { .take = take_host },
	[4] = { .take = take_release },
	[6] = { .take = take_arch },
	[7] = { .take = take_cpus },
	[12] = { .take = take_event_names },
	[19] = { .unsupported = "it has the counts of perf stat, not samples" },
	[21] = { .take = take_sample_times },

	[29] = { .take = take_clocks },
};

/* The caller frees the bytes. They are missing if the file ends before them. */
static struct cursor read_section(struct header *header, int fd, struct section section)
{
	struct stat status;
	uint8_t *bytes = NULL;

	if (fstat(fd, &status) || section.size > (uint64_t)status.st_size)
		return (struct cursor){ .failed = true };
	if (section.size > SECTION_SIZE_MAX)
		header->unsupported = TOO_LARGE;
	else
		bytes = g_malloc(section.size);
	if (bytes && pread(fd, bytes, section.size, section.offset) == (ssize_t)section.size)
		return (struct cursor){ .bytes = bytes, .size = section.size };
	g_free(bytes);
	return (struct cursor){ .failed = true };
}

static void read_features(struct header *header, int fd, const struct file_header *file)
{
	uint64_t place = file->data.offset + file->data.size;

	for (size_t bit = 0; bit < G_N_ELEMENTS(features); bit++) {
		struct section section;
		struct cursor cursor;

		if (!(file->features[0] >> bit & 1))
			continue;
		header->unsupported = features[bit].unsupported ?: header->unsupported;
		if (features[bit].take && !header->unfinished &&
		    pread(fd, &section, sizeof(section), place) == sizeof(section)) {
			cursor = read_section(header, fd, section);
			if (!cursor.failed)
				features[bit].take(header, &cursor);
			g_free((void *)cursor.bytes);
		}
		place += sizeof(section);
	}
}

static void read_events(struct header *header, int fd, const struct file_header *file)
{
	struct cursor attrs = read_section(header, fd, file->attrs);
	uint64_t attr_size = file->attr_size - sizeof(struct section), ids_size = 0;
	const uint8_t *entry;

	while (file->attr_size > sizeof(struct section) && !header->unsupported &&
	       (entry = cursor_take(&attrs, file->attr_size))) {
		struct section section;
		struct cursor ids;

		memcpy(&section, entry + attr_size, sizeof(section));
		ids = read_section(header, fd, section);
		ids_size += ids.size;
		if (ids_size > SECTION_SIZE_MAX)
			header->unsupported = TOO_LARGE;
		add_event(header, entry, attr_size, ids);
		g_free((void *)ids.bytes);
	}
	g_free((void *)attrs.bytes);
}

static bool read_file_form(struct header *header, int fd, GError **error)
{
	struct file_header file;
	ssize_t got = pread(fd, &file, sizeof(file), sizeof(struct opening));

	if (got < 0 && errno == ESPIPE)
		return format_error(error, "this form of perf.data cannot come through a pipe; "
					   "give its path, or record with -o -");
	if (got != sizeof(file) || lseek(fd, file.data.offset, SEEK_SET) < 0)
		return format_error(error, "its header is cut off or damaged");
	header->has_ring_files = file.features[0] >> FEATURE_RING_FILES & 1;
	header->unfinished = !file.data.size;
	header->data_size = file.data.size ?: UINT64_MAX;
	read_events(header, fd, &file);
	read_features(header, fd, &file);
	return true;
}

static ssize_t read_fully(int fd, void *buffer, size_t size)
{
	size_t filled = 0;
	ssize_t got = 0;

	while (filled < size && (got = read(fd, (char *)buffer + filled, size - filled)) > 0)
		filled += got;
	return got < 0 ? got : (ssize_t)filled;
}

bool header_read(struct header *header, int fd, const uint8_t *magic, GError **error)
{
	struct opening opening = {};
	struct stat status = {};
	ssize_t got = read_fully(fd, &opening.size, sizeof(opening.size));

	if (got < 0)
		format_error(error, "%s", g_strerror(errno));
	fstat(fd, &status);
	*header = (struct header){
		.piped = opening.size == sizeof(opening),
		.data_size = UINT64_MAX,
		.events = g_ptr_array_new_with_free_func(event_free),
		.events_by_id = g_hash_table_new(NULL, NULL),
		.build_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
		.formats = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.anchor_wall_time = status.st_mtim.tv_sec * NSEC_PER_SEC + status.st_mtim.tv_nsec,
	};
	if (got < 0)
		return false;
	if (memcmp(magic, "PERFILE2", sizeof(opening.magic)))
		return format_error(error, "it is from a big-endian machine");
	return header->piped || read_file_form(header, fd, error);
}

void header_clear(struct header *header)
{
	g_hash_table_unref(header->formats);
	g_hash_table_unref(header->build_ids);
	g_hash_table_unref(header->events_by_id);
	g_ptr_array_unref(header->events);
	g_free(header->host);
	g_free(header->release);
	g_free(header->arch);
}

static void follow_attr(struct header *header, struct cursor body)
{
	struct cursor peek = body;
	uint64_t size = cursor_unsigned(&peek, sizeof(uint64_t)) >> 32;
	const uint8_t *attr = cursor_take(&body, size);

	if (attr)
		add_event(header, attr, size, body);
}

static void follow_feature(struct header *header, struct cursor body)
{
	uint64_t bit = cursor_unsigned(&body, sizeof(uint64_t));

	if (bit >= G_N_ELEMENTS(features))
		return;
	header->unsupported = features[bit].unsupported ?: header->unsupported;
	if (features[bit].take)
		features[bit].take(header, &body);
}

void header_follow(struct header *header, const struct raw_record *record)
{
	struct cursor whole = { .bytes = record->bytes, .size = record->header.size };
	struct cursor body = { whole.bytes, whole.size, sizeof(record->header), false };

	if (record->header.type == PERF_USER_ATTR)
		follow_attr(header, body);
	else if (record->header.type == PERF_USER_FEATURE)
		follow_feature(header, body);
	else if (record->header.type == PERF_USER_BUILD_ID)
		take_build_id(header, whole);
}

/* perf keeps the id at the same place for all events, so the first event's layout finds it. */
static uint64_t id_of(const struct raw_record *record, uint64_t type)
{
	const uint64_t before =
		PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
	const uint64_t after = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
	struct cursor cursor = { .bytes = record->bytes, .size = record->header.size };
	uint64_t between = type & PERF_SAMPLE_IDENTIFIER ? 0 : type;

	if (record->header.type == PERF_RECORD_SAMPLE)
		cursor.at = (1 + __builtin_popcountll(between & before)) * sizeof(uint64_t);
	else
		cursor.at = cursor.size -
			    (1 + __builtin_popcountll(between & after)) * sizeof(uint64_t);
	return cursor_unsigned(&cursor, sizeof(uint64_t));
}

struct recorded_event *header_event_of(const struct header *header, const struct raw_record *record)
{
	struct recorded_event *first = header->events->pdata[0], *event = NULL;
	uint64_t type = first->attr.sample_type;

	if (header->events->len > 1 && type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID))
		event = g_hash_table_lookup(header->events_by_id,
					    GSIZE_TO_POINTER(id_of(record, type)));
	return event ?: first;
}
