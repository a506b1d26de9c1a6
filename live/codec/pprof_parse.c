/*
 * Turns profile.proto, as ktop or another tool wrote it, into a parsed profile: first the mappings
 * and locations, then ktop's comments, then the samples. An invalid index or id yields a harmless
 * value and sets `damaged`, which callers check once. One thread at a time.
 */
#include <inttypes.h>

#include "config/base/errors.h"
#include "live/codec/parsed_profile.h"
#include "live/codec/pprof_keywords.h"
#include "live/codec/profile.pb-c.h"
#include "live/events/decoder_ops.h"
#include "symbols/core/symbolize.h"

#define COLUMN_NONE UINT32_MAX

/* The indexes of an event's numbers among a sample's values. */
struct event_columns {
	uint32_t samples; /* may be COLUMN_NONE */
	uint32_t weight;
};

struct pprof_parse {
	struct parsed_profile *profile;
	const Pprof__Profile *message;
	const char **texts;
	GArray *columns;     /* struct event_columns, by event */
	uint32_t cpu_column; /* of the event that has CPU time */
	GHashTable *objects; /* id to index + 1; the next two likewise */
	GHashTable *frames;
	GHashTable *intervals; /* by the `time` label */
	GHashTable *keys;      /* label to sort key */
	uint32_t no_frame;     /* for a sample without a stack */
	uint64_t quoted_bytes; /* bytes of strings, counted at each use */
	bool damaged;	       /* some index or id is invalid */
};

#define UNPACKED_BYTES_MAX (1 << 30)

/* One byte can refer to a long string, which is then searched or copied. This bounds that work. */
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

static const char *string_at(struct pprof_parse *parse, int64_t index)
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

/* Looks up an id in one of the tables. If it is missing, sets `damaged` and returns 0. */
static uint32_t find_id(struct pprof_parse *parse, GHashTable *table, uint64_t id)
{
	uint32_t found = GPOINTER_TO_UINT(g_hash_table_lookup(table, GSIZE_TO_POINTER(id)));

	parse->damaged |= !found;
	return found - !!found;
}

static void add_id(struct pprof_parse *parse, GHashTable *table, uint64_t id, uint32_t index)
{
	parse->damaged |=
		!g_hash_table_insert(table, GSIZE_TO_POINTER(id), GUINT_TO_POINTER(index + 1));
}

static bool has_type(struct pprof_parse *parse, size_t column, const char *type, const char *unit)
{
	const Pprof__ValueType *is = column < parse->message->n_sample_types
					     ? parse->message->sample_types[column]
					     : NULL;

	return is && (!type || !strcmp(string_at(parse, is->type), type)) &&
	       !strcmp(string_at(parse, is->unit), unit);
}

static void add_objects(struct pprof_parse *parse)
{
	static const struct imported_object none = { .kind = MODULE_FILE, .path = NAME_UNKNOWN };

	add_id(parse, parse->objects, 0, profile_add_object(parse->profile, &none));
	parse->no_frame = profile_add_frame(parse->profile, 0, 0);
	for (size_t i = 0; i < parse->message->n_mappings; i++) {
		const Pprof__Mapping *mapping = parse->message->mappings[i];
		const char *path = string_at(parse, mapping->filename);
		const struct imported_object object = {
			.kind = g_str_has_prefix(path, "[kernel") ? MODULE_KERNEL
				: !strcmp(path, "[vdso]")	  ? MODULE_VDSO
								  : MODULE_FILE,
			.path = *path ? path : NAME_UNKNOWN,
			.build_id = string_at(parse, mapping->build_id),
		};

		add_id(parse, parse->objects, mapping->id,
		       profile_add_object(parse->profile, &object));
	}
}

