#include "live/source/profile_metadata.h"

#include "config/base/errors.h"
#include "config/base/spelling.h"
#include "live/store/weight_unit.h"
#include "mmap_ring/perf_data/select_events.h"

/* The common name for CPU-time events, if the inputs have different ones. */
#define NAME_CPU "cpu"

static struct profile_event *event_at(const GArray *events, size_t index)
{
	return &g_array_index(events, struct profile_event, index);
}

static const char *keep(struct profile_metadata *metadata, const char *text)
{
	return text ? g_string_chunk_insert_const(metadata->texts, text) : NULL;
}

/* Returns the index of the offered event that this one merges into, or else their count. */
static size_t find_offered(const struct profile_metadata *metadata,
			   const struct profile_event *event)
{
	const GArray *offered = metadata->offered;

	for (size_t i = 0; i < offered->len; i++)
		if (!strcmp(event_at(offered, i)->event.name, event->event.name) &&
		    event_at(offered, i)->event.weighs_time == event->event.weighs_time)
			return i;
	for (size_t i = 0; event->has_cpu_time && i < offered->len; i++)
		if (event_at(offered, i)->has_cpu_time)
			return i;
	return offered->len;
}

static void turn_to_cpu_time(struct profile_event *offered)
{
	offered->event.name = NAME_CPU;
	offered->event.weighs_time = true;
}

static void offer(struct profile_metadata *metadata, const struct profile_event *event)
{
	size_t index = find_offered(metadata, event);
	struct profile_event *offered;

	if (index == metadata->offered->len) {
		g_array_append_vals(metadata->offered, event, 1);
		offered = event_at(metadata->offered, index);
		offered->event.name = keep(metadata, event->event.name);
		offered->event.unit = keep(metadata, event->event.unit);
		offered->keys = g_ptr_array_new();
	}
	offered = event_at(metadata->offered, index);
	if (strcmp(offered->event.name, event->event.name))
		turn_to_cpu_time(offered);
	offered->event.cpu_time_measured &= event->event.cpu_time_measured;
	offered->event.lower_bound |= event->event.lower_bound;
	offered->has_before |= event->has_before;
	if (unit_decimals(event->event.unit) > unit_decimals(offered->event.unit))
		offered->event.unit = keep(metadata, event->event.unit);
	/* With a fixed period, a sample stands for no known amount of time. */
	if (!offered->event.frequency != !event->event.frequency && !offered->event.weighs_time)
		offered->event = (struct sampled_event){ offered->event.name, .unit = "count" };
	else if (offered->event.frequency)
		offered->event.frequency = MAX(offered->event.frequency, event->event.frequency);
	for (size_t i = 0; i < event->keys->len && offered->keys->len < PROFILE_KEYS_MAX; i++) {
		const char *key = keep(metadata, event->keys->pdata[i]);

		if (!g_ptr_array_find(offered->keys, key, NULL))
			g_ptr_array_add(offered->keys, (char *)key);
	}
}

static void offer_all(struct profile_metadata *metadata, const GArray *events)
{
	size_t known = metadata->offered->len;

	for (size_t i = 0; i < events->len && metadata->offered->len < EVENTS_MAX; i++)
		offer(metadata, event_at(events, i));
	for (size_t i = known; i < metadata->offered->len; i++) {
		struct sampled_event *event = &event_at(metadata->offered, i)->event;

		for (size_t part = 0; event->is_sum && part < G_N_ELEMENTS(event->parts); part++)
			event->parts[part] =
				find_offered(metadata, event_at(events, event->parts[part]));
	}
}

struct input_summary {
	struct profile_metadata *metadata;
	struct file_set *files;
	GHashTable *hosts;
	/* The path of a file that gives its duration, and of one that does not. */
	const char *timed;
	const char *untimed;
	enum input_sides sides;
};

static void note_times(struct input_summary *summary, const struct profile_file *file,
		       const struct parsed_profile *profile)
{
	bool timed = false;

	for (size_t i = 0; i < profile->intervals->len; i++) {
		const struct profile_interval *interval =
			&g_array_index(profile->intervals, struct profile_interval, i);

		timed |= interval->length;
		summary->metadata->measured_busy |= interval->usage.all;
		if (file_set_wants(summary->files, interval))
			summary->metadata->start =
				MIN(summary->metadata->start, interval_start(interval));
	}
	*(timed ? &summary->timed : &summary->untimed) = file->path;
}

static bool note_host(struct input_summary *summary, const char *host)
{
	summary->metadata->info.host = keep(summary->metadata, host);
	return g_hash_table_add(summary->hosts, (char *)summary->metadata->info.host);
}

