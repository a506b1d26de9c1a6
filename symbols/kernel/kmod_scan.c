#include "symbols/kernel/kmod_scan.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "config/base/clock.h"
#include "config/base/fd.h"
#include "symbols/core/build_id.h"
#include "symbols/core/image.h"
#include "symbols/kernel/bpf_programs.h"
#include "symbols/kernel/kallsyms.h"
#include "symbols/kernel/ko_file.h"
#include "symbols/kernel/leaf_caller.h"
#include "symbols/kernel/running_kernel.h"
#include "symbols/kernel/vmlinux.h"

/* The core kernel's names come from vmlinux, a --kallsyms file, or /proc/kallsyms. */

#define BOOT_ID_PATH "/proc/sys/kernel/random/boot_id"

static const char *fault_of_saved(const struct kallsyms_table *saved,
				  const struct kallsyms_table *live)
{
	g_autofree char *boot_id = NULL;

	if (!saved->text_start)
		return "it has no addresses for _stext and _etext; copy " KALLSYMS_PATH " as root";
	if (live && live->text_start)
		return saved->layout == live->layout
			       ? NULL
			       : "it is of another build than the running kernel";
	boot_id = file_read_text(BOOT_ID_PATH);
	if (boot_id && !g_strcmp0(g_strchomp(boot_id), saved->boot_id))
		return NULL;
	return "the kernel hides where its code is, and the file may be of another boot; "
	       "make it with `cat " BOOT_ID_PATH " " KALLSYMS_PATH "` as root";
}

static struct kallsyms_table *read_saved(const char *path, const struct kallsyms_table *live)
{
	struct kallsyms_table *saved = kallsyms_table_read(path, KALLSYMS_CORE);
	const char *fault = errno == EINVAL ? "not a regular file" : g_strerror(errno);

	if (saved && !(fault = fault_of_saved(saved, live)))
		return saved;
	g_message("not using kallsyms file %s: %s", path, fault);
	kallsyms_table_free(saved);
	return NULL;
}

/*
 * The image's one segment is where the text lies now; it has no segment and no names if that is
 * hidden. `live` is /proc/kallsyms, whose core symtab may be taken over, or NULL.
 */
static struct image *core_text_load(const struct symbol_settings *settings,
				    struct kallsyms_table *live)
{
	struct kallsyms_table *saved =
		settings->kallsyms ? read_saved(settings->kallsyms, live) : NULL;
	const struct kallsyms_table *layout = live && live->text_start ? live : saved;
	uint64_t start = layout ? layout->text_start : 0, end = layout ? layout->text_end : 0;
	struct image *image = vmlinux_load(settings, start, end);

	if (!image && layout) {
		struct kallsyms_table *names = saved ?: live;

		image = vmlinux_image_new("_stext", start, end, names->text_start);
		leaf_caller_publish_symtab(image, g_steal_pointer(&names->core));
	} else if (!image) {
		image = image_new(NULL);
		image_publish_symtab(image, symtab_finish(symtab_builder_new()));
	}
	kallsyms_table_free(saved);
	return image;
}

/* Reading kallsyms costs 70 ms or more. After a short burst, it is reread only this often. */
#define REREAD_PERIOD (20 * NSEC_PER_SEC)
#define REREAD_BURST 5

/* For more new modules than this, kallsyms is cheaper than their files. */
#define KO_FILES_MAX 4

/* A BPF program gets its addresses after the verifier, which never takes this long. */
#define VERIFIER_TIME_MAX (30 * NSEC_PER_SEC)

struct new_module {
	char name[64];
	uint64_t id;
};

/* One scan in progress. */
struct scan_state {
	struct kmod_scan *scan;
	const struct kmod_scan_request *request;
	GHashTable *known; /* the last scan's regions by key_of(), each value a GPtrArray */
	GPtrArray *found;
	GArray *new_modules;
	GPtrArray *new_functions; /* regions without a symbol */
	uint64_t time;
	uint64_t modules_since;
};

struct kmod_scan *kmod_scan_new(const struct symbol_settings *settings, struct module *core)
{
	struct kmod_scan *scan = g_new(struct kmod_scan, 1);

