/* Prints the report of --check: what works on this machine, and how to get the rest. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "display/display.h"
#include "display/text/stdout_flush.h"
#include "live/machine_check.h"

#define LABEL "%-22s"

/* clang-format off */
static const struct item {
	const char *label;
	const char *cure;
	bool needs_sampling; /* where nothing opens, it cannot be tried */
} items[ABILITY_COUNT] = {
	[ABLE_OWN_TASKS] = { .label = "own processes" },
	[ABLE_WHOLE_SYSTEM] = { "whole system",
		"needs root, CAP_PERFMON or paranoid <= 0", true },
	[ABLE_KERNEL_SAMPLES] = { "kernel samples",
		"needs root, CAP_PERFMON or paranoid <= 1", true },
	[ABLE_HARDWARE_COUNTERS] = { "hardware counters",
		"cpu-clock stands in; a VM needs a virtual PMU", true },
	[ABLE_KERNEL_NAMES] = { "kernel names",
		"needs root or CAP_SYSLOG, and kernel.kptr_restrict <= 1", false },
	[ABLE_FOREIGN_FILES] = { "other users' files",
		"needs root, or CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH", false },
	[ABLE_DELETED_FILES] = { "deleted libraries",
		"needs root, CAP_SYS_ADMIN or CAP_CHECKPOINT_RESTORE", false },
	[ABLE_BUILD_IDS] = { "build ids",
		"needs Linux 5.12; files are told apart by inode", true },
	[ABLE_CGROUP_IDS] = { "cgroup ids",
		"needs Linux 5.7 with CONFIG_CGROUP_PERF", true },
	[ABLE_LIBC_SYMBOLS] = { "libc debug symbols",
		"install libc6-dbg or glibc-debuginfo, or use --debuginfod", false },
	[ABLE_SCRIPT_FRAMES] = { .label = "script names" },
	[ABLE_VM_FRAMES] = { .label = "Java and node names" },
	[ABLE_TASK_FIGURES] = { .label = "task statistics" },
};
/* clang-format on */

static const char *cure_for_refusal(int refusal)
{
	if (refusal == EACCES)
		return "needs root or paranoid <= 2";
	if (refusal == EPERM)
		return "allow perf_event_open in the seccomp profile, or run as root";
	if (refusal == ENOSYS)
		return "needs CONFIG_PERF_EVENTS, and a seccomp profile that allows it";
	return g_strerror(refusal);
}

static void print_ability(const struct check *check, enum ability ability)
{
	const struct item *item = &items[ability];

	if (check->able[ability])
		printf(LABEL "yes\n", item->label);
	else if (check->cures[ability])
		printf(LABEL "no: %s\n", item->label, check->cures[ability]);
	else if (item->needs_sampling && check->refusal)
		printf(LABEL "unknown\n", item->label);
	else
		printf(LABEL "no: %s\n", item->label,
		       item->cure ?: cure_for_refusal(check->refusal));
}

static void print_limits(const struct check *check)
{
	printf(LABEL "%d (kernel.perf_event_paranoid)\n", "paranoid", check->paranoid);
	printf(LABEL "%" PRIu64 " Hz (kernel.perf_event_max_sample_rate)\n", "highest rate",
	       check->max_rate);
	printf(LABEL "%" PRIu64 " (kernel.perf_event_max_stack)\n", "kernel and fp frames",
	       check->max_stack);
	if (check->refusal)
		printf(LABEL "unknown\n", "locked memory");
	else if (check->lockable_bytes == UINT64_MAX)
		printf(LABEL "enough\n", "locked memory");
	else
		printf(LABEL "%" PRIu64 " KiB (ulimit -l, kernel.perf_event_mlock_kb)\n",
		       "locked memory", check->lockable_bytes / 1024);
}

int check_report_run(const struct settings *settings, GError **error)
{
	struct check check;

	check_machine(settings, &check);
	for (int ability = 0; ability < ABILITY_COUNT; ability++)
		print_ability(&check, ability);
	putchar('\n');
	print_limits(&check);

	if (!stdout_flush("report", error))
		return EXIT_FAILURE;
	return check.refusal ? EXIT_FAILURE : EXIT_SUCCESS;
}
