/*
 * Walks the frames of CPython. It finds the thread's state in the interpreters' lists, and follows
 * the chain of frames from there. Code may be freed right after the sample, so each frame carries
 * its name as text, and an identity against which its file and lines are read later.
 */
#pragma once

#include "symbols/runtime/walker/walk.h"

/* Offsets into CPython's structures. Those that only some versions have are 0 in the others. */
struct python_offsets {
	struct {
		uint16_t interpreters;
	} runtime;
	struct {
		uint16_t next, threads;
	} interpreter;
	struct {
		uint16_t prev, next, interpreter, id;
		uint16_t frame; /* or its _PyCFrame, where cframe.frame is set */
	} thread;
	struct {
		uint16_t frame, previous;
	} cframe;
	struct {
		uint16_t size, previous, code, instruction, owner, bytecode_index;
	} frame;
	struct {
		uint16_t size; /* from 3.11 on, the bytecode follows */
		uint16_t name, file, lines, first_line, version, bytecodes, flags;
	} code;
	struct {
		uint16_t type, size; /* ob_type and ob_size */
		uint16_t shared_references;
	} object;
	struct {
		uint16_t basic_size, dealloc;
	} type;
	struct {
		uint16_t length, state, ascii_data, compact_data;
	} string;
	struct {
		uint16_t data;
	} bytes;
};

struct python_layout {
	uint64_t runtime, code_type, code_dealloc; /* addresses in the process */
	struct python_offsets at;
	uint8_t minor;	     /* of the version */
	uint8_t entry_owner; /* the owner of the frames that lie on the C stack, from 3.12 on */
	uint8_t kind_shift;  /* to a string's bits: 3 for its kind, then compact, then ASCII */
};

/* In a walker_frame, `position` is a byte offset into the bytecode, or -1 before its start. */
enum python_frame_flags {
	PYTHON_NAME_UCS2 = WALKER_FRAME_PRIVATE << 0, /* without either, the text is Latin-1 */
	PYTHON_NAME_UCS4 = WALKER_FRAME_PRIVATE << 1,
	PYTHON_NAME_CUT = WALKER_FRAME_PRIVATE << 2,
};

/* The characters of a str. */
struct python_string {
	uint64_t data, size;
	uint32_t width;
};

/* What a code object is known by. */
struct python_code {
	uint64_t name, file, lines;
	uint64_t size; /* of the bytecode; before 3.11, the counts of arguments lie there */
	uint32_t first_line, version;
};

/* Of a file's name, so many last bytes are hashed. */
#define PYTHON_FILE_TAIL 64
#define PYTHON_SHORT_NAME 64
#define PYTHON_FRAMES 1	       /* a window of walk_load_near() */
#define PYTHON_RESUMABLE 0x2a0 /* the flags of generators, coroutines and those that are both */
#define PYTHON_THREAD_SIZE 512 /* at most, in 3.11 and 3.12 */

/* How far apart on one stack the evaluation loops of two interpreters can be. */
#define PYTHON_NESTING_MAX (1 << 20)

struct python_walk {
	uint64_t interpreter, thread; /* where the search is, for as long as `interpreter` is set */
	uint64_t inner, outer;	      /* the `frame` of the thread's states that have one */
	bool known;		      /* the thread has a state */
	bool at_entry;		      /* the chain may end here */
	uint64_t frame;
	uint64_t cframe, outer_cframe, outer_frame; /* the loop that runs it, and the one around */
	uint64_t last_entry;			    /* the last frame on the C stack */
	uint16_t checked_size, checked_count;	    /* of the record, up to that frame */
	uint64_t file, file_hash;		    /* of the last frame */
	uint64_t tail[PYTHON_FILE_TAIL / 8];
};

/* False for a string whose characters lie elsewhere, as do those of a subclass's instance. */
WALK_INLINE bool python_string_locate(const struct python_layout *layout, uint64_t address,
				      uint64_t length, uint32_t state, struct python_string *string)
{
	uint32_t bits = state >> (layout->kind_shift & 31);

	string->width = bits & 7;
	string->size = (uint32_t)length * (uint64_t)string->width;
	string->data = address +
		       (bits & 16 ? layout->at.string.ascii_data : layout->at.string.compact_data);
	return bits & 8 && string->width && !(string->width & (string->width - 1));
}

WALK_INLINE uint64_t python_code_identity(const struct python_code *code)
{
	uint64_t hash = walk_mix(walk_mix(walk_mix(0, code->name), code->file), code->lines);

	return walk_mix(walk_mix(hash, code->size),
			(uint64_t)code->version << 32 | code->first_line);
}

/* `tail` is padded with zeroes. */
WALK_INLINE uint64_t python_file_hash(const uint64_t *tail, uint64_t size)
{
	uint64_t hash = size;

	for (int i = 0; i < PYTHON_FILE_TAIL / 8; i++)
		hash = walk_mix(hash, tail[i]);
	return hash;
}

