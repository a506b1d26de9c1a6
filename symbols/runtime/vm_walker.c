#include "symbols/runtime/vm_walker.h"

#include "config/base/index_map.h"

#define KNOWN_SLOTS 4096

/* A step need not emit a frame, so the limit on frames does not end every loop. */
#define STEPS_MAX (4 * MAX_STACK_LIMIT)

/* Without stacks: how many frames in a row may count as their caller's. */
#define FOLDED_MAX 8

/* Spares hashing the strings of a line again. */
struct known_line {
	const char *name;
	const char *file;
	uint32_t line;
	uint32_t first_line;
	bool hides_inlined;
	struct frame frame;
};

struct vm_walker {
	struct vm_walk walk;
	struct frame_stepper stepper;
	struct module *module;
	struct vm_cache *cache;
	struct managed_frames *frames;
	bool fold;

	/* Of the sample. */
	struct stack *stack;
	bool may_wait;
	bool pending;
	bool overflowed;
	uint32_t steps;
	uint64_t stepped_to; /* the SP after the VM's last step */
	uint64_t missed;     /* the last address that the dump lacked */

	unsigned int cache_generation;
	unsigned int frames_generation;
	struct known_line known[KNOWN_SLOTS];
};

static const struct thread_state no_state;

static struct vm_walker *walker_of(struct frame_stepper *stepper)
{
	return (struct vm_walker *)((char *)stepper - offsetof(struct vm_walker, stepper));
}

const struct vm_entry *vm_lookup(struct vm_walk *walk, struct vm_key key)
{
	struct vm_walker *walker = (struct vm_walker *)walk;
	bool pending = false;
	const struct vm_entry *entry = vm_cache_find(walker->cache, key, walk->time, &pending);

	walker->pending |= pending;
	return pending && !walker->may_wait ? NULL : entry;
}

static void append(struct vm_walker *walker, struct frame frame)
{
	struct stack *stack = walker->stack;

	if (stack->depth < stack->limit)
		stack->frames[stack->depth++] = frame;
	else
		walker->overflowed = true;
}

static void check_known(struct vm_walker *walker)
{
	unsigned int cache = vm_cache_generation(walker->cache);
	unsigned int frames = managed_frames_generation(walker->frames);

	if (walker->cache_generation == cache && walker->frames_generation == frames)
		return;
	walker->cache_generation = cache;
	walker->frames_generation = frames;
	memset(walker->known, 0, sizeof(walker->known));
}

void vm_emit(struct vm_walk *walk, const struct source_frame *source)
{
	struct vm_walker *walker = (struct vm_walker *)walk;
	struct known_line *known =
		&walker->known[hash_word((uintptr_t)source->name + ((uint64_t)source->line << 20)) %
			       KNOWN_SLOTS];

	/* The frames of a walk that will be repeated are not used. */
	if (!source->name || (walker->pending && walker->may_wait)) {
		vm_emit_unknown(walk);
		return;
	}
	if (known->name != source->name || known->file != source->file ||
	    known->line != (uint32_t)source->line ||
	    known->first_line != (uint32_t)source->first_line ||
	    known->hides_inlined != source->hides_inlined)
		*known = (struct known_line){
			source->name,	       source->file,
			source->line,	       source->first_line,
			source->hides_inlined, managed_frames_get(walker->frames, source)
		};
	append(walker, known->frame);
}

void vm_emit_unknown(struct vm_walk *walk)
{
	struct vm_walker *walker = (struct vm_walker *)walk;

	append(walker, managed_frames_unknown(walker->frames));
}

void vm_emit_native(struct vm_walk *walk)
{
	append((struct vm_walker *)walk,
	       mapping_frame(walk->mapping, walk->registers[ARCH_PC] - walk->after_call));
}

void vm_emit_binary(struct vm_walk *walk, uint64_t address)
{
	struct vm_walker *walker = (struct vm_walker *)walk;
	uint64_t offset;

	if (image_offset(walker->module->image, address, &offset))
		append(walker, (struct frame){ walker->module, offset });
	else
		vm_emit_unknown(walk);
}

