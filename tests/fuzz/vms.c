/*
 * A thread and the memory of a virtual machine, for each one's step and reader. An input is a
 * header and the answers to their reads, in order, so the memory may change between any two.
 *
 * With FUZZ_SAVE=PID, the answers come from that process instead, and make the file `saved`.
 */
#include <fcntl.h>
#include <glob.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "symbols/core/symbolize.h"
#include "symbols/fs/proc_maps.h"
#include "symbols/runtime/vm_walker.h"
#include "symbols/runtime/vms.h"
#include "tests/fuzz/support/fuzz.h"
#include "tests/fuzz/support/saved_memory.h"

#define FRAMES_MAX 64
#define ROUNDS_MAX 64
#define TRIES_TO_SAVE 50

struct header {
	uint8_t binary;
	uint8_t is_flat;
	uint8_t fold;
	uint16_t repeat_from; /* unless 0, where the answers go on after the last */
	uint64_t bias;
	uint64_t text_start; /* of the binary; all else is anonymous */
	uint32_t text_size;
	uint64_t registers[ARCH_REGISTER_COUNT];
	uint8_t stack[2048];
};

struct installed {
	char *path;
	bool is_fixed; /* at its address */
	struct vm_binary *binary;
	struct module *module; /* its offsets are addresses */
};

static struct module *loaded_module(enum module_kind kind, const char *path)
{
	struct module *module = module_new(kind, path);

	module->state = MODULE_LOADED;
	return module;
}

#define VM_ADDRESS(ops) &(ops),

static void detect(GArray *all, const char *name)
{
	static const struct vm_ops *const vms[] = { FOR_EACH_VM(VM_ADDRESS) };
	SCOPED_ELF struct elf_file *file = elf_file_open(open(name, O_RDONLY | O_CLOEXEC));

	for (size_t i = 0; file && i < G_N_ELEMENTS(vms); i++) {
		struct installed found = { .binary = vms[i]->detect(file) };
		GArray *segments;

		if (!found.binary)
			continue;
		g_assert_true(found.binary->supported);
		found.path = realpath(name, NULL);
		found.is_fixed = file->header.e_type == ET_EXEC;
		found.binary->ops = vms[i];
		segments = g_array_new(false, false, sizeof(struct segment));
		g_array_append_vals(segments, &(struct segment){ .size = UINT32_MAX }, 1);
		found.module = loaded_module(MODULE_FILE, found.path);
		found.module->image = image_new(segments);
		found.module->image->runtime = &found.binary->base;
		image_publish_no_unwind_table(found.module->image);
		g_array_append_val(all, found);
	}
}

/* Debian's, and those that `make test-runtimes` has installed. */
static const GArray *installed_binaries(void)
{
	static GArray *all;
	g_autofree char *pattern = NULL;
	glob_t names;

	if (all)
		return all;
	all = g_array_new(false, false, sizeof(struct installed));
	pattern = g_strdup_printf(
		"{/usr,%s/*}/{bin/node,lib/{,*/}libnode.so.*,lib/jvm/{,java-*/}lib/server/libjvm.so}",
		g_getenv("KTOP_RUNTIMES") ?: "/nonexistent");
	glob(pattern, GLOB_BRACE, NULL, &names);
	for (size_t i = 0; i < names.gl_pathc; i++)
		detect(all, names.gl_pathv[i]);
	globfree(&names);
	g_assert(all->len);
	return all;
}

static struct address_space *make_space(const struct header *header, struct module *binary)
{
	struct module *anonymous = loaded_module(MODULE_ANONYMOUS, "[anon]");
	struct address_space *space = address_space_new(NULL);
	uint64_t start = header->text_start, end = start + header->text_size;

	address_space_map(&space, &(struct mapping){ 0, UINT64_C(1) << 48, 0, anonymous });
	if (start < end)
		address_space_map(&space,
				  &(struct mapping){ start, end, start - header->bias, binary });
	module_unref(anonymous);
	return space;
}

static void walk_once(const struct header *header, struct vm_walker *walker,
		      const struct address_space *space, struct stack *stack)
{
	static struct unwinder *unwinder;
	struct thread_state state = {
		.stack = header->stack,
		.stack_size = sizeof(header->stack),
		.stepper = vm_walker_begin(walker, space, 1, true),
	};
	enum unwind_end end = UNWIND_COMPLETE;
	struct mapping mapping;

	unwinder = unwinder ?: unwinder_new(0);
	memcpy(state.registers, header->registers, sizeof(state.registers));
	stack->depth = 0;
	if (!header->is_flat) {
		end = unwind_dwarf(unwinder, space, &state, stack);
	} else if (address_space_find(space, state.registers[ARCH_PC], &mapping)) {
		stack->frames[stack->depth++] = mapping_frame(&mapping, state.registers[ARCH_PC]);
		state.stepper->rename(state.stepper, header->is_flat & 1 ? &state : NULL, stack,
				      &end);
	}
	g_assert_cmpuint(end, <, UNWIND_END_COUNT);
	g_assert_cmpuint(stack->depth, <=, stack->limit);
}

static unsigned int count_named(const struct stack *stack)
{
	unsigned int count = 0;

	for (const struct frame *frame = stack->frames; frame < stack->frames + stack->depth;
	     frame++) {
		const GArray *lines =
			frame->module->kind == MODULE_MANAGED
				? frame->module->symbolizer->lines(frame->module, frame->offset)
				: NULL;

		if (lines)
			fuzz_touch_text(g_array_index(lines, struct source_frame, 0).name);
		count += !!lines;
	}
	return count;
}

