/*
 * Walks Perl's context stacks. Closures and the code of eval are freed at any time, and a sub can
 * be renamed, so a frame carries its names and its line.
 */
#pragma once

#include "symbols/runtime/walker/memo.h"
#include "symbols/runtime/walker/names.h"

/* Offsets and sizes, unless noted. scripts/layouts/perl.py says what each is. */
struct perl_offsets {
	uint8_t version; /* the 36 of 5.36 */
	bool has_threads;
	uint16_t interpreter_size, interpreter_stack, interpreter_op, interpreter_cop;
	uint16_t interpreter_info, interpreter_env;
	uint16_t info_size, info_stack, info_contexts, info_previous, info_top, info_top_sub;
	uint16_t context_size, context_cop, context_return, context_outer_sub, context_cv;
	uint16_t sv_size, sv_flags, sv_value;
	uint16_t cv_size, cv_stash, cv_start, cv_name, cv_flags;
	uint16_t gv_size, gv_name, gv_stash;
	uint16_t hv_max, hv_aux; /* the latter is 0 where that part follows the buckets */
	uint16_t aux_size, aux_name, aux_name_count, hek_text;
	uint16_t op_next, op_type, cop_size, cop_line, cop_file;
	/* Constants */
	uint8_t type_block, type_sub, type_format, type_eval, type_cv;
	uint8_t sub_is_repeated, sub_is_fake, eval_is_string, eval_is_block;
	uint32_t cv_is_named, cv_is_lexical, hv_has_aux;
};

enum perl_op {
	PERL_LEAVESUB,
	PERL_RETURN,
	PERL_NEXTSTATE,
	PERL_DBSTATE,
	PERL_OPS
};

struct perl_layout {
	struct perl_offsets at;
	uint16_t op_types[PERL_OPS];
	uint16_t interpreter_extent; /* its whole size */
	uint64_t op, cop, info;	     /* without threads, these are global variables */
};

/* A frame's position is its line. Code that is not a sub has one of these, and no name. */
enum perl_frame_flags {
	PERL_FRAME_MAIN = WALKER_FRAME_PRIVATE,
	PERL_FRAME_FILE = WALKER_FRAME_PRIVATE << 1,
	PERL_FRAME_EVAL = WALKER_FRAME_PRIVATE << 2,
	PERL_FRAME_SORT = WALKER_FRAME_PRIVATE << 3,
};

#define PERL_CONTEXT_TYPE_MASK 0xf
#define PERL_CONTEXT_SORT 0
#define PERL_OP_TYPE_MASK 0x1ff
#define PERL_SV_TYPE_MASK 0xff
#define PERL_FILE_GLOB_PREFIX 2 /* "_<" */
#define PERL_CV_OWNS_GLOB 0x400 /* CVf_CVGV_RC: it is anonymous, or has been renamed */
#define PERL_CV_WORDS 12	/* of its body, up to its flags */

/* How far a thread's variables and pthread keys may lie above and below its pointer. */
#define PERL_SEARCH_ABOVE 1536
#define PERL_SEARCH_BELOW 2560

enum perl_window {
	PERL_CONTEXTS = 1,
	PERL_HEADS,
	PERL_SUB_BODIES,
};

/* What is needed of a context, and of the code that it runs. */
struct perl_call {
	uint64_t caller; /* the statement */
	uint64_t return_op;
	uint64_t stash, name;
	uint64_t identity; /* 0 if the sub's names could change without it */
	uint16_t flags;
	bool has_glob; /* which is in `name`, and has the true stash and name */
	bool is_lexical;
	bool is_repeated; /* native code, such as sort, keeps the context for many calls */
};

