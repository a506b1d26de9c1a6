#include "symbols/kernel/census.h"

#include <fcntl.h>
#include <unistd.h>

#include "config/clock.h"
#include "symbols/elf/build_id.h"
#include "symbols/kernel/bpf_programs.h"
#include "symbols/kernel/core_text.h"
#include "symbols/kernel/ko_file.h"
#include "symbols/kernel/leaf_caller.h"
#include "symbols/kernel/running.h"

/* kallsyms costs the kernel 70 ms or more. It is reread a few times at will, then this often. */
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

/* One census in progress. */
struct count {
	struct census *census;
	const struct census_question *question;
	GHashTable *known; /* the last census's tenants by key_of(), each value a GPtrArray */
	GPtrArray *found;
	GArray *new_modules;
	GPtrArray *new_functions; /* tenants without a symbol */
	uint64_t time;
	uint64_t modules_since;
};

struct census *census_new(const struct symbol_settings *settings, struct module *core)
{
	struct census *census = g_new(struct census, 1);

	*census = (struct census){
		.references = 1,
		.settings = settings,
		.core = module_ref(core),
		.uevents_fd = open("/sys/kernel/uevent_seqnum", O_RDONLY | O_CLOEXEC),
		.started = clock_now(),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.tenants = tenant_list_new(),
	};
	return census;
}

struct census *census_ref(struct census *census)
{
	census->references++;
	return census;
}

void census_unref(struct census *census)
{
	if (!census || --census->references)
		return;
	if (census->uevents_fd >= 0)
		close(census->uevents_fd);
	g_ptr_array_unref(census->tenants);
	tenant_list_post(census->core, NULL);
	module_unref(census->core);
	g_free(census);
}

uint64_t census_uevents(const struct census *census)
{
	char text[32] = "";

	if (pread(census->uevents_fd, text, sizeof(text) - 1, 0) <= 0)
		return 0;
	return g_ascii_strtoull(text, NULL, 10);
}

static void *key_of(bool module, uint64_t id)
{
	return GSIZE_TO_POINTER(id << 1 | module);
}

static GHashTable *index_tenants(const GPtrArray *tenants)
{
	GHashTable *index =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);

	for (size_t i = 0; i < tenants->len; i++) {
		struct tenant *tenant = tenants->pdata[i];
		void *key = key_of(tenant->kind == TENANT_MODULE, tenant->id);

		if (!g_hash_table_contains(index, key))
			g_hash_table_insert(index, key, g_ptr_array_new());
		g_ptr_array_add(g_hash_table_lookup(index, key), tenant);
	}
	return index;
}

static bool keep_known(struct count *count, void *key)
{
	const GPtrArray *tenants = g_hash_table_lookup(count->known, key);

	for (size_t i = 0; tenants && i < tenants->len; i++)
		g_ptr_array_add(count->found, tenant_ref(tenants->pdata[i]));
	return tenants;
}

static void count_modules(struct count *count)
{
	g_autofree char *text = count->question->uevents ? running_read("/proc/modules") : NULL;

	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		struct new_module module;

		if (!strstr(line, " Live "))
			continue;
		g_strlcpy(module.name, strsep(&line, " "), sizeof(module.name));
		module.id = running_module_id(module.name);
		if (module.id && !keep_known(count, key_of(true, module.id)))
			g_array_append_val(count->new_modules, module);
	}
}

static void count_function(struct count *count, uint32_t id, const struct bpf_code *code, size_t i)
{
	uint64_t start = code->starts[i], end = start + code->sizes[i];
	struct tenant *tenant = tenant_list_find(count->question->recorded, start);

	if (tenant && tenant->start == start && tenant->end == end &&
	    code->loaded_at <= tenant->since) {
		tenant->id = id;
		tenant_settle(tenant, true);
		g_ptr_array_add(count->found, tenant_ref(tenant));
		return;
	}
	tenant = tenant_new(count->census->core, TENANT_PROGRAM, BPF_OWNER, start, end,
			    code->loaded_at < count->census->started
				    ? 0
				    : MIN(clock_now(), code->loaded_at + VERIFIER_TIME_MAX));
	tenant->id = tenant->module->identity.inode = id;
	g_ptr_array_add(count->new_functions, tenant);
}

