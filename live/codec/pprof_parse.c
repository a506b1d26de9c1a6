/*
 * Turns profile.proto, as ktop or another tool wrote it, into a parsed profile: first the mappings,
 * then ktop's comments, the locations, and the samples.
 */
#include "live/codec/pprof_parse.h"

#include "config/base/errors.h"
#include "symbols/core/symbolize.h"

#define INLINED_MAX 1024

const char *pprof_string(struct pprof_parse *parse, int64_t index)
{
	struct wire string;

	if ((uint64_t)index >= parse->message.strings.count) {
		parse->damaged = true;
		return "";
	}
	string = pprof_wire(&parse->message, parse->message.strings.items[index]);
	parse->quoted_bytes += MIN(wire_size(&string), PROFILE_NAME_MAX);
	if (parse->quoted_bytes > QUOTED_BYTES_MAX) {
		parse->damaged = true;
		return "";
	}
	if (!parse->texts[index])
		parse->texts[index] =
			profile_text(parse->profile, (const char *)string.at, wire_size(&string));
	return parse->texts[index];
}

static struct id_table id_table_for(uint32_t count)
{
	return (struct id_table){ g_new0(uint32_t, count + 1), .dense_count = count + 1 };
}

static void id_table_clear(struct id_table *table)
{
	g_free(table->dense);
	index_map_clear(&table->sparse);
}

void pprof_add_id(struct pprof_parse *parse, struct id_table *table, uint64_t id, uint32_t index)
{
	parse->damaged |= id_table_find(table, id) != INDEX_NONE;
	if (id < table->dense_count)
		table->dense[id] = index + 1;
	else
		*index_map_at(&table->sparse, id) = index;
}

bool pprof_has_type(struct pprof_parse *parse, size_t column, const char *type, const char *unit)
{
	const struct pprof_value_type *is = column < parse->message.sample_types.count
						    ? &parse->message.sample_types.items[column]
						    : NULL;

	return is && (!type || !strcmp(pprof_string(parse, is->type), type)) &&
	       !strcmp(pprof_string(parse, is->unit), unit);
}

static void add_object(struct pprof_parse *parse, struct wire mapping)
{
	int64_t fields[PPROF_MAPPING_BUILD_ID + 1];
	struct imported_object object;
	const char *path;

	pprof_read_numbers(mapping, fields, G_N_ELEMENTS(fields));
	path = pprof_string(parse, fields[PPROF_MAPPING_FILENAME]);
	object = (struct imported_object){
		.kind = g_str_has_prefix(path, "[kernel") ? MODULE_KERNEL
			: !strcmp(path, "[vdso]")	  ? MODULE_VDSO
							  : MODULE_FILE,
		.path = *path ? path : NAME_UNKNOWN,
		.build_id = pprof_string(parse, fields[PPROF_MAPPING_BUILD_ID]),
	};
	pprof_add_id(parse, &parse->objects, fields[PPROF_MAPPING_ID],
		     profile_add_object(parse->profile, &object));
}

static void add_objects(struct pprof_parse *parse)
{
	static const struct imported_object none = { .kind = MODULE_FILE, .path = NAME_UNKNOWN };
	struct pprof_message *message = &parse->message;

	pprof_add_id(parse, &parse->objects, 0, profile_add_object(parse->profile, &none));
	parse->no_frame = profile_add_frame(parse->profile, 0, 0);
	for (size_t i = 0; i < message->mappings.count; i++)
		add_object(parse, pprof_wire(message, message->mappings.items[i]));
}

static void add_line(struct pprof_parse *parse, struct wire line)
{
	struct source_frame frame = { .name = NAME_UNKNOWN };
	int64_t fields[PPROF_LINE_LINE + 1];
	uint32_t index;

	pprof_read_numbers(line, fields, G_N_ELEMENTS(fields));
	frame.line = CLAMP(fields[PPROF_LINE_LINE], 0, INT_MAX);
	index = pprof_find_id(parse, &parse->functions, fields[PPROF_LINE_FUNCTION_ID]);
	if (!parse->damaged) {
		const struct pprof_function *function = &parse->message.functions.items[index];
		const char *name = pprof_string(parse, function->name);
		const char *file = pprof_string(parse, function->filename);

		frame.name = *name ? name : NAME_UNKNOWN;
		frame.file = *file ? file : NULL;
		frame.first_line = CLAMP(function->start_line, 0, INT_MAX);
	}
	g_array_append_val(parse->profile->lines, frame);
}

/* Such as [unknown], [kernel] or prog+0x1040. */
static bool is_placeholder(const char *name, const struct imported_object *object)
{
	return *name == '[' || strstr(name, "+0x") || !strcmp(name, object->dso ?: object->path);
}

/*
 * ktop keeps a file's unnamed frames in a mapping of their own, but pprof tools merge that with the
 * file's other mapping. So a named frame moves to a copy of the object that is not marked as
 * unnamed.
 */
static uint32_t object_for(struct parsed_profile *profile, uint32_t *copies, uint32_t index,
			   const char *name)
{
	struct imported_object object =
		g_array_index(profile->objects, struct imported_object, index);

	if (!object.reason || is_placeholder(name, &object))
		return index;
	object.reason = NAME_FOUND;
	if (!copies[index])
		copies[index] = profile_add_object(profile, &object);
	return copies[index];
}

