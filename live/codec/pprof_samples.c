/* Reads the samples of a pprof file: their labels, their stacks and their values. */
#include <inttypes.h>

#include "config/base/errors.h"
#include "config/base/hash_bytes.h"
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
	GByteArray *others;

	/* Of the last labels that were read. Most samples repeat those of the one before. */
	struct byte_range range;
	unsigned int found; /* a bit for each role */
	struct pprof_label by_role[ROLE_COUNT];
	struct profile_sample sample; /* with what they say */
	uint64_t quoted_bytes;
};

/* The first sample that had a stack. Later ones share its frames. */
struct known_stack {
	struct byte_range range;
	uint32_t first_call;
	uint32_t depth;
	bool is_cut;
};

struct sample_stacks {
	struct known_stack *known;
	struct index_map by_bytes;
	uint32_t *calls; /* of the stack being read */
};

static enum role role_of(struct sample_labels *labels, const struct pprof_label *label)
{
	struct pprof_parse *parse = labels->parse;
	const char *name = pprof_string(parse, label->key);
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

static void add_other(struct sample_labels *labels, const struct pprof_label *label)
{
	struct pprof_parse *parse = labels->parse;
	const char *key = key_of(parse, pprof_string(parse, label->key));
	char number[24];
	const char *value = number;

	if (!key || labels->others->len > PROFILE_KEYS_MAX * PROFILE_NAME_MAX)
		return;
	if (label->text || (parse->profile->by_ktop && !label->number && !label->unit))
		value = pprof_string(parse, label->text);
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
	return labels->found & 1U << role ? labels->by_role[role].number : otherwise;
}

static const char *label_text(const struct sample_labels *labels, enum role role,
			      const char *otherwise)
{
	return labels->found & 1U << role ? pprof_string(labels->parse, labels->by_role[role].text)
					  : otherwise;
}

static enum unwind_end end_of(const char *word)
{
	if (!*word)
		return UNWIND_COMPLETE;
	return pprof_word_index(pprof_stack_ends, UNWIND_END_COUNT, word,
				g_str_has_prefix(word, "truncated") ? UNWIND_TRUNCATED
								    : UNWIND_BROKEN);
}

static struct profile_sample read_labels(struct sample_labels *labels, struct wire wire)
{
	struct pprof_parse *parse = labels->parse;
	bool timed = parse->profile->intervals->len > 1;

