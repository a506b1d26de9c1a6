#include "live/probe/probes.h"

#include "config/base/progress.h"
#include "config/probe_pointer.h"
#include "mmap_ring/sampled_event.h"
#include "symbols/probe/probe_arch.h"
#include "symbols/probe/probe_definition.h"

struct probe {
	const char *spec;
	char *event;
	GArray *definitions;
	enum undercount undercount;
};

struct probes {
	const struct settings *settings;
	struct probed_object *binary; /* NULL for the kernel, and once they are installed */
	GArray *all;		      /* struct probe */
	GArray *places;		      /* struct probe_place */
	struct probe_group *group;
	GString *event_list;
	unsigned int return_size;
};

static const char *const undercounts[] = {
	[UNDERCOUNT_INLINED] =
		"without DWARF, calls that the compiler has inlined cannot be found; "
		"install the debug file, or write FUNC+0 for the called copy alone",
	[UNDERCOUNT_COPIED] =
		"the compiler may have duplicated the line, as when it unrolls a loop, "
		"and only the first copy is probed",
	[UNDERCOUNT_NESTED] = "the function may leave by a jump to unknown code, and of such calls "
			      "the kernel drops those that are nested more than 64 deep",
};

static void clear_probe(void *element)
{
	struct probe *probe = element;

	g_free(probe->event);
	g_array_unref(probe->definitions);
}

static const char *flag_of(const struct probes *probes)
{
	return probes->settings->probes.timed ? "--latency" : "--probe";
}

static const char *prefix_of(const struct probes *probes)
{
	return probes->settings->probes.timed ? LATENCY_EVENT_PREFIX : PROBE_EVENT_PREFIX;
}

static bool needs_probe(const struct settings *settings, const char *spec)
{
	return !settings->probes.timed || !latency_is_of_syscalls(spec);
}

bool probes_wanted(const struct settings *settings)
{
	for (char **spec = settings->probes.specs; spec && *spec; spec++)
		if (needs_probe(settings, *spec))
			return true;
	return false;
}

static bool is_taken(const struct probes *probes, const char *event)
{
	for (size_t i = 0; i < probes->all->len; i++)
		if (!strcmp(g_array_index(probes->all, struct probe, i).event, event))
			return true;
	return false;
}

/* The kernel would add up two probes that have the same name. */
static char *name_event(const struct probes *probes, const char *wanted)
{
	char *event = g_strdup(wanted);

	for (unsigned int number = 2; is_taken(probes, event); number++) {
		g_free(event);
		event = g_strdup_printf("%s_%u", wanted, number);
	}
	return event;
}

static GArray *define(const struct probes *probes, const struct probe_spec *request, GError **error)
{
	const struct settings *settings = probes->settings;
	struct probed_object *subject = probes->binary;
	GArray *definitions;

	if (subject && request->module) {
		option_error(error, "%s: is taken for a module, and -x has none", request->module);
		return NULL;
	}
	if (!subject && !(subject = probed_object_open_kernel(settings, request->module,
							      request->function, error)))
		return NULL;
	definitions = settings->probes.timed
			      ? probe_definitions_make_timed(subject, request, settings, error)
			      : probe_definitions_make(subject, request, settings, error);
	if (!probes->binary)
		probed_object_free(subject);
	return definitions;
}

static void add_places(struct probes *probes, struct probe *probe)
{
	for (size_t i = 0; i < probe->definitions->len; i++) {
		const struct probe_definition *definition =
			&g_array_index(probe->definitions, struct probe_definition, i);
		struct probe_place place = { probes->all->len, definition->on_return,
					     definition->stepped, definition->unchosen };

		g_array_append_val(probes->places, place);
		probe->undercount = probe->undercount ?: definition->undercount;
	}
}

static bool add(struct probes *probes, const char *spec, GError **error)
{
	struct probe_spec *request = probe_spec_parse(spec, error);
	struct probe probe = { spec,
			       .definitions = request ? define(probes, request, error) : NULL };

	if (probe.definitions) {
		probe.event = name_event(probes, request->name);
		add_places(probes, &probe);
		g_array_append_val(probes->all, probe);
	} else {
		g_prefix_error(error, "%s '%s': ", flag_of(probes), spec);
	}
	g_clear_pointer(&request, probe_spec_free);
	return probe.definitions;
}

static struct probes *resolve(const struct settings *settings, GError **error)
{
	SCOPED_PROGRESS struct progress *progress = progress_begin(0, "finding where probes go");
	struct probes *probes = g_new0(struct probes, 1);
	bool ok = !settings->probes.binary ||
		  (probes->binary = probed_object_open_binary(settings, error));

