/* What ktop's own files say in their comments. */
#include <inttypes.h>

#include "config/base/errors.h"
#include "live/codec/pprof_keywords.h"
#include "live/codec/pprof_parse.h"

/* So that sums over any range of time fit. */
#define COUNT_MAX (UINT64_C(1) << 44)

#define INTERVALS_MAX (1 << 20)

struct comment {
	struct pprof_parse *parse;
	const char *pairs; /* each with a space before it */
};

/* As it is spelled, up to the next space; "" if the key is not there. */
static const char *value_of(const struct comment *comment, const char *key)
{
	size_t length = strlen(key);

	for (const char *at = strchr(comment->pairs, ' '); at; at = strchr(at + 1, ' '))
		if (!strncmp(at + 1, key, length) && at[length + 1] == '=')
			return at + length + 2;
	return "";
}

static uint64_t number_of(const struct comment *comment, const char *key, uint64_t max)
{
	char *end;
	uint64_t number = g_ascii_strtoull(value_of(comment, key), &end, 10);

	if (number <= max && (!*end || *end == ' '))
		return number;
	comment->parse->damaged = true;
	return 0;
}

static bool flag_of(const struct comment *comment, const char *key)
{
	return number_of(comment, key, UINT64_MAX);
}

/* A comment may be there any number of times, so each text is kept once. */
static const char *decode(struct pprof_parse *parse, const char *text, size_t length)
{
	g_autofree char *plain = g_uri_unescape_segment(text, text + length, NULL);

	parse->damaged |= !plain;
	return plain ? g_string_chunk_insert_const(parse->profile->texts, plain) : "";
}

static const char *text_of(const struct comment *comment, const char *key)
{
	const char *value = value_of(comment, key);

	return decode(comment->parse, value, strcspn(value, " "));
}

unsigned int pprof_parse_word(const char *const *words, unsigned int count, const char *word,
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
	const char *stacks = text_of(comment, "stacks"), *host = text_of(comment, "host");

	if (*host)
		profile->host = host;
	profile->cpus = number_of(comment, "cpus", INT_MAX);
	profile->cpu_wide = flag_of(comment, "cpu_wide");
	profile->inline_frames = flag_of(comment, "inline");
	profile->stacks = *stacks;
	profile->method = pprof_parse_word(pprof_stack_methods, G_N_ELEMENTS(pprof_stack_methods),
					   stacks, STACKS_FP);
	profile->dump_size = number_of(comment, "dump_size", DUMP_SIZE_LIMIT);
}

static void take_keys(struct pprof_parse *parse, GPtrArray *keys, const char *list)
{
	for (size_t length; (length = strcspn(list, ", ")) && keys->len < PROFILE_KEYS_MAX;
	     list += length + (list[length] == ',')) {
		const char *key = decode(parse, list, length);

		g_ptr_array_add(keys, (char *)key);
		g_hash_table_insert(parse->keys, (char *)pprof_key_label(key), (char *)key);
	}
}

static void take_event(const struct comment *comment)
{
	struct pprof_parse *parse = comment->parse;
	size_t last = parse->message->n_sample_types - 1;
	struct event_columns columns = { number_of(comment, "samples", last),
					 number_of(comment, "weight", last) };
	struct profile_event *added = profile_add_event(parse->profile, NULL);
	const char *unit = text_of(comment, "unit");

	g_array_append_val(parse->columns, columns);
	added->event = (struct sampled_event){
		.name = text_of(comment, "name"),
		.weighs_time = flag_of(comment, "weighs_time"),
		.generic = flag_of(comment, "generic"),
		.from_wildcard = flag_of(comment, "from_wildcard"),
		.lower_bound = flag_of(comment, "lower_bound"),
		.frequency = number_of(comment, "frequency", NSEC_PER_SEC),
		.period = number_of(comment, "period", UINT64_MAX),
		.is_sum = flag_of(comment, "is_sum"),
		.parts = { number_of(comment, "first", EVENTS_MAX),
			   number_of(comment, "second", EVENTS_MAX) },
		.unit = *unit ? unit : NULL,
	};
	if (flag_of(comment, "has_waits") && !added->event.is_sum)
		added->event.decoder = DECODER_WAITS;
	added->has_cpu_time =
		!columns.samples && pprof_parse_is_type(parse, 1, "cpu", "nanoseconds");
	added->event.cpu_time_measured = added->has_cpu_time && flag_of(comment, "measured");
	if (added->has_cpu_time)
		parse->cpu_column = 1;
	if (sampled_event_tells_cpu_time(&added->event))
		added->tick = sampled_event_interval(&added->event);
	take_keys(parse, added->keys, value_of(comment, "keys"));
	parse->damaged |= parse->profile->events->len > EVENTS_MAX;
}

