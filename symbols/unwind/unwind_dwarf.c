/*
 * Unwinds by CFI through the sample's stack dump (PERF_SAMPLE_STACK_USER). Where the dump ends, it
 * goes on along the kernel's chain of frame pointers. Collector thread.
 */
#include "symbols/unwind/frame_stepper.h"
#include "symbols/unwind/libunwind_step.h"
#include "symbols/unwind/lost_frame_pointer.h"
#include "symbols/unwind/skipped_caller.h"
#include "symbols/unwind/unwind.h"
#include "symbols/unwind/unwind_table.h"

/* One frame of the walk. Cached rules keep only the PC, SP and FP of `registers` up to date. */
struct position {
	uint64_t registers[ARCH_REGISTER_COUNT];
	bool after_call;       /* the PC is a return address */
	bool by_frame_pointer; /* the step that led here followed one */
	bool partial;	       /* a step of unknown effect on the other registers led here */
	bool by_scan;	       /* it followed the callee's code, for lack of CFI */
	uint32_t depth;
};

struct walk {
	struct unwinder *unwinder;
	const struct address_space *space;
	const struct thread_state *state;
	struct stack *stack;
	struct position here;
	struct position exact;	  /* the last frame where all registers were known */
	uint32_t libunwind_below; /* depth */
	uint32_t chain_index;	  /* past the dump: of the PC in the kernel's chain; else 0 */
	uint64_t wanted;	  /* past the dump: the stack goes up to here at least */
	uint64_t read_ahead;	  /* bytes of the dump */
	struct mapping mapping;
	bool table_pending;
	bool skipped; /* a caller may be missing */
	struct image *image;
	struct unwind_table *table;
};

/* An address further up than this is in no dump: a record holds 64 KB, the chain included. */
#define DUMP_SIZE_MAX (63 << 10)

enum unwind_end unwind_out_of_stack(const struct thread_state *state, uint64_t wanted)
{
	uint64_t needed = wanted - state->registers[ARCH_SP];

	return state->dump_full && MAX(needed, state->stack_size) < DUMP_SIZE_MAX
		       ? UNWIND_DUMP_FULL
		       : UNWIND_STACK_UNREAD;
}

static enum unwind_end walk_out_of_stack(const struct walk *walk)
{
	return unwind_out_of_stack(walk->state, walk->wanted);
}

static enum unwind_end walk_along_chain(struct walk *walk, struct rule rule)
{
	const struct fp_chain *chain = &walk->state->chain;

	if ((!rule_is_absent(rule) && !rule_keeps_frame_pointer(rule)) ||
	    ++walk->chain_index >= chain->count)
		return walk_out_of_stack(walk);
	walk->here.registers[ARCH_PC] = arch_strip_signature(chain->addresses[walk->chain_index]);
	walk->here.after_call = rule.kind != RULE_GO_PREEMPT;
	return UNWIND_GO_ON;
}

/*
 * Takes the first step past the dump, which lacks the address `wanted`. The kernel's callchain goes
 * further. Replaying its walk inside the dump shows whether it read this very frame record; if so,
 * its next address is this frame's caller.
 */
static enum unwind_end walk_join_chain(struct walk *walk, struct rule rule, uint64_t wanted)
{
	const struct thread_state *state = walk->state;
	uint64_t record = state->registers[ARCH_FP], caller;

	walk->wanted = wanted;
	if (!rule_fits_frame_pointer(rule, walk->here.registers))
		return walk_out_of_stack(walk);
	for (uint32_t i = 0; i + 1 < state->chain.count; i++) {
		if (record == walk->here.registers[ARCH_FP]) {
			walk->chain_index = i;
			return walk_along_chain(walk, rule);
		}
		if (!thread_state_read(state, record + WORD, &caller) ||
		    arch_strip_signature(caller) !=
			    arch_strip_signature(state->chain.addresses[i + 1]) ||
		    !thread_state_read(state, record, &record))
			break;
	}
	return walk_out_of_stack(walk);
}

/* A frame pointer further up the stack than this is assumed to be some other value. */
#define FRAME_SIZE_MAX (1 << 20)