static void count_programs(struct count *count)
{
	struct bpf_code code;
	uint32_t id = 0;

	for (int seen = 0; seen < BPF_PROGRAMS_MAX && (id = bpf_programs_next(id)); seen++) {
		/* One that is younger than the question may yet be named by a record. */
		if (keep_known(count, key_of(false, id)) || !bpf_programs_describe(id, &code) ||
		    code.loaded_at > count->question->time)
			continue;
		for (size_t i = 0; i < code.count; i++)
			count_function(count, id, &code, i);
	}
}

/* What was read is the module's only if it stayed loaded meanwhile. Takes over `symtab`. */
static void add_module(struct count *count, const struct new_module *module, struct symtab *symtab,
		       uint64_t start, uint64_t end)
{
	g_autofree char *owner = g_strdup_printf("[%s]", module->name);
	g_autofree char *build_id = running_module_build_id(module->name);
	struct tenant *tenant = tenant_new(count->census->core, TENANT_MODULE, owner, start, end,
					   count->modules_since);

	tenant->id = tenant->module->identity.inode = module->id;
	/* By this, its file can still be told when it has been unloaded. */
	build_id_parse(&tenant->module->identity, build_id);
	leaf_caller_publish_symtab(tenant->module->image, symtab);
	if (running_module_id(module->name) == module->id)
		g_ptr_array_add(count->found, tenant);
	else
		tenant_unref(tenant);
}

static void name_by_files(struct count *count)
{
	for (size_t i = count->new_modules->len; i--;) {
		struct new_module *module =
			&g_array_index(count->new_modules, struct new_module, i);
		uint64_t start, end;
		struct symtab *symtab =
			ko_file_read(count->census->settings, module->name, &start, &end);

		if (symtab)
			add_module(count, module, symtab, start, end);
		if (symtab || running_module_id(module->name) != module->id)
			g_array_remove_index_fast(count->new_modules, i);
	}
}

/* kallsyms has no sizes, and the page after a last function may be another's. */
static uint64_t page_end(uint64_t address)
{
	return (address | (sysconf(_SC_PAGESIZE) - 1)) + 1;
}

static void name_module(struct count *count, const struct new_module *module, GHashTable *others)
{
	g_autofree char *owner = g_strdup_printf("[%s]", module->name);
	const GArray *array = g_hash_table_lookup(others, owner);
	const struct kernel_symbol *symbols = array ? (void *)array->data : NULL;
	struct function_list list = function_list_begin();
	uint64_t end = array ? page_end(symbols[array->len - 1].address) : 0;

	/* One without code is kept too, so that it is not new again. */
	for (size_t i = 0; array && i < array->len; i++)
		function_list_add(&list, &symbols[i], end);
	add_module(count, module, function_list_finish(&list), array ? symbols[0].address : 0, end);
}

static void name_functions(struct count *count, const GArray *symbols)
{
	tenant_list_sort(count->new_functions);
	for (size_t i = 0; symbols && i < symbols->len; i++) {
		const struct kernel_symbol *symbol =
			&g_array_index(symbols, struct kernel_symbol, i);
		struct tenant *tenant = tenant_list_find(count->new_functions, symbol->address);

		if (tenant && !tenant->symbol && tenant->start == symbol->address)
			tenant->symbol = g_strdup(symbol->name);
	}
	/* With bpf_jit_kallsyms off there is no name, now or later. */
	for (size_t i = 0; i < count->new_functions->len; i++) {
		struct tenant *tenant = count->new_functions->pdata[i];
		bool named = tenant->symbol;

		if (!bpf_programs_has(tenant->id))
			continue;
		tenant->symbol = tenant->symbol ?: g_strdup("");
		tenant_settle(tenant, named);
		g_ptr_array_add(count->found, tenant_ref(tenant));
	}
}

static void name_by_listing(struct count *count, const struct listing *listing)
{
	for (size_t i = 0; i < count->new_modules->len; i++)
		name_module(count, &g_array_index(count->new_modules, struct new_module, i),
			    listing->others);
	name_functions(count, g_hash_table_lookup(listing->others, BPF_OWNER));
}

