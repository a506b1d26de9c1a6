/*
 * The runtime for Go. Go's frames are unwound from its own tables (unwind/go_frames.c); this adds
 * the callers that the unwinder cannot see.
 *
 * Up to Go 1.20, runtime.systemstack and runtime.asmcgocall build no frame on x86-64, and their
 * return address stays on the goroutine's stack, which no stack dump holds. The frames on either
 * side still prove who called: each closure is passed to systemstack from one place, and cgo's
 * wrappers reach asmcgocall only through runtime.cgocall.
 */
#include <stdlib.h>
#include <string.h>

#include "config/base/compare.h"
#include "symbols/elf/go_pclntab.h"
#include "symbols/fs/hang_guard.h"
#include "symbols/runtime/go_morestack.h"
#include "symbols/runtime/runtime_search.h"
#include "symbols/unwind/unwind_table.h"

#define CALL 0xe8
#define CALL_SIZE 5
#define LEA_SIZE 7

/* A closure is set up within this many bytes before the call that takes it. */
#define CLOSURE_REACH 256

/* The runtime's code is far smaller. These bound the work on a forged table. */
#define FUNCTION_SIZE_MAX (64 << 10)
#define READ_BYTES_MAX (4 << 20)
#define CALLS_MAX 1024

/* A frame in this function, beside one in the switch, shows that `call` is on the stack. */
struct known_call {
	uint64_t start;
	uint64_t size;
	uint64_t call; /* 0 if there are several */
	uint64_t switch_start;
	uint64_t switch_size;
	bool inner;
};

/* A worker makes it, and it never changes. */
struct go_binary {
	struct runtime_binary binary;
	GArray *known_calls; /* by address */
	/* The file offsets between which all frameless switches lie. */
	uint64_t switches_start;
	uint64_t switches_end;
	struct go_morestack morestack;
};

struct search {
	const struct elf_file *file;
	const GArray *functions;
	struct image *image;
	GArray *known_calls;
	uint64_t bytes_left;
};

static const struct pclntab_function *function_at(const GArray *functions, unsigned int index)
{
	return &g_array_index(functions, struct pclntab_function, index);
}

static const struct pclntab_function *starting_at(const GArray *functions, uint64_t start)
{
	return bsearch(&start, functions->data, functions->len, sizeof(struct pclntab_function),
		       compare_u64);
}

/* Returns the first match: an ABI wrapper has the same name, and comes later. */
static const struct pclntab_function *named(const GArray *functions, const char *name)
{
	for (unsigned int i = 0; i < functions->len; i++)
		if (!strcmp(function_at(functions, i)->name, name))
			return function_at(functions, i);
	return NULL;
}

static bool copy(const struct search *search, uint64_t address, void *bytes, size_t size)
{
	uint64_t offset;

	return image_offset(search->image, address, &offset) &&
	       elf_file_copy(search->file, offset, bytes, size);
}

static uint8_t *read_code(struct search *search, const struct pclntab_function *function)
{
	g_autofree uint8_t *code = NULL;

	if (function->size > MIN(FUNCTION_SIZE_MAX, search->bytes_left))
		return NULL;
	search->bytes_left -= function->size;
	code = g_malloc(function->size);
	return copy(search, function->start, code, function->size) ? g_steal_pointer(&code) : NULL;
}

/* Where the instruction that ends at `end` points, by its last four bytes. */
static uint64_t target_of(const struct pclntab_function *function, const uint8_t *code, size_t end)
{
	int32_t distance;

	memcpy(&distance, code + end - sizeof(distance), sizeof(distance));
	return function->start + end + distance;
}

/* Returns where the first call of `callee` after `from` ends, or 0. */
static size_t next_call(const struct pclntab_function *function, const uint8_t *code, size_t from,
			const struct pclntab_function *callee)
{
	for (size_t end = from + CALL_SIZE; code && end <= function->size; end++)
		if (code[end - CALL_SIZE] == CALL &&
		    target_of(function, code, end) == callee->start)
			return end;
	return 0;
}

/* Finds the last `lea` of a function, or of the funcval of a closure that captures nothing. */
static const struct pclntab_function *find_closure(const struct search *search,
						   const struct pclntab_function *function,
						   const uint8_t *code, size_t from, size_t call)
{
	for (size_t end = call; end >= from + LEA_SIZE && call - end < CLOSURE_REACH; end--) {
		const uint8_t *lea = code + end - LEA_SIZE;
		uint64_t target = target_of(function, code, end), word;
		const struct pclntab_function *closure;

		if ((lea[0] & 0xfb) != 0x48 || lea[1] != 0x8d || (lea[2] & 0xc7) != 0x05)
			continue;
		closure = starting_at(search->functions, target);
		if (!closure && copy(search, target, &word, sizeof(word)))
			closure = starting_at(search->functions, word);
		if (closure)
			return closure;
	}
	return NULL;
}