/* False unless it is a code object. A program that embeds libpython may have a copy of the type. */
WALK_INLINE bool python_load_code(struct walk *walk, const struct python_layout *layout,
				  uint64_t address, struct python_code *code)
{
	const struct python_offsets *at = &layout->at;
	uint64_t type;

	if (!walk_load(walk, address, at->code.size))
		return false;
	*code = (struct python_code){
		.name = walk_field_u64(walk, at->code.name),
		.file = walk_field_u64(walk, at->code.file),
		.lines = walk_field_u64(walk, at->code.lines),
		.size = walk_field_u64(walk, at->object.size),
		.first_line = walk_field_u32(walk, at->code.first_line),
		.version = at->code.version ? walk_field_u32(walk, at->code.version) : 0,
	};
	type = walk_field_u64(walk, at->object.type);
	return type == layout->code_type ||
	       walk_u64(walk, type + at->type.dealloc) == layout->code_dealloc;
}

/* Loads a thread state, and tells whether it is the sampled thread's. */
WALK_INLINE bool python_load_thread(struct walk *walk, const struct python_layout *layout,
				    uint64_t thread)
{
	/* Its id is pthread_self(): the thread pointer, or on arm64 a little less. */
	return walk_load(walk, thread, layout->at.thread.id + 8) &&
	       walk->thread.pointer - walk_field_u64(walk, layout->at.thread.id) < 4096;
}

/* What the loaded thread state runs, as a frame or a _PyCFrame, or 0. */
WALK_INLINE uint64_t python_thread_top(struct walk *walk, const struct python_layout *layout,
				       uint64_t thread)
{
	uint64_t top = walk_field_u64(walk, layout->at.thread.frame);

	/* A state that runs nothing points at a _PyCFrame within itself. */
	return layout->at.cframe.previous && top - thread < PYTHON_THREAD_SIZE ? 0 : top;
}

WALK_INLINE void python_enter_cframe(struct walk *walk, const struct python_layout *layout,
				     uint64_t cframe, uint64_t outer_cframe)
{
	struct python_walk *state = WALK_STATE(walk, struct python_walk);

	state->cframe = cframe;
	walk_load(walk, outer_cframe, layout->at.cframe.previous + 8);
	state->outer_frame = walk_field_u64(walk, layout->at.cframe.frame);
	state->outer_cframe = outer_cframe;
}

/* Whether the thread still has the state that it had at its last sample, and no other. */
WALK_INLINE bool python_hint_holds(struct walk *walk, const struct python_layout *layout,
				   uint64_t interpreter)
{
	const struct python_offsets *at = &layout->at;
	uint64_t prev;

	if (!walk->hint || walk_u64(walk, interpreter + at->interpreter.next) ||
	    !python_load_thread(walk, layout, walk->hint))
		return false;
	prev = walk_field_u64(walk, at->thread.prev);
	return walk->hint == walk_u64(walk, prev ? prev + at->thread.next
						 : interpreter + at->interpreter.threads);
}

WALK_INLINE enum walker_end python_walk_start(struct walk *walk)
{
	const struct python_layout *layout = WALK_LAYOUT(walk, struct python_layout);
	struct python_walk *state = WALK_STATE(walk, struct python_walk);
	uint64_t interpreter = walk_u64(walk, layout->runtime + layout->at.runtime.interpreters);

	if (!interpreter)
		return WALKER_NO_THREAD;
	state->at_entry = true;
	if (python_hint_holds(walk, layout, interpreter)) {
		state->known = true;
		state->inner = python_thread_top(walk, layout, walk->hint);
	}
	if (!state->inner) {
		state->interpreter = interpreter;
		state->thread = walk_u64(walk, interpreter + layout->at.interpreter.threads);
	}
	return WALKER_CONTINUE;
}

/*
 * Up to 3.12 a subinterpreter's state has the id of its creator, whoever runs it. Only a _PyCFrame
 * tells on whose stack it runs, so before 3.11 its frames are never taken to be nested.
 */
WALK_INLINE bool python_is_nested(const struct python_layout *layout, uint64_t inner,
				  uint64_t outer)
{
	if (layout->at.cframe.previous)
		return outer - inner <= PYTHON_NESTING_MAX;
	return layout->minor >= 13;
}

/*
 * Looks at one thread state. A thread has one in each interpreter that it has entered, and the
 * newest interpreter comes first. A state without frames may belong to a thread yet to start.
 */
