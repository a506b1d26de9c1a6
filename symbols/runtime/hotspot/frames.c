/*
 * Each step checks the return address that it finds against the code there, so a wrong step ends
 * the stack rather than giving it a wrong caller.
 */
#include "symbols/runtime/hotspot/frames.h"

#include "symbols/runtime/hotspot/code_maps.h"
#include "symbols/runtime/hotspot/frame_arch.h"
#include "symbols/runtime/hotspot/method.h"
#include "symbols/runtime/hotspot/scopes.h"

/* The first JDK with virtual threads. */
#define CONTINUATIONS_SINCE 19

/* On x86-64, the barrier at a method's entry pushes this between its return address and the FP. */
#define ENTRY_BARRIER_COOKIE UINT64_MAX

/* What a frame may have been called by. */
enum callee {
	CALLEE_ANY,	/* native code or a stub */
	CALLEE_JAVA,	/* the interpreter, a call that has a scope, or a stub that enters Java */
	CALLEE_GUESSED, /* only a call without a scope, from compiled code */
	CALLEE_BARRIER, /* such a call, or one from the wrapper of a native method */
};

struct caller {
	uint64_t pc, sp, fp;
};

static const struct hotspot_jvm *jvm_of(const struct vm_walk *walk)
{
	return walk->process->state;
}

static bool is_generated(const struct hotspot_jvm *jvm, uint64_t pc)
{
	return pc >= jvm->code_start && pc < jvm->code_end;
}

static bool is_interpreted(const struct hotspot_jvm *jvm, uint64_t pc)
{
	return pc >= jvm->interpreter_start && pc < jvm->interpreter_end;
}

static bool is_deopt_handler(const struct hotspot_blob *blob, uint64_t pc)
{
	return pc == blob->deopt_handler || pc == blob->deopt_mh_handler;
}

static enum unwind_end read_place(struct vm_walk *walk, struct frame_place place, uint64_t *value)
{
	bool known = place.base == ARCH_FP || (place.base == ARCH_SP && !walk->sp_in_doubt);

	if (!known && !walk->all_registers)
		return UNWIND_NO_CFI;
	*value = walk->registers[place.base] + place.offset;
	return !place.loaded || vm_stack_read(walk, *value, value) ? UNWIND_GO_ON
								   : vm_out_of_stack(walk);
}

static enum unwind_end check_return(struct vm_walk *walk, uint64_t pc, enum callee callee)
{
	const struct hotspot_jvm *jvm = jvm_of(walk);
	const struct hotspot_blob *blob;
	bool guessed = callee == CALLEE_GUESSED || callee == CALLEE_BARRIER, fits;

	if (!is_generated(jvm, pc))
		return callee == CALLEE_ANY && pc ? UNWIND_GO_ON : UNWIND_NO_CFI;
	if (is_interpreted(jvm, pc) || pc == jvm->call_stub_return)
		return guessed ? UNWIND_NO_CFI : UNWIND_GO_ON;
	blob = hotspot_blob_at(walk, pc - 1);
	if (!blob)
		return UNWIND_SCRIPT_UNREAD;
	if (blob->kind == HOTSPOT_BLOB_STUB) {
		/* This stub thaws the next frames of a virtual thread, which are on the heap. */
		if (callee == CALLEE_JAVA && g_str_has_prefix(blob->name, "StubRoutines"))
			return jvm->version >= CONTINUATIONS_SINCE ? UNWIND_ON_HEAP : UNWIND_NO_CFI;
		fits = !guessed;
	} else if (blob->kind == HOTSPOT_BLOB_NATIVE_WRAPPER) {
		fits = callee != CALLEE_GUESSED && frame_map_follows_call(blob->map, pc);
	} else if (hotspot_has_scope(blob, pc) || is_deopt_handler(blob, pc)) {
		/* -XX:+DebugNonSafepoints gives scopes to other calls too. */
		fits = !guessed || jvm->has_all_scopes;
	} else {
		fits = callee != CALLEE_JAVA && frame_map_follows_call(blob->map, pc);
	}
	return fits ? UNWIND_GO_ON : UNWIND_NO_CFI;
}

static enum unwind_end find_caller(struct vm_walk *walk, const struct frame_rule *rule,
				   enum callee callee, struct caller *caller)
{
	enum unwind_end end;

