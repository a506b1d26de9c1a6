#include "live/archive/binder.h"

#include <math.h>

#include "live/store/interner.h"

/* Past this, names are kept afresh, so that the old ones go with their epochs. */
#define RESOLVED_BYTES_MAX (16 << 20)

struct binder {
	const struct settings *settings;
	const struct synopsis *synopsis;
	struct resolver *resolver;
	uint64_t generation;
	struct interner interner;
	uint64_t interned_bytes; /* by the end of the last slice */
	struct index_map tasks;	 /* by a hash of all that they have */
	struct stack stack;
	double *ticks_owed; /* by event */

	/* The tally being filled. */
	struct epoch *epoch;
	bool flat;
	GArray *entries;
	struct index_map scratch;
};

struct binder *binder_new(const struct settings *settings, const struct synopsis *synopsis)
{
	struct binder *binder = g_new(struct binder, 1);
	const struct stack_settings *stacks = &settings->stacks;

	*binder = (struct binder){
		.settings = settings,
		.synopsis = synopsis,
		.resolver = resolver_new(),
		.generation = 1,
		.stack = { .frames = g_new(struct frame, MAX_STACK_LIMIT),
			   .limit = stacks->max_frames_given ? stacks->max_frames
							     : MAX_STACK_LIMIT },
		.ticks_owed = g_new0(double, synopsis->shown->len),
		.entries = g_array_new(false, false, sizeof(struct entry)),
	};
	interner_init(&binder->interner);
	return binder;
}

void binder_free(struct binder *binder)
{
	index_map_clear(&binder->scratch);
	g_array_unref(binder->entries);
	epoch_unref(binder->epoch);
	g_free(binder->ticks_owed);
	g_free(binder->stack.frames);
	index_map_clear(&binder->tasks);
	interner_clear(&binder->interner);
	resolver_free(binder->resolver);
	g_free(binder);
}

void binder_open(struct binder *binder, struct open_document *open, struct document *document)
{
	*open = (struct open_document){
		.document = document,
		.routes = synopsis_route(binder->synopsis, document),
	};
	if (resolver_bytes(binder->resolver) > RESOLVED_BYTES_MAX) {
		resolver_free(binder->resolver);
		binder->resolver = resolver_new();
		binder->generation++;
	}
}

void binder_close(struct open_document *open)
{
	g_free(open->modules);
	g_free(open->frames);
	g_free(open->routes);
	document_unref(open->document);
}

static struct frame frame_of(struct binder *binder, struct open_document *open, uint32_t index)
{
	const struct document *document = open->document;
	const struct document_frame *frame;
	struct module **module;

	if (open->frames[index].module)
		return open->frames[index];
	frame = &g_array_index(document->frames, struct document_frame, index);
	module = &open->modules[frame->object];
	if (!*module)
		*module = resolver_module(
			binder->resolver,
			&g_array_index(document->objects, struct resolved_object, frame->object));
	open->frames[index] = resolver_frame(
		binder->resolver, *module,
		frame->line_count
			? &g_array_index(document->lines, struct source_frame, frame->first_line)
			: NULL,
		frame->line_count);
	return open->frames[index];
}

static void close_tally(struct binder *binder, struct slice *slice)
{
	if (binder->epoch)
		slice_add_tally(slice,
				&(struct tally){ binder->epoch, binder->epoch->fill,
						 .flat = !binder->synopsis->info.stacks },
				binder->entries, &binder->scratch);
	g_clear_pointer(&binder->epoch, epoch_unref);
}

static bool is_same_task(const struct task *a, const struct task *b)
{
	return a->pid == b->pid && a->tid == b->tid && !strcmp(a->comm, b->comm) &&
	       !g_strcmp0(a->process_comm, b->process_comm) && !g_strcmp0(a->cgroup, b->cgroup) &&
	       !g_strcmp0(a->host, b->host);
}

static uint32_t intern_task(struct binder *binder, const struct task *task)
{
	uint32_t names = g_str_hash(task->comm) + 31 * g_str_hash(task->host ?: "") +
			 127 * g_str_hash(task->cgroup ?: "") + (uint32_t)task->pid;
	struct task *tasks = binder->interner.epoch->tasks;

	for (uint64_t key = (uint64_t)names << 32 | (uint32_t)task->tid;; key++) {
		uint32_t *index = index_map_at(&binder->tasks, key);

		if (*index == INDEX_NONE) {
			*index = interner_add_task(&binder->interner, task);
			tasks[*index].cgroup = g_strdup(task->cgroup);
		}
		if (is_same_task(&tasks[*index], task))
			return *index;
	}
}

static struct entry intern_sample(struct binder *binder, struct slice *slice,
				  struct open_document *open, const struct document_sample *sample)
{
	const struct document *document = open->document;
	const uint32_t *calls = &g_array_index(document->calls, uint32_t, sample->first_call);
	const struct task task = {
		.pid = sample->pid,
		.tid = sample->tid,
		.comm = (char *)sample->comm,
		.cgroup = (char *)sample->cgroup,
		.process_comm = (char *)sample->process,
		.host = binder->synopsis->several_hosts ? (char *)(sample->host ?: document->host)
							: NULL,
	};
	struct stack *stack = &binder->stack;

