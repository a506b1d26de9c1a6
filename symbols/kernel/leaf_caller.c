#include "symbols/kernel/leaf_caller.h"

#include "symbols/core/arch.h"

/* Pointer authentication preserves this bit, which marks a kernel address, and the low 48. */
#define KERNEL_BIT (UINT64_C(1) << 55)
#define SIGNATURE_BITS (UINT64_MAX << 48)

/* Modules and BPF programs are placed within this of the core. */
#define CODE_REACH (UINT64_C(2) << 30)

void leaf_caller_publish_symtab(struct image *image, struct symtab *symtab)
{
	if (ARCH_HAS_LINK_REGISTER)
		image_publish_bounds(image, symtab);
	image_publish_symtab(image, symtab);
}

uint64_t leaf_caller_address(uint64_t link, uint64_t pc)
{
	uint64_t address = link | SIGNATURE_BITS;

	if (!(link & KERNEL_BIT) || link % sizeof(uint32_t))
		return 0;
	return MAX(address, pc) - MIN(address, pc) < CODE_REACH ? address : 0;
}

static int compare_with_symbol(const void *key, const void *member)
{
	const uint64_t *address = key;
	const struct symbol *symbol = member;

	return *address < symbol->start ? -1 : *address - symbol->start >= symbol->size;
}

static const struct symbol *function_of(struct frame frame)
{
	const struct image *image = frame.module->image;
	GBytes *bounds = image ? image->function_bounds : NULL;
	uint64_t address;

	if (!bounds || !g_bytes_get_size(bounds) || !image_address(image, frame.offset, &address))
		return NULL;
	return bsearch(&address, g_bytes_get_data(bounds, NULL),
		       g_bytes_get_size(bounds) / sizeof(struct symbol), sizeof(struct symbol),
		       compare_with_symbol);
}

enum leaf_link leaf_caller_check(struct frame leaf, struct frame link)
{
	const struct symbol *own = function_of(leaf), *linked = function_of(link);

	if (linked)
		return linked == own ? LEAF_LINK_OWN : LEAF_LINK_CALLER;
	/* A BPF program is one function, and always builds a frame. */
	return !own && leaf.module->core && leaf.module == link.module ? LEAF_LINK_OWN
								       : LEAF_LINK_UNKNOWN;
}
