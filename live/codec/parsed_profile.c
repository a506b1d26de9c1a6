#include "live/codec/parsed_profile.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "config/base/errors.h"
#include "live/codec/folded_lines.h"
#include "live/codec/gunzip.h"
#include "symbols/core/symbolize.h"

#define STEP_BYTES (256 << 10)

static void event_clear(void *event)
{
	g_ptr_array_unref(((struct profile_event *)event)->keys);
}

static struct parsed_profile *profile_new(void)
{
	struct parsed_profile *profile = g_atomic_rc_box_new0(struct parsed_profile);

	*profile = (struct parsed_profile){
		.host = NAME_UNKNOWN,
		.events = g_array_new(false, false, sizeof(struct profile_event)),
		.objects = g_array_new(false, false, sizeof(struct imported_object)),
		.lines = g_array_new(false, false, sizeof(struct source_frame)),
		.frames = g_array_new(false, false, sizeof(struct profile_frame)),
		.calls = g_array_new(false, false, sizeof(uint32_t)),
		.samples = g_array_new(false, false, sizeof(struct profile_sample)),
		.intervals = g_array_new(false, true, sizeof(struct profile_interval)),
		.losses = g_array_new(false, false, sizeof(struct profile_loss)),
		.remarks = g_ptr_array_new_with_free_func(g_free),
		.texts = g_string_chunk_new(1 << 16),
		.label_sets = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
						    (GDestroyNotify)g_bytes_unref, NULL),
	};
	g_array_set_clear_func(profile->events, event_clear);
	return profile;
}

static void profile_clear(void *data)
{
	struct parsed_profile *profile = data;
	GArray *arrays[] = {
		profile->events, profile->objects, profile->lines,     profile->frames,
		profile->calls,	 profile->samples, profile->intervals, profile->losses
	};

	for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
		g_array_unref(arrays[i]);
	g_hash_table_unref(profile->label_sets);
	g_ptr_array_unref(profile->remarks);
	g_string_chunk_free(profile->texts);
}

struct parsed_profile *profile_ref(struct parsed_profile *profile)
{
	return g_atomic_rc_box_acquire(profile);
}

void profile_unref(struct parsed_profile *profile)
{
	if (profile)
		g_atomic_rc_box_release_full(profile, profile_clear);
}

const char *profile_text(struct parsed_profile *profile, const char *bytes, size_t length)
{
	char *text = g_string_chunk_insert_len(profile->texts, length ? bytes : "",
					       MIN(length, PROFILE_NAME_MAX));

	if (length > PROFILE_NAME_MAX)
		memset(text + PROFILE_NAME_MAX - 3, '.', 3);
	return text;
}

struct profile_event *profile_add_event(struct parsed_profile *profile, const char *name)
{
	struct profile_event event = { .event.name = name, .keys = g_ptr_array_new() };

	g_array_append_val(profile->events, event);
	return &g_array_index(profile->events, struct profile_event, profile->events->len - 1);
}

uint32_t profile_add_object(struct parsed_profile *profile, const struct imported_object *object)
{
	return g_array_append_vals(profile->objects, object, 1)->len - 1;
}

uint32_t profile_add_frame(struct parsed_profile *profile, uint32_t object, uint32_t line_count)
{
	struct profile_frame frame = { object, profile->lines->len - line_count, line_count };

	return g_array_append_val(profile->frames, frame)->len - 1;
}

bool profile_add_sample(struct parsed_profile *profile, const struct profile_sample *sample,
			GError **error)
{
	if (profile->samples->len == PROFILE_ITEMS_MAX)
		return format_error(error, "it has over %d samples", PROFILE_ITEMS_MAX);
	if (profile->frames->len > PROFILE_ITEMS_MAX)
		return format_error(error, "it has over %d distinct frames", PROFILE_ITEMS_MAX);
	if (profile->calls->len > PROFILE_CALLS_MAX)
		return format_error(error, "its stacks have over %d frames in all",
				    PROFILE_CALLS_MAX);
	profile->sample_sum += sample->samples;
	profile->weight_sum += MAX(sample->weight, sample->cpu_time);
	if (profile->sample_sum > PROFILE_SAMPLES_MAX || profile->weight_sum > INT64_MAX)
		return format_error(error, "its numbers add up to more than ktop can count");
	profile->has_cpus |= sample->cpu != PROFILE_UNKNOWN;
	g_array_append_vals(profile->samples, sample, 1);
	return true;
}

static int compare_intervals(const void *left, const void *right)
{
	const struct profile_sample *a = left, *b = right;

	return (a->interval > b->interval) - (a->interval < b->interval);
}

