/*
 * Walks PHP's chain of zend_execute_data. Without opcache all code is freed at the end of each
 * request, and the next gets the same addresses, so a frame carries its names and its line.
 */
#pragma once

#include "symbols/runtime/walker/names.h"

/* Offsets and sizes, unless noted. scripts/layouts/php.py says what each is. */
struct php_offsets {
	uint32_t api; /* ZEND_MODULE_API_NO */
	uint16_t globals_cache_limit, globals_page_size, globals_frame;
	uint16_t frame_size, frame_opline, frame_function, frame_this, frame_info, frame_previous;
	uint16_t function_size, function_name, function_scope, function_count, function_opcodes;
	uint16_t function_file, function_first_line, function_last_line, builtin_size;
	uint16_t op_size, op_line, class_name, string_flags, string_text;
	uint16_t generator_frame, generator_parent, generator_placeholder;
	uint32_t call_top, call_generator, string_permanent; /* flags */
};

struct php_layout {
	uint64_t globals;
	struct php_offsets at;
	uint8_t frame_register, opline_register; /* where gcc's builds keep them */
};

/*
 * A frame's position is its line, and its number the function's first line. With PHP_FRAME_UNREAD
 * it has no text: `code`, `detail` and `identity` are the zend_strings of name, class and file.
 */
enum php_frame_flags {
	PHP_FRAME_EVAL = WALKER_FRAME_PRIVATE,
	PHP_FRAME_UNREAD = WALKER_FRAME_PRIVATE << 1,
};

enum php_function_type {
	PHP_BUILTIN = 1,
	PHP_USER = 2,
	PHP_EVAL = 4,
};

#define PHP_TYPE_MASK 0xfffff00f /* of a string's flags: its type, and bits that are never set */
#define PHP_TYPE_STRING 6

enum php_window {
	PHP_FRAMES = 1,
	PHP_FUNCTIONS,
	PHP_OPLINES,
};

struct php_walk {
	uint64_t frame; /* the next one */
	struct walk_names names;
	bool has_begun;

	/* While generators that wait in `yield from` are looked for: */
	uint64_t outermost; /* the one that was resumed */
	uint64_t candidate;
	uint64_t delegate; /* the frame that the next one waits for */
};

/* What is needed of a zend_execute_data. */
struct php_call {
	uint64_t address, function, opline, previous;
	uint32_t info;
};

WALK_INLINE const struct php_offsets *php_offsets(struct walk *walk)
{
	return &WALK_LAYOUT(walk, struct php_layout)->at;
}

WALK_INLINE bool php_read_call(struct walk *walk, uint64_t address, struct php_call *call)
{
	const struct php_offsets *at = php_offsets(walk);

	if (!walk_load_near(walk, PHP_FRAMES, address, at->frame_size))
		return false;
	*call = (struct php_call){
		.address = address,
		.function = walk_field_u64(walk, at->frame_function),
		.opline = walk_field_u64(walk, at->frame_opline),
		.previous = walk_field_u64(walk, at->frame_previous),
		.info = walk_field_u32(walk, at->frame_info),
	};
	return true;
}

/*
 * The function is loaded, until this returns. The frame's own opline is saved only before what may
 * call or throw.
 */
WALK_INLINE uint32_t php_line(struct walk *walk, const struct php_call *call)
{
	const struct php_layout *layout = WALK_LAYOUT(walk, struct php_layout);
	const struct php_offsets *at = &layout->at;
	uint64_t opcodes = walk_field_u64(walk, at->function_opcodes);
	uint64_t size = (uint64_t)walk_field_u32(walk, at->function_count) * at->op_size;
	uint64_t opline = walk->thread.regs[layout->opline_register & 31];
	uint32_t last_line = walk_field_u32(walk, at->function_last_line);

	if (walk->thread.regs[layout->frame_register & 31] != call->address ||
	    opline - opcodes >= size)
		opline = call->opline;
	if (opline - opcodes >= size || !walk_load_near(walk, PHP_OPLINES, opline, at->op_size))
		return 0;

	uint32_t line = walk_field_u32(walk, at->op_line);

	return line <= last_line ? line : 0;
}

WALK_INLINE bool php_add_name(struct walk *walk, enum walk_name which, uint64_t string)
{
	return walk_add_name(walk, &WALK_STATE(walk, struct php_walk)->names, which,
			     string ? string + php_offsets(walk)->string_text : 0);
}

/* A class that cannot be read gives an address that cannot either. */
WALK_INLINE uint64_t php_class_name(struct walk *walk, uint64_t scope)
{
	return scope ? walk_u64(walk, scope + php_offsets(walk)->class_name) ?: 1 : 0;
}

WALK_INLINE void php_add_names(struct walk *walk, uint64_t file, uint64_t scope, uint64_t name)
{
	struct walk_names *names = &WALK_STATE(walk, struct php_walk)->names;

	if ((walk_keep_name(walk, names, WALK_FILE, file) || php_add_name(walk, WALK_FILE, file)) &&
	    (walk_keep_name(walk, names, WALK_SCOPE, scope) ||
	     php_add_name(walk, WALK_SCOPE, php_class_name(walk, scope))) &&
	    php_add_name(walk, WALK_FUNCTION, name))
		return;

	/* A page of opcache's shared memory is not mapped in a worker that has not touched it. */
	walk->frame.text_size = 0;
	walk->frame.flags |= PHP_FRAME_UNREAD;
	walk->frame.code = name;
	walk->frame.detail = php_class_name(walk, scope);
	walk->frame.identity = file;
}

