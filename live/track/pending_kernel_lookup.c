#include "live/track/pending_kernel_lookup.h"

#include "symbols/core/symbolize.h"

static unsigned int refresh(struct module *module)
{
	const struct pending_lookup *lookup = module->symbolizer_data;
	bool answered = lookup->answer;

	return answered + symbolize_refresh(lookup->kmod_scan->core);
}

static bool pending(const struct module *module)
{
	const struct pending_lookup *lookup = module->symbolizer_data;

	return !lookup->answer;
}

static struct module *resolve_placeholder(const struct module *module, uint64_t address)
{
	const struct pending_lookup *lookup = module->symbolizer_data;
	const struct kmod_scan_result *answer = lookup->answer;
	struct module *core = lookup->kmod_scan->core;
	const struct kernel_region *region;
	uint64_t linked;

	/* At the start even the core's addresses come here. */
	if (!core->image || image_address(core->image, address, &linked))
		return core;
	region = answer ? kernel_region_list_find(answer->regions, address) : NULL;
	if (!region || region->since > lookup->from)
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
	struct pending_lookup *lookup = module->symbolizer_data;

	g_clear_pointer(&lookup->question.recorded, g_ptr_array_unref);
	kmod_scan_result_free(lookup->answer);
	kmod_scan_unref(lookup->kmod_scan);
	g_free(lookup);
}

static const struct symbolizer_ops symbolizer = {
	.refresh = refresh,
	.pending = pending,
	.look_up = look_up,
	.release = release,
};

static void run(struct job *job)
{
	struct pending_lookup *lookup = (struct pending_lookup *)job;
	struct kmod_scan_result *answer = kmod_scan_run(lookup->kmod_scan, &lookup->question);

	g_clear_pointer(&lookup->question.recorded, g_ptr_array_unref);
	/* For the core's source lines. */
	lookup->module->image = image_ref(lookup->kmod_scan->core->image);
	lookup->answer = answer;
	lookup->context->announce(lookup->context->listener, IMAGE_SYMTAB);
}

static void finish(struct job *job)
{
	pending_lookup_unref(job);
}

struct pending_lookup *pending_lookup_new(struct kmod_scan *kmod_scan, uint64_t from)
{
	struct pending_lookup *lookup = g_new(struct pending_lookup, 1);

	*lookup = (struct pending_lookup){
		.job = { run, finish },
		.module = module_new(MODULE_KERNEL, kmod_scan->core->name),
		.kmod_scan = kmod_scan_ref(kmod_scan),
		.from = from,
	};
	lookup->module->symbolizer = &symbolizer;
	lookup->module->resolve_placeholder = resolve_placeholder;
	lookup->module->symbolizer_data = lookup;
	lookup->module->state = MODULE_LOADED;
	return lookup;
}

void pending_lookup_unref(void *lookup)
{
	module_unref(((struct pending_lookup *)lookup)->module);
}

void pending_lookup_send(struct pending_lookup *lookup, struct load_requests *requests,
			 const struct kmod_scan_request *question)
{
	lookup->question = *question;
	lookup->context = &requests->context;
	module_ref(lookup->module);
	worker_pool_submit(requests->workers, &lookup->job);
}