static void group_samples(struct parsed_profile *profile)
{
	const struct profile_sample *samples = (const void *)profile->samples->data;

	for (uint32_t i = 1; i < profile->samples->len; i++) {
		if (samples[i].interval < samples[i - 1].interval) {
			g_array_sort(profile->samples, compare_intervals);
			break;
		}
	}
	for (uint32_t i = 0; i < profile->samples->len; i++) {
		struct profile_interval *interval = &g_array_index(
			profile->intervals, struct profile_interval, samples[i].interval);

		if (!interval->sample_count++)
			interval->first_sample = i;
	}
}

static bool begins_with(const uint8_t *bytes, size_t size, const char *start, size_t length)
{
	return size >= length && !memcmp(bytes, start, length);
}

/* The formats from before profile.proto, which gperftools still writes. */
static bool is_legacy_pprof(const uint8_t *bytes, size_t size)
{
	static const char *const titles[] = {
		"heap profile:", "--- heapz",	       "--- contention",       "--- mutex",
		"--- thread",	 "goroutine profile:", "threadcreate profile:"
	};

	for (size_t i = 0; i < G_N_ELEMENTS(titles); i++)
		if (begins_with(bytes, size, titles[i], strlen(titles[i])))
			return true;
	/* A CPU profile begins with the words 0 and 3. */
	return begins_with(bytes, size, "\0\0\0\0\0\0\0\0\3\0\0\0", 12) ||
	       begins_with(bytes, size, "\0\0\0\0\3\0\0\0", 8);
}

static bool is_gzip(const uint8_t *bytes, size_t size)
{
	return begins_with(bytes, size, "\x1f\x8b", 2);
}

static bool is_utf16(const uint8_t *bytes, size_t size)
{
	return begins_with(bytes, size, "\xff\xfe", 2) || begins_with(bytes, size, "\xfe\xff", 2);
}

static bool parse_text(struct parsed_profile *profile, const char *text, size_t size,
		       GError **error)
{
	return profile_from_folded(profile,
				   &(struct folded_text){ .memory = { text, text + size } }, error);
}

/* PowerShell's `>` writes this. */
static bool parse_utf16(struct parsed_profile *profile, const uint8_t *bytes, size_t size,
			GError **error)
{
	g_autofree gunichar2 *units = g_new(gunichar2, size / 2);
	g_autofree char *text = NULL;
	const bool big_endian = bytes[0] == 0xfe;

	for (size_t i = 0; i < size / 2; i++)
		units[i] = bytes[2 * i + !big_endian] << 8 | bytes[2 * i + big_endian];
	text = g_utf16_to_utf8(units, (long)size / 2, NULL, NULL, NULL);
	return text ? parse_text(profile, text, strlen(text), error)
		    : format_error(error, "it is damaged UTF-16 text");
}

/* A pprof file always has a NUL byte, the length of its first string. Folded text has none. */
static bool parse_plain(struct parsed_profile *profile, const uint8_t *bytes, size_t size,
			GError **error)
{
	if (!size)
		return format_error(error, "it is empty");
	if (is_legacy_pprof(bytes, size))
		return format_error(error, "it is in a legacy format of pprof; convert it first: "
					   "go tool pprof -proto -output NEW PROGRAM FILE");
	if (is_utf16(bytes, size))
		return parse_utf16(profile, bytes, size, error);
	if (memchr(bytes, 0, size))
		return profile_from_pprof(profile, bytes, size, error);
	return parse_text(profile, (const char *)bytes, size, error);
}

static bool parse_gzip(struct parsed_profile *profile, const uint8_t *bytes, size_t size,
		       size_t max, GError **error)
{
	g_autoptr(GBytes) plain = gunzip(bytes, size, max, error);

	return plain &&
	       parse_plain(profile, g_bytes_get_data(plain, NULL), g_bytes_get_size(plain), error);
}

static struct parsed_profile *finish(struct parsed_profile *profile, bool parsed)
{
	if (parsed)
		group_samples(profile);
	else
		g_clear_pointer(&profile, profile_unref);
	return profile;
}

struct parsed_profile *profile_parse_up_to(const uint8_t *bytes, size_t size, size_t max,
					   GError **error)
{
	struct parsed_profile *profile = profile_new();
	bool parsed;

	if (size > max)
		parsed = format_error(error, "it is over %zu MB", max >> 20);
	else if (is_gzip(bytes, size))
		parsed = parse_gzip(profile, bytes, size, max, error);
	else
		parsed = parse_plain(profile, bytes, size, error);
	return finish(profile, parsed);
}

struct parsed_profile *profile_parse(const uint8_t *bytes, size_t size, GError **error)
{
	return profile_parse_up_to(bytes, size, PROFILE_BYTES_MAX, error);
}

