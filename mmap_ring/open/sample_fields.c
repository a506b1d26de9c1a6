#include "mmap_ring/open/sample_fields.h"

#include <errno.h>

#include "config/base/errors.h"
#include "config/base/spelling.h"

#define BRANCH_CURE                                                                              \
	"-b and -j need a CPU that records branches (Intel LBR, AMD LbrExtV2, Arm BRBE), which " \
	"most virtual machines hide; for plain output like that of top -b, use --batch"
#define BRS_CURE "this CPU records branches only at a fixed period; give -b without -e and -F"
#define LBR_CURE                                                                              \
	"lbr call graphs need a hardware event on an Intel CPU whose LBR is not hidden by a " \
	"hypervisor; use --call-graph=dwarf or fp"
#define MEMORY_CURE                                                                           \
	"--mem needs a PMU that samples loads (Intel PEBS, AMD IBS); `-e page-faults --mem` " \
	"works anywhere"

#define BRANCH(kind) PERF_SAMPLE_BRANCH_##kind

/* These say where or how to record, and choose no branch by themselves. */
#define BRANCH_QUALIFIERS                                                             \
	(BRANCH(PLM_ALL) | BRANCH(NO_FLAGS) | BRANCH(NO_CYCLES) | BRANCH(TYPE_SAVE) | \
	 BRANCH(HW_INDEX))

static const struct {
	const char *name;
	uint64_t bit;
} branch_kinds[] = {
	{ "any", BRANCH(ANY) },
	{ "any_call", BRANCH(ANY_CALL) },
	{ "any_ret", BRANCH(ANY_RETURN) },
	{ "call", BRANCH(CALL) },
	{ "ind_call", BRANCH(IND_CALL) },
	{ "ind_jmp", BRANCH(IND_JUMP) },
	{ "cond", BRANCH(COND) },
	{ "abort_tx", BRANCH(ABORT_TX) },
	{ "in_tx", BRANCH(IN_TX) },
	{ "no_tx", BRANCH(NO_TX) },
	{ "u", BRANCH(USER) },
	{ "k", BRANCH(KERNEL) },
	{ "hv", BRANCH(HV) },
	{ "no_flags", BRANCH(NO_FLAGS) },
	{ "no_cycles", BRANCH(NO_CYCLES) },
	{ "save_type", BRANCH(TYPE_SAVE) },
	{ "hw_index", BRANCH(HW_INDEX) },
	{ "priv", 0 }, /* a branch's address tells that */
};

static bool has_address(const struct event *event)
{
	if (event->type != PERF_TYPE_SOFTWARE)
		return true;
	return event->config == PERF_COUNT_SW_PAGE_FAULTS ||
	       event->config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
	       event->config == PERF_COUNT_SW_PAGE_FAULTS_MAJ ||
	       event->config == PERF_COUNT_SW_ALIGNMENT_FAULTS;
}

enum decoder_kind sample_fields_decoder(const struct event *event, const struct settings *settings)
{
	if (event->off_cpu)
		return DECODER_WAITS;
	if (event->type == PERF_TYPE_TRACEPOINT)
		return settings->probes.timed ? DECODER_CALLS : DECODER_TRACEPOINT;
	if (settings->event.branches && event_is_hardware(event))
		return DECODER_BRANCHES;
	return settings->event.memory && has_address(event) ? DECODER_MEMORY : DECODER_NONE;
}

static bool set_branches(struct perf_event_attr *attr, const char *text, GError **error)
{
	const char *names[G_N_ELEMENTS(branch_kinds) + 1] = { 0 };
	g_auto(GStrv) words = g_strsplit(text, ",", 0);

	for (size_t i = 0; i < G_N_ELEMENTS(branch_kinds); i++)
		names[i] = branch_kinds[i].name;
	for (char **word = words; *word; word++) {
		int kind = spelling_choose(*word, names, error);

		if (kind < 0) {
			g_prefix_error(error, "bad value '%s' for -j: ", text);
			return false;
		}
		attr->branch_sample_type |= branch_kinds[kind].bit;
	}
	if (!(attr->branch_sample_type & ~(uint64_t)BRANCH_QUALIFIERS))
		attr->branch_sample_type |= BRANCH(ANY);
	attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
	return true;
}

