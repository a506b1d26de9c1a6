/* Reads the comments in which ktop says what pprof has no field for: see pprof_keywords.h. */
#include <inttypes.h>

#include "config/base/errors.h"
#include "live/codec/pprof_keywords.h"
#include "live/codec/pprof_parse.h"
#include "live/events/decoder_ops.h"

/* Small enough that sums over any range of time fit in 64 bits. */
#define COUNT_MAX (UINT64_C(1) << 44)

#define INTERVALS_MAX (1 << 20)

struct comment {
	struct pprof_parse *parse;
	const char *pairs; /* each with a space before it */
	uint64_t initials; /* of their keys. Most keys that are asked for are not there. */
};

/* It goes by two letters, of which the first must not be the NUL. */
static inline uint64_t initial_bit(const char *key)
{
	return UINT64_C(1) << ((uint8_t)key[0] + 5 * (uint8_t)key[1]) % 64;
}

/* Returns the raw value, which ends at the next space, or "" if the key is not there. */
static const char *comment_value(const struct comment *comment, const char *key)
{
	size_t length = strlen(key);

	if (!(comment->initials & initial_bit(key)))
		return "";
	for (const char *at = comment->pairs; (at = strstr(at, key)); at++)
		if (at[-1] == ' ' && at[length] == '=')
			return at + length + 1;
	return "";
}

static uint64_t comment_number(const struct comment *comment, const char *key, uint64_t max)
{
	const char *value = comment_value(comment, key);
	uint64_t number;
	char *end;

	if (!*value)
		return 0;
	number = g_ascii_strtoull(value, &end, 10);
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

	return *value ? decode(comment->parse, value, strcspn(value, " ")) : "";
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
	profile->method = pprof_word_index(pprof_stack_methods, G_N_ELEMENTS(pprof_stack_methods),
					   stacks, STACKS_FP);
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
	size_t last = parse->message.sample_types.count - 1;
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
	added->has_cpu_time = !columns.samples && pprof_has_type(parse, 1, "cpu", "nanoseconds");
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
	pprof_add_id(parse, &parse->intervals, comment_number(comment, "time", INT64_MAX),
		     intervals->len - 1);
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
	const char *text =
		pprof_string(comment->parse, comment->parse->message.comments.items[index]);

	if (!g_str_has_prefix(text, word))
		return false;
	comment->pairs = text + strlen(word);
	comment->initials = 0;
	for (const char *at = comment->pairs; (at = strchr(at, ' ')) && *++at;)
		comment->initials |= initial_bit(at);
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
	const struct pprof_message *message = &comment->parse->message;
	g_autoptr(GHashTable) columns = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) times = g_hash_table_new(NULL, NULL);
	uint64_t length = 0;
	bool fits = true;

	for (size_t i = 1; i < message->comments.count && fits; i++) {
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
	enum name_status gap = pprof_word_index(pprof_name_gaps, NAME_STATUS_COUNT,
						comment_text(comment, "gap"), NAME_NOT_GIVEN);
	enum line_status line_status =
		pprof_word_index(pprof_line_gaps, LINE_STATUS_COUNT,
				 comment_text(comment, "line_gap"), LINE_NOT_GIVEN);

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

static struct imported_object *object_at(const struct pprof_parse *parse, uint32_t index)
{
	return &g_array_index(parse->profile->objects, struct imported_object, index);
}

/* Returns its index, or 0 if the comment's id is no longer that of its mapping. */
static uint32_t object_by_id(const struct comment *comment)
{
	struct pprof_parse *parse = comment->parse;
	uint32_t found = id_table_find(&parse->objects, comment_number(comment, "id", UINT64_MAX));
	const char *path = comment_text(comment, "path");

	if (found == INDEX_NONE)
		return 0;
	return !*path || !strcmp(path, object_at(parse, found)->path) ? found : 0;
}

static void take_mappings_by_path(struct comment *comment)
{
	g_autoptr(GHashTable) described = g_hash_table_new(g_str_hash, g_str_equal);
	GArray *objects = comment->parse->profile->objects;
	struct imported_object *all = (void *)objects->data, *first;

	for (size_t i = objects->len; --i;)
		g_hash_table_insert(described, (char *)all[i].path, &all[i]);
	for (size_t i = 0; i < comment->parse->message.comments.count; i++) {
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
	size_t count = comment->parse->message.comments.count;

	for (size_t i = 0; i < count; i++) {
		if (open_comment(comment, i, PPROF_COMMENT_MAPPING) && !object_by_id(comment)) {
			take_mappings_by_path(comment);
			return;
		}
	}
	for (size_t i = 0; i < count; i++)
		if (open_comment(comment, i, PPROF_COMMENT_MAPPING))
			describe_object(comment, object_at(comment->parse, object_by_id(comment)));
}

static void find_filter(struct pprof_parse *parse)
{
	for (size_t i = 0; i < parse->message.comments.count && !parse->profile->filter; i++) {
		const char *text = pprof_string(parse, parse->message.comments.items[i]);

		if (!g_str_has_prefix(text, PPROF_REMARK_FILTER))
			continue;
		text += strlen(PPROF_REMARK_FILTER);
		parse->profile->filter = text + strspn(text, " ");
	}
}

bool pprof_parse_comments(struct pprof_parse *parse, GError **error)
{
	struct parsed_profile *profile = parse->profile;
	struct comment comment = { .parse = parse };
	bool has_run =
		parse->message.comments.count && open_comment(&comment, 0, PPROF_COMMENT_RUN);
	uint64_t version = has_run ? comment_number(&comment, "version", UINT64_MAX) : 0;

	if (version > PPROF_VERSION)
		return format_error(error,
				    "it is of version %" PRIu64 ", and this ktop reads up to %d; "
				    "use a later ktop",
				    version, PPROF_VERSION);
	find_filter(parse);
	take_mappings(&(struct comment){ .parse = parse });
	profile->by_ktop =
		has_run && !profile->sides && is_by_ktop(&(struct comment){ .parse = parse });
	if (!profile->by_ktop)
		return true;
	take_run(&comment);
	for (size_t i = 1; i < parse->message.comments.count && !parse->damaged; i++)
		for (size_t kind = 0; kind < G_N_ELEMENTS(kinds); kind++)
			if (open_comment(&comment, i, kinds[kind].word))
				kinds[kind].take(&comment);
	/* A run that ended before its first slice. */
	if (!profile->intervals->len)
		g_array_set_size(profile->intervals, 1);
	parse->damaged |= !refers_to_events(profile);
	return true;
}