/* Trampolines, and programs that we may not ask about. */
static GPtrArray *list_the_rest(const struct count *count, const struct listing *listing)
{
	static const char *const owners[] = { BPF_OWNER, "[__builtin__ftrace]",
					      "[__builtin__kprobes]" };
	GPtrArray *listed = tenant_list_new();

	for (size_t i = 0; i < G_N_ELEMENTS(owners); i++) {
		const GArray *symbols = g_hash_table_lookup(listing->others, owners[i]);

		for (size_t j = 0; symbols && j < symbols->len; j++) {
			const struct kernel_symbol *symbol =
				&g_array_index(symbols, struct kernel_symbol, j);
			struct tenant *tenant;

			if (tenant_list_find(count->new_functions, symbol->address))
				continue;
			tenant = tenant_new(count->census->core, TENANT_LISTED,
					    i ? "[kernel]" : BPF_OWNER, symbol->address,
					    page_end(symbol->address), clock_now());
			tenant->symbol = g_strdup(symbol->name);
			tenant_settle(tenant, true);
			g_ptr_array_add(listed, tenant);
		}
	}
	return listed;
}

static void name_at_first(struct count *count, struct census_answer *answer)
{
	struct census *census = count->census;
	struct listing *listing = listing_read(KALLSYMS_PATH, LISTING_CORE | LISTING_OTHERS);

	if (listing && listing->text_start) {
		name_by_listing(count, listing);
		answer->listed = list_the_rest(count, listing);
	} else {
		census->hidden = true;
	}
	census->core->image = core_text_load(census->settings, listing);
	census->core->state = MODULE_LOADED;
	listing_free(listing);
}

static void name_newcomers(struct count *count)
{
	struct census *census = count->census;
	struct listing *listing;

	if (count->new_modules->len <= KO_FILES_MAX)
		name_by_files(count);
	if ((!count->new_modules->len && !count->new_functions->len) ||
	    census->reread_debt > count->time + (REREAD_BURST - 1) * REREAD_PERIOD)
		return;
	census->reread_debt = MAX(census->reread_debt, count->time) + REREAD_PERIOD;
	g_info("reading " KALLSYMS_PATH " again");
	listing = listing_read(KALLSYMS_PATH, LISTING_OTHERS);
	if (listing)
		name_by_listing(count, listing);
	listing_free(listing);
}

static bool is_same(const GPtrArray *a, const GPtrArray *b)
{
	return a->len == b->len &&
	       (!a->len || !memcmp(a->pdata, b->pdata, a->len * sizeof(void *)));
}

struct census_answer *census_take(struct census *census, const struct census_question *question)
{
	struct census_answer *answer = g_new0(struct census_answer, 1);
	g_autoptr(GArray) new_modules = g_array_new(false, false, sizeof(struct new_module));
	g_autoptr(GPtrArray) new_functions = tenant_list_new();
	g_autoptr(GPtrArray) found = tenant_list_new();
	struct count count = { census, question, NULL, found, new_modules, new_functions, 0, 0 };

	pthread_mutex_lock(&census->lock);
	count.known = index_tenants(census->tenants);
	count_modules(&count);
	count_programs(&count);
	g_hash_table_unref(count.known);
	answer->time = count.time = clock_now();
	count.modules_since =
		census_uevents(census) == question->uevents ? question->quiet_since : count.time;

	if (!census->core->image)
		name_at_first(&count, answer);
	else if (!census->hidden)
		name_newcomers(&count);
	tenant_list_sort(found);
	if (!is_same(found, census->tenants)) {
		g_ptr_array_unref(census->tenants);
		census->tenants = g_steal_pointer(&found);
		tenant_list_post(census->core, census->tenants);
	}
	answer->tenants = g_ptr_array_ref(census->tenants);
	pthread_mutex_unlock(&census->lock);
	return answer;
}

void census_answer_free(struct census_answer *answer)
{
	if (!answer)
		return;
	g_ptr_array_unref(answer->tenants);
	g_clear_pointer(&answer->listed, g_ptr_array_unref);
	g_free(answer);
}
