#include "live/archive/synopsis.h"

#include "config/spelling.h"
#include "config/unreadable.h"
#include "config/values/value.h"
#include "mmap_ring/file/choice.h"

/* Stands for any events that measure CPU time, where the inputs have different ones. */
#define NAME_CPU "cpu"

static struct document_event *event_at(const GArray *events, size_t index)
{
	return &g_array_index(events, struct document_event, index);
}

static const char *keep(struct synopsis *synopsis, const char *text)
{
	return text ? g_string_chunk_insert_const(synopsis->texts, text) : NULL;
}

/* The index of the offered event that it adds to, or else their count. */
static size_t find_offered(const struct synopsis *synopsis, const struct document_event *event)
{
	const GArray *offered = synopsis->offered;

	for (size_t i = 0; i < offered->len; i++)
		if (!strcmp(event_at(offered, i)->event.name, event->event.name) &&
		    event_at(offered, i)->event.weighs_time == event->event.weighs_time)
			return i;
	for (size_t i = 0; event->has_cpu_time && i < offered->len; i++)
		if (event_at(offered, i)->has_cpu_time)
			return i;
	return offered->len;
}

static void turn_to_cpu_time(struct document_event *offered)
{
	offered->event.name = NAME_CPU;
	offered->event.weighs_time = true;
}

static void offer(struct synopsis *synopsis, const struct document_event *event)
{
	size_t index = find_offered(synopsis, event);
	struct document_event *offered;

	if (index == synopsis->offered->len) {
		g_array_append_vals(synopsis->offered, event, 1);
		offered = event_at(synopsis->offered, index);
		offered->event.name = keep(synopsis, event->event.name);
		offered->event.unit = keep(synopsis, event->event.unit);
		offered->keys = g_ptr_array_new_null_terminated(1, NULL, true);
	}
	offered = event_at(synopsis->offered, index);
	if (strcmp(offered->event.name, event->event.name))
		turn_to_cpu_time(offered);
	offered->event.cpu_time_measured &= event->event.cpu_time_measured;
	offered->event.lower_bound |= event->event.lower_bound;
	/* A sample with a period stands for no known time. */
	if (!offered->event.frequency != !event->event.frequency && !offered->event.weighs_time)
		offered->event = (struct sampled_event){ offered->event.name, .unit = "count" };
	else if (offered->event.frequency)
		offered->event.frequency = MAX(offered->event.frequency, event->event.frequency);
	for (size_t i = 0; i < event->keys->len && offered->keys->len < DOCUMENT_KEYS_MAX; i++) {
		const char *key = keep(synopsis, event->keys->pdata[i]);

		if (!g_ptr_array_find(offered->keys, key, NULL))
			g_ptr_array_add(offered->keys, (char *)key);
	}
}

static void offer_all(struct synopsis *synopsis, const GArray *events)
{
	size_t known = synopsis->offered->len;

	for (size_t i = 0; i < events->len && synopsis->offered->len < EVENTS_MAX; i++)
		offer(synopsis, event_at(events, i));
	for (size_t i = known; i < synopsis->offered->len; i++) {
		struct sampled_event *event = &event_at(synopsis->offered, i)->event;

		for (size_t part = 0; event->is_sum && part < G_N_ELEMENTS(event->parts); part++)
			event->parts[part] =
				find_offered(synopsis, event_at(events, event->parts[part]));
	}
}

struct survey_of_inputs {
	struct synopsis *synopsis;
	struct file_set *files;
	GHashTable *hosts;
	/* The path of one that says how long it took, and of one that does not. */
	const char *timed;
	const char *untimed;
};

static void note_times(struct survey_of_inputs *survey, const struct volume *volume,
		       const struct document *document)
{
	bool timed = false;

	for (size_t i = 0; i < document->stretches->len; i++) {
		const struct stretch_of_time *stretch =
			&g_array_index(document->stretches, struct stretch_of_time, i);

		timed |= stretch->length;
		survey->synopsis->measured_busy |= stretch->usage.all;
		if (file_set_wants(survey->files, stretch))
			survey->synopsis->start =
				MIN(survey->synopsis->start, stretch_start(stretch));
	}
	*(timed ? &survey->timed : &survey->untimed) = volume->path;
}

static bool note_host(struct survey_of_inputs *survey, const char *host)
{
	survey->synopsis->info.host = keep(survey->synopsis, host);
	return g_hash_table_add(survey->hosts, (char *)survey->synopsis->info.host);
}