static void add_line(struct pprof_parse *parse, GHashTable *functions, const Pprof__Line *line)
{
	uint32_t index = find_id(parse, functions, line->function_id);
	struct source_frame frame = { .name = NAME_UNKNOWN, .line = CLAMP(line->line, 0, INT_MAX) };

	if (!parse->damaged) {
		const Pprof__Function *function = parse->message->functions[index];
		const char *name = string_at(parse, function->name ?: function->system_name);
		const char *file = string_at(parse, function->filename);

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

static bool add_frames(struct pprof_parse *parse, GError **error)
{
	g_autoptr(GHashTable) functions = g_hash_table_new(NULL, NULL);
	g_autofree uint32_t *copies = g_new0(uint32_t, parse->profile->objects->len);
	const Pprof__Profile *message = parse->message;
	const GArray *lines = parse->profile->lines;

	for (size_t i = 0; i < message->n_functions; i++)
		add_id(parse, functions, message->functions[i]->id, i);
	for (size_t i = 0; i < message->n_locations; i++) {
		const Pprof__Location *location = message->locations[i];
		uint32_t object = find_id(parse, parse->objects, location->mapping_id);

		if (location->n_lines > INLINED_MAX)
			return format_error(error, "a frame has over %d inlined functions",
					    INLINED_MAX);
		for (size_t line = 0; line < location->n_lines; line++)
			add_line(parse, functions, location->lines[line]);
		if (location->n_lines)
			object = object_for(
				parse->profile, copies, object,
				g_array_index(lines, struct source_frame, lines->len - 1).name);
		add_id(parse, parse->frames, location->id,
		       profile_add_frame(parse->profile, object, location->n_lines));
	}
	return true;
}

static bool is_cpu_time(struct pprof_parse *parse, size_t column)
{
	return has_type(parse, column, "cpu", "nanoseconds") &&
	       has_type(parse, column - 1, "samples", "count");
}

static bool has_negatives(const Pprof__Profile *message, size_t column)
{
	for (size_t i = 0; i < message->n_samples; i++)
		if (column < message->samples[i]->n_values &&
		    message->samples[i]->values[column] < 0)
			return true;
	return false;
}

/* Negative values make a delta. But pprof's -diff_base keeps its base apart, under a label. */
static enum input_sides sides_of(struct pprof_parse *parse)
{
	enum input_sides sides = SIDES_ONE;

	for (size_t i = 0; i < parse->message->n_samples; i++) {
		const Pprof__Sample *sample = parse->message->samples[i];
		bool negative = false, of_base = false;

		for (size_t column = 0; column < sample->n_values; column++)
			negative |= sample->values[column] < 0;
		if (!negative)
			continue;
		for (size_t label = 0; label < sample->n_labels; label++)
			of_base |= !strcmp(string_at(parse, sample->labels[label]->key),
					   "pprof::base");
		if (!of_base)
			return SIDES_DELTA;
		sides = SIDES_PAIR;
	}
	return sides;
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
	if (has_type(parse, column, NULL, "count"))
		columns.samples = column;
	else if (has_type(parse, column - 1, NULL, "count"))
		columns.samples = column - 1;
	/* Objects can fall while all bytes rise. */
	if (parse->profile->sides && !has_negatives(message, column) &&
	    has_negatives(message, columns.samples))
		columns.samples = COLUMN_NONE;
	g_array_append_val(parse->columns, columns);

	added = profile_add_event(parse->profile, string_at(parse, type->type));
	added->has_before = parse->profile->sides && has_negatives(message, column);
	added->has_cpu_time = has_type(parse, column, "cpu", "nanoseconds");
	added->event.weighs_time = added->event.generic = added->has_cpu_time;
	if (added->has_cpu_time)
		parse->cpu_column = column;
	if (is_cpu_time(parse, column) && message->period > 0)
		added->event.frequency = (NSEC_PER_SEC + message->period / 2) / message->period;
	if (!added->event.frequency)
		added->event.unit = string_at(parse, type->unit);
}

/* Makes events of another tool's sample types. Unless one is named, the default is the last. */
static void describe_foreign(struct pprof_parse *parse)
{
	const Pprof__Profile *message = parse->message;
	const char *wanted = string_at(parse, message->default_sample_type);
	struct profile_interval interval = { .length = CLAMP(message->duration_nanos, 0,
							     (int64_t)PROFILE_TIME_MAX / 2) };
	size_t first = 0;

	while (first < message->n_sample_types - 1 &&
	       strcmp(string_at(parse, message->sample_types[first]->type), wanted))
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

/* A summed profile's comment has its end and the sampled time. time_nanos has its start. */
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
		const char *text = string_at(parse, parse->message->comments[i]);

		if (!g_str_has_prefix(text, PPROF_REMARK_FILTER))
			continue;
		text += strlen(PPROF_REMARK_FILTER);
		parse->profile->filter = text + strspn(text, " ");
	}
}

/* Small enough that sums over any range of time fit in 64 bits. */
#define COUNT_MAX (UINT64_C(1) << 44)

#define INTERVALS_MAX (1 << 20)

struct comment {
	struct pprof_parse *parse;
	const char *pairs; /* each with a space before it */
};

/* Returns the raw value, which ends at the next space, or "" if the key is not there. */
static const char *comment_value(const struct comment *comment, const char *key)
{
	size_t length = strlen(key);

	for (const char *at = strchr(comment->pairs, ' '); at; at = strchr(at + 1, ' '))
		if (!strncmp(at + 1, key, length) && at[length + 1] == '=')
			return at + length + 2;
	return "";
}

static uint64_t comment_number(const struct comment *comment, const char *key, uint64_t max)
{
	char *end;
	uint64_t number = g_ascii_strtoull(comment_value(comment, key), &end, 10);

	if (number <= max && (!*end || *end == ' '))
		return number;
	comment->parse->damaged = true;
	return 0;
}

static bool comment_flag(const struct comment *comment, const char *key)
{
	return comment_number(comment, key, UINT64_MAX);
}

/* A file can repeat a comment any number of times, so each text is stored once. */
static const char *decode(struct pprof_parse *parse, const char *text, size_t length)
{
	g_autofree char *plain = g_uri_unescape_segment(text, text + length, NULL);

	parse->damaged |= !plain;
	return plain ? g_string_chunk_insert_const(parse->profile->texts, plain) : "";
}

static const char *comment_text(const struct comment *comment, const char *key)
{
	const char *value = comment_value(comment, key);

	return decode(comment->parse, value, strcspn(value, " "));
}

/* Returns the index of the word in a table of pprof_keywords.h, or `otherwise`. */
static unsigned int word_index(const char *const *words, unsigned int count, const char *word,
			       unsigned int otherwise)
{
	for (unsigned int i = 0; i < count; i++)
		if (!strcmp(words[i] ?: "", word))
			return i;
	return otherwise;
}

static void take_run(const struct comment *comment)
{
	struct parsed_profile *profile = comment->parse->profile;
	const char *stacks = comment_text(comment, "stacks"), *host = comment_text(comment, "host");

	if (*host)
		profile->host = host;
	profile->cpus = comment_number(comment, "cpus", INT_MAX);
	profile->cpu_wide = comment_flag(comment, "cpu_wide");
	profile->inline_frames = comment_flag(comment, "inline");
	profile->stacks = *stacks;
	profile->method = word_index(pprof_stack_methods, G_N_ELEMENTS(pprof_stack_methods), stacks,
				     STACKS_FP);
	profile->dump_size = comment_number(comment, "dump_size", DUMP_SIZE_LIMIT);
}

static void take_keys(struct pprof_parse *parse, GPtrArray *keys, const char *list)
{
	for (size_t length; (length = strcspn(list, ", ")) && keys->len < PROFILE_KEYS_MAX;
	     list += length + (list[length] == ',')) {
		const char *key = decode(parse, list, length);

		g_ptr_array_add(keys, (char *)key);
		g_hash_table_insert(parse->keys, (char *)pprof_served_name(pprof_key_label(key)),
				    (char *)key);
		g_hash_table_insert(parse->keys, (char *)pprof_key_label(key), (char *)key);
	}
}

static void take_event(const struct comment *comment)
{
	struct pprof_parse *parse = comment->parse;
	size_t last = parse->message->n_sample_types - 1;
	struct event_columns columns = { comment_number(comment, "samples", last),
					 comment_number(comment, "weight", last) };
	struct profile_event *added = profile_add_event(parse->profile, NULL);
	const char *unit = comment_text(comment, "unit");

	g_array_append_val(parse->columns, columns);
	added->event = (struct sampled_event){
		.name = comment_text(comment, "name"),
		.weighs_time = comment_flag(comment, "weighs_time"),
		.generic = comment_flag(comment, "generic"),
		.from_wildcard = comment_flag(comment, "from_wildcard"),
		.lower_bound = comment_flag(comment, "lower_bound"),
		.frequency = comment_number(comment, "frequency", NSEC_PER_SEC),
		.period = comment_number(comment, "period", UINT64_MAX),
		.is_sum = comment_flag(comment, "is_sum"),
		.parts = { comment_number(comment, "first", EVENTS_MAX),
			   comment_number(comment, "second", EVENTS_MAX) },
		.unit = *unit ? unit : NULL,
	};
	if (comment_flag(comment, "has_waits") && !added->event.is_sum)
		added->event.decoder = DECODER_WAITS;
	added->has_cpu_time = !columns.samples && has_type(parse, 1, "cpu", "nanoseconds");
	added->event.cpu_time_measured = added->has_cpu_time && comment_flag(comment, "measured");
	if (added->has_cpu_time)
		parse->cpu_column = 1;
	if (sampled_event_tells_cpu_time(&added->event))
		added->tick = sampled_event_interval(&added->event);
	take_keys(parse, added->keys, comment_value(comment, "keys"));
	parse->damaged |= parse->profile->events->len > EVENTS_MAX;
}

static void add_loss(const struct comment *comment, uint16_t event)
{
	struct parsed_profile *profile = comment->parse->profile;
	GArray *intervals = profile->intervals;
	struct profile_loss loss = { event,
				     comment_number(comment, "lost", COUNT_MAX),
				     comment_number(comment, "throttled", COUNT_MAX),
				     comment_number(comment, "thinned", COUNT_MAX),
				     comment_number(comment, "idle", INT64_MAX),
				     comment_number(comment, "unwatched", PROFILE_TIME_MAX) };

	if (!intervals->len) {
		comment->parse->damaged = true;
	} else if (loss.lost || loss.throttled || loss.thinned || loss.idle || loss.unwatched) {
		g_array_append_val(profile->losses, loss);
		g_array_index(intervals, struct profile_interval, intervals->len - 1).loss_count++;
	}
}

static void take_loss(const struct comment *comment)
{
	add_loss(comment, comment_number(comment, "event", EVENTS_MAX));
}

static void take_slice(const struct comment *comment)
{
	struct pprof_parse *parse = comment->parse;
	GArray *intervals = parse->profile->intervals;
	struct profile_interval interval = {
		.end = comment_number(comment, "wall", PROFILE_TIME_MAX / NSEC_PER_USEC) *
		       NSEC_PER_USEC,
		.length = comment_number(comment, "length", PROFILE_TIME_MAX),
		.usage = { .busy = comment_number(comment, "busy", COUNT_MAX),
			   .all = comment_number(comment, "all", COUNT_MAX),
			   .own = comment_number(comment, "own", PROFILE_TIME_MAX) },
		.lost_tracking = comment_number(comment, "lost_tracking", COUNT_MAX),
		.exits = comment_number(comment, "exits", COUNT_MAX),
		.command_starts = comment_number(comment, "command_starts", COUNT_MAX),
		.command_ends = comment_number(comment, "command_ends", COUNT_MAX),
		.flat = comment_flag(comment, "flat"),
		.first_loss = parse->profile->losses->len,
	};

	if (interval.length > interval.end)
		interval.end = 0;
	g_array_append_val(intervals, interval);
	g_hash_table_insert(parse->intervals,
			    GSIZE_TO_POINTER(comment_number(comment, "time", INT64_MAX)),
			    GUINT_TO_POINTER(intervals->len));
	add_loss(comment, EVENT_ANY);
	parse->damaged |= intervals->len > INTERVALS_MAX;
}

static const struct {
	const char *word;
	void (*take)(const struct comment *comment);
} kinds[] = {
	{ PPROF_COMMENT_SLICE, take_slice },
	{ PPROF_COMMENT_LOSS, take_loss },
	{ PPROF_COMMENT_EVENT, take_event },
};

/* Whether the comment of that index begins with the word. */
static bool open_comment(struct comment *comment, size_t index, const char *word)
{
	const char *text = string_at(comment->parse, comment->parse->message->comments[index]);

	if (!g_str_has_prefix(text, word))
		return false;
	comment->pairs = text + strlen(word);
	return !*comment->pairs || *comment->pairs == ' ';
}

static bool refers_to_events(const struct parsed_profile *profile)
{
	const struct profile_event *events = (const void *)profile->events->data;
	size_t count = profile->events->len;

	for (size_t i = 0; i < profile->losses->len; i++) {
		uint16_t event = g_array_index(profile->losses, struct profile_loss, i).event;

		if (event != EVENT_ANY && event >= count)
			return false;
	}
	for (size_t i = 0; i < count; i++)
		if (events[i].event.parts[0] >= count || events[i].event.parts[1] >= count)
			return false;
	return count;
}

static bool is_first(GHashTable *seen, const struct comment *comment, const char *key)
{
	return g_hash_table_add(seen, GSIZE_TO_POINTER(comment_number(comment, key, UINT64_MAX)));
}

/*
 * pprof tools keep the comments of all files that they merge, each text once. The comments still
 * describe the samples if they are of one run's events, and if their slices have distinct labels
 * and add up to the duration.
 */
static bool is_by_ktop(struct comment *comment)
{
	const Pprof__Profile *message = comment->parse->message;
	g_autoptr(GHashTable) columns = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) times = g_hash_table_new(NULL, NULL);
	uint64_t length = 0;
	bool fits = true;

	for (size_t i = 1; i < message->n_comments && fits; i++) {
		if (open_comment(comment, i, PPROF_COMMENT_SLICE)) {
			length += comment_number(comment, "length", UINT64_MAX);
			fits = is_first(times, comment, "time");
		} else if (open_comment(comment, i, PPROF_COMMENT_EVENT)) {
			fits = is_first(columns, comment, "samples");
		} else {
			fits = !open_comment(comment, i, PPROF_COMMENT_RUN);
		}
	}
	/*
	 * Samples without a time belong to the slice without one, so that must be the only slice.
	 */
	fits &= g_hash_table_size(times) == 1 || !g_hash_table_contains(times, NULL);
	return fits && length == (uint64_t)message->duration_nanos;
}