struct perl_walk {
	uint64_t op;  /* the one that runs, until the first frame is out */
	uint64_t cop; /* the statement that the next frame is in */
	uint64_t info, outer_info, contexts;
	uint64_t seed;	   /* of memo keys */
	int32_t index;	   /* of the next context */
	uint32_t searched; /* bytes around the thread pointer */
	bool has_contexts, is_leaving, trusts_links;
	bool loop_has_ended; /* and no frame is out yet */
	struct walk_names names;
	struct perl_call call; /* of this step, as the BPF stack has no room for it */
};

WALK_INLINE const struct perl_offsets *perl_offsets(struct walk *walk)
{
	return &WALK_LAYOUT(walk, struct perl_layout)->at;
}

WALK_INLINE bool perl_op_is(struct walk *walk, uint64_t op, enum perl_op one, enum perl_op other)
{
	const struct perl_layout *layout = WALK_LAYOUT(walk, struct perl_layout);
	uint16_t type = walk_u32(walk, op + layout->at.op_type) & PERL_OP_TYPE_MASK;

	return type == layout->op_types[one] || type == layout->op_types[other];
}

/* Goes on with a stack of contexts. Perl starts one for each callback, such as an overload. */
WALK_INLINE enum walker_end perl_enter_stack(struct walk *walk, uint64_t info)
{
	const struct perl_offsets *at = perl_offsets(walk);
	struct perl_walk *state = WALK_STATE(walk, struct perl_walk);

	if (!walk_load(walk, info, at->info_size))
		return WALKER_BROKEN;
	state->info = info;
	state->outer_info = walk_field_u64(walk, at->info_previous);
	state->contexts = walk_field_u64(walk, at->info_contexts);
	state->has_contexts = (int32_t)walk_field_u32(walk, at->info_top) >= 0;
	/* A context is counted before it is filled, but becomes the top sub only after that. */
	state->index = walk_field_u32(walk, state->is_leaving ? at->info_top : at->info_top_sub);
	return WALKER_CONTINUE;
}

WALK_INLINE enum walker_end perl_begin(struct walk *walk, uint64_t op, uint64_t cop, uint64_t info)
{
	struct perl_walk *state = WALK_STATE(walk, struct perl_walk);

	state->op = op;
	state->cop = cop;
	state->loop_has_ended = !op;
	state->is_leaving = op && perl_op_is(walk, op, PERL_LEAVESUB, PERL_RETURN);
	return info ? perl_enter_stack(walk, info) : WALKER_COMPLETE;
}

/* Saves a read that would fault, which is slow. */
WALK_INLINE bool perl_may_be_pointer(uint64_t word)
{
	return word >= 0x10000 && !(word & 0xffff000000000007);
}

/*
 * Each thread has an interpreter of its own, in a thread-local variable or under a pthread key.
 * Where those are depends on the C library, so try each word around the thread pointer. An
 * interpreter is known by its argument stack, which starts with its own `undef`.
 */
WALK_INLINE enum walker_end perl_find_interpreter(struct walk *walk)
{
	const struct perl_layout *layout = WALK_LAYOUT(walk, struct perl_layout);
	const struct perl_offsets *at = &layout->at;
	struct perl_walk *state = WALK_STATE(walk, struct perl_walk);
	uint64_t slot = walk->hint;

	walk->hint = 0;
	if (slot - (walk->thread.pointer - PERL_SEARCH_BELOW) >=
	    PERL_SEARCH_BELOW + PERL_SEARCH_ABOVE) {
		if (state->searched >= PERL_SEARCH_ABOVE + PERL_SEARCH_BELOW)
			return WALKER_NO_THREAD;
		slot = walk->thread.pointer + state->searched;
		state->searched += sizeof(uint64_t);
		if (state->searched > PERL_SEARCH_ABOVE)
			slot = walk->thread.pointer + PERL_SEARCH_ABOVE - state->searched;
	}

	uint64_t perl = walk_u64(walk, slot);

	if (!perl_may_be_pointer(perl) || !walk_load(walk, perl, at->interpreter_size))
		return WALKER_CONTINUE;

	uint64_t stack = walk_field_u64(walk, at->interpreter_stack);

	if (!perl_may_be_pointer(stack) ||
	    walk_u64(walk, stack) - perl >= layout->interpreter_extent)
		return WALKER_CONTINUE;

	uint64_t info = walk_field_u64(walk, at->interpreter_info);

	/* The head of a list looks the same so far, but has no array with that stack. */
	if (state->searched &&
	    (!perl_may_be_pointer(info) ||
	     walk_u64(walk, walk_u64(walk, info + at->info_stack) + at->sv_value) != stack))
		return WALKER_CONTINUE;
	walk->hint = slot;
	/*
	 * One that runs no code has its own jump buffer. Threads borrow such ones, to share data.
	 */
	if (walk_u64(walk, perl + at->interpreter_env) - perl < layout->interpreter_extent)
		return WALKER_NO_THREAD;
	return perl_begin(walk, walk_field_u64(walk, at->interpreter_op),
			  walk_field_u64(walk, at->interpreter_cop), info);
}

