/*
 * Ruby's walker. Each fiber has an execution context, with an array of control frames that grows
 * down from the end of its VM stack. A thread-local variable points to the context that runs.
 *
 * A frame's `code` is its instruction sequence (iseq), or 0 for a method written in C. `detail` is
 * the entry of the method that it is or is in, or 0, and `number` the ID of that method's name.
 * `position` is its pc.
 */
#pragma once

#include "symbols/runtime/walker/tls.h"

/* scripts/layouts/ruby.py says what each member is. */
struct ruby_layout {
	uint8_t major, minor;

	uint16_t ec_thread, ec_stack_start, ec_stack_size, thread_native, native_id;
	uint16_t frame_size, frame_jit_return;
	uint16_t iseq_body, body_size, body_encoded, body_path, body_label, body_first_line;
	uint16_t body_infos, body_info_count, body_info_index, info_size;
	uint16_t def_id;
	uint16_t class_path, class_attached, class_ext, class_variables, table_entries, table_count;
	uint16_t shape_size, shape_name, shape_count, shape_type, shape_parent, shape_variable;
	uint16_t string_embedded, last_operator;
	uint32_t string_length_mask, array_length_mask, old_flags, singleton_flag;

	/* Of the process. */
	struct tls_location tls;
	uint32_t tls_words;
	uint64_t symbols; /* where the array with the names of all IDs is kept */
	uint64_t shapes;
};

/* What follows is the same in all versions, which the script checks too. */
enum {
	RUBY_TYPE_MASK = 0x1f,
	RUBY_CLASS = 0x02,
	RUBY_MODULE = 0x03,
	RUBY_STRING = 0x05,
	RUBY_ARRAY = 0x07,
	RUBY_FROZEN = 0x800,
	RUBY_STRING_ON_HEAP = 0x2000,
	RUBY_ARRAY_EMBEDDED = 0x2000,
	RUBY_STRING_LENGTH_SHIFT = 14,
	RUBY_ARRAY_LENGTH_SHIFT = 15,

	RUBY_IMEMO_MASK = 0xf01f,
	RUBY_IMEMO_SVAR = 0x201a,
	RUBY_IMEMO_METHOD = 0x601a,
	RUBY_IMEMO_ISEQ = 0x701a,

	RUBY_MAGIC_MASK = 0x7fff0001,
	RUBY_MAGIC_METHOD = 0x11110001,
	RUBY_MAGIC_TOP = 0x44440001,
	RUBY_MAGIC_CFUNC = 0x55550001,
	RUBY_MAGIC_IFUNC = 0x66660001,
	RUBY_MAGIC_EVAL = 0x77770001,
	RUBY_MAGIC_DUMMY = 0x79990001,
	RUBY_ENV_LOCAL = 0x02,
	RUBY_ENV_FINISH = 0x20,
	RUBY_ENV_BMETHOD = 0x40,
};

struct ruby_context {
	uint64_t vm_stack, vm_stack_size, cfp;
};

struct ruby_control_frame {
	uint64_t pc, sp, iseq, self, ep;
};

/* ep[-2] to ep[0]. */
struct ruby_env {
	uint64_t method, previous, flags;
};

struct ruby_method_entry {
	uint64_t flags, defined_class, def, called_id, owner;
};

/* At def_id in a method's definition. */
struct ruby_method_ids {
	uint64_t name, serial;
};

/* The start of a string, and of an array, whose elements are not embedded. */
struct ruby_string {
	uint64_t flags, klass, length, bytes;
};

struct ruby_array {
	uint64_t flags, klass, length, capacity, elements;
};

enum ruby_frame_flags {
	RUBY_FRAME_METHOD = WALKER_FRAME_PRIVATE,	/* the method itself, not a block in it */
	RUBY_FRAME_BY_NAME = WALKER_FRAME_PRIVATE << 1, /* see ruby_identify() */
};

#define RUBY_VM_STACK_WORDS_MAX (1 << 28)
#define RUBY_BLOCK_LEVELS_MAX 12
#define RUBY_HASHED_WORDS 8

/* A copy of a part of the VM stack, so that one read serves several frames. */
#define RUBY_WINDOW_SIZE 256

struct ruby_window {
	uint64_t start, end;
	uint64_t words[RUBY_WINDOW_SIZE / 8];
};

/* They lie in walk->text, which Ruby's frames do not use. */
struct ruby_windows {
	struct ruby_window frames, envs;
};

