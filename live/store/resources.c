#include "live/store/resources.h"

static void limit_clear(void *limit)
{
	g_atomic_rc_box_release(((struct cgroup_limit *)limit)->path);
}

static void process_clear(void *process)
{
	process_resources_release(process);
}

struct resource_batch *resource_batch_new(void)
{
	struct resource_batch *batch = g_new0(struct resource_batch, 1);

	batch->limits = g_array_new(false, false, sizeof(struct cgroup_limit));
	batch->processes = g_array_new(false, false, sizeof(struct process_resources));
	g_array_set_clear_func(batch->limits, limit_clear);
	g_array_set_clear_func(batch->processes, process_clear);
	return batch;
}

void resource_batch_free(struct resource_batch *batch)
{
	if (!batch)
		return;
	g_array_unref(batch->limits);
	g_array_unref(batch->processes);
	g_free(batch);
}

/* Batches share their names. */
uint64_t resource_batch_bytes(const struct resource_batch *batch)
{
	if (!batch)
		return 0;
	return sizeof(*batch) + batch->limits->len * sizeof(struct cgroup_limit) +
	       batch->processes->len * sizeof(struct process_resources);
}

static void for_each_name(const struct process_resources *process, void (*visit)(void *name))
{
	char *names[] = { process->comm, process->cgroup, process->controlled[LIMIT_CPU],
			  process->controlled[LIMIT_MEMORY] };

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		if (names[i])
			visit(names[i]);
}

static void acquire_name(void *name)
{
	g_atomic_rc_box_acquire(name);
}

void process_resources_acquire(const struct process_resources *process)
{
	for_each_name(process, acquire_name);
}

void process_resources_release(struct process_resources *process)
{
	for_each_name(process, g_atomic_rc_box_release);
}