	probes->settings = settings;
	probes->event_list = g_string_new(settings->event.name);
	probes->all = g_array_new(false, false, sizeof(struct probe));
	probes->places = g_array_new(false, false, sizeof(struct probe_place));
	g_array_set_clear_func(probes->all, clear_probe);
	for (char **spec = settings->probes.specs; ok && *spec; spec++)
		ok = !needs_probe(settings, *spec) || add(probes, *spec, error);
	probes->return_size = probe_arch.entry_cfa;
	if (probes->binary && probes->binary->file->header.e_ident[EI_CLASS] == ELFCLASS32)
		probes->return_size /= 2;
	if (!ok)
		g_clear_pointer(&probes, probes_remove);
	return probes;
}

static char *event_of(const struct probes *probes, const struct probe *probe, size_t index)
{
	const struct probe_definition *definition =
		&g_array_index(probe->definitions, struct probe_definition, index);

	if (probes->settings->probes.timed && definition->on_return)
		return g_strconcat(probe->event, PROBE_TIMED_RETURN, NULL);
	return g_strconcat(probe->event, definition->unchosen ? PROBE_TIMED_UNCHOSEN : "", NULL);
}

static char *line_of(const struct probes *probes, const struct probe *probe, size_t index,
		     const char *group, const char *binary)
{
	g_autofree char *event = event_of(probes, probe, index);

	return probe_definition_line(
		&g_array_index(probe->definitions, struct probe_definition, index), group, event,
		binary);
}

static bool install(struct probes *probes, const struct probe *probe, GError **error)
{
	const char *group = probe_group_name(probes->group);
	/* By now the path may lead to another file, where the offsets would do harm. */
	g_autofree char *binary =
		probes->binary ? g_strdup_printf("/proc/self/fd/%d", probes->binary->file->fd)
			       : NULL;

	for (size_t i = 0; i < probe->definitions->len; i++) {
		g_autofree char *line = line_of(probes, probe, i, group, binary);
		g_autofree char *event = event_of(probes, probe, i);

		g_info("%s", line);
		if (!probe_group_add(probes->group, event, line, error)) {
			g_prefix_error(error, "%s '%s': ", flag_of(probes), probe->spec);
			return false;
		}
	}
	g_string_append_printf(probes->event_list, "%s%s:%s", probes->event_list->len ? "," : "",
			       group, probe->event);
	if (probe->undercount)
		g_message("the counts of %s%s are a lower bound: %s", prefix_of(probes),
			  probe->event, undercounts[probe->undercount]);
	return true;
}

struct probes *probes_install(const struct settings *settings, GError **error)
{
	struct probes *probes = resolve(settings, error);
	bool ok = probes && (probes->group = probe_group_open(!probes->binary, error));

	for (size_t i = 0; ok && i < probes->all->len; i++)
		ok = install(probes, &g_array_index(probes->all, struct probe, i), error);
	if (!ok) {
		g_clear_pointer(&probes, probes_remove);
		return NULL;
	}
	g_clear_pointer(&probes->binary, probed_object_free);
	probe_group_guard(probes->group);
	return probes;
}

char *probes_event_list(const struct probes *probes)
{
	return probes->event_list->str;
}

char *probes_kernel_event(const struct probes *probes, unsigned int probe, const char *suffix)
{
	return g_strconcat(probe_group_name(probes->group), ":",
			   g_array_index(probes->all, struct probe, probe).event, suffix, NULL);
}

unsigned int probes_return_size(const struct probes *probes)
{
	return probes->return_size;
}

unsigned int probes_count(const struct probes *probes)
{
	return probes->all->len;
}

int probes_find(const struct probes *probes, const char *event)
{
	for (size_t i = 0; g_str_has_prefix(event, prefix_of(probes)) && i < probes->all->len; i++)
		if (!strcmp(event + strlen(prefix_of(probes)),
			    g_array_index(probes->all, struct probe, i).event))
			return i;
	return -1;
}

bool probes_undercount(const struct probes *probes, const char *event)
{
	int index = probes_find(probes, event);

	return index >= 0 && g_array_index(probes->all, struct probe, index).undercount;
}

const GArray *probes_places(const struct probes *probes)
{
	return probes->places;
}

bool probes_read_hits(const struct probes *probes, struct probe_hits *hits)
{
	return probe_group_read_hits(probes->group, hits);
}

void probes_remove(struct probes *probes)
{
	g_clear_pointer(&probes->group, probe_group_close);
	probed_object_free(probes->binary);
	g_array_unref(probes->all);
	g_array_unref(probes->places);
	g_string_free(probes->event_list, true);
	g_free(probes);
}

char *probes_describe(const struct settings *settings, GError **error)
{
	struct probes *probes = resolve(settings, error);
	GString *text;

	if (!probes)
		return NULL;
	text = g_string_new(NULL);
	for (size_t i = 0; i < probes->all->len; i++) {
		const struct probe *probe = &g_array_index(probes->all, struct probe, i);

		for (size_t place = 0; place < probe->definitions->len; place++) {
			g_autofree char *line =
				line_of(probes, probe, place, PROBE_GROUP_PREFIX,
					probes->binary ? probes->binary->name : NULL);

			g_string_append_printf(text, "%s\n", line);
		}
	}
	probes_remove(probes);
	return g_string_free(text, false);
}