	stack->depth = MIN(sample->depth, stack->limit);
	for (uint32_t i = 0; i < stack->depth; i++)
		stack->frames[i] = frame_of(binder, open, calls[i]);
	interner_make_room(&binder->interner, stack);
	if (binder->epoch != binder->interner.epoch) {
		close_tally(binder, slice);
		binder->epoch = epoch_ref(binder->interner.epoch);
	}
	if (!binder->epoch->fill.tasks)
		index_map_reset(&binder->tasks);
	return (struct entry){
		.stack = interner_add_stack(&binder->interner, stack),
		.task = intern_task(binder, &task),
		.cpu = sample->cpu,
		.end = stack->depth < sample->depth ? UNWIND_FRAME_LIMIT : sample->end,
		.repose = sample->repose,
	};
}

/* Ticks are whole, so what rounding leaves over goes to the next entry. */
static uint8_t scale_ticks(double *owed, double ticks, uint64_t samples)
{
	double each;

	if (!samples)
		return 0;
	*owed += ticks * (double)samples;
	each = CLAMP(round(*owed / (double)samples), 0, UINT8_MAX);
	*owed -= each * (double)samples;
	return (uint8_t)each;
}

static void add_sample(struct binder *binder, struct slice *slice, struct open_document *open,
		       const struct document_sample *sample, uint16_t event)
{
	const struct route *route = &open->routes[sample->event];
	struct entry entry = intern_sample(binder, slice, open, sample);
	struct event_counts *counts = slice_counts(slice, event);
	struct detail detail = { .event = event };
	uint64_t left = sample->samples;
	size_t size = 0;

	if (binder->flat && binder->synopsis->info.stacks)
		entry.end = UNWIND_NOT_TAKEN;
	if (sample->labels)
		detail.bytes = g_bytes_get_data(sample->labels, &size);
	detail.size = size;
	if (event || size)
		entry.detail = interner_add_detail(&binder->interner, &detail);
	entry.weight = route->by_cpu_time ? sample->cpu_time : sample->weight;
	entry.ticks = route->tick_scale == 1 ? sample->ticks
					     : scale_ticks(&binder->ticks_owed[event],
							   sample->ticks * route->tick_scale, left);
	entry.cpu_time = event == route->event ? sample->cpu_time : 0;
	counts->samples += left;
	if (sample->pid) {
		counts->task_weight += entry.weight;
		counts->task_cpu_time += entry.cpu_time;
		counts->task_ticks += left * entry.ticks;
	}
	do {
		entry.samples = MIN(left, UINT32_MAX);
		g_array_append_val(binder->entries, entry);
		entry.weight = entry.cpu_time = 0;
	} while (left -= entry.samples);
}

static void add_loss(struct slice *slice, const struct document_loss *loss, uint16_t event)
{
	struct event_counts *counts = slice_counts(slice, event);

	counts->lost += loss->lost;
	counts->throttled += loss->throttled;
	counts->unwatched += loss->unwatched;
	counts->thinned += loss->thinned;
	counts->idle += loss->idle;
}

static void add_counts(struct slice *slice, const struct open_document *open,
		       const struct stretch_of_time *stretch)
{
	cpu_usage_add(&slice->usage, &stretch->usage);
	slice->lost_tracking += stretch->lost_tracking;
	slice->exits += stretch->exits;
	for (uint32_t i = 0; i < stretch->loss_count; i++) {
		const struct document_loss *loss = &g_array_index(
			open->document->losses, struct document_loss, stretch->first_loss + i);
		const struct route *route =
			loss->event == EVENT_ANY ? NULL : &open->routes[loss->event];

		if (!route || route->event != ROUTE_NONE)
			add_loss(slice, loss, route ? route->event : EVENT_ANY);
		if (route && route->sum != ROUTE_NONE)
			add_loss(slice, loss, route->sum);
	}
}

void binder_add(struct binder *binder, struct slice *slice, struct open_document *open,
		const struct stretch_of_time *stretch)
{
	const struct document *document = open->document;

	if (open->generation != binder->generation) {
		g_free(open->frames);
		g_free(open->modules);
		open->frames = g_new0(struct frame, document->frames->len);
		open->modules = g_new0(struct module *, document->objects->len);
		open->generation = binder->generation;
	}
	binder->flat = stretch->flat || !document->stacks;
	add_counts(slice, open, stretch);
	for (uint32_t i = 0; i < stretch->sample_count; i++) {
		const struct document_sample *sample = &g_array_index(
			document->samples, struct document_sample, stretch->first_sample + i);
		const struct route *route = &open->routes[sample->event];

		if (!target_has(&binder->settings->target, sample->pid, sample->tid, sample->cpu))
			continue;
		if (route->event != ROUTE_NONE)
			add_sample(binder, slice, open, sample, route->event);
		if (route->sum != ROUTE_NONE)
			add_sample(binder, slice, open, sample, route->sum);
	}
}

void binder_seal(struct binder *binder, struct slice *slice)
{
	const struct interner *interner = &binder->interner;
	uint64_t interned = interner->past_bytes + epoch_bytes(&interner->epoch->fill);

	close_tally(binder, slice);
	slice->epoch_growth = interned - binder->interned_bytes;
	binder->interned_bytes = interned;
}
