/*
 * Writes days of a recorded folder in seconds, as the packaged service would have written them.
 * Each second's samples are drawn from a real profile. What is new in a real day is new here too:
 * short-lived processes get new pids, and a stack that the profile has only once stands for one
 * that it lacks, so it gets the innermost frames of another.
 *
 * usage: days PROFILE FOLDER SAMPLES_A_SECOND FIRST_MINUTE MINUTES
 */
#include <inttypes.h>
#include <libdeflate.h>
#include <math.h>
#include <stdlib.h>

#include "live/codec/parsed_profile.h"
#include "live/codec/pprof_encoder.h"
#include "live/codec/pprof_keywords.h"
#include "live/codec/recording_file_name.h"

#define ORIGIN INT64_C(1767225600) /* 2026-01-01 */
#define FREQUENCY 99
#define TICK (NSEC_PER_SEC / FREQUENCY)
#define CPUS 2
#define SPLICED_MAX 4 /* frames */
#define LIFETIME 15   /* seconds */
#define PID_MAX (1 << 22)

struct call {
	uint32_t sample;
	uint32_t position;
};

struct pool {
	const struct parsed_profile *profile;
	const struct profile_sample *samples;
	GArray *draws;	   /* each sample's index, as often as it was taken */
	GArray **calls;	   /* by frame: where it is among the innermost of a stack */
	bool *short_lived; /* by sample: several processes have its name */
};

struct draw {
	const struct profile_sample *sample;
	uint32_t pid_shift;
	uint32_t cpu;
	GArray *frames; /* outermost first */
};

static const uint32_t *calls_of(const struct pool *pool, const struct profile_sample *sample)
{
	return &g_array_index(pool->profile->calls, uint32_t, sample->first_call);
}

static void pool_init(struct pool *pool, const struct parsed_profile *profile)
{
	g_autoptr(GHashTable) pids = g_hash_table_new(g_str_hash, g_str_equal);

	*pool = (struct pool){ profile, (const void *)profile->samples->data,
			       g_array_new(false, false, sizeof(uint32_t)),
			       g_new(GArray *, profile->frames->len),
			       g_new(bool, profile->samples->len) };
	for (uint32_t i = 0; i < profile->frames->len; i++)
		pool->calls[i] = g_array_new(false, false, sizeof(struct call));
	for (uint32_t i = 0; i < profile->samples->len; i++) {
		const struct profile_sample *sample = &pool->samples[i];
		char *name = (char *)(sample->process ?: sample->comm);
		int pid = GPOINTER_TO_INT(g_hash_table_lookup(pids, name));

		g_hash_table_insert(pids, name,
				    GINT_TO_POINTER(pid && pid != sample->pid ? -1 : sample->pid));
		for (uint64_t count = 0; count < sample->samples; count++)
			g_array_append_val(pool->draws, i);
		for (uint32_t at = 1; at < MIN(sample->depth, SPLICED_MAX); at++)
			g_array_append_vals(pool->calls[calls_of(pool, sample)[at]],
					    &(struct call){ i, at }, 1);
	}
	for (uint32_t i = 0; i < profile->samples->len; i++)
		pool->short_lived[i] =
			GPOINTER_TO_INT(g_hash_table_lookup(
				pids, pool->samples[i].process ?: pool->samples[i].comm)) < 0;
}

static uint32_t pick(GRand *chance, uint32_t count)
{
	return (uint64_t)g_rand_int(chance) * count >> 32;
}

static void add_frames(GArray *frames, const uint32_t *calls, uint32_t from, uint32_t to)
{
	uint32_t at = frames->len;

	g_array_set_size(frames, at + to - from);
	while (to > from)
		g_array_index(frames, uint32_t, at++) = calls[--to];
}

