#include "live/codec/pprof_builder.h"

#include <string.h>

#include "live/codec/gzip.h"
#include "live/codec/pprof_keywords.h"
#include "live/codec/pprof_write_comments.h"
#include "live/query/history_scan.h"

#define TWIGS_MAX 200000U
#define TWIGS_MIN 32768U
#define VALUES_MAX (64U << 20) /* each sample has values for all events */

/* Besides a node under a badge's twig, the scan's memo knows these. */
#define MEMO_FRAME ((uint64_t)UINT32_MAX << 32)
#define MEMO_LABEL_SET (UINT64_C(2) << 62)

struct pprof_builder {
	struct scan scan;
	struct totals totals; /* unused: the slices tell more */
	struct query query;
	enum pprof_resolution payload;
	bool with_cpu;
	struct schema schema;
	struct encoder *encoder;
	bool has_heading;
	char *filter; /* in words, until they are written */
	struct sample_tree tree;
	uint32_t twigs_max;

	struct slice *pending; /* the figures of the slices that are in the tree */
	bool all_flat;
	bool flat;	    /* the slices of this scan */
	uint64_t start;	    /* of the first slice of all */
	int64_t wall_start; /* the same, in nanoseconds since 1970 */
	uint64_t duration;
	int64_t time; /* the latest label */

	uint32_t unseen[MAX_STACK_LIMIT];
};

static char *intern(const char *text)
{
	return text ? g_ref_string_new_intern(text) : NULL;
}

/* A sum has one comment for all its slices, so there each sample must say that it has no stack. */
static enum unwind_end end_of(const struct pprof_builder *builder, const struct entry *entry)
{
	if (!builder->flat)
		return entry->end;
	return builder->payload == PPROF_SUMMED && builder->schema.info->status->stacks
		       ? UNWIND_NOT_TAKEN
		       : UNWIND_COMPLETE;
}

static GBytes *label_set_of_entry(const struct pprof_builder *builder, const struct entry *entry)
{
	const struct epoch_symbols *symbols = builder->scan.symbols;
	const struct task *task = &symbols->epoch->tasks[entry->task];
	struct label_set label_set = {
		.texts = { intern(task->comm), intern(task->host), intern(task->process_comm),
			   intern(task->cgroup) },
		.pid = task->pid,
		.tid = task->tid,
		.cpu = builder->with_cpu ? (int16_t)entry->cpu : LABEL_SET_UNKNOWN,
		.event = builder->query.event,
		.ticks = entry->ticks,
		.end = end_of(builder, entry),
		.idle_class = entry->idle_class && scan_is_idle_wait(&builder->scan, entry)
				      ? entry->idle_class
				      : 0,
	};

	for (size_t i = 0; builder->schema.keys[i]; i++) {
		char **value = &label_set.texts[LABEL_SET_KEY + i];

		*value = event_decoders_value(builder->scan.decoders,
					      symbols->epoch->payloads[entry->payload],
					      builder->schema.keys[i], symbols->cache);
		if (!strcmp(*value, NAME_NO_VALUE))
			g_clear_pointer(value, g_ref_string_release);
	}
	return label_set_new(&label_set);
}

static uint32_t add_label_set(struct pprof_builder *builder, const struct entry *entry)
{
	struct sample_tree *tree = &builder->tree;
	uint64_t key = MEMO_LABEL_SET | (uint64_t)entry->task << 47 |
		       (uint64_t)entry->payload << 32 |
		       (builder->with_cpu ? (uint64_t)entry->cpu << 16 : 0) | entry->ticks << 8 |
		       entry->end << 2 | entry->idle_class;
	uint32_t *twig = index_map_at(&builder->scan.memo, key);

	G_STATIC_ASSERT(EPOCH_TASKS <= 1 << 15 && EPOCH_PAYLOADS <= 1 << 15);
	if (*twig == INDEX_NONE)
		*twig = sample_tree_child(
			tree, SAMPLE_TREE_GROUND,
			sample_tree_add_term(tree, label_set_of_entry(builder, entry)));
	return *twig;
}

static uint32_t add_spot(struct pprof_builder *builder, uint32_t node)
{
	struct epoch_symbols *symbols = builder->scan.symbols;
	uint32_t frame = symbols->epoch->nodes[node].frame;
	uint32_t *term = index_map_at(&builder->scan.memo, MEMO_FRAME | frame);

	if (*term == INDEX_NONE)
		*term = sample_tree_add_term(&builder->tree,
					     spot_new(&symbols->epoch->frames[frame],
						      node_location(symbols, node),
						      builder->payload == PPROF_SUMMED));
	return *term;
}

static uint32_t add_node(struct scan *scan, uint32_t caller, uint32_t node)
{
	struct pprof_builder *builder = (struct pprof_builder *)scan;

	return sample_tree_child(&builder->tree, caller, add_spot(builder, node));
}

