#include "live/codec/pprof_builder.h"

#include <string.h>

#include "live/codec/pprof_encoder.h"
#include "live/codec/pprof_keywords.h"
#include "live/codec/served_limits.h"
#include "live/query/call_tree.h"

/* The indexes of an event's values among the sample types. */
struct value_columns {
	unsigned int samples;
	unsigned int weight;
	unsigned int sum; /* the event that this one is a part of, or 0 */
};

/* How a run's events map to the values and labels of a profile. */
struct schema {
	const struct event_info *info; /* of all events */
	struct value_columns *columns; /* by event */
	unsigned int width;	       /* values in each sample */
	unsigned int cpu_event;	       /* the one that has the `cpu` column, or the event count */
	const char *keys[LABEL_KEYS_MAX + 1]; /* the events' own label keys, up to a NULL */
	const char *key_labels[LABEL_KEYS_MAX];
	bool served; /* see pprof_builder_fit_servers() */
};

/* The index of the sample type `cpu`, which follows `samples`. */
#define CPU_COLUMN 1

static void add_key(struct schema *schema, const char *key)
{
	if (!g_strv_contains(schema->keys, key))
		schema->keys[g_strv_length((char **)schema->keys)] = key;
}

static void add_columns(struct schema *schema, unsigned int event)
{
	struct value_columns *columns = &schema->columns[event];

	columns->samples = schema->width++;
	if (event == schema->cpu_event && !schema->info[event].weighs_time)
		schema->width++;
	columns->weight = schema->width++;
}

static void schema_init(struct schema *schema, const struct event_info *info,
			const struct sort_order *sort)
{
	const unsigned int count = info->run->event_count;

	*schema = (struct schema){ .info = info, .columns = g_new0(struct value_columns, count) };
	while (schema->cpu_event < count && !info[schema->cpu_event].tells_cpu_time)
		schema->cpu_event++;
	if (schema->cpu_event < count)
		add_columns(schema, schema->cpu_event);
	for (unsigned int event = 0; event < count; event++)
		if (event != schema->cpu_event)
			add_columns(schema, event);
	if (info->has_waits) {
		add_key(schema, "state");
		add_key(schema, "wait");
	}
	for (size_t i = 0; i < SORT_PAYLOAD_KEYS_MAX; i++)
		if (sort->payloads[i])
			add_key(schema, sort->payloads[i]);
	for (size_t i = 0; schema->keys[i]; i++)
		schema->key_labels[i] = pprof_key_label(schema->keys[i]);
}

/* Whether the event has the `cpu` column, and that holds the kernel's accounting. */
static bool schema_is_measured(const struct schema *schema, unsigned int event)
{
	return event == schema->cpu_event && schema->info[event].cpu_time_measured;
}

static Pprof__ValueType type_of(struct encoder *encoder, const char *name, bool is_time)
{
	Pprof__ValueType type = PPROF__VALUE_TYPE__INIT;

	type.type = encoder_string(encoder, name);
	type.unit = encoder_string(encoder, is_time ? "nanoseconds" : "count");
	return type;
}

/* Returns 0 if the kernel adjusts it for each sample, and for waits, which have none. */
static int64_t period_of(const struct event_info *info, bool is_cpu)
{
	if (info->frequency)
		return is_cpu ? (int64_t)(NSEC_PER_SEC / info->frequency) : 0;
	return info->has_waits ? 0 : (int64_t)info->period;
}

/* Two events can differ only in characters that are not served. `taken` has interned names. */
static const char *type_name(const struct schema *schema, const char *name, GHashTable *taken)
{
	if (!schema->served)
		return name;
	for (name = pprof_served_name(name); !g_hash_table_add(taken, (char *)name);) {
		g_autofree char *longer = g_strconcat(name, "_", NULL);

		name = g_intern_string(longer);
	}
	return name;
}

