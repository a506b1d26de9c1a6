#include "live/codec/pprof_encoder.h"

#include <inttypes.h>
#include <string.h>

#include "live/codec/pprof_keywords.h"

#define PAGE 4096
#define FIXED_BASE_MIN 0x200000 /* where linkers put a position-dependent program */

/* Fields of one kind are kept together, which compresses better. */
enum section {
	SECTION_STRINGS,
	SECTION_FIELDS,
	SECTION_FUNCTIONS,
	SECTION_LOCATIONS,
	SECTION_SAMPLES,
	SECTION_COUNT,
};

struct encoder {
	GByteArray *sections[SECTION_COUNT];
	uint64_t size;
	GHashTable *strings; /* these four map a GBytes to an id, from 1 on */
	GHashTable *mappings;
	GHashTable *functions;
	GHashTable *locations;
};

static GHashTable *numbers_new(void)
{
	return g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref,
				     NULL);
}

/* Finds or assigns the key's id. Returns whether the key is new. */
static bool number(GHashTable *numbers, const void *key, size_t size, uint64_t *id)
{
	g_autoptr(GBytes) bytes = g_bytes_new_static(key, size);

	*id = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, bytes));
	if (*id)
		return false;
	*id = g_hash_table_size(numbers) + 1;
	return g_hash_table_insert(numbers, g_bytes_new(key, size), GUINT_TO_POINTER(*id));
}

static void put(struct encoder *encoder, enum section section, const Pprof__Profile *piece)
{
	GByteArray *bytes = encoder->sections[section];
	size_t at = bytes->len, size = pprof__profile__get_packed_size(piece);

	g_byte_array_set_size(bytes, at + size);
	encoder->size += pprof__profile__pack(piece, bytes->data + at);
}

static void put_string(struct encoder *encoder, const char *text)
{
	g_autofree char *valid = g_utf8_make_valid(text, -1);
	Pprof__Profile piece = PPROF__PROFILE__INIT;

	piece.n_strings = 1;
	piece.strings = &(ProtobufCBinaryData){ strlen(valid), (uint8_t *)valid };
	put(encoder, SECTION_STRINGS, &piece);
}

struct encoder *encoder_new(void)
{
	struct encoder *encoder = g_new(struct encoder, 1);

	*encoder = (struct encoder){
		.strings = numbers_new(),
		.mappings = numbers_new(),
		.functions = numbers_new(),
		.locations = numbers_new(),
	};
	for (size_t i = 0; i < SECTION_COUNT; i++)
		encoder->sections[i] = g_byte_array_new();
	put_string(encoder, "");
	return encoder;
}

void encoder_free(struct encoder *encoder)
{
	for (size_t i = 0; i < SECTION_COUNT; i++)
		g_byte_array_unref(encoder->sections[i]);
	g_hash_table_unref(encoder->locations);
	g_hash_table_unref(encoder->functions);
	g_hash_table_unref(encoder->mappings);
	g_hash_table_unref(encoder->strings);
	g_free(encoder);
}

int64_t encoder_string(struct encoder *encoder, const char *text)
{
	uint64_t index = 0;

	if (text && *text && number(encoder->strings, text, strlen(text), &index))
		put_string(encoder, text);
	return (int64_t)index;
}

void comment_add_number(GString *comment, const char *key, uint64_t value)
{
	if (value)
		g_string_append_printf(comment, " %s=%" PRIu64, key, value);
}

void comment_add_text(GString *comment, const char *key, const char *value)
{
	if (!value || !*value)
		return;
	g_string_append_printf(comment, " %s=", key);
	g_string_append_uri_escaped(comment, value, ",:/", false);
}

void encoder_add_comment(struct encoder *encoder, const char *text)
{
	Pprof__Profile piece = PPROF__PROFILE__INIT;

	piece.n_comments = 1;
	piece.comments = &(int64_t){ encoder_string(encoder, text) };
	put(encoder, SECTION_FIELDS, &piece);
}

void encoder_add_fields(struct encoder *encoder, const Pprof__Profile *fields)
{
	put(encoder, SECTION_FIELDS, fields);
}

static void describe_mapping(struct encoder *encoder, uint64_t id, const struct location *object)
{
	const char *path = object->path ?: object->dso;
	g_autofree char *name = g_path_get_basename(path);
	g_autoptr(GString) comment = g_string_new(PPROF_COMMENT_MAPPING);
	g_autofree char *filename = g_utf8_make_valid(path, -1);
	size_t bare;

	comment_add_number(comment, "id", id);
	/* pprof tools keep the comments of a file that they rewrite, but renumber its mappings. */
	comment_add_text(comment, "path", filename);
	bare = comment->len;
	if (g_strcmp0(name, object->dso) != 0)
		comment_add_text(comment, "dso", object->dso);
	comment_add_number(comment, "kernel", object->kind == FRAME_KERNEL);
	comment_add_number(comment, "jit", object->kind == FRAME_JIT);
	comment_add_number(comment, "managed", object->kind == FRAME_MANAGED);
	comment_add_text(comment, "gap", pprof_name_gaps[object->name_status]);
	comment_add_text(comment, "line_gap", pprof_line_gaps[object->line_status]);
	if (comment->len > bare)
		encoder_add_comment(encoder, comment->str);
}