#ifdef __aarch64__
/* In a signal frame, x0 to x30, sp and pc follow the siginfo and the ucontext's head. */
#define SIGNAL_REGISTERS_AT 312
#define SIGNAL_SLOT(number) (number)
#else
/*
 * In a signal frame, the registers follow the ucontext's head, in the order of struct sigcontext.
 */
#define SIGNAL_REGISTERS_AT 40
#define SIGNAL_SLOT(number) \
	((const uint8_t[]){ 13, 12, 14, 11, 9, 8, 10, 15, 0, 1, 2, 3, 4, 5, 6, 7, 16 }[number])
#endif

/* Go preempts by pushing the link register in a frame of this size, and faking a call. */
#define GO_PREEMPT_FRAME 16

#define CACHE_LINE 64
#define READ_AHEAD 1024

struct unwinder {
	enum unwinder_choice choice;
	struct libunwind_stepper *stepper;
	generated_cfi_finder *find_cfi;
	void *cfi_context;
};

struct unwinder *unwinder_new(enum unwinder_choice choice)
{
	struct unwinder *unwinder = g_new0(struct unwinder, 1);

	unwinder->choice = choice;
	unwinder->stepper = libunwind_stepper_new();
	return unwinder;
}

void unwinder_free(struct unwinder *unwinder)
{
	libunwind_stepper_free(unwinder->stepper);
	g_free(unwinder);
}

void unwinder_set_cfi_finder(struct unwinder *unwinder, generated_cfi_finder *find, void *context)
{
	unwinder->find_cfi = find;
	unwinder->cfi_context = context;
}

bool unwind_is_pending(const struct module *module)
{
	enum module_state state = module->state;
	const struct image *image = module->image;

	if (state == MODULE_IDLE || state == MODULE_LOADING)
		return true;
	return image && !(image->finished & IMAGE_UNWIND_TABLE);
}

bool unwind_same_function(const struct address_space *space, uint64_t address, uint64_t other)
{
	struct mapping mapping;
	struct image *image;

	return address_space_find(space, address, &mapping) && mapping_holds(&mapping, other) &&
	       (image = mapping.module->image) && image->unwind_table &&
	       unwind_table_same_function(image->unwind_table, image,
					  mapping_frame(&mapping, address).offset,
					  mapping_frame(&mapping, other).offset);
}

static inline enum unwind_end step_to_cfa(struct walk *walk, struct rule rule, uint64_t cfa,
					  uint64_t fp_slot)
{
	uint64_t *registers = walk->here.registers;

	/* Only where a call pushes the return address is a frame sure to be non-empty. */
	if (ARCH_HAS_LINK_REGISTER ? cfa < registers[ARCH_SP] : cfa <= registers[ARCH_SP])
		return UNWIND_BAD_CFI;
	if (rule_returns_by_link(rule))
		registers[ARCH_PC] = registers[ARCH_RETURN];
	else if (!thread_state_read(walk->state, cfa + rule.return_offset, &registers[ARCH_PC]))
		return walk_join_chain(walk, rule, cfa);
	registers[ARCH_PC] = arch_strip_signature(registers[ARCH_PC]);
	/* Late in an epilogue the slot is below the stack pointer, and the register restored. */
	if (fp_slot != cfa)
		thread_state_read(walk->state, fp_slot, &registers[ARCH_FP]);
	registers[ARCH_SP] = cfa;
	walk->here.after_call = rule.kind != RULE_GO_PREEMPT;
	walk->here.by_frame_pointer = false;
	walk->here.partial = true;
	if (ARCH_HAS_LINK_REGISTER && rule.kind == RULE_GO_PREEMPT) {
		registers[ARCH_SP] += GO_PREEMPT_FRAME;
		if (!thread_state_read(walk->state, cfa, &registers[ARCH_RETURN]))
			return walk_out_of_stack(walk);
	}
	return UNWIND_GO_ON;
}