static void add_entry(struct scan *scan, const struct entry *entry)
{
	struct pprof_builder *builder = (struct pprof_builder *)scan;
	struct twig *twig;

	/* The parts of a sum are events of their own. */
	if (scan->symbols->epoch->payloads[entry->payload]->event != builder->query.event ||
	    !scan_location_passes(scan, node_location(scan->symbols, entry->stack)))
		return;
	if (builder->tree.twigs->len >= builder->twigs_max) {
		sample_tree_thin(&builder->tree, builder->twigs_max);
		builder->twigs_max = MAX(builder->twigs_max, builder->tree.twigs->len / 2 * 3);
		index_map_reset(&scan->memo);
	}
	twig = sample_tree_twig(&builder->tree,
				scan_copy_stack(scan, add_label_set(builder, entry), entry->stack,
						builder->unseen, add_node));
	twig->samples += entry->samples;
	twig->weight += entry->weight;
	twig->cpu_time += entry->cpu_time;
}

struct pprof_builder *pprof_builder_new(const struct event_info *info,
					enum pprof_resolution payload, const struct query *choice)
{
	struct pprof_builder *builder = g_new0(struct pprof_builder, 1);
	const struct row_settings *rows = &info->run->settings->rows;
	const struct query all = { .filter.show_idle = rows->filter.show_idle, .sort = rows->sort };

	builder->query = choice ? *choice : all;
	builder->scan = (struct scan){ &builder->query, &builder->totals, .visit = add_entry };
	builder->payload = payload;
	builder->with_cpu =
		payload == PPROF_SECONDS || sort_order_has(&builder->query.sort, SORT_CPU);
	schema_init(&builder->schema, info, &builder->query.sort);
	builder->encoder = encoder_new();
	sample_tree_init(&builder->tree);
	builder->twigs_max = CLAMP(VALUES_MAX / builder->schema.width, TWIGS_MIN, TWIGS_MAX);
	builder->pending = slice_new(0, 0);
	builder->all_flat = true;
	return builder;
}

void pprof_builder_free(struct pprof_builder *builder)
{
	if (!builder)
		return;
	slice_free(builder->pending);
	sample_tree_clear(&builder->tree);
	encoder_free(builder->encoder);
	schema_clear(&builder->schema);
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

/* pprof takes the first mapping for the program's own. */
static void put_main_mapping(struct pprof_builder *builder)
{
	const struct sample_tree *tree = &builder->tree;
	g_autofree uint64_t *shares = sample_tree_shares(tree);
	const struct spot_object *program = NULL;
	uint64_t most = 0;

	for (uint32_t i = SAMPLE_TREE_GROUND + 1; i < tree->twigs->len; i++) {
		const struct spot_object *object;

		if (sample_tree_twig(tree, i)->parent == SAMPLE_TREE_GROUND || shares[i] <= most)
			continue;
		object = &spot_of(sample_tree_term(tree, i))->object;
		if (object->path && !strstr(object->dso, ".so")) {
			program = object;
			most = shares[i];
		}
	}
	if (program)
		encoder_mapping(builder->encoder, program);
}

static void put_pending(struct pprof_builder *builder)
{
	const struct event_info *info = builder->schema.info;
	struct slice *pending = builder->pending;
	int64_t start = builder->wall_start + (int64_t)(pending->start - builder->start);

	if (builder->payload == PPROF_SECONDS)
		builder->time = MAX(builder->time + 1, start / (int64_t)NSEC_PER_MSEC);
	else
		sample_tree_name_late(&builder->tree, info->run->settings->symbols.demangle);
	if (pending->start == builder->start)
		put_main_mapping(builder);
	comments_put_slice(builder->encoder, pending, builder->time, builder->start,
			   builder->all_flat);
	schema_put_samples(&builder->schema, builder->encoder, &builder->tree, builder->time);

	sample_tree_clear(&builder->tree);
	sample_tree_init(&builder->tree);
	slice_free(pending);
	builder->pending = slice_new(0, 0);
	builder->all_flat = true;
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
		/* A sum's idle waits are those of its part. */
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
		/* Slices that go into one sum share a scan, and so what it has worked out. */
		if (builder->payload == PPROF_SUMMED && link->next &&
		    is_alike(builder, link->next->data, to))
			continue;
		scan_events(builder, history, from, slice->end);
		from = slice->end;
		if (builder->payload == PPROF_SECONDS)
			put_pending(builder);
	}
	return end;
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
	if (slice_span(builder->pending) || builder->tree.twigs->len > SAMPLE_TREE_GROUND + 1)
		put_pending(builder);
	fields.duration_nanos = (int64_t)builder->duration;
	encoder_add_fields(builder->encoder, &fields);
	return encoder_take(builder->encoder);
}

void pprof_builder_print(struct pprof_builder *builder, GString *out)
{
	g_autoptr(GBytes) plain = pprof_builder_take(builder);
	g_autoptr(GBytes) file = gzip_pack(plain);

	g_string_append_len(out, g_bytes_get_data(file, NULL), (gssize)g_bytes_get_size(file));
}

uint64_t pprof_builder_size(const struct pprof_builder *builder)
{
	return encoder_size(builder->encoder);
}