	labels->found = 0;
	if (labels->others->len)
		g_byte_array_set_size(labels->others, 0);
	for (struct pprof_label label; pprof_next_label(&wire, &label);) {
		enum role role = role_of(labels, &label);

		if (role == ROLE_COUNT) {
			add_other(labels, &label);
		} else {
			labels->found |= 1U << role;
			labels->by_role[role] = label;
		}
	}
	return (struct profile_sample){
		.comm = label_text(labels, ROLE_COMM, NAME_UNKNOWN),
		.process = label_text(labels, ROLE_PROCESS, NULL),
		.cgroup = label_text(labels, ROLE_CGROUP, NULL),
		.host = label_text(labels, ROLE_HOST, NULL),
		.labels = intern_others(parse->profile, labels->others),
		.interval = timed ? pprof_find_id(parse, &parse->intervals,
						  label_number(labels, ROLE_TIME, 0))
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

static bool has_same_bytes(const struct pprof_message *message, struct byte_range a,
			   struct byte_range b)
{
	return a.to - a.from == b.to - b.from &&
	       !memcmp(message->bytes + a.from, message->bytes + b.from, a.to - a.from);
}

/* Repeated labels count towards the limits too, as the profile's users go through each sample's. */
static void take_labels(struct sample_labels *labels, struct byte_range range, bool is_first)
{
	struct pprof_parse *parse = labels->parse;
	const uint64_t quoted_before = parse->quoted_bytes;

	if (!is_first && has_same_bytes(&parse->message, range, labels->range)) {
		parse->quoted_bytes += labels->quoted_bytes;
		parse->damaged |= parse->quoted_bytes > QUOTED_BYTES_MAX;
		parse->profile->label_bytes += labels->others->len;
		return;
	}
	labels->sample = read_labels(labels, pprof_wire(&parse->message, range));
	labels->range = range;
	labels->quoted_bytes = parse->quoted_bytes - quoted_before;
}

static struct known_stack read_stack(struct pprof_parse *parse, struct byte_range range,
				     uint32_t *calls)
{
	struct parsed_profile *profile = parse->profile;
	struct wire wire = pprof_wire(&parse->message, range);
	uint32_t depth = 0;
	bool is_cut = false;

	for (struct wire_field field; wire_find(&wire, PPROF_SAMPLE_LOCATION_IDS, &field);) {
		struct wire ids = wire_numbers(&field);

		while (wire_size(&ids) && depth < MAX_STACK_LIMIT)
			calls[depth++] = pprof_find_id(parse, &parse->frames, wire_varint(&ids));
		is_cut |= wire_size(&ids);
	}
	if (!depth)
		calls[depth++] = parse->no_frame;
	if (!profile->by_ktop)
		profile->stacks |=
			depth > 1 ||
			g_array_index(profile->frames, struct profile_frame, *calls).line_count > 1;
	g_array_append_vals(profile->calls, calls, depth);
	return (struct known_stack){ range, profile->calls->len - depth, depth, is_cut };
}

static void take_stack(struct pprof_parse *parse, struct sample_stacks *stacks,
		       struct byte_range range, struct profile_sample *sample)
{
	uint32_t *index =
		index_map_at(&stacks->by_bytes, hash_bytes(0, parse->message.bytes + range.from,
							   range.to - range.from));
	const struct known_stack *known;

	if (*index == INDEX_NONE ||
	    !has_same_bytes(&parse->message, range, stacks->known[*index].range)) {
		*index = parse->profile->stack_count++;
		stacks->known[*index] = read_stack(parse, range, stacks->calls);
	}
	known = &stacks->known[*index];
	sample->stack = *index + 1;
	sample->first_call = known->first_call;
	sample->depth = known->depth;
	if (known->is_cut)
		sample->end = UNWIND_FRAME_LIMIT;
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

static bool add_values(const struct sample_labels *labels, struct profile_sample *sample,
		       GError **error)
{
	struct pprof_parse *parse = labels->parse;
	struct parsed_profile *profile = parse->profile;
	const struct event_columns *columns =
		&g_array_index(parse->columns, struct event_columns, sample->event);
	const struct profile_event *event =
		&g_array_index(profile->events, struct profile_event, sample->event);
	const int64_t *values = parse->values;

	sample->is_before = values[columns->weight] < 0;
	sample->weight = size_of(values[columns->weight]);
	sample->samples = columns->samples == COLUMN_NONE ? 0 : size_of(values[columns->samples]);
	sample->cpu_time = 0;
	if (event->has_cpu_time)
		sample->cpu_time = size_of(values[parse->cpu_column]);
	else if (event->tick)
		sample->cpu_time = event->event.weighs_time ? sample->weight
							    : time_of_ticks(sample, event->tick);
	/* Here the column holds the kernel's accounting, so derive the clock's own weight. */
	if (event->event.cpu_time_measured && event->event.weighs_time)
		sample->weight = labels->found & 1U << ROLE_PERIOD
					 ? (uint64_t)MAX(labels->by_role[ROLE_PERIOD].number, 0)
					 : time_of_ticks(sample, event->tick);
	if (!profile->by_ktop && sample->weight)
		sample->samples = MAX(sample->samples, 1);
	return (!sample->weight && !sample->samples && !sample->cpu_time) ||
	       profile_add_sample(profile, sample, error);
}

static bool add_sample(struct sample_labels *labels, struct sample_stacks *stacks, size_t index,
		       GError **error)
{
	struct pprof_parse *parse = labels->parse;
	struct parsed_profile *profile = parse->profile;
	const struct pprof_sample *from = &parse->message.samples.items[index];
	struct profile_sample sample;

	take_labels(labels, from->labels, !index);
	sample = labels->sample;
	take_stack(parse, stacks, from->stack, &sample);
	parse->damaged |= !pprof_sample_values(&parse->message, from, parse->values) ||
			  sample.event >= profile->events->len;
	if (parse->damaged)
		return true;
	if (profile->label_bytes > PROFILE_BYTES_MAX)
		return format_error(error, "its labels take over %d MB", PROFILE_BYTES_MAX >> 20);
	if (profile->by_ktop)
		return add_values(labels, &sample, error);
	for (sample.event = 0; sample.event < profile->events->len; sample.event++)
		if (!add_values(labels, &sample, error))
			return false;
	return true;
}

bool pprof_parse_samples(struct pprof_parse *parse, GError **error)
{
	const uint32_t count = parse->message.samples.count;
	g_autofree uint8_t *known_roles = g_malloc0(parse->message.strings.count);
	g_autoptr(GByteArray) others = g_byte_array_new();
	g_autofree struct known_stack *known_stacks = g_new(struct known_stack, count);
	g_autofree uint32_t *calls = g_new(uint32_t, MAX_STACK_LIMIT);
	struct sample_labels labels = { parse, known_roles, .others = others };
	struct sample_stacks stacks = { known_stacks, .calls = calls };
	bool added = true;

	array_reserve(parse->profile->samples, count);
	for (size_t i = 0; i < count && added && !parse->damaged; i++)
		added = add_sample(&labels, &stacks, i, error);
	index_map_clear(&stacks.by_bytes);
	return added;
}