static void add_loss(const struct comment *comment, uint16_t event)
{
	struct parsed_profile *profile = comment->parse->profile;
	GArray *intervals = profile->intervals;
	struct profile_loss loss = { event,
				     number_of(comment, "lost", COUNT_MAX),
				     number_of(comment, "throttled", COUNT_MAX),
				     number_of(comment, "thinned", COUNT_MAX),
				     number_of(comment, "idle", INT64_MAX),
				     number_of(comment, "unwatched", PROFILE_TIME_MAX) };

	if (!intervals->len) {
		comment->parse->damaged = true;
	} else if (loss.lost || loss.throttled || loss.thinned || loss.idle || loss.unwatched) {
		g_array_append_val(profile->losses, loss);
		g_array_index(intervals, struct profile_interval, intervals->len - 1).loss_count++;
	}
}

static void take_loss(const struct comment *comment)
{
	add_loss(comment, number_of(comment, "event", EVENTS_MAX));
}

static void take_slice(const struct comment *comment)
{
	struct pprof_parse *parse = comment->parse;
	GArray *intervals = parse->profile->intervals;
	struct profile_interval interval = {
		.end = number_of(comment, "wall", PROFILE_TIME_MAX / NSEC_PER_USEC) * NSEC_PER_USEC,
		.length = number_of(comment, "length", PROFILE_TIME_MAX),
		.usage = { number_of(comment, "busy", COUNT_MAX),
			   number_of(comment, "all", COUNT_MAX),
			   number_of(comment, "own", PROFILE_TIME_MAX) },
		.lost_tracking = number_of(comment, "lost_tracking", COUNT_MAX),
		.exits = number_of(comment, "exits", COUNT_MAX),
		.command_starts = number_of(comment, "command_starts", COUNT_MAX),
		.command_ends = number_of(comment, "command_ends", COUNT_MAX),
		.flat = flag_of(comment, "flat"),
		.first_loss = parse->profile->losses->len,
	};

	if (interval.length > interval.end)
		interval.end = 0;
	g_array_append_val(intervals, interval);
	g_hash_table_insert(parse->intervals,
			    GSIZE_TO_POINTER(number_of(comment, "time", INT64_MAX)),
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
	const char *text =
		pprof_parse_text(comment->parse, comment->parse->message->comments[index]);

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
	return g_hash_table_add(seen, GSIZE_TO_POINTER(number_of(comment, key, UINT64_MAX)));
}

/*
 * pprof tools keep the comments of all files that they merge, each text once. Those still fit the
 * samples if they tell of one run's events, and of slices that labels tell apart and that leave
 * no time out.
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
			length += number_of(comment, "length", UINT64_MAX);
			fits = is_first(times, comment, "time");
		} else if (open_comment(comment, i, PPROF_COMMENT_EVENT)) {
			fits = is_first(columns, comment, "samples");
		} else {
			fits = !open_comment(comment, i, PPROF_COMMENT_RUN);
		}
	}
	/* Samples without a time belong to the slice without one, and so it must be alone. */
	fits &= g_hash_table_size(times) == 1 || !g_hash_table_contains(times, NULL);
	return fits && length == (uint64_t)message->duration_nanos;
}

/* By path, several comments may be on one object. Of reasons that differ, none holds. */
static void describe_object(const struct comment *comment, struct imported_object *object)
{
	const char *dso = text_of(comment, "dso");
	enum name_status gap = pprof_parse_word(pprof_name_gaps, NAME_STATUS_COUNT,
						text_of(comment, "gap"), NAME_NOT_GIVEN);
	enum line_status line_status = pprof_parse_word(
		pprof_line_gaps, LINE_STATUS_COUNT, text_of(comment, "line_gap"), LINE_NOT_GIVEN);

	if (*dso)
		object->dso = dso;
	if (flag_of(comment, "kernel"))
		object->kind = MODULE_KERNEL;
	else if (flag_of(comment, "jit"))
		object->kind = MODULE_JIT;
	if (gap)
		object->reason = object->reason && object->reason != gap ? NAME_NOT_GIVEN : gap;
	if (line_status)
		object->line_status = object->line_status && object->line_status != line_status
					      ? LINE_NOT_GIVEN
					      : line_status;
}

/* NULL if the comment's id is not that of its mapping any more. */
static struct imported_object *object_by_id(const struct comment *comment)
{
	struct pprof_parse *parse = comment->parse;
	uint32_t found = GPOINTER_TO_UINT(g_hash_table_lookup(
		parse->objects, GSIZE_TO_POINTER(number_of(comment, "id", UINT64_MAX))));
	const char *path = text_of(comment, "path");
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
		first = g_hash_table_lookup(described, text_of(comment, "path"));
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

/* pprof tools number the mappings anew. */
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

bool pprof_parse_comments(struct pprof_parse *parse, GError **error)
{
	struct parsed_profile *profile = parse->profile;
	struct comment comment = { .parse = parse };
	bool has_run = parse->message->n_comments && open_comment(&comment, 0, PPROF_COMMENT_RUN);
	uint64_t version = has_run ? number_of(&comment, "version", UINT64_MAX) : 0;

	if (version > PPROF_VERSION)
		return format_error(error,
				    "it is of version %" PRIu64 ", and this ktop reads up to %d; "
				    "use a later ktop",
				    version, PPROF_VERSION);
	take_mappings(&(struct comment){ .parse = parse });
	profile->by_ktop = has_run && is_by_ktop(&(struct comment){ .parse = parse });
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