static struct draw draw_sample(const struct pool *pool, GRand *chance, uint32_t second)
{
	uint32_t index = g_array_index(pool->draws, uint32_t, pick(chance, pool->draws->len));
	const struct profile_sample *sample = &pool->samples[index];
	const uint32_t *calls = calls_of(pool, sample);
	uint32_t cut = pick(chance, MIN(sample->depth, 2 * SPLICED_MAX));
	const GArray *others = pool->calls[calls[cut]];
	struct draw draw = { sample, pool->short_lived[index] ? second / LIFETIME * 1009 : 0,
			     (sample->tid + second + !pick(chance, 4)) % CPUS,
			     g_array_sized_new(false, false, sizeof(uint32_t), sample->depth) };

	if (sample->samples == 1 && others->len) {
		struct call other = g_array_index(others, struct call, pick(chance, others->len));

		add_frames(draw.frames, calls, cut, sample->depth);
		add_frames(draw.frames, calls_of(pool, &pool->samples[other.sample]), 0,
			   other.position);
	} else {
		add_frames(draw.frames, calls, 0, sample->depth);
	}
	return draw;
}

/* Like the recorder, it puts equal labels and callers next to each other. */
static int compare_draws(const void *left, const void *right)
{
	const struct draw *a = left, *b = right;

	if (a->sample->tid != b->sample->tid)
		return a->sample->tid - b->sample->tid;
	if (a->cpu != b->cpu || a->sample->end != b->sample->end)
		return (int)(a->cpu - b->cpu) ?: a->sample->end - b->sample->end;
	return memcmp(a->frames->data, b->frames->data,
		      MIN(a->frames->len, b->frames->len) * sizeof(uint32_t))
		       ?: (int)(a->frames->len - b->frames->len);
}

static uint64_t put_frame(struct encoder *encoder, const struct parsed_profile *profile,
			  uint32_t index)
{
	const struct profile_frame *frame =
		&g_array_index(profile->frames, struct profile_frame, index);
	const struct imported_object *object =
		&g_array_index(profile->objects, struct imported_object, frame->object);
	const uint32_t count = MAX(frame->line_count, 1);
	g_autofree struct location *functions = g_new(struct location, count);
	g_autofree char *name = g_path_get_basename(object->path);

	for (uint32_t i = 0; i < count; i++) {
		struct source_frame line = { .name = NAME_UNKNOWN };

		if (frame->line_count)
			line = g_array_index(profile->lines, struct source_frame,
					     frame->first_line + i);
		functions[i] = (struct location){
			.symbol = (char *)line.name,
			.dso = (char *)object->dso ?: name,
			.outer = i + 1 < count ? &functions[i + 1] : NULL,
			.kind = object->kind == MODULE_KERNEL	 ? FRAME_KERNEL
				: object->kind == MODULE_MANAGED ? FRAME_MANAGED
								 : FRAME_NATIVE,
			.name_status = object->reason,
			.line = line.line,
			.first_line = line.first_line,
			.source_path = (char *)line.file,
			.path = (char *)object->path,
			.build_id = (char *)object->build_id,
		};
	}
	return encoder_location(encoder, functions);
}

struct writer {
	const struct pool *pool;
	GRand *chance;
	struct encoder *encoder;
	uint64_t *ids; /* by frame */
	GHashTable *strings;
	Pprof__Sample sample;
	Pprof__Label labels[8];
	Pprof__Label *pointers[8];
};

static int64_t put_string(struct writer *writer, const char *text)
{
	if (text && !g_hash_table_contains(writer->strings, text))
		g_hash_table_insert(writer->strings, (char *)text,
				    GSIZE_TO_POINTER(encoder_string(writer->encoder, text)));
	return (int64_t)GPOINTER_TO_SIZE(g_hash_table_lookup(writer->strings, text));
}

static void add_label(struct writer *writer, const char *key, const char *text, int64_t number)
{
	Pprof__Label *label = &writer->labels[writer->sample.n_labels];

	writer->pointers[writer->sample.n_labels++] = label;
	pprof__label__init(label);
	label->key = put_string(writer, key);
	label->text = put_string(writer, text);
	label->number = number;
	label->unit = text || number ? 0 : label->key;
}