	if (rule->state == FRAME_UNKNOWN || walk->names_only)
		return UNWIND_NO_CFI;
	end = read_place(walk, rule->pc, &caller->pc);
	if (end == UNWIND_GO_ON)
		end = read_place(walk, rule->sp, &caller->sp);
	if (end == UNWIND_GO_ON)
		end = read_place(walk, rule->fp, &caller->fp);
	if (end != UNWIND_GO_ON)
		return end;
	if (walk->after_call && caller->sp <= walk->registers[ARCH_SP])
		return UNWIND_NO_CFI;
	caller->pc = arch_strip_signature(caller->pc);
	return check_return(walk, caller->pc, callee);
}

static void move_to(struct vm_walk *walk, const struct caller *caller)
{
	walk->registers[ARCH_PC] = caller->pc;
	walk->registers[ARCH_SP] = caller->sp;
	walk->registers[ARCH_FP] = caller->fp;
}

static enum unwind_end step_by_rule(struct vm_walk *walk, const struct frame_rule *rule,
				    enum callee callee)
{
	struct caller caller;
	enum unwind_end end;

	if (walk->names_only)
		return UNWIND_GO_ON;
	end = find_caller(walk, rule, callee, &caller);
	if (end == UNWIND_GO_ON)
		move_to(walk, &caller);
	return end;
}

static enum unwind_end end_unknown(struct vm_walk *walk, enum unwind_end end)
{
	vm_emit_unknown(walk);
	return end;
}

/* For code that is no Java method, once its caller has been looked for. */
static enum unwind_end leave_stub(struct vm_walk *walk, const char *name, enum unwind_end end,
				  const struct caller *caller)
{
	const struct hotspot_jvm *jvm = jvm_of(walk);
	bool steps = end == UNWIND_GO_ON && !walk->names_only;

	if (!steps || !walk->fold || !is_generated(jvm, caller->pc) ||
	    caller->pc == jvm->call_stub_return)
		vm_emit(walk, &(struct source_frame){ .name = name });
	if (steps)
		move_to(walk, caller);
	return end;
}

static enum unwind_end step_interpreted(struct vm_walk *walk)
{
	const struct hotspot_jvm *jvm = jvm_of(walk);
	uint64_t pc = walk->registers[ARCH_PC], fp = walk->registers[ARCH_FP];
	const struct frame_rule *rule = frame_map_rule(jvm->interpreter_map, pc - walk->after_call);
	uint64_t method, bcp = 0, live_bcp = 0;
	struct caller caller = {};

	if (rule->state == FRAME_LEFT || (walk->names_only && !walk->all_registers))
		return leave_stub(walk, "Interpreter",
				  find_caller(walk, rule, CALLEE_JAVA, &caller), &caller);
	if (rule->state == FRAME_ENTERING && walk->all_registers) {
		method = walk->registers[frame_arch.method_register];
	} else if (rule->state != FRAME_INTERPRETED || fp < walk->registers[ARCH_SP] || !fp) {
		return end_unknown(walk, UNWIND_NO_CFI);
	} else if (!vm_stack_read(walk, fp + INTERPRETED_METHOD, &method) ||
		   !vm_stack_read(walk, fp + frame_arch.interpreted_bcp, &bcp)) {
		return walk->after_call && !walk->names_only
			       ? vm_out_of_stack(walk)
			       : end_unknown(walk, vm_out_of_stack(walk));
	} else if (walk->all_registers) {
		live_bcp = walk->registers[frame_arch.bcp_register];
	}
	if (!hotspot_emit_interpreted(walk, method, bcp, live_bcp))
		vm_emit_unknown(walk);
	return step_by_rule(walk, rule, CALLEE_JAVA);
}

static enum unwind_end step_out_of_call(struct vm_walk *walk, const struct hotspot_blob *blob)
{
	struct frame_rule rule = frame_rule_whole(ARCH_SP, (int32_t)blob->frame_size);
	uint64_t pc = walk->registers[ARCH_PC];

