#include "live/track/kernel_watch.h"

#include "config/clock.h"
#include "live/track/kernel_inquiry.h"
#include "symbols/kernel/bpf_programs.h"
#include "symbols/kernel/perf_data_kernel.h"
#include "symbols/kernel/proc_stack_names.h"

/* The least time between two inquiries, if there is news to expect and if there is none. */
#define INQUIRY_GAP (50 * NSEC_PER_MSEC)
#define FRUITLESS_GAP NSEC_PER_SEC

/* They take turns, so more would only hold up loaders. */
#define UNANSWERED_MAX 2

/* A parked sample can come back for a tenant that has left. */
#define DEPARTED_STAY (2 * NSEC_PER_SEC)
#define DEPARTED_MAX 1024

#define KERNEL_REGIONS_MAX (1 << 18)

struct kernel_watch {
	uint64_t text_start; /* all addresses, until the start and where they are hidden */
	uint64_t text_last;  /* as an offset */
	struct module *core;
	struct proc_stack_names quotes;

	struct perf_data_kernel *recorded; /* if set, it answers in place of all that follows */

	struct requests *requests;
	struct kmod_scan *kmod_scan;
	bool hears_all; /* KSYMBOL records come from every task on every CPU */
	GPtrArray *regions;
	GPtrArray *departed; /* oldest first */

	uint64_t uevents;
	uint64_t uevents_read_at;
	uint64_t quiet_since;
	uint64_t counted_uevents; /* as they were before the modules in `tenants` were counted */

	struct kernel_inquiry *open; /* not sent yet */
	GPtrArray *sent;	     /* oldest first */
	size_t adopted;		     /* how many of those */
	const GPtrArray *counted;    /* the tenants of the last one adopted */
	uint64_t asked_at;
	bool fruitless;
};

struct kernel_watch *kernel_watch_new(struct requests *requests)
{
	struct kernel_watch *watch = g_new(struct kernel_watch, 1);

	*watch = (struct kernel_watch){
		.text_last = UINT64_MAX,
		.core = module_new(MODULE_KERNEL, "[kernel]"),
		.requests = requests,
		.regions = kernel_region_list_new(),
		.departed = kernel_region_list_new(),
		.sent = g_ptr_array_new_with_free_func(kernel_inquiry_unref),
	};
	proc_stack_names_init(&watch->quotes);
	if (requests->context.settings->input) {
		watch->recorded = perf_data_kernel_new(&requests->context.settings->symbols);
		watch->text_start = UINT64_MAX;
		watch->text_last = 0;
	}
	return watch;
}

void kernel_watch_free(struct kernel_watch *watch)
{
	g_clear_pointer(&watch->recorded, perf_data_kernel_free);
	g_clear_pointer(&watch->open, kernel_inquiry_unref);
	g_ptr_array_unref(watch->sent);
	g_ptr_array_unref(watch->departed);
	g_ptr_array_unref(watch->regions);
	kmod_scan_unref(watch->kmod_scan);
	proc_stack_names_clear(&watch->quotes);
	module_unref(watch->core);
	g_free(watch);
}

static void read_uevents(struct kernel_watch *watch)
{
	uint64_t before = watch->uevents;

	watch->uevents_read_at = clock_now();
	watch->uevents = kmod_scan_uevents(watch->kmod_scan);
	if (watch->uevents != before)
		watch->quiet_since = clock_now();
}

static void send_inquiry(struct kernel_watch *watch)
{
	struct kmod_scan_request question = { .recorded = kernel_region_list_new() };

	for (size_t i = 0; i < watch->regions->len; i++) {
		struct kernel_region *region = watch->regions->pdata[i];

		if (region->kind == KERNEL_REGION_KSYMBOL)
			g_ptr_array_add(question.recorded, kernel_region_ref(region));
	}
	read_uevents(watch);
	question.time = watch->asked_at = watch->uevents_read_at;
	question.uevents = watch->uevents;
	question.quiet_since = watch->quiet_since;
	g_ptr_array_add(watch->sent, watch->open);
	kernel_inquiry_send(g_steal_pointer(&watch->open), watch->requests, &question);
}

void kernel_watch_start(struct kernel_watch *watch, bool hears_all)
{
	const struct settings *settings = watch->requests->context.settings;

	watch->hears_all = hears_all;
	watch->text_last = 0;
	watch->core->state = MODULE_LOADING;
	watch->kmod_scan = kmod_scan_new(&settings->symbols, watch->core);
	watch->uevents = kmod_scan_uevents(watch->kmod_scan);
	watch->open = kernel_inquiry_new(watch->kmod_scan, 0);
	send_inquiry(watch);
}

