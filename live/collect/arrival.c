#include "live/collect/arrival.h"

#include "symbols/core/image.h"

static struct mapping_hint hint_of(const struct sample_pipeline *pipeline,
				   const struct arrival *arrival, const struct module *module)
{
	const struct mapping *mapping = address_space_find_module(arrival->space, module);
	struct mapping_hint hint = { .tasks = { arrival->record->tid, arrival->record->pid } };

	if (mapping) {
		hint.start = mapping->start;
		hint.end = mapping->end;
	}
	if (pipeline->recorded)
		return (struct mapping_hint){};
	hint.tasks[2] = arrival->parent_pid;
	for (size_t i = 3; i < MAPPING_HINT_TASKS; i++) {
		const struct process *child =
			tasks_find_process(pipeline->tasks, hint.tasks[i - 1]);

		hint.tasks[i] = child ? child->parent_pid : 0;
	}
	return hint;
}

static void request_module(struct sample_pipeline *pipeline, const struct arrival *arrival,
			   struct module *module)
{
	enum module_state state = module->state;
	/* Its file system hung, and may have come back. */
	bool overdue = state == MODULE_UNREADABLE && module->reason == NAME_LOADING &&
		       pipeline->now > module->requested_at + 5 * LOADER_TIMEOUT;
	struct mapping_hint hint;

	/* A file that one process took with it may still be reached through another. */
	if (state == MODULE_LOADING || state == MODULE_LOADED ||
	    (state == MODULE_UNREADABLE && !overdue &&
	     (pipeline->recorded || module->requested_for == arrival->record->pid ||
	      pipeline->now < module->requested_at + LOADER_TIMEOUT / 10)))
		return;
	module->requested_at = pipeline->now;
	module->requested_for = arrival->record->pid;
	hint = hint_of(pipeline, arrival, module);
	requests_load(pipeline->requests, module, &hint);
}

void arrival_request_modules(struct sample_pipeline *pipeline, const struct arrival *arrival,
			     const struct stack *stack)
{
	for (uint32_t i = 0; i < stack->depth; i++)
		if (stack->frames[i].module->state != MODULE_LOADED &&
		    stack->frames[i].module->kind != MODULE_KERNEL)
			request_module(pipeline, arrival, stack->frames[i].module);
}

void arrival_request_table(struct sample_pipeline *pipeline, const struct arrival *arrival,
			   struct module *module)
{
	const struct image *image = module->image;
	struct mapping_hint hint;

	if (!image || image->claimed & IMAGE_UNWIND_TABLE)
		return;
	if (module->requested_at >= pipeline->stacks_since &&
	    (module->requested_for == arrival->record->pid ||
	     pipeline->now < module->requested_at + LOADER_TIMEOUT))
		return;
	module->requested_at = pipeline->now;
	module->requested_for = arrival->record->pid;
	hint = hint_of(pipeline, arrival, module);
	requests_load_table(pipeline->requests, module, &hint);
}

bool arrival_rewrite_frames(struct sample_pipeline *pipeline, const struct arrival *arrival,
			    struct stack *stack, enum unwind_end *end, bool may_wait)
{
	const struct runtime_sample sample = {
		arrival->record->pid, arrival->record->tid, arrival->program, arrival->record->time,
		arrival->space,	      pipeline->now,	    may_wait,
	};

	return runtimes_rewrite(pipeline->runtimes, &sample, stack, end);
}