static enum unwind_end step_realigned(struct walk *walk, struct rule rule)
{
	uint64_t fp = walk->here.registers[ARCH_FP], sp = walk->here.registers[ARCH_SP];
	uint64_t slot = (rule.kind == RULE_VIA_SP ? sp : fp) + rule.cfa_offset, saved;

	/* A leaf may keep it below the stack pointer, where no dump reaches. */
	if (!thread_state_read(walk->state, slot, &saved))
		return walk_join_chain(walk, rule, slot);
	if (rule.kind == RULE_VIA_FP)
		return step_to_cfa(walk, rule, saved, fp);
	return step_to_cfa(walk, rule, saved + WORD, saved + WORD + rule.fp_offset);
}

static inline enum unwind_end step_by_rule(struct walk *walk, struct rule rule)
{
	uint64_t cfa;

	if (rule.kind > RULE_FROM_FP)
		return step_realigned(walk, rule);
	cfa = walk->here.registers[rule.kind == RULE_FROM_FP ? ARCH_FP : ARCH_SP] + rule.cfa_offset;
	return step_to_cfa(walk, rule, cfa, cfa + rule.fp_offset);
}

static bool is_frameless_leaf(const struct walk *walk)
{
	const uint64_t *registers = walk->here.registers;
	uint64_t recorded = 0;

	if (walk->here.after_call)
		return false;
	if (!thread_state_read(walk->state, registers[ARCH_FP] + WORD, &recorded) &&
	    walk->state->chain.count > 1)
		recorded = walk->state->chain.addresses[1];
	return unwind_link_is_caller(walk->space, &walk->mapping, registers[ARCH_RETURN], recorded);
}

/* No thread begins in generated code. */
static bool may_be_outermost(const struct walk *walk)
{
	return walk->mapping.module->kind != MODULE_ANONYMOUS || walk->table;
}

static enum unwind_end step_by_frame_pointer(struct walk *walk, struct rule rule)
{
	const struct position *here = &walk->here;
	struct frame_without_rule frame = { &walk->mapping, here->registers, rule.kind,
					    here->after_call,
					    !here->by_frame_pointer && !here->by_scan };
	uint64_t fp = walk->here.registers[ARCH_FP], sp = walk->here.registers[ARCH_SP];
	enum unwind_end end;

	if (ARCH_HAS_LINK_REGISTER && is_frameless_leaf(walk)) {
		end = step_by_rule(walk, (struct rule){ .kind = RULE_FROM_SP });
		walk->here.by_frame_pointer = true;
		return end;
	}
	/* Zero ends a chain of frame pointers, but in code that keeps none it means nothing. */
	if (!fp)
		return here->by_frame_pointer && may_be_outermost(walk) ? UNWIND_COMPLETE
									: UNWIND_NO_CFI;
	if (fp % WORD || fp - sp >= FRAME_SIZE_MAX)
		return UNWIND_NO_CFI;
	walk->skipped |= skipped_caller_is_possible(walk->space, walk->state, &frame);
	end = step_by_rule(walk, RULE_FRAME_RECORD);
	walk->here.by_frame_pointer = true;
	/*
	 * A zero return address also ends a stack, but a bogus frame pointer could find a zero too.
	 */
	if (end == UNWIND_GO_ON && !here->registers[ARCH_PC] && !may_be_outermost(walk))
		return UNWIND_NO_CFI;
	return end;
}

/*
 * On arm64 a frame record does not tell how large its frame is, so a step by the frame pointer
 * loses the stack pointer. The next frame with CFI gives it back, if it has a record too.
 */
static bool regain_stack_pointer(struct position *here, struct rule rule)
{
	uint64_t sp = here->registers[ARCH_FP] - rule.fp_offset - rule.cfa_offset;

	if (rule_is_absent(rule) || rule.kind == RULE_FROM_FP)
		return true;
	/* Go's record lies just below its frame. */
	if (!rule_keeps_frame_pointer(rule) ||
	    sp + WORD - here->registers[ARCH_SP] >= FRAME_SIZE_MAX)
		return false;
	here->registers[ARCH_SP] = sp;
	return true;
}