/* When matched by path, several comments may describe one object. Conflicting reasons cancel. */
static void describe_object(const struct comment *comment, struct imported_object *object)
{
	const char *dso = comment_text(comment, "dso");
	enum name_status gap = word_index(pprof_name_gaps, NAME_STATUS_COUNT,
					  comment_text(comment, "gap"), NAME_NOT_GIVEN);
	enum line_status line_status =
		word_index(pprof_line_gaps, LINE_STATUS_COUNT, comment_text(comment, "line_gap"),
			   LINE_NOT_GIVEN);

	if (*dso)
		object->dso = dso;
	if (comment_flag(comment, "kernel"))
		object->kind = MODULE_KERNEL;
	else if (comment_flag(comment, "jit"))
		object->kind = MODULE_JIT;
	else if (comment_flag(comment, "managed"))
		object->kind = MODULE_MANAGED;
	if (gap)
		object->reason = object->reason && object->reason != gap ? NAME_NOT_GIVEN : gap;
	if (line_status)
		object->line_status = object->line_status && object->line_status != line_status
					      ? LINE_NOT_GIVEN
					      : line_status;
}

/* Returns NULL if the comment's id is no longer that of its mapping. */
static struct imported_object *object_by_id(const struct comment *comment)
{
	struct pprof_parse *parse = comment->parse;
	uint32_t found = GPOINTER_TO_UINT(g_hash_table_lookup(
		parse->objects, GSIZE_TO_POINTER(comment_number(comment, "id", UINT64_MAX))));
	const char *path = comment_text(comment, "path");
	struct imported_object *object;

