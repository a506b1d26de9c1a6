#include "live/track/kernel_watch.h"

#include "config/clock.h"
#include "live/track/kernel_inquiry.h"
#include "symbols/kernel/bpf_programs.h"
#include "symbols/kernel/quotes.h"
#include "symbols/kernel/recorded_kernel.h"

/* The least time between two inquiries, if there is news to expect and if there is none. */
#define INQUIRY_GAP (50 * NSEC_PER_MSEC)
#define FRUITLESS_GAP NSEC_PER_SEC

/* They take turns, so more would only hold up loaders. */
#define UNANSWERED_MAX 2

/* A parked sample can come back for a tenant that has left. */
#define DEPARTED_STAY (2 * NSEC_PER_SEC)
#define DEPARTED_MAX 1024

#define TENANTS_MAX (1 << 18)

struct kernel_watch {
	uint64_t text_start; /* all addresses, until the start and where they are hidden */
	uint64_t text_last;  /* as an offset */
	struct module *core;
	struct quotes quotes;

	struct recorded_kernel *recorded; /* if set, it answers in place of all that follows */

	struct requests *requests;
	struct census *census;
	bool hears_all; /* KSYMBOL records come from every task on every CPU */
	GPtrArray *tenants;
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
		.tenants = tenant_list_new(),
		.departed = tenant_list_new(),
		.sent = g_ptr_array_new_with_free_func(kernel_inquiry_unref),
	};
	quotes_init(&watch->quotes);
	if (requests->context.settings->input) {
		watch->recorded = recorded_kernel_new(&requests->context.settings->symbols);
		watch->text_start = UINT64_MAX;
		watch->text_last = 0;
	}
	return watch;
}

void kernel_watch_free(struct kernel_watch *watch)
{
	g_clear_pointer(&watch->recorded, recorded_kernel_free);
	g_clear_pointer(&watch->open, kernel_inquiry_unref);
	g_ptr_array_unref(watch->sent);
	g_ptr_array_unref(watch->departed);
	g_ptr_array_unref(watch->tenants);
	census_unref(watch->census);
	quotes_clear(&watch->quotes);
	module_unref(watch->core);
	g_free(watch);
}

static void read_uevents(struct kernel_watch *watch)
{
	uint64_t before = watch->uevents;

	watch->uevents_read_at = clock_now();
	watch->uevents = census_uevents(watch->census);
	if (watch->uevents != before)
		watch->quiet_since = clock_now();
}