/* A tenant that nothing has vouched for by now may have lent its module to another's samples. */
static void evict(struct kernel_watch *watch, size_t index)
{
	struct kernel_region *region = g_ptr_array_steal_index(watch->regions, index);

	kernel_region_set_name(region, false);
	g_ptr_array_add(watch->departed, region);
}

static void admit(struct kernel_watch *watch, struct kernel_region *region)
{
	size_t index = kernel_region_list_rank(watch->regions, region->start - 1);

	if (region->start >= region->end || watch->regions->len >= KERNEL_REGIONS_MAX)
		return;
	/* A listed one's end is only a bound. */
	if (region->kind == KERNEL_REGION_KALLSYMS && index < watch->regions->len)
		region->end = MIN(region->end,
				  ((struct kernel_region *)watch->regions->pdata[index])->start);
	while (kernel_region_list_rank(watch->regions, region->end - 1) > index)
		evict(watch, index);
	g_ptr_array_insert(watch->regions, index, kernel_region_ref(region));
}

static void admit_all(struct kernel_watch *watch, const GPtrArray *regions, uint64_t seen_at)
{
	for (size_t i = 0; i < regions->len; i++) {
		struct kernel_region *region = regions->pdata[i];
		const struct kernel_region *present =
			kernel_region_list_find(watch->regions, region->start);

		region->until = MAX(region->until, seen_at);
		if (!present ||
		    (present->kind == KERNEL_REGION_KALLSYMS && present->start < region->start))
			admit(watch, region);
	}
}

static bool outlasts(const struct kernel_watch *watch, const struct kernel_region *region,
		     const struct kernel_inquiry *inquiry)
{
	if (kernel_region_list_find(inquiry->answer->regions, region->start) == region)
		return true;
	if (region->kind == KERNEL_REGION_KSYMBOL && region->since > inquiry->question.time)
		return true;
	return watch->hears_all &&
	       (region->kind == KERNEL_REGION_KSYMBOL || region->kind == KERNEL_REGION_KALLSYMS);
}

static void adopt(struct kernel_watch *watch, const struct kernel_inquiry *inquiry)
{
	const struct kmod_scan_result *answer = inquiry->answer;
	const GArray *segments = watch->core->image->segments;
	const struct segment *text = segments ? (void *)segments->data : NULL;

	watch->text_start = text ? text->offset : 0;
	watch->text_last = text ? text->size - 1 : UINT64_MAX;
	watch->fruitless = answer->regions == watch->counted;
	watch->counted = answer->regions;
	watch->counted_uevents = inquiry->question.uevents;

	for (size_t i = watch->regions->len; i--;)
		if (!outlasts(watch, watch->regions->pdata[i], inquiry))
			evict(watch, i);
	admit_all(watch, answer->regions, inquiry->question.time);
	if (answer->listed && watch->hears_all)
		admit_all(watch, answer->listed, 0);
}

/* An answer takes its place in time among the records. */
static void adopt_answers(struct kernel_watch *watch, uint64_t time)
{
	for (; watch->adopted < watch->sent->len; watch->adopted++) {
		const struct kernel_inquiry *inquiry = watch->sent->pdata[watch->adopted];

		if (!inquiry->answer || time < inquiry->answer->time)
			break;
		adopt(watch, inquiry);
	}
}

static void follow_arrival(struct kernel_watch *watch, const struct record *record)
{
	const struct ksymbol_record *code = &record->ksymbol;
	struct kernel_region *region = kernel_region_new(
		watch->core, KERNEL_REGION_KSYMBOL, code->bpf ? BPF_OWNER : watch->core->name,
		code->start, code->start + code->length, record->time);

	region->symbol = g_strdup(code->name);
	if (watch->hears_all)
		kernel_region_set_name(region, true);
	admit(watch, region);
	kernel_region_unref(region);
}

static void follow_departure(struct kernel_watch *watch, const struct record *record)
{
	const struct ksymbol_record *code = &record->ksymbol;
	struct kernel_region *region = kernel_region_list_find(watch->regions, code->start);

	if (!region || region->start != code->start)
		return;
	if (!g_strcmp0(region->symbol, code->name)) {
		region->until = record->time;
		kernel_region_set_name(region, true);
	}
	evict(watch, kernel_region_list_rank(watch->regions, code->start) - 1);
}

/* A departure may be among the lost records. A census will bring back the BPF programs. */
static void follow_loss(struct kernel_watch *watch)
{
	for (size_t i = watch->regions->len; i--;)
		if (((struct kernel_region *)watch->regions->pdata[i])->kind !=
		    KERNEL_REGION_MODULE)
			evict(watch, i);
}

