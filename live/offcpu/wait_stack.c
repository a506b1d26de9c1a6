#include "live/offcpu/wait_stack.h"

#include "symbols/core/symbolize.h"

static struct frame_name blank_look_up(const struct module *module, uint64_t offset G_GNUC_UNUSED,
				       bool demangled G_GNUC_UNUSED)
{
	return frame_name_new(module->name, module->name, NAME_FOUND);
}

static void blank_release(struct module *module G_GNUC_UNUSED)
{
}

struct module *no_stack_module_new(void)
{
	static const struct symbolizer_ops symbolizer = { .look_up = blank_look_up,
							  .release = blank_release };
	struct module *module = module_new(MODULE_UNKNOWN, NAME_NO_STACK);

	module->symbolizer = &symbolizer;
	return module;
}

struct wait_stack *wait_stack_new(struct thread_identity *identity, uint64_t cgroup)
{
	struct wait_stack *wait_stack = g_rc_box_new0(struct wait_stack);

	wait_stack->identity = g_rc_box_acquire(identity);
	wait_stack->cgroup = cgroup;
	return wait_stack;
}

struct wait_stack *wait_stack_ref(struct wait_stack *wait_stack)
{
	return wait_stack ? g_rc_box_acquire(wait_stack) : NULL;
}

static void hold_frames(struct frame *copy, const struct frame *frames, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		copy[i] = (struct frame){ module_ref(frames[i].module), frames[i].offset };
}

static void release_frames(const struct frame *frames, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		module_unref(frames[i].module);
}

static void wait_stack_clear(void *data)
{
	struct wait_stack *wait_stack = data;

	release_frames(wait_stack->stack.frames, wait_stack->stack.depth);
	if (wait_stack->payload)
		release_frames(wait_stack->payload->frames, wait_stack->payload->depth);
	release_frames(wait_stack->waker_stack.frames, wait_stack->waker_stack.depth);
	g_free(wait_stack->waker_stack.frames);
	g_free(wait_stack->stack.frames);
	g_free(wait_stack->payload);
	g_clear_pointer(&wait_stack->deferred, g_array_unref);
	identity_release(wait_stack->identity);
}

void wait_stack_unref(struct wait_stack *wait_stack)
{
	if (wait_stack)
		g_rc_box_release_full(wait_stack, wait_stack_clear);
}

static void keep(struct wait_stack *wait_stack, const struct frame *frames, uint32_t depth,
		 const struct stack *clues)
{
	wait_stack->stack = (struct stack){ g_new(struct frame, depth), depth, depth };
	hold_frames(wait_stack->stack.frames, frames, depth);
	wait_stack->payload =
		g_malloc(sizeof(*wait_stack->payload) + clues->depth * sizeof(struct frame));
	*wait_stack->payload = (struct wait_payload){ WAIT_BLOCKED, .depth = clues->depth };
	hold_frames(wait_stack->payload->frames, clues->frames, clues->depth);
}

/* The innermost function of a script, or NULL. */
static const struct frame *find_script_frame(const struct stack *stack)
{
	for (uint32_t i = 0; i < stack->depth; i++)
		if (stack->frames[i].module->kind == MODULE_MANAGED)
			return &stack->frames[i];
	return NULL;
}

/* Collects the frames that tell why the thread waits. Returns how many are the kernel's. */
static uint32_t gather_clues(const struct sample_ctx *ctx, const struct stack *callers,
			     struct stack *clues)
{
	const struct sample_record *sample = &ctx->record->sample;
	const struct address_chain *kernel = &sample->kernel_chain, *user = &sample->user_chain;
	uint32_t in_kernel = MIN(kernel->count, WAIT_KERNEL_FRAMES_MAX);