static void put_types(const struct schema *schema, struct encoder *encoder)
{
	g_autofree Pprof__ValueType *types = g_new0(Pprof__ValueType, schema->width);
	g_autofree Pprof__ValueType **pointers = g_new(Pprof__ValueType *, schema->width);
	g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
	const bool has_cpu = schema->cpu_event < schema->info->run->event_count;
	Pprof__Profile fields = PPROF__PROFILE__INIT;

	for (unsigned int event = 0; event < schema->info->run->event_count; event++) {
		const struct event_info *info = &schema->info[event];
		const struct value_columns *columns = &schema->columns[event];
		g_autofree char *own = g_strconcat(info->name, "_samples", NULL);

		types[columns->samples] = type_of(
			encoder, type_name(schema, columns->samples ? own : "samples", taken),
			false);
		types[columns->weight] =
			type_of(encoder, type_name(schema, info->name, taken), info->weighs_time);
		if (info->unit)
			types[columns->weight].unit = encoder_string(encoder, info->unit);
	}
	if (has_cpu)
		types[CPU_COLUMN] = type_of(encoder, "cpu", true);
	for (size_t i = 0; i < schema->width; i++)
		pointers[i] = &types[i];
	fields.n_sample_types = schema->width;
	fields.sample_types = pointers;
	fields.period_type = &types[CPU_COLUMN];
	fields.period = period_of(&schema->info[has_cpu ? schema->cpu_event : 0], has_cpu);
	fields.default_sample_type = types[schema->columns[0].samples + 1].type;
	encoder_add_fields(encoder, &fields);
}

/*
 * Comments carry what profile.proto has no field for, so that ktop can read its own files back in
 * full. This one must be the profile's first.
 */
static void comments_put_run(struct encoder *encoder, const struct event_info *info,
			     const struct symbol_settings *symbols, bool idle)
{
	g_autoptr(GString) comment = g_string_new(PPROF_COMMENT_RUN);

	comment_add_number(comment, "version", PPROF_VERSION);
	comment_add_text(comment, "host", info->run->host);
	comment_add_number(comment, "cpus", info->status->cpus);
	if (info->status->stacks)
		comment_add_text(comment, "stacks",
				 pprof_stack_methods[info->run->options.stacks.method]);
	comment_add_number(comment, "dump_size", info->status->dump_size);
	comment_add_number(comment, "cpu_wide", info->run->cpu_wide);
	comment_add_number(comment, "idle", idle);
	comment_add_number(comment, "lines", symbols->source);
	comment_add_number(comment, "inline", symbols->inline_frames);
	encoder_add_comment(encoder, comment->str);
}

static void comments_put_event(struct encoder *encoder, const struct schema *schema,
			       unsigned int event, const struct event_parts *parts)
{
	const struct event_info *info = &schema->info[event];
	g_autoptr(GString) comment = g_string_new(PPROF_COMMENT_EVENT);
	g_autofree char *keys = g_strjoinv(",", (char **)schema->keys);

	comment_add_text(comment, "name", info->name);
	comment_add_number(comment, "samples", schema->columns[event].samples);
	comment_add_number(comment, "weight", schema->columns[event].weight);
	comment_add_number(comment, "weighs_time", info->weighs_time);
	comment_add_number(comment, "measured", schema_is_measured(schema, event));
	comment_add_number(comment, "generic", info->generic);
	comment_add_number(comment, "from_wildcard", info->from_wildcard);
	comment_add_number(comment, "lower_bound", info->lower_bound);
	comment_add_number(comment, "has_waits", info->has_waits);
	comment_add_number(comment, "is_sum", info->is_sum);
	comment_add_number(comment, "first", info->is_sum ? parts->first : 0);
	comment_add_number(comment, "second", info->is_sum ? parts->second : 0);
	comment_add_number(comment, "frequency", info->frequency);
	comment_add_number(comment, "period", info->period);
	if (info->unit)
		comment_add_text(comment, "unit", info->unit);
	if (schema->info->has_waits || (info->own_keys && *info->own_keys))
		comment_add_text(comment, "keys", keys);
	encoder_add_comment(encoder, comment->str);
}

static void describe_losses(GString *comment, const struct event_counts *counts)
{
	comment_add_number(comment, "lost", counts->lost);
	comment_add_number(comment, "throttled", counts->throttled);
	comment_add_number(comment, "thinned", counts->thinned);
	comment_add_number(comment, "idle", counts->idle);
	comment_add_number(comment, "unwatched", counts->unwatched);
	comment_add_number(comment, "estimated", counts->unwatched > 0); /* for people */
}