struct ruby_walk {
	uint64_t tls_block;
	uint32_t tls_tried;
	uint64_t vm_stack, innermost, cfp, end;

	/* Neighbours often have one class and one file. */
	uint64_t owner, owner_hash;
	uint64_t path, path_hash;
};

struct ruby_span {
	uint64_t address, length;
};

/* False for nil, false and small numbers. A read that faults costs as much as ten that do not. */
WALK_INLINE bool ruby_is_object(uint64_t value)
{
	return value >= 4096 && !(value % 8);
}

/* The bytes of a frozen string, as all names are. Empty for any other value. */
WALK_INLINE struct ruby_span ruby_name_span(struct walk *walk, uint64_t value)
{
	const struct ruby_layout *layout = WALK_LAYOUT(walk, struct ruby_layout);
	struct ruby_string string;

	if (!ruby_is_object(value) || !walk_read(walk, &string, sizeof(string), value) ||
	    (string.flags & (RUBY_TYPE_MASK | RUBY_FROZEN)) != (RUBY_STRING | RUBY_FROZEN))
		return (struct ruby_span){};
	if (string.flags & RUBY_STRING_ON_HEAP)
		return (struct ruby_span){ string.bytes, string.length };
	if (layout->string_length_mask)
		string.length =
			(string.flags & layout->string_length_mask) >> RUBY_STRING_LENGTH_SHIFT;
	return (struct ruby_span){ value + layout->string_embedded, string.length };
}

/* 0 if there is no such element, or no array. */
WALK_INLINE uint64_t ruby_element(struct walk *walk, uint64_t value, uint64_t index)
{
	const struct ruby_layout *layout = WALK_LAYOUT(walk, struct ruby_layout);
	struct ruby_array array;

	if (!ruby_is_object(value) || !walk_read(walk, &array, sizeof(array), value) ||
	    (array.flags & RUBY_TYPE_MASK) != RUBY_ARRAY)
		return 0;
	if (array.flags & RUBY_ARRAY_EMBEDDED) {
		array.length = (array.flags & layout->array_length_mask) >> RUBY_ARRAY_LENGTH_SHIFT;
		array.elements = value + offsetof(struct ruby_array, length);
	}
	return index < array.length ? walk_u64(walk, array.elements + 8 * index) : 0;
}

/* An iseq's path is a string, or the pair of the path as given and the real one. */
WALK_INLINE struct ruby_span ruby_path_span(struct walk *walk, uint64_t path)
{
	struct ruby_span real = ruby_name_span(walk, ruby_element(walk, path, 1));

	return real.length ? real : ruby_name_span(walk, ruby_element(walk, path, 0) ?: path);
}

/* Covers the length and the end, where similar names differ. */
WALK_INLINE uint64_t ruby_hash_span(struct walk *walk, struct ruby_span span)
{
	uint64_t *words = WALK_CAST(walk->buffer, uint64_t), hash = span.length;
	uint64_t size = span.length < 8 * RUBY_HASHED_WORDS ? span.length : 8 * RUBY_HASHED_WORDS;

	__builtin_memset(words, 0, 8 * RUBY_HASHED_WORDS);
	walk_load(walk, span.address + span.length - size, size);
	for (int i = 0; i < RUBY_HASHED_WORDS; i++)
		hash = walk_mix(hash, walk_field_u64(walk, 8 * i));
	return hash;
}

WALK_INLINE bool ruby_is_module(uint64_t flags)
{
	return (flags & RUBY_TYPE_MASK) == RUBY_CLASS || (flags & RUBY_TYPE_MASK) == RUBY_MODULE;
}

WALK_INLINE bool ruby_is_singleton(const struct ruby_layout *layout, uint64_t flags)
{
	return (flags & RUBY_TYPE_MASK) == RUBY_CLASS && (flags & layout->singleton_flag);
}

/* Before 3.3: a class's instance variables, as an array in 3.2 and as a hash table in 3.1. */
WALK_INLINE uint64_t ruby_class_variables(struct walk *walk, uint64_t klass)
{
	const struct ruby_layout *layout = WALK_LAYOUT(walk, struct ruby_layout);

	if (layout->class_ext)
		klass = walk_u64(walk, klass + layout->class_ext);
	return walk_u64(walk, klass + layout->class_variables);
}