	/* A deoptimized frame returns to a handler, and keeps the address that it had. */
	if (is_deopt_handler(blob, pc)) {
		enum unwind_end end =
			walk->registers[ARCH_SP]
				? read_place(walk, PLACE_AT(ARCH_SP, blob->original_pc_offset), &pc)
				: UNWIND_NO_CFI;

		if (end != UNWIND_GO_ON ||
		    !hotspot_emit_scope(walk, blob, arch_strip_signature(pc)))
			return end_unknown(walk, end == UNWIND_GO_ON ? UNWIND_NO_CFI : end);
		return step_by_rule(walk, &rule, CALLEE_JAVA);
	}
	if (blob->kind != HOTSPOT_BLOB_COMPILED || !hotspot_emit_scope(walk, blob, pc)) {
		if (!frame_map_follows_call(blob->map, pc))
			return end_unknown(walk, UNWIND_NO_CFI);
		hotspot_emit_between(walk, blob, pc);
	} else if (!walk->after_native && walk->scratch[0]) {
		return step_by_rule(walk, &rule, CALLEE_JAVA);
	}
	/* For other calls than those of Java methods, it may have pushed more. */
	if (frame_map_follows_call(blob->map, pc) &&
	    frame_map_rule(blob->map, pc - 1)->state != FRAME_UNKNOWN)
		rule = *frame_map_rule(blob->map, pc - 1);
	return step_by_rule(walk, &rule, CALLEE_JAVA);
}

static enum unwind_end step_interrupted(struct vm_walk *walk, const struct hotspot_blob *blob)
{
	uint64_t pc = walk->registers[ARCH_PC];
	struct frame_rule rule = *frame_map_rule(blob->map, pc);
	struct caller caller = {};
	enum unwind_end end;

	/* Past its own instructions, a method has the jumps that some of its calls go through. */
	if (blob->stubs && pc >= blob->stubs && walk->all_registers) {
		struct frame_rule none = frame_rule_none();

		if (find_caller(walk, &none, CALLEE_JAVA, &caller) == UNWIND_GO_ON &&
		    caller.pc > blob->entry.start && caller.pc <= blob->stubs)
			return leave_stub(walk, "call trampoline", UNWIND_GO_ON, &caller);
	}
	if (walk->names_only) {
		hotspot_emit_between(walk, blob, pc);
		return UNWIND_GO_ON;
	}
	end = find_caller(walk, &rule, CALLEE_JAVA, &caller);
	/*
	 * If the frame does not fit code that was read later, the sample may have run other code.
	 */
	if (end == UNWIND_NO_CFI && rule.state != FRAME_UNKNOWN && blob->entry.read_at > walk->time)
		return end_unknown(walk, end);
	hotspot_emit_between(walk, blob, pc);
	if (end == UNWIND_GO_ON)
		move_to(walk, &caller);
	return end;
}

/*
 * On the way out of the interpreter, the SP moves by amounts that depend on the method. The caller
 * needs only its FP, which stays, and the return address is in one of two places.
 */
static enum unwind_end find_interpreted_caller(struct vm_walk *walk, struct caller *caller)
{
	const struct frame_place places[] = { frame_rule_none().pc,
					      PLACE_IN(frame_arch.return_register, 0) };
	const struct hotspot_jvm *jvm = jvm_of(walk);

	caller->sp = walk->registers[ARCH_SP];
	caller->fp = walk->registers[ARCH_FP];
	for (size_t i = 0; i < G_N_ELEMENTS(places) && walk->all_registers; i++) {
		if (read_place(walk, places[i], &caller->pc) != UNWIND_GO_ON)
			continue;
		caller->pc = arch_strip_signature(caller->pc);
		if (is_interpreted(jvm, caller->pc) || caller->pc == jvm->call_stub_return)
			return UNWIND_GO_ON;
	}
	return UNWIND_NO_CFI;
}

static bool is_in_entry_barrier(const struct vm_walk *walk)
{
	uint64_t word;

	return thread_state_read(walk->state, walk->registers[ARCH_FP] + sizeof(word), &word) &&
	       word == ENTRY_BARRIER_COOKIE;
}

static enum unwind_end find_routine_caller(struct vm_walk *walk, const struct hotspot_blob *blob,
					   struct caller *caller)
{
	struct vm_key key = hotspot_stub_rule_key(blob, walk->registers[ARCH_PC], walk->after_call);
	const struct hotspot_stub_rule *found = (const void *)vm_lookup(walk, key);
	struct frame_rule record = frame_rule_whole(ARCH_FP, 16);
	enum callee callee = CALLEE_GUESSED;
	enum unwind_end end;

	if (!found)
		return UNWIND_SCRIPT_UNREAD;
	if (is_in_entry_barrier(walk) &&
	    (found->rule.state == FRAME_UNKNOWN || found->rule.pc.base == ARCH_FP)) {
		record.pc.offset += sizeof(uint64_t);
		record.sp.offset += sizeof(uint64_t);
		callee = CALLEE_BARRIER;
	} else if (found->rule.state != FRAME_UNKNOWN) {
		return find_caller(walk, &found->rule, CALLEE_ANY, caller);
	}
	/* Unrolled ciphers and hashes are too long to follow. */
	end = find_caller(walk, &record, callee, caller);
	return end == UNWIND_GO_ON ? end : UNWIND_NO_CFI;
}

