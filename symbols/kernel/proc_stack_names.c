#include "symbols/kernel/proc_stack_names.h"

#include "symbols/core/symbolize.h"

static struct frame_name look_up(const struct module *module, uint64_t offset G_GNUC_UNUSED,
				 bool demangled G_GNUC_UNUSED)
{
	const char *symbol = module->symbolizer_data;

	/* For code without a symbol, /proc prints the address. */
	if (g_ascii_isdigit(*symbol))
		return frame_name_new(module->name, module->name, NAME_NOT_IN_KERNEL);
	return frame_name_new(symbol, module->name, NAME_FOUND);
}

static void release(struct module *module)
{
	g_free(module->symbolizer_data);
}

static const struct symbolizer_ops symbolizer = { .look_up = look_up, .release = release };

static struct module *new_module(const char *text)
{
	struct module *module = module_new(MODULE_KERNEL, strchr(text, '[') ?: "[kernel]");

	module->symbolizer = &symbolizer;
	module->symbolizer_data = g_strndup(text, strcspn(text, "+ "));
	module->state = MODULE_LOADED;
	return module;
}

void proc_stack_names_init(struct proc_stack_names *names)
{
	names->numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	names->modules = g_ptr_array_new_with_free_func((GDestroyNotify)module_unref);
	g_ptr_array_add(names->modules, new_module("0"));
}

void proc_stack_names_clear(struct proc_stack_names *names)
{
	g_ptr_array_unref(names->modules);
	g_hash_table_unref(names->numbers);
}

uint64_t proc_stack_names_address(struct proc_stack_names *names, const char *text)
{
	uint64_t number = GPOINTER_TO_UINT(g_hash_table_lookup(names->numbers, text));

	if (!number && names->modules->len < PROC_STACK_NAMES_MAX) {
		number = names->modules->len;
		g_hash_table_insert(names->numbers, g_strdup(text), GUINT_TO_POINTER(number));
		g_ptr_array_add(names->modules, new_module(text));
	}
	return PROC_STACK_NAMES_START + 2 * number + 1;
}
