/*
 * One step through V8's frames. All have a frame record, and below it either a marker of the
 * frame's type or, for a function, these slots. Only unoptimised functions have the last three.
 *
 *	fp - 8	 the context
 *	fp - 16	 the closure
 *	fp - 32	 the bytecode array
 *	fp - 40	 the offset into it; in baseline code, the feedback vector or its cell
 *	fp - 48	 in newer versions, the feedback vector
 */
#include "config/base/clock.h"
#include "symbols/runtime/v8/source.h"
#include "symbols/runtime/v8/v8.h"
#include "symbols/unwind/code_without_cfi.h"
#include "symbols/unwind/unwind_rule.h"

enum slot {
	SLOT_CONTEXT = 1,
	SLOT_CLOSURE = 2,
	SLOT_BYTECODE = 4,
	SLOT_OFFSET = 5,
	SLOT_FEEDBACK = 6,
};

/* The interpreter's registers. */
#ifdef __aarch64__
#define REGISTER_OFFSET 19
#define REGISTER_BYTECODE 20
#else
#define REGISTER_OFFSET 9
#define REGISTER_BYTECODE 12
#endif

#define SMI_SHIFT 32

#define CALM_TIME NSEC_PER_SEC

/* A copy that is this much younger than a sample, as on an overloaded machine, can hide a reuse. */
#define LATE_READ_TIME (250 * NSEC_PER_MSEC)

/* In the walk's scratch: the sample hit a handler, so those registers tell of the next frame. */
#define SCRATCH_IN_HANDLER 0

/* node's stacks are smaller than this, even where --stack-size has raised their limit. */
#define FRAME_BYTES_MAX (64 << 20)

static const struct return_place in_record = { .kind = RETURN_IN_RECORD };

static bool is_object(uint64_t word)
{
	return word & 1;
}

/* 0 if the frame has no such slot yet, or if it is not in the dump. */
static uint64_t slot_of(const struct vm_walk *walk, enum slot slot)
{
	uint64_t word = 0;

	if (walk->registers[ARCH_FP])
		thread_state_read(walk->state, walk->registers[ARCH_FP] - slot * WORD, &word);
	return word;
}

static bool frame_is_function(const struct vm_walk *walk)
{
	return is_object(slot_of(walk, SLOT_CONTEXT));
}

static struct vm_key key_of(const struct vm_walk *walk, enum v8_key_kind kind, uint64_t address)
{
	return (struct vm_key){ kind, address,
				.hints = { slot_of(walk, SLOT_CLOSURE), slot_of(walk, SLOT_OFFSET),
					   slot_of(walk, SLOT_FEEDBACK) } };
}

static const struct v8_entry *look_up(struct vm_walk *walk, struct vm_key key)
{
	return (const struct v8_entry *)vm_lookup(walk, key);
}

/* Whether V8's collector has not been seen to reuse memory, since a while before the sample. */
static bool is_calm(const struct vm_walk *walk)
{
	return walk->history.first_read_at < walk->time &&
	       walk->history.reused_at + CALM_TIME < walk->time;
}

/*
 * That no reuse has been seen proves little while the process has hardly been watched. The code
 * must then be of a script that was there before the sample.
 */
static uint64_t trusted_lag(const struct vm_walk *walk, const struct v8_entry *entry)
{
	bool is_watched = walk->history.first_read_at + CALM_TIME < walk->time;

	return is_calm(walk) && (is_watched || entry->script_seen_at < walk->time) ? LATE_READ_TIME
										   : 0;
}

/*
 * A sample may be older than the copy of its code, and other code may have taken the address since.
 * Unless it is calm and the copy was made soon, something in the frame must be known to belong to
 * the copy: `is_vouched`. A program that compiles in a loop repeats the addresses of that too, so
 * after any reuse the script must also be older than the sample.
 */
static const struct v8_entry *check_age(const struct vm_walk *walk, const struct v8_entry *entry,
					bool is_vouched)
{
	if (!entry || entry->base.read_at <= walk->time + trusted_lag(walk, entry))
		return entry;
	if (walk->history.reused_at > walk->time && entry->script_seen_at > walk->time)
		return NULL;
	return is_vouched ? entry : NULL;
}

static const struct v8_entry *look_up_owner(struct vm_walk *walk, enum v8_key_kind kind,
					    enum slot slot)
{
	struct vm_key key = { kind, slot_of(walk, slot), .detail = slot_of(walk, SLOT_BYTECODE) };

	return is_object(key.address) ? check_age(walk, look_up(walk, key), true) : NULL;
}

/*
 * Neither bytecode nor baseline code points to its function. So new code can look like the old at
 * its address, while the old function lies dead but intact. Only the frame can tell them apart.
 */