static void note_hosts(struct input_summary *summary, const struct parsed_profile *profile)
{
	const char *last = NULL;
	bool is_new = false;

	for (size_t i = 0; i < profile->samples->len; i++) {
		const char *host = g_array_index(profile->samples, struct profile_sample, i).host
					   ?: profile->host;

		if (host != last)
			is_new |= note_host(summary, host);
		last = host;
	}
	if (last ? is_new : note_host(summary, profile->host))
		summary->metadata->info.cpus += profile->cpus;
}

static bool peek(struct input_summary *summary, struct profile_file *file)
{
	struct parsed_profile *profile = file_set_read(summary->files, file);
	struct profile_metadata *metadata = summary->metadata;
	struct perf_data_info *info = &metadata->info;

	if (!profile)
		return false;
	summary->sides = MAX(summary->sides, profile->sides);
	note_times(summary, file, profile);
	offer_all(metadata, profile->events);
	note_hosts(summary, profile);
	if (profile->stacks && !info->stacks) {
		info->method = profile->method;
		info->dump_size = profile->dump_size;
	}
	info->stacks |= profile->stacks;
	info->sampling.cpu_wide |= profile->cpu_wide;
	metadata->foreign &= !profile->by_ktop;
	metadata->has_inlined |= profile->inline_frames;
	for (size_t i = 0; i < profile->frames->len; i++)
		metadata->has_inlined |=
			g_array_index(profile->frames, struct profile_frame, i).line_count > 1;
	metadata->has_cpus |= profile->has_cpus || (profile->by_ktop && !profile->samples->len);
	profile_unref(profile);
	return true;
}

static void peek_at_ends(struct input_summary *summary)
{
	const GPtrArray *list = summary->files->list;
	g_autofree struct profile_file **firsts =
		g_new0(struct profile_file *, summary->files->series_count);

	for (size_t i = 0; i < list->len; i++) {
		struct profile_file *file = list->pdata[i];

		if (!firsts[file->series] && peek(summary, file))
			firsts[file->series] = file;
	}
	for (size_t i = list->len; i--;) {
		struct profile_file *file = list->pdata[i];

		if (firsts[file->series] && (firsts[file->series] == file || peek(summary, file)))
			firsts[file->series] = NULL;
	}
}

static uint16_t find_shown(const struct profile_metadata *metadata, size_t offered)
{
	for (size_t i = 0; i < metadata->origins->len; i++)
		if (g_array_index(metadata->origins, unsigned int, i) == offered)
			return i;
	return ROUTE_NONE;
}

static void show(struct profile_metadata *metadata, unsigned int offered)
{
	if (find_shown(metadata, offered) == ROUTE_NONE)
		g_array_append_val(metadata->origins, offered);
}

/* A name selects the first event that it fits, and a pattern selects all. */
static bool show_named(struct profile_metadata *metadata, const char *name)
{
	bool found = false;

	for (size_t i = 0; i < metadata->offered->len; i++) {
		struct profile_event *offered = event_at(metadata->offered, i);

		if (offered->has_cpu_time && !strcmp(name, NAME_CPU))
			turn_to_cpu_time(offered);
		if (event_name_matches(offered->event.name, name)) {
			offered->event.from_wildcard = false;
			show(metadata, i);
			return true;
		}
		if (spelling_matches(name, offered->event.name)) {
			show(metadata, i);
			found = true;
		}
	}
	return found;
}

static bool choose_events(struct profile_metadata *metadata, const struct settings *settings,
			  GError **error)
{
	g_autoptr(GString) names = g_string_new(NULL);
	const char *list = settings->event.name;
	bool only_one =
		settings->output.batch && format_can(settings->output.format, FORMAT_ONE_EVENT);

	for (size_t i = 0; i < metadata->offered->len; i++) {
		g_string_append_printf(names, "%s%s", i ? ", " : "",
				       event_at(metadata->offered, i)->event.name);
		if (!list && (!i || !only_one))
			show(metadata, i);
	}
	if (!list && only_one && metadata->offered->len > 1)
		g_message("the input has %s; showing the first, and -e chooses another",
			  names->str);
	while (list) {
		size_t length = event_name_length(list);
		g_autofree char *name = g_strndup(list, length);

		if (!show_named(metadata, name))
			return format_error(error, "the input has no samples of %s, only of %s",
					    name, names->str);
		list = list[length] ? list + length + 1 : NULL;
	}
	return true;
}

