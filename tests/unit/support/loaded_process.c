#include "tests/unit/support/loaded_process.h"

#include "live/track/proc_reading.h"
#include "symbols/core/symbolize.h"

static void ignore(void *listener G_GNUC_UNUSED, enum image_part part G_GNUC_UNUSED)
{
}

struct loaded_process *loaded_process_new(pid_t pid)
{
	struct loaded_process *process = g_new0(struct loaded_process, 1);
	struct proc_reading *reading = proc_reading_take(pid, false);

	process->settings.stacks.enabled = true;
	process->settings.stacks.method = STACKS_DWARF;
	process->context = (struct load_context){
		.settings = &process->settings,
		.unwind_tables = true,
		.images = image_store_new(),
		.announce = ignore,
	};
	process->modules = module_set_new();
	process->space = address_space_new(NULL);
	for (size_t i = 0; i < reading->mappings->len; i++) {
		const struct read_mapping *read =
			&g_array_index(reading->mappings, struct read_mapping, i);
		struct mapping mapping = { read->file.address, read->end, read->offset,
					   module_set_get(process->modules, &read->file, 0) };
		struct mapping_hint hint = { { pid, pid }, mapping.start, mapping.end };

		if (!mapping.module)
			continue;
		if (mapping.module->state == MODULE_IDLE)
			load_module(&process->context, mapping.module, &hint);
		address_space_map(&process->space, &mapping);
	}
	proc_reading_free(reading);
	return process;
}

void loaded_process_free(struct loaded_process *process)
{
	address_space_unref(process->space);
	module_set_free(process->modules);
	image_store_free(process->context.images);
	g_free(process);
}

char *loaded_process_describe(const struct stack *stack)
{
	GString *text = g_string_new(NULL);

	for (uint32_t i = 0; i < stack->depth; i++) {
		struct frame_name name;

		symbolize_refresh(stack->frames[i].module);
		name = symbolize(stack->frames[i].module, stack->frames[i].offset, true);
		g_string_append_printf(text, "%s%s", i ? ";" : "", name.symbol);
		g_ref_string_release(name.symbol);
		g_ref_string_release(name.dso);
	}
	return g_string_free(text, false);
}