	if (found <= 1)
		return NULL;
	object = &g_array_index(parse->profile->objects, struct imported_object, found - 1);
	return !*path || !strcmp(path, object->path) ? object : NULL;
}

static void take_mappings_by_path(struct comment *comment)
{
	g_autoptr(GHashTable) described = g_hash_table_new(g_str_hash, g_str_equal);
	GArray *objects = comment->parse->profile->objects;
	struct imported_object *all = (void *)objects->data, *first;

	for (size_t i = objects->len; --i;)
		g_hash_table_insert(described, (char *)all[i].path, &all[i]);
	for (size_t i = 0; i < comment->parse->message->n_comments; i++) {
		if (!open_comment(comment, i, PPROF_COMMENT_MAPPING))
			continue;
		first = g_hash_table_lookup(described, comment_text(comment, "path"));
		if (first)
			describe_object(comment, first);
	}
	for (size_t i = 1; i < objects->len; i++) {
		const char *build_id = all[i].build_id;

		first = g_hash_table_lookup(described, all[i].path);
		all[i] = *first;
		all[i].build_id = build_id;
	}
}

/* Matches #mapping comments by id, or by path if a pprof tool has renumbered the mappings. */
static void take_mappings(struct comment *comment)
{
	size_t count = comment->parse->message->n_comments;

	for (size_t i = 0; i < count; i++) {
		if (open_comment(comment, i, PPROF_COMMENT_MAPPING) && !object_by_id(comment)) {
			take_mappings_by_path(comment);
			return;
		}
	}
	for (size_t i = 0; i < count; i++)
		if (open_comment(comment, i, PPROF_COMMENT_MAPPING))
			describe_object(comment, object_by_id(comment));
}

