#include "mmap_ring/attach/spares.h"

#include <errno.h>

/* Returns 0 or -errno. */
static int add_plan(struct spares *spares, struct spare spare, pid_t tid)
{
	unsigned int rungs = plan_grows(spare.plan) ? spares->ladder.count : 1;

	for (spare.rung = 0; spare.rung < rungs; spare.rung++) {
		struct plan twin = plan_on_rung(spare.plan, &spares->ladder.rungs[spare.rung]);

		spare.fd = plan_open(&twin, ROLE_SAMPLES, spare.cpu, tid, 0);
		if (spare.fd < 0)
			return spare.fd;
		if (!spares->list)
			spares->list = g_array_new(false, false, sizeof(spare));
		g_array_append_val(spares->list, spare);
	}
	return 0;
}

static int add_lane(struct spares *spares, const struct lane *lane, pid_t tid, unsigned int owner)
{
	const struct machine *machine = lane->plans->machine;
	int result = 0;

	for (const struct cpu *cpu = machine->cpus; cpu < machine_end(machine); cpu++)
		for (unsigned int i = 0; i < lane->count && !result; i++)
			if (plan_covers(&lane->plans[i], cpu))
				result =
					add_plan(spares,
						 (struct spare){ cpu, lane, .plan = &lane->plans[i],
								 .owner = owner },
						 tid);
	return result;
}

int spares_add(struct spares *spares, pid_t tid, unsigned int owner)
{
	for (unsigned int i = 0; i < spares->lanes->count && !spares->failure; i++) {
		int result = add_lane(spares, &spares->lanes->list[i], tid, owner);

		if (result == -ESRCH || result == -EACCES || result == -EPERM)
			return result;
		spares->failure = -result;
	}
	if (spares->failure)
		spares_close(spares);
	return 0;
}

void spares_remove(struct spares *spares, unsigned int first, unsigned int last)
{
	for (unsigned int i = spares->list ? spares->list->len : 0; i--;) {
		const struct spare *spare = &g_array_index(spares->list, struct spare, i);
		const struct kernel *kernel = spare->plan->machine->kernel;

		if (spare->owner < first || spare->owner > last)
			continue;
		kernel->close(kernel->context, spare->fd);
		g_array_remove_index(spares->list, i);
	}
}

void spares_remove_event(struct spares *spares, uint16_t event)
{
	for (unsigned int i = spares->list ? spares->list->len : 0; i--;) {
		const struct spare *spare = &g_array_index(spares->list, struct spare, i);
		const struct kernel *kernel = spare->plan->machine->kernel;

		if (spare->plan->index != event)
			continue;
		kernel->close(kernel->context, spare->fd);
		g_array_remove_index_fast(spares->list, i);
	}
}

bool spares_take(struct spares *spares, struct spare *spare)
{
	GArray *list = spares->list;

	if (!list || !list->len)
		return false;
	*spare = g_array_index(list, struct spare, list->len - 1);
	g_array_set_size(list, list->len - 1);
	return true;
}

void spares_close(struct spares *spares)
{
	for (struct spare spare; spares_take(spares, &spare);) {
		const struct kernel *kernel = spare.plan->machine->kernel;

		kernel->close(kernel->context, spare.fd);
	}
	g_clear_pointer(&spares->list, g_array_unref);
}
