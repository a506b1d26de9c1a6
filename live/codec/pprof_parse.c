/* A profile's strings, mappings and locations, and the events of one that is not ktop's. */
#include "live/codec/pprof_parse.h"
#include "config/base/errors.h"
#include "live/codec/pprof_keywords.h"
#include "symbols/core/symbolize.h"

#define UNPACKED_BYTES_MAX (1 << 30)

/* A byte can refer to a long string, which is then searched or copied once more. */
#define QUOTED_BYTES_MAX (UINT64_C(2) << 30)

#define BLOCK_BYTES (256 << 10)
#define INLINED_MAX 1024

/* protobuf-c makes many small allocations, up to a hundred bytes for each that it reads. */
struct arena {
	GPtrArray *blocks;
	uint8_t *next;
	size_t room;
	size_t used;
};

static void *arena_take(void *context, size_t size)
{
	struct arena *arena = context;

	size = MIN(size, UNPACKED_BYTES_MAX) / sizeof(uint64_t) * sizeof(uint64_t) +
	       sizeof(uint64_t);
	if (size > arena->room) {
		arena->used += MAX(size, BLOCK_BYTES);
		if (arena->used > UNPACKED_BYTES_MAX)
			return NULL;
		arena->room = MAX(size, BLOCK_BYTES);
		arena->next = g_malloc(arena->room);
		g_ptr_array_add(arena->blocks, arena->next);
	}
	arena->room -= size;
	arena->next += size;
	return arena->next - size;
}

static void arena_keep(void *context G_GNUC_UNUSED, void *pointer G_GNUC_UNUSED)
{
}

const char *pprof_parse_text(struct pprof_parse *parse, int64_t index)
{
	const ProtobufCBinaryData *string;

	if ((uint64_t)index >= parse->message->n_strings) {
		parse->damaged = true;
		return "";
	}
	string = &parse->message->strings[index];
	parse->quoted_bytes += MIN(string->len, PROFILE_NAME_MAX);
	if (parse->quoted_bytes > QUOTED_BYTES_MAX) {
		parse->damaged = true;
		return "";
	}
	if (!parse->texts[index])
		parse->texts[index] =
			profile_text(parse->profile, (const char *)string->data, string->len);
	return parse->texts[index];
}

uint32_t pprof_parse_find(struct pprof_parse *parse, GHashTable *table, uint64_t id)
{
	uint32_t found = GPOINTER_TO_UINT(g_hash_table_lookup(table, GSIZE_TO_POINTER(id)));

	parse->damaged |= !found;
	return found - !!found;
}

static void enter(struct pprof_parse *parse, GHashTable *table, uint64_t id, uint32_t index)
{
	parse->damaged |=
		!g_hash_table_insert(table, GSIZE_TO_POINTER(id), GUINT_TO_POINTER(index + 1));
}

bool pprof_parse_is_type(struct pprof_parse *parse, size_t column, const char *type,
			 const char *unit)
{
	const Pprof__ValueType *is = column < parse->message->n_sample_types
					     ? parse->message->sample_types[column]
					     : NULL;

	return is && (!type || !strcmp(pprof_parse_text(parse, is->type), type)) &&
	       !strcmp(pprof_parse_text(parse, is->unit), unit);
}

static void add_objects(struct pprof_parse *parse)
{
	static const struct imported_object none = { .kind = MODULE_FILE, .path = NAME_UNKNOWN };

	enter(parse, parse->objects, 0, profile_add_object(parse->profile, &none));
	parse->no_frame = profile_add_frame(parse->profile, 0, 0);
	for (size_t i = 0; i < parse->message->n_mappings; i++) {
		const Pprof__Mapping *mapping = parse->message->mappings[i];
		const char *path = pprof_parse_text(parse, mapping->filename);
		const struct imported_object object = {
			.kind = g_str_has_prefix(path, "[kernel") ? MODULE_KERNEL
				: !strcmp(path, "[vdso]")	  ? MODULE_VDSO
								  : MODULE_FILE,
			.path = *path ? path : NAME_UNKNOWN,
			.build_id = pprof_parse_text(parse, mapping->build_id),
		};

		enter(parse, parse->objects, mapping->id,
		      profile_add_object(parse->profile, &object));
	}
}