static unsigned int walk(const struct header *header, const struct vm_process *process,
			 struct module *module)
{
	struct managed_frames *managed = managed_frames_new("fuzz");
	struct vm_cache *cache = vm_cache_new();
	struct vm_walker *walker = vm_walker_new(process, module, cache, managed, header->fold);
	struct address_space *space = make_space(header, module);
	struct frame frames[FRAMES_MAX];
	struct stack stack = { frames, 0, FRAMES_MAX };
	unsigned int count;

	walk_once(header, walker, space, &stack);
	for (int round = 0; round < ROUNDS_MAX && vm_walker_is_pending(walker); round++) {
		struct vm_batch *batch = vm_cache_take_batch(cache);

		vm_batch_read(batch, process);
		vm_cache_add_batch(cache, batch);
		walk_once(header, walker, space, &stack);
	}
	count = count_named(&stack);
	address_space_unref(space);
	vm_walker_free(walker);
	vm_cache_free(cache);
	managed_frames_free(managed);
	return count;
}

/* Returns the number of frames with a name. */
static unsigned int profile(const struct header *header, process_memory_reader *read, void *context)
{
	const GArray *all = installed_binaries();
	const struct installed *installed =
		&g_array_index(all, struct installed, header->binary % all->len);
	const struct vm_ops *ops = installed->binary->ops;
	struct vm_process process = {
		.binary = installed->binary,
		.memory = process_memory_new(read, context),
		.bias = header->bias,
	};
	unsigned int count = 0;

	process.state = ops->attach(&process);
	if (process.state) {
		count = walk(header, &process, installed->module);
		ops->detach(process.state);
	}
	process_memory_close(process.memory);
	return count;
}

/* The largest mapping of code is the text, and the file's start is the last before it. */
static void find_binary(pid_t pid, struct header *header)
{
	const GArray *all = installed_binaries();

	for (unsigned int i = 0; i < all->len && !header->text_size; i++) {
		const struct installed *each = &g_array_index(all, struct installed, i);
		struct maps *maps = maps_open(pid, MAPS_ALL);
		struct maps_line line;
		uint64_t base = 0;

		while (maps_next(maps, &line)) {
			if (strcmp(line.path, each->path) != 0)
				continue;
			base = line.offset ? base : line.start;
			if (!line.executable || line.end - line.start <= header->text_size)
				continue;
			header->binary = i;
			header->bias = each->is_fixed ? 0 : base;
			header->text_start = line.start;
			header->text_size = line.end - line.start;
		}
		maps_close(maps);
	}
	g_assert_true(header->text_size);
}

static void read_registers(pid_t tid, uint64_t *registers)
{
#ifdef __x86_64__
	/* Where struct user_regs_struct has each. */
	static const uint8_t slots[] = { 10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0, 16 };
#define SLOT(number) slots[number]
#else
#define SLOT(number) (number)
#endif
	uint64_t words[64];

	g_assert_true(!ptrace(PTRACE_GETREGSET, tid, GINT_TO_POINTER(NT_PRSTATUS),
			      &(struct iovec){ words, sizeof(words) }));
	for (int number = 0; number < ARCH_REGISTER_COUNT; number++)
		registers[number] = words[SLOT(number)];
}

/* Ends this process if the thread is in managed code. */
static void save_thread(pid_t pid, pid_t tid, struct header *header)
{
	struct saving saving = { process_memory_open(pid, tid, UINT64_MAX), g_byte_array_new() };

	if (!ptrace(PTRACE_SEIZE, tid, NULL, NULL) && !ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) &&
	    waitpid(tid, NULL, __WALL) == tid) {
		read_registers(tid, header->registers);
		process_memory_read(saving.memory, header->registers[ARCH_SP], header->stack,
				    sizeof(header->stack));
		g_byte_array_append(saving.input, (void *)header, sizeof(*header));
		if (profile(header, save_read, &saving) > 3) {
			g_free(fuzz_put_file("saved", saving.input->data, saving.input->len));
			_exit(EXIT_SUCCESS);
		}
		ptrace(PTRACE_DETACH, tid, NULL, NULL);
	}
	g_byte_array_unref(saving.input);
	process_memory_close(saving.memory);
}

/* The program runs in the first thread, or in the second. */
static void save(pid_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
	struct header header = {};

	find_binary(pid, &header);
	for (int try = 0; try < TRIES_TO_SAVE; try++) {
		g_autoptr(GDir) tasks = g_dir_open(path, 0, NULL);

		for (int i = 0; i < 2; i++)
			save_thread(pid, g_ascii_strtoull(g_dir_read_name(tasks), NULL, 10),
				    &header);
	}
	g_error("process %d runs no managed code", pid);
}

void fuzz_one(const uint8_t *data, size_t size)
{
	const char *pid = g_getenv("FUZZ_SAVE");
	struct header header;

	if (pid)
		save(g_ascii_strtoull(pid, NULL, 10));
	if (size < sizeof(header))
		return;
	memcpy(&header, data, sizeof(header));

	struct replay replay = {
		.answers = { .bytes = data + sizeof(header), .size = size - sizeof(header) },
		.repeat_from = header.repeat_from,
	};

	profile(&header, replay_read, &replay);
}