static void add_known_call(struct search *search, const struct pclntab_function *function,
			   uint64_t call, const struct pclntab_function *callee, bool inner)
{
	struct known_call known_call = { function->start, function->size, call,
					 callee->start,	  callee->size,	  inner };

	g_array_append_val(search->known_calls, known_call);
}

/* Runtime code may bear other packages' names, but it all lies before the runtime's assembly. */
static void find_closures(struct search *search)
{
	const struct pclntab_function *systemstack =
		named(search->functions, "runtime.systemstack");

	for (const struct pclntab_function *function = function_at(search->functions, 0);
	     systemstack && function < systemstack && search->known_calls->len < CALLS_MAX;
	     function++) {
		g_autofree uint8_t *code = read_code(search, function);

		for (size_t from = 0, end; (end = next_call(function, code, from, systemstack));
		     from = end) {
			const struct pclntab_function *closure =
				find_closure(search, function, code, from, end - CALL_SIZE);

			if (closure)
				add_known_call(search, closure, function->start + end - 1,
					       systemstack, true);
		}
	}
}

static void find_cgo_wrappers(struct search *search)
{
	const struct pclntab_function *cgocall = named(search->functions, "runtime.cgocall");
	const struct pclntab_function *asmcgocall = named(search->functions, "runtime.asmcgocall");
	g_autofree uint8_t *code = cgocall && asmcgocall ? read_code(search, cgocall) : NULL;
	size_t end = code ? next_call(cgocall, code, 0, asmcgocall) : 0;

	for (unsigned int i = 0; end && i < search->functions->len; i++) {
		const struct pclntab_function *function = function_at(search->functions, i);

		if (strstr(function->name, "._Cfunc_") || strstr(function->name, "._C2func_") ||
		    g_str_has_suffix(function->name, "._cgo_cmalloc"))
			add_known_call(search, function, cgocall->start + end - 1, asmcgocall,
				       false);
	}
}

/* The signed operand of `size` bytes after the first instruction that starts so, or 0. */
static int32_t operand_after(const uint8_t *code, size_t length, const uint8_t *start,
			     const uint8_t *mask, size_t start_size, size_t size)
{
	for (size_t at = 0; code && at + start_size + size <= length; at++) {
		struct cursor operand = { code, length, at + start_size, false };
		size_t same = 0;

		while (same < start_size && (code[at + same] & mask[same]) == start[same])
			same++;
		if (same == start_size)
			return (int32_t)cursor_unsigned(&operand, size);
	}
	return 0;
}

/* The runtime's assembly shows the offsets that change between versions. */
static struct go_layout read_layout(struct search *search, const struct pclntab_function *morestack,
				    const struct pclntab_function *systemstack)
{
	/* mov %fs:tls_g, %reg; or in a PIE, mov $tls_g, %reg */
	static const uint8_t load_g[] = { 0x64, 0x48, 0x8b, 0x04, 0x25 },
			     load_g_mask[] = { 0xff, 0xfb, 0xff, 0xc7, 0xff };
	static const uint8_t load_slot[] = { 0x48, 0xc7, 0xc0 }, slot_mask[] = { 0xfe, 0xff, 0xf8 };
	/* mov %rbp, g_sched_bp(%reg) */
	static const uint8_t save_bp[] = { 0x48, 0x89, 0x68 }, save_mask[] = { 0xff, 0xff, 0xf8 };
	/* cmp m_curg(%rbx), %rax */
	static const uint8_t is_curg[] = { 0x48, 0x3b, 0x83 }, exact[] = { 0xff, 0xff, 0xff };
	g_autofree uint8_t *grows = read_code(search, morestack);
	g_autofree uint8_t *switches = read_code(search, systemstack);
	struct go_layout layout = {
		.tls_g = operand_after(grows, MIN(morestack->size, 9), load_g, load_g_mask, 5, 4)
				 ?: operand_after(grows, MIN(morestack->size, 7), load_slot,
						  slot_mask, 3, 4),
		.g_sched_bp = operand_after(grows, morestack->size, save_bp, save_mask, 3, 1),
	};

	if (layout.g_sched_bp)
		layout.m_curg = operand_after(switches, systemstack->size, is_curg, exact, 3, 4);
	return layout;
}

static void find_morestack(struct search *search, struct go_morestack *found)
{
	const struct pclntab_function *morestack = named(search->functions, "runtime.morestack");
	const struct pclntab_function *schedule = named(search->functions, "runtime.schedule");
	const struct pclntab_function *systemstack =
		named(search->functions, "runtime.systemstack");

	if (!morestack || !schedule || !systemstack ||
	    !image_offset(search->image, morestack->start, &found->start) ||
	    !image_offset(search->image, schedule->start, &found->schedule_start))
		return;
	found->start += search->file->member_offset;
	found->schedule_start += search->file->member_offset;
	found->size = morestack->size;
	found->schedule_size = schedule->size;
	if (!ARCH_HAS_LINK_REGISTER)
		found->layout = read_layout(search, morestack, systemstack);
}

const struct go_morestack *go_morestack_of(const struct module *module)
{
	const struct go_binary *go = runtime_binary_of(module, &go_runtime);

	return go ? &go->morestack : NULL;
}

