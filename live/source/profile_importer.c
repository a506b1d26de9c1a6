#include "live/source/profile_importer.h"

#include <math.h>

#include "live/store/stack_interner.h"

/* Past this size a new resolver is started, so that old names are freed with their epochs. */
#define RESOLVED_BYTES_MAX (16 << 20)

/* A profile's stack in the epoch that had it last. */
struct interned_stack {
	uint32_t serial; /* of that epoch */
	uint32_t node;
};

struct importer {
	const struct settings *settings;
	const struct profile_metadata *metadata;
	struct imported_names *resolver;
	uint64_t generation;
	struct interner interner;
	uint64_t interned_bytes; /* by the end of the last slice */
	struct index_map tasks;	 /* by a hash of all their fields */
	struct stack stack;
	double *ticks_owed; /* by event */

	/* The current epoch, and its entries for the current slice. */
	struct epoch *epoch;
	bool flat;
	GArray *entries;
	struct index_map scratch;
	const struct profile_sample *last; /* of the interval so far, in this epoch; or NULL */
	uint32_t last_task;
};

struct importer *importer_new(const struct settings *settings,
			      const struct profile_metadata *metadata)
{
	struct importer *importer = g_new(struct importer, 1);
	const struct stack_settings *stacks = &settings->stacks;

	*importer = (struct importer){
		.settings = settings,
		.metadata = metadata,
		.resolver = imported_names_new(),
		.generation = 1,
		.stack = { .frames = g_new(struct frame, MAX_STACK_LIMIT),
			   .limit = stacks->max_frames_given ? stacks->max_frames
							     : MAX_STACK_LIMIT },
		.ticks_owed = g_new0(double, metadata->shown->len),
		.entries = g_array_new(false, false, sizeof(struct entry)),
	};
	interner_init(&importer->interner);
	return importer;
}

void importer_free(struct importer *importer)
{
	index_map_clear(&importer->scratch);
	g_array_unref(importer->entries);
	epoch_unref(importer->epoch);
	g_free(importer->ticks_owed);
	g_free(importer->stack.frames);
	index_map_clear(&importer->tasks);
	interner_clear(&importer->interner);
	imported_names_free(importer->resolver);
	g_free(importer);
}

void importer_open(struct importer *importer, struct imported_profile *open,
		   struct parsed_profile *profile)
{
	*open = (struct imported_profile){
		.profile = profile,
		.routes = metadata_route(importer->metadata, profile),
		.stacks = g_new0(struct interned_stack, profile->stack_count + 1),
	};
	if (imported_names_bytes(importer->resolver) > RESOLVED_BYTES_MAX) {
		imported_names_free(importer->resolver);
		importer->resolver = imported_names_new();
		importer->generation++;
	}
}

void importer_close(struct imported_profile *open)
{
	g_free(open->frames);
	g_free(open->stacks);
	g_free(open->routes);
	profile_unref(open->profile);
}

/* `modules` has those of the profile's objects that have been needed. */
static struct imported_frame describe_frame(struct importer *importer,
					    const struct parsed_profile *profile,
					    struct module **modules, uint32_t index)
{
	const struct profile_frame *frame =
		&g_array_index(profile->frames, struct profile_frame, index);

	if (!modules[frame->object])
		modules[frame->object] = imported_names_module(
			importer->resolver,
			&g_array_index(profile->objects, struct imported_object, frame->object));
	return (struct imported_frame){ modules[frame->object],
					frame->line_count ? &g_array_index(profile->lines,
									   struct source_frame,
									   frame->first_line)
							  : NULL,
					frame->line_count };
}

static void resolve_frames(struct importer *importer, struct imported_profile *open)
{
	const struct parsed_profile *profile = open->profile;
	g_autofree struct module **modules = g_new0(struct module *, profile->objects->len);
	struct imported_frame wanted[IMPORTED_FRAMES_AT_ONCE];

	open->frames = g_renew(struct frame, open->frames, profile->frames->len);
	open->generation = importer->generation;
	for (uint32_t first = 0, count; first < profile->frames->len; first += count) {
		count = MIN(profile->frames->len - first, G_N_ELEMENTS(wanted));
		for (uint32_t i = 0; i < count; i++)
			wanted[i] = describe_frame(importer, profile, modules, first + i);
		imported_names_frames(importer->resolver, wanted, count, open->frames + first);
	}
}