static void note_hosts(struct survey_of_inputs *survey, const struct document *document)
{
	const char *last = NULL;
	bool is_new = false;

	for (size_t i = 0; i < document->samples->len; i++) {
		const char *host = g_array_index(document->samples, struct document_sample, i).host
					   ?: document->host;

		if (host != last)
			is_new |= note_host(survey, host);
		last = host;
	}
	if (last ? is_new : note_host(survey, document->host))
		survey->synopsis->info.cpus += document->cpus;
}

static bool peek(struct survey_of_inputs *survey, struct volume *volume)
{
	struct document *document = file_set_read(survey->files, volume);
	struct synopsis *synopsis = survey->synopsis;
	struct recording_info *info = &synopsis->info;

	if (!document)
		return false;
	note_times(survey, volume, document);
	offer_all(synopsis, document->events);
	note_hosts(survey, document);
	if (document->stacks && !info->stacks) {
		info->method = document->method;
		info->dump_size = document->dump_size;
	}
	info->stacks |= document->stacks;
	info->sampling.cpu_wide |= document->cpu_wide;
	synopsis->foreign &= !document->own;
	synopsis->has_cpus |= document->has_cpus || (document->own && !document->samples->len);
	document_unref(document);
	return true;
}

static void peek_at_ends(struct survey_of_inputs *survey)
{
	const GPtrArray *volumes = survey->files->volumes;
	g_autofree struct volume **firsts = g_new0(struct volume *, survey->files->series_count);

	for (size_t i = 0; i < volumes->len; i++) {
		struct volume *volume = volumes->pdata[i];

		if (!firsts[volume->series] && peek(survey, volume))
			firsts[volume->series] = volume;
	}
	for (size_t i = volumes->len; i--;) {
		struct volume *volume = volumes->pdata[i];

		if (firsts[volume->series] &&
		    (firsts[volume->series] == volume || peek(survey, volume)))
			firsts[volume->series] = NULL;
	}
}

static uint16_t find_shown(const struct synopsis *synopsis, size_t offered)
{
	for (size_t i = 0; i < synopsis->origins->len; i++)
		if (g_array_index(synopsis->origins, unsigned int, i) == offered)
			return i;
	return ROUTE_NONE;
}

static void show(struct synopsis *synopsis, unsigned int offered)
{
	if (find_shown(synopsis, offered) == ROUTE_NONE)
		g_array_append_val(synopsis->origins, offered);
}

/* A name takes the first event that goes by it, and a pattern all that it matches. */
static bool show_named(struct synopsis *synopsis, const char *name)
{
	bool found = false;

	for (size_t i = 0; i < synopsis->offered->len; i++) {
		struct document_event *offered = event_at(synopsis->offered, i);

		if (offered->has_cpu_time && !strcmp(name, NAME_CPU))
			turn_to_cpu_time(offered);
		if (choice_goes_by(offered->event.name, name)) {
			offered->event.from_wildcard = false;
			show(synopsis, i);
			return true;
		}
		if (spelling_matches(name, offered->event.name)) {
			show(synopsis, i);
			found = true;
		}
	}
	return found;
}

static bool choose_events(struct synopsis *synopsis, const struct settings *settings,
			  GError **error)
{
	g_autoptr(GString) names = g_string_new(NULL);
	const char *list = settings->event.name;
	bool only_one = settings->output.batch && settings->output.format == FORMAT_HTML;

	for (size_t i = 0; i < synopsis->offered->len; i++) {
		g_string_append_printf(names, "%s%s", i ? ", " : "",
				       event_at(synopsis->offered, i)->event.name);
		if (!list && (!i || !only_one))
			show(synopsis, i);
	}
	if (!list && only_one && synopsis->offered->len > 1)
		g_message("the input has %s; showing the first, and -e chooses another",
			  names->str);
	while (list) {
		size_t length = choice_name_length(list);
		g_autofree char *name = g_strndup(list, length);

		if (!show_named(synopsis, name))
			return unreadable(error, "the input has no samples of %s, only of %s", name,
					  names->str);
		list = list[length] ? list + length + 1 : NULL;
	}
	return true;
}

