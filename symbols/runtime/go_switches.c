#include "symbols/runtime/go_switches.h"

#include "symbols/core/image.h"
#include "symbols/fs/hang_guard.h"

#define CALL 0xe8
#define CALL_SIZE 5
#define LEA_SIZE 7

/* A closure is filled in within so many bytes before the call that takes it. */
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

static int compare_starts(const void *left, const void *right)
{
	const uint64_t *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

static const struct pclntab_function *starting_at(const GArray *functions, uint64_t start)
{
	return bsearch(&start, functions->data, functions->len, sizeof(struct pclntab_function),
		       compare_starts);
}

/* The first: a wrapper for the other calling convention has the same name, and comes later. */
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

/* By the last `lea` of a function, or of the word that stands for one that captures nothing. */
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

/* Other packages' names stand for the runtime's code too, which all lies before its assembly. */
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

void go_switches_read(struct go_switches *switches, const struct elf_file *file,
		      const GArray *functions)
{
	FS_HANG_GUARD(file->status.st_dev);
	g_autoptr(GArray) segments = elf_file_segments(file);
	struct search search = { file, functions, image_new(g_array_ref(segments)),
				 g_array_new(false, false, sizeof(struct known_call)),
				 READ_BYTES_MAX };
	struct known_call *all;

	find_cgo_wrappers(&search);
	find_closures(&search);
	image_unref(search.image);
	g_array_sort(search.known_calls, compare_starts);
	all = (void *)search.known_calls->data;
	for (unsigned int i = 1; i < search.known_calls->len; i++)
		if (all[i].start == all[i - 1].start)
			all[i].call = all[i - 1].call = 0;
	switches->known_calls = search.known_calls;
}

void go_switches_clear(struct go_switches *switches)
{
	g_clear_pointer(&switches->known_calls, g_array_unref);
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

uint64_t go_switches_call(const struct go_switches *switches, uint64_t address, uint64_t inner,
			  uint64_t outer)
{
	if (!switches->known_calls || !switches->known_calls->len)
		return 0;
	return call_shown_by(switches->known_calls, address, inner, true)
		       ?: call_shown_by(switches->known_calls, address, outer, false);
}