static enum unwind_end step_out_of_handler(struct walk *walk)
{
	uint64_t *registers = walk->here.registers;
	uint64_t saved = registers[ARCH_SP] + SIGNAL_REGISTERS_AT;

	walk->wanted = saved + sizeof(walk->here.registers);
	for (int number = 0; number < ARCH_REGISTER_COUNT; number++)
		if (!thread_state_read(walk->state, saved + SIGNAL_SLOT(number) * WORD,
				       &registers[number]))
			return walk_out_of_stack(walk);
	walk->here.after_call = walk->here.partial = walk->here.by_frame_pointer = false;
	return UNWIND_GO_ON;
}

/* The other stack may lie anywhere. If the dump does not hold it, the kernel's chain may. */
static enum unwind_end step_across_stacks(struct walk *walk)
{
	uint64_t fp = walk->here.registers[ARCH_FP];

	if (fp < walk->here.registers[ARCH_SP])
		return walk_join_chain(walk, RULE_FRAME_RECORD, fp);
	return step_by_rule(walk, RULE_FRAME_RECORD);
}

/*
 * GCC's CFI finds saved registers by the frame pointer even after the epilogue has restored them.
 * By then the frame pointer is outside the frame.
 */
static void fix_epilogue(const struct position *callee, struct position *caller)
{
	uint64_t sp = caller->registers[ARCH_SP], pc = caller->registers[ARCH_PC];

	if (callee->registers[ARCH_FP] >= callee->registers[ARCH_SP] &&
	    callee->registers[ARCH_FP] < sp)
		return;
	*caller = *callee;
	caller->registers[ARCH_SP] = sp;
	caller->registers[ARCH_PC] = pc;
}

static enum unwind_end step_by_libunwind(struct walk *walk, struct rule rule, struct frame frame)
{
	const struct position callee = walk->here;
	uint64_t address, missed;

	if (walk->here.partial && !rule_is_simple(rule) && rule.kind != RULE_SIGNAL)
		return UNWIND_NO_CFI;
	image_address(walk->image, frame.offset, &address);
	switch (libunwind_step(walk->unwinder->stepper, walk->table, address, walk->state,
			       walk->here.registers, &missed)) {
	case LIBUNWIND_STEP_DONE:
		break;
	case LIBUNWIND_STEP_UNCOVERED:
		return rule_is_simple(rule) ? step_by_rule(walk, rule) : UNWIND_BAD_CFI;
	case LIBUNWIND_STEP_OUT_OF_STACK:
		return rule_returns_by_link(rule) ? step_by_rule(walk, rule)
						  : walk_join_chain(walk, rule, missed);
	case LIBUNWIND_STEP_FAILED:
		return UNWIND_BAD_CFI;
	}
	if (rule.kind == RULE_REALIGNING)
		fix_epilogue(&callee, &walk->here);
	walk->here.after_call = rule.kind != RULE_SIGNAL;
	walk->here.partial &= rule.kind != RULE_SIGNAL;
	walk->here.by_frame_pointer = false;
	return UNWIND_GO_ON;
}

/* A complex rule may need any register, so go back and let libunwind track them all up to here. */
static void redo_by_libunwind(struct walk *walk)
{
	walk->libunwind_below = walk->here.depth + 1;
	walk->here = walk->exact;
}

static enum unwind_end enter_mapping(struct walk *walk, uint64_t address)
{
	if (!address_space_find(walk->space, address, &walk->mapping))
		return walk->here.by_frame_pointer || walk->here.by_scan ? UNWIND_NO_CFI
									 : UNWIND_NO_MAPPING;
	walk->table_pending = unwind_is_pending(walk->mapping.module);
	walk->image = walk->mapping.module->image;
	walk->table = walk->image ? walk->image->unwind_table : NULL;
	return UNWIND_GO_ON;
}