static void put_sample(struct writer *writer, const struct draw *draw, int64_t count, int64_t tick,
		       int64_t time)
{
	const struct profile_sample *sample = draw->sample;
	const uint32_t depth = draw->frames->len;
	g_autofree uint64_t *stack = g_new(uint64_t, depth);
	int64_t values[] = { count, count * tick };

	for (uint32_t i = 0; i < depth; i++) {
		uint32_t frame = g_array_index(draw->frames, uint32_t, depth - 1 - i);

		if (!writer->ids[frame])
			writer->ids[frame] =
				put_frame(writer->encoder, writer->pool->profile, frame);
		stack[i] = writer->ids[frame];
	}
	writer->sample = (Pprof__Sample){ PROTOBUF_C_MESSAGE_INIT(&pprof__sample__descriptor),
					  depth,
					  stack,
					  2,
					  values,
					  0,
					  writer->pointers };
	add_label(writer, PPROF_LABEL_COMM, sample->comm, 0);
	if (sample->process)
		add_label(writer, PPROF_LABEL_PROCESS, sample->process, 0);
	add_label(writer, PPROF_LABEL_PID, NULL, (sample->pid + draw->pid_shift) % PID_MAX);
	add_label(writer, PPROF_LABEL_TID, NULL, (sample->tid + draw->pid_shift) % PID_MAX);
	if (sample->end)
		add_label(writer, PPROF_LABEL_STACK, pprof_stack_ends[sample->end], 0);
	add_label(writer, PPROF_LABEL_CPU, NULL, draw->cpu);
	add_label(writer, PPROF_LABEL_TIME, NULL, time);
	encoder_add_sample(writer->encoder, &writer->sample);
}

/* The load is `rate` on average, and three times as high by day as by night. */
static void put_second(struct writer *writer, uint32_t second, double rate)
{
	GRand *chance = writer->chance;
	uint32_t count = MIN(rate * (1 - cos(second * 2 * M_PI / 86400) / 2) *
				     g_rand_double_range(chance, 0.8, 1.2),
			     CPUS * FREQUENCY);
	g_autofree struct draw *draws = g_new(struct draw, count);
	int64_t time = (ORIGIN + second) * 1000 + 250, tick = 0;
	g_autofree char *comment = g_strdup_printf(
		PPROF_COMMENT_SLICE " time=%" PRId64 " start=%" PRIu64 " length=1000000000 "
				    "wall=%" PRId64 " busy=%u all=%d own=%u",
		time, (uint64_t)(second % 60 * NSEC_PER_SEC),
		(time + 1000) * 1000 + pick(chance, 3), count * 100 / FREQUENCY, CPUS * 100,
		1000000 + pick(chance, 1000000));

	encoder_add_comment(writer->encoder, comment);
	for (uint32_t i = 0; i < count; i++)
		draws[i] = draw_sample(writer->pool, chance, second);
	qsort(draws, count, sizeof(*draws), compare_draws);
	for (uint32_t i = 0, end; i < count; i = end) {
		for (end = i + 1; end < count && !compare_draws(&draws[i], &draws[end]);)
			end++;
		/* The kernel's accounting gives each thread's samples a time of their own. */
		if (!i || draws[i].sample->tid != draws[i - 1].sample->tid)
			tick = (int64_t)(TICK * g_rand_double_range(chance, 0.9, 1.1));
		put_sample(writer, &draws[i], end - i, tick, time);
	}
	for (uint32_t i = 0; i < count; i++)
		g_array_unref(draws[i].frames);
}

