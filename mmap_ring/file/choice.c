#include "mmap_ring/file/choice.h"

#include <string.h>
#include <sys/utsname.h>

#include "mmap_ring/arch.h"
#include "mmap_ring/events/event.h"

#define NEEDED_FIELDS (PERF_SAMPLE_IP | PERF_SAMPLE_TID)
#define DWARF_FIELDS (PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)

/* attr.defer_callchain, of Linux 6.19, among the bits that follow read_format. */
#define DEFERS_CALLCHAIN (UINT64_C(1) << 38)

G_GNUC_PRINTF(2, 3) static void *refuse(GError **error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_propagate_error(error,
			  g_error_new_valist(G_FILE_ERROR, G_FILE_ERROR_INVAL, format, arguments));
	va_end(arguments);
	return NULL;
}

static bool is_software(const struct perf_event_attr *attr, uint64_t config)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config == config;
}

/* As a live run would name it: perf's default asks for precision, which says nothing here. */
static void settle_name(struct recorded_event *event)
{
	const char *known = event_name_of(event->attr.type, event->attr.config);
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

static bool goes_by(const struct recorded_event *event, const char *name)
{
	return g_str_has_prefix(event->name, name) && strchr(":", event->name[strlen(name)]);
}

static const struct recorded_event *pick(struct header *header, const char *wanted, GError **error)
{
	g_autoptr(GString) names = g_string_new(NULL);
	const struct recorded_event *chosen = NULL;
	unsigned int count = 0;

	for (size_t i = 0; i < header->events->len; i++) {
		struct recorded_event *event = header->events->pdata[i];

		if (is_software(&event->attr, PERF_COUNT_SW_DUMMY) || !event->attr.sample_period)
			continue;
		settle_name(event);
		g_string_append_printf(names, "%s%s", count++ ? ", " : "", event->name);
		if (!chosen && (!wanted || goes_by(event, wanted)))
			chosen = event;
	}
	if (!count)
		return refuse(error, "it has no event that takes samples");
	if (!chosen)
		return refuse(error, "it has no samples of %s, only of %s", wanted, names->str);
	if (count > 1 && !wanted)
		g_message("the recording has %s; showing the first, and -e chooses another",
			  names->str);
	return chosen;
}

static void describe_stacks(const struct perf_event_attr *attr, struct recording_info *info)
{
	uint64_t flags;

	memcpy(&flags, (const char *)&attr->read_format + sizeof(flags), sizeof(flags));
	if ((attr->sample_type & DWARF_FIELDS) == DWARF_FIELDS) {
		info->stacks = true;
		info->method = STACKS_DWARF;
		info->dump_size = attr->sample_stack_user;
	} else if (attr->sample_type & PERF_SAMPLE_CALLCHAIN) {
		info->stacks = !attr->exclude_callchain_user && !(flags & DEFERS_CALLCHAIN);
		info->method = STACKS_FP;
		if (!info->stacks)
			info->sampling.shortfall =
				"the recording's stacks are neither plain fp nor "
				"dwarf, and are left out";
	}
}

const struct recorded_event *choice_make(struct header *header, const char *wanted,
					 struct recording_info *info, GError **error)
{
	const struct recorded_event *event;
	const struct perf_event_attr *attr;
	struct utsname machine;

	uname(&machine);
	if (header->unsupported)
		return refuse(error, "%s", header->unsupported);
	if (header->arch && strcmp(header->arch, machine.machine))
		return refuse(error, "it is from another architecture than %s", machine.machine);
	event = pick(header, wanted, error);
	if (!event)
		return NULL;
	attr = &event->attr;
	if ((attr->sample_type & NEEDED_FIELDS) != NEEDED_FIELDS)
		return refuse(error, "its samples lack the address or the task");

	*info = (struct recording_info){
		.sampling.events = &info->event,
		.sampling.event_count = 1,
		.event.name = event->name,
		.event.generic = true,
		.event.weighs_time = is_software(attr, PERF_COUNT_SW_CPU_CLOCK) ||
				     is_software(attr, PERF_COUNT_SW_TASK_CLOCK),
		.event.frequency = attr->freq ? attr->sample_freq : 0,
		.event.period = attr->freq ? 0 : attr->sample_period,
		.sampling.kernel = !attr->exclude_kernel,
		.sampling.cpu_wide = true, /* or not; nothing can be done about short tasks now */
		.host = header->host ?: "unknown",
		.release = header->release,
		.cpus = header->cpus,
	};
	describe_stacks(attr, info);
	return event;
}