/* A hardware counter gives a data address only in a precise sample. */
static void set_memory(struct plan *plan)
{
	struct perf_event_attr *attr = &plan->attrs[ROLE_SAMPLES];

	attr->sample_type |= PERF_SAMPLE_ADDR;
	if (!event_is_hardware(&plan->event))
		return;
	plan->least_precision = !machine_is_ibs(plan->machine, plan->event.type);
	attr->sample_type |= PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT;
	attr->precise_ip = attr->precise_ip ?: EVENT_MAX_PRECISION;
}

bool sample_fields_add(struct plan *plan, GError **error)
{
	struct perf_event_attr *attr = &plan->attrs[ROLE_SAMPLES];
	enum decoder_kind decoder = sample_fields_decoder(&plan->event, plan->settings);

	plan->attrs[ROLE_TRACKING].mmap_data = plan->settings->event.memory;
	if (plan->event.type == PERF_TYPE_TRACEPOINT)
		attr->sample_type |= PERF_SAMPLE_RAW;
	if (decoder == DECODER_MEMORY)
		set_memory(plan);
	return decoder != DECODER_BRANCHES ||
	       set_branches(attr, plan->settings->event.branches, error);
}

bool sample_fields_add_lbr(struct plan *plan, GError **error)
{
	struct perf_event_attr *attr = &plan->attrs[ROLE_SAMPLES];

	if (!event_is_hardware(&plan->event))
		return option_error(error, "%s has no branch records: " LBR_CURE, plan->event.name);
	if (plan->settings->event.branches)
		return option_error(error, "-b and -j take the branch records that lbr call graphs "
					   "need; use --call-graph=dwarf or fp");
	attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
	attr->branch_sample_type =
		BRANCH(USER) | BRANCH(CALL_STACK) | BRANCH(NO_FLAGS) | BRANCH(NO_CYCLES);
	return true;
}

bool sample_fields_check(const struct sampled_event *events, unsigned int count,
			 const struct settings *settings, GError **error)
{
	if (!settings->event.branches && !settings->event.memory)
		return true;
	for (unsigned int i = 0; i < count; i++)
		if (events[i].decoder == DECODER_BRANCHES || events[i].decoder == DECODER_MEMORY)
			return true;
	if (settings->event.branches)
		return option_error(error, "%s is no hardware event, and " BRANCH_CURE,
				    events->name);
	return option_error(error, "%s tells no data address; without -e, " MEMORY_CURE,
			    events->name);
}

char *sample_fields_memory_events(const struct kernel *kernel, GError **error)
{
	static const struct {
		const char *sign; /* a file under MACHINE_PMUS */
		const char *event;
	} samplers[] = {
		{ "cpu/events/mem-loads", "cpu/mem-loads/" },
		{ "cpu_core/events/mem-loads", "cpu_core/mem-loads/" },
		{ "cpu_atom/events/mem-loads", "cpu_atom/mem-loads/" },
		{ "ibs_op/type", "ibs_op//" },
	};
	g_autoptr(GString) list = g_string_new("");

	for (size_t i = 0; i < G_N_ELEMENTS(samplers); i++) {
		g_autofree char *sign =
			kernel_read_file(kernel, MACHINE_PMUS "/%s", samplers[i].sign);

		if (sign)
			g_string_append_printf(list, ",%s", samplers[i].event);
	}
	if (list->len)
		return g_strdup(list->str + 1);
	errno_error(error, ENOENT, "this machine has no event for loads: " MEMORY_CURE);
	return NULL;
}

/* AMD's BRS, on Zen 3, records branches only for its own event, and only at a fixed period. */
const char *sample_fields_branch_event(const struct kernel *kernel, const struct settings *settings)
{
	g_autofree char *brs = kernel_read_file(kernel, MACHINE_PMUS "/cpu/events/branch-brs");

	if (!brs)
		return NULL;
	return settings->event.rate_given ? "cpu/branch-brs/" : "cpu/branch-brs,period=1000003/";
}

const char *sample_fields_cure(const struct plan *plan)
{
	const struct perf_event_attr *attr = &plan->attrs[ROLE_SAMPLES];

	if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK)
		return attr->branch_sample_type & BRANCH(CALL_STACK) ? LBR_CURE
		       : sample_fields_branch_event(plan->machine->kernel, plan->settings)
			       ? BRS_CURE
			       : BRANCH_CURE;
	return attr->sample_type & PERF_SAMPLE_DATA_SRC ? MEMORY_CURE : NULL;
}