static void add_line(struct pprof_parse *parse, GHashTable *functions, const Pprof__Line *line)
{
	uint32_t index = pprof_parse_find(parse, functions, line->function_id);
	struct source_frame frame = { .name = NAME_UNKNOWN, .line = CLAMP(line->line, 0, INT_MAX) };

	if (!parse->damaged) {
		const Pprof__Function *function = parse->message->functions[index];
		const char *name = pprof_parse_text(parse, function->name ?: function->system_name);
		const char *file = pprof_parse_text(parse, function->filename);

		frame.name = *name ? name : NAME_UNKNOWN;
		frame.file = *file ? file : NULL;
	}
	g_array_append_val(parse->profile->lines, frame);
}

/* Such as [unknown], [kernel] or prog+0x1040. */
static bool is_placeholder(const char *name, const struct imported_object *object)
{
	return *name == '[' || strstr(name, "+0x") || !strcmp(name, object->dso ?: object->path);
}

/*
 * ktop keeps a file's frames without a name in a mapping of their own, which pprof tools join with
 * the other. So a frame with a name goes to a copy of the object that has no gap.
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

static bool add_frames(struct pprof_parse *parse, GError **error)
{
	g_autoptr(GHashTable) functions = g_hash_table_new(NULL, NULL);
	g_autofree uint32_t *copies = g_new0(uint32_t, parse->profile->objects->len);
	const Pprof__Profile *message = parse->message;
	const GArray *lines = parse->profile->lines;

	for (size_t i = 0; i < message->n_functions; i++)
		enter(parse, functions, message->functions[i]->id, i);
	for (size_t i = 0; i < message->n_locations; i++) {
		const Pprof__Location *location = message->locations[i];
		uint32_t object = pprof_parse_find(parse, parse->objects, location->mapping_id);

		if (location->n_lines > INLINED_MAX)
			return format_error(error, "a frame has over %d inlined functions",
					    INLINED_MAX);
		for (size_t line = 0; line < location->n_lines; line++)
			add_line(parse, functions, location->lines[line]);
		if (location->n_lines)
			object = object_for(
				parse->profile, copies, object,
				g_array_index(lines, struct source_frame, lines->len - 1).name);
		enter(parse, parse->frames, location->id,
		      profile_add_frame(parse->profile, object, location->n_lines));
	}
	return true;
}

static bool is_cpu_time(struct pprof_parse *parse, size_t column)
{
	return pprof_parse_is_type(parse, column, "cpu", "nanoseconds") &&
	       pprof_parse_is_type(parse, column - 1, "samples", "count");
}

static void add_foreign_event(struct pprof_parse *parse, size_t column)
{
	const Pprof__Profile *message = parse->message;
	const Pprof__ValueType *type = message->sample_types[column];
	struct event_columns columns = { COLUMN_NONE, column };
	struct profile_event *added;

	if (is_cpu_time(parse, column + 1))
		return;
	/* A type such as alloc_space follows the one that counts it. */
	if (pprof_parse_is_type(parse, column, NULL, "count"))
		columns.samples = column;
	else if (pprof_parse_is_type(parse, column - 1, NULL, "count"))
		columns.samples = column - 1;
	g_array_append_val(parse->columns, columns);

	added = profile_add_event(parse->profile, pprof_parse_text(parse, type->type));
	added->has_cpu_time = pprof_parse_is_type(parse, column, "cpu", "nanoseconds");
	added->event.weighs_time = added->event.generic = added->has_cpu_time;
	if (added->has_cpu_time)
		parse->cpu_column = column;
	if (is_cpu_time(parse, column) && message->period > 0)
		added->event.frequency = (NSEC_PER_SEC + message->period / 2) / message->period;
	if (!added->event.frequency)
		added->event.unit = pprof_parse_text(parse, type->unit);
}

