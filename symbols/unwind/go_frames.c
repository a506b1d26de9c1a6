#include "symbols/unwind/go_frames.h"

#include "symbols/elf/go_pclntab.h"

/* Go's tables count code in these. */
#define CODE_UNIT (ARCH_HAS_LINK_REGISTER ? 4 : 1)

/* The runtime has a few dozen. This bounds the work on a forged table. */
#define SWITCHES_MAX 256

struct function {
	uint64_t start;
	uint64_t size;
	uint32_t program;
	uint8_t kind; /* of its rule, once it has built its frame */
};

/* A run of instructions at one stack depth. Offsets count from the function's start. */
struct span {
	uint64_t start;
	uint64_t end;
	int64_t depth; /* bytes below the return address */
};

static const struct {
	const char *name;
	enum rule_kind kind;
} special_functions[] = {
	/* The scheduler starts afresh here. Older Go leaves a stale frame pointer behind. */
	{ "runtime.mcall", RULE_OUTERMOST },
	/* The goroutine's stack may be freed by now, or in use on another thread. */
	{ "runtime.morestack", RULE_GO_OTHER_STACK },
	{ "runtime.sigtramp", RULE_GO_OTHER_STACK },
	{ "runtime.asyncPreempt", RULE_GO_PREEMPT },
	/* Go 1.16 has no flags to tell these. */
	{ "runtime.goexit", RULE_OUTERMOST },
	{ "runtime.mstart", RULE_OUTERMOST },
	{ "runtime.systemstack", RULE_GO_SWITCH },
	{ "runtime.asmcgocall", RULE_GO_SWITCH },
	{ "runtime.cgocallback", RULE_GO_SWITCH },
	{ "runtime.nanotime1", RULE_GO_SWITCH },
	{ "runtime.walltime1", RULE_GO_SWITCH },
#ifdef __aarch64__
	/* Its frame is laid out for C. */
	{ "crosscall2", RULE_GO_OTHER_STACK },
#endif
};

static enum rule_kind kind_of(const struct pclntab_function *function)
{
	for (size_t i = 0; i < G_N_ELEMENTS(special_functions); i++)
		if (!strcmp(function->name, special_functions[i].name))
			return special_functions[i].kind;
	if (function->flags & PCLNTAB_OUTERMOST)
		return RULE_OUTERMOST;
	return function->flags & PCLNTAB_WRITES_SP ? RULE_GO_SWITCH : RULE_GO_FRAME;
}

static void add_function(void *functions, const struct pclntab_function *from)
{
	struct function function = { from->start, from->size, from->sp_program, kind_of(from) };

	/* On arm64, Go up to 1.20 takes over the other stack's frame pointer too. */
	if (ARCH_HAS_LINK_REGISTER && function.kind == RULE_GO_SWITCH)
		function.kind = RULE_GO_OTHER_STACK;
	/* C code that Go's own linker took in has no pcsp program. */
	if (function.program)
		g_array_append_val(functions, function);
}

void go_frames_read(struct go_frames *frames, const struct elf_file *file)
{
	g_autoptr(GArray) functions = g_array_new(false, false, sizeof(struct function));
	struct cursor programs = pclntab_read(file, add_function, functions);

	*frames = (struct go_frames){};
	if (!functions->len)
		return;
	frames->functions = g_array_ref(functions);
	frames->programs = g_bytes_new(programs.bytes, programs.size);
}

bool go_frames_extent(const struct go_frames *frames, uint64_t *start, uint64_t *end)
{
	const struct function *last;

	if (!frames->functions)
		return false;
	last = &g_array_index(frames->functions, struct function, frames->functions->len - 1);
	*start = g_array_index(frames->functions, struct function, 0).start;
	*end = last->start + last->size;
	return true;
}

void go_frames_clear(struct go_frames *frames)
{
	g_clear_pointer(&frames->functions, g_array_unref);
	g_clear_pointer(&frames->programs, g_bytes_unref);
}

static const struct function *find_function(const GArray *functions, uint64_t address)
{
	const struct function *low = &g_array_index(functions, struct function, 0);

	for (size_t count = functions->len; count > 1; count -= count / 2)
		if (low[count / 2].start <= address)
			low += count / 2;
	return address - low->start < low->size ? low : NULL;
}

