#include "mmap_ring/perf_data/select_events.h"

#include <string.h>
#include <sys/utsname.h>

#include "config/base/errors.h"
#include "config/base/spelling.h"
#include "mmap_ring/events/generic_events.h"

#define NEEDED_FIELDS (PERF_SAMPLE_IP | PERF_SAMPLE_TID)
#define DWARF_FIELDS (PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)

/* attr.defer_callchain, of Linux 6.19, among the bits that follow read_format. */
#define DEFERS_CALLCHAIN (UINT64_C(1) << 38)

static bool is_software(const struct perf_event_attr *attr, uint64_t config)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config == config;
}

/* As a live run would name it: perf's default asks for precision, which says nothing here. */
static void normalize_name(struct recorded_event *event)
{
	const char *known = generic_name_of(event->attr.type, event->attr.config);
	char *colon = event->name ? strrchr(event->name, ':') : NULL;

	if (colon && !colon[1 + strspn(colon + 1, "pPHG")])
		*colon = 0;
	for (char *letter = event->name; letter && *letter; letter++)
		if (!g_ascii_isgraph(*letter))
			*letter = '?';
	if (!event->name)
		event->name =
			known ? g_strdup(known)
			      : g_strdup_printf("%u:0x%llx", event->attr.type, event->attr.config);
}

bool event_name_matches(const char *event, const char *name)
{
	return g_str_has_prefix(event, name) && strchr(":", event[strlen(name)]);
}

static bool takes_samples(const struct recorded_event *event)
{
	return !is_software(&event->attr, PERF_COUNT_SW_DUMMY) && event->attr.sample_period;
}

static bool has_call_stack(const struct perf_event_attr *attr)
{
	return attr->sample_type & PERF_SAMPLE_BRANCH_STACK &&
	       attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;
}

static void choose(GPtrArray *chosen, struct recorded_event *event)
{
	if (event->shown)
		return;
	event->shown = true;
	event->index = chosen->len;
	g_ptr_array_add(chosen, event);
}

/* A name selects the first event that has it, and a pattern all that it matches. */
static bool choose_named(GPtrArray *chosen, const GPtrArray *offered, const char *name)
{
	bool found = false;

	for (size_t i = 0; i < offered->len; i++) {
		struct recorded_event *event = offered->pdata[i];

		if (event_name_matches(event->name, name)) {
			choose(chosen, event);
			return true;
		}
		if (spelling_matches(name, event->name)) {
			choose(chosen, event);
			found = true;
		}
	}
	return found;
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

static bool choose_events(struct header *header, const char *list, GPtrArray *chosen,
			  GError **error)
{
	g_autoptr(GPtrArray) offered = g_ptr_array_new();
	g_autoptr(GString) names = g_string_new(NULL);

	for (size_t i = 0; i < header->events->len; i++) {
		struct recorded_event *event = header->events->pdata[i];

		if (!takes_samples(event))
			continue;
		normalize_name(event);
		g_string_append_printf(names, "%s%s", offered->len ? ", " : "", event->name);
		g_ptr_array_add(offered, event);
	}
	if (!offered->len)
		return format_error(error, "it has no event that takes samples");
	if (!list)
		choose(chosen, offered->pdata[0]);
	if (!list && offered->len > 1)
		g_message("the recording has %s; showing the first, and -e chooses another",
			  names->str);
	while (list) {
		size_t length = event_name_length(list);
		g_autofree char *name = g_strndup(list, length);

		if (!choose_named(chosen, offered, name))
			return format_error(error, "it has no samples of %s, only of %s", name,
					    names->str);
		list = list[length] ? list + length + 1 : NULL;
	}
	return true;
}

static void describe_stacks(const struct perf_event_attr *attr, struct perf_data_info *info)
{
	uint64_t flags;

	memcpy(&flags, (const char *)&attr->read_format + sizeof(flags), sizeof(flags));
	if ((attr->sample_type & DWARF_FIELDS) == DWARF_FIELDS) {
		info->stacks = true;
		info->method = STACKS_DWARF;
		info->dump_size = attr->sample_stack_user;
	} else if (has_call_stack(attr)) {
		info->stacks = true;
		info->method = STACKS_LBR;
	} else if (attr->sample_type & PERF_SAMPLE_CALLCHAIN) {
		info->stacks = !attr->exclude_callchain_user && !(flags & DEFERS_CALLCHAIN);
		info->method = STACKS_FP;
		if (!info->stacks)
			info->sampling.shortfall =
				"the recording's stacks are neither plain fp nor "
				"dwarf, and are left out";
	}
}

static struct sampled_event describe_event(const struct header *header,
					   const struct recorded_event *recorded,
					   const struct event_settings *wanted)
{
	const struct perf_event_attr *attr = &recorded->attr;
	struct sampled_event event = {
		.name = recorded->name,
		/* Its weights are perf's, and its columns those of any recording. */
		.generic = true,
		.from_wildcard = wanted->name && strpbrk(wanted->name, "*?") &&
				 !strstr(wanted->name, recorded->name),
		.weighs_time = is_software(attr, PERF_COUNT_SW_CPU_CLOCK) ||
			       is_software(attr, PERF_COUNT_SW_TASK_CLOCK),
		.frequency = attr->freq ? attr->sample_freq : 0,
		.period = attr->freq ? 0 : attr->sample_period,
	};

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

bool select_events(struct header *header, const struct event_settings *wanted, GArray *shown,
		   struct perf_data_info *info, GError **error)
{
	g_autoptr(GPtrArray) chosen = g_ptr_array_new();
	struct utsname machine;

	uname(&machine);
	if (header->unsupported)
		return format_error(error, "%s", header->unsupported);
	if (header->arch && strcmp(header->arch, machine.machine))
		return format_error(error, "it is from another architecture than %s",
				    machine.machine);
	if (!choose_events(header, wanted->name, chosen, error))
		return false;

	*info = (struct perf_data_info){
		.sampling.cpu_wide = true, /* unknown, but short tasks cannot be recovered now */
		.host = header->host ?: "unknown",
		.release = header->release,
		.cpus = header->cpus,
	};
	for (size_t i = 0; i < chosen->len; i++) {
		const struct recorded_event *recorded = chosen->pdata[i];
		struct sampled_event event = describe_event(header, recorded, wanted);

		if ((recorded->attr.sample_type & NEEDED_FIELDS) != NEEDED_FIELDS)
			return format_error(error, "its samples lack the address or the task");
		g_array_append_val(shown, event);
		info->sampling.kernel |= !recorded->attr.exclude_kernel;
		info->of_command |= recorded->attr.enable_on_exec;
		if (!info->stacks)
			describe_stacks(&recorded->attr, info);
	}
	info->sampling.events = (const struct sampled_event *)shown->data;
	info->sampling.event_count = shown->len;
	return check_requested(header, wanted, shown, error);
}
