/* A profile's samples, with their labels. */
#include <inttypes.h>

#include "config/base/errors.h"
#include "live/codec/pprof_keywords.h"
#include "live/codec/pprof_parse.h"
#include "live/events/decoder_ops.h"
#include "symbols/core/symbolize.h"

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
	int64_t max; /* 0 for a text */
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
	uint8_t *roles; /* by string: its role plus one, once that is known */
	const Pprof__Label *found[ROLE_COUNT];
	GByteArray *others;
};

static enum role role_of(struct sample_labels *labels, const Pprof__Label *label)
{
	struct pprof_parse *parse = labels->parse;
	const char *name = pprof_parse_text(parse, label->key);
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

/* In a foreign file each label becomes a sort key of all events. NULL if there are too many. */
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
	const char *key = key_of(parse, pprof_parse_text(parse, label->key));
	char number[24];
	const char *value = number;

	if (!key || labels->others->len > PROFILE_KEYS_MAX * PROFILE_NAME_MAX)
		return;
	if (label->text || (parse->profile->by_ktop && !label->number && !label->unit))
		value = pprof_parse_text(parse, label->text);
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

static int64_t number_of(const struct sample_labels *labels, enum role role, int64_t otherwise)
{
	return labels->found[role] ? labels->found[role]->number : otherwise;
}

static const char *text_of(const struct sample_labels *labels, enum role role,
			   const char *otherwise)
{
	const Pprof__Label *label = labels->found[role];

	return label ? pprof_parse_text(labels->parse, label->text) : otherwise;
}

static enum unwind_end end_of(const char *word)
{
	return pprof_parse_word(pprof_stack_ends, UNWIND_END_COUNT, word,
				g_str_has_prefix(word, "truncated") ? UNWIND_STACK_UNREAD
								    : UNWIND_NO_MAPPING);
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
		.comm = text_of(labels, ROLE_COMM, NAME_UNKNOWN),
		.process = text_of(labels, ROLE_PROCESS, NULL),
		.cgroup = text_of(labels, ROLE_CGROUP, NULL),
		.host = text_of(labels, ROLE_HOST, NULL),
		.labels = intern_others(parse->profile, labels->others),
		.interval = timed ? pprof_parse_find(parse, parse->intervals,
						     number_of(labels, ROLE_TIME, 0))
				  : 0,
		.pid = number_of(labels, ROLE_PID, PROFILE_UNKNOWN),
		.tid = number_of(labels, ROLE_TID, PROFILE_UNKNOWN),
		.cpu = number_of(labels, ROLE_CPU, PROFILE_UNKNOWN),
		.event = number_of(labels, ROLE_EVENT, 0),
		.end = end_of(text_of(labels, ROLE_STACK, "")),
		.ticks = number_of(labels, ROLE_TICKS, 1),
		.idle_class = MAX(number_of(labels, ROLE_IDLE_CLASS, 0), 0),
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
		uint32_t frame = from->n_location_ids ? pprof_parse_find(parse, parse->frames,
									 from->location_ids[i])
						      : parse->no_frame;

		g_array_append_val(profile->calls, frame);
		functions += MAX(
			g_array_index(profile->frames, struct profile_frame, frame).line_count, 1);
	}
	profile->stacks |= functions > 1 && !profile->by_ktop;
}

/* Too large a product is refused with the sample. */
static uint64_t time_of_ticks(const struct profile_sample *sample, uint64_t tick)
{
	uint64_t ticks, time;

	if (g_uint64_checked_mul(&ticks, sample->samples, sample->ticks) &&
	    g_uint64_checked_mul(&time, ticks, tick))
		return MIN(time, INT64_MAX);
	return INT64_MAX;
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

	sample->weight = from->values[columns->weight];
	sample->samples = columns->samples == COLUMN_NONE ? 0 : from->values[columns->samples];
	if (event->has_cpu_time)
		sample->cpu_time = from->values[parse->cpu_column];
	else if (event->tick)
		sample->cpu_time = event->event.weighs_time ? sample->weight
							    : time_of_ticks(sample, event->tick);
	/* Then the column has the kernel's time, and the clock's own weight is implied. */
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
	for (size_t i = 0; i < from->n_values; i++)
		if (from->values[i] < 0)
			return format_error(error, "it has negative values, as a difference of two "
						   "profiles does; give those to --input and "
						   "--baseline");
	if (profile->by_ktop)
		return add_values(labels, from, &sample, error);
	for (sample.event = 0; sample.event < profile->events->len; sample.event++)
		if (!add_values(labels, from, &sample, error))
			return false;
	return true;
}

bool pprof_parse_samples(struct pprof_parse *parse, GError **error)
{
	g_autofree uint8_t *known_roles = g_malloc0(parse->message->n_strings);
	g_autoptr(GByteArray) others = g_byte_array_new();
	struct sample_labels labels = { parse, known_roles, .others = others };

	for (size_t i = 0; i < parse->message->n_samples && !parse->damaged; i++)
		if (!add_sample(&labels, parse->message->samples[i], error))
			return false;
	return true;
}