/* Before 3.3 a class has no such members, but hidden variables, which nearly always come first. */
WALK_INLINE uint64_t ruby_class_member(struct walk *walk, uint64_t klass, uint16_t offset)
{
	const struct ruby_layout *layout = WALK_LAYOUT(walk, struct ruby_layout);

	if (offset)
		return walk_u64(walk, klass + offset);

	uint64_t variables = ruby_class_variables(walk, klass);

	if (variables && layout->table_entries)
		variables = walk_u64(walk, variables + layout->table_entries) + 16;
	return ruby_is_object(variables) ? walk_u64(walk, variables) : 0;
}

WALK_INLINE uint64_t ruby_hash_class(struct walk *walk, uint64_t klass)
{
	const struct ruby_layout *layout = WALK_LAYOUT(walk, struct ruby_layout);
	uint64_t flags = walk_u64(walk, klass);

	if (ruby_is_singleton(layout, flags)) {
		klass = ruby_class_member(walk, klass, layout->class_attached);
		flags = walk_u64(walk, klass);
	}
	if (!ruby_is_module(flags))
		return 0;
	return ruby_hash_span(
		walk, ruby_name_span(walk, ruby_class_member(walk, klass, layout->class_path)));
}

WALK_INLINE uint64_t ruby_hash_iseq(struct walk *walk, uint64_t iseq, bool with_label)
{
	const struct ruby_layout *layout = WALK_LAYOUT(walk, struct ruby_layout);
	struct ruby_walk *state = WALK_STATE(walk, struct ruby_walk);
	uint64_t body = walk_u64(walk, iseq + layout->iseq_body);

	if (!walk_load(walk, body, layout->body_first_line + 8))
		return 0;

	uint64_t path = walk_field_u64(walk, layout->body_path);
	uint64_t label = walk_field_u64(walk, layout->body_label);
	uint64_t hash = walk_mix(body, walk_field_u64(walk, layout->body_encoded));

	hash = walk_mix(hash, walk_field_u32(walk, layout->body_size));
	hash = walk_mix(hash, walk_field_u32(walk, layout->body_first_line));
	if (with_label)
		hash = walk_mix(hash, ruby_hash_span(walk, ruby_name_span(walk, label)));
	if (path != state->path) {
		state->path = path;
		state->path_hash = ruby_hash_span(walk, ruby_path_span(walk, path));
	}
	return walk_mix(hash, state->path_hash);
}

/*
 * A method's serial number is never used again, but that is not always enough. Code outside methods
 * has none. And the garbage collector sweeps lazily, so a dead method can look whole while the
 * strings with its names have been reused. So the names' bytes are part of the identity unless the
 * method is in the old generation, where objects rarely die. Sets the frame's `number` too.
 */
WALK_INLINE uint64_t ruby_identify(struct walk *walk, const struct ruby_method_entry *method)
{
	const struct ruby_layout *layout = WALK_LAYOUT(walk, struct ruby_layout);
	struct ruby_walk *state = WALK_STATE(walk, struct ruby_walk);
	struct walker_frame *frame = &walk->frame;
	struct ruby_method_ids ids = {};

	if (frame->detail)
		walk_read(walk, &ids, sizeof(ids), method->def + layout->def_id);
	frame->number = ids.name;

	uint64_t identity = ids.serial;

	if (!(frame->flags & RUBY_FRAME_BY_NAME))
		return identity;
	if (frame->detail) {
		if (method->owner != state->owner) {
			state->owner = method->owner;
			state->owner_hash = ruby_hash_class(walk, method->owner);
		}
		identity = walk_mix(identity, state->owner_hash);
	}
	if (frame->code)
		identity = walk_mix(identity, ruby_hash_iseq(walk, frame->code,
							     !(frame->flags & RUBY_FRAME_METHOD)));
	return identity;
}

WALK_INLINE bool ruby_read_method(struct walk *walk, uint64_t address,
				  struct ruby_method_entry *method)
{
	return ruby_is_object(address) && walk_read(walk, method, sizeof(*method), address) &&
	       (method->flags & RUBY_IMEMO_MASK) == RUBY_IMEMO_METHOD;
}

WALK_INLINE bool ruby_window_load(struct walk *walk, struct ruby_window *window, uint64_t start,
				  uint64_t end)
{
	uint64_t size = end - start;

	WALK_OPAQUE(size);
	window->start = start;
	window->end = end;
	return size <= RUBY_WINDOW_SIZE && walk_read(walk, window->words, size, start);
}

WALK_INLINE uint64_t ruby_window_word(const struct ruby_window *window, uint64_t address)
{
	return window->words[(address - window->start) / 8 % (RUBY_WINDOW_SIZE / 8)];
}