static void put_heading(struct encoder *encoder, uint32_t minute)
{
	Pprof__ValueType types[] = { PPROF__VALUE_TYPE__INIT, PPROF__VALUE_TYPE__INIT };
	Pprof__Profile fields = PPROF__PROFILE__INIT;

	types[0].type = encoder_string(encoder, "samples");
	types[0].unit = encoder_string(encoder, "count");
	types[1].type = fields.default_sample_type = encoder_string(encoder, "cpu");
	types[1].unit = encoder_string(encoder, "nanoseconds");
	fields.n_sample_types = G_N_ELEMENTS(types);
	fields.sample_types = (Pprof__ValueType *[]){ &types[0], &types[1] };
	fields.period_type = &types[1];
	fields.period = TICK;
	fields.time_nanos = (int64_t)((ORIGIN + 60 * minute) * NSEC_PER_SEC + NSEC_PER_SEC / 4);
	fields.duration_nanos = 60 * NSEC_PER_SEC;
	encoder_add_fields(encoder, &fields);
	encoder_add_comment(encoder, "#ktop version=1 host=web1 cpus=2 stacks=dwarf dump_size=8192 "
				     "cpu_wide=1");
	encoder_add_comment(encoder, "#event name=cpu-clock weight=1 weighs_time=1 measured=1 "
				     "generic=1 frequency=99");
}

static GBytes *make_minute(const struct pool *pool, uint32_t minute, double rate)
{
	g_autoptr(GRand) chance = g_rand_new_with_seed(minute);
	g_autoptr(GHashTable) strings = g_hash_table_new(NULL, NULL);
	g_autofree uint64_t *ids = g_new0(uint64_t, pool->profile->frames->len);
	struct writer writer = { pool, chance, encoder_new(), ids, .strings = strings };
	GByteArray *plain = g_byte_array_new();

	put_heading(writer.encoder, minute);
	for (uint32_t second = 60 * minute; second < 60 * (minute + 1); second++) {
		put_second(&writer, second, rate);
		if (second % 5 == 4) {
			g_autoptr(GBytes) piece = encoder_take(writer.encoder);

			g_byte_array_append(plain, g_bytes_get_data(piece, NULL),
					    g_bytes_get_size(piece));
		}
	}
	encoder_free(writer.encoder);
	return g_byte_array_free_to_bytes(plain);
}

/* The recorder's zlib packs as tightly at this level, and takes three times as long. */
static bool write_minute(const char *folder, uint32_t minute, GBytes *plain, GError **error)
{
	struct libdeflate_compressor *packer = libdeflate_alloc_compressor(5);
	size_t size = libdeflate_gzip_compress_bound(packer, g_bytes_get_size(plain));
	g_autofree char *packed = g_malloc(size);
	g_autofree char *name =
		file_name_format(&(struct file_name){ "web1", ORIGIN + 60 * minute, minute + 1 });
	g_autofree char *path = g_build_filename(folder, name, NULL);

	size = libdeflate_gzip_compress(packer, g_bytes_get_data(plain, NULL),
					g_bytes_get_size(plain), packed, size);
	libdeflate_free_compressor(packer);
	return g_file_set_contents_full(path, packed, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0600,
					error);
}

int main(int argc, char **argv)
{
	g_autoptr(GError) error = NULL;
	g_autofree char *bytes = NULL;
	struct parsed_profile *profile = NULL;
	static struct pool pool;
	uint32_t minute, end;
	size_t size;

	if (argc != 6) {
		g_printerr("usage: days PROFILE FOLDER SAMPLES_A_SECOND FIRST_MINUTE MINUTES\n");
		return EXIT_FAILURE;
	}
	if (g_file_get_contents(argv[1], &bytes, &size, &error))
		profile = profile_parse((const uint8_t *)bytes, size, &error);
	if (profile)
		pool_init(&pool, profile);
	minute = strtoul(argv[4], NULL, 10);
	for (end = minute + strtoul(argv[5], NULL, 10); !error && minute < end; minute++) {
		g_autoptr(GBytes) plain = make_minute(&pool, minute, strtod(argv[3], NULL));

		write_minute(argv[2], minute, plain, &error);
	}
	if (error)
		g_printerr("days: %s\n", error->message);
	return error ? EXIT_FAILURE : EXIT_SUCCESS;
}