static void describe_events(struct synopsis *synopsis)
{
	for (size_t i = 0; i < synopsis->origins->len; i++) {
		const struct document_event *offered = event_at(
			synopsis->offered, g_array_index(synopsis->origins, unsigned int, i));
		struct sampled_event event = offered->event;

		event.labels = (const char *const *)offered->keys->pdata;
		for (size_t part = 0; event.is_sum && part < G_N_ELEMENTS(event.parts); part++)
			event.parts[part] = find_shown(synopsis, event.parts[part]);
		if (event.parts[0] == ROUTE_NONE || event.parts[1] == ROUTE_NONE)
			event.parts[0] = event.parts[1] = i;
		g_array_append_val(synopsis->shown, event);
	}
	synopsis->info.sampling.events = (const void *)synopsis->shown->data;
	synopsis->info.sampling.event_count = synopsis->shown->len;
}

static void offered_clear(void *event)
{
	g_ptr_array_unref(((struct document_event *)event)->keys);
}

bool synopsis_make(struct synopsis *synopsis, struct file_set *files, GError **error)
{
	g_autoptr(GHashTable) hosts = g_hash_table_new(NULL, NULL);
	struct survey_of_inputs survey = { synopsis, files, .hosts = hosts };
	g_autofree char *fleet = NULL;

	*synopsis = (struct synopsis){
		.start = UINT64_MAX,
		.foreign = true,
		.offered = g_array_new(false, false, sizeof(struct document_event)),
		.shown = g_array_new(false, false, sizeof(struct sampled_event)),
		.origins = g_array_new(false, false, sizeof(unsigned int)),
		.texts = g_string_chunk_new(1024),
	};
	g_array_set_clear_func(synopsis->offered, offered_clear);
	peek_at_ends(&survey);
	if (!synopsis->offered->len)
		return file_set_refuse(files, error);
	if (survey.timed && survey.untimed)
		return unreadable(error,
				  "%s says how long it took and %s does not, so their sum has "
				  "no rates; open them apart",
				  survey.timed, survey.untimed);
	if (files->settings->target.cpus && !synopsis->has_cpus)
		return value_refuse(error,
				    "-C cannot choose: the input does not say where samples ran");
	synopsis->untimed = survey.untimed;
	synopsis->several_hosts = g_hash_table_size(hosts) > 1;
	fleet = g_strdup_printf("%u hosts", g_hash_table_size(hosts));
	if (synopsis->several_hosts)
		synopsis->info.host = keep(synopsis, fleet);
	if (!choose_events(synopsis, files->settings, error))
		return false;
	describe_events(synopsis);
	return true;
}

void synopsis_clear(struct synopsis *synopsis)
{
	g_clear_pointer(&synopsis->offered, g_array_unref);
	g_clear_pointer(&synopsis->shown, g_array_unref);
	g_clear_pointer(&synopsis->origins, g_array_unref);
	g_clear_pointer(&synopsis->texts, g_string_chunk_free);
}

static struct route route_of(const struct synopsis *synopsis, const struct document_event *event)
{
	struct route route = { ROUTE_NONE, ROUTE_NONE, .tick_scale = 1 };
	size_t index = find_offered(synopsis, event);
	const struct sampled_event *offered;

	if (index == synopsis->offered->len)
		return route;
	offered = &event_at(synopsis->offered, index)->event;
	route.by_cpu_time = event->has_cpu_time && !strcmp(offered->name, NAME_CPU);
	/* Cycles cannot be had from a clock, nor CPU time from their count without a rate. */
	route.known = offered->weighs_time || (!event->event.weighs_time &&
					       (event->event.frequency || !offered->frequency));
	if (route.known)
		route.event = find_shown(synopsis, index);
	if (offered->frequency && event->event.frequency)
		route.tick_scale = (double)offered->frequency / (double)event->event.frequency;
	return route;
}

struct route *synopsis_route(const struct synopsis *synopsis, const struct document *document)
{
	struct route *routes = g_new(struct route, document->events->len);

	for (size_t i = 0; i < document->events->len; i++)
		routes[i] = route_of(synopsis, event_at(document->events, i));
	for (size_t i = 0; i < document->events->len; i++) {
		const struct sampled_event *event = &event_at(document->events, i)->event;
		uint16_t sum = routes[i].event;

		if (event->is_sum && event->parts[0] != i && sum != ROUTE_NONE &&
		    synopsis->info.sampling.events[sum].parts[0] == sum)
			routes[event->parts[0]].sum = routes[event->parts[1]].sum = sum;
	}
	return routes;
}
