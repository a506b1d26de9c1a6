/*
 * For --check: what this machine lets this user profile, found by trying each thing. It changes
 * nothing. Main thread, with no session running.
 */
#pragma once

#include "config/settings.h"

enum ability {
	ABLE_OWN_TASKS,
	ABLE_WHOLE_SYSTEM,
	ABLE_KERNEL_SAMPLES,
	ABLE_HARDWARE_COUNTERS,
	ABLE_KERNEL_NAMES,
	ABLE_FOREIGN_FILES,
	ABLE_DELETED_FILES,
	ABLE_BUILD_IDS,
	ABLE_CGROUP_IDS,
	ABLE_LIBC_SYMBOLS,
	ABLE_SCRIPT_FRAMES,
	ABLE_VM_FRAMES,
	ABLE_TASK_FIGURES,
	ABILITY_COUNT,
};

struct check {
	bool able[ABILITY_COUNT];
	const char *cures[ABILITY_COUNT]; /* of those whose cure depends on the cause */
	int refusal;			  /* the errno, if nothing can be sampled */
	int paranoid;
	uint64_t max_rate;
	uint64_t max_stack;
	uint64_t lockable_bytes; /* UINT64_MAX if more than ktop takes unasked */
};

void check_machine(const struct settings *settings, struct check *check);
