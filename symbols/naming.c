#include "symbols/naming.h"

#include <inttypes.h>

#include "symbols/image.h"

unsigned int naming_refresh(struct module *module)
{
	struct image *image = module->image;

	if (!image)
		return 0;
	image_take_symtab(image);
	return image->symtabs_taken;
}

bool naming_pending(const struct module *module)
{
	const struct image *image;

	if (module->state == MODULE_LOADING)
		return true;
	image = module->image;
	return image && !(image->finished & IMAGE_SYMTAB);
}

static struct code_name name_of(const char *symbol, const char *dso, bool named)
{
	return (struct code_name){ g_ref_string_new_intern(symbol), g_ref_string_new_intern(dso),
				   named };
}

struct code_name naming_look_up(const struct module *module, uint64_t offset, bool demangled)
{
	const char *stand_in = module->kind == MODULE_KERNEL ? module->name : NAME_UNKNOWN;
	const struct image *image = module->image;
	struct symtab *symtab = image ? image->symtab : NULL;
	g_autofree char *place = NULL;
	const struct symbol *symbol;
	uint64_t address;

	if (!symtab || !image_address(image, offset, &address))
		return name_of(stand_in, module->name, false);
	symbol = symtab_find(symtab, address);
	if (symbol && symbol->name) {
		const char *owner = symtab_owner(symtab, address);

		return name_of(demangled ? symtab_plain_name(symtab, symbol)
					 : symtab_raw_name(symtab, symbol),
			       owner ? owner : module->name, true);
	}
	if (!symbol || module->kind == MODULE_KERNEL)
		return name_of(stand_in, module->name, false);
	place = g_strdup_printf("%s+0x%" PRIx64, module->name, symbol->start);
	return name_of(place, module->name, false);
}