	for (uint32_t i = 0; i < in_kernel; i++)
		clues->frames[clues->depth++] =
			sample_frame_at(ctx, kernel->addresses[i] - !!i, true);
	for (uint32_t i = 0; i < callers->depth; i++)
		clues->frames[clues->depth++] = callers->frames[i];
	if (!callers->depth && ctx->space && user->count && user->addresses[0])
		clues->frames[clues->depth++] = sample_frame_at(ctx, user->addresses[0], false);
	return in_kernel;
}

/*
 * Even in a run without stacks a kernel thread keeps its callchain, since only names tell where the
 * scheduler's frames end. Any other thread keeps its callers, for the application's frame.
 */
static void keep_sample(struct wait_stack *wait_stack, const struct sample_ctx *ctx,
			const struct stack *callers)
{
	const struct frame *script = find_script_frame(ctx->stack);
	struct frame frames[WAIT_KERNEL_FRAMES_MAX + WAIT_CALLERS_MAX + 1];
	struct stack clues = { frames, 0, G_N_ELEMENTS(frames) };
	uint32_t in_kernel = gather_clues(ctx, callers, &clues);

	if (script)
		frames[clues.depth++] = *script;
	wait_stack->end =
		wait_stack->flat || ctx->record->sample.partial ? UNWIND_PARTIAL : ctx->end;
	if (!wait_stack->flat || !clues.depth || script)
		keep(wait_stack, ctx->stack->frames, ctx->stack->depth, &clues);
	else if (clues.depth > in_kernel)
		keep(wait_stack, &frames[in_kernel], clues.depth - in_kernel, &clues);
	else
		keep(wait_stack, frames, clues.depth, &clues);
}

static void count_deferred(struct wait_stack *wait_stack, struct sample_pipeline *pipeline)
{
	g_autoptr(GArray) deferred = g_steal_pointer(&wait_stack->deferred);

	for (unsigned int i = 0; deferred && i < deferred->len; i++) {
		const struct wait_piece *piece = &g_array_index(deferred, struct wait_piece, i);

		wait_stack_count(wait_stack, pipeline, piece);
		piece->draft->parked--;
	}
}

void wait_stack_set_waker(struct wait_stack *wait_stack, struct sample_pipeline *pipeline,
			  const char *name, const struct stack *callers)
{
	uint32_t depth = callers->depth;

	g_strlcpy(wait_stack->waker, name, sizeof(wait_stack->waker));
	wait_stack->waker_stack = (struct stack){ g_new(struct frame, depth), depth, depth };
	hold_frames(wait_stack->waker_stack.frames, callers->frames, depth);
	wait_stack->payloads[WAIT_BLOCKED] = PAYLOAD_NONE;
	wait_stack->awaits_waker = false;
	count_deferred(wait_stack, pipeline);
}

static bool finish_sample(struct sample_ctx *ctx, bool may_wait)
{
	struct wait_stack *wait_stack = ctx->owner;
	struct frame frames[WAIT_CALLERS_MAX];
	struct stack callers = { frames, 0, G_N_ELEMENTS(frames) };

	if (wait_stack->blank)
		keep(wait_stack, &(struct frame){ wait_stack->blank, 0 }, 1, &(struct stack){});
	else if (sample_unwind_callers(ctx, &callers, may_wait) && sample_unwind(ctx, may_wait))
		keep_sample(wait_stack, ctx, &callers);
	else
		return false;
	count_deferred(wait_stack, ctx->pipeline);
	return true;
}

void wait_stack_release(void *wait_stack)
{
	wait_stack_unref(wait_stack);
}

void wait_stack_submit(struct wait_stack *wait_stack, struct sample_pipeline *pipeline,
		       const struct record *sample, struct open_slice *draft)
{
	static const struct sample_ops ops = { finish_sample, wait_stack_release, .waits = true };

	pipeline_submit(pipeline, sample, draft, &ops, wait_stack_ref(wait_stack));
}