static const struct v8_entry *check_owner(struct vm_walk *walk, struct vm_key key,
					  const struct v8_entry *entry)
{
	const struct v8_entry *owner = look_up_owner(walk, V8_KEY_CLOSURE, SLOT_CLOSURE);

	if (!owner && !is_calm(walk))
		owner = look_up_owner(walk, V8_KEY_FEEDBACK, SLOT_FEEDBACK)
				?: look_up_owner(walk, V8_KEY_FEEDBACK, SLOT_OFFSET);
	if (!entry || (!owner && !is_calm(walk)))
		return NULL;
	if (owner ? owner->function != entry->function
		  : entry->base.read_at < walk->history.reused_at) {
		key.detail = owner ? owner->function : walk->history.reused_at;
		entry = look_up(walk, key);
	}
	if (!entry || !entry->code || (owner && owner->function != entry->function))
		return NULL;
	return check_age(walk, entry, owner);
}

static void emit_code(struct vm_walk *walk, const struct v8_entry *entry, uint64_t place,
		      bool is_return_address)
{
	struct source_frame frames[V8_INLINED_MAX];
	unsigned int count =
		entry ? v8_code_frames(entry->code, place, is_return_address, frames) : 0;

	if (!count)
		vm_emit_unknown(walk);
	for (unsigned int i = 0; i < count; i++)
		vm_emit(walk, &frames[i]);
}

/* Names the function whose frame is at the frame pointer by its bytecode. `offset` may be 0. */
static void emit_by_bytecode(struct vm_walk *walk, uint64_t offset)
{
	struct vm_key key = key_of(walk, V8_KEY_BYTECODE, slot_of(walk, SLOT_BYTECODE));

	emit_code(walk, is_object(key.address) ? check_owner(walk, key, look_up(walk, key)) : NULL,
		  offset, false);
}

/* A handler stores the offset in the frame only before it calls. */
static void emit_interpreted(struct vm_walk *walk)
{
	const uint64_t *registers = walk->state->registers;
	uint64_t stored = slot_of(walk, SLOT_OFFSET);
	uint64_t offset = (uint32_t)stored ? 0 : stored >> SMI_SHIFT;

	if (walk->scratch[SCRATCH_IN_HANDLER] && registers[REGISTER_OFFSET] <= INT32_MAX &&
	    registers[REGISTER_BYTECODE] == slot_of(walk, SLOT_BYTECODE))
		offset = registers[REGISTER_OFFSET];
	walk->scratch[SCRATCH_IN_HANDLER] = false;
	emit_by_bytecode(walk, offset);
}

static enum unwind_end step_by_record(struct vm_walk *walk)
{
	uint64_t *registers = walk->registers, fp = registers[ARCH_FP], caller_fp, pc;

	if (walk->names_only)
		return UNWIND_GO_ON;
	if (fp % WORD || fp - registers[ARCH_SP] >= FRAME_BYTES_MAX)
		return UNWIND_NO_FRAME_POINTER;
	if (!vm_stack_read(walk, fp + WORD, &pc) || !vm_stack_read(walk, fp, &caller_fp))
		return vm_out_of_stack(walk);
	/* No thread begins in V8's code. */
	if (!pc)
		return UNWIND_NO_FRAME_POINTER;
	registers[ARCH_PC] = arch_strip_signature(pc);
	registers[ARCH_SP] = fp + 2 * WORD;
	registers[ARCH_FP] = caller_fp;
	return UNWIND_GO_ON;
}

/*
 * For a frame whose pc is not known, such as that of a builtin's caller. If it is optimised, it may
 * have another function's bytecode and vector left in its slots, but the closure is its own.
 */
static enum unwind_end step_as_guest(struct vm_walk *walk)
{
	if (!frame_is_function(walk))
		return step_by_record(walk);
	if (look_up_owner(walk, V8_KEY_CLOSURE, SLOT_CLOSURE))
		emit_by_bytecode(walk, 0);
	else
		vm_emit_unknown(walk);
	return step_by_record(walk);
}

static bool is_code(const struct vm_walk *walk, uint64_t address)
{
	struct mapping mapping;

	return address_space_find(walk->space, arch_strip_signature(address), &mapping);
}

static enum unwind_end step_from(struct vm_walk *walk, struct return_place place)
{
	uint64_t *registers = walk->registers, slot = registers[ARCH_SP] + place.index * WORD, pc;