/* Unless one is named, the default type is the last. */
static void describe_foreign(struct pprof_parse *parse)
{
	const Pprof__Profile *message = parse->message;
	const char *wanted = pprof_parse_text(parse, message->default_sample_type);
	struct profile_interval interval = { .length = CLAMP(message->duration_nanos, 0,
							     (int64_t)PROFILE_TIME_MAX / 2) };
	size_t first = 0;

	while (first < message->n_sample_types - 1 &&
	       strcmp(pprof_parse_text(parse, message->sample_types[first]->type), wanted))
		first++;
	first += is_cpu_time(parse, first + 1);
	add_foreign_event(parse, first);
	for (size_t column = 0; column < message->n_sample_types; column++)
		if (column != first)
			add_foreign_event(parse, column);
	if (message->time_nanos > 0 && message->time_nanos < (int64_t)PROFILE_TIME_MAX / 2)
		interval.end = message->time_nanos + interval.length;
	g_array_append_val(parse->profile->intervals, interval);
}

/* A sum's comment has its end and the time that was sampled. The profile has its start. */
static void describe_sum(struct pprof_parse *parse)
{
	struct profile_interval *sum = (void *)parse->profile->intervals->data;
	int64_t origin = parse->message->time_nanos;

	if (parse->profile->intervals->len != 1)
		return;
	if (origin > 0 && (uint64_t)origin < interval_start(sum))
		sum->gaps = interval_start(sum) - origin;
	sum->is_sum = sum->length + sum->gaps > NSEC_PER_SEC;
}

static void find_filter(struct pprof_parse *parse)
{
	for (size_t i = 0; i < parse->message->n_comments && !parse->profile->filter; i++) {
		const char *text = pprof_parse_text(parse, parse->message->comments[i]);

		if (!g_str_has_prefix(text, PPROF_REMARK_FILTER))
			continue;
		text += strlen(PPROF_REMARK_FILTER);
		parse->profile->filter = text + strspn(text, " ");
	}
}

static bool convert(struct pprof_parse *parse, GError **error)
{
	if (parse->message->n_sample_types > 2 * EVENTS_MAX + 1)
		return format_error(error, "it has over %d events", EVENTS_MAX);
	add_objects(parse);
	if (!pprof_parse_comments(parse, error) || !add_frames(parse, error))
		return false;
	if (!parse->profile->by_ktop)
		describe_foreign(parse);
	describe_sum(parse);
	find_filter(parse);
	if (parse->profile->events->len > EVENTS_MAX)
		return format_error(error, "it has over %d events", EVENTS_MAX);
	if (!parse->damaged && !pprof_parse_samples(parse, error))
		return false;
	if (parse->quoted_bytes > QUOTED_BYTES_MAX)
		return format_error(error, "it refers to over %d GB of text",
				    (int)(QUOTED_BYTES_MAX >> 30));
	return !parse->damaged || format_error(error, "it is a damaged profile");
}

static bool take_profile(struct parsed_profile *profile, const Pprof__Profile *message,
			 GError **error)
{
	g_autofree const char **texts = g_new0(const char *, message->n_strings);
	g_autoptr(GArray) columns = g_array_new(false, false, sizeof(struct event_columns));
	g_autoptr(GHashTable) objects = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) frames = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) intervals = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) keys = g_hash_table_new(g_str_hash, g_str_equal);

	return convert(&(struct pprof_parse){ profile, message, texts, columns, COLUMN_NONE,
					      objects, frames, intervals, .keys = keys },
		       error);
}

bool profile_from_pprof(struct parsed_profile *profile, const uint8_t *bytes, size_t size,
			GError **error)
{
	g_autoptr(GPtrArray) blocks = g_ptr_array_new_with_free_func(g_free);
	struct arena arena = { .blocks = blocks };
	const Pprof__Profile *message = pprof__profile__unpack(
		&(ProtobufCAllocator){ arena_take, arena_keep, &arena }, size, bytes);

	if (arena.used > UNPACKED_BYTES_MAX)
		return format_error(error, "it would take over %d MB to unpack",
				    UNPACKED_BYTES_MAX >> 20);
	if (!message || !message->n_sample_types || !message->n_strings || message->strings[0].len)
		return format_error(error,
				    "it is not perf.data, pprof or folded stacks, or is damaged");
	return take_profile(profile, message, error);
}
