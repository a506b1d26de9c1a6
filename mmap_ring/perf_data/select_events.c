#include "mmap_ring/perf_data/select_events.h"

#include <string.h>

#include "config/base/errors.h"
#include "config/base/spelling.h"
#include "mmap_ring/events/generic_events.h"
#include "mmap_ring/perf_data/foreign_samples.h"
#include "mmap_ring/perf_data/group_counts.h"
#include "mmap_ring/perf_data/hybrid_events.h"
#include "mmap_ring/perf_data/off_cpu_samples.h"

#define NEEDED_FIELDS (PERF_SAMPLE_IP | PERF_SAMPLE_TID)
#define DWARF_FIELDS (PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)

#define ODD_STACKS "the recording's stacks are neither plain fp nor dwarf, and are left out"
#define FOREIGN_STACKS \
	"the recording's stacks cannot be unwound on this architecture, and are left out"

static bool is_software(const struct perf_event_attr *attr, uint64_t config)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config == config;
}

/* perf's default asks for precision, which says nothing here. */
static void drop_precision(char *name)
{
	char *colon = name ? strrchr(name, ':') : NULL;

	if (colon && !colon[1 + strspn(colon + 1, "pPHG")])
		*colon = 0;
}

/* As a live run would name it. */
static void normalize_name(struct recorded_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	const char *known = generic_name_of(attr->type, attr->type == PERF_TYPE_HARDWARE
								? (uint32_t)attr->config
								: attr->config);

	drop_precision(event->name);
	for (char *letter = event->name; letter && *letter; letter++)
		if (!g_ascii_isgraph(*letter))
			*letter = '?';
	if (!event->name)
		event->name = known ? g_strdup(known)
				    : g_strdup_printf("%u:0x%llx", attr->type, attr->config);
	event->common_name = hybrid_common_name(event);
	drop_precision(event->common_name);
	event->off_cpu = event_is_off_cpu(event);
}

bool event_name_matches(const char *event, const char *name)
{
	return g_str_has_prefix(event, name) && strchr(":", event[strlen(name)]);
}

static bool takes_samples(const struct recorded_event *event)
{
	return !is_software(&event->attr, PERF_COUNT_SW_DUMMY) &&
	       (event->attr.sample_period || event_has_counts(&event->attr));
}

static bool has_call_stack(const struct perf_event_attr *attr)
{
	return attr->sample_type & PERF_SAMPLE_BRANCH_STACK &&
	       attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;
}

/* An event as it is offered and shown: a recorded one alone, or with its counterparts. */
struct offer {
	struct recorded_event *event;
	bool whole;
};

static const char *offer_name(const struct offer *offer)
{
	return offer->whole && offer->event->counterpart ? offer->event->common_name
							 : offer->event->name;
}

static void add_offer(GArray *offered, struct recorded_event *event)
{
	for (size_t i = 0; event->common_name && i < offered->len; i++) {
		struct recorded_event *part = g_array_index(offered, struct offer, i).event;

		while (part->counterpart && hybrid_are_counterparts(part, event))
			part = part->counterpart;
		if (hybrid_are_counterparts(part, event)) {
			part->counterpart = event;
			return;
		}
	}
	g_array_append_vals(offered, &(struct offer){ event, true }, 1);
}

/* False if a part of it is shown under another name. Each sample counts once. */
static bool choose(GArray *chosen, const struct offer *offer)
{
	struct recorded_event *end = offer->whole ? NULL : offer->event->counterpart;

	for (struct recorded_event *part = offer->event; part != end; part = part->counterpart)
		if (part->shown)
			return g_array_index(chosen, struct offer, part->index).whole ==
			       offer->whole;
	for (struct recorded_event *part = offer->event; part != end; part = part->counterpart) {
		part->shown = true;
		part->index = chosen->len;
	}
	g_array_append_vals(chosen, offer, 1);
	return true;
}

/* A name selects the first event that has it, and a pattern all that it matches. */
static void find_named(GArray *found, const GArray *offered, const char *name)
{
	for (size_t i = 0; i < offered->len; i++) {
		const struct offer *offer = &g_array_index(offered, struct offer, i);
		const char *common = offer->whole ? offer->event->common_name : NULL;
		bool named = event_name_matches(offer_name(offer), name) ||
			     (common && event_name_matches(common, name));

		if (named || spelling_matches(name, offer_name(offer)))
			g_array_append_vals(found, offer, 1);
		if (named)
			return;
	}
}

