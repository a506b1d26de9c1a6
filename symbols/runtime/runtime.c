#include "symbols/runtime/runtime.h"

#define RUNTIME_ADDRESS(ops) &(ops),

static const struct runtime_ops *const runtime_table[] = { FOR_EACH_RUNTIME(RUNTIME_ADDRESS) };

struct runtimes {
	struct runtime_host host;
	size_t count;
	struct runtime active[G_N_ELEMENTS(runtime_table)];
	struct runtime *stepping; /* the one that has begin(), or NULL */
};

struct runtime_binary *runtime_detect(const struct elf_file *file, const struct unwind_table *table)
{
	for (size_t i = 0; i < G_N_ELEMENTS(runtime_table); i++) {
		const struct runtime_ops *ops = runtime_table[i];
		struct runtime_binary *binary = ops->detect ? ops->detect(file, table) : NULL;

		if (binary) {
			binary->ops = ops;
			return binary;
		}
	}
	return NULL;
}

struct runtimes *runtimes_new(const struct runtime_host *host)
{
	struct runtimes *runtimes = g_new0(struct runtimes, 1);

	runtimes->host = *host;
	for (size_t i = 0; i < G_N_ELEMENTS(runtime_table); i++) {
		const struct runtime_ops *ops = runtime_table[i];

		if (ops->attach && !ops->reads_only_files && host->context->settings->input)
			continue;
		if (ops->begin)
			runtimes->stepping = &runtimes->active[runtimes->count];
		runtimes->active[runtimes->count++] = (struct runtime){
			.ops = ops,
			.host = &runtimes->host,
			.state = ops->init ? ops->init() : NULL,
			.processes = g_ptr_array_new(),
			.newest_by_pid = g_hash_table_new(NULL, NULL),
		};
	}
	return runtimes;
}

void runtimes_free(struct runtimes *runtimes)
{
	for (size_t i = 0; i < runtimes->count; i++) {
		struct runtime *runtime = &runtimes->active[i];

		for (size_t j = 0; j < runtime->processes->len; j++)
			runtime->ops->detach(runtime->processes->pdata[j]);
		g_hash_table_unref(runtime->newest_by_pid);
		g_ptr_array_unref(runtime->processes);
		if (runtime->ops->exit)
			runtime->ops->exit(runtime->state);
	}
	g_free(runtimes);
}

void runtime_check_end(struct runtime_process *process, uint64_t now)
{
	const struct runtime_host *host = process->runtime->host;

	if (process->ended_at == RUNTIME_STILL_RUNNING)
		process->ended_at = host->program_end(host->tasks, process, now);
}

static struct runtime_process *attach(struct runtime *runtime, const struct runtime_sample *sample)
{
	const struct runtime_process fresh = {
		.runtime = runtime,
		.pid = sample->pid,
		.began_at = sample->time,
		.sampled_at = sample->time,
		.ended_at = RUNTIME_STILL_RUNNING,
		.first_program = sample->program,
		.program = sample->program,
	};
	struct runtime_process *process = runtime->ops->attach(&fresh, sample);

	g_ptr_array_add(runtime->processes, process);
	g_hash_table_insert(runtime->newest_by_pid, GINT_TO_POINTER(sample->pid), process);
	return process;
}

struct runtime_process *runtime_find_process(const struct runtime *runtime,
					     const struct runtime_sample *sample)
{
	struct runtime_process *process =
		g_hash_table_lookup(runtime->newest_by_pid, GINT_TO_POINTER(sample->pid));

	if (!process || sample->program < process->first_program ||
	    sample->program > process->program)
		return NULL;
	return process;
}

struct runtime_process *runtime_get_process(struct runtime *runtime,
					    const struct runtime_sample *sample)
{
	struct runtime_process *process =
		g_hash_table_lookup(runtime->newest_by_pid, GINT_TO_POINTER(sample->pid));

	if (process && sample->program <= process->program)
		return runtime_find_process(runtime, sample);
	if (process) {
		runtime_check_end(process, sample->time);
		if (process->ended_at == RUNTIME_STILL_RUNNING) {
			process->program = sample->program;
			return process;
		}
	}
	if (runtime->processes->len == runtime->ops->processes_max)
		return NULL;
	return attach(runtime, sample);
}