/* Replaces the rule with what the frame's code says, if that says anything. */
static bool scan_code(struct walk *walk, struct frame frame, struct rule *rule)
{
	struct rule scanned =
		unwind_table_scan(walk->table, walk->image, frame.offset, walk->here.after_call);

	/* On arm64 a step by the frame pointer has lost the stack pointer, too. */
	if (!walk->chain_index && !(ARCH_HAS_LINK_REGISTER && walk->here.by_frame_pointer))
		scanned = skipped_caller_check_rule(walk->space, walk->state, walk->here.registers,
						    walk->here.after_call, scanned);
	else if (scanned.kind == RULE_UNCONFIRMED || rule_saves_record(scanned))
		return false;
	if (scanned.kind == RULE_NO_CFI)
		return false;
	*rule = scanned;
	return true;
}

/*
 * On x86-64 the code of Ruby's YJIT has no frame pointer. It pushes three registers when Ruby
 * enters it, and for the time of some calls a few more pairs. A leaf may have pushed fewer so far.
 */
#define YJIT_WORDS 3
#define YJIT_WORDS_MAX 11

static bool is_in_ruby(const struct address_space *space, uint64_t address)
{
	const struct runtime_binary *binary = NULL;
	struct mapping mapping;

	if (address_space_find(space, address, &mapping) && mapping.module->image)
		binary = mapping.module->image->runtime;
	return binary && !g_strcmp0(binary->language, "ruby");
}

static bool find_yjit_rule(const struct walk *walk, struct rule *rule)
{
	const uint64_t *registers = walk->here.registers;
	int change = walk->here.after_call ? 2 : -1;
	uint64_t caller;

	if (ARCH_HAS_LINK_REGISTER || walk->mapping.module->kind != MODULE_ANONYMOUS)
		return false;
	for (int words = YJIT_WORDS; words >= 0 && words <= YJIT_WORDS_MAX; words += change) {
		uint64_t size = words * WORD;

		/* With --yjit-perf it has one after all. */
		if (registers[ARCH_FP] - registers[ARCH_SP] < size ||
		    !thread_state_read(walk->state, registers[ARCH_SP] + size, &caller))
			break;
		if (is_in_ruby(walk->space, caller)) {
			*rule = (struct rule){ size + WORD, 0, -WORD, RULE_FROM_SP };
			return true;
		}
	}
	return false;
}

/* libunwind knows only files, so a row that needs it is left to the frame pointer. */
static bool find_generated_rule(const struct walk *walk, struct rule *rule)
{
	uint64_t address = walk->here.registers[ARCH_PC] - walk->here.after_call;
	const struct unwinder *unwinder = walk->unwinder;
	struct cfi_entry entry;
	struct rule found;

	if (!unwinder->find_cfi || !unwinder->find_cfi(unwinder->cfi_context, address, &entry))
		return false;
	found = rule_compile(&entry, address);
	if (!rule_is_simple(found))
		return false;
	*rule = found;
	return true;
}

/* On x86-64 a signal frame has no uc_link, and the code segment of user space. */
#define SIGNAL_CS_AT (SIGNAL_REGISTERS_AT + 18 * WORD)
#define USER_CS 0x33

static bool is_at_signal_frame(const struct walk *walk)
{
	uint64_t sp = walk->here.registers[ARCH_SP], link, cs;

	return !ARCH_HAS_LINK_REGISTER && !walk->chain_index &&
	       thread_state_read(walk->state, sp + WORD, &link) && !link &&
	       thread_state_read(walk->state, sp + SIGNAL_CS_AT, &cs) && (uint16_t)cs == USER_CS;
}

/* Only CFI is trusted to have found such a return address, and not some pointer to a function. */
static bool follows_no_call(const struct walk *walk, struct frame frame)
{
	return !walk->here.by_frame_pointer && !walk->here.by_scan &&
	       unwind_table_follows_no_call(walk->table, walk->image, frame.offset);
}

/* The code that a fiber returns to is not its caller. */
static void drop_fiber_exit(struct walk *walk)
{
	struct stack_pointers *pointers = walk->state->pointers;

	walk->stack->depth--;
	if (pointers)
		pointers->end = MIN(pointers->end, walk->stack->depth);
}

