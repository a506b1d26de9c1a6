#include "live/track/kernel_inquiry.h"

#include "symbols/core/symbolize.h"

static unsigned int refresh(struct module *module)
{
	const struct kernel_inquiry *inquiry = module->symbolizer_data;
	bool answered = inquiry->answer;

	return answered + symbolize_refresh(inquiry->kmod_scan->core);
}

static bool pending(const struct module *module)
{
	const struct kernel_inquiry *inquiry = module->symbolizer_data;

	return !inquiry->answer;
}

static struct module *resolve_placeholder(const struct module *module, uint64_t address)
{
	const struct kernel_inquiry *inquiry = module->symbolizer_data;
	const struct kmod_scan_result *answer = inquiry->answer;
	struct module *core = inquiry->kmod_scan->core;
	const struct kernel_region *region;
	uint64_t linked;

	/* At the start even the core's addresses come here. */
	if (!core->image || image_address(core->image, address, &linked))
		return core;
	region = answer ? kernel_region_list_find(answer->regions, address) : NULL;
	if (!region || region->since > inquiry->from)
		return NULL;
	symbolize_refresh(region->module);
	return region->module;
}

static struct frame_name look_up(const struct module *module, uint64_t address, bool demangled)
{
	enum name_status gap = pending(module) ? NAME_LOADING : NAME_NOT_IN_KERNEL;
	const struct module *owner = resolve_placeholder(module, address);

	return owner ? symbolize(owner, address, demangled)
		     : frame_name_new(module->name, module->name, gap);
}

static void release(struct module *module)
{
	struct kernel_inquiry *inquiry = module->symbolizer_data;

	g_clear_pointer(&inquiry->question.recorded, g_ptr_array_unref);
	kmod_scan_result_free(inquiry->answer);
	kmod_scan_unref(inquiry->kmod_scan);
	g_free(inquiry);
}

static const struct symbolizer_ops symbolizer = {
	.refresh = refresh,
	.pending = pending,
	.look_up = look_up,
	.release = release,
};

static void run(struct job *job)
{
	struct kernel_inquiry *inquiry = (struct kernel_inquiry *)job;
	struct kmod_scan_result *answer = kmod_scan_run(inquiry->kmod_scan, &inquiry->question);

	g_clear_pointer(&inquiry->question.recorded, g_ptr_array_unref);
	/* For the core's source lines. */
	inquiry->module->image = image_ref(inquiry->kmod_scan->core->image);
	inquiry->answer = answer;
	inquiry->context->announce(inquiry->context->listener, IMAGE_SYMTAB);
}

static void finish(struct job *job)
{
	kernel_inquiry_unref(job);
}

struct kernel_inquiry *kernel_inquiry_new(struct kmod_scan *kmod_scan, uint64_t from)
{
	struct kernel_inquiry *inquiry = g_new(struct kernel_inquiry, 1);

	*inquiry = (struct kernel_inquiry){
		.job = { run, finish },
		.module = module_new(MODULE_KERNEL, kmod_scan->core->name),
		.kmod_scan = kmod_scan_ref(kmod_scan),
		.from = from,
	};
	inquiry->module->symbolizer = &symbolizer;
	inquiry->module->resolve_placeholder = resolve_placeholder;
	inquiry->module->symbolizer_data = inquiry;
	inquiry->module->state = MODULE_LOADED;
	return inquiry;
}

void kernel_inquiry_unref(void *inquiry)
{
	module_unref(((struct kernel_inquiry *)inquiry)->module);
}

void kernel_inquiry_send(struct kernel_inquiry *inquiry, struct requests *requests,
			 const struct kmod_scan_request *question)
{
	inquiry->question = *question;
	inquiry->context = &requests->context;
	module_ref(inquiry->module);
	loaders_submit(requests->loaders, &inquiry->job);
}