	*scan = (struct kmod_scan){
		.references = 1,
		.settings = settings,
		.core = module_ref(core),
		.uevents_fd = open("/sys/kernel/uevent_seqnum", O_RDONLY | O_CLOEXEC),
		.started = clock_now(),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.regions = kernel_region_list_new(),
	};
	return scan;
}

struct kmod_scan *kmod_scan_ref(struct kmod_scan *scan)
{
	scan->references++;
	return scan;
}

void kmod_scan_unref(struct kmod_scan *scan)
{
	if (!scan || --scan->references)
		return;
	fd_close(&scan->uevents_fd);
	g_ptr_array_unref(scan->regions);
	kernel_region_list_publish(scan->core, NULL);
	module_unref(scan->core);
	g_free(scan);
}

uint64_t kmod_scan_uevents(const struct kmod_scan *scan)
{
	char text[32] = "";

	if (pread(scan->uevents_fd, text, sizeof(text) - 1, 0) <= 0)
		return 0;
	return g_ascii_strtoull(text, NULL, 10);
}

static void *key_of(bool module, uint64_t id)
{
	return GSIZE_TO_POINTER(id << 1 | module);
}

static GHashTable *index_regions(const GPtrArray *regions)
{
	GHashTable *index =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);

	for (size_t i = 0; i < regions->len; i++) {
		struct kernel_region *region = regions->pdata[i];
		void *key = key_of(region->kind == KERNEL_REGION_MODULE, region->id);

		if (!g_hash_table_contains(index, key))
			g_hash_table_insert(index, key, g_ptr_array_new());
		g_ptr_array_add(g_hash_table_lookup(index, key), region);
	}
	return index;
}

static bool keep_known(struct scan_state *state, void *key)
{
	const GPtrArray *regions = g_hash_table_lookup(state->known, key);

	for (size_t i = 0; regions && i < regions->len; i++)
		g_ptr_array_add(state->found, kernel_region_ref(regions->pdata[i]));
	return regions;
}

static void scan_modules(struct scan_state *state)
{
	g_autofree char *text = state->request->uevents ? file_read_text("/proc/modules") : NULL;

	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		struct new_module module;

		if (!strstr(line, " Live "))
			continue;
		g_strlcpy(module.name, strsep(&line, " "), sizeof(module.name));
		module.id = running_module_id(module.name);
		if (module.id && !keep_known(state, key_of(true, module.id)))
			g_array_append_val(state->new_modules, module);
	}
}

static void scan_function(struct scan_state *state, uint32_t id, const struct bpf_code *code,
			  size_t i)
{
	uint64_t start = code->starts[i], end = start + code->sizes[i];
	struct kernel_region *region = kernel_region_list_find(state->request->recorded, start);

	if (region && region->start == start && region->end == end &&
	    code->loaded_at <= region->since) {
		region->id = id;
		kernel_region_set_name(region, true);
		g_ptr_array_add(state->found, kernel_region_ref(region));
		return;
	}
	region = kernel_region_new(state->scan->core, KERNEL_REGION_BPF, BPF_OWNER, start, end,
				   code->loaded_at < state->scan->started
					   ? 0
					   : MIN(clock_now(), code->loaded_at + VERIFIER_TIME_MAX));
	region->id = region->module->identity.inode = id;
	g_ptr_array_add(state->new_functions, region);
}

static void scan_programs(struct scan_state *state)
{
	struct bpf_code code;
	uint32_t id = 0;

	for (int seen = 0; seen < BPF_PROGRAMS_MAX && (id = bpf_programs_next(id)); seen++) {
		/* A program that is younger than the request may yet get a KSYMBOL record. */
		if (keep_known(state, key_of(false, id)) || !bpf_programs_describe(id, &code) ||
		    code.loaded_at > state->request->time)
			continue;
		for (size_t i = 0; i < code.count; i++)
			scan_function(state, id, &code, i);
	}
}