/* `file` is a statement's. */
WALK_INLINE void perl_add_file(struct walk *walk, uint64_t file)
{
	const struct perl_offsets *at = perl_offsets(walk);
	struct walk_names *names = &WALK_STATE(walk, struct perl_walk)->names;

	if (walk_keep_name(walk, names, WALK_FILE, file))
		return;
	if (file && !at->has_threads)
		file = walk_u64(walk, walk_u64(walk, file) + at->gv_name) + at->hek_text +
		       PERL_FILE_GLOB_PREFIX;
	if (!walk_add_name(walk, names, WALK_FILE, file))
		walk_add_name(walk, names, WALK_FILE, 0);
}

/* The text of a package's name, or 0 if it has none. */
WALK_INLINE uint64_t perl_package_name(struct walk *walk, uint64_t stash)
{
	const struct perl_offsets *at = perl_offsets(walk);

	if (!stash || !walk_load(walk, stash, at->sv_size) ||
	    !(walk_field_u32(walk, at->sv_flags) & at->hv_has_aux))
		return 0;

	uint64_t body = walk_field_u64(walk, 0), aux = body + at->hv_aux;

	if (!at->hv_aux)
		aux = walk_field_u64(walk, at->sv_value) +
		      (walk_u64(walk, body + at->hv_max) + 1) * sizeof(uint64_t);
	if (!walk_load(walk, aux, at->aux_size))
		return 0;

	uint64_t name = walk_field_u64(walk, at->aux_name);

	if (name && walk_field_u32(walk, at->aux_name_count))
		name = walk_u64(walk, name);
	return name ? name + at->hek_text : 0;
}

/* A frame whose names cannot be read gets no text, and is shown as unknown. */
WALK_INLINE void perl_add_names(struct walk *walk, uint64_t stash, uint64_t name)
{
	struct walk_names *names = &WALK_STATE(walk, struct perl_walk)->names;

	if (!(walk_keep_name(walk, names, WALK_SCOPE, stash) ||
	      walk_add_name(walk, names, WALK_SCOPE, perl_package_name(walk, stash))) ||
	    !walk_add_name(walk, names, WALK_FUNCTION,
			   name ? name + perl_offsets(walk)->hek_text : 0))
		walk->frame.text_size = 0;
}

/* From the call to the sub's first statement, the current statement is still the caller's. */
WALK_INLINE void perl_check_arrival(struct walk *walk, const struct perl_call *call, uint64_t start)
{
	const struct perl_offsets *at = perl_offsets(walk);
	struct perl_walk *state = WALK_STATE(walk, struct perl_walk);

	if (!state->op || state->cop != call->caller ||
	    (state->op != start && call->return_op &&
	     walk_u64(walk, state->op + at->op_next) != call->return_op))
		return;
	state->cop = perl_op_is(walk, start, PERL_NEXTSTATE, PERL_DBSTATE) ? start : 0;
}

/*
 * The sub's body is loaded. It has the addresses of its code and name, and a sequence number that
 * Perl advances for each sub that it compiles. Only closures share that number.
 */