/* If ktop's comments fit the samples, sets `by_ktop` and takes events and intervals from them. */
static bool parse_comments(struct pprof_parse *parse, GError **error)
{
	struct parsed_profile *profile = parse->profile;
	struct comment comment = { .parse = parse };
	bool has_run = parse->message->n_comments && open_comment(&comment, 0, PPROF_COMMENT_RUN);
	uint64_t version = has_run ? comment_number(&comment, "version", UINT64_MAX) : 0;

	if (version > PPROF_VERSION)
		return format_error(error,
				    "it is of version %" PRIu64 ", and this ktop reads up to %d; "
				    "use a later ktop",
				    version, PPROF_VERSION);
	take_mappings(&(struct comment){ .parse = parse });
	profile->by_ktop =
		has_run && !profile->sides && is_by_ktop(&(struct comment){ .parse = parse });
	if (!profile->by_ktop)
		return true;
	take_run(&comment);
	for (size_t i = 1; i < parse->message->n_comments && !parse->damaged; i++)
		for (size_t kind = 0; kind < G_N_ELEMENTS(kinds); kind++)
			if (open_comment(&comment, i, kinds[kind].word))
				kinds[kind].take(&comment);
	/* A run that ended before its first slice. */
	if (!profile->intervals->len)
		g_array_set_size(profile->intervals, 1);
	parse->damaged |= !refers_to_events(profile);
	return true;
}