/* For a caller whose CFI shows no call. True if it has found a rule by the stack. */
static bool check_caller(struct walk *walk, struct frame frame, struct rule *rule)
{
	if (rule->kind != RULE_SIGRETURN && follows_no_call(walk, frame)) {
		rule->kind = is_at_signal_frame(walk) ? RULE_SIGRETURN : RULE_OUTERMOST;
		if (rule->kind == RULE_OUTERMOST)
			drop_fiber_exit(walk);
	}
	return rule_is_absent(*rule) && !walk->chain_index &&
	       skipped_caller_find_last(walk->space, walk->state, frame,
					walk->here.registers[ARCH_SP], rule);
}

static enum unwind_end step_by_scan(struct walk *walk, struct rule rule)
{
	enum unwind_end end = step_by_rule(walk, rule);

	if (!ARCH_HAS_LINK_REGISTER)
		walk->here.by_frame_pointer = rule.kind == RULE_FROM_FP;
	if (end == UNWIND_BAD_CFI || (end == UNWIND_GO_ON && !walk->here.registers[ARCH_PC]))
		return UNWIND_NO_CFI;
	return end;
}

static inline enum unwind_end step(struct walk *walk, struct frame frame)
{
	struct rule rule = { .kind = RULE_NO_CFI };
	bool by_libunwind = walk->here.depth < walk->libunwind_below, scanned = false, doubted;
	enum unwind_end end;

	if (walk->table)
		rule = unwind_table_rule(walk->table, walk->image, frame.offset);
	else if (walk->table_pending)
		return UNWIND_TABLE_PENDING;
	else if (find_generated_rule(walk, &rule))
		scanned = true;
	else if (walk->state->in_script && !walk->chain_index)
		scanned = find_yjit_rule(walk, &rule);
	doubted = unwind_table_doubts_call(rule) && walk->here.after_call && walk->table;
	if (unwind_table_should_scan(rule, walk->here.after_call) && walk->table)
		scanned = scan_code(walk, frame, &rule);
	if (G_UNLIKELY(doubted))
		scanned |= check_caller(walk, frame, &rule);
	if (G_UNLIKELY(rule_is_trampoline(rule)) && walk->here.after_call)
		walk->stack->frames[walk->here.depth].offset++;

	if (rule.kind == RULE_OUTERMOST)
		return UNWIND_COMPLETE;
	if (rule.kind == RULE_UNUSABLE)
		return UNWIND_BAD_CFI;
	if (rule.kind == RULE_GO_OTHER_STACK)
		return UNWIND_STACK_UNREAD;
	if (ARCH_HAS_LINK_REGISTER && !walk->chain_index) {
		/* A function that has made a call has lost what the link register held. */
		if (rule_returns_by_link(rule) && walk->here.after_call)
			return UNWIND_BAD_CFI;
		if (walk->here.by_frame_pointer && !regain_stack_pointer(&walk->here, rule))
			return UNWIND_NO_CFI;
	}
	if (G_UNLIKELY(!walk->here.registers[ARCH_FP]) && rule.kind == RULE_FROM_FP &&
	    rule_keeps_frame_pointer(rule))
		walk->here.registers[ARCH_FP] = lost_frame_pointer_find(
			walk->space, walk->state,
			walk->here.registers[ARCH_PC] - walk->here.after_call,
			walk->here.registers[ARCH_SP]);
	if (walk->chain_index) {
		end = walk_along_chain(walk, rule);
	} else if (rule.kind == RULE_SIGRETURN) {
		end = step_out_of_handler(walk);
	} else if (rule_is_absent(rule)) {
		end = step_by_frame_pointer(walk, rule);
	} else if (scanned) {
		end = step_by_scan(walk, rule);
	} else if (rule.kind == RULE_GO_SWITCH) {
		end = step_across_stacks(walk);
	} else if (by_libunwind) {
		end = step_by_libunwind(walk, rule, frame);
	} else if (rule_is_simple(rule)) {
		end = step_by_rule(walk, rule);
	} else {
		redo_by_libunwind(walk);
		return UNWIND_GO_ON;
	}
	/* The CFI of glibc's lazy resolver forgets the pair that arm64's PLT has pushed. */
	if (ARCH_HAS_LINK_REGISTER && rule.return_offset > 0)
		walk->here.registers[ARCH_SP] += rule.return_offset + WORD;
	walk->here.by_scan = scanned;
	walk->here.depth++;
	if (by_libunwind)
		walk->exact = walk->here;
	return end;
}