bool vm_stack_read(struct vm_walk *walk, uint64_t address, uint64_t *word)
{
	if (thread_state_read(walk->state, address, word))
		return true;
	((struct vm_walker *)walk)->missed = address;
	return false;
}

enum unwind_end vm_out_of_stack(const struct vm_walk *walk)
{
	return unwind_out_of_stack(walk->state, ((const struct vm_walker *)walk)->missed);
}

/* False unless the frame is in anonymous memory or in the VM's binary. */
static bool enter_frame(struct vm_walker *walker, struct frame frame, bool after_call)
{
	const struct image *image = frame.module->image;
	struct vm_walk *walk = &walker->walk;

	walk->after_call = after_call;
	walk->in_binary = image && image->runtime == &walk->process->binary->base &&
			  image_address(image, frame.offset, &walk->binary_address);
	walk->binary_address = walk->in_binary ? walk->binary_address + after_call : 0;
	return walk->in_binary || frame.module->kind == MODULE_ANONYMOUS;
}

static enum unwind_end run_step(struct vm_walker *walker, struct stack *stack)
{
	struct vm_walk *walk = &walker->walk;
	enum unwind_end end;

	walker->stack = stack;
	end = walk->process->binary->ops->step(walk);
	walker->stepper.skipped = walk->skipped;
	walker->stepper.took_leaf |= !walk->after_call && end != VM_NATIVE;
	return walker->overflowed ? UNWIND_FRAME_LIMIT : end;
}

static void copy_frame_registers(uint64_t *to, const uint64_t *from)
{
	to[ARCH_PC] = from[ARCH_PC];
	to[ARCH_SP] = from[ARCH_SP];
	to[ARCH_FP] = from[ARCH_FP];
}

static enum unwind_end walker_step(struct frame_stepper *stepper, const struct stepped_frame *frame,
				   struct stack *stack)
{
	struct vm_walker *walker = walker_of(stepper);
	struct vm_walk *walk = &walker->walk;
	uint64_t pc = frame->registers[ARCH_PC];
	enum unwind_end end;

	if (!enter_frame(walker, mapping_frame(frame->mapping, pc - frame->after_call),
			 frame->after_call))
		return UNWIND_NOT_STEPPED;
	if (++walker->steps > STEPS_MAX)
		return UNWIND_FRAME_LIMIT;
	walk->state = frame->state;
	walk->mapping = frame->mapping;
	walk->all_registers = frame->all_registers;
	walk->sp_in_doubt = frame->sp_in_doubt;
	walk->names_only = frame->past_dump;
	walk->after_native = walker->stepped_to != frame->registers[ARCH_SP];
	if (frame->all_registers)
		memcpy(walk->registers, frame->registers, sizeof(walk->registers));
	else
		copy_frame_registers(walk->registers, frame->registers);
	if (frame->past_dump)
		walk->registers[ARCH_SP] = walk->registers[ARCH_FP] = 0;
	else
		stepper->depth = frame->registers[ARCH_SP] - frame->state->registers[ARCH_SP];
	end = run_step(walker, stack);
	if (end == UNWIND_GO_ON) {
		copy_frame_registers(frame->registers, walk->registers);
		frame->registers[ARCH_PC] = arch_strip_signature(frame->registers[ARCH_PC]);
		walker->stepped_to = walk->registers[ARCH_SP];
	}
	return end;
}

/* The registers may be newer than a precise event's address. */
static bool is_at(const struct vm_walker *walker, const struct thread_state *leaf,
		  struct frame frame)
{
	uint64_t pc = leaf->registers[ARCH_PC];
	struct mapping mapping;

	return address_space_find(walker->walk.space, pc, &mapping) &&
	       mapping.module == frame.module && mapping_frame(&mapping, pc).offset == frame.offset;
}