enum role {
	ROLE_COMM,
	ROLE_CGROUP,
	ROLE_HOST,
	ROLE_PID,
	ROLE_TID,
	ROLE_CPU,
	ROLE_PROCESS,

	/* In a file that is not ktop's, these are labels like any other. */
	ROLE_STACK,
	ROLE_TIME,
	ROLE_EVENT,
	ROLE_TICKS,
	ROLE_IDLE_CLASS,
	ROLE_PERIOD,
	ROLE_COUNT,
};

static const struct {
	const char *label;
	int64_t max; /* 0 for a string label */
} roles[ROLE_COUNT] = {
	[ROLE_COMM] = { PPROF_LABEL_COMM },
	[ROLE_CGROUP] = { PPROF_LABEL_CGROUP },
	[ROLE_HOST] = { PPROF_LABEL_HOST },
	[ROLE_PID] = { PPROF_LABEL_PID, INT32_MAX },
	[ROLE_TID] = { PPROF_LABEL_TID, INT32_MAX },
	[ROLE_CPU] = { PPROF_LABEL_CPU, INT16_MAX },
	[ROLE_PROCESS] = { PPROF_LABEL_PROCESS },
	[ROLE_STACK] = { PPROF_LABEL_STACK },
	[ROLE_TIME] = { PPROF_LABEL_TIME, INT64_MAX },
	[ROLE_EVENT] = { PPROF_LABEL_EVENT, EVENTS_MAX },
	[ROLE_TICKS] = { PPROF_LABEL_TICKS, UINT8_MAX },
	[ROLE_IDLE_CLASS] = { PPROF_LABEL_IDLE_CLASS, IDLE_CLASS_PARKED },
	[ROLE_PERIOD] = { PPROF_LABEL_PERIOD, INT64_MAX },
};

struct sample_labels {
	struct pprof_parse *parse;
	uint8_t *roles; /* by string index: its role + 1, or 0 if not known yet */
	const Pprof__Label *found[ROLE_COUNT];
	GByteArray *others;
};

static enum role role_of(struct sample_labels *labels, const Pprof__Label *label)
{
	struct pprof_parse *parse = labels->parse;
	const char *name = string_at(parse, label->key);
	enum role role = 0;

	if (parse->damaged)
		return ROLE_COUNT;
	if (!labels->roles[label->key]) {
		while (role < ROLE_COUNT && strcmp(roles[role].label, name))
			role++;
		labels->roles[label->key] = role + 1;
	}
	role = labels->roles[label->key] - 1;
	if (role == ROLE_COUNT || (role >= ROLE_STACK && !parse->profile->by_ktop))
		return ROLE_COUNT;
	if (!roles[role].max && label->number)
		return ROLE_COUNT;
	if (roles[role].max &&
	    (label->text || label->number < PROFILE_UNKNOWN || label->number > roles[role].max))
		return ROLE_COUNT;
	return role;
}

/*
 * In another tool's file, each label becomes a sort key of all events. NULL if there are too many.
 */
static const char *key_of(struct pprof_parse *parse, const char *label)
{
	struct parsed_profile *profile = parse->profile;
	const char *key = g_hash_table_lookup(parse->keys, label);

	if (key || profile->by_ktop || !*label ||
	    g_hash_table_size(parse->keys) == PROFILE_KEYS_MAX)
		return key;
	key = label;
	for (enum sort_key fixed = 0; fixed < SORT_PAYLOAD; fixed++) {
		if (!strcmp(label, sort_keys[fixed].name)) {
			g_autofree char *apart = g_strconcat(FIELD_PREFIX, label, NULL);

			key = profile_text(profile, apart, strlen(apart));
		}
	}
	g_hash_table_insert(parse->keys, (char *)label, (char *)key);
	for (size_t i = 0; i < profile->events->len; i++)
		g_ptr_array_add(g_array_index(profile->events, struct profile_event, i).keys,
				(char *)key);
	return key;
}