/* Another CPU wrote the dump, and each step depends on the last, so prefetch its cache lines. */
static inline void read_ahead(struct walk *walk)
{
	const struct thread_state *state = walk->state;
	uint64_t at = walk->here.registers[ARCH_SP] - state->registers[ARCH_SP];
	uint64_t end = MIN(at + READ_AHEAD, state->stack_size);

	for (at = MAX(at, walk->read_ahead); at < end; at += CACHE_LINE)
		__builtin_prefetch(state->stack + at);
	walk->read_ahead = at;
}

static enum unwind_end step_by_runtime(struct walk *walk)
{
	struct frame_stepper *stepper = walk->state->stepper;
	struct position *here = &walk->here;
	const struct stepped_frame frame = {
		.state = walk->state,
		.mapping = &walk->mapping,
		.registers = here->registers,
		.after_call = here->after_call,
		.all_registers = !here->after_call && !here->partial,
		.sp_in_doubt = ARCH_HAS_LINK_REGISTER && here->by_frame_pointer,
		.past_dump = walk->chain_index,
	};
	enum unwind_end end;

	walk->stack->depth = here->depth;
	end = stepper->step(stepper, &frame, walk->stack);
	here->depth = walk->stack->depth;
	if (end == UNWIND_NOT_STEPPED || end == UNWIND_FRAME_LIMIT)
		return end;
	/* The runtime's code need not keep the frame pointers that the kernel followed. */
	if (frame.past_dump)
		return walk_out_of_stack(walk);
	here->after_call = here->partial = true;
	here->by_frame_pointer = here->by_scan = false;
	walk->exact = *here;
	/* No thread begins in a runtime's code. */
	return end == UNWIND_GO_ON && !here->registers[ARCH_PC] ? UNWIND_NO_CFI : end;
}

static inline enum unwind_end visit_frame(struct walk *walk)
{
	uint64_t pc = walk->here.registers[ARCH_PC], address = pc - walk->here.after_call;
	struct stack_pointers *pointers = walk->state->pointers;
	struct stack *stack = walk->stack;

	read_ahead(walk);
	if (!pc && walk->here.after_call)
		return UNWIND_COMPLETE;
	if (!mapping_holds(&walk->mapping, address)) {
		enum unwind_end end = enter_mapping(walk, address);

		if (end != UNWIND_GO_ON)
			return end;
	}
	if (walk->state->stepper) {
		enum unwind_end end = step_by_runtime(walk);

		if (end != UNWIND_NOT_STEPPED)
			return end;
	}
	if (walk->here.depth == stack->limit)
		return UNWIND_FRAME_LIMIT;
	stack->frames[walk->here.depth] = mapping_frame(&walk->mapping, address);
	stack->depth = walk->here.depth + 1;
	if (pointers && !walk->chain_index) {
		pointers->of[walk->here.depth] = walk->here.registers[ARCH_SP];
		pointers->end = stack->depth;
	}
	return step(walk, stack->frames[walk->here.depth]);
}

enum unwind_end unwind_dwarf(struct unwinder *unwinder, const struct address_space *space,
			     const struct thread_state *state, struct stack *stack)
{
	struct walk walk = {
		.unwinder = unwinder,
		.space = space,
		.state = state,
		.stack = stack,
		.here.depth = stack->depth,
		.libunwind_below = unwinder->choice == UNWINDER_LIBUNWIND ? UINT32_MAX : 0,
	};
	enum unwind_end end;

	memcpy(walk.here.registers, state->registers, sizeof(state->registers));
	walk.exact = walk.here;
	do
		end = visit_frame(&walk);
	while (end == UNWIND_GO_ON);
	return walk.skipped ? unwind_end_skipped(end) : end;
}
