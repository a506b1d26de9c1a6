#include "symbols/kernel/kernel_region.h"

#include "symbols/kernel/bpf_programs.h"
#include "symbols/kernel/running_kernel.h"

struct kernel_region *kernel_region_new(struct module *core, enum kernel_region_kind kind,
					const char *owner, uint64_t start, uint64_t end,
					uint64_t since)
{
	struct kernel_region *region = g_new(struct kernel_region, 1);

	*region = (struct kernel_region){
		.references = 1,
		.kind = kind,
		.module = module_new(MODULE_KERNEL, owner),
		.start = start,
		.end = end,
		.since = since,
	};
	region->module->core = module_ref(core);
	region->module->mapped_at = since;
	region->module->image = image_new(NULL);
	region->module->state = MODULE_LOADED;
	return region;
}

struct kernel_region *kernel_region_ref(struct kernel_region *region)
{
	region->references++;
	return region;
}

void kernel_region_unref(void *pointer)
{
	struct kernel_region *region = pointer;

	if (--region->references)
		return;
	module_unref(region->module);
	g_free(region->symbol);
	g_free(region);
}

void kernel_region_set_name(struct kernel_region *region, bool named)
{
	struct image *image = region->module->image;
	struct symtab_builder *builder;

	if (!region->symbol || !image_claim(image, IMAGE_SYMTAB))
		return;
	builder = symtab_builder_new();
	symtab_builder_add(builder, region->start, region->end - region->start, region->symbol,
			   named ? strlen(region->symbol) : 0, 0);
	image_publish_symtab(image, symtab_finish(builder));
}

char *kernel_region_module_name(const struct module *module)
{
	return g_strndup(module->path + 1, strcspn(module->path + 1, "]"));
}

GPtrArray *kernel_region_list_new(void)
{
	return g_ptr_array_new_with_free_func(kernel_region_unref);
}

static int compare_starts(const void *left, const void *right)
{
	const struct kernel_region *a = *(void *const *)left, *b = *(void *const *)right;

	return (a->start > b->start) - (a->start < b->start);
}

void kernel_region_list_sort(GPtrArray *list)
{
	g_ptr_array_sort(list, compare_starts);
}

size_t kernel_region_list_rank(const GPtrArray *list, uint64_t address)
{
	size_t low = 0, high = list->len;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (((const struct kernel_region *)list->pdata[middle])->start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct kernel_region *kernel_region_list_find(const GPtrArray *list, uint64_t address)
{
	size_t rank = kernel_region_list_rank(list, address);
	struct kernel_region *region = rank ? list->pdata[rank - 1] : NULL;

	return region && address < region->end ? region : NULL;
}

void kernel_region_list_publish(struct module *core, GPtrArray *list)
{
	GPtrArray *old;

	g_mutex_lock(&core->regions_lock);
	old = core->regions;
	core->regions = list ? g_ptr_array_ref(list) : NULL;
	g_mutex_unlock(&core->regions_lock);
	if (old)
		g_ptr_array_unref(old);
}

static bool is_present(const struct kernel_region *region)
{
	g_autofree char *name = kernel_region_module_name(region->module);

	return region->kind == KERNEL_REGION_MODULE ? running_module_id(name) == region->id
						    : bpf_programs_has(region->id);
}

GPtrArray *kernel_region_list_present(struct module *core)
{
	GPtrArray *present = kernel_region_list_new();
	g_autoptr(GPtrArray) posted = NULL;

	g_mutex_lock(&core->regions_lock);
	if (core->regions)
		posted = g_ptr_array_ref(core->regions);
	g_mutex_unlock(&core->regions_lock);
	for (size_t i = 0; posted && i < posted->len; i++)
		if (is_present(posted->pdata[i]))
			g_ptr_array_add(present, kernel_region_ref(posted->pdata[i]));
	return present;
}
