#include "mmap_ring/attach/spares.h"

#include <errno.h>

int spares_add(struct spares *spares, pid_t tid, const struct cpu *cpu)
{
	const struct kernel *kernel = spares->plan->machine->kernel;

	for (unsigned int rung = 0; rung < spares->ladder.count && !spares->failure; rung++) {
		struct plan plan = plan_on_rung(spares->plan, &spares->ladder.rungs[rung]);
		struct perf_event_attr attr = plan_attr(&plan, ROLE_SAMPLES, cpu);
		int fd = kernel->open(kernel->context, &attr, tid, cpu->number, 0);

		if (fd == -ESRCH || fd == -EACCES || fd == -EPERM)
			return fd;
		if (fd < 0) {
			spares->failure = -fd;
			spares_close(spares);
			break;
		}
		if (!spares->list)
			spares->list = g_array_new(false, false, sizeof(struct spare));
		g_array_append_vals(spares->list, &(struct spare){ cpu, rung, fd }, 1);
	}
	return 0;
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
		const struct kernel *kernel = spares->plan->machine->kernel;

		kernel->close(kernel->context, spare.fd);
	}
	g_clear_pointer(&spares->list, g_array_unref);
}