/* A pcsp program is pairs of a zigzag-coded change in depth and a length. A zero change ends it. */
static bool next_span(struct cursor *program, struct span *span)
{
	uint32_t change = cursor_leb128(program, false);

	if (!change)
		return false;
	span->depth += (int32_t)(change >> 1 ^ -(change & 1));
	span->start = span->end;
	span->end += cursor_leb128(program, false) * CODE_UNIT;
	return !program->failed;
}

/*
 * Up to Go 1.20 a frame is built by `sub; mov %rbp, slot; lea slot, %rbp`, and left by
 * `mov slot, %rbp; add`. Later ones use `push %rbp; mov %rsp, %rbp` and `pop %rbp`.
 */
static bool holds_own_frame_pointer(struct span span, uint64_t at, bool builds, bool leaves)
{
	uint64_t move_size = span.depth - WORD <= INT8_MAX ? 5 : 8;
	uint64_t add_size = span.depth <= -INT8_MIN ? 4 : 7;

	if (span.depth <= WORD)
		return span.depth && !(builds && at == span.start);
	return !(builds && at - span.start < 2 * move_size) &&
	       !(leaves && span.end - at <= add_size);
}

/* The return address is stored at the stack pointer as that moves, the frame pointer below it. */
static struct rule arm64_rule(const struct function *function, int32_t depth)
{
	if (depth)
		return (struct rule){ depth, -depth - WORD, -depth, function->kind };
	return (struct rule){ .kind = function->kind == RULE_GO_PREEMPT ? RULE_GO_PREEMPT
									: RULE_FROM_SP };
}

static struct rule rule_at(const struct function *function, struct cursor program, uint64_t at)
{
	struct span span = { .depth = -1 }, next;
	bool had_frame = false, more;

	do {
		had_frame |= span.depth > 0;
		if (!next_span(&program, &span) || span.depth < 0 || span.depth > INT32_MAX - WORD)
			return (struct rule){ .kind = RULE_UNUSABLE };
	} while (at >= span.end);
	if (ARCH_HAS_LINK_REGISTER)
		return arm64_rule(function, span.depth);
	next = span;
	more = next_span(&program, &next);

	if (holds_own_frame_pointer(span, at, !had_frame, more && !next.depth))
		return (struct rule){ span.depth + WORD, -2 * WORD, -WORD, function->kind };
	/* With no frame at all, nothing tells whether the stack has been switched yet. */
	if (function->kind == RULE_GO_SWITCH && !span.depth && !had_frame && !more)
		return (struct rule){ .kind = RULE_GO_SWITCH };
	return (struct rule){ span.depth + WORD, 0, -WORD, RULE_FROM_SP };
}

bool go_frames_rule(const struct go_frames *frames, uint64_t address, struct rule *rule)
{
	const struct function *function;
	struct cursor program = {};
	size_t size;

	if (!frames->functions || !(function = find_function(frames->functions, address)))
		return false;
	program.bytes = g_bytes_get_data(frames->programs, &size);
	program.at = function->program;
	program.size = MIN(size, program.at + CFI_ENTRY_MAX);
	if (function->kind == RULE_OUTERMOST || function->kind == RULE_GO_OTHER_STACK)
		*rule = (struct rule){ .kind = function->kind };
	else
		*rule = rule_at(function, program, address - function->start);
	return true;
}

bool go_frames_find_frameless_switches(const struct go_frames *frames, uint64_t *start,
				       uint64_t *end)
{
	*start = *end = 0;
	for (unsigned int i = 0, tried = 0;
	     frames->functions && i < frames->functions->len && tried < SWITCHES_MAX; i++) {
		const struct function *function =
			&g_array_index(frames->functions, struct function, i);
		struct rule rule;

		if (function->kind != RULE_GO_SWITCH)
			continue;
		tried++;
		if (go_frames_rule(frames, function->start, &rule) &&
		    rule_is_frameless_switch(rule)) {
			*start = *end ? *start : function->start;
			*end = function->start + function->size;
		}
	}
	return *end;
}
