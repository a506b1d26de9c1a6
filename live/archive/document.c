#include "live/archive/document.h"

#include <errno.h>
#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>

#include "config/unreadable.h"
#include "symbols/names/naming.h"

#define STEP_BYTES (256 << 10)
#define GZIP_ONLY 16

static void event_clear(void *event)
{
	g_ptr_array_unref(((struct document_event *)event)->keys);
}

static struct document *document_new(void)
{
	struct document *document = g_atomic_rc_box_new0(struct document);

	*document = (struct document){
		.host = NAME_UNKNOWN,
		.events = g_array_new(false, false, sizeof(struct document_event)),
		.objects = g_array_new(false, false, sizeof(struct resolved_object)),
		.lines = g_array_new(false, false, sizeof(struct source_frame)),
		.frames = g_array_new(false, false, sizeof(struct document_frame)),
		.calls = g_array_new(false, false, sizeof(uint32_t)),
		.samples = g_array_new(false, false, sizeof(struct document_sample)),
		.stretches = g_array_new(false, true, sizeof(struct stretch_of_time)),
		.losses = g_array_new(false, false, sizeof(struct document_loss)),
		.texts = g_string_chunk_new(1 << 16),
		.label_sets = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
						    (GDestroyNotify)g_bytes_unref, NULL),
	};
	g_array_set_clear_func(document->events, event_clear);
	return document;
}

static void document_clear(void *data)
{
	struct document *document = data;
	GArray *arrays[] = { document->events,	  document->objects, document->lines,
			     document->frames,	  document->calls,   document->samples,
			     document->stretches, document->losses };

	for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
		g_array_unref(arrays[i]);
	g_hash_table_unref(document->label_sets);
	g_string_chunk_free(document->texts);
}

struct document *document_ref(struct document *document)
{
	return g_atomic_rc_box_acquire(document);
}

void document_unref(struct document *document)
{
	if (document)
		g_atomic_rc_box_release_full(document, document_clear);
}

const char *document_text(struct document *document, const char *bytes, size_t length)
{
	char *text = g_string_chunk_insert_len(document->texts, length ? bytes : "",
					       MIN(length, DOCUMENT_NAME_MAX));

	if (length > DOCUMENT_NAME_MAX)
		memset(text + DOCUMENT_NAME_MAX - 3, '.', 3);
	return text;
}

struct document_event *document_add_event(struct document *document, const char *name)
{
	struct document_event event = { .event.name = name, .keys = g_ptr_array_new() };

	g_array_append_val(document->events, event);
	return &g_array_index(document->events, struct document_event, document->events->len - 1);
}

uint32_t document_add_object(struct document *document, const struct resolved_object *object)
{
	return g_array_append_vals(document->objects, object, 1)->len - 1;
}

uint32_t document_add_frame(struct document *document, uint32_t object, uint32_t line_count)
{
	struct document_frame frame = { object, document->lines->len - line_count, line_count };

	return g_array_append_val(document->frames, frame)->len - 1;
}

bool document_add_sample(struct document *document, const struct document_sample *sample,
			 GError **error)
{
	if (document->samples->len == DOCUMENT_ITEMS_MAX)
		return unreadable(error, "it has over %d samples", DOCUMENT_ITEMS_MAX);
	if (document->frames->len > DOCUMENT_ITEMS_MAX)
		return unreadable(error, "it has over %d distinct frames", DOCUMENT_ITEMS_MAX);
	if (document->calls->len > DOCUMENT_CALLS_MAX)
		return unreadable(error, "its stacks have over %d frames in all",
				  DOCUMENT_CALLS_MAX);
	document->sample_sum += sample->samples;
	document->weight_sum += MAX(sample->weight, sample->cpu_time);
	if (document->sample_sum > DOCUMENT_SAMPLES_MAX || document->weight_sum > INT64_MAX)
		return unreadable(error, "its numbers add up to more than ktop can count");
	document->has_cpus |= sample->cpu != DOCUMENT_UNKNOWN;
	g_array_append_vals(document->samples, sample, 1);
	return true;
}

static int compare_stretches(const void *left, const void *right)
{
	const struct document_sample *a = left, *b = right;

	return (a->stretch > b->stretch) - (a->stretch < b->stretch);
}

static void group_samples(struct document *document)
{
	const struct document_sample *samples = (const void *)document->samples->data;

	for (uint32_t i = 1; i < document->samples->len; i++) {
		if (samples[i].stretch < samples[i - 1].stretch) {
			g_array_sort(document->samples, compare_stretches);
			break;
		}
	}
	for (uint32_t i = 0; i < document->samples->len; i++) {
		struct stretch_of_time *stretch = &g_array_index(
			document->stretches, struct stretch_of_time, samples[i].stretch);

		if (!stretch->sample_count++)
			stretch->first_sample = i;
	}
}

/* Members that follow one another are one file, as for gunzip. */
static bool inflate_all(GByteArray *plain, const uint8_t *bytes, size_t size, GError **error)
{
	z_stream stream = { .next_in = bytes, .avail_in = size };
	int status = inflateInit2(&stream, GZIP_ONLY + MAX_WBITS);

	while (status == Z_OK && plain->len <= DOCUMENT_BYTES_MAX) {
		g_byte_array_set_size(plain, plain->len + STEP_BYTES);
		stream.next_out = plain->data + plain->len - STEP_BYTES;
		stream.avail_out = STEP_BYTES;
		status = inflate(&stream, Z_NO_FLUSH);
		g_byte_array_set_size(plain, plain->len - stream.avail_out);
		if (status == Z_STREAM_END && stream.avail_in)
			status = inflateReset(&stream);
	}
	inflateEnd(&stream);
	if (plain->len > DOCUMENT_BYTES_MAX)
		return unreadable(error, "it inflates to over %d MB", DOCUMENT_BYTES_MAX >> 20);
	return status == Z_STREAM_END || unreadable(error, "it is cut off or damaged");
}

/* A profile's first string is empty, so it always has a NUL, which text never has. */
static bool parse_plain(struct document *document, const uint8_t *bytes, size_t size,
			GError **error)
{
	if (!size)
		return unreadable(error, "it is empty");
	if (memchr(bytes, 0, size))
		return document_from_pprof(document, bytes, size, error);
	return document_from_folded(document, (const char *)bytes, size, error);
}

struct document *document_parse(const uint8_t *bytes, size_t size, GError **error)
{
	g_autoptr(GByteArray) plain = g_byte_array_new();
	struct document *document = document_new();
	bool parsed;

	if (size > DOCUMENT_BYTES_MAX)
		parsed = unreadable(error, "it is over %d MB", DOCUMENT_BYTES_MAX >> 20);
	else if (size >= 2 && !memcmp(bytes, "\x1f\x8b", 2))
		parsed = inflate_all(plain, bytes, size, error) &&
			 parse_plain(document, plain->data, plain->len, error);
	else
		parsed = parse_plain(document, bytes, size, error);
	if (parsed)
		group_samples(document);
	else
		g_clear_pointer(&document, document_unref);
	return document;
}

struct document *document_read(int fd, GByteArray *bytes, GError **error)
{
	ssize_t got = 1;

	while (got && bytes->len <= DOCUMENT_BYTES_MAX) {
		size_t filled = bytes->len;

		g_byte_array_set_size(bytes, filled + STEP_BYTES);
		got = read(fd, bytes->data + filled, STEP_BYTES);
		if (got < 0) {
			unreadable(error, "%s", g_strerror(errno));
			return NULL;
		}
		g_byte_array_set_size(bytes, filled + got);
	}
	return document_parse(bytes->data, bytes->len, error);
}
