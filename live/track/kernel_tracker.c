#include "live/track/kernel_tracker.h"

#include "config/base/clock.h"
#include "symbols/core/symbolize.h"
#include "symbols/kernel/bpf_programs.h"
#include "symbols/kernel/kmod_scan.h"
#include "symbols/kernel/perf_data_kernel.h"
#include "symbols/kernel/proc_stack_names.h"

/* The least time between two lookups, when a change is likely and when it is not. */
#define LOOKUP_GAP (50 * NSEC_PER_MSEC)
#define UNCHANGED_GAP NSEC_PER_SEC

/* Scans run one at a time, so more would only block workers. */
#define PENDING_MAX 2

/* A parked sample may still need a region that has been removed. */
#define REMOVED_KEPT (2 * NSEC_PER_SEC)
#define REMOVED_MAX 1024

#define KERNEL_REGIONS_MAX (1 << 18)

/*
 * Placeholder for kernel addresses outside _stext.._etext whose module or BPF program is not known
 * yet. It is a `struct module` that gets its names from a later scan of the kernel, using only the
 * regions that existed from its first sample to its last. The collector creates and submits it, a
 * worker does the scan, and the display reads the result.
 */
struct pending_lookup {
	struct job job;
	struct module *module; /* owns the lookup */
	struct kmod_scan *kmod_scan;
	const struct load_context *context;
	uint64_t from; /* its samples were taken between this and the request */
	struct kmod_scan_request request;
	struct kmod_scan_result *_Atomic result;
};

struct kernel_tracker {
	uint64_t text_start; /* all addresses, until the start and where they are hidden */
	uint64_t text_last;  /* as an offset */
	struct module *core;
	struct proc_stack_names proc_names;

	struct perf_data_kernel *recorded; /* if set, it answers in place of all that follows */

	struct load_requests *requests;
	struct kmod_scan *kmod_scan;
	bool has_all_ksymbols; /* KSYMBOL records come from every task on every CPU */
	GPtrArray *regions;
	GPtrArray *removed; /* oldest first */

	uint64_t uevents;
	uint64_t uevents_read_at;
	uint64_t quiet_since;
	uint64_t counted_uevents; /* as they were before the modules in `regions` were counted */

	struct pending_lookup *open; /* not sent yet */
	GPtrArray *sent;	     /* oldest first */
	size_t applied;		     /* how many of those */
	const GPtrArray *counted;    /* the regions of the last one applied */
	uint64_t asked_at;
	bool last_scan_unchanged;
};

static unsigned int placeholder_refresh(struct module *module)
{
	const struct pending_lookup *lookup = module->symbolizer_data;
	bool done = lookup->result;

	return done + symbolize_refresh(lookup->kmod_scan->core);
}

static bool placeholder_pending(const struct module *module)
{
	const struct pending_lookup *lookup = module->symbolizer_data;

	return !lookup->result;
}

static struct module *resolve_placeholder(const struct module *module, uint64_t address)
{
	const struct pending_lookup *lookup = module->symbolizer_data;
	const struct kmod_scan_result *result = lookup->result;
	struct module *core = lookup->kmod_scan->core;
	const struct kernel_region *region;
	uint64_t linked;

	/* Until the first scan, even addresses in _stext.._etext come here. */
	if (!core->image || image_address(core->image, address, &linked))
		return core;
	region = result ? kernel_region_list_find(result->regions, address) : NULL;
	if (!region || region->since > lookup->from)
		return NULL;
	symbolize_refresh(region->module);
	return region->module;
}

static struct frame_name placeholder_look_up(const struct module *module, uint64_t address,
					     bool demangled)
{
	enum name_status gap = placeholder_pending(module) ? NAME_LOADING : NAME_NOT_IN_KERNEL;
	const struct module *owner = resolve_placeholder(module, address);

	return owner ? symbolize(owner, address, demangled)
		     : frame_name_new(module->name, module->name, gap);
}