/* Appends what stands for one frame. */
static void rename_frame(struct vm_walker *walker, struct frame frame, bool after_call,
			 const struct thread_state *leaf, struct stack *stack)
{
	struct vm_walk *walk = &walker->walk;
	struct mapping mapping;
	uint64_t pc;

	walker->stack = stack;
	if (!enter_frame(walker, frame, after_call)) {
		append(walker, frame);
		return;
	}
	pc = walk->in_binary ? walk->binary_address + walk->process->bias
			     : frame.offset + after_call;
	if (leaf && is_at(walker, leaf, frame))
		pc = leaf->registers[ARCH_PC];
	else
		leaf = NULL;
	if (!address_space_find(walk->space, pc - after_call, &mapping)) {
		append(walker, frame);
		return;
	}
	walk->state = leaf ?: &no_state;
	walk->mapping = &mapping;
	walk->all_registers = leaf;
	walk->after_native = walk->names_only = true;
	memcpy(walk->registers, walk->state->registers, sizeof(walk->registers));
	walk->registers[ARCH_PC] = pc;
	if (run_step(walker, stack) == VM_NATIVE)
		append(walker, frame);
	walk->mapping = NULL;
}

/* Steps until a frame is emitted. False if none is. */
static bool name_leaf(struct vm_walker *walker, const struct thread_state *leaf,
		      struct stack *stack)
{
	uint64_t registers[ARCH_REGISTER_COUNT];
	struct mapping mapping;
	struct stepped_frame frame = { leaf, &mapping, registers, .all_registers = true };

	memcpy(registers, leaf->registers, sizeof(registers));
	for (int i = 0; i < FOLDED_MAX && !stack->depth; i++) {
		if (!address_space_find(walker->walk.space, registers[ARCH_PC] - frame.after_call,
					&mapping) ||
		    walker_step(&walker->stepper, &frame, stack) != UNWIND_GO_ON)
			break;
		frame.after_call = true;
		frame.all_registers = false;
	}
	walker->walk.mapping = NULL;
	return stack->depth;
}

static void walker_rename(struct frame_stepper *stepper, const struct thread_state *leaf,
			  struct stack *stack, enum unwind_end *end)
{
	struct vm_walker *walker = walker_of(stepper);
	uint32_t first = 0, depth = stack->depth;
	struct frame frames[depth];

	memcpy(frames, stack->frames, sizeof(frames));
	while (first < depth && frames[first].module->kind == MODULE_KERNEL)
		first++;
	stack->depth = first;
	if (depth == 1 && !first && leaf && is_at(walker, leaf, frames[0]) &&
	    name_leaf(walker, leaf, stack))
		return;
	for (uint32_t i = first; i < depth; i++) {
		rename_frame(walker, frames[i], i > first, i == first ? leaf : NULL, stack);
		/* Or the time would pass for the caller's own. */
		if (!stack->depth)
			append(walker, frames[i]);
	}
	if (walker->overflowed)
		*end = UNWIND_FRAME_LIMIT;
}

struct vm_walker *vm_walker_new(const struct vm_process *process, struct module *module,
				struct vm_cache *cache, struct managed_frames *frames, bool fold)
{
	struct vm_walker *walker = g_new0(struct vm_walker, 1);

	walker->walk.process = process;
	walker->module = module;
	walker->cache = cache;
	walker->frames = frames;
	walker->fold = fold;
	return walker;
}

void vm_walker_free(struct vm_walker *walker)
{
	g_free(walker);
}

struct frame_stepper *vm_walker_begin(struct vm_walker *walker, const struct address_space *space,
				      uint64_t time, bool may_wait)
{
	check_known(walker);
	walker->walk = (struct vm_walk){
		.process = walker->walk.process,
		.space = space,
		.time = time,
		.history = vm_cache_history(walker->cache),
		.fold = walker->fold,
	};
	walker->stepper = (struct frame_stepper){ .step = walker_step, .rename = walker_rename };
	walker->may_wait = may_wait;
	walker->pending = walker->overflowed = false;
	walker->steps = walker->stepped_to = walker->missed = 0;
	return &walker->stepper;
}

bool vm_walker_is_pending(const struct vm_walker *walker)
{
	return walker->pending && walker->may_wait;
}
