#include "live/machine_check.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <gnu/libc-version.h>
#include <unistd.h>

#include "config/base/capability.h"
#include "config/base/fd.h"
#include "live/taskstats/netlink.h"
#include "mmap_ring/bpf/sample_program.h"
#include "mmap_ring/open/kernel_features.h"
#include "symbols/elf/elf_file.h"
#include "symbols/kernel/kallsyms.h"
#include "symbols/runtime/walker/object.h"

/* With kptr_restrict, addresses read as 0. So may per-CPU data before the first function. */
static bool note_first_function(void *seen, const struct kallsyms_line *line)
{
	*(bool *)seen = line->is_code && line->symbol.address;
	return !line->is_code || line->symbol.local;
}

static bool sees_kernel_addresses(void)
{
	bool seen = false;

	kallsyms_read(KALLSYMS_PATH, note_first_function, &seen);
	return seen;
}

/* There may be no process of another user to try, so this checks the capabilities instead. */
static bool reads_foreign_files(void)
{
	return has_capability(CAP_SYS_PTRACE) &&
	       (has_capability(CAP_DAC_READ_SEARCH) || has_capability(CAP_DAC_OVERRIDE));
}

static bool follows_map_files(void)
{
	g_autoptr(GDir) folder = g_dir_open("/proc/self/map_files", 0, NULL);
	const char *name = folder ? g_dir_read_name(folder) : NULL;
	g_autofree char *path = g_strconcat("/proc/self/map_files/", name, NULL);

	return name && g_file_test(path, G_FILE_TEST_IS_REGULAR);
}

static bool has_symtab(const struct elf_file *file)
{
	GElf_Shdr header;

	return file && elf_file_find_type(file, SHT_SYMTAB, &header);
}

static bool has_debug_file(const struct elf_file *binary)
{
	g_autofree char *id = elf_file_build_id_text(binary);
	g_autofree char *path = NULL;

	if (binary->build_id_size < 2)
		return false;
	path = g_strdup_printf("/usr/lib/debug/.build-id/%.2s/%s.debug", id, id + 2);
	return !access(path, R_OK);
}

static bool has_libc_symbols(void)
{
	struct elf_file *libc;
	Dl_info place;
	bool found;

	/*
	 * The version string is inside libc, whereas a function's address may be that of a PLT
	 * stub.
	 */
	if (!dladdr(gnu_get_libc_version(), &place))
		return false;
	libc = elf_file_open(open(place.dli_fname, O_RDONLY | O_CLOEXEC));
	found = libc && (has_symtab(libc) || has_debug_file(libc));
	elf_file_close(libc);
	return found;
}

/* Loads every walker, and attaches none. */
static const char *cure_script_frames(void)
{
	g_autoptr(GBytes) object = walker_object();
	g_autoptr(GError) error = NULL;
	struct sample_program *program = sample_program_load(object, &error);

	for (int language = 0; !error && language < WALKER_LANGUAGES; language++) {
		const char *name = walker_program_name(language);

		if (name)
			sample_program_load_handler(program, language, name, &error);
	}
	sample_program_free(program);
	return error ? g_intern_string(error->message) : NULL;
}

/* They take the right to read a process's memory. For other users', see ABLE_FOREIGN_FILES. */
static const char *cure_vm_frames(void)
{
	static const char *const cures_by_scope[] = {
		[1] = "needs root or CAP_SYS_PTRACE, but for a command that ktop starts",
		[2] = "needs root or CAP_SYS_PTRACE",
	};
	g_autofree char *text = file_read_text("/proc/sys/kernel/yama/ptrace_scope");
	uint64_t scope = g_ascii_strtoull(text ?: "0", NULL, 10);

	if (scope >= G_N_ELEMENTS(cures_by_scope))
		return "kernel.yama.ptrace_scope is 3, which lasts until a reboot";
	return has_capability(CAP_SYS_PTRACE) ? NULL : cures_by_scope[scope];
}

static const char *cure_task_figures(void)
{
	struct taskstats_netlink netlink;

	if (netlink_open(&netlink)) {
		netlink_listen(&netlink);
		netlink_close(&netlink);
	}
	netlink.problems |= !netlink_delays_are_on() << TASKSTATS_DELAYS_OFF;
	return netlink.problems ? taskstats_problem_text(g_bit_nth_lsf(netlink.problems, -1))
				: NULL;
}

void check_machine(const struct settings *settings, struct check *check)
{
	const char *script_cure = cure_script_frames();
	const char *vm_cure = cure_vm_frames();
	const char *task_cure = cure_task_figures();
	struct kernel_features features;

	kernel_features_find(settings, &features);
	*check = (struct check){
		.able = {
			[ABLE_OWN_TASKS] = features.own_tasks,
			[ABLE_WHOLE_SYSTEM] = features.cpu_wide,
			[ABLE_KERNEL_SAMPLES] = features.kernel,
			[ABLE_HARDWARE_COUNTERS] = features.hardware_counters,
			[ABLE_KERNEL_NAMES] = sees_kernel_addresses(),
			[ABLE_FOREIGN_FILES] = reads_foreign_files(),
			[ABLE_DELETED_FILES] = follows_map_files(),
			[ABLE_BUILD_IDS] = features.build_ids,
			[ABLE_CGROUP_IDS] = features.cgroup_ids,
			[ABLE_LIBC_SYMBOLS] = has_libc_symbols(),
			[ABLE_SCRIPT_FRAMES] = !script_cure,
			[ABLE_VM_FRAMES] = !vm_cure,
			[ABLE_TASK_FIGURES] = !task_cure,
		},
		.cures = { [ABLE_SCRIPT_FRAMES] = script_cure, [ABLE_VM_FRAMES] = vm_cure,
			   [ABLE_TASK_FIGURES] = task_cure },
		.refusal = features.refusal,
		.paranoid = features.paranoid,
		.max_rate = features.max_rate,
		.max_stack = features.max_stack,
		.lockable_bytes = features.lockable_bytes,
	};
}