WALK_INLINE enum walker_end php_emit(struct walk *walk, const struct php_call *call, bool is_entry)
{
	const struct php_offsets *at = php_offsets(walk);
	struct php_walk *state = WALK_STATE(walk, struct php_walk);
	bool is_innermost = !state->has_begun;
	uint64_t file = 0;

	state->has_begun = true;
	/* A built-in function is smaller, and may be the last thing in its page. */
	if (!walk_load_near(walk, PHP_FUNCTIONS, call->function, at->function_size) &&
	    !walk_load(walk, call->function, at->builtin_size))
		return WALKER_BROKEN;

	uint8_t type = walk_field_u8(walk, 0);
	uint64_t name = walk_field_u64(walk, at->function_name);
	uint64_t scope = name ? walk_field_u64(walk, at->function_scope) : 0;

	if (type == PHP_BUILTIN) {
		/* Those without a name stand for a missing constructor, or start a fiber. */
		if (!name)
			return is_innermost ? WALKER_CONTINUE : WALKER_COMPLETE;
	} else {
		file = walk_field_u64(walk, at->function_file);
		/* The code of a file or an eval is freed while its frame is still the innermost. */
		if ((type != PHP_USER && type != PHP_EVAL) ||
		    (is_innermost && !name &&
		     (walk_u32(walk, file + at->string_flags) & PHP_TYPE_MASK) != PHP_TYPE_STRING))
			return is_innermost && call->previous ? WALKER_CONTINUE : WALKER_BROKEN;
		walk->frame.flags = (is_entry ? WALKER_FRAME_ENTRY : 0) |
				    (type == PHP_EVAL ? PHP_FRAME_EVAL : 0);
		walk->frame.number = walk_field_u32(walk, at->function_first_line);
		walk->frame.position = php_line(walk, call);
	}
	php_add_names(walk, file, scope, name);
	return walk_emit(walk);
}

/*
 * A generator that runs for `yield from` has a placeholder as its caller, inside the generator that
 * was resumed. Returns that one, or 0.
 */
WALK_INLINE uint64_t php_delegator(struct walk *walk, const struct php_call *call)
{
	const struct php_offsets *at = php_offsets(walk);
	uint64_t generator = call->previous - at->generator_placeholder;

	if (!(call->info & at->call_generator) || !walk_load(walk, call->previous, at->frame_size))
		return 0;
	if (walk_field_u64(walk, at->frame_function) ||
	    walk_field_u64(walk, at->frame_this) != generator)
		return 0;
	return generator;
}

/*
 * Delegating generators are linked only from the outside in, so each is searched for. Returns the
 * frame of the next, or 0 to be called again. The search is over if there is no candidate.
 */
WALK_INLINE uint64_t php_next_delegator(struct walk *walk)
{
	const struct php_offsets *at = php_offsets(walk);
	struct php_walk *state = WALK_STATE(walk, struct php_walk);
	uint64_t generator = state->candidate;

	state->candidate = walk_u64(walk, generator + at->generator_parent);
	if (walk_u64(walk, state->candidate + at->generator_frame) != state->delegate)
		return 0;
	if (generator == state->outermost)
		state->outermost = 0;
	state->candidate = state->outermost;
	state->delegate = walk_u64(walk, generator + at->generator_frame);
	return state->delegate;
}

WALK_INLINE enum walker_end php_walk_start(struct walk *walk)
{
	const struct php_layout *layout = WALK_LAYOUT(walk, struct php_layout);
	struct php_walk *state = WALK_STATE(walk, struct php_walk);

	/* Other threads are those of libraries, and run no PHP. */
	if (walk->thread.tid != walk->thread.pid)
		return WALKER_NO_THREAD;
	if (!walk_read(walk, &state->frame, sizeof(state->frame),
		       layout->globals + layout->at.globals_frame))
		return WALKER_BROKEN;
	return WALKER_CONTINUE;
}

WALK_INLINE enum walker_end php_walk_step(struct walk *walk)
{
	struct php_walk *state = WALK_STATE(walk, struct php_walk);
	bool is_delegator = state->candidate, is_entry;
	struct php_call call;

	if (!state->frame)
		return WALKER_COMPLETE;
	if (walk_is_full(walk))
		return WALKER_CUT;

	uint64_t address = is_delegator ? php_next_delegator(walk) : state->frame;

	if (!address && state->candidate)
		return WALKER_CONTINUE;
	if (!php_read_call(walk, address, &call))
		return WALKER_BROKEN;
	if (is_delegator) {
		is_entry = !state->outermost;
	} else {
		state->frame = call.previous;
		if (!call.function)
			return WALKER_CONTINUE;
		state->delegate = address;
		state->candidate = state->outermost = php_delegator(walk, &call);
		is_entry = (call.info & php_offsets(walk)->call_top) && !state->outermost;
	}
	return php_emit(walk, &call, is_entry);
}