/* What was read is valid only if the module stayed loaded meanwhile. Takes over `symtab`. */
static void add_module(struct scan_state *state, const struct new_module *module,
		       struct symtab *symtab, uint64_t start, uint64_t end)
{
	g_autofree char *owner = g_strdup_printf("[%s]", module->name);
	g_autofree char *build_id = running_module_build_id(module->name);
	struct kernel_region *region = kernel_region_new(state->scan->core, KERNEL_REGION_MODULE,
							 owner, start, end, state->modules_since);

	region->id = region->module->identity.inode = module->id;
	/* The build id identifies the .ko file even after the module is unloaded. */
	build_id_parse(&region->module->identity, build_id);
	leaf_caller_publish_symtab(region->module->image, symtab);
	if (running_module_id(module->name) == module->id)
		g_ptr_array_add(state->found, region);
	else
		kernel_region_unref(region);
}

static void name_by_files(struct scan_state *state)
{
	for (size_t i = state->new_modules->len; i--;) {
		struct new_module *module =
			&g_array_index(state->new_modules, struct new_module, i);
		uint64_t start, end;
		struct symtab *symtab =
			ko_file_read(state->scan->settings, module->name, &start, &end);

		if (symtab)
			add_module(state, module, symtab, start, end);
		if (symtab || running_module_id(module->name) != module->id)
			g_array_remove_index_fast(state->new_modules, i);
	}
}

/* kallsyms has no sizes, and the page after a last function may be another's. */
static uint64_t page_end(uint64_t address)
{
	return (address | (sysconf(_SC_PAGESIZE) - 1)) + 1;
}

static void name_module(struct scan_state *state, const struct new_module *module,
			GHashTable *others)
{
	g_autofree char *owner = g_strdup_printf("[%s]", module->name);
	const GArray *array = g_hash_table_lookup(others, owner);
	const struct kernel_symbol *symbols = array ? (void *)array->data : NULL;
	struct kernel_symtab list = kernel_symtab_begin();
	uint64_t end = array ? page_end(symbols[array->len - 1].address) : 0;

	/* A module without code is kept too, so that the next scan does not find it new. */
	for (size_t i = 0; array && i < array->len; i++)
		kernel_symtab_add(&list, &symbols[i], end);
	add_module(state, module, kernel_symtab_finish(&list), array ? symbols[0].address : 0, end);
}

static void name_functions(struct scan_state *state, const GArray *symbols)
{
	kernel_region_list_sort(state->new_functions);
	for (size_t i = 0; symbols && i < symbols->len; i++) {
		const struct kernel_symbol *symbol =
			&g_array_index(symbols, struct kernel_symbol, i);
		struct kernel_region *region =
			kernel_region_list_find(state->new_functions, symbol->address);

		if (region && !region->symbol && region->start == symbol->address)
			region->symbol = g_strdup(symbol->name);
	}
	/* With bpf_jit_kallsyms off there is no name, now or later. */
	for (size_t i = 0; i < state->new_functions->len; i++) {
		struct kernel_region *region = state->new_functions->pdata[i];
		bool named = region->symbol;

		if (!bpf_programs_has(region->id))
			continue;
		region->symbol = region->symbol ?: g_strdup("");
		kernel_region_set_name(region, named);
		g_ptr_array_add(state->found, kernel_region_ref(region));
	}
}

static void name_by_kallsyms(struct scan_state *state, const struct kallsyms_table *kallsyms)
{
	for (size_t i = 0; i < state->new_modules->len; i++)
		name_module(state, &g_array_index(state->new_modules, struct new_module, i),
			    kallsyms->others);
	name_functions(state, g_hash_table_lookup(kallsyms->others, BPF_OWNER));
}