static void close_epoch_samples(struct importer *importer, struct slice *slice)
{
	if (importer->epoch)
		slice_add_epoch_samples(
			slice,
			&(struct epoch_samples){ importer->epoch, importer->epoch->fill,
						 .flat = !importer->metadata->info.stacks },
			importer->entries, &importer->scratch);
	g_clear_pointer(&importer->epoch, epoch_unref);
	importer->last = NULL;
}

static bool is_same_task(const struct task *a, const struct task *b)
{
	return a->pid == b->pid && a->tid == b->tid && !strcmp(a->comm, b->comm) &&
	       !g_strcmp0(a->process_comm, b->process_comm) && !g_strcmp0(a->cgroup, b->cgroup) &&
	       !g_strcmp0(a->host, b->host);
}

static uint32_t intern_task(struct importer *importer, const struct task *task)
{
	uint32_t names = g_str_hash(task->comm) + 31 * g_str_hash(task->host ?: "") +
			 127 * g_str_hash(task->cgroup ?: "") + (uint32_t)task->pid;
	struct task *tasks = importer->interner.epoch->tasks;

	for (uint64_t key = (uint64_t)names << 32 | (uint32_t)task->tid;; key++) {
		uint32_t *index = index_map_at(&importer->tasks, key);

		if (*index == INDEX_NONE) {
			*index = interner_add_task(&importer->interner, task);
			tasks[*index].cgroup = g_strdup(task->cgroup);
		}
		if (is_same_task(&tasks[*index], task))
			return *index;
	}
}

static uint32_t task_of(struct importer *importer, const struct parsed_profile *profile,
			const struct profile_sample *sample)
{
	const struct profile_sample *last = importer->last;

	importer->last = sample;
	if (last && last->tid == sample->tid && last->pid == sample->pid &&
	    last->comm == sample->comm && last->process == sample->process &&
	    last->cgroup == sample->cgroup && last->host == sample->host)
		return importer->last_task;
	importer->last_task = intern_task(
		importer, &(struct task){ .pid = sample->pid,
					  .tid = sample->tid,
					  .comm = (char *)sample->comm,
					  .cgroup = (char *)sample->cgroup,
					  .process_comm = (char *)sample->process,
					  .host = importer->metadata->several_hosts
							  ? (char *)(sample->host ?: profile->host)
							  : NULL });
	return importer->last_task;
}

/* The importer's stack has the sample's depth already. */
static uint32_t stack_of(struct importer *importer, struct imported_profile *open,
			 const struct profile_sample *sample)
{
	const uint32_t *calls = &g_array_index(open->profile->calls, uint32_t, sample->first_call);
	struct interned_stack *known = &open->stacks[sample->stack];
	struct stack *stack = &importer->stack;

	if (sample->stack && known->serial == importer->interner.serial)
		return known->node;
	for (uint32_t i = 0; i < stack->depth; i++)
		stack->frames[i] = open->frames[calls[i]];
	*known = (struct interned_stack){ importer->interner.serial,
					  interner_add_stack(&importer->interner, stack) };
	return known->node;
}

static struct entry intern_sample(struct importer *importer, struct slice *slice,
				  struct imported_profile *open,
				  const struct profile_sample *sample)
{
	struct stack *stack = &importer->stack;

	stack->depth = MIN(sample->depth, stack->limit);
	interner_make_room(&importer->interner, stack);
	if (importer->epoch != importer->interner.epoch) {
		close_epoch_samples(importer, slice);
		importer->epoch = epoch_ref(importer->interner.epoch);
	}
	if (!importer->epoch->fill.tasks)
		index_map_reset(&importer->tasks);
	return (struct entry){
		.stack = stack_of(importer, open, sample),
		.task = task_of(importer, open->profile, sample),
		.cpu = sample->cpu,
		.end = stack->depth < sample->depth ? UNWIND_FRAME_LIMIT : sample->end,
		.idle_class = sample->idle_class,
	};
}