	if (place.kind == RETURN_IN_RECORD)
		return step_by_record(walk);
	/* A chain of frame pointers passes over the caller. */
	if (walk->names_only) {
		walk->skipped = true;
		return UNWIND_GO_ON;
	}
	if (place.kind == RETURN_LOST)
		return step_as_guest(walk);
	if (place.kind == RETURN_IN_REGISTER) {
		if (!is_code(walk, registers[place.index]))
			return step_as_guest(walk);
		registers[ARCH_PC] = arch_strip_signature(registers[place.index]);
		return UNWIND_GO_ON;
	}
	if (!vm_stack_read(walk, slot, &pc))
		return vm_out_of_stack(walk);
	if (!is_code(walk, pc))
		return place.kind == RETURN_MAYBE_ON_STACK ? step_by_record(walk)
							   : step_as_guest(walk);
	registers[ARCH_PC] = pc;
	registers[ARCH_SP] = slot + WORD;
	return UNWIND_GO_ON;
}

/* A builtin, at an address of the binary. The pc may be in a copy of it. */
struct builtin_frame {
	const struct builtins *builtins;
	const struct function_label *label;
	uint64_t address;
};

/* Once a builtin has built its frame, the link register is in the record, or points into it. */
static struct return_place place_by_link(const struct vm_walk *walk,
					 const struct builtin_frame *frame)
{
	const uint64_t *registers = walk->registers;
	uint64_t link = arch_strip_signature(registers[ARCH_RETURN]), recorded = 0;
	uint64_t start = registers[ARCH_PC] - (frame->address - frame->label->start);

	thread_state_read(walk->state, registers[ARCH_FP] + WORD, &recorded);
	if (link - start < frame->label->end - frame->label->start ||
	    link == arch_strip_signature(recorded) || !is_code(walk, link))
		return in_record;
	return (struct return_place){ RETURN_IN_REGISTER, ARCH_RETURN };
}

/*
 * On x86-64 a builtin needs no frame to call a write barrier or C. For C it aligns the stack, and
 * keeps the old stack pointer on top.
 */
static struct return_place place_after_call(struct vm_walk *walk, const struct builtin_frame *frame)
{
	static const uint8_t unalign[] = { 0x48, 0x8b, 0x24, 0x24 }; /* mov (%rsp), %rsp */
	struct scanned_code code = scanned_code_find(&frame->builtins->code, 1, frame->address);
	uint64_t sp = walk->registers[ARCH_SP], address = frame->address;
	struct return_place place;

	if (code.size > sizeof(unalign) && !memcmp(code.bytes, unalign, sizeof(unalign)) &&
	    thread_state_read(walk->state, sp, &sp))
		address += sizeof(unalign);
	place = return_place_in_builtin(frame->builtins, address);
	if ((place.kind != RETURN_ON_STACK && place.kind != RETURN_MAYBE_ON_STACK) ||
	    sp < walk->registers[ARCH_SP] || sp > walk->registers[ARCH_FP])
		return in_record;
	walk->registers[ARCH_SP] = sp;
	return place;
}

static struct return_place place_in_builtin(struct vm_walk *walk, const struct builtin_frame *frame)
{
	/* A deoptimised frame that returns to a builtin's start has been built already. */
	if (walk->after_call && !ARCH_HAS_LINK_REGISTER && !walk->names_only &&
	    frame->address != frame->label->start)
		return place_after_call(walk, frame);
	if (walk->after_call || !walk->all_registers)
		return in_record;
	return ARCH_HAS_LINK_REGISTER ? place_by_link(walk, frame)
				      : return_place_in_builtin(frame->builtins, frame->address);
}

/*
 * While the interpreter builds or drops a frame, or has a function compiled, there is no function
 * to show yet, and the time is the caller's.
 */
static enum unwind_end step_interpreter(struct vm_walk *walk, struct return_place place)
{
	uint64_t fp = walk->registers[ARCH_FP], word;

	if (place.kind != RETURN_IN_RECORD)
		return step_from(walk, place);
	if (walk->names_only && !walk->all_registers)
		vm_emit_unknown(walk);
	else if (walk->after_call && fp >= walk->registers[ARCH_SP] &&
		 !vm_stack_read(walk, fp, &word))
		return vm_out_of_stack(walk);
	else if (frame_is_function(walk) && slot_of(walk, SLOT_OFFSET))
		emit_interpreted(walk);
	return step_by_record(walk);
}

/* A handler that has built no frame is part of the interpreter's. */
static enum unwind_end step_handler(struct vm_walk *walk, bool has_registers)
{
	walk->scratch[SCRATCH_IN_HANDLER] = has_registers && walk->all_registers;
	if (frame_is_function(walk))
		emit_interpreted(walk);
	return step_by_record(walk);
}