/* `time` is the label of its samples, and `origin` the start of the first slice. */
static void comments_put_slice(struct encoder *encoder, const struct slice *slice, int64_t time,
			       uint64_t origin, bool flat)
{
	g_autoptr(GString) comment = g_string_new(PPROF_COMMENT_SLICE);

	comment_add_number(comment, "time", time);
	comment_add_number(comment, "start", slice->start - origin);
	comment_add_number(comment, "length", slice_span(slice));
	comment_add_number(comment, "wall", MAX(slice->wall_time, 0));
	comment_add_number(comment, "busy", slice->usage.busy);
	comment_add_number(comment, "all", slice->usage.all);
	comment_add_number(comment, "own", slice->usage.own);
	describe_losses(comment, &slice->unattributed);
	comment_add_number(comment, "lost_tracking", slice->lost_tracking);
	comment_add_number(comment, "exits", slice->exits);
	comment_add_number(comment, "flat", flat);
	if (slice->command_starts)
		comment_add_number(comment, "command_starts", slice->command_starts);
	if (slice->command_ends)
		comment_add_number(comment, "command_ends", slice->command_ends);
	encoder_add_comment(encoder, comment->str);
	for (size_t event = 0; event < slice->events->len; event++) {
		const struct event_counts *counts =
			&g_array_index(slice->events, struct event_counts, event);

		if (!counts->lost && !counts->throttled && !counts->thinned && !counts->idle &&
		    !counts->unwatched)
			continue;
		comment_add_number(g_string_assign(comment, PPROF_COMMENT_LOSS), "event", event);
		describe_losses(comment, counts);
		encoder_add_comment(encoder, comment->str);
	}
}

/* The sample types, the period and the comments on the run. They come before any sample. */
static void schema_put_heading(struct schema *schema, struct encoder *encoder,
			       const struct history *history, bool idle)
{
	put_types(schema, encoder);
	comments_put_run(encoder, schema->info,
			 history ? &history->symbols : &schema->info->run->settings->symbols, idle);
	if (schema->cpu_event < schema->info->run->event_count &&
	    !schema_is_measured(schema, schema->cpu_event))
		encoder_add_comment(encoder, "cpu is an estimate from the samples, "
					     "and not the kernel's accounting");
	for (unsigned int event = 0; event < schema->info->run->event_count; event++) {
		struct event_parts parts =
			event_decoders_parts(history ? history->decoders : NULL, event);

		if (schema->info[event].is_sum && parts.first != parts.second)
			schema->columns[parts.first].sum = schema->columns[parts.second].sum =
				event;
		comments_put_event(encoder, schema, event, &parts);
	}
}

#define LABELS_MAX (LABEL_TEXT_COUNT + 9)

/* The state while a call tree is written out as samples. */
struct sample_writer {
	const struct schema *schema;
	struct encoder *encoder;
	const struct call_tree *tree;
	uint64_t *ids;		      /* pprof's ids, by location; 0 until it is written */
	struct call_weights unshared; /* estimated CPU time and weight not yet given to a sample */
	Pprof__Sample sample;
	Pprof__Label labels[LABELS_MAX];
	Pprof__Label *pointers[LABELS_MAX];
};

static Pprof__Label *add_label(struct sample_writer *writer, const char *key)
{
	Pprof__Label *label = &writer->labels[writer->sample.n_labels];

	writer->pointers[writer->sample.n_labels++] = label;
	pprof__label__init(label);
	label->key = encoder_string(writer->encoder, key);
	return label;
}

static void add_text(struct sample_writer *writer, const char *key, const char *text)
{
	g_autofree char *cut = text && writer->schema->served ? served_cut_label(text) : NULL;

	if (text)
		add_label(writer, key)->text = encoder_string(writer->encoder, cut ?: text);
}

static void add_number(struct sample_writer *writer, const char *key, int64_t number,
		       int64_t implied)
{
	Pprof__Label *label = number == implied ? NULL : add_label(writer, key);

	if (label) {
		label->number = number;
		label->unit = number ? 0 : label->key;
	}
}