static bool add_frame(struct pprof_parse *parse, struct wire location, uint32_t *copies,
		      GError **error)
{
	const GArray *lines = parse->profile->lines;
	uint64_t id = 0, mapping_id = 0;
	uint32_t line_count = 0, object;

	for (struct wire_field field; wire_next(&location, &field);) {
		if (field.number == PPROF_LOCATION_ID)
			id = wire_number(&field);
		else if (field.number == PPROF_LOCATION_MAPPING_ID)
			mapping_id = wire_number(&field);
		else if (field.number == PPROF_LOCATION_LINES && line_count++ < INLINED_MAX)
			add_line(parse, wire_bytes(&field));
	}
	if (line_count > INLINED_MAX)
		return format_error(error, "a frame has over %d inlined functions", INLINED_MAX);
	if (lines->len > PPROF_PARTS_MAX)
		return format_error(error, "its frames have over %d functions in all",
				    PPROF_PARTS_MAX);
	object = pprof_find_id(parse, &parse->objects, mapping_id);
	if (line_count)
		object = object_for(parse->profile, copies, object,
				    g_array_index(lines, struct source_frame, lines->len - 1).name);
	pprof_add_id(parse, &parse->frames, id,
		     profile_add_frame(parse->profile, object, line_count));
	return true;
}

static bool add_frames(struct pprof_parse *parse, GError **error)
{
	g_autofree uint32_t *copies = g_new0(uint32_t, parse->profile->objects->len);
	struct pprof_message *message = &parse->message;

	array_reserve(parse->profile->frames, message->locations.count);
	array_reserve(parse->profile->lines, message->locations.count);
	for (size_t i = 0; i < message->functions.count; i++)
		pprof_add_id(parse, &parse->functions, message->functions.items[i].id, i);
	for (size_t i = 0; i < message->locations.count; i++)
		if (!add_frame(parse, pprof_wire(message, message->locations.items[i]), copies,
			       error))
			return false;
	return true;
}

/* A summed profile's comment has its end and the sampled time. time_nanos has its start. */
static void describe_sum(struct pprof_parse *parse)
{
	struct profile_interval *sum = (void *)parse->profile->intervals->data;
	int64_t origin = parse->message.time_nanos;

	if (parse->profile->intervals->len != 1)
		return;
	if (origin > 0 && (uint64_t)origin < interval_start(sum))
		sum->gaps = interval_start(sum) - origin;
	sum->is_sum = sum->length + sum->gaps > NSEC_PER_SEC;
}

static bool refuse_malformed(GError **error)
{
	return format_error(error, "it is not perf.data, pprof or folded stacks, or is damaged");
}

static bool convert(struct pprof_parse *parse, GError **error)
{
	add_objects(parse);
	parse->profile->sides = pprof_find_sides(parse);
	if (!pprof_parse_comments(parse, error) || !add_frames(parse, error))
		return false;
	if (!parse->profile->by_ktop)
		pprof_describe_foreign(parse);
	describe_sum(parse);
	if (parse->profile->events->len > EVENTS_MAX)
		return format_error(error, "it has over %d events", EVENTS_MAX);
	if (!parse->damaged && !pprof_parse_samples(parse, error))
		return false;
	if (parse->message.malformed)
		return refuse_malformed(error);
	if (parse->quoted_bytes > QUOTED_BYTES_MAX)
		return format_error(error, "it refers to over %d GB of text",
				    (int)(QUOTED_BYTES_MAX >> 30));
	return !parse->damaged || format_error(error, "it is a damaged profile");
}

static bool take_profile(struct pprof_parse *parse, GError **error)
{
	const struct pprof_message *message = &parse->message;
	g_autofree const char **texts = g_new0(const char *, message->strings.count);
	g_autofree int64_t *values = g_new(int64_t, message->sample_types.count);
	g_autoptr(GArray) columns = g_array_new(false, false, sizeof(struct event_columns));
	g_autoptr(GHashTable) keys = g_hash_table_new(g_str_hash, g_str_equal);
	bool taken;

	parse->texts = texts;
	parse->values = values;
	parse->columns = columns;
	parse->keys = keys;
	parse->objects = id_table_for(message->mappings.count);
	parse->functions = id_table_for(message->functions.count);
	parse->frames = id_table_for(message->locations.count);
	taken = convert(parse, error);
	id_table_clear(&parse->intervals);
	id_table_clear(&parse->frames);
	id_table_clear(&parse->functions);
	id_table_clear(&parse->objects);
	return taken;
}

bool profile_from_pprof(struct parsed_profile *profile, const uint8_t *bytes, size_t size,
			GError **error)
{
	struct pprof_parse parse = { profile, .cpu_column = COLUMN_NONE };
	bool parsed = pprof_message_index(&parse.message, bytes, size, error);

	if (parsed)
		parsed = parse.message.malformed ? refuse_malformed(error)
						 : take_profile(&parse, error);
	pprof_message_clear(&parse.message);
	return parsed;
}