/* Processes share a mapping, so each position-independent file gets an address range of its own. */
static uint64_t bias_of(uint64_t id, const struct segment *segment)
{
	return segment->address >= segment->offset + FIXED_BASE_MIN ? 0
								    : id * LOCATION_ADDRESS_LIMIT;
}

static void put_mapping(struct encoder *encoder, uint64_t id, const struct location *object)
{
	const struct segment *segment = &object->segment;
	uint64_t slack = MIN(segment->offset % PAGE, segment->address);
	Pprof__Mapping mapping = PPROF__MAPPING__INIT;
	Pprof__Profile piece = PPROF__PROFILE__INIT;

	mapping.id = id;
	mapping.filename = encoder_string(encoder, object->path ?: object->dso);
	mapping.build_id = encoder_string(encoder, object->build_id);
	mapping.has_functions = true;
	/* Round to whole pages, as the kernel maps it. pprof needs that to find the segment. */
	if (segment->size) {
		uint64_t start = bias_of(id, segment) + segment->address;

		mapping.start = start - slack;
		mapping.offset = segment->offset - slack;
		mapping.limit = (start + segment->size + PAGE - 1) / PAGE * PAGE;
	}
	piece.n_mappings = 1;
	piece.mappings = &(Pprof__Mapping *){ &mapping };
	put(encoder, SECTION_FIELDS, &piece);
}

uint64_t encoder_mapping(struct encoder *encoder, const struct location *frame)
{
	const struct location *object = location_outermost(frame);
	const uint64_t key[] = {
		encoder_string(encoder, object->path),
		encoder_string(encoder, object->dso),
		encoder_string(encoder, object->build_id),
		object->segment.offset,
		object->segment.size,
		object->segment.address,
		object->name_status << 16 | object->line_status << 8 | object->kind,
	};
	uint64_t id;

	if (number(encoder->mappings, key, sizeof(key), &id)) {
		put_mapping(encoder, id, object);
		describe_mapping(encoder, id, object);
	}
	return id;
}

/* Sets no system_name, because pprof would demangle that into a name of its own. */
static uint64_t encoder_function(struct encoder *encoder, const struct location *line)
{
	const int64_t key[] = { encoder_string(encoder, line->symbol),
				encoder_string(encoder, line->source_path), line->first_line };
	Pprof__Function function = PPROF__FUNCTION__INIT;
	Pprof__Profile piece = PPROF__PROFILE__INIT;

	if (number(encoder->functions, key, sizeof(key), &function.id)) {
		function.name = key[0];
		function.filename = key[1];
		function.start_line = key[2];
		piece.n_functions = 1;
		piece.functions = &(Pprof__Function *){ &function };
		put(encoder, SECTION_FUNCTIONS, &piece);
	}
	return function.id;
}

static size_t count_functions(const struct location *frame)
{
	size_t count = 0;

	for (; frame; frame = frame->outer)
		count++;
	return count;
}

uint64_t encoder_location(struct encoder *encoder, const struct location *frame)
{
	const struct location *object = location_outermost(frame);
	const size_t count = count_functions(frame);
	g_autofree Pprof__Line *lines = g_new(Pprof__Line, count);
	g_autofree Pprof__Line **pointers = g_new(Pprof__Line *, count);
	Pprof__Location location = PPROF__LOCATION__INIT;
	Pprof__Profile piece = PPROF__PROFILE__INIT;
	g_autofree uint8_t *key = NULL;

	for (size_t i = 0; i < count; i++, frame = frame->outer) {
		pprof__line__init(pointers[i] = &lines[i]);
		lines[i].function_id = encoder_function(encoder, frame);
		lines[i].line = frame->line;
	}
	location.n_lines = count;
	location.lines = pointers;
	location.mapping_id = encoder_mapping(encoder, object);
	if (object->address)
		location.address = bias_of(location.mapping_id, &object->segment) + object->address;
	key = g_malloc(pprof__location__get_packed_size(&location));
	if (number(encoder->locations, key, pprof__location__pack(&location, key), &location.id)) {
		piece.n_locations = 1;
		piece.locations = &(Pprof__Location *){ &location };
		put(encoder, SECTION_LOCATIONS, &piece);
	}
	return location.id;
}

void encoder_add_sample(struct encoder *encoder, Pprof__Sample *sample)
{
	Pprof__Profile piece = PPROF__PROFILE__INIT;

	piece.n_samples = 1;
	piece.samples = &sample;
	put(encoder, SECTION_SAMPLES, &piece);
}

GBytes *encoder_take(struct encoder *encoder)
{
	GByteArray *all = g_byte_array_new();

	for (size_t i = 0; i < SECTION_COUNT; i++) {
		g_byte_array_append(all, encoder->sections[i]->data, encoder->sections[i]->len);
		g_byte_array_set_size(encoder->sections[i], 0);
	}
	return g_byte_array_free_to_bytes(all);
}

uint64_t encoder_size(const struct encoder *encoder)
{
	return encoder->size;
}
