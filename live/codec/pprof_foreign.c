/* Describes a pprof file that has no comments of ktop's, by its sample types and its values. */
#include "live/codec/pprof_parse.h"

#define NEGATIVE_BYTES 10

static bool is_cpu_time(struct pprof_parse *parse, size_t column)
{
	return pprof_has_type(parse, column, "cpu", "nanoseconds") &&
	       pprof_has_type(parse, column - 1, "samples", "count");
}

/* A negative value takes ten bytes, which spares most samples a closer look. */
static bool read_if_negative(struct pprof_parse *parse, const struct pprof_sample *sample)
{
	if (sample->values.to - sample->values.from <= NEGATIVE_BYTES ||
	    !pprof_sample_values(&parse->message, sample, parse->values))
		return false;
	for (size_t column = 0; column < parse->message.sample_types.count; column++)
		if (parse->values[column] < 0)
			return true;
	return false;
}

static bool is_of_base(struct pprof_parse *parse, const struct pprof_sample *sample)
{
	struct wire labels = pprof_wire(&parse->message, sample->labels);

	for (struct pprof_label label; pprof_next_label(&labels, &label);)
		if (!strcmp(pprof_string(parse, label.key), "pprof::base"))
			return true;
	return false;
}

/* Negative values make a delta. But pprof's -diff_base keeps its base apart, under a label. */
enum input_sides pprof_find_sides(struct pprof_parse *parse)
{
	enum input_sides sides = SIDES_ONE;

	for (size_t i = 0; i < parse->message.samples.count; i++) {
		if (!read_if_negative(parse, &parse->message.samples.items[i]))
			continue;
		if (!is_of_base(parse, &parse->message.samples.items[i]))
			return SIDES_DELTA;
		sides = SIDES_PAIR;
	}
	return sides;
}

/* Tells for each column whether any value in it is negative. */
static bool *find_negatives(struct pprof_parse *parse)
{
	const struct pprof_message *message = &parse->message;
	bool *negatives = g_new0(bool, message->sample_types.count);

	for (size_t i = 0; parse->profile->sides && i < message->samples.count; i++)
		if (read_if_negative(parse, &message->samples.items[i]))
			for (size_t column = 0; column < message->sample_types.count; column++)
				negatives[column] |= parse->values[column] < 0;
	return negatives;
}

static void add_foreign_event(struct pprof_parse *parse, size_t column, const bool *negatives)
{
	const struct pprof_message *message = &parse->message;
	const struct pprof_value_type *type = &message->sample_types.items[column];
	struct event_columns columns = { COLUMN_NONE, column };
	struct profile_event *added;

	if (is_cpu_time(parse, column + 1))
		return;
	/* A type such as alloc_space follows the one that counts it. */
	if (pprof_has_type(parse, column, NULL, "count"))
		columns.samples = column;
	else if (pprof_has_type(parse, column - 1, NULL, "count"))
		columns.samples = column - 1;
	/* Objects can fall while all bytes rise. */
	if (columns.samples != COLUMN_NONE && !negatives[column] && negatives[columns.samples])
		columns.samples = COLUMN_NONE;
	g_array_append_val(parse->columns, columns);

	added = profile_add_event(parse->profile, pprof_string(parse, type->type));
	added->has_before = negatives[column];
	added->has_cpu_time = pprof_has_type(parse, column, "cpu", "nanoseconds");
	added->event.weighs_time = added->event.generic = added->has_cpu_time;
	if (added->has_cpu_time)
		parse->cpu_column = column;
	if (is_cpu_time(parse, column) && message->period > 0)
		added->event.frequency = (NSEC_PER_SEC + message->period / 2) / message->period;
	if (!added->event.frequency)
		added->event.unit = pprof_string(parse, type->unit);
}

/* Unless the file names one, the default event is the last. */
void pprof_describe_foreign(struct pprof_parse *parse)
{
	const struct pprof_message *message = &parse->message;
	const char *wanted = pprof_string(parse, message->default_sample_type);
	struct profile_interval interval = { .length = CLAMP(message->duration_nanos, 0,
							     (int64_t)PROFILE_TIME_MAX / 2) };
	g_autofree bool *negatives = find_negatives(parse);
	size_t first = 0;

	while (first < message->sample_types.count - 1 &&
	       strcmp(pprof_string(parse, message->sample_types.items[first].type), wanted))
		first++;
	first += is_cpu_time(parse, first + 1);
	add_foreign_event(parse, first, negatives);
	for (size_t column = 0; column < message->sample_types.count; column++)
		if (column != first)
			add_foreign_event(parse, column, negatives);
	if (message->time_nanos > 0 && message->time_nanos < (int64_t)PROFILE_TIME_MAX / 2)
		interval.end = message->time_nanos + interval.length;
	g_array_append_val(parse->profile->intervals, interval);
}