WALK_INLINE uint64_t perl_identify_sub(struct walk *walk)
{
	uint64_t hash = WALK_STATE(walk, struct perl_walk)->seed;

	for (size_t i = 0; i < PERL_CV_WORDS; i++)
		hash = walk_mix(hash, walk_field_u64(walk, i * sizeof(uint64_t)));
	return hash;
}

/* False if this is no sub. */
WALK_INLINE bool perl_read_sub(struct walk *walk, uint64_t cv, struct perl_call *call)
{
	const struct perl_offsets *at = perl_offsets(walk);

	if (!cv || !walk_load_near(walk, PERL_HEADS, cv, at->sv_size) ||
	    ((walk_field_u32(walk, at->sv_flags) & PERL_SV_TYPE_MASK) - at->type_cv) > 1 ||
	    !walk_load_near(walk, PERL_SUB_BODIES, walk_field_u64(walk, 0), at->cv_size))
		return false;

	uint32_t flags = walk_field_u32(walk, at->cv_flags);
	uint64_t start = walk_field_u64(walk, at->cv_start);

	call->name = walk_field_u64(walk, at->cv_name);
	call->stash = walk_field_u64(walk, at->cv_stash);
	call->has_glob = !(flags & at->cv_is_named);
	call->is_lexical = flags & at->cv_is_lexical;
	if (!(flags & PERL_CV_OWNS_GLOB))
		call->identity = perl_identify_sub(walk);
	perl_check_arrival(walk, call, start);
	return true;
}

/* Reads the next context. It makes a frame if it then has flags or a name. */
WALK_INLINE enum walker_end perl_read_context(struct walk *walk, struct perl_call *call)
{
	const struct perl_offsets *at = perl_offsets(walk);
	struct perl_walk *state = WALK_STATE(walk, struct perl_walk);
	int32_t index = state->index--;
	bool is_top = !state->trusts_links;

	if (!walk_load_near(walk, PERL_CONTEXTS,
			    state->contexts + (uint64_t)index * at->context_size, at->context_size))
		return WALKER_BROKEN;

	uint8_t flags = walk_field_u8(walk, 0), type = flags & PERL_CONTEXT_TYPE_MASK;
	int32_t outer = walk_field_u32(walk, at->context_outer_sub);

	if (type != at->type_sub && type != at->type_format && type != at->type_eval)
		return WALKER_CONTINUE;
	/* The top context's link may be left from an earlier call, and would skip frames. */
	if (!is_top && outer < index)
		state->index = outer;
	state->trusts_links = true;
	call->caller = walk_field_u64(walk, at->context_cop);
	call->return_op = walk_field_u64(walk, at->context_return);
	if (type == at->type_eval) {
		if (!(flags & at->eval_is_block))
			call->flags =
				flags & at->eval_is_string ? PERL_FRAME_EVAL : PERL_FRAME_FILE;
		if (call->flags && state->cop == call->caller)
			state->cop = 0;
		if (call->flags && !call->return_op)
			call->flags |= WALKER_FRAME_ENTRY;
	} else if (type == at->type_sub && (flags & at->sub_is_fake)) {
		return WALKER_CONTINUE;
	} else if (perl_read_sub(walk, walk_field_u64(walk, at->context_cv), call)) {
		/* What native code has called has no op to return to. */
		call->flags = call->return_op ? 0 : WALKER_FRAME_ENTRY;
		call->is_repeated = flags & at->sub_is_repeated;
		return call->name ? WALKER_CONTINUE : WALKER_BROKEN;
	} else if (!is_top) {
		return WALKER_BROKEN;
	} else if (state->is_leaving) {
		state->cop = call->caller;
	}
	return WALKER_CONTINUE;
}

