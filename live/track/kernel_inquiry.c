#include "live/track/kernel_inquiry.h"

#include "symbols/names/naming.h"

static unsigned int refresh(struct module *module)
{
	const struct kernel_inquiry *inquiry = module->namer_data;
	bool answered = inquiry->answer;

	return answered + naming_refresh(inquiry->census->core);
}

static bool pending(const struct module *module)
{
	const struct kernel_inquiry *inquiry = module->namer_data;

	return !inquiry->answer;
}

static struct module *stands_for(const struct module *module, uint64_t address)
{
	const struct kernel_inquiry *inquiry = module->namer_data;
	const struct census_answer *answer = inquiry->answer;
	struct module *core = inquiry->census->core;
	const struct tenant *tenant;
	uint64_t linked;

	/* At the start even the core's addresses come here. */
	if (!core->image || image_address(core->image, address, &linked))
		return core;
	tenant = answer ? tenant_list_find(answer->tenants, address) : NULL;
	if (!tenant || tenant->since > inquiry->from)
		return NULL;
	naming_refresh(tenant->module);
	return tenant->module;
}

static struct code_name look_up(const struct module *module, uint64_t address, bool demangled)
{
	enum name_gap gap = pending(module) ? NAME_LOADING : NAME_NOT_IN_KERNEL;
	const struct module *owner = stands_for(module, address);

	return owner ? naming_look_up(owner, address, demangled)
		     : code_name_new(module->name, module->name, gap);
}

static void release(struct module *module)
{
	struct kernel_inquiry *inquiry = module->namer_data;

	g_clear_pointer(&inquiry->question.recorded, g_ptr_array_unref);
	census_answer_free(inquiry->answer);
	census_unref(inquiry->census);
	g_free(inquiry);
}

static const struct namer namer = {
	.refresh = refresh,
	.pending = pending,
	.look_up = look_up,
	.release = release,
};

static void run(struct job *job)
{
	struct kernel_inquiry *inquiry = (struct kernel_inquiry *)job;
	struct census_answer *answer = census_take(inquiry->census, &inquiry->question);

	g_clear_pointer(&inquiry->question.recorded, g_ptr_array_unref);
	/* For the core's source lines. */
	inquiry->module->image = image_ref(inquiry->census->core->image);
	inquiry->answer = answer;
	inquiry->context->announce(inquiry->context->listener, IMAGE_SYMTAB);
}

static void finish(struct job *job)
{
	kernel_inquiry_unref(job);
}

struct kernel_inquiry *kernel_inquiry_new(struct census *census, uint64_t from)
{
	struct kernel_inquiry *inquiry = g_new(struct kernel_inquiry, 1);

	*inquiry = (struct kernel_inquiry){
		.job = { run, finish },
		.module = module_new(MODULE_KERNEL, census->core->name),
		.census = census_ref(census),
		.from = from,
	};
	inquiry->module->namer = &namer;
	inquiry->module->stands_for = stands_for;
	inquiry->module->namer_data = inquiry;
	inquiry->module->state = MODULE_LOADED;
	return inquiry;
}

void kernel_inquiry_unref(void *inquiry)
{
	module_unref(((struct kernel_inquiry *)inquiry)->module);
}

void kernel_inquiry_send(struct kernel_inquiry *inquiry, struct requests *requests,
			 const struct census_question *question)
{
	inquiry->question = *question;
	inquiry->context = &requests->context;
	module_ref(inquiry->module);
	loaders_submit(requests->loaders, &inquiry->job);
}