/* The labels that change most often come last, so that gzip finds the others in one run. */
static void set_labels(struct sample_writer *writer, const struct label_set *label_set,
		       int64_t time)
{
	writer->sample.n_labels = 0;
	add_text(writer, PPROF_LABEL_HOST, label_set->texts[LABEL_HOST]);
	add_text(writer, PPROF_LABEL_COMM, label_set->texts[LABEL_COMM]);
	add_text(writer, PPROF_LABEL_PROCESS, label_set->texts[LABEL_PROCESS]);
	add_text(writer, PPROF_LABEL_CGROUP, label_set->texts[LABEL_CGROUP]);
	add_number(writer, PPROF_LABEL_PID, label_set->pid, LABEL_UNKNOWN);
	add_number(writer, PPROF_LABEL_TID, label_set->tid, LABEL_UNKNOWN);
	add_number(writer, PPROF_LABEL_EVENT, label_set->event, 0);
	add_number(writer, PPROF_LABEL_TICKS, label_set->ticks, 1);
	add_number(writer, PPROF_LABEL_IDLE_CLASS, label_set->idle_class, 0);
	for (size_t i = 0; writer->schema->keys[i]; i++)
		add_text(writer, writer->schema->key_labels[i], label_set->texts[LABEL_KEY + i]);
	add_text(writer, PPROF_LABEL_STACK, pprof_stack_ends[label_set->end]);
	add_number(writer, PPROF_LABEL_CPU, label_set->cpu, LABEL_UNKNOWN);
	add_number(writer, PPROF_LABEL_TIME, time, 0);
}

/* Only the total of estimated CPU time is meaningful, so it is divided up by weight. */
static uint64_t share_estimate(struct call_weights *unshared, const struct call_weights *self)
{
	uint64_t time =
		(unsigned __int128)unshared->cpu_time * self->weight / MAX(unshared->weight, 1);

	unshared->cpu_time -= time;
	unshared->weight -= self->weight;
	return time;
}

static bool shares_estimate(const struct schema *schema)
{
	const struct event_info *info = &schema->info[schema->cpu_event];

	return schema->cpu_event < schema->info->run->event_count && !info->cpu_time_measured &&
	       !info->weighs_time;
}

static struct call_weights sum_cpu_event(const struct schema *schema, const struct call_tree *tree,
					 const uint32_t *order)
{
	struct call_weights sum = {};
	bool wanted = false;

	for (uint32_t i = CALL_ROOT + 1; i < tree->count; i++) {
		const struct call_weights *self = call_tree_self(tree, order[i], SIDE_NOW);

		if (call_tree_has_labels(tree, order[i]))
			wanted = call_tree_labels(tree, order[i])->event == schema->cpu_event;
		sum.weight += wanted ? self->weight : 0;
		sum.cpu_time += wanted ? self->cpu_time : 0;
	}
	return sum;
}

static void set_values(struct sample_writer *writer, const struct label_set *label_set,
		       const struct call_weights *self)
{
	const struct schema *schema = writer->schema;
	const struct event_info *info = &schema->info[label_set->event];
	const struct value_columns *own = &schema->columns[label_set->event];
	const struct value_columns *sum = own->sum ? &schema->columns[own->sum] : own;
	int64_t *values = writer->sample.values;

	memset(values, 0, schema->width * sizeof(*values));
	values[own->samples] = values[sum->samples] = (int64_t)self->samples;
	values[own->weight] = values[sum->weight] = (int64_t)self->weight;
	if (label_set->event != schema->cpu_event)
		return;
	if (info->cpu_time_measured)
		values[CPU_COLUMN] = (int64_t)self->cpu_time;
	else if (!info->weighs_time)
		values[CPU_COLUMN] = (int64_t)share_estimate(&writer->unshared, self);
	/* A clock's weight has no column. It gets a label only if it differs from this. */
	if (info->cpu_time_measured && info->weighs_time)
		add_number(writer, PPROF_LABEL_PERIOD, (int64_t)self->weight,
			   (int64_t)(self->samples * label_set->ticks) * period_of(info, true));
}

static void set_stack(struct sample_writer *writer, uint32_t node)
{
	const struct call_tree *tree = writer->tree;
	Pprof__Sample *sample = &writer->sample;

	sample->n_location_ids = 0;
	for (; !call_tree_has_labels(tree, node); node = call_tree_parent(tree, node)) {
		uint64_t *id = &writer->ids[tree->nodes[node].location];

		if (writer->schema->served && sample->n_location_ids == SERVED_DEPTH_MAX - 1 &&
		    !call_tree_has_labels(tree, call_tree_parent(tree, node))) {
			sample->location_ids[sample->n_location_ids++] = encoder_location(
				writer->encoder,
				&(struct location){ .symbol = tree->rare, .dso = tree->rare });
			return;
		}
		if (!*id)
			*id = encoder_location(writer->encoder, call_tree_location(tree, node));
		sample->location_ids[sample->n_location_ids++] = *id;
	}
}