static void forget_departed(struct kernel_watch *watch, uint64_t time)
{
	GPtrArray *departed = watch->departed;
	size_t old = departed->len - MIN(departed->len, DEPARTED_MAX);

	while (old < departed->len &&
	       ((struct kernel_region *)departed->pdata[old])->until + DEPARTED_STAY < time)
		old++;
	g_ptr_array_remove_range(departed, 0, old);
}

static void follow_recorded(struct kernel_watch *watch, const struct record *record)
{
	const struct ksymbol_record *code = &record->ksymbol;

	if (record->kind == RECORD_MMAP) {
		struct mapped_file file = tasks_mapped_file(record);

		perf_data_kernel_map(watch->recorded, &file, record->mmap.length,
				     record->mmap.offset);
	} else if (record->kind == RECORD_KSYMBOL) {
		perf_data_kernel_add(watch->recorded, code->start, code->length,
				     code->bpf ? BPF_OWNER : watch->core->name,
				     code->removed ? NULL : code->name);
	}
}

void kernel_watch_follow(struct kernel_watch *watch, const struct record *record)
{
	if (watch->recorded)
		follow_recorded(watch, record);
	if (!watch->kmod_scan)
		return;
	adopt_answers(watch, record->time);
	if (record->kind == RECORD_LOST_TRACKING)
		follow_loss(watch);
	else if (record->ksymbol.removed)
		follow_departure(watch, record);
	else
		follow_arrival(watch, record);
	forget_departed(watch, record->time);
}

void kernel_watch_tick(struct kernel_watch *watch, uint64_t time)
{
	if (!watch->kmod_scan)
		return;
	adopt_answers(watch, time);
	forget_departed(watch, time);
	if (watch->adopted > 1) {
		g_ptr_array_remove_range(watch->sent, 0, watch->adopted - 1);
		watch->adopted = 1;
	}
	if (watch->open && watch->sent->len - watch->adopted <= UNANSWERED_MAX)
		send_inquiry(watch);
	else
		read_uevents(watch);
}

static struct module *inquire(struct kernel_watch *watch, uint64_t time)
{
	const struct kernel_inquiry *last = watch->sent->pdata[watch->sent->len - 1];
	bool news = !watch->fruitless || watch->uevents != watch->counted_uevents;
	struct module *module;

	if (last->from <= time && time <= last->question.time)
		return last->module;
	if (!watch->open)
		watch->open = kernel_inquiry_new(watch->kmod_scan, time);
	watch->open->from = MIN(watch->open->from, time);
	module = watch->open->module;
	if (watch->adopted == watch->sent->len &&
	    time >= watch->asked_at + (news ? INQUIRY_GAP : FRUITLESS_GAP))
		send_inquiry(watch);
	return module;
}

/* Samples are read some time after they were taken, so one look now covers all of a drain. */
static bool was_there(struct kernel_watch *watch, struct kernel_region *region, uint64_t time)
{
	if (time <= region->until)
		return true;
	if (region->kind == KERNEL_REGION_MODULE) {
		if (time > watch->uevents_read_at)
			read_uevents(watch);
		if (watch->uevents == watch->counted_uevents)
			region->until = watch->uevents_read_at;
	} else if (region->id) {
		uint64_t now = clock_now();

		if (bpf_programs_has(region->id))
			region->until = now;
		else if (watch->hears_all)
			return true; /* its departure is still to be read */
	} else {
		/* Unless we hear all, its name is withheld until a census or its departure. */
		if (!watch->hears_all)
			inquire(watch, time);
		return true;
	}
	return time <= region->until;
}

static struct module *find_outside_core(struct kernel_watch *watch, uint64_t address, uint64_t time)
{
	struct kernel_region *region;

	if (watch->recorded)
		return perf_data_kernel_find(watch->recorded, address);
	adopt_answers(watch, time);
	if (address - watch->text_start <= watch->text_last)
		return watch->core;
	region = kernel_region_list_find(watch->regions, address);
	if (region && region->since <= time && was_there(watch, region, time))
		return region->module;
	for (size_t i = watch->departed->len; i--;) {
		region = watch->departed->pdata[i];
		if (region->start <= address && address < region->end && region->since <= time &&
		    time <= region->until && region->kind != KERNEL_REGION_KALLSYMS)
			return region->module;
	}
	return inquire(watch, time);
}

uint64_t kernel_watch_quote(struct kernel_watch *watch, const char *text)
{
	return proc_stack_names_address(&watch->quotes, text);
}

struct frame kernel_watch_frame(struct kernel_watch *watch, uint64_t address, uint64_t time)
{
	struct module *quoted = proc_stack_names_module(&watch->quotes, address);

	if (G_UNLIKELY(quoted))
		return (struct frame){ quoted, 0 };
	if (G_LIKELY(address - watch->text_start <= watch->text_last))
		return (struct frame){ watch->core, address };
	return (struct frame){ find_outside_core(watch, address, time), address };
}