/* Ticks are integers, so the rounding error is carried to the next entry. */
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

static void add_sample(struct importer *importer, struct slice *slice,
		       struct imported_profile *open, const struct profile_sample *sample,
		       uint16_t event)
{
	const struct event_route *route = &open->routes[sample->event];
	struct entry entry = intern_sample(importer, slice, open, sample);
	struct event_counts *counts = slice_counts(slice, event);
	struct payload payload = { .event = event };
	uint64_t left = sample->samples;
	size_t size = 0;

	if (importer->flat && importer->metadata->info.stacks)
		entry.end = UNWIND_NOT_TAKEN;
	if (sample->labels)
		payload.bytes = g_bytes_get_data(sample->labels, &size);
	payload.size = size;
	if (event || size)
		entry.payload = interner_add_payload(&importer->interner, &payload);
	entry.weight = route->by_cpu_time ? sample->cpu_time : sample->weight * route->weight_scale;
	entry.ticks = route->tick_scale == 1 ? sample->ticks
					     : scale_ticks(&importer->ticks_owed[event],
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
		g_array_append_val(importer->entries, entry);
		entry.weight = entry.cpu_time = 0;
	} while (left -= entry.samples);
}

static void add_loss(struct slice *slice, const struct profile_loss *loss, uint16_t event)
{
	struct event_counts *counts = slice_counts(slice, event);

	counts->lost += loss->lost;
	counts->throttled += loss->throttled;
	counts->unwatched += loss->unwatched;
	counts->thinned += loss->thinned;
	counts->idle += loss->idle;
}

static void add_counts(struct slice *slice, const struct imported_profile *open,
		       const struct profile_interval *interval)
{
	cpu_usage_add(&slice->usage, &interval->usage);
	slice->lost_tracking += interval->lost_tracking;
	slice->exits += interval->exits;
	slice->command_starts += interval->command_starts;
	slice->command_ends += interval->command_ends;
	for (uint32_t i = 0; i < interval->loss_count; i++) {
		const struct profile_loss *loss = &g_array_index(
			open->profile->losses, struct profile_loss, interval->first_loss + i);
		const struct event_route *route =
			loss->event == EVENT_ANY ? NULL : &open->routes[loss->event];

		if (!route || route->event != ROUTE_NONE)
			add_loss(slice, loss, route ? route->event : EVENT_ANY);
		if (route && route->sum != ROUTE_NONE)
			add_loss(slice, loss, route->sum);
	}
}

void importer_add(struct importer *importer, struct slice *slice, struct imported_profile *open,
		  const struct profile_interval *interval)
{
	const struct parsed_profile *profile = open->profile;

	if (open->generation != importer->generation)
		resolve_frames(importer, open);
	importer->last = NULL;
	importer->flat = interval->flat || !profile->stacks;
	add_counts(slice, open, interval);
	for (uint32_t i = 0; i < interval->sample_count; i++) {
		const struct profile_sample *sample = &g_array_index(
			profile->samples, struct profile_sample, interval->first_sample + i);
		const struct event_route *route = &open->routes[sample->event];

		if (sample->is_before != importer->metadata->takes_before ||
		    !target_has(&importer->settings->target, sample->pid, sample->tid, sample->cpu))
			continue;
		if (route->event != ROUTE_NONE)
			add_sample(importer, slice, open, sample, route->event);
		if (route->sum != ROUTE_NONE)
			add_sample(importer, slice, open, sample, route->sum);
	}
}

static uint64_t epoch_growth(const struct importer *importer)
{
	const struct interner *interner = &importer->interner;

	return interner->past_bytes + epoch_bytes(&interner->epoch->fill) -
	       importer->interned_bytes;
}

uint64_t importer_open_bytes(const struct importer *importer, const struct slice *slice)
{
	return slice_bytes(slice) + importer->entries->len * sizeof(struct entry) +
	       epoch_growth(importer);
}

void importer_seal(struct importer *importer, struct slice *slice)
{
	close_epoch_samples(importer, slice);
	slice->epoch_growth = epoch_growth(importer);
	importer->interned_bytes += slice->epoch_growth;
}