/* Each kind of core can still be chosen by the name that perf gave its event. */
static GArray *offer_parts(const GArray *offered)
{
	GArray *parts = g_array_new(false, false, sizeof(struct offer));

	for (size_t i = 0; i < offered->len; i++)
		for (struct recorded_event *part = g_array_index(offered, struct offer, i).event;
		     part; part = part->counterpart)
			g_array_append_vals(parts, &(struct offer){ part, false }, 1);
	return parts;
}

static bool choose_named(GArray *chosen, const GArray *offered, const char *name,
			 const char *all_names, GError **error)
{
	g_autoptr(GArray) found = g_array_new(false, false, sizeof(struct offer));
	g_autoptr(GArray) parts = offer_parts(offered);

	find_named(found, offered, name);
	if (!found->len)
		find_named(found, parts, name);
	if (!found->len)
		return format_error(error, "it has no samples of %s, only of %s", name, all_names);
	for (size_t i = 0; i < found->len; i++)
		if (!choose(chosen, &g_array_index(found, struct offer, i)))
			return format_error(error, "%s shares its samples with another event of -e",
					    name);
	return true;
}

/* Commas between a PMU's slashes separate terms. A breakpoint has only one slash. */
size_t event_name_length(const char *list)
{
	size_t length = strcspn(list, ",/");
	const char *closing = list[length] == '/' ? strchr(list + length + 1, '/') : NULL;

	if (closing && !g_str_has_prefix(list, "mem:"))
		length = closing - list;
	return length + strcspn(list + length, ",");
}

static bool has_samples(const struct offer *offer)
{
	for (const struct recorded_event *part = offer->event; part; part = part->counterpart)
		if (part->has_samples)
			return true;
	return false;
}

/* A trace such as Intel PT's, or a rare event, may come first and have no samples. */
static void choose_first(GArray *chosen, const GArray *offered, const struct prescan_input *input,
			 const char *all_names)
{
	const struct offer *offers = (const struct offer *)offered->data;
	size_t first = 0;

	if (offered->len > 1)
		prescan_sampled_events(input, offers[0].event);
	for (size_t i = offered->len; i--;)
		if (has_samples(&offers[i]))
			first = i;

	choose(chosen, &offers[first]);
	if (offered->len > 1)
		g_message("the recording has %s; showing the first%s, and -e chooses another",
			  all_names, first ? " that has samples" : "");
}

static bool choose_events(struct header *header, const struct prescan_input *input,
			  const char *list, GArray *chosen, GError **error)
{
	g_autoptr(GArray) offered = g_array_new(false, false, sizeof(struct offer));
	g_autoptr(GString) names = g_string_new(NULL);

	for (size_t i = 0; i < header->events->len; i++) {
		struct recorded_event *event = header->events->pdata[i];

		if (!takes_samples(event))
			continue;
		normalize_name(event);
		add_offer(offered, event);
	}
	for (size_t i = 0; i < offered->len; i++)
		g_string_append_printf(names, "%s%s", i ? ", " : "",
				       offer_name(&g_array_index(offered, struct offer, i)));
	if (!offered->len)
		return format_error(error, "it has no event that takes samples");
	if (!list)
		choose_first(chosen, offered, input, names->str);
	while (list) {
		size_t length = event_name_length(list);
		g_autofree char *name = g_strndup(list, length);

		if (!choose_named(chosen, offered, name, names->str, error))
			return false;
		list = list[length] ? list + length + 1 : NULL;
	}
	return true;
}

static void describe_stacks(enum recorded_arch arch, const struct recorded_event *event,
			    struct perf_data_info *info)
{
	const struct perf_event_attr *attr = &event->attr;

	if (event->off_cpu && arch != RECORDED_OTHER) {
		info->stacks = true;
		info->method = STACKS_FP;
	} else if ((attr->sample_type & DWARF_FIELDS) == DWARF_FIELDS && arch == RECORDED_NATIVE) {
		info->stacks = true;
		info->method = STACKS_DWARF;
		info->dump_size = attr->sample_stack_user;
	} else if (has_call_stack(attr)) {
		info->stacks = true;
		info->method = STACKS_LBR;
	} else if (attr->sample_type & PERF_SAMPLE_CALLCHAIN) {
		info->stacks = arch == RECORDED_NATIVE ? !attr->exclude_callchain_user
						       : foreign_event_has_stacks(arch, attr);
		info->method = STACKS_FP;
		if (!info->stacks)
			info->sampling.shortfall =
				arch == RECORDED_NATIVE ? ODD_STACKS : FOREIGN_STACKS;
	}
}

