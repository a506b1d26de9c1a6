#include "symbols/kernel/tenant.h"

#include "symbols/kernel/bpf_programs.h"
#include "symbols/kernel/running.h"

struct tenant *tenant_new(struct module *core, enum tenant_kind kind, const char *owner,
			  uint64_t start, uint64_t end, uint64_t since)
{
	struct tenant *tenant = g_new(struct tenant, 1);

	*tenant = (struct tenant){
		.references = 1,
		.kind = kind,
		.module = module_new(MODULE_KERNEL, owner),
		.start = start,
		.end = end,
		.since = since,
	};
	tenant->module->core = module_ref(core);
	tenant->module->mapped_at = since;
	tenant->module->image = image_new(NULL);
	tenant->module->state = MODULE_LOADED;
	return tenant;
}

struct tenant *tenant_ref(struct tenant *tenant)
{
	tenant->references++;
	return tenant;
}

void tenant_unref(void *pointer)
{
	struct tenant *tenant = pointer;

	if (--tenant->references)
		return;
	module_unref(tenant->module);
	g_free(tenant->symbol);
	g_free(tenant);
}

void tenant_settle(struct tenant *tenant, bool named)
{
	struct image *image = tenant->module->image;
	struct symtab_draft *draft;

	if (!tenant->symbol || !image_claim(image, IMAGE_SYMTAB))
		return;
	draft = symtab_draft_new();
	symtab_draft_add(draft, tenant->start, tenant->end - tenant->start, tenant->symbol,
			 named ? strlen(tenant->symbol) : 0, 0);
	image_publish_symtab(image, symtab_finish(draft));
}

char *tenant_module_name(const struct module *module)
{
	return g_strndup(module->path + 1, strcspn(module->path + 1, "]"));
}

GPtrArray *tenant_list_new(void)
{
	return g_ptr_array_new_with_free_func(tenant_unref);
}

static int compare_starts(const void *left, const void *right)
{
	const struct tenant *a = *(void *const *)left, *b = *(void *const *)right;

	return (a->start > b->start) - (a->start < b->start);
}

void tenant_list_sort(GPtrArray *list)
{
	g_ptr_array_sort(list, compare_starts);
}

size_t tenant_list_rank(const GPtrArray *list, uint64_t address)
{
	size_t low = 0, high = list->len;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (((const struct tenant *)list->pdata[middle])->start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct tenant *tenant_list_find(const GPtrArray *list, uint64_t address)
{
	size_t rank = tenant_list_rank(list, address);
	struct tenant *tenant = rank ? list->pdata[rank - 1] : NULL;

	return tenant && address < tenant->end ? tenant : NULL;
}

void tenant_list_post(struct module *core, GPtrArray *list)
{
	GPtrArray *old;

	g_mutex_lock(&core->tenants_lock);
	old = core->tenants;
	core->tenants = list ? g_ptr_array_ref(list) : NULL;
	g_mutex_unlock(&core->tenants_lock);
	if (old)
		g_ptr_array_unref(old);
}

static bool is_present(const struct tenant *tenant)
{
	g_autofree char *name = tenant_module_name(tenant->module);

	return tenant->kind == TENANT_MODULE ? running_module_id(name) == tenant->id
					     : bpf_programs_has(tenant->id);
}

GPtrArray *tenant_list_present(struct module *core)
{
	GPtrArray *present = tenant_list_new();
	g_autoptr(GPtrArray) posted = NULL;

	g_mutex_lock(&core->tenants_lock);
	if (core->tenants)
		posted = g_ptr_array_ref(core->tenants);
	g_mutex_unlock(&core->tenants_lock);
	for (size_t i = 0; posted && i < posted->len; i++)
		if (is_present(posted->pdata[i]))
			g_ptr_array_add(present, tenant_ref(posted->pdata[i]));
	return present;
}