/* Whether it is a regular file that begins like folded stacks. `read` bytes have been taken. */
static bool find_text(int fd, size_t read, struct folded_text *text)
{
	uint8_t head[64];
	struct stat status;
	ssize_t size;

	if (fstat(fd, &status) || !S_ISREG(status.st_mode) || status.st_size > PROFILE_BYTES_MAX)
		return false;
	*text = (struct folded_text){ .fd = fd,
				      .start = lseek(fd, 0, SEEK_CUR) - (off_t)read,
				      .end = status.st_size };
	size = pread(fd, head, sizeof(head), text->start);
	return size > 0 && text->start < text->end && !is_gzip(head, size) &&
	       !is_utf16(head, size) && !is_legacy_pprof(head, size);
}

struct parsed_profile *profile_read(int fd, GByteArray *bytes, GError **error)
{
	struct folded_text text;
	ssize_t got = 1;

	/* Folded text is several times as large as what it tells, so it is not held in memory. */
	if (find_text(fd, bytes->len, &text)) {
		struct parsed_profile *profile = profile_new();
		g_autoptr(GError) failure = NULL;

		profile = finish(profile, profile_from_folded(profile, &text, &failure));
		if (!g_error_matches(failure, G_CONVERT_ERROR, G_CONVERT_ERROR_EMBEDDED_NUL)) {
			if (failure)
				g_propagate_error(error, g_steal_pointer(&failure));
			return profile;
		}
	}
	while (got && bytes->len <= PROFILE_BYTES_MAX) {
		size_t filled = bytes->len;

		g_byte_array_set_size(bytes, filled + STEP_BYTES);
		got = read(fd, bytes->data + filled, STEP_BYTES);
		if (got < 0) {
			format_error(error, "%s", g_strerror(errno));
			return NULL;
		}
		g_byte_array_set_size(bytes, filled + got);
	}
	return profile_parse(bytes->data, bytes->len, error);
}

static uint64_t add_number(uint64_t hash, uint64_t number)
{
	hash = (hash + 1) * UINT64_C(0x9e3779b97f4a7c15);
	hash = (hash ^ hash >> 32 ^ number) * UINT64_C(0xbf58476d1ce4e5b9);
	return hash ^ hash >> 29;
}

static uint64_t add_bytes(uint64_t hash, const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		hash = add_number(hash, bytes[i]);
	return add_number(hash, size);
}

uint64_t hash_add_text(uint64_t hash, const char *text)
{
	return add_bytes(hash, (const uint8_t *)text, text ? strlen(text) : 0);
}

static uint64_t hash_frame(const struct parsed_profile *profile, const struct profile_frame *frame)
{
	uint64_t hash = hash_add_text(
		0, g_array_index(profile->objects, struct imported_object, frame->object).path);

	for (uint32_t i = frame->first_line; i < frame->first_line + frame->line_count; i++)
		hash = hash_add_text(hash,
				     g_array_index(profile->lines, struct source_frame, i).name);
	return hash;
}

static uint64_t hash_sample(const struct parsed_profile *profile,
			    const struct profile_sample *sample, const uint64_t *frames)
{
	const uint32_t *calls = &g_array_index(profile->calls, uint32_t, sample->first_call);
	size_t size = 0;
	const uint8_t *labels = sample->labels ? g_bytes_get_data(sample->labels, &size) : NULL;
	uint64_t hash = add_bytes(add_number(sample->pid, sample->tid), labels, size);

	hash = hash_add_text(hash, sample->host ?: profile->host);
	hash = hash_add_text(hash, sample->comm);
	hash = hash_add_text(
		hash,
		g_array_index(profile->events, struct profile_event, sample->event).event.name);
	for (uint32_t i = 0; i < sample->depth; i++)
		hash = add_number(hash, frames[calls[i]]);
	return hash;
}

uint64_t profile_hash(const struct parsed_profile *profile)
{
	g_autofree uint64_t *frames = g_new(uint64_t, profile->frames->len);
	uint64_t sum = hash_add_text(0, profile->host);

	for (size_t i = 0; i < profile->frames->len; i++)
		frames[i] = hash_frame(profile,
				       &g_array_index(profile->frames, struct profile_frame, i));
	for (size_t i = 0; i < profile->intervals->len; i++) {
		const struct profile_interval *interval =
			&g_array_index(profile->intervals, struct profile_interval, i);

		/* ktop's own files store the end in microseconds. */
		sum += add_number(interval->end / NSEC_PER_USEC, interval->length);
	}
	for (size_t i = 0; i < profile->samples->len; i++) {
		const struct profile_sample *sample =
			&g_array_index(profile->samples, struct profile_sample, i);

		sum += sample->weight * (hash_sample(profile, sample, frames) | 1);
	}
	return sum;
}