/* Callers' frames lie above this one. */
WALK_INLINE bool ruby_read_control(struct walk *walk, uint64_t cfp,
				   struct ruby_control_frame *control)
{
	struct ruby_window *window = &WALK_CAST(walk->text, struct ruby_windows)->frames;
	uint64_t end = WALK_STATE(walk, struct ruby_walk)->end;

	if (cfp + sizeof(*control) > window->end &&
	    !ruby_window_load(walk, window, cfp,
			      end - cfp < RUBY_WINDOW_SIZE ? end : cfp + RUBY_WINDOW_SIZE))
		return false;
	control->pc = ruby_window_word(window, cfp + offsetof(struct ruby_control_frame, pc));
	control->iseq = ruby_window_word(window, cfp + offsetof(struct ruby_control_frame, iseq));
	control->ep = ruby_window_word(window, cfp + offsetof(struct ruby_control_frame, ep));
	return true;
}

WALK_INLINE bool ruby_read_env(struct walk *walk, uint64_t ep, struct ruby_env *env)
{
	walk_read(walk, env, sizeof(*env), ep - offsetof(struct ruby_env, flags));
	return env->flags & 1;
}

/* Callers' environments lie below this one, unless they have moved to the heap. */
WALK_INLINE bool ruby_read_own_env(struct walk *walk, uint64_t ep, struct ruby_env *env)
{
	struct ruby_window *window = &WALK_CAST(walk->text, struct ruby_windows)->envs;
	const struct ruby_walk *state = WALK_STATE(walk, struct ruby_walk);
	uint64_t end = ep + 8, start = end - sizeof(*env);

	if (start < state->vm_stack + RUBY_WINDOW_SIZE || end > state->end)
		return ruby_read_env(walk, ep, env);
	if ((start < window->start || end > window->end) &&
	    !ruby_window_load(walk, window, end - RUBY_WINDOW_SIZE, end))
		return false;
	*env = (struct ruby_env){ ruby_window_word(window, start),
				  ruby_window_word(window, start + 8),
				  ruby_window_word(window, ep) };
	return env->flags & 1;
}

/* As rb_vm_frame_method_entry(): a block is in the method of an environment that encloses it. */
WALK_INLINE uint64_t ruby_find_method(struct walk *walk, struct ruby_env *env,
				      struct ruby_method_entry *method)
{
	for (int level = 0; level < RUBY_BLOCK_LEVELS_MAX; level++) {
		/* Such code can die before the method does. */
		if ((env->flags & RUBY_MAGIC_MASK) == RUBY_MAGIC_EVAL)
			walk->frame.flags |= RUBY_FRAME_BY_NAME;
		if (env->flags & (RUBY_ENV_LOCAL | RUBY_ENV_BMETHOD))
			break;
		if (!ruby_read_env(walk, env->previous & ~3ul, env))
			return 0;
	}
	if (ruby_read_method(walk, env->method, method))
		return env->method;

	/* A method that has set $~ or $_ keeps its entry in the second word of their holder. */
	uint64_t held = method->defined_class;

	if ((method->flags & RUBY_IMEMO_MASK) != RUBY_IMEMO_SVAR)
		return 0;
	return ruby_read_method(walk, held, method) ? held : 0;
}

/* Whether the thread has left this context, which the variable tells late. */
WALK_INLINE bool ruby_is_switching(struct walk *walk, uint64_t ec)
{
	const struct ruby_layout *layout = WALK_LAYOUT(walk, struct ruby_layout);

	walk_load(walk, ec, layout->ec_stack_size + 8);
	return walk->thread.sp && walk_field_u64(walk, layout->ec_stack_start) - walk->thread.sp >
					  walk_field_u64(walk, layout->ec_stack_size);
}

/* With M:N threads, an idle native thread still points to the context that it ran last. */
WALK_INLINE bool ruby_runs_here(struct walk *walk, uint64_t ec)
{
	const struct ruby_layout *layout = WALK_LAYOUT(walk, struct ruby_layout);

	if (!layout->thread_native)
		return true;

	uint64_t thread = walk_u64(walk, ec + layout->ec_thread);
	uint64_t native = walk_u64(walk, thread + layout->thread_native);

	/* Each libc has a pthread_t at the thread pointer, or just below it. */
	return walk->thread.pointer - walk_u64(walk, native + layout->native_id) < 4096;
}

/*
 * From 3.3 on ruby_current_ec is not exported. It is the one word of the block that points to a
 * valid context, and the hint remembers which.
 */