static void defer_piece(struct wait_stack *wait_stack, const struct wait_piece *piece)
{
	if (!wait_stack->deferred)
		wait_stack->deferred = g_array_new(false, false, sizeof(*piece));
	for (unsigned int i = wait_stack->deferred->len; i--;) {
		struct wait_piece *like =
			&g_array_index(wait_stack->deferred, struct wait_piece, i);

		if (like->draft == piece->draft && like->state == piece->state &&
		    like->cpu == piece->cpu) {
			like->weight += piece->weight;
			like->waits += piece->waits;
			return;
		}
	}
	g_array_append_vals(wait_stack->deferred, piece, 1);
	piece->draft->parked++;
}

static uint32_t intern_payload(const struct wait_stack *wait_stack, struct interner *interner,
			       const struct wait_piece *piece)
{
	bool blocked = piece->state == WAIT_BLOCKED;
	uint32_t depth = blocked ? wait_stack->payload->depth : 0;
	uint32_t waker_depth = blocked ? wait_stack->waker_stack.depth : 0;
	uint32_t size = sizeof(struct wait_payload) + (depth + waker_depth) * sizeof(struct frame);
	struct wait_payload *kept = g_alloca(size);

	*kept = (struct wait_payload){ piece->state, depth, .waker_depth = waker_depth };
	if (blocked)
		memcpy(kept->waker, wait_stack->waker, sizeof(kept->waker));
	for (uint32_t i = 0; i < depth + waker_depth; i++) {
		kept->frames[i] = i < depth ? wait_stack->payload->frames[i]
					    : wait_stack->waker_stack.frames[i - depth];
		interner_add_frame(interner, kept->frames[i]);
	}
	return interner_add_payload(interner, &(struct payload){ piece->event, .size = size,
								 .bytes = (uint8_t *)kept });
}

static void intern(struct wait_stack *wait_stack, struct sample_pipeline *pipeline,
		   const struct wait_piece *piece)
{
	struct interner *interner = &pipeline->interner;

	interner_make_room(interner, &(struct stack){ .depth = wait_stack->stack.depth +
							       wait_stack->payload->depth +
							       wait_stack->waker_stack.depth });
	if (wait_stack->epoch_serial != interner->serial) {
		wait_stack->epoch_serial = interner->serial;
		wait_stack->node = interner_add_stack(interner, &wait_stack->stack);
		memset(wait_stack->payloads, PAYLOAD_NONE, sizeof(wait_stack->payloads));
	}
	wait_stack->slice_start = piece->draft->slice->start;
	wait_stack->task = pipeline_intern_task(pipeline, wait_stack->identity, wait_stack->cgroup,
						piece->time);
	if (wait_stack->payloads[piece->state] == PAYLOAD_NONE)
		wait_stack->payloads[piece->state] = intern_payload(wait_stack, interner, piece);
}

void wait_stack_count(struct wait_stack *wait_stack, struct sample_pipeline *pipeline,
		      const struct wait_piece *piece)
{
	struct slice *slice = piece->draft->slice;
	struct entry entry;

	if (!wait_stack->stack.depth ||
	    (wait_stack->awaits_waker && piece->state == WAIT_BLOCKED)) {
		defer_piece(wait_stack, piece);
		return;
	}
	if (wait_stack->epoch_serial != pipeline->interner.serial ||
	    wait_stack->slice_start != slice->start ||
	    wait_stack->payloads[piece->state] == PAYLOAD_NONE)
		intern(wait_stack, pipeline, piece);
	entry = (struct entry){
		.weight = piece->weight,
		.samples = piece->waits,
		.stack = wait_stack->node,
		.task = wait_stack->task,
		.cpu = piece->cpu,
		.payload = wait_stack->payloads[piece->state],
		.end = wait_stack->end,
		.ticks = 1,
	};
	slice_counts(slice, piece->event)->samples += piece->waits;
	slice_counts(slice, piece->event)->task_weight += piece->weight;
	open_slice_add(piece->draft, pipeline->interner.epoch, &entry);
}