static void list_function(void *functions, const struct pclntab_function *function)
{
	g_array_append_vals(functions, function, 1);
}

static void go_binary_free(struct runtime_binary *binary)
{
	g_array_unref(((struct go_binary *)binary)->known_calls);
	g_free(binary);
}

static void find_known_calls(struct search *search)
{
	struct known_call *all;

	find_cgo_wrappers(search);
	find_closures(search);
	g_array_sort(search->known_calls, compare_u64);
	all = (void *)search->known_calls->data;
	for (unsigned int i = 1; i < search->known_calls->len; i++)
		if (all[i].start == all[i - 1].start)
			all[i].call = all[i - 1].call = 0;
}

static struct runtime_binary *go_detect(const struct elf_file *file,
					const struct unwind_table *table)
{
	FS_HANG_GUARD(file->status.st_dev);
	g_autoptr(GArray) functions = NULL;
	struct go_binary *go;
	struct search search;
	uint64_t start, end;

	if (!table || !table->go.functions)
		return NULL;
	functions = g_array_new(false, false, sizeof(struct pclntab_function));
	pclntab_read(file, list_function, functions);
	go = g_new0(struct go_binary, 1);
	go->binary.free = go_binary_free;
	go->known_calls = g_array_new(false, false, sizeof(struct known_call));
	search = (struct search){ file, functions, image_new(elf_file_segments(file, 0)),
				  go->known_calls, READ_BYTES_MAX };
	find_morestack(&search, &go->morestack);
	if (functions->len && go_frames_find_frameless_switches(&table->go, &start, &end)) {
		find_known_calls(&search);
		image_offset(search.image, start, &go->switches_start);
		go->switches_start += file->member_offset;
		go->switches_end = go->switches_start + (end - start);
	}
	image_unref(search.image);
	return &go->binary;
}

static int compare_with_known_call(const void *key, const void *member)
{
	const uint64_t *address = key;
	const struct known_call *known_call = member;

	return *address < known_call->start ? -1 : *address - known_call->start >= known_call->size;
}

static uint64_t call_shown_by(const GArray *known_calls, uint64_t address, uint64_t frame,
			      bool inner)
{
	const struct known_call *known_call = bsearch(&frame, known_calls->data, known_calls->len,
						      sizeof(*known_call), compare_with_known_call);

	return known_call && known_call->inner == inner &&
			       address - known_call->switch_start < known_call->switch_size
		       ? known_call->call
		       : 0;
}

/* 0 if the stack has no such frame, or has it in another module. */
static uint64_t address_in(const struct stack *stack, uint32_t index, const struct module *module)
{
	uint64_t address = 0;

	if (index < stack->depth && stack->frames[index].module == module)
		image_address(module->image, stack->frames[index].offset, &address);
	return address;
}

/* Finds the call that led to the switch at `index`, from its callee or else the next frame out. */
static bool find_caller(const struct stack *stack, uint32_t index, struct frame *caller)
{
	struct module *module = stack->frames[index].module;
	const GArray *known = ((const struct go_binary *)module->image->runtime)->known_calls;
	uint64_t address = address_in(stack, index, module), call;

	if (!known->len)
		return false;
	call = call_shown_by(known, address, address_in(stack, index - 1, module), true)
		       ?: call_shown_by(known, address, address_in(stack, index + 1, module),
					false);
	caller->module = module;
	return call && image_offset(module->image, call, &caller->offset);
}

static bool is_frameless_switch(struct frame frame)
{
	struct image *image = frame.module->image;
	const struct go_binary *go = image ? (const struct go_binary *)image->runtime : NULL;

	return go && go->binary.ops == &go_runtime && frame.offset >= go->switches_start &&
	       frame.offset < go->switches_end && image->unwind_table &&
	       rule_is_frameless_switch(
		       unwind_table_rule(image->unwind_table, image, frame.offset));
}

static bool go_rewrite(struct runtime *runtime, const struct runtime_sample *sample G_GNUC_UNUSED,
		       struct stack *stack, enum unwind_end *end)
{
	/* The CPU's own call stack misses no caller. */
	if (*end == UNWIND_TABLE_PENDING || runtime->host->context->stack_method == STACKS_LBR)
		return true;
	for (uint32_t i = 0; i + 1 < stack->depth; i++) {
		struct frame caller, *next = &stack->frames[i + 1];

		if (!is_frameless_switch(stack->frames[i]))
			continue;
		if (!find_caller(stack, i, &caller)) {
			*end = unwind_end_skipped(*end);
			continue;
		}
		if (stack->depth < stack->limit)
			stack->depth++;
		else if (*end == UNWIND_COMPLETE || *end == UNWIND_CALLER_SKIPPED)
			*end = UNWIND_FRAME_LIMIT;
		memmove(next + 1, next, (stack->depth - i - 2) * sizeof(*next));
		*next = caller;
	}
	return true;
}

const struct runtime_ops go_runtime = {
	.detect = go_detect,
	.rewrite = go_rewrite,
};
