#include "live/wait/site.h"

#include "live/collect/arrival.h"
#include "symbols/core/symbolize.h"

static struct frame_name blank_look_up(const struct module *module, uint64_t offset G_GNUC_UNUSED,
				       bool demangled G_GNUC_UNUSED)
{
	return frame_name_new(module->name, module->name, NAME_FOUND);
}

static void blank_release(struct module *module G_GNUC_UNUSED)
{
}

struct module *site_new_blank_module(void)
{
	static const struct symbolizer_ops symbolizer = { .look_up = blank_look_up,
							  .release = blank_release };
	struct module *module = module_new(MODULE_UNKNOWN, NAME_NO_STACK);

	module->symbolizer = &symbolizer;
	return module;
}

struct wait_site *site_new(struct label *label, uint64_t cgroup)
{
	struct wait_site *site = g_rc_box_new0(struct wait_site);

	site->label = g_rc_box_acquire(label);
	site->cgroup = cgroup;
	return site;
}

struct wait_site *site_ref(struct wait_site *site)
{
	return site ? g_rc_box_acquire(site) : NULL;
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

static void site_clear(void *data)
{
	struct wait_site *site = data;

	release_frames(site->stack.frames, site->stack.depth);
	if (site->payload)
		release_frames(site->payload->frames, site->payload->depth);
	g_free(site->stack.frames);
	g_free(site->payload);
	g_clear_pointer(&site->owed, g_array_unref);
	label_release(site->label);
}

void site_unref(struct wait_site *site)
{
	if (site)
		g_rc_box_release_full(site, site_clear);
}

static void keep(struct wait_site *site, const struct frame *frames, uint32_t depth,
		 const struct stack *clues)
{
	site->stack = (struct stack){ g_new(struct frame, depth), depth, depth };
	hold_frames(site->stack.frames, frames, depth);
	site->payload = g_malloc(sizeof(*site->payload) + clues->depth * sizeof(struct frame));
	*site->payload = (struct wait_payload){ WAIT_BLOCKED, clues->depth };
	hold_frames(site->payload->frames, clues->frames, clues->depth);
}

/* The frames that tell why it waits. Returns how many of them are the kernel's. */
static uint32_t gather_clues(const struct occasion *occasion, struct stack *clues)
{
	const struct sample_record *sample = &occasion->record->sample;
	const struct address_chain *kernel = &sample->kernel_chain, *user = &sample->user_chain;
	const struct stack *callers = occasion->arrival->callers;
	uint32_t in_kernel = MIN(kernel->count, WAIT_KERNEL_FRAMES_MAX);

	for (uint32_t i = 0; i < in_kernel; i++)
		clues->frames[clues->depth++] =
			occasion_frame(occasion, kernel->addresses[i] - !!i, true);
	for (uint32_t i = 0; i < callers->depth; i++)
		clues->frames[clues->depth++] = callers->frames[i];
	if (!callers->depth && occasion->space && user->count && user->addresses[0])
		clues->frames[clues->depth++] = occasion_frame(occasion, user->addresses[0], false);
	return in_kernel;
}

/* Without callers, a kernel thread keeps its chain: only names tell where the scheduler ends. */
static void keep_sample(struct wait_site *site, const struct occasion *occasion)
{
	struct frame frames[WAIT_KERNEL_FRAMES_MAX + WAIT_CALLERS_MAX];
	struct stack clues = { frames, 0, G_N_ELEMENTS(frames) };
	uint32_t in_kernel = gather_clues(occasion, &clues);

	site->end = site->flat || occasion->record->sample.partial ? UNWIND_PARTIAL : occasion->end;
	if (!site->flat || !clues.depth)
		keep(site, occasion->stack->frames, occasion->stack->depth, &clues);
	else if (clues.depth > in_kernel)
		keep(site, &frames[in_kernel], 1, &clues);
	else
		keep(site, frames, clues.depth, &clues);
}

void site_resolve(struct wait_site *site, const struct occasion *occasion)
{
	g_autoptr(GArray) owed = g_steal_pointer(&site->owed);

	if (site->blank)
		keep(site, &(struct frame){ site->blank, 0 }, 1, &(struct stack){});
	else
		keep_sample(site, occasion);
	for (unsigned int i = 0; owed && i < owed->len; i++) {
		const struct wait_piece *piece = &g_array_index(owed, struct wait_piece, i);

		site_count(site, occasion->intake, piece);
		piece->draft->parked--;
	}
}

static void owe(struct wait_site *site, const struct wait_piece *piece)
{
	if (!site->owed)
		site->owed = g_array_new(false, false, sizeof(*piece));
	for (unsigned int i = site->owed->len; i--;) {
		struct wait_piece *like = &g_array_index(site->owed, struct wait_piece, i);

		if (like->draft == piece->draft && like->state == piece->state &&
		    like->cpu == piece->cpu) {
			like->weight += piece->weight;
			like->waits += piece->waits;
			return;
		}
	}
	g_array_append_vals(site->owed, piece, 1);
	piece->draft->parked++;
}

static uint32_t intern_payload(const struct wait_site *site, struct interner *interner,
			       const struct wait_piece *piece)
{
	const struct wait_payload plain = { .state = piece->state };
	const struct wait_payload *kept = piece->state == WAIT_BLOCKED ? site->payload : &plain;
	const struct payload payload = {
		.event = piece->event,
		.size = sizeof(*kept) + kept->depth * sizeof(kept->frames[0]),
		.bytes = (const uint8_t *)kept,
	};

	for (uint32_t i = 0; i < kept->depth; i++)
		interner_add_frame(interner, kept->frames[i]);
	return interner_add_payload(interner, &payload);
}

static void intern(struct wait_site *site, struct intake *intake, const struct wait_piece *piece)
{
	struct interner *interner = &intake->interner;

	interner_make_room(interner,
			   &(struct stack){ .depth = site->stack.depth + site->payload->depth });
	if (site->epoch_serial != interner->serial) {
		site->epoch_serial = interner->serial;
		site->node = interner_add_stack(interner, &site->stack);
		memset(site->payloads, PAYLOAD_NONE, sizeof(site->payloads));
	}
	site->slice_start = piece->draft->slice->start;
	site->task = intake_intern_task(intake, site->label, site->cgroup, piece->time);
	if (site->payloads[piece->state] == PAYLOAD_NONE)
		site->payloads[piece->state] = intern_payload(site, interner, piece);
}

void site_count(struct wait_site *site, struct intake *intake, const struct wait_piece *piece)
{
	struct slice *slice = piece->draft->slice;
	struct entry entry;

	if (!site->stack.depth) {
		owe(site, piece);
		return;
	}
	if (site->epoch_serial != intake->interner.serial || site->slice_start != slice->start ||
	    site->payloads[piece->state] == PAYLOAD_NONE)
		intern(site, intake, piece);
	entry = (struct entry){
		.weight = piece->weight,
		.samples = piece->waits,
		.stack = site->node,
		.task = site->task,
		.cpu = piece->cpu,
		.payload = site->payloads[piece->state],
		.end = site->end,
		.ticks = 1,
	};
	slice_counts(slice, piece->event)->samples += piece->waits;
	slice_counts(slice, piece->event)->task_weight += piece->weight;
	open_slice_add(piece->draft, intake->interner.epoch, &entry);
}