static void add_other(struct sample_labels *labels, const Pprof__Label *label)
{
	struct pprof_parse *parse = labels->parse;
	const char *key = key_of(parse, string_at(parse, label->key));
	char number[24];
	const char *value = number;

	if (!key || labels->others->len > PROFILE_KEYS_MAX * PROFILE_NAME_MAX)
		return;
	if (label->text || (parse->profile->by_ktop && !label->number && !label->unit))
		value = string_at(parse, label->text);
	else
		g_snprintf(number, sizeof(number), "%" PRId64, label->number);
	g_byte_array_append(labels->others, (const uint8_t *)key, strlen(key) + 1);
	g_byte_array_append(labels->others, (const uint8_t *)value, strlen(value) + 1);
}

static GBytes *intern_others(struct parsed_profile *profile, const GByteArray *others)
{
	GBytes *fresh, *known;

	if (!others->len)
		return NULL;
	profile->label_bytes += others->len;
	fresh = g_bytes_new(others->data, others->len);
	known = g_hash_table_lookup(profile->label_sets, fresh);
	if (known)
		g_bytes_unref(fresh);
	else
		g_hash_table_add(profile->label_sets, fresh);
	return known ?: fresh;
}

static int64_t label_number(const struct sample_labels *labels, enum role role, int64_t otherwise)
{
	return labels->found[role] ? labels->found[role]->number : otherwise;
}

static const char *label_text(const struct sample_labels *labels, enum role role,
			      const char *otherwise)
{
	const Pprof__Label *label = labels->found[role];

	return label ? string_at(labels->parse, label->text) : otherwise;
}

static enum unwind_end end_of(const char *word)
{
	return word_index(pprof_stack_ends, UNWIND_END_COUNT, word,
			  g_str_has_prefix(word, "truncated") ? UNWIND_TRUNCATED : UNWIND_BROKEN);
}

static struct profile_sample read_labels(struct sample_labels *labels, const Pprof__Sample *sample)
{
	struct pprof_parse *parse = labels->parse;
	bool timed = parse->profile->intervals->len > 1;

	memset(labels->found, 0, sizeof(labels->found));
	g_byte_array_set_size(labels->others, 0);
	for (size_t i = 0; i < sample->n_labels; i++) {
		enum role role = role_of(labels, sample->labels[i]);

		if (role == ROLE_COUNT)
			add_other(labels, sample->labels[i]);
		else
			labels->found[role] = sample->labels[i];
	}
	return (struct profile_sample){
		.comm = label_text(labels, ROLE_COMM, NAME_UNKNOWN),
		.process = label_text(labels, ROLE_PROCESS, NULL),
		.cgroup = label_text(labels, ROLE_CGROUP, NULL),
		.host = label_text(labels, ROLE_HOST, NULL),
		.labels = intern_others(parse->profile, labels->others),
		.interval =
			timed ? find_id(parse, parse->intervals, label_number(labels, ROLE_TIME, 0))
			      : 0,
		.pid = label_number(labels, ROLE_PID, PROFILE_UNKNOWN),
		.tid = label_number(labels, ROLE_TID, PROFILE_UNKNOWN),
		.cpu = label_number(labels, ROLE_CPU, PROFILE_UNKNOWN),
		.event = label_number(labels, ROLE_EVENT, 0),
		.end = end_of(label_text(labels, ROLE_STACK, "")),
		.ticks = label_number(labels, ROLE_TICKS, 1),
		.idle_class = MAX(label_number(labels, ROLE_IDLE_CLASS, 0), 0),
	};
}

static void read_stack(struct pprof_parse *parse, const Pprof__Sample *from,
		       struct profile_sample *sample)
{
	struct parsed_profile *profile = parse->profile;
	size_t functions = 0;

