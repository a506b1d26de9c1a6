#include "live/events/tracepoint/address_symbol.h"

#include <string.h>

#include "symbols/core/image.h"

static char *module_name_of(const struct module *module)
{
	const struct image *image = module->image;
	g_autofree char *name = NULL;

	if (module->kind != MODULE_KERNEL || image->reference_symbol || module->name[0] != '[')
		return NULL;
	name = g_strndup(module->name + 1, strcspn(module->name + 1, "]"));
	return g_ref_string_new_intern(name);
}

bool address_symbol_find(struct address_symbol *function, const struct frame *frame,
			 struct symbol_cache *cache)
{
	const struct module *module = frame->module;
	const struct symbol *symbol;
	const struct image *image;
	uint64_t address;

	symbol_cache_refresh(cache, frame->module);
	if (module->resolve_placeholder)
		module = module->resolve_placeholder(module, frame->offset);
	image = module ? module->image : NULL;
	if (!image || !image->symtab || !image_address(image, frame->offset, &address))
		return false;
	symbol = symtab_find(image->symtab, address);
	if (!symbol || !symbol->name)
		return false;
	*function = (struct address_symbol){
		.name = g_ref_string_new_intern(cache->settings->demangle
							? symtab_plain_name(image->symtab, symbol)
							: symtab_raw_name(image->symtab, symbol)),
		.module = module_name_of(module),
		.offset = address - symbol->start,
	};
	return true;
}

void function_clear(struct address_symbol *function)
{
	g_clear_pointer(&function->name, g_ref_string_release);
	g_clear_pointer(&function->module, g_ref_string_release);
}