/* Lists trampolines, and BPF programs that ktop may not query. */
static GPtrArray *list_the_rest(const struct scan_state *state,
				const struct kallsyms_table *kallsyms)
{
	static const char *const owners[] = { BPF_OWNER, "[__builtin__ftrace]",
					      "[__builtin__kprobes]" };
	GPtrArray *listed = kernel_region_list_new();

	for (size_t i = 0; i < G_N_ELEMENTS(owners); i++) {
		const GArray *symbols = g_hash_table_lookup(kallsyms->others, owners[i]);

		for (size_t j = 0; symbols && j < symbols->len; j++) {
			const struct kernel_symbol *symbol =
				&g_array_index(symbols, struct kernel_symbol, j);
			struct kernel_region *region;

			if (kernel_region_list_find(state->new_functions, symbol->address))
				continue;
			region = kernel_region_new(state->scan->core, KERNEL_REGION_KALLSYMS,
						   i ? "[kernel]" : BPF_OWNER, symbol->address,
						   page_end(symbol->address), clock_now());
			region->symbol = g_strdup(symbol->name);
			kernel_region_set_name(region, true);
			g_ptr_array_add(listed, region);
		}
	}
	return listed;
}

static void name_at_first(struct scan_state *state, struct kmod_scan_result *result)
{
	struct kmod_scan *scan = state->scan;
	struct kallsyms_table *kallsyms =
		kallsyms_table_read(KALLSYMS_PATH, KALLSYMS_CORE | KALLSYMS_MODULES);

	if (kallsyms && kallsyms->text_start) {
		name_by_kallsyms(state, kallsyms);
		result->listed = list_the_rest(state, kallsyms);
	} else {
		scan->hidden = true;
	}
	scan->core->image = core_text_load(scan->settings, kallsyms);
	scan->core->state = MODULE_LOADED;
	kallsyms_table_free(kallsyms);
}

static void name_new_regions(struct scan_state *state)
{
	struct kmod_scan *scan = state->scan;
	struct kallsyms_table *kallsyms;

	if (state->new_modules->len <= KO_FILES_MAX)
		name_by_files(state);
	if ((!state->new_modules->len && !state->new_functions->len) ||
	    scan->next_reread > state->time + (REREAD_BURST - 1) * REREAD_PERIOD)
		return;
	scan->next_reread = MAX(scan->next_reread, state->time) + REREAD_PERIOD;
	g_info("reading " KALLSYMS_PATH " again");
	kallsyms = kallsyms_table_read(KALLSYMS_PATH, KALLSYMS_MODULES);
	if (kallsyms)
		name_by_kallsyms(state, kallsyms);
	kallsyms_table_free(kallsyms);
}

static bool is_same(const GPtrArray *a, const GPtrArray *b)
{
	return a->len == b->len &&
	       (!a->len || !memcmp(a->pdata, b->pdata, a->len * sizeof(void *)));
}

struct kmod_scan_result *kmod_scan_run(struct kmod_scan *scan,
				       const struct kmod_scan_request *request)
{
	struct kmod_scan_result *result = g_new0(struct kmod_scan_result, 1);
	g_autoptr(GArray) new_modules = g_array_new(false, false, sizeof(struct new_module));
	g_autoptr(GPtrArray) new_functions = kernel_region_list_new();
	g_autoptr(GPtrArray) found = kernel_region_list_new();
	struct scan_state state = { scan, request, NULL, found, new_modules, new_functions, 0, 0 };

	pthread_mutex_lock(&scan->lock);
	state.known = index_regions(scan->regions);
	scan_modules(&state);
	scan_programs(&state);
	g_hash_table_unref(state.known);
	result->time = state.time = clock_now();
	state.modules_since =
		kmod_scan_uevents(scan) == request->uevents ? request->quiet_since : state.time;

	if (!scan->core->image)
		name_at_first(&state, result);
	else if (!scan->hidden)
		name_new_regions(&state);
	kernel_region_list_sort(found);
	if (!is_same(found, scan->regions)) {
		g_ptr_array_unref(scan->regions);
		scan->regions = g_steal_pointer(&found);
		kernel_region_list_publish(scan->core, scan->regions);
	}
	result->regions = g_ptr_array_ref(scan->regions);
	pthread_mutex_unlock(&scan->lock);
	return result;
}

void kmod_scan_result_free(struct kmod_scan_result *result)
{
	if (!result)
		return;
	g_ptr_array_unref(result->regions);
	g_clear_pointer(&result->listed, g_ptr_array_unref);
	g_free(result);
}