/* Returns the nodes depth first, so that each sample resembles the last and compresses well. */
static uint32_t *order_nodes(const struct call_tree *tree)
{
	const uint32_t count = tree->count;
	g_autofree uint32_t *sizes = g_new0(uint32_t, count); /* number of descendants */
	g_autofree uint32_t *last_taken = g_new0(uint32_t, count);
	uint32_t *order = g_new0(uint32_t, count);

	for (uint32_t i = count - 1; i != CALL_ROOT; i--)
		sizes[call_tree_parent(tree, i)] += sizes[i] + 1;
	for (uint32_t i = CALL_ROOT + 1; i < count; i++) {
		uint32_t *parents = &last_taken[call_tree_parent(tree, i)];

		last_taken[i] = *parents + 1;
		order[last_taken[i]] = i;
		*parents += sizes[i] + 1;
	}
	return order;
}

/* `ids` is as in struct sample_writer. `time` is the label, or 0 for none. */
static void schema_put_samples(const struct schema *schema, struct encoder *encoder,
			       const struct call_tree *tree, uint64_t *ids, int64_t time)
{
	g_autofree uint32_t *order = order_nodes(tree);
	g_autofree uint64_t *stack = g_new(uint64_t, MAX_STACK_LIMIT);
	g_autofree int64_t *values = g_new(int64_t, schema->width);
	struct sample_writer writer = { schema, encoder, tree, ids, .sample = PPROF__SAMPLE__INIT };
	const struct label_set *label_set = NULL;
	size_t labels = 0;

	if (shares_estimate(schema))
		writer.unshared = sum_cpu_event(schema, tree, order);
	writer.sample.location_ids = stack;
	writer.sample.n_values = schema->width;
	writer.sample.values = values;
	writer.sample.labels = writer.pointers;
	for (uint32_t i = CALL_ROOT + 1; i < tree->count; i++) {
		const struct call_weights *self = call_tree_self(tree, order[i], SIDE_NOW);

		if (!label_set || call_tree_has_labels(tree, order[i])) {
			label_set = call_tree_labels(tree, order[i]);
			set_labels(&writer, label_set, time);
			labels = writer.sample.n_labels;
		}
		writer.sample.n_labels = labels;
		if (!self->samples && !self->weight && !self->cpu_time)
			continue;
		set_values(&writer, label_set, self);
		set_stack(&writer, order[i]);
		encoder_add_sample(encoder, &writer.sample);
	}
}

/* Keeps a file well within the limits of the parser, so that ktop can read back what it writes. */
#define UNPACKED_BYTES_BUDGET (512 << 20)
#define USUAL_LABELS 6 /* of a sample, besides the events' own keys */

/* From this share on, a summed profile says in a comment that stacks were shortened. */
#define SHORTENED_SHARE_MIN 0.01

struct pprof_builder {
	struct scan scan;     /* first, so that the scan's callbacks can find the builder */
	struct totals totals; /* only `idle` is used; the slices have the rest */
	struct query query;
	enum pprof_resolution resolution;
	bool with_cpu; /* samples get the label `cpu` */
	struct schema schema;
	struct encoder *encoder;
	bool has_heading;
	char *filter; /* its description, until that is written */
	double shortened;

	/* The slices that are not written yet: their stacks, and the sum of their counters. */
	struct call_tree *tree;
	struct slice *pending;
	bool all_flat; /* none of them has stacks */

	/*
	 * Most frames recur from second to second, so the tree's locations and their ids are kept.
	 */
	GArray *ids;
	unsigned int numbering; /* of the tree, for which `ids` holds */

	bool flat;	    /* the slices of the current scan have no stacks */
	uint64_t start;	    /* of the profile's first slice */
	int64_t wall_start; /* the same, in nanoseconds since 1970 */
	uint64_t duration;
	int64_t time; /* the latest `time` label */
};

static char *intern(const char *text)
{
	return text ? g_ref_string_new_intern(text) : NULL;
}

/* A sum has one comment for all its slices, so there a sample must say itself that it is flat. */
static enum unwind_end end_of(const struct pprof_builder *builder, const struct entry *entry)
{
	if (!builder->flat)
		return entry->end;
	return builder->resolution == PPROF_SUMMED && builder->schema.info->status->stacks
		       ? UNWIND_NOT_TAKEN
		       : UNWIND_COMPLETE;
}