	sample->first_call = profile->calls->len;
	sample->depth = CLAMP(from->n_location_ids, 1, MAX_STACK_LIMIT);
	if (from->n_location_ids > MAX_STACK_LIMIT)
		sample->end = UNWIND_FRAME_LIMIT;
	for (size_t i = 0; i < sample->depth; i++) {
		uint32_t frame = from->n_location_ids
					 ? find_id(parse, parse->frames, from->location_ids[i])
					 : parse->no_frame;

		g_array_append_val(profile->calls, frame);
		functions += MAX(
			g_array_index(profile->frames, struct profile_frame, frame).line_count, 1);
	}
	profile->stacks |= functions > 1 && !profile->by_ktop;
}

/* On overflow it returns a value that makes profile_add_sample() fail. */
static uint64_t time_of_ticks(const struct profile_sample *sample, uint64_t tick)
{
	uint64_t ticks, time;

	if (g_uint64_checked_mul(&ticks, sample->samples, sample->ticks) &&
	    g_uint64_checked_mul(&time, ticks, tick))
		return MIN(time, INT64_MAX);
	return INT64_MAX;
}

static uint64_t size_of(int64_t value)
{
	return value < 0 ? MIN(-(uint64_t)value, INT64_MAX) : (uint64_t)value;
}

static bool add_values(const struct sample_labels *labels, const Pprof__Sample *from,
		       struct profile_sample *sample, GError **error)
{
	struct pprof_parse *parse = labels->parse;
	struct parsed_profile *profile = parse->profile;
	const struct event_columns *columns =
		&g_array_index(parse->columns, struct event_columns, sample->event);
	const struct profile_event *event =
		&g_array_index(profile->events, struct profile_event, sample->event);
	const Pprof__Label *period = labels->found[ROLE_PERIOD];

	sample->is_before = from->values[columns->weight] < 0;
	sample->weight = size_of(from->values[columns->weight]);
	sample->samples =
		columns->samples == COLUMN_NONE ? 0 : size_of(from->values[columns->samples]);
	sample->cpu_time = 0;
	if (event->has_cpu_time)
		sample->cpu_time = size_of(from->values[parse->cpu_column]);
	else if (event->tick)
		sample->cpu_time = event->event.weighs_time ? sample->weight
							    : time_of_ticks(sample, event->tick);
	/* Here the column holds the kernel's accounting, so derive the clock's own weight. */
	if (event->event.cpu_time_measured && event->event.weighs_time)
		sample->weight = period ? (uint64_t)MAX(period->number, 0)
					: time_of_ticks(sample, event->tick);
	if (!profile->by_ktop && sample->weight)
		sample->samples = MAX(sample->samples, 1);
	return (!sample->weight && !sample->samples && !sample->cpu_time) ||
	       profile_add_sample(profile, sample, error);
}

static bool add_sample(struct sample_labels *labels, const Pprof__Sample *from, GError **error)
{
	struct pprof_parse *parse = labels->parse;
	struct parsed_profile *profile = parse->profile;
	struct profile_sample sample = read_labels(labels, from);

	read_stack(parse, from, &sample);
	parse->damaged |= from->n_values != parse->message->n_sample_types ||
			  sample.event >= profile->events->len;
	if (parse->damaged)
		return true;
	if (profile->label_bytes > PROFILE_BYTES_MAX)
		return format_error(error, "its labels take over %d MB", PROFILE_BYTES_MAX >> 20);
	if (profile->by_ktop)
		return add_values(labels, from, &sample, error);
	for (sample.event = 0; sample.event < profile->events->len; sample.event++)
		if (!add_values(labels, from, &sample, error))
			return false;
	return true;
}

static bool parse_samples(struct pprof_parse *parse, GError **error)
{
	g_autofree uint8_t *known_roles = g_malloc0(parse->message->n_strings);
	g_autoptr(GByteArray) others = g_byte_array_new();
	struct sample_labels labels = { parse, known_roles, .others = others };

	for (size_t i = 0; i < parse->message->n_samples && !parse->damaged; i++)
		if (!add_sample(&labels, parse->message->samples[i], error))
			return false;
	return true;
}

static bool convert(struct pprof_parse *parse, GError **error)
{
	if (parse->message->n_sample_types > 2 * EVENTS_MAX + 1)
		return format_error(error, "it has over %d events", EVENTS_MAX);
	add_objects(parse);
	parse->profile->sides = sides_of(parse);
	if (!parse_comments(parse, error) || !add_frames(parse, error))
		return false;
	if (!parse->profile->by_ktop)
		describe_foreign(parse);
	describe_sum(parse);
	find_filter(parse);
	if (parse->profile->events->len > EVENTS_MAX)
		return format_error(error, "it has over %d events", EVENTS_MAX);
	if (!parse->damaged && !parse_samples(parse, error))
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
