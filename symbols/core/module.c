#include "symbols/core/module.h"

#include "symbols/core/image.h"
#include "symbols/core/symbolize.h"

struct module *module_new(enum module_kind kind, const char *path)
{
	struct module *module = g_new0(struct module, 1);
	const char *slash;

	module->references = 1;
	module->kind = kind;
	module->path = g_strdup(path);
	slash = strrchr(module->path, '/');
	module->name = slash && slash[1] ? slash + 1 : module->path;
	if (kind == MODULE_UNKNOWN || kind == MODULE_JIT)
		module->state = MODULE_LOADED;
	if (kind == MODULE_UNKNOWN)
		module->reason = NAME_OUT_OF_REACH;
	return module;
}

struct module *module_ref(struct module *module)
{
	atomic_fetch_add_explicit(&module->references, 1, memory_order_relaxed);
	return module;
}

void module_unref(struct module *module)
{
	if (!module || --module->references)
		return;
	if (module->symbolizer)
		module->symbolizer->release(module);
	image_unref(module->image);
	module_unref(module->previous);
	module_unref(module->core);
	g_mutex_clear(&module->regions_lock);
	g_free(module->loaded_file.path);
	g_free(module->path);
	g_free(module);
}