static void placeholder_release(struct module *module)
{
	struct pending_lookup *lookup = module->symbolizer_data;

	g_clear_pointer(&lookup->request.recorded, g_ptr_array_unref);
	kmod_scan_result_free(lookup->result);
	kmod_scan_unref(lookup->kmod_scan);
	g_free(lookup);
}

static const struct symbolizer_ops symbolizer = {
	.refresh = placeholder_refresh,
	.pending = placeholder_pending,
	.look_up = placeholder_look_up,
	.release = placeholder_release,
};

static void lookup_run(struct job *job)
{
	struct pending_lookup *lookup = (struct pending_lookup *)job;
	struct kmod_scan_result *result = kmod_scan_run(lookup->kmod_scan, &lookup->request);

	g_clear_pointer(&lookup->request.recorded, g_ptr_array_unref);
	/* For the source lines of vmlinux. */
	lookup->module->image = image_ref(lookup->kmod_scan->core->image);
	lookup->result = result;
	lookup->context->announce(lookup->context->listener, IMAGE_SYMTAB);
}

static void pending_lookup_unref(void *lookup)
{
	module_unref(((struct pending_lookup *)lookup)->module);
}

static void lookup_finish(struct job *job)
{
	pending_lookup_unref(job);
}

static struct pending_lookup *pending_lookup_new(struct kmod_scan *kmod_scan, uint64_t from)
{
	struct pending_lookup *lookup = g_new(struct pending_lookup, 1);

