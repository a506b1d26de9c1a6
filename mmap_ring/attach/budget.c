#include "mmap_ring/attach/budget.h"

#include <inttypes.h>
#include <string.h>

#include "mmap_ring/plan/timers.h"

#define SPARE_FILES 1024
/* Each holds over a kilobyte of the kernel's memory, and takes a system call to switch. */
#define MAX_TWINS 16384

void budget_make_room(const struct kernel *kernel, uint64_t count)
{
	struct rlimit limit;

	if (kernel->file_limit(kernel->context, NULL, &limit) < 0 ||
	    limit.rlim_cur >= MIN(count + SPARE_FILES, limit.rlim_max))
		return;
	limit.rlim_cur = limit.rlim_max;
	if (!kernel->file_limit(kernel->context, &limit, NULL))
		g_info("raised the limit on open files to %" PRIu64, (uint64_t)limit.rlim_cur);
}

/* On one CPU, for one target and rung. */
static uint64_t count_events(const struct lanes *lanes)
{
	uint64_t count = lanes->plan_count;

	for (unsigned int i = 0; i < lanes->count; i++)
		count += timers_count(lanes->list[i].plans) - 1;
	return count;
}

void budget_fit_ladder(const struct outputs *outputs, uint64_t targets, struct ladder *ladder,
		       bool all_twins)
{
	const struct machine *machine = outputs->plan->machine;
	const struct kernel *kernel = machine->kernel;
	uint64_t each_rung = targets * machine->sampled_count * count_events(outputs->lanes);
	uint64_t needed = each_rung + targets * machine->cpu_count + outputs->count +
			  outputs->lanes->plan_count - 1;
	struct rlimit limit = { 0 };
	uint64_t room;

	budget_make_room(kernel, needed + MIN((ladder->count - !all_twins) * each_rung, MAX_TWINS));
	kernel->file_limit(kernel->context, NULL, &limit);
	room = limit.rlim_cur - MIN(limit.rlim_cur / 2, SPARE_FILES);
	room = MIN(room - MIN(room, needed), MAX_TWINS);
	/* The top rung goes last: it serves every stack that the others do. */
	while (ladder->count > 1 && (ladder->count - !all_twins) * each_rung > room) {
		g_info("too many descriptors for a dump of %u bytes", ladder->rungs[1].dump_size);
		ladder->count--;
		memmove(&ladder->rungs[1], &ladder->rungs[2],
			(ladder->count - 1) * sizeof(ladder->rungs[0]));
	}
	if (all_twins && each_rung > room)
		ladder->count = 0;
}
