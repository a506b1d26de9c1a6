#include "live/codec/pprof_schema.h"

#include "live/codec/pprof_keywords.h"
#include "live/codec/pprof_write_comments.h"

/* The column of `cpu`, after that of its samples. */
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

void schema_init(struct schema *schema, const struct event_info *info,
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
}

void schema_clear(struct schema *schema)
{
	g_free(schema->columns);
}

bool schema_is_measured(const struct schema *schema, unsigned int event)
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

/* 0 where the kernel sets it anew for each sample, or for waits, which have none. */
static int64_t period_of(const struct event_info *info, bool is_cpu)
{
	if (info->frequency)
		return is_cpu ? (int64_t)(NSEC_PER_SEC / info->frequency) : 0;
	return info->has_waits ? 0 : (int64_t)info->period;
}

static void put_types(const struct schema *schema, struct encoder *encoder)
{
	g_autofree Pprof__ValueType *types = g_new0(Pprof__ValueType, schema->width);
	g_autofree Pprof__ValueType **pointers = g_new(Pprof__ValueType *, schema->width);
	const bool has_cpu = schema->cpu_event < schema->info->run->event_count;
	Pprof__Profile fields = PPROF__PROFILE__INIT;

	for (unsigned int event = 0; event < schema->info->run->event_count; event++) {
		const struct event_info *info = &schema->info[event];
		const struct value_columns *columns = &schema->columns[event];
		g_autofree char *own = g_strconcat(info->name, "_samples", NULL);

		types[columns->samples] =
			type_of(encoder, columns->samples ? own : "samples", false);
		types[columns->weight] = type_of(encoder, info->name, info->weighs_time);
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

void schema_put_heading(struct schema *schema, struct encoder *encoder,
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

#define LABELS_MAX (LABEL_SET_TEXT_COUNT + 9)

/* What it takes to write a tree's samples. */
struct writing {
	const struct schema *schema;
	struct encoder *encoder;
	const struct sample_tree *tree;
	uint64_t *ids;	      /* of locations, by term; 0 before there is one */
	struct twig unshared; /* what is left of an estimate of CPU time, and of its weight */
	Pprof__Sample sample;
	Pprof__Label labels[LABELS_MAX];
	Pprof__Label *pointers[LABELS_MAX];
};

static Pprof__Label *add_label(struct writing *writing, const char *key)
{
	Pprof__Label *label = &writing->labels[writing->sample.n_labels];

	writing->pointers[writing->sample.n_labels++] = label;
	pprof__label__init(label);
	label->key = encoder_string(writing->encoder, key);
	return label;
}

static void add_text(struct writing *writing, const char *key, const char *text)
{
	if (text)
		add_label(writing, key)->text = encoder_string(writing->encoder, text);
}

static void add_number(struct writing *writing, const char *key, int64_t number, int64_t implied)
{
	Pprof__Label *label = number == implied ? NULL : add_label(writing, key);

	if (label) {
		label->number = number;
		label->unit = number ? 0 : label->key;
	}
}

/* Those that change most often come last, so that gzip finds the others in one piece. */
static void set_labels(struct writing *writing, const struct label_set *label_set, int64_t time)
{
	writing->sample.n_labels = 0;
	add_text(writing, PPROF_LABEL_HOST, label_set->texts[LABEL_SET_HOST]);
	add_text(writing, PPROF_LABEL_COMM, label_set->texts[LABEL_SET_COMM]);
	add_text(writing, PPROF_LABEL_PROCESS, label_set->texts[LABEL_SET_PROCESS]);
	add_text(writing, PPROF_LABEL_CGROUP, label_set->texts[LABEL_SET_CGROUP]);
	add_number(writing, PPROF_LABEL_PID, label_set->pid, LABEL_SET_UNKNOWN);
	add_number(writing, PPROF_LABEL_TID, label_set->tid, LABEL_SET_UNKNOWN);
	add_number(writing, PPROF_LABEL_EVENT, label_set->event, 0);
	add_number(writing, PPROF_LABEL_TICKS, label_set->ticks, 1);
	add_number(writing, PPROF_LABEL_IDLE_CLASS, label_set->idle_class, 0);
	for (size_t i = 0; writing->schema->keys[i]; i++)
		add_text(writing, pprof_key_label(writing->schema->keys[i]),
			 label_set->texts[LABEL_SET_KEY + i]);
	add_text(writing, PPROF_LABEL_STACK, pprof_stack_ends[label_set->end]);
	add_number(writing, PPROF_LABEL_CPU, label_set->cpu, LABEL_SET_UNKNOWN);
	add_number(writing, PPROF_LABEL_TIME, time, 0);
}

/* Only the sum of an estimate means anything: a sample of cycles weighs its period. */
static uint64_t share_estimate(struct twig *unshared, const struct twig *twig)
{
	uint64_t time =
		(unsigned __int128)unshared->cpu_time * twig->weight / MAX(unshared->weight, 1);

	unshared->cpu_time -= time;
	unshared->weight -= twig->weight;
	return time;
}

static struct twig sum_cpu_event(const struct schema *schema, const struct sample_tree *tree,
				 const uint32_t *order)
{
	struct twig sum = {};
	bool wanted = false;

	for (uint32_t i = SAMPLE_TREE_GROUND + 1; i < tree->twigs->len; i++) {
		const struct twig *twig = sample_tree_twig(tree, order[i]);

		if (twig->parent == SAMPLE_TREE_GROUND)
			wanted = label_set_of(sample_tree_term(tree, order[i]))->event ==
				 schema->cpu_event;
		sum.weight += wanted ? twig->weight : 0;
		sum.cpu_time += wanted ? twig->cpu_time : 0;
	}
	return sum;
}

static void set_values(struct writing *writing, const struct label_set *label_set,
		       const struct twig *twig)
{
	const struct schema *schema = writing->schema;
	const struct event_info *info = &schema->info[label_set->event];
	const struct value_columns *own = &schema->columns[label_set->event];
	const struct value_columns *sum = own->sum ? &schema->columns[own->sum] : own;
	int64_t *values = writing->sample.values;

	memset(values, 0, schema->width * sizeof(*values));
	values[own->samples] = values[sum->samples] = (int64_t)twig->samples;
	values[own->weight] = values[sum->weight] = (int64_t)twig->weight;
	if (label_set->event != schema->cpu_event)
		return;
	if (info->cpu_time_measured)
		values[CPU_COLUMN] = (int64_t)twig->cpu_time;
	else if (!info->weighs_time)
		values[CPU_COLUMN] = (int64_t)share_estimate(&writing->unshared, twig);
	/* A clock's weight has no column of its own, since it seldom differs from this. */
	if (info->cpu_time_measured && info->weighs_time)
		add_number(writing, PPROF_LABEL_PERIOD, (int64_t)twig->weight,
			   (int64_t)(twig->samples * label_set->ticks) * period_of(info, true));
}

static void set_stack(struct writing *writing, uint32_t index)
{
	const struct sample_tree *tree = writing->tree;
	Pprof__Sample *sample = &writing->sample;

	sample->n_location_ids = 0;
	for (const struct twig *twig = sample_tree_twig(tree, index);
	     twig->parent != SAMPLE_TREE_GROUND; twig = sample_tree_twig(tree, twig->parent)) {
		uint64_t *id = &writing->ids[twig->term];

		if (!*id)
			*id = encoder_location(writing->encoder,
					       spot_of(tree->terms->pdata[twig->term]));
		sample->location_ids[sample->n_location_ids++] = *id;
	}
}

/* Depth first, so that each sample is much like the one before it. The ground comes first. */
static uint32_t *order_twigs(const struct sample_tree *tree)
{
	const uint32_t count = tree->twigs->len;
	g_autofree uint32_t *sizes = g_new0(uint32_t, count); /* without the twig itself */
	g_autofree uint32_t *last_taken = g_new0(uint32_t, count);
	uint32_t *order = g_new0(uint32_t, count);

	for (uint32_t i = count - 1; i != SAMPLE_TREE_GROUND; i--)
		sizes[sample_tree_twig(tree, i)->parent] += sizes[i] + 1;
	for (uint32_t i = SAMPLE_TREE_GROUND + 1; i < count; i++) {
		uint32_t *parents = &last_taken[sample_tree_twig(tree, i)->parent];

		last_taken[i] = *parents + 1;
		order[last_taken[i]] = i;
		*parents += sizes[i] + 1;
	}
	return order;
}

void schema_put_samples(const struct schema *schema, struct encoder *encoder,
			const struct sample_tree *tree, int64_t time)
{
	g_autofree uint32_t *order = order_twigs(tree);
	g_autofree uint64_t *ids = g_new0(uint64_t, tree->terms->len);
	g_autofree uint64_t *stack = g_new(uint64_t, MAX_STACK_LIMIT);
	g_autofree int64_t *values = g_new(int64_t, schema->width);
	struct writing writing = { schema, encoder, tree, ids, .sample = PPROF__SAMPLE__INIT };
	const struct label_set *label_set = NULL;
	size_t labels = 0;

	writing.unshared = sum_cpu_event(schema, tree, order);
	writing.sample.location_ids = stack;
	writing.sample.n_values = schema->width;
	writing.sample.values = values;
	writing.sample.labels = writing.pointers;
	for (uint32_t i = SAMPLE_TREE_GROUND + 1; i < tree->twigs->len; i++) {
		const struct twig *twig = sample_tree_twig(tree, order[i]);

		if (!label_set || twig->parent == SAMPLE_TREE_GROUND) {
			label_set = label_set_of(sample_tree_term(tree, order[i]));
			set_labels(&writing, label_set, time);
			labels = writing.sample.n_labels;
		}
		writing.sample.n_labels = labels;
		if (!twig->samples && !twig->weight && !twig->cpu_time)
			continue;
		set_values(&writing, label_set, twig);
		set_stack(&writing, order[i]);
		encoder_add_sample(encoder, &writing.sample);
	}
}
