#include "tests/unit/support/inspection.h"

#include "live/track/proc_reading.h"
#include "symbols/core/symbolize.h"

static void ignore(void *listener G_GNUC_UNUSED, enum image_part part G_GNUC_UNUSED)
{
}

struct inspection *inspection_new(pid_t pid)
{
	struct inspection *inspection = g_new0(struct inspection, 1);
	struct proc_reading *reading = proc_reading_take(pid, false);

	inspection->settings.stacks.enabled = true;
	inspection->settings.stacks.method = STACKS_DWARF;
	inspection->context = (struct load_context){
		.settings = &inspection->settings,
		.images = image_store_new(),
		.announce = ignore,
	};
	inspection->modules = module_set_new();
	inspection->space = address_space_new(NULL);
	for (size_t i = 0; i < reading->mappings->len; i++) {
		const struct read_mapping *read =
			&g_array_index(reading->mappings, struct read_mapping, i);
		struct mapping mapping = { read->file.address, read->end, read->offset,
					   module_set_get(inspection->modules, &read->file, 0) };
		struct mapping_hint hint = { { pid, pid }, mapping.start, mapping.end };

		if (!mapping.module)
			continue;
		if (mapping.module->state == MODULE_IDLE)
			load_module(&inspection->context, mapping.module, &hint);
		address_space_map(&inspection->space, &mapping);
	}
	proc_reading_free(reading);
	return inspection;
}

void inspection_free(struct inspection *inspection)
{
	address_space_unref(inspection->space);
	module_set_free(inspection->modules);
	image_store_free(inspection->context.images);
	g_free(inspection);
}

char *inspection_describe(const struct stack *stack)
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
