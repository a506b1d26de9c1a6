#include "live/collect/kernel_watch.h"

#include "symbols/kernel/kallsyms.h"

struct kernel_watch {
	struct requests *requests;
	struct module *kernel;
};

struct kernel_job {
	struct job job;
	const struct load_context *context;
	struct module *module;
};

struct kernel_watch *kernel_watch_new(struct requests *requests)
{
	struct kernel_watch *watch = g_new(struct kernel_watch, 1);

	*watch = (struct kernel_watch){ requests, module_new(MODULE_KERNEL, "[kernel]") };
	return watch;
}

void kernel_watch_free(struct kernel_watch *watch)
{
	module_unref(watch->kernel);
	g_free(watch);
}

static void run_job(struct job *job)
{
	struct kernel_job *load = (struct kernel_job *)job;
	struct image *image = image_new(NULL);

	image_publish_symtab(image, kallsyms_read("/proc/kallsyms"));
	load->module->image = image;
	load->module->state = MODULE_LOADED;
	load->context->announce(load->context->listener, IMAGE_SYMTAB);
}

static void free_job(struct job *job)
{
	module_unref(((struct kernel_job *)job)->module);
	g_free(job);
}

void kernel_watch_start(struct kernel_watch *watch)
{
	struct kernel_job job = { { run_job, free_job },
				  &watch->requests->context,
				  module_ref(watch->kernel) };

	watch->kernel->state = MODULE_LOADING;
	loaders_submit(watch->requests->loaders, g_memdup2(&job, sizeof(job)));
}

void kernel_watch_follow(struct kernel_watch *watch G_GNUC_UNUSED,
			 const struct record *record G_GNUC_UNUSED)
{
}

void kernel_watch_tick(struct kernel_watch *watch G_GNUC_UNUSED, uint64_t time G_GNUC_UNUSED)
{
}

struct frame kernel_watch_frame(struct kernel_watch *watch, uint64_t address)
{
	return (struct frame){ watch->kernel, address };
}