static void read_labels(struct scan *scan, const struct entry *entry, struct label_set *labels)
{
	const struct pprof_builder *builder = (struct pprof_builder *)scan;
	const struct epoch_symbols *symbols = scan->symbols;
	const struct task *task = &symbols->epoch->tasks[entry->task];

	*labels = (struct label_set){
		.texts = { intern(task->comm), intern(task->host), intern(task->process_comm),
			   intern(task->cgroup) },
		.pid = task->pid,
		.tid = task->tid,
		.cpu = builder->with_cpu ? (int16_t)entry->cpu : LABEL_UNKNOWN,
		.event = builder->query.event,
		.ticks = entry->ticks,
		.end = end_of(builder, entry),
		.idle_class =
			entry->idle_class && scan_is_idle_wait(scan, entry) ? entry->idle_class : 0,
	};

	for (size_t i = 0; builder->schema.keys[i]; i++) {
		char **value = &labels->texts[LABEL_KEY + i];

		*value = event_decoders_value(scan->decoders,
					      symbols->epoch->payloads[entry->payload],
					      builder->schema.keys[i], symbols->cache);
		if (!strcmp(*value, NAME_NO_VALUE))
			g_clear_pointer(value, g_ref_string_release);
	}
}

static void add_entry(struct scan *scan, const struct entry *entry)
{
	struct pprof_builder *builder = (struct pprof_builder *)scan;
	/* Within an epoch, entries with the same key have the same labels. */
	uint64_t key = (uint64_t)entry->task << 47 | (uint64_t)entry->payload << 32 |
		       (builder->with_cpu ? (uint64_t)entry->cpu << 16 : 0) | entry->ticks << 8 |
		       entry->end << 2 | entry->idle_class;

	G_STATIC_ASSERT(EPOCH_TASKS <= 1 << 15 && EPOCH_PAYLOADS <= 1 << 15);
	/* The scan of a sum such as wall time visits its parts, which are written as events too. */
	if (scan->symbols->epoch->payloads[entry->payload]->event == builder->query.event &&
	    scan_location_passes(scan, node_location(scan->symbols, entry->stack)))
		call_tree_add_entry(builder->tree, scan, entry, key, read_labels);
}

static void reset_pending(struct pprof_builder *builder)
{
	if (builder->tree && builder->resolution == PPROF_SECONDS) {
		call_tree_empty(builder->tree);
	} else {
		call_tree_free(builder->tree);
		builder->tree = call_tree_new(
			CALLS_LABELLED |
			(builder->resolution == PPROF_SUMMED ? CALLS_ADDRESSES : CALLS_REFILLED));
	}
	g_clear_pointer(&builder->pending, slice_free);
	builder->pending = slice_new(0, 0);
	builder->all_flat = true;
}

struct pprof_builder *pprof_builder_new(const struct event_info *info,
					enum pprof_resolution resolution,
					const struct query *choice)
{
	struct pprof_builder *builder = g_new0(struct pprof_builder, 1);
	const struct row_settings *rows = &info->run->settings->rows;
	const struct query all = { .filter.show_idle = rows->filter.show_idle,
				   .sort = info->run->options.sort };

	builder->query = choice ? *choice : all;
	builder->scan = (struct scan){ &builder->query, &builder->totals, .visit = add_entry };
	builder->resolution = resolution;
	builder->with_cpu =
		resolution == PPROF_SECONDS || sort_order_has(&builder->query.sort, SORT_CPU);
	schema_init(&builder->schema, info, &builder->query.sort);
	builder->encoder = encoder_new();
	builder->ids = g_array_new(false, true, sizeof(uint64_t));
	reset_pending(builder);
	return builder;
}

void pprof_builder_fit_servers(struct pprof_builder *builder)
{
	struct schema *schema = &builder->schema;

	schema->served = true;
	for (size_t i = 0; schema->keys[i]; i++)
		schema->key_labels[i] = pprof_served_name(schema->key_labels[i]);
}

void pprof_builder_free(struct pprof_builder *builder)
{
	if (!builder)
		return;
	slice_free(builder->pending);
	g_array_unref(builder->ids);
	call_tree_free(builder->tree);
	encoder_free(builder->encoder);
	g_free(builder->schema.columns);
	g_free(builder->filter);
	g_free(builder);
}

static void put_heading(struct pprof_builder *builder, const struct history *history)
{
	if (!builder->has_heading)
		schema_put_heading(&builder->schema, builder->encoder, history,
				   builder->query.filter.show_idle);
	builder->has_heading = true;
}

