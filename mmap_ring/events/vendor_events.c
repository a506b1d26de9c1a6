#include "mmap_ring/events/vendor_events.h"

/* It has its own struct perf_event_attr, so this file can include no header of the kernel's. */
#include <perfmon/pfmlib_perf_event.h>

#include <dlfcn.h>
#include <stdbool.h>
#include <string.h>

/* The library may be newer than its header, and know more than PFM_PMU_MAX. */
#define MODELS_MAX 1024

/* libpfm4 is loaded by dlopen(), for relocating its tables would cost every run over 1 MB. */
#define PFM_FUNCTIONS(X)       \
	X(initialize)          \
	X(get_pmu_info)        \
	X(get_event_next)      \
	X(get_event_info)      \
	X(get_event_attr_info) \
	X(get_os_event_encoding)

#define PFM_MEMBER(name) typeof(pfm_##name) *(name);

/* The library's own state is global too. */
static struct {
	PFM_FUNCTIONS(PFM_MEMBER)
	GArray *cores; /* pfm_pmu_info_t: the models that describe this CPU */
	GPtrArray *names;
	char *failure;
} pfm;

#ifdef KTOP_STATIC
#define FIND(name) pfm.name = pfm_##name;

static bool find_functions(void)
{
	PFM_FUNCTIONS(FIND)
	return true;
}
#else
#define FIND(name) found = found && (pfm.name = dlsym(library, "pfm_" #name));

static bool find_functions(void)
{
	void *library = dlopen("libpfm.so.4", RTLD_NOW);
	bool found = library;

	PFM_FUNCTIONS(FIND)
	if (!found)
		pfm.failure = g_strdup_printf("vendors' event names need libpfm4: %s", dlerror());
	return found;
}
#endif

static const GArray *load_cores(void)
{
	if (pfm.cores)
		return pfm.cores;
	pfm.cores = g_array_new(false, false, sizeof(pfm_pmu_info_t));
	if (!find_functions() || pfm.initialize() != PFM_SUCCESS)
		return pfm.cores;
	for (int model = 0; model < MODELS_MAX; model++) {
		pfm_pmu_info_t info = { .size = sizeof(info) };

		if (pfm.get_pmu_info(model, &info) == PFM_SUCCESS && info.is_present &&
		    info.type == PFM_PMU_TYPE_CORE)
			g_array_append_val(pfm.cores, info);
	}
	return pfm.cores;
}

static bool encode(const pfm_pmu_info_t *core, const char *name, struct vendor_event *event)
{
	g_autofree char *qualified = g_strconcat(core->name, "::", name, NULL);
	struct perf_event_attr attr = { .size = sizeof(attr) };
	pfm_perf_encode_arg_t argument = { .attr = &attr, .size = sizeof(argument) };

	if (pfm.get_os_event_encoding(qualified, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &argument))
		return false;
	*event = (struct vendor_event){ attr.type, attr.config, attr.config1 };
	/* libpfm4 reads a last `.u` or `.k` as a modifier, which would be lost here. */
	return !attr.exclude_user && !attr.exclude_kernel;
}

/* Intel's architectural events are a model of their own, for the same PMU. */
static bool has_type(const GArray *events, uint32_t type)
{
	for (unsigned int i = 0; i < events->len; i++)
		if (g_array_index(events, struct vendor_event, i).type == type)
			return true;
	return false;
}

GArray *vendor_events_find(const char *name)
{
	GArray *events = g_array_new(false, false, sizeof(struct vendor_event));
	const GArray *cores = load_cores();
	struct vendor_event event;

	for (unsigned int i = cores->len; i--;)
		if (encode(&g_array_index(cores, pfm_pmu_info_t, i), name, &event) &&
		    !has_type(events, event.type))
			g_array_append_val(events, event);
	return events;
}

static void add_name(GHashTable *seen, const char *event, const char *mask)
{
	g_autofree char *joined = g_strjoin(".", event, mask, NULL);
	char *name = g_ascii_strdown(joined, -1);

	if (g_hash_table_contains(seen, name)) {
		g_free(name);
		return;
	}
	g_hash_table_add(seen, name);
	g_ptr_array_add(pfm.names, name);
}

static void add_names(GHashTable *seen, int index)
{
	pfm_event_info_t event = { .size = sizeof(event) };
	bool has_masks = false;

	if (pfm.get_event_info(index, PFM_OS_NONE, &event))
		return;
	for (int i = 0; i < event.nattrs; i++) {
		pfm_event_attr_info_t mask = { .size = sizeof(mask) };

		if (pfm.get_event_attr_info(index, i, PFM_OS_NONE, &mask) ||
		    mask.type != PFM_ATTR_UMASK)
			continue;
		has_masks = true;
		add_name(seen, event.name, mask.name);
	}
	if (!has_masks)
		add_name(seen, event.name, NULL);
}

const char *const *vendor_events_names(void)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	const GArray *cores = load_cores();

	if (pfm.names)
		return (const char *const *)pfm.names->pdata;
	pfm.names = g_ptr_array_new();
	for (unsigned int i = 0; i < cores->len; i++)
		for (int index = g_array_index(cores, pfm_pmu_info_t, i).first_event; index != -1;
		     index = pfm.get_event_next(index))
			add_names(seen, index);
	g_ptr_array_add(pfm.names, NULL);
	return (const char *const *)pfm.names->pdata;
}

const char *vendor_events_failure(void)
{
	load_cores();
	return pfm.failure;
}