static void describe_events(struct profile_metadata *metadata)
{
	for (size_t i = 0; i < metadata->origins->len; i++) {
		const struct profile_event *offered = event_at(
			metadata->offered, g_array_index(metadata->origins, unsigned int, i));
		struct sampled_event event = offered->event;

		g_ptr_array_add(offered->keys, NULL);
		event.labels = (const char *const *)offered->keys->pdata;
		for (size_t part = 0; event.is_sum && part < G_N_ELEMENTS(event.parts); part++)
			event.parts[part] = find_shown(metadata, event.parts[part]);
		if (event.parts[0] == ROUTE_NONE || event.parts[1] == ROUTE_NONE)
			event.parts[0] = event.parts[1] = i;
		g_array_append_val(metadata->shown, event);
	}
	metadata->info.sampling.events = (const void *)metadata->shown->data;
	metadata->info.sampling.event_count = metadata->shown->len;
}

static void offered_clear(void *event)
{
	g_ptr_array_unref(((struct profile_event *)event)->keys);
}

bool metadata_make(struct profile_metadata *metadata, struct file_set *files, GError **error)
{
	g_autoptr(GHashTable) hosts = g_hash_table_new(NULL, NULL);
	struct input_summary summary = { metadata, files, .hosts = hosts };
	g_autofree char *fleet = NULL;

	*metadata = (struct profile_metadata){
		.start = UINT64_MAX,
		.foreign = true,
		.takes_before = files->takes_before,
		.offered = g_array_new(false, false, sizeof(struct profile_event)),
		.shown = g_array_new(false, false, sizeof(struct sampled_event)),
		.origins = g_array_new(false, false, sizeof(unsigned int)),
		.texts = g_string_chunk_new(1024),
	};
	g_array_set_clear_func(metadata->offered, offered_clear);
	peek_at_ends(&summary);
	if (!metadata->offered->len)
		return file_set_refuse(files, error);
	if (summary.timed && summary.untimed)
		return format_error(error,
				    "%s says how long it took and %s does not, so their sum has "
				    "no rates; open them apart",
				    summary.timed, summary.untimed);
	if (files->settings->target.cpus && !metadata->has_cpus)
		return option_error(error,
				    "-C cannot choose: the input does not say where samples ran");
	metadata->untimed = summary.untimed;
	metadata->several_hosts = g_hash_table_size(hosts) > 1;
	fleet = g_strdup_printf("%u hosts", g_hash_table_size(hosts));
	if (metadata->several_hosts)
		metadata->info.host = keep(metadata, fleet);
	if (!choose_events(metadata, files->settings, error))
		return false;
	describe_events(metadata);
	for (size_t i = 0; i < metadata->offered->len; i++)
		if (event_at(metadata->offered, i)->has_before &&
		    find_shown(metadata, i) != ROUTE_NONE)
			metadata->sides = summary.sides;
	return true;
}

void metadata_clear(struct profile_metadata *metadata)
{
	g_clear_pointer(&metadata->offered, g_array_unref);
	g_clear_pointer(&metadata->shown, g_array_unref);
	g_clear_pointer(&metadata->origins, g_array_unref);
	g_clear_pointer(&metadata->texts, g_string_chunk_free);
}

static struct event_route route_of(const struct profile_metadata *metadata,
				   const struct profile_event *event, uint64_t weight_sum)
{
	struct event_route route = { ROUTE_NONE, ROUTE_NONE, .tick_scale = 1 };
	size_t index = find_offered(metadata, event);
	const struct sampled_event *offered;

	if (index == metadata->offered->len)
		return route;
	offered = &event_at(metadata->offered, index)->event;
	route.by_cpu_time = event->has_cpu_time && !strcmp(offered->name, NAME_CPU);
	/* A clock gives no cycles, and a count of cycles gives no CPU time without a rate. */
	route.known = offered->weighs_time || (!event->event.weighs_time &&
					       (event->event.frequency || !offered->frequency));
	route.weight_scale = power_of_ten(unit_decimals(offered->unit)) /
			     power_of_ten(unit_decimals(event->event.unit));
	route.known &= route.weight_scale && weight_sum <= INT64_MAX / route.weight_scale;
	if (route.known)
		route.event = find_shown(metadata, index);
	if (offered->frequency && event->event.frequency)
		route.tick_scale = (double)offered->frequency / (double)event->event.frequency;
	return route;
}

struct event_route *metadata_route(const struct profile_metadata *metadata,
				   const struct parsed_profile *profile)
{
	struct event_route *routes = g_new(struct event_route, profile->events->len);

	for (size_t i = 0; i < profile->events->len; i++)
		routes[i] = route_of(metadata, event_at(profile->events, i), profile->weight_sum);
	for (size_t i = 0; i < profile->events->len; i++) {
		const struct sampled_event *event = &event_at(profile->events, i)->event;
		uint16_t sum = routes[i].event;

		if (event->is_sum && event->parts[0] != i && sum != ROUTE_NONE &&
		    metadata->info.sampling.events[sum].parts[0] == sum)
			routes[event->parts[0]].sum = routes[event->parts[1]].sum = sum;
	}
	return routes;
}