static void begin(struct pprof_builder *builder, const struct slice *slice)
{
	Pprof__Profile fields = PPROF__PROFILE__INIT;

	builder->start = slice->start;
	builder->wall_start = MAX(slice->wall_time * 1000 - (int64_t)slice_span(slice), 0);
	fields.time_nanos = builder->wall_start;
	encoder_add_fields(builder->encoder, &fields);
}

static void note_slice(struct pprof_builder *builder, const struct slice *slice)
{
	struct slice *pending = builder->pending;

	if (!builder->duration)
		begin(builder, slice);
	builder->duration += slice_span(slice);
	if (!slice_span(pending)) {
		pending->start = slice->start;
		slice_set_span(pending, 0);
	}
	slice_add_figures(pending, slice);
}

/* pprof takes the first mapping for the main program, so write the heaviest executable first. */
static void put_main_mapping(struct pprof_builder *builder)
{
	const struct call_tree *tree = builder->tree;
	g_autofree uint64_t *shares = call_tree_shares(tree);
	const struct location *program = NULL;
	uint64_t most = 0;

	for (uint32_t i = CALL_ROOT + 1; i < tree->count; i++) {
		const struct location *object;

		if (call_tree_has_labels(tree, i) || shares[i] <= most)
			continue;
		object = location_outermost(call_tree_location(tree, i));
		if (object->path && !strstr(object->dso, ".so")) {
			program = object;
			most = shares[i];
		}
	}
	if (program)
		encoder_mapping(builder->encoder, program);
}

/* About how much memory protobuf-c needs to unpack the tree's samples. */
static uint64_t unpacked_bytes(const struct call_tree *tree, const struct schema *schema)
{
	const size_t labels = USUAL_LABELS + g_strv_length((char **)schema->keys);
	const size_t fixed = sizeof(Pprof__Sample) + schema->width * sizeof(int64_t) +
			     labels * (sizeof(Pprof__Label) + 2 * sizeof(void *));
	g_autofree uint32_t *depths = g_new0(uint32_t, tree->count);
	uint64_t bytes = 0;

	for (uint32_t i = CALL_ROOT + 1; i < tree->count; i++) {
		depths[i] = depths[call_tree_parent(tree, i)] + 1;
		if (tree->nodes[i].self)
			bytes += fixed + depths[i] * sizeof(uint64_t);
	}
	return bytes;
}

static double unpacked_excess(const void *context)
{
	const struct pprof_builder *builder = context;

	return (double)unpacked_bytes(builder->tree, &builder->schema) / UNPACKED_BYTES_BUDGET;
}

/*
 * The tree stores a caller once, but pprof repeats it in every sample. So a tree of deep stacks
 * that is within its own bound can still make too large a file.
 */
static void prune_to_budget(struct call_tree *tree, const struct schema *schema)
{
	for (uint32_t before = UINT32_MAX;
	     tree->count < before && unpacked_bytes(tree, schema) > UNPACKED_BYTES_BUDGET;) {
		before = tree->count;
		tree->limit = tree->count - tree->count / 8;
		call_tree_prune(tree);
	}
}

static uint64_t encoded_bytes(const void *context)
{
	const struct pprof_builder *builder = context;
	g_autofree uint64_t *ids = g_new0(uint64_t, builder->tree->locations->len);
	struct encoder *trial = encoder_new();
	uint64_t bytes;

	schema_put_samples(&builder->schema, trial, builder->tree, ids, 0);
	bytes = encoder_size(builder->encoder) + encoder_size(trial);
	encoder_free(trial);
	return bytes;
}

static void put_shortened(struct pprof_builder *builder)
{
	const double share = call_tree_shortened(builder->tree);
	g_autofree char *comment = NULL;

	builder->shortened = MAX(builder->shortened, share);
	if (builder->resolution != PPROF_SUMMED || share < SHORTENED_SHARE_MIN)
		return;
	comment = g_strdup_printf(
		"%.0f%% of the stacks have " NAME_RARE " in place of some callers", 100 * share);
	encoder_add_comment(builder->encoder, comment);
}

static uint64_t *location_ids(struct pprof_builder *builder)
{
	if (builder->numbering != builder->tree->numbering)
		g_array_set_size(builder->ids, 0);
	builder->numbering = builder->tree->numbering;
	return (uint64_t *)g_array_set_size(builder->ids, builder->tree->locations->len)->data;
}