bool runtimes_may_step(const struct runtimes *runtimes)
{
	return runtimes->stepping && runtimes->stepping->processes->len;
}

bool runtimes_begin(struct runtimes *runtimes, const struct runtime_sample *sample,
		    struct frame_stepper **stepper)
{
	return runtimes->stepping->ops->begin(runtimes->stepping, sample, stepper);
}

uint64_t runtimes_sought_at(const struct runtimes *runtimes)
{
	return runtimes->stepping ? runtimes->stepping->sought_at : 0;
}

uint64_t runtimes_changed_at(const struct runtimes *runtimes)
{
	return runtimes->stepping ? runtimes->stepping->changed_at : 0;
}

uint64_t runtimes_stepped_at(const struct runtimes *runtimes)
{
	uint64_t latest = 0;

	for (size_t i = 0; runtimes->stepping && i < runtimes->stepping->processes->len; i++) {
		const struct runtime_process *process = runtimes->stepping->processes->pdata[i];

		latest = MAX(latest, process->sampled_at);
	}
	return latest;
}

void runtimes_flush(struct runtimes *runtimes, uint64_t now)
{
	for (size_t i = 0; i < runtimes->count; i++) {
		const struct runtime *runtime = &runtimes->active[i];

		for (size_t j = 0; runtime->ops->flush && j < runtime->processes->len; j++)
			runtime->ops->flush(runtime->processes->pdata[j], now);
	}
}

/* A module that is not loaded may be a file that a JIT made for its code. */
static bool may_have_runtime_frames(const struct stack *stack)
{
	const struct module *previous = NULL;

	for (uint32_t i = 0; i < stack->depth; i++) {
		const struct module *module = stack->frames[i].module;
		const struct image *image;

		if (module == previous)
			continue;
		previous = module;
		image = module->image;
		if (module->kind == MODULE_ANONYMOUS || module->state != MODULE_LOADED ||
		    (image && image->runtime))
			return true;
	}
	return false;
}

bool runtimes_rewrite(struct runtimes *runtimes, const struct runtime_sample *sample,
		      struct stack *stack, enum unwind_end *end)
{
	bool for_all = may_have_runtime_frames(stack);

	for (size_t i = 0; i < runtimes->count; i++) {
		struct runtime *runtime = &runtimes->active[i];
		const struct runtime_ops *ops = runtime->ops;

		if ((for_all || (ops->wants && ops->wants(runtime, sample))) &&
		    !ops->rewrite(runtime, sample, stack, end))
			return false;
	}
	return true;
}

bool runtimes_find_cfi(struct runtimes *runtimes, const struct runtime_sample *sample,
		       uint64_t address, struct cfi_entry *entry)
{
	for (size_t i = 0; i < runtimes->count; i++) {
		struct runtime *runtime = &runtimes->active[i];

		if (runtime->ops->find_cfi &&
		    runtime->ops->find_cfi(runtime, sample, address, entry))
			return true;
	}
	return false;
}

static void tick_processes(struct runtime *runtime, uint64_t time)
{
	for (unsigned int i = runtime->processes->len; i--;) {
		struct runtime_process *process = runtime->processes->pdata[i];
		void *pid = GINT_TO_POINTER(process->pid);
		bool newest = g_hash_table_lookup(runtime->newest_by_pid, pid) == process;

		if (runtime->ops->tick(process, time))
			continue;
		g_ptr_array_remove_index_fast(runtime->processes, i);
		if (newest)
			g_hash_table_remove(runtime->newest_by_pid, pid);
	}
}

void runtimes_tick(struct runtimes *runtimes, uint64_t time)
{
	for (size_t i = 0; i < runtimes->count; i++) {
		struct runtime *runtime = &runtimes->active[i];

		tick_processes(runtime, time);
		if (runtime->ops->end_slice)
			runtime->ops->end_slice(runtime->state);
	}
}