static enum unwind_end step_builtin(struct vm_walk *walk, const struct builtins *builtins,
				    uint64_t address, int index)
{
	struct builtin_frame frame = {
		builtins, &g_array_index(builtins->labels, struct function_label, index), address
	};
	enum builtin_role role = builtins->roles[index];
	struct return_place place;

	if (role == BUILTIN_OWN || !walk->fold)
		vm_emit_binary(walk, MAX(address - walk->after_call, frame.label->start));
	if (role == BUILTIN_HANDLER || role == BUILTIN_ARGUMENTS)
		return step_handler(walk, role == BUILTIN_HANDLER);
	place = role != BUILTIN_OWN && role != BUILTIN_MACHINERY && walk->after_call
			? in_record
			: place_in_builtin(walk, &frame);
	if (role == BUILTIN_INTERPRETER)
		return step_interpreter(walk, place);
	if (role == BUILTIN_GUEST && place.kind == RETURN_IN_RECORD)
		return step_as_guest(walk);
	return step_from(walk, place);
}

/* A deoptimised frame returns to an exit, which need not follow a call. */
static bool fits_return_address(const struct vm_walk *walk, const struct v8_entry *entry)
{
	const struct v8_source *source = entry->code->source;
	uint64_t pc = walk->registers[ARCH_PC];
	struct scanned_code range = entry->instructions;
	const struct code_without_cfi code = { .ranges = &range, .count = 1 };

	return !walk->after_call || code_without_cfi_follows_call(&code, pc) ||
	       (source && source->returns &&
		v8_place_at(source->returns, (int64_t)(pc - entry->code->start)));
}

/*
 * Without a frame, the slots are the caller's. A closure does not tell two compilations of its
 * function apart, which may inline different callees.
 */
static const struct v8_entry *check_compiled(struct vm_walk *walk, const struct v8_entry *entry,
					     bool has_frame)
{
	struct vm_key key = key_of(walk, V8_KEY_PC, walk->registers[ARCH_PC] - walk->after_call);
	uint64_t closure = has_frame ? slot_of(walk, SLOT_CLOSURE) : 0;

	if (entry->base.read_at > walk->time && !fits_return_address(walk, entry))
		return NULL;
	if (entry->code->kind != V8_CODE_BASELINE)
		return check_age(walk, entry, closure && closure == entry->closure);
	if (closure)
		return check_owner(walk, key, entry);
	return is_calm(walk) ? check_age(walk, entry, false) : NULL;
}

static enum unwind_end step_compiled(struct vm_walk *walk, const struct v8_entry *entry)
{
	uint64_t pc = walk->registers[ARCH_PC];
	struct return_place place = in_record;

	if (!walk->after_call && walk->all_registers)
		place = return_place_in_compiled(&entry->instructions, pc);
	if (entry->code->kind == V8_CODE_BUILTIN)
		return step_interpreter(walk, place);
	if (entry->code->kind == V8_CODE_REGEXP) {
		vm_emit(walk, &(struct source_frame){ .name = "RegExp" });
	} else if (entry->code->kind != V8_CODE_STUB) {
		emit_code(walk, check_compiled(walk, entry, place.kind == RETURN_IN_RECORD), pc,
			  walk->after_call);
	} else if (!walk->fold) {
		vm_emit_unknown(walk);
	}
	return step_from(walk, place);
}

static bool may_lack_frame(const struct vm_walk *walk)
{
	uint64_t sp = walk->registers[ARCH_SP], top;

	return ARCH_HAS_LINK_REGISTER || !thread_state_read(walk->state, sp, &top) ||
	       top == walk->registers[ARCH_FP] || is_code(walk, top);
}

/*
 * The code is gone, or is not on the heap, as WebAssembly's is not. The frame cannot name it: if it
 * was optimised, it lacks the inlined calls, and another closure may have moved to its address.
 */
static enum unwind_end step_unknown(struct vm_walk *walk)
{
	if (!frame_is_function(walk))
		return VM_NATIVE;
	vm_emit_unknown(walk);
	walk->skipped |= !walk->after_call && may_lack_frame(walk);
	return step_by_record(walk);
}

/* A deoptimised frame returns to the first byte of a builtin, so builtins go by the pc itself. */
enum unwind_end v8_step(struct vm_walk *walk)
{
	const struct builtins *builtins =
		&((const struct v8_binary *)walk->process->binary)->builtins;
	uint64_t pc = walk->registers[ARCH_PC], address = walk->binary_address;
	int index;

	if (!walk->in_binary) {
		struct vm_key key = key_of(walk, V8_KEY_PC, pc - walk->after_call);
		const struct v8_entry *entry = look_up(walk, key);

		if (!entry)
			return step_unknown(walk);
		if (entry->code)
			return step_compiled(walk, entry);
		address = builtins->code.address + (pc - entry->base.start);
	}
	index = builtins_find(builtins, address);
	return index < 0 ? VM_NATIVE : step_builtin(walk, builtins, address, index);
}