static void send_inquiry(struct kernel_watch *watch)
{
	struct census_question question = { .recorded = tenant_list_new() };

	for (size_t i = 0; i < watch->tenants->len; i++) {
		struct tenant *tenant = watch->tenants->pdata[i];

		if (tenant->kind == TENANT_RECORDED)
			g_ptr_array_add(question.recorded, tenant_ref(tenant));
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
	watch->census = census_new(&settings->symbols, watch->core);
	watch->uevents = census_uevents(watch->census);
	watch->open = kernel_inquiry_new(watch->census, 0);
	send_inquiry(watch);
}

/* A tenant that nothing has vouched for by now may have lent its module to another's samples. */
static void evict(struct kernel_watch *watch, size_t index)
{
	struct tenant *tenant = g_ptr_array_steal_index(watch->tenants, index);

	tenant_settle(tenant, false);
	g_ptr_array_add(watch->departed, tenant);
}

static void admit(struct kernel_watch *watch, struct tenant *tenant)
{
	size_t index = tenant_list_rank(watch->tenants, tenant->start - 1);

	if (tenant->start >= tenant->end || watch->tenants->len >= TENANTS_MAX)
		return;
	/* A listed one's end is only a bound. */
	if (tenant->kind == TENANT_LISTED && index < watch->tenants->len)
		tenant->end =
			MIN(tenant->end, ((struct tenant *)watch->tenants->pdata[index])->start);
	while (tenant_list_rank(watch->tenants, tenant->end - 1) > index)
		evict(watch, index);
	g_ptr_array_insert(watch->tenants, index, tenant_ref(tenant));
}

static void admit_all(struct kernel_watch *watch, const GPtrArray *tenants, uint64_t seen_at)
{
	for (size_t i = 0; i < tenants->len; i++) {
		struct tenant *tenant = tenants->pdata[i];
		const struct tenant *present = tenant_list_find(watch->tenants, tenant->start);

		tenant->until = MAX(tenant->until, seen_at);
		if (!present || (present->kind == TENANT_LISTED && present->start < tenant->start))
			admit(watch, tenant);
	}
}

static bool outlasts(const struct kernel_watch *watch, const struct tenant *tenant,
		     const struct kernel_inquiry *inquiry)
{
	if (tenant_list_find(inquiry->answer->tenants, tenant->start) == tenant)
		return true;
	if (tenant->kind == TENANT_RECORDED && tenant->since > inquiry->question.time)
		return true;
	return watch->hears_all &&
	       (tenant->kind == TENANT_RECORDED || tenant->kind == TENANT_LISTED);
}

static void adopt(struct kernel_watch *watch, const struct kernel_inquiry *inquiry)
{
	const struct census_answer *answer = inquiry->answer;
	const GArray *segments = watch->core->image->segments;
	const struct segment *text = segments ? (void *)segments->data : NULL;

	watch->text_start = text ? text->offset : 0;
	watch->text_last = text ? text->size - 1 : UINT64_MAX;
	watch->fruitless = answer->tenants == watch->counted;
	watch->counted = answer->tenants;
	watch->counted_uevents = inquiry->question.uevents;

	for (size_t i = watch->tenants->len; i--;)
		if (!outlasts(watch, watch->tenants->pdata[i], inquiry))
			evict(watch, i);
	admit_all(watch, answer->tenants, inquiry->question.time);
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
	struct tenant *tenant =
		tenant_new(watch->core, TENANT_RECORDED, code->bpf ? BPF_OWNER : watch->core->name,
			   code->start, code->start + code->length, record->time);

	tenant->symbol = g_strdup(code->name);
	if (watch->hears_all)
		tenant_settle(tenant, true);
	admit(watch, tenant);
	tenant_unref(tenant);
}

static void follow_departure(struct kernel_watch *watch, const struct record *record)
{
	const struct ksymbol_record *code = &record->ksymbol;
	struct tenant *tenant = tenant_list_find(watch->tenants, code->start);

	if (!tenant || tenant->start != code->start)
		return;
	if (!g_strcmp0(tenant->symbol, code->name)) {
		tenant->until = record->time;
		tenant_settle(tenant, true);
	}
	evict(watch, tenant_list_rank(watch->tenants, code->start) - 1);
}

/* A departure may be among the lost records. A census will bring back the BPF programs. */
static void follow_loss(struct kernel_watch *watch)
{
	for (size_t i = watch->tenants->len; i--;)
		if (((struct tenant *)watch->tenants->pdata[i])->kind != TENANT_MODULE)
			evict(watch, i);
}

static void forget_departed(struct kernel_watch *watch, uint64_t time)
{
	GPtrArray *departed = watch->departed;
	size_t old = departed->len - MIN(departed->len, DEPARTED_MAX);

	while (old < departed->len &&
	       ((struct tenant *)departed->pdata[old])->until + DEPARTED_STAY < time)
		old++;
	g_ptr_array_remove_range(departed, 0, old);
}

static void follow_recorded(struct kernel_watch *watch, const struct record *record)
{
	const struct ksymbol_record *code = &record->ksymbol;

	if (record->kind == RECORD_MMAP) {
		struct mapped_file file = tasks_mapped_file(record);

		recorded_kernel_map(watch->recorded, &file, record->mmap.length,
				    record->mmap.offset);
	} else if (record->kind == RECORD_KSYMBOL) {
		recorded_kernel_add(watch->recorded, code->start, code->length,
				    code->bpf ? BPF_OWNER : watch->core->name,
				    code->removed ? NULL : code->name);
	}
}

void kernel_watch_follow(struct kernel_watch *watch, const struct record *record)
{
	if (watch->recorded)
		follow_recorded(watch, record);
	if (!watch->census)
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
	if (!watch->census)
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
		watch->open = kernel_inquiry_new(watch->census, time);
	watch->open->from = MIN(watch->open->from, time);
	module = watch->open->module;
	if (watch->adopted == watch->sent->len &&
	    time >= watch->asked_at + (news ? INQUIRY_GAP : FRUITLESS_GAP))
		send_inquiry(watch);
	return module;
}

/* Samples are read some time after they were taken, so one look now covers all of a drain. */
static bool was_there(struct kernel_watch *watch, struct tenant *tenant, uint64_t time)
{
	if (time <= tenant->until)
		return true;
	if (tenant->kind == TENANT_MODULE) {
		if (time > watch->uevents_read_at)
			read_uevents(watch);
		if (watch->uevents == watch->counted_uevents)
			tenant->until = watch->uevents_read_at;
	} else if (tenant->id) {
		uint64_t now = clock_now();

		if (bpf_programs_has(tenant->id))
			tenant->until = now;
		else if (watch->hears_all)
			return true; /* its departure is still to be read */
	} else {
		/* Unless we hear all, its name is withheld until a census or its departure. */
		if (!watch->hears_all)
			inquire(watch, time);
		return true;
	}
	return time <= tenant->until;
}

static struct module *find_outside_core(struct kernel_watch *watch, uint64_t address, uint64_t time)
{
	struct tenant *tenant;

	if (watch->recorded)
		return recorded_kernel_find(watch->recorded, address);
	adopt_answers(watch, time);
	if (address - watch->text_start <= watch->text_last)
		return watch->core;
	tenant = tenant_list_find(watch->tenants, address);
	if (tenant && tenant->since <= time && was_there(watch, tenant, time))
		return tenant->module;
	for (size_t i = watch->departed->len; i--;) {
		tenant = watch->departed->pdata[i];
		if (tenant->start <= address && address < tenant->end && tenant->since <= time &&
		    time <= tenant->until && tenant->kind != TENANT_LISTED)
			return tenant->module;
	}
	return inquire(watch, time);
}

uint64_t kernel_watch_quote(struct kernel_watch *watch, const char *text)
{
	return quotes_address(&watch->quotes, text);
}

struct frame kernel_watch_frame(struct kernel_watch *watch, uint64_t address, uint64_t time)
{
	struct module *quoted = quotes_module(&watch->quotes, address);

	if (G_UNLIKELY(quoted))
		return (struct frame){ quoted, 0 };
	if (G_LIKELY(address - watch->text_start <= watch->text_last))
		return (struct frame){ watch->core, address };
	return (struct frame){ find_outside_core(watch, address, time), address };
}