WALK_INLINE enum walker_end python_search(struct walk *walk, const struct python_layout *layout)
{
	struct python_walk *state = WALK_STATE(walk, struct python_walk);
	const struct python_offsets *at = &layout->at;
	uint64_t thread = state->thread, top = 0;

	if (!thread) {
		state->interpreter = walk_u64(walk, state->interpreter + at->interpreter.next);
		if (!state->interpreter)
			return WALKER_CONTINUE;
		state->thread = walk_u64(walk, state->interpreter + at->interpreter.threads);
		/* That was a subinterpreter, which this thread may run under another's id. */
		if (layout->minor < 13)
			walk->record.flags |= WALKER_RECORD_MAY_LACK_CALLS;
		return WALKER_CONTINUE;
	}
	if (python_load_thread(walk, layout, thread)) {
		state->known = true;
		top = python_thread_top(walk, layout, thread);
	}
	/* Its thread has ended and freed it since the last step. */
	if (walk_field_u64(walk, at->thread.interpreter) != state->interpreter)
		return WALKER_BROKEN;
	state->thread = top ? 0 : walk_field_u64(walk, at->thread.next);
	if (!top)
		return WALKER_CONTINUE;
	if (state->outer)
		return WALKER_BROKEN;
	walk->hint = thread;
	if (state->inner && python_is_nested(layout, state->inner, top))
		state->outer = top;
	else
		state->inner = top;
	return WALKER_CONTINUE;
}

/* Goes on to the frames of the next thread state. */
WALK_INLINE enum walker_end python_next_chain(struct walk *walk, const struct python_layout *layout)
{
	struct python_walk *state = WALK_STATE(walk, struct python_walk);
	uint64_t top = state->inner;

	if (!state->at_entry)
		return WALKER_BROKEN;
	if (!top)
		return state->known ? WALKER_COMPLETE : WALKER_NO_THREAD;
	state->inner = state->outer;
	state->outer = 0;
	state->frame = top;
	if (layout->at.cframe.previous) {
		walk_load(walk, top, layout->at.cframe.previous + 8);
		state->frame = walk_field_u64(walk, layout->at.cframe.frame);
		python_enter_cframe(walk, layout, top,
				    walk_field_u64(walk, layout->at.cframe.previous));
		state->at_entry = !state->frame && !state->outer_frame && state->outer_cframe;
	}
	return WALKER_CONTINUE;
}

/* Loads the header of a str, and if it can the first characters too. */
WALK_INLINE bool python_load_string(struct walk *walk, const struct python_layout *layout,
				    uint64_t address, struct python_string *string, bool *has_start)
{
	const struct python_offsets *at = &layout->at;

	*has_start = walk_load(walk, address, at->string.ascii_data + PYTHON_SHORT_NAME);
	if (!*has_start)
		walk_load(walk, address, at->string.ascii_data);
	return python_string_locate(layout, address, walk_field_u64(walk, at->string.length),
				    walk_field_u32(walk, at->string.state), string);
}

WALK_INLINE void python_copy_name(struct walk *walk, const struct python_layout *layout,
				  uint64_t address)
{
	uint64_t start = layout->at.string.ascii_data;
	struct python_string name;
	bool has_start;

	if (!python_load_string(walk, layout, address, &name, &has_start))
		return;
	if (has_start && name.data == address + start && name.size <= PYTHON_SHORT_NAME) {
		__builtin_memcpy(walk_aligned(walk->text),
				 walk_aligned(walk->buffer + (start & 0x78)), PYTHON_SHORT_NAME);
		walk->frame.text_size = name.size;
		return;
	}
	if (name.size > WALKER_MAX_TEXT) {
		name.size = WALKER_MAX_TEXT;
		walk->frame.flags |= PYTHON_NAME_CUT;
	}
	walk->frame.flags |= name.width / 2 * PYTHON_NAME_UCS2;
	walk_add_text(walk, name.data, name.size);
}

/* Without a version, code from another file can agree in all else, even in the name's address. */
WALK_INLINE uint64_t python_hash_file(struct walk *walk, const struct python_layout *layout,
				      uint64_t address)
{
	struct python_walk *state = WALK_STATE(walk, struct python_walk);
	struct python_string file;
	bool has_start;
	uint64_t size;

	if (address == state->file)
		return state->file_hash;
	state->file = address;
	state->file_hash = 0;
	if (!python_load_string(walk, layout, address, &file, &has_start))
		return 0;
	size = file.size;
	WALK_OPAQUE(size);
	if (size > PYTHON_FILE_TAIL)
		size = PYTHON_FILE_TAIL;
	__builtin_memset(state->tail, 0, sizeof(state->tail));
	walk_read(walk, state->tail, size, file.data + file.size - size);
	state->file_hash = python_file_hash(state->tail, file.size);
	return state->file_hash;
}

/*
 * Of the loaded frame. From 3.11 on it is an address, until python_add_code() takes off the base.
 */
