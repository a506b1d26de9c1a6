#include "symbols/kernel/quotes.h"

#include "symbols/names/naming.h"

static struct code_name look_up(const struct module *module, uint64_t offset G_GNUC_UNUSED,
				bool demangled G_GNUC_UNUSED)
{
	const char *symbol = module->namer_data;

	/* Code without a symbol is quoted by its address. */
	if (g_ascii_isdigit(*symbol))
		return code_name_new(module->name, module->name, NAME_NOT_IN_KERNEL);
	return code_name_new(symbol, module->name, NAME_FOUND);
}

static void release(struct module *module)
{
	g_free(module->namer_data);
}

static const struct namer namer = { .look_up = look_up, .release = release };

static struct module *new_module(const char *text)
{
	struct module *module = module_new(MODULE_KERNEL, strchr(text, '[') ?: "[kernel]");

	module->namer = &namer;
	module->namer_data = g_strndup(text, strcspn(text, "+ "));
	module->state = MODULE_LOADED;
	return module;
}

void quotes_init(struct quotes *quotes)
{
	quotes->numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	quotes->modules = g_ptr_array_new_with_free_func((GDestroyNotify)module_unref);
	g_ptr_array_add(quotes->modules, new_module("0"));
}

void quotes_clear(struct quotes *quotes)
{
	g_ptr_array_unref(quotes->modules);
	g_hash_table_unref(quotes->numbers);
}

uint64_t quotes_address(struct quotes *quotes, const char *text)
{
	uint64_t number = GPOINTER_TO_UINT(g_hash_table_lookup(quotes->numbers, text));

	if (!number && quotes->modules->len < QUOTES_MAX) {
		number = quotes->modules->len;
		g_hash_table_insert(quotes->numbers, g_strdup(text), GUINT_TO_POINTER(number));
		g_ptr_array_add(quotes->modules, new_module(text));
	}
	return QUOTES_START + 2 * number + 1;
}