	*lookup = (struct pending_lookup){
		.job = { lookup_run, lookup_finish },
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

/* Takes over the request's list. */
static void pending_lookup_send(struct pending_lookup *lookup, struct load_requests *requests,
				const struct kmod_scan_request *request)
{
	lookup->request = *request;
	lookup->context = &requests->context;
	module_ref(lookup->module);
	worker_pool_submit(requests->workers, &lookup->job);
}

struct kernel_tracker *kernel_tracker_new(struct load_requests *requests, bool local)
{
	struct kernel_tracker *tracker = g_new(struct kernel_tracker, 1);

	*tracker = (struct kernel_tracker){
		.text_last = UINT64_MAX,
		.core = module_new(MODULE_KERNEL, "[kernel]"),
		.requests = requests,
		.regions = kernel_region_list_new(),
		.removed = kernel_region_list_new(),
		.sent = g_ptr_array_new_with_free_func(pending_lookup_unref),
	};
	proc_stack_names_init(&tracker->proc_names);
	if (!local) {
		tracker->recorded = perf_data_kernel_new(requests->context.settings);
		tracker->text_start = UINT64_MAX;
		tracker->text_last = 0;
	}
	return tracker;
}

void kernel_tracker_free(struct kernel_tracker *tracker)
{
	g_clear_pointer(&tracker->recorded, perf_data_kernel_free);
	g_clear_pointer(&tracker->open, pending_lookup_unref);
	g_ptr_array_unref(tracker->sent);
	g_ptr_array_unref(tracker->removed);
	g_ptr_array_unref(tracker->regions);
	kmod_scan_unref(tracker->kmod_scan);
	proc_stack_names_clear(&tracker->proc_names);
	module_unref(tracker->core);
	g_free(tracker);
}

static void read_uevents(struct kernel_tracker *tracker)
{
	uint64_t before = tracker->uevents;

	tracker->uevents_read_at = clock_now();
	tracker->uevents = kmod_scan_uevents(tracker->kmod_scan);
	if (tracker->uevents != before)
		tracker->quiet_since = clock_now();
}

static void send_lookup(struct kernel_tracker *tracker)
{
	struct kmod_scan_request request = { .recorded = kernel_region_list_new() };

	for (size_t i = 0; i < tracker->regions->len; i++) {
		struct kernel_region *region = tracker->regions->pdata[i];

		if (region->kind == KERNEL_REGION_KSYMBOL)
			g_ptr_array_add(request.recorded, kernel_region_ref(region));
	}
	read_uevents(tracker);
	request.time = tracker->asked_at = tracker->uevents_read_at;
	request.uevents = tracker->uevents;
	request.quiet_since = tracker->quiet_since;
	g_ptr_array_add(tracker->sent, tracker->open);
	pending_lookup_send(g_steal_pointer(&tracker->open), tracker->requests, &request);
}

void kernel_tracker_start(struct kernel_tracker *tracker, bool has_all_ksymbols)
{
	const struct settings *settings = tracker->requests->context.settings;

	tracker->has_all_ksymbols = has_all_ksymbols;
	tracker->text_last = 0;
	tracker->core->state = MODULE_LOADING;
	tracker->kmod_scan = kmod_scan_new(&settings->symbols, tracker->core);
	tracker->uevents = kmod_scan_uevents(tracker->kmod_scan);
	tracker->open = pending_lookup_new(tracker->kmod_scan, 0);
	send_lookup(tracker);
}

/* A region that is still unconfirmed may have been given the samples of other code. */
static void remove_region(struct kernel_tracker *tracker, size_t index)
{
	struct kernel_region *region = g_ptr_array_steal_index(tracker->regions, index);

	kernel_region_set_name(region, false);
	g_ptr_array_add(tracker->removed, region);
}

static void insert_region(struct kernel_tracker *tracker, struct kernel_region *region)
{
	size_t index = kernel_region_list_rank(tracker->regions, region->start - 1);

	if (region->start >= region->end || tracker->regions->len >= KERNEL_REGIONS_MAX)
		return;
	/* For a region that is known only from kallsyms, the end is just an upper bound. */
	if (region->kind == KERNEL_REGION_KALLSYMS && index < tracker->regions->len)
		region->end = MIN(region->end,
				  ((struct kernel_region *)tracker->regions->pdata[index])->start);
	while (kernel_region_list_rank(tracker->regions, region->end - 1) > index)
		remove_region(tracker, index);
	g_ptr_array_insert(tracker->regions, index, kernel_region_ref(region));
}

static void insert_regions(struct kernel_tracker *tracker, const GPtrArray *regions,
			   uint64_t seen_at)
{
	for (size_t i = 0; i < regions->len; i++) {
		struct kernel_region *region = regions->pdata[i];
		const struct kernel_region *present =
			kernel_region_list_find(tracker->regions, region->start);

		region->until = MAX(region->until, seen_at);
		if (!present ||
		    (present->kind == KERNEL_REGION_KALLSYMS && present->start < region->start))
			insert_region(tracker, region);
	}
}

static bool survives_scan(const struct kernel_tracker *tracker, const struct kernel_region *region,
			  const struct pending_lookup *lookup)
{
	if (kernel_region_list_find(lookup->result->regions, region->start) == region)
		return true;
	if (region->kind == KERNEL_REGION_KSYMBOL && region->since > lookup->request.time)
		return true;
	return tracker->has_all_ksymbols &&
	       (region->kind == KERNEL_REGION_KSYMBOL || region->kind == KERNEL_REGION_KALLSYMS);
}

static void apply_result(struct kernel_tracker *tracker, const struct pending_lookup *lookup)
{
	const struct kmod_scan_result *result = lookup->result;
	const GArray *segments = tracker->core->image->segments;
	const struct segment *text = segments ? (void *)segments->data : NULL;

	tracker->text_start = text ? text->offset : 0;
	tracker->text_last = text ? text->size - 1 : UINT64_MAX;
	tracker->last_scan_unchanged = result->regions == tracker->counted;
	tracker->counted = result->regions;
	tracker->counted_uevents = lookup->request.uevents;

	for (size_t i = tracker->regions->len; i--;)
		if (!survives_scan(tracker, tracker->regions->pdata[i], lookup))
			remove_region(tracker, i);
	insert_regions(tracker, result->regions, lookup->request.time);
	if (result->listed && tracker->has_all_ksymbols)
		insert_regions(tracker, result->listed, 0);
}

/* A scan's result is applied at its own time among the records. */
static void apply_results(struct kernel_tracker *tracker, uint64_t time)
{
	for (; tracker->applied < tracker->sent->len; tracker->applied++) {
		const struct pending_lookup *lookup = tracker->sent->pdata[tracker->applied];

		if (!lookup->result || time < lookup->result->time)
			break;
		apply_result(tracker, lookup);
	}
}

static void follow_register(struct kernel_tracker *tracker, const struct record *record)
{
	const struct ksymbol_record *code = &record->ksymbol;
	struct kernel_region *region = kernel_region_new(
		tracker->core, KERNEL_REGION_KSYMBOL, code->bpf ? BPF_OWNER : tracker->core->name,
		code->start, code->start + code->length, record->time);

	region->symbol = g_strdup(code->name);
	if (tracker->has_all_ksymbols)
		kernel_region_set_name(region, true);
	insert_region(tracker, region);
	kernel_region_unref(region);
}

static void follow_unregister(struct kernel_tracker *tracker, const struct record *record)
{
	const struct ksymbol_record *code = &record->ksymbol;
	struct kernel_region *region = kernel_region_list_find(tracker->regions, code->start);

	if (!region || region->start != code->start)
		return;
	if (!g_strcmp0(region->symbol, code->name)) {
		region->until = record->time;
		kernel_region_set_name(region, true);
	}
	remove_region(tracker, kernel_region_list_rank(tracker->regions, code->start) - 1);
}

/* An unregistration may be among the lost records. The next scan finds the BPF programs again. */
static void follow_loss(struct kernel_tracker *tracker)
{
	for (size_t i = tracker->regions->len; i--;)
		if (((struct kernel_region *)tracker->regions->pdata[i])->kind !=
		    KERNEL_REGION_MODULE)
			remove_region(tracker, i);
}

static void forget_removed(struct kernel_tracker *tracker, uint64_t time)
{
	GPtrArray *removed = tracker->removed;
	size_t old = removed->len - MIN(removed->len, REMOVED_MAX);

	while (old < removed->len &&
	       ((struct kernel_region *)removed->pdata[old])->until + REMOVED_KEPT < time)
		old++;
	g_ptr_array_remove_range(removed, 0, old);
}

void kernel_tracker_set_release(struct kernel_tracker *tracker, const char *release)
{
	perf_data_kernel_set_release(tracker->recorded, release);
}

static void follow_recorded(struct kernel_tracker *tracker, const struct record *record)
{
	const struct ksymbol_record *code = &record->ksymbol;

	if (record->kind == RECORD_MMAP) {
		struct mapped_file file = tasks_mapped_file(record);

		perf_data_kernel_map(tracker->recorded, &file, record->mmap.length,
				     record->mmap.offset);
	} else if (record->kind == RECORD_KSYMBOL) {
		perf_data_kernel_add(tracker->recorded, code->start, code->length,
				     code->bpf ? BPF_OWNER : tracker->core->name,
				     code->removed ? NULL : code->name);
	}
}

void kernel_tracker_follow(struct kernel_tracker *tracker, const struct record *record)
{
	if (tracker->recorded)
		follow_recorded(tracker, record);
	if (!tracker->kmod_scan)
		return;
	apply_results(tracker, record->time);
	if (record->kind == RECORD_LOST_TRACKING)
		follow_loss(tracker);
	else if (record->ksymbol.removed)
		follow_unregister(tracker, record);
	else
		follow_register(tracker, record);
	forget_removed(tracker, record->time);
}

void kernel_tracker_tick(struct kernel_tracker *tracker, uint64_t time)
{
	if (!tracker->kmod_scan)
		return;
	apply_results(tracker, time);
	forget_removed(tracker, time);
	if (tracker->applied > 1) {
		g_ptr_array_remove_range(tracker->sent, 0, tracker->applied - 1);
		tracker->applied = 1;
	}
	if (tracker->open && tracker->sent->len - tracker->applied <= PENDING_MAX)
		send_lookup(tracker);
	else
		read_uevents(tracker);
}

void kernel_tracker_flush(struct kernel_tracker *tracker)
{
	/* That tick may have taken the last place. */
	if (tracker->open && tracker->sent->len - tracker->applied <= PENDING_MAX + 1)
		send_lookup(tracker);
}

static struct module *defer_lookup(struct kernel_tracker *tracker, uint64_t time)
{
	const struct pending_lookup *last = tracker->sent->pdata[tracker->sent->len - 1];
	bool changed =
		!tracker->last_scan_unchanged || tracker->uevents != tracker->counted_uevents;
	struct module *module;

	if (last->from <= time && time <= last->request.time)
		return last->module;
	if (!tracker->open)
		tracker->open = pending_lookup_new(tracker->kmod_scan, time);
	tracker->open->from = MIN(tracker->open->from, time);
	module = tracker->open->module;
	if (tracker->applied == tracker->sent->len &&
	    time >= tracker->asked_at + (changed ? LOOKUP_GAP : UNCHANGED_GAP))
		send_lookup(tracker);
	return module;
}

/* Samples are read some time after they were taken, so one check now covers a whole drain. */
static bool was_there(struct kernel_tracker *tracker, struct kernel_region *region, uint64_t time)
{
	if (time <= region->until)
		return true;
	if (region->kind == KERNEL_REGION_MODULE) {
		if (time > tracker->uevents_read_at)
			read_uevents(tracker);
		if (tracker->uevents == tracker->counted_uevents)
			region->until = tracker->uevents_read_at;
	} else if (region->id) {
		uint64_t now = clock_now();

		if (bpf_programs_has(region->id))
			region->until = now;
		else if (tracker->has_all_ksymbols)
			return true; /* its unregistration is still in the ring */
	} else {
		/*
		 * If KSYMBOL records may be missing, the name is withheld until a scan or the
		 * unregistration confirms it.
		 */
		if (!tracker->has_all_ksymbols)
			defer_lookup(tracker, time);
		return true;
	}
	return time <= region->until;
}

static struct module *find_outside_core(struct kernel_tracker *tracker, uint64_t address,
					uint64_t time)
{
	struct kernel_region *region;

	if (tracker->recorded)
		return perf_data_kernel_find(tracker->recorded, address,
					     tracker->requests->context.name_reader);
	apply_results(tracker, time);
	if (address - tracker->text_start <= tracker->text_last)
		return tracker->core;
	region = kernel_region_list_find(tracker->regions, address);
	if (region && region->since <= time && was_there(tracker, region, time))
		return region->module;
	for (size_t i = tracker->removed->len; i--;) {
		region = tracker->removed->pdata[i];
		if (region->start <= address && address < region->end && region->since <= time &&
		    time <= region->until && region->kind != KERNEL_REGION_KALLSYMS)
			return region->module;
	}
	return defer_lookup(tracker, time);
}

uint64_t kernel_tracker_named_address(struct kernel_tracker *tracker, const char *text)
{
	return proc_stack_names_address(&tracker->proc_names, text);
}

struct frame kernel_tracker_frame(struct kernel_tracker *tracker, uint64_t address, uint64_t time)
{
	struct module *named = proc_stack_names_module(&tracker->proc_names, address);

	if (G_UNLIKELY(named))
		return (struct frame){ named, 0 };
	if (G_LIKELY(address - tracker->text_start <= tracker->text_last))
		return (struct frame){ tracker->core, address };
	return (struct frame){ find_outside_core(tracker, address, time), address };
}
