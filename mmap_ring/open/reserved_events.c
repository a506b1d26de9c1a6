#include "mmap_ring/open/reserved_events.h"

#include <errno.h>

/* Returns 0 or -errno. */
static int add_plan(struct reserved_events *reserved, struct reserved_event reserve, pid_t tid)
{
	unsigned int levels = plan_grows(reserve.plan) ? reserved->dump_levels.count : 1;

	for (reserve.level = 0; reserve.level < levels; reserve.level++) {
		struct plan variant =
			plan_on_level(reserve.plan, &reserved->dump_levels.levels[reserve.level]);

		reserve.fd =
			plan_open(&variant, ROLE_SAMPLES, reserve.cpu, tid, 0, &reserve.leader);
		if (reserve.fd < 0)
			return reserve.fd;
		if (!reserved->list)
			reserved->list = g_array_new(false, false, sizeof(reserve));
		g_array_append_val(reserved->list, reserve);
	}
	return 0;
}

static int add_ring_group(struct reserved_events *reserved, const struct ring_group *group,
			  pid_t tid, unsigned int owner)
{
	const struct machine *machine = group->plans->machine;
	int result = 0;

	for (const struct cpu *cpu = machine->cpus; cpu < machine_end(machine); cpu++)
		for (unsigned int i = 0; i < group->count && !result; i++)
			if (plan_covers(&group->plans[i], cpu))
				result = add_plan(reserved,
						  (struct reserved_event){ cpu, group,
									   .plan = &group->plans[i],
									   .owner = owner },
						  tid);
	return result;
}

int reserved_events_add(struct reserved_events *reserved, pid_t tid, unsigned int owner)
{
	for (unsigned int i = 0; i < reserved->groups->count && !reserved->failure; i++) {
		int result = add_ring_group(reserved, &reserved->groups->list[i], tid, owner);

		if (result == -ESRCH || result == -EACCES || result == -EPERM)
			return result;
		reserved->failure = -result;
	}
	if (reserved->failure)
		reserved_events_close(reserved);
	return 0;
}

void reserved_events_remove(struct reserved_events *reserved, unsigned int first, unsigned int last)
{
	for (unsigned int i = reserved->list ? reserved->list->len : 0; i--;) {
		const struct reserved_event *reserve =
			&g_array_index(reserved->list, struct reserved_event, i);
		const struct kernel *kernel = reserve->plan->machine->kernel;

		if (reserve->owner < first || reserve->owner > last)
			continue;
		plan_close(kernel, reserve->fd, reserve->leader);
		g_array_remove_index(reserved->list, i);
	}
}

void reserved_events_remove_sampled(struct reserved_events *reserved, uint16_t event)
{
	for (unsigned int i = reserved->list ? reserved->list->len : 0; i--;) {
		const struct reserved_event *reserve =
			&g_array_index(reserved->list, struct reserved_event, i);
		const struct kernel *kernel = reserve->plan->machine->kernel;

		if (reserve->plan->index != event)
			continue;
		plan_close(kernel, reserve->fd, reserve->leader);
		g_array_remove_index_fast(reserved->list, i);
	}
}

bool reserved_events_take(struct reserved_events *reserved, struct reserved_event *reserve)
{
	GArray *list = reserved->list;

	if (!list || !list->len)
		return false;
	*reserve = g_array_index(list, struct reserved_event, list->len - 1);
	g_array_set_size(list, list->len - 1);
	return true;
}

void reserved_events_close(struct reserved_events *reserved)
{
	for (struct reserved_event reserve; reserved_events_take(reserved, &reserve);) {
		const struct kernel *kernel = reserve.plan->machine->kernel;

		plan_close(kernel, reserve.fd, reserve.leader);
	}
	g_clear_pointer(&reserved->list, g_array_unref);
}