static enum unwind_end find_stub_caller(struct vm_walk *walk, const struct hotspot_blob *blob,
					struct caller *caller)
{
	uint64_t pc = walk->registers[ARCH_PC] - walk->after_call;
	struct frame_rule rule = frame_rule_none();

	if (walk->names_only)
		return UNWIND_NO_CFI;
	switch (blob->stub_kind) {
	case HOTSPOT_STUB_ROUTINES:
		return find_routine_caller(walk, blob, caller);
	case HOTSPOT_STUB_LINKER:
		return find_interpreted_caller(walk, caller);
	case HOTSPOT_STUB_ADAPTER:
		if (pc < frame_map_first_exit(blob->map))
			return find_interpreted_caller(walk, caller);
		return find_caller(walk, frame_map_rule(blob->map, pc), CALLEE_JAVA, caller);
	case HOTSPOT_STUB_FRAMELESS:
		return walk->after_call ? UNWIND_NO_CFI
					: find_caller(walk, &rule, CALLEE_JAVA, caller);
	case HOTSPOT_STUB_JUMPED_TO:
		rule = frame_rule_whole(ARCH_SP, (int32_t)blob->frame_size);
		return walk->after_call ? find_caller(walk, &rule, CALLEE_ANY, caller)
					: UNWIND_NO_CFI;
	case HOTSPOT_STUB_FRAMED:
		break;
	}
	return find_caller(walk, frame_map_rule(blob->map, pc), CALLEE_ANY, caller);
}

/* Native code enters Java here. The native frames around it tell that, so it is not shown. */
static enum unwind_end step_call_stub(struct vm_walk *walk)
{
	struct frame_rule record = frame_rule_whole(ARCH_FP, 16);

	return step_by_rule(walk, &record, CALLEE_ANY);
}

static enum unwind_end step_frame(struct vm_walk *walk)
{
	const struct hotspot_jvm *jvm = jvm_of(walk);
	uint64_t pc = walk->registers[ARCH_PC];
	const struct hotspot_blob *blob;
	struct caller caller = {};
	enum unwind_end end;

	if (is_interpreted(jvm, pc)) {
		end = step_interpreted(walk);
		walk->scratch[0] = true;
		return end;
	}
	if (walk->after_call && pc == jvm->call_stub_return)
		return step_call_stub(walk);
	blob = hotspot_blob_at(walk, pc - walk->after_call);
	if (!blob)
		return end_unknown(walk, UNWIND_SCRIPT_UNREAD);
	if (blob->kind == HOTSPOT_BLOB_STUB)
		end = leave_stub(walk, blob->name, find_stub_caller(walk, blob, &caller), &caller);
	else
		end = walk->after_call ? step_out_of_call(walk, blob)
				       : step_interrupted(walk, blob);
	/* Whether the next frame has called a Java method. */
	walk->scratch[0] = blob->kind != HOTSPOT_BLOB_STUB;
	return end;
}

/* Whether a chain of frame pointers is sure to have this frame's caller. */
static bool has_frame_record(struct vm_walk *walk)
{
	const struct hotspot_jvm *jvm = jvm_of(walk);
	uint64_t pc = walk->registers[ARCH_PC] - walk->after_call;
	const struct hotspot_blob *blob;

	if (is_interpreted(jvm, pc))
		return frame_map_rule(jvm->interpreter_map, pc)->fp.loaded;
	if (pc + 1 == jvm->call_stub_return)
		return true;
	if (!jvm->keeps_frame_pointers || !(blob = hotspot_blob_at(walk, pc)))
		return false;
	/* The register is set in the prologue, and is the caller's once the epilogue begins. */
	return walk->after_call || (blob->map && pc >= blob->frame_complete &&
				    frame_map_rule(blob->map, pc)->fp.loaded);
}

enum unwind_end hotspot_step(struct vm_walk *walk)
{
	if (!is_generated(jvm_of(walk), walk->registers[ARCH_PC]))
		return VM_NATIVE;
	if (walk->names_only && !has_frame_record(walk))
		walk->skipped = true;
	return step_frame(walk);
}