WALK_INLINE enum walker_end ruby_try_context(struct walk *walk)
{
	const struct ruby_layout *layout = WALK_LAYOUT(walk, struct ruby_layout);
	struct ruby_walk *state = WALK_STATE(walk, struct ruby_walk);
	struct ruby_context context;

	if (state->tls_tried >= layout->tls_words)
		return WALKER_NO_THREAD;

	uint64_t word = (walk->hint + state->tls_tried++) % layout->tls_words;
	uint64_t ec = walk_u64(walk, state->tls_block + 8 * word);

	if (!ruby_is_object(ec) || !walk_read(walk, &context, sizeof(context), ec))
		return WALKER_CONTINUE;

	uint64_t end = context.vm_stack + 8 * context.vm_stack_size;

	if (!context.vm_stack || context.vm_stack_size > RUBY_VM_STACK_WORDS_MAX ||
	    context.cfp <= context.vm_stack || context.cfp >= end ||
	    (end - context.cfp) % layout->frame_size)
		return WALKER_CONTINUE;
	walk->hint = word;
	if (!ruby_runs_here(walk, ec))
		return WALKER_NO_THREAD;
	if (ruby_is_switching(walk, ec))
		return WALKER_BROKEN;
	state->innermost = state->cfp = context.cfp;
	state->vm_stack = context.vm_stack;
	state->end = end;
	return WALKER_CONTINUE;
}

WALK_INLINE enum walker_end ruby_take_frame(struct walk *walk, uint64_t cfp)
{
	const struct ruby_layout *layout = WALK_LAYOUT(walk, struct ruby_layout);
	struct walker_frame *frame = &walk->frame;
	struct ruby_method_entry method = {};
	struct ruby_control_frame control;
	struct ruby_env env;

	if (!ruby_read_control(walk, cfp, &control) || !ruby_read_own_env(walk, control.ep, &env))
		return WALKER_BROKEN;

	uint64_t magic = env.flags & RUBY_MAGIC_MASK;

	/* These stand for C code: a block, the thread's start, an extension being loaded. */
	if (magic == RUBY_MAGIC_IFUNC || magic == RUBY_MAGIC_DUMMY ||
	    (magic == RUBY_MAGIC_TOP && !control.pc))
		return WALKER_CONTINUE;
	if (walk_is_full(walk))
		return WALKER_CUT;
	if (magic != RUBY_MAGIC_CFUNC) {
		frame->code = control.iseq;
		frame->position = control.pc;
		if (env.flags & RUBY_ENV_FINISH)
			frame->flags |= WALKER_FRAME_ENTRY;
		/* Compiled code stores the pc only when it calls a method. */
		if (cfp == WALK_STATE(walk, struct ruby_walk)->innermost &&
		    walk_u64(walk, cfp + layout->frame_jit_return))
			frame->position = 0;
	}
	if (magic == RUBY_MAGIC_METHOD || magic == RUBY_MAGIC_CFUNC ||
	    (env.flags & RUBY_ENV_BMETHOD))
		frame->flags |= RUBY_FRAME_METHOD;
	frame->detail = ruby_find_method(walk, &env, &method);
	if (!frame->detail)
		frame->flags &= ~RUBY_FRAME_METHOD;
	if (!frame->detail || (method.flags & layout->old_flags) != layout->old_flags)
		frame->flags |= RUBY_FRAME_BY_NAME;
	frame->identity = ruby_identify(walk, &method);
	return walk_emit(walk);
}

WALK_INLINE enum walker_end ruby_walk_start(struct walk *walk)
{
	struct ruby_windows *windows = WALK_CAST(walk->text, struct ruby_windows);

	windows->frames.end = windows->envs.start = windows->envs.end = 0;
	WALK_STATE(walk, struct ruby_walk)->tls_block =
		walk_tls_block(walk, &WALK_LAYOUT(walk, struct ruby_layout)->tls);
	return WALKER_CONTINUE;
}

WALK_INLINE enum walker_end ruby_walk_step(struct walk *walk)
{
	struct ruby_walk *state = WALK_STATE(walk, struct ruby_walk);
	uint64_t cfp = state->cfp;

	if (!cfp)
		return ruby_try_context(walk);
	if (cfp >= state->end)
		return WALKER_COMPLETE;
	state->cfp += WALK_LAYOUT(walk, struct ruby_layout)->frame_size;
	return ruby_take_frame(walk, cfp);
}