WALK_INLINE uint64_t python_instruction(struct walk *walk, const struct python_layout *layout)
{
	int64_t index = (int32_t)walk_field_u32(walk, layout->at.frame.instruction);

	if (layout->minor >= 11)
		return walk_field_u64(walk, layout->at.frame.instruction);
	return layout->minor == 10 ? index * 2 : index;
}

/* Emits walk->frame for the loaded frame, which is one of Python code. */
WALK_INLINE enum walker_end python_add_code(struct walk *walk, const struct python_layout *layout)
{
	const struct python_offsets *at = &layout->at;
	struct walker_frame *frame = &walk->frame;
	uint64_t copy =
		at->frame.bytecode_index ? walk_field_u32(walk, at->frame.bytecode_index) : 0;
	struct python_code code;

	/* From 3.14 on, a reference has tags in its low bits. */
	frame->code = walk_field_u64(walk, at->frame.code) & ~7ul;
	frame->position = python_instruction(walk, layout);
	if (!python_load_code(walk, layout, frame->code, &code))
		return WALKER_BROKEN;
	/* Up to 3.10, a generator can be the current frame before it is linked to its caller. */
	if (at->code.flags && walk_field_u32(walk, at->code.flags) & PYTHON_RESUMABLE)
		WALK_STATE(walk, struct python_walk)->at_entry = false;
	/* The interpreter puts a frame of its own beneath that of an __init__. */
	if (code.name == code.file && !code.first_line) {
		*frame = (struct walker_frame){};
		return WALKER_CONTINUE;
	}
	/* A free thread may run its own copy of the bytecode. The array starts with its size. */
	if (copy)
		frame->position -=
			walk_u64(walk, walk_field_u64(walk, at->code.bytecodes) + 8 + 8 * copy);
	else if (layout->minor >= 11)
		frame->position -= frame->code + at->code.size;
	frame->identity = python_code_identity(&code);
	if (!code.version)
		frame->detail = python_hash_file(walk, layout, code.file);
	python_copy_name(walk, layout, code.name);
	return walk_emit(walk);
}

WALK_INLINE enum walker_end python_take_frame(struct walk *walk, const struct python_layout *layout)
{
	struct python_walk *state = WALK_STATE(walk, struct python_walk);
	const struct python_offsets *at = &layout->at;
	uint64_t address = state->frame;
	enum walker_end end;
	bool on_c_stack;

	/* From 3.11 on, most frames lie side by side on a stack of their own. */
	if (layout->minor >= 11 ? !walk_load_near(walk, PYTHON_FRAMES, address, at->frame.size)
				: !walk_load(walk, address, at->frame.size))
		return WALKER_BROKEN;
	state->frame = walk_field_u64(walk, at->frame.previous);
	on_c_stack =
		layout->entry_owner && walk_field_u8(walk, at->frame.owner) >= layout->entry_owner;

	/*
	 * The links of the _PyCFrames tell an entry better than the frame's own flag. That stays
	 * set in a generator through which an exception is thrown, with no loop running it.
	 */
	if (at->cframe.previous)
		state->at_entry = state->frame == state->outer_frame;
	else
		state->at_entry = on_c_stack || !layout->entry_owner;

	if (on_c_stack) {
		/*
		 * From 3.15 on, each chain ends in such a frame that is part of the thread state.
		 */
		if (layout->minor >= 15 && !state->frame)
			return WALKER_CONTINUE;
		/* A starting loop may publish frames with stale links. Those are taken back. */
		if (!state->at_entry || address <= state->last_entry) {
			walk->record.size = state->checked_size;
			walk->record.count = state->checked_count;
			return WALKER_BROKEN;
		}
		state->last_entry = address;
		state->checked_size = walk->record.size + sizeof(walk->frame);
		state->checked_count = walk->record.count + 1;
		walk->frame.flags = WALKER_FRAME_MARKER | WALKER_FRAME_ENTRY;
		walk->frame.native_sp = address;
		end = walk_emit(walk);
	} else if (walk_is_full(walk)) {
		return WALKER_CUT;
	} else {
		if (state->at_entry) {
			walk->frame.flags = WALKER_FRAME_ENTRY;
			walk->frame.native_sp = state->cframe;
		}
		end = python_add_code(walk, layout);
	}
	if (at->cframe.previous && state->at_entry && state->frame)
		python_enter_cframe(walk, layout, state->outer_cframe,
				    walk_u64(walk, state->outer_cframe + at->cframe.previous));
	return end;
}

WALK_INLINE enum walker_end python_walk_step(struct walk *walk)
{
	const struct python_layout *layout = WALK_LAYOUT(walk, struct python_layout);
	struct python_walk *state = WALK_STATE(walk, struct python_walk);

	if (state->frame)
		return python_take_frame(walk, layout);
	if (state->interpreter)
		return python_search(walk, layout);
	return python_next_chain(walk, layout);
}
