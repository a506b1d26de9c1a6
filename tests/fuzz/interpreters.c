/*
 * The memory of an interpreter, for each language's walker and reader. An input is a header and the
 * answers to their reads, in order, so the memory may change between any two of them.
 *
 * With FUZZ_SAVE=PID, the answers come from that process instead, and make the file `saved`.
 */
#include <glob.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "config/base/fd.h"
#include "symbols/runtime/interpreters.h"
#include "symbols/runtime/script_cache.h"
#include "tests/fuzz/support/fuzz.h"
#include "tests/fuzz/support/saved_memory.h"
#include "tests/unit/support/saved_walk.h"

#ifdef WALK_X86_64
#include <asm/prctl.h>
#endif

struct header {
	uint8_t binary;
	uint8_t is_flat;
	uint16_t repeat_from; /* unless 0, where the answers go on after the last */
	uint64_t bias;
	struct walk_thread thread;
};

struct installed {
	char *path;
	bool is_fixed; /* at its address */
	struct interpreter_binary *binary;
};

#define INTERPRETER_ADDRESS(ops) &(ops),

static void detect(GArray *all, const char *name)
{
	static const struct interpreter_ops *const languages[] = { FOR_EACH_INTERPRETER(
		INTERPRETER_ADDRESS) };
	SCOPED_ELF struct elf_file *file = elf_file_open(open(name, O_RDONLY | O_CLOEXEC));

	for (size_t i = 0; file && i < G_N_ELEMENTS(languages); i++) {
		struct installed found = { .binary = languages[i]->detect(file) };

		if (!found.binary || !found.binary->supported) {
			g_free(found.binary);
			continue;
		}
		found.path = realpath(name, NULL);
		found.is_fixed = file->header.e_type == ET_EXEC;
		found.binary->ops = languages[i];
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
	pattern = g_strdup_printf("{/usr,%s/*}/{bin/{python3,php,perl},lib/{,*/}libruby*.so.?.?,"
				  "lib/perl5/*/core_perl/CORE/libperl.so}",
				  g_getenv("KTOP_RUNTIMES") ?: "/nonexistent");
	glob(pattern, GLOB_BRACE, NULL, &names);
	for (size_t i = 0; i < names.gl_pathc; i++)
		detect(all, names.gl_pathv[i]);
	globfree(&names);
	g_assert(all->len);
	return all;
}

static void name_frames(struct interpreter_process *process, const struct walker_record *record)
{
	static struct script_stack script;
	struct script_store *store = script_store_new();
	struct script_cache *cache = script_cache_new(store, process->binary->ops);
	struct script_batch *batch;

	script_cache_name(cache, record, 0, WALKER_MAX_FRAMES, &script);
	while ((batch = script_cache_take_batch(cache))) {
		script_batch_read(batch, process);
		script_cache_add_batch(cache, batch);
	}
	script_cache_name(cache, record, 0, WALKER_MAX_FRAMES, &script);
	script_cache_free(cache);
	script_store_free(store);
}

/* Returns the number of frames. The second walk has the first one's hint. */
static unsigned int profile(const struct header *header, process_memory_reader *read, void *context)
{
	const GArray *all = installed_binaries();
	const struct interpreter_binary *binary =
		g_array_index(all, struct installed, header->binary % all->len).binary;
	struct interpreter_process process = {
		.binary = binary,
		.memory = process_memory_new(read, context),
		.bias = header->bias,
		.entry.language = binary->ops->language,
		.entry.max_frames = header->is_flat ? 1 : WALKER_MAX_FRAMES,
	};
	unsigned int count = 0;
	uint64_t hint = 0;

	for (int walks = binary->ops->attach(&process) ? 2 : 0; walks; walks--) {
		g_autofree struct walker_record *record =
			saved_walk_run(process.memory, &process.entry, &header->thread, &hint);

		saved_walk_check(record, process.entry.max_frames);
		if (walks == 1)
			name_frames(&process, record);
		count = record->count;
	}
	process_memory_close(process.memory);
	return count;
}

static void find_binary(pid_t pid, struct header *header)
{
	g_autofree char *maps = file_read_text("/proc/%d/maps", pid);
	const GArray *all = installed_binaries();

	for (unsigned int i = 0; i < all->len; i++) {
		const struct installed *each = &g_array_index(all, struct installed, i);
		const char *line = strstr(maps, each->path);

		if (!line)
			continue;
		while (line > maps && line[-1] != '\n')
			line--;
		header->binary = i;
		header->bias = each->is_fixed ? 0 : g_ascii_strtoull(line, NULL, 16);
		return;
	}
	g_error("process %d runs no known interpreter", pid);
}

/* The thread stays stopped until this process ends. */
static void stop_thread(pid_t pid, struct walk_thread *thread)
{
	*thread = (struct walk_thread){ .pid = pid, .tid = pid };
	g_assert_true(!ptrace(PTRACE_SEIZE, pid, NULL, NULL) &&
		      !ptrace(PTRACE_INTERRUPT, pid, NULL, NULL) && waitpid(pid, NULL, 0) == pid);
#ifdef WALK_X86_64
	ptrace(PTRACE_ARCH_PRCTL, pid, &thread->pointer, ARCH_GET_FS);
#else
	ptrace(PTRACE_GETREGSET, pid, NT_ARM_TLS, &(struct iovec){ &thread->pointer, 8 });
#endif
}

static void save(pid_t pid)
{
	struct saving saving = { process_memory_open(pid, pid, UINT64_MAX), g_byte_array_new() };
	struct header header = {};

	stop_thread(pid, &header.thread);
	find_binary(pid, &header);
	g_byte_array_append(saving.input, (void *)&header, sizeof(header));
	g_assert_cmpuint(profile(&header, save_read, &saving), >, 0);
	g_free(fuzz_put_file("saved", saving.input->data, saving.input->len));
	_exit(EXIT_SUCCESS);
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