static void put_pending(struct pprof_builder *builder)
{
	struct slice *pending = builder->pending;
	int64_t start = builder->wall_start + (int64_t)(pending->start - builder->start);

	if (builder->resolution == PPROF_SECONDS)
		builder->time = MAX(builder->time + 1, start / (int64_t)NSEC_PER_MSEC);
	else
		call_tree_name_jit(builder->tree);
	call_tree_narrow_to_fit(builder->tree, unpacked_excess, builder);
	prune_to_budget(builder->tree, &builder->schema);
	if (builder->schema.served)
		served_fit_tree(builder->tree, encoded_bytes, builder);
	put_shortened(builder);
	if (pending->start == builder->start)
		put_main_mapping(builder);
	comments_put_slice(builder->encoder, pending, builder->time, builder->start,
			   builder->all_flat);
	schema_put_samples(&builder->schema, builder->encoder, builder->tree, location_ids(builder),
			   builder->time);

	reset_pending(builder);
}

static bool is_flat(const struct event_info *info, const struct slice *slice)
{
	if (slice->by_epoch->len)
		return slice_epoch_samples(slice, 0)->flat;
	return !info->status->stacks || slice->start < info->status->stacks_since;
}

static bool is_alike(const struct pprof_builder *builder, const struct slice *next, uint64_t to)
{
	return next->end <= to && is_flat(builder->schema.info, next) == builder->flat;
}

static void scan_events(struct pprof_builder *builder, struct history *history, uint64_t from,
			uint64_t to)
{
	struct query *query = &builder->query;

	query->from = from;
	query->to = to;
	for (query->event = 0; query->event < builder->schema.info->run->event_count;
	     query->event++) {
		builder->totals.idle = 0;
		scan_run(&builder->scan, history);
		/* The idle waits of a sum such as wall time are counted for its part. */
		if (builder->totals.idle && !builder->schema.info[query->event].is_sum)
			slice_counts(builder->pending, query->event)->idle += builder->totals.idle;
	}
}

int64_t pprof_builder_add(struct pprof_builder *builder, struct history *history, uint64_t from,
			  uint64_t to)
{
	int64_t end = 0;

	put_heading(builder, history);
	for (GList *link = history_seek(history, from); link; link = link->next) {
		const struct slice *slice = link->data;

		if (slice->end > to)
			break;
		note_slice(builder, slice);
		end = slice->wall_time;
		builder->flat = is_flat(builder->schema.info, slice);
		builder->all_flat &= builder->flat;
		/* Slices that go into one sum share a scan, so that its memo is reused. */
		if (builder->resolution == PPROF_SUMMED && link->next &&
		    is_alike(builder, link->next->data, to))
			continue;
		scan_events(builder, history, from, slice->end);
		from = slice->end;
		if (builder->resolution == PPROF_SECONDS)
			put_pending(builder);
	}
	return end;
}

struct call_tree *pprof_builder_tree(struct pprof_builder *builder)
{
	return builder->tree;
}

void pprof_builder_name_filter(struct pprof_builder *builder, char *words)
{
	builder->filter = words;
}

static void put_filter(struct pprof_builder *builder)
{
	const char *inherited = builder->schema.info->status->input_filter;
	g_autofree char *own = g_steal_pointer(&builder->filter);
	g_autofree char *both = inherited ? g_strconcat(own ?: PPROF_REMARK_FILTER,
							own ? ";  " : "  ", inherited, NULL)
					  : NULL;

	if (both || own)
		encoder_add_comment(builder->encoder, both ?: own);
}

GBytes *pprof_builder_take(struct pprof_builder *builder)
{
	Pprof__Profile fields = PPROF__PROFILE__INIT;

	put_heading(builder, NULL);
	put_filter(builder);
	if (slice_span(builder->pending) || builder->tree->count > CALL_ROOT + 1)
		put_pending(builder);
	fields.duration_nanos = (int64_t)builder->duration;
	encoder_add_fields(builder->encoder, &fields);
	return encoder_take(builder->encoder);
}

uint64_t pprof_builder_size(const struct pprof_builder *builder)
{
	return encoder_size(builder->encoder);
}

double pprof_builder_shortened(const struct pprof_builder *builder)
{
	return builder->shortened;
}