static struct sampled_event describe_event(const struct header *header, const struct offer *offer,
					   const struct event_settings *wanted)
{
	const struct perf_event_attr *attr = &offer->event->attr;
	struct sampled_event event = {
		.name = offer_name(offer),
		/* Its weights are perf's, and its columns those of any recording. */
		.generic = true,
		.from_wildcard = wanted->name && strpbrk(wanted->name, "*?") &&
				 !strstr(wanted->name, offer_name(offer)),
		.weighs_time = is_software(attr, PERF_COUNT_SW_CPU_CLOCK) ||
			       is_software(attr, PERF_COUNT_SW_TASK_CLOCK),
		.frequency = attr->freq ? attr->sample_freq : 0,
		.period = attr->freq ? 0 : attr->sample_period,
	};

	/* Neither these nor a group's other members have a rate, or samples of their own making. */
	if (offer->event->off_cpu || !attr->sample_period) {
		event.unit = offer->event->off_cpu || event.weighs_time ? "nanoseconds" : "count";
		event.frequency = event.period = 0;
		event.weighs_time = false;
		return event;
	}
	if (event.weighs_time && event.period)
		event.period = MAX(event.period, MIN_CLOCK_PERIOD);
	if (attr->type == PERF_TYPE_TRACEPOINT && attr->sample_type & PERF_SAMPLE_RAW)
		event.format = g_hash_table_lookup(header->formats, GSIZE_TO_POINTER(attr->config));
	if (event.format)
		event.decoder = DECODER_TRACEPOINT;
	else if (wanted->branches && attr->sample_type & PERF_SAMPLE_BRANCH_STACK &&
		 !has_call_stack(attr))
		event.decoder = DECODER_BRANCHES;
	else if (wanted->memory && attr->sample_type & PERF_SAMPLE_ADDR)
		event.decoder = DECODER_MEMORY;
	return event;
}

static bool has_decoder(const GArray *shown, enum decoder_kind decoder)
{
	for (size_t i = 0; i < shown->len; i++)
		if (g_array_index(shown, struct sampled_event, i).decoder == decoder)
			return true;
	return false;
}

static bool check_requested(const struct header *header, const struct event_settings *wanted,
			    const GArray *shown, GError **error)
{
	bool switches = false;

	for (size_t i = 0; i < header->events->len; i++)
		switches |=
			((struct recorded_event *)header->events->pdata[i])->attr.context_switch;
	if (wanted->switches && !switches)
		return format_error(error,
				    "it has no context switches; record with --switch-events");
	if (wanted->memory && !has_decoder(shown, DECODER_MEMORY))
		return format_error(error, "its samples have no data addresses; record with -d");
	if (wanted->branches && !has_decoder(shown, DECODER_BRANCHES))
		return format_error(error, "its samples have no branches; record with -b or -j");
	if (wanted->branches && strcmp(wanted->branches, "any"))
		g_message("showing all branches that were recorded; -j cannot choose among them");
	return true;
}

bool select_events(struct header *header, const struct prescan_input *input,
		   const struct event_settings *wanted, GArray *shown, struct perf_data_info *info,
		   GError **error)
{
	g_autoptr(GArray) chosen = g_array_new(false, false, sizeof(struct offer));
	enum recorded_arch arch = recorded_arch_of(header->arch);

	if (header->unsupported)
		return format_error(error, "%s", header->unsupported);
	if (!choose_events(header, input, wanted->name, chosen, error))
		return false;

	*info = (struct perf_data_info){
		.sampling.cpu_wide = true, /* unknown, but short tasks cannot be recovered now */
		.host = header->host ?: "unknown",
		.release = header->release,
		.foreign = arch != RECORDED_NATIVE,
		.cpus = header->cpus,
	};
	for (size_t i = 0; i < chosen->len; i++) {
		const struct offer *offer = &g_array_index(chosen, struct offer, i);
		const struct recorded_event *recorded = offer->event;
		struct sampled_event event = describe_event(header, offer, wanted);

		if ((recorded->attr.sample_type & NEEDED_FIELDS) != NEEDED_FIELDS)
			return format_error(error, "its samples lack the address or the task");
		g_array_append_val(shown, event);
		info->sampling.kernel |= !recorded->attr.exclude_kernel;
		info->of_command |= recorded->attr.enable_on_exec;
		info->off_cpu |= recorded->off_cpu;
		if (!info->stacks)
			describe_stacks(arch, recorded, info);
	}
	info->sampling.events = (const struct sampled_event *)shown->data;
	info->sampling.event_count = shown->len;
	return check_requested(header, wanted, shown, error);
}