/* The first context of a stack tells whether the main program or a block of sort runs on it. */
WALK_INLINE void perl_read_bottom(struct walk *walk, struct perl_call *call)
{
	const struct perl_offsets *at = perl_offsets(walk);
	struct perl_walk *state = WALK_STATE(walk, struct perl_walk);

	if (!state->has_contexts || !walk_load(walk, state->contexts, at->context_size))
		return;

	uint8_t type = walk_field_u8(walk, 0) & PERL_CONTEXT_TYPE_MASK;

	call->caller = walk_field_u64(walk, at->context_cop);
	call->is_repeated = state->outer_info && type == PERL_CONTEXT_SORT;
	if (call->is_repeated)
		call->flags = WALKER_FRAME_ENTRY | PERL_FRAME_SORT;
	else if (!state->outer_info && type == at->type_block)
		call->flags = WALKER_FRAME_ENTRY | PERL_FRAME_MAIN;
}

/* Gives the frame its line and text. False if the sub has no name. */
WALK_INLINE bool perl_describe(struct walk *walk, struct perl_call *call, uint64_t cop)
{
	const struct perl_offsets *at = perl_offsets(walk);
	uint64_t file = 0, key = 0;

	if (cop && walk_load(walk, cop, at->cop_size)) {
		walk->frame.position = walk_field_u32(walk, at->cop_line);
		file = walk_field_u64(walk, at->cop_file);
	}
	/* The innermost statement may for a moment be that of other code, which can be freed. */
	if (call->identity && walk->depth)
		key = walk_mix(walk_mix(walk_mix(call->identity, cop), file), walk->frame.position);
	if (walk_recall_text(walk, key)) {
		WALK_STATE(walk, struct perl_walk)->names = (struct walk_names){};
		return true;
	}
	if (call->has_glob) {
		walk_load(walk, walk_u64(walk, call->name), at->gv_size);
		call->name = walk_field_u64(walk, at->gv_name);
		call->stash = walk_field_u64(walk, at->gv_stash);
		if (!call->name)
			return false;
	}
	perl_add_file(walk, file);
	perl_add_names(walk, call->is_lexical ? 0 : call->stash, call->name);
	walk_remember_text(walk, key);
	return true;
}

WALK_INLINE enum walker_end perl_walk_start(struct walk *walk)
{
	const struct perl_layout *layout = WALK_LAYOUT(walk, struct perl_layout);

	WALK_STATE(walk, struct perl_walk)->seed = walk_memo_seed(walk);
	if (layout->at.has_threads)
		return WALKER_CONTINUE;
	if (walk->thread.tid != walk->thread.pid)
		return WALKER_NO_THREAD;
	return perl_begin(walk, walk_u64(walk, layout->op), walk_u64(walk, layout->cop),
			  walk_u64(walk, layout->info));
}

WALK_INLINE enum walker_end perl_walk_step(struct walk *walk)
{
	struct perl_walk *state = WALK_STATE(walk, struct perl_walk);
	enum walker_end end = WALKER_CONTINUE;
	struct perl_call *call = &state->call;

	if (!state->info)
		return perl_find_interpreter(walk);
	if (walk_is_full(walk))
		return WALKER_CUT;
	*call = (struct perl_call){};
	if (state->index >= 0) {
		end = perl_read_context(walk, call);
	} else {
		perl_read_bottom(walk, call);
		state->is_leaving = false;
		end = state->outer_info ? perl_enter_stack(walk, state->outer_info)
					: WALKER_COMPLETE;
	}
	if (end == WALKER_BROKEN || !(call->flags || call->name))
		return end;

	uint64_t cop = state->cop;
	bool is_between_calls = call->is_repeated && state->loop_has_ended;

	state->cop = call->caller;
	state->op = 0;
	state->loop_has_ended = false;
	if (is_between_calls)
		return end;
	walk->frame.flags = call->flags;
	if (!perl_describe(walk, call, cop))
		return WALKER_BROKEN;
	return walk_emit(walk) == WALKER_CUT ? WALKER_CUT : end;
}
