#include "config/settings.h"

#include <string.h>
#include <unistd.h>

#include "config/clock.h"
#include "config/fields.h"
#include "config/file/files.h"
#include "config/flags/flags.h"
#include "config/values/moment.h"

/* Within one layer these pairs are an error; across layers the later one wins. */
static const struct conflict {
	const char *one, *other;
	const char *reason;
} conflicts[] = {
	{ "freq", "count", "each sets the sampling rate" },
	{ "all-cpus", "pid", "each names the target" },
	{ "all-cpus", "tid", "each names the target" },
	{ "all-cpus", "uid", "each names the target" },
	{ "pid", "uid", "each names the target" },
	{ "tid", "uid", "each names the target" },
	{ "pid", "cgroup", "each names the target" },
	{ "tid", "cgroup", "each names the target" },
	{ "uid", "cgroup", "each names the target" },
	{ "hide_kernel_symbols", "hide_user_symbols", "together they hide every row" },
	{ "input", "uid", "a recording has no users" },
	{ "input", "cgroup", "a recording is not filtered by cgroup; use --sort cgroup" },
	{ "input", "freq", "a recording has its own rate" },
	{ "input", "count", "a recording has its own rate" },
	{ "input", "off-cpu", "waits are only followed live" },
	{ "input", "record", "only a live run is recorded; --format=pprof converts a recording" },
	{ "input", "listen", "only a live run is served" },
	{ "baseline", "trace", "a trace has no sums to compare" },
	{ "baseline", "count-filter",
	  "a row that has vanished has no samples; use --percent-limit" },
	{ "off-cpu", "trace", "a wait is no single event; use --trace --switch-events" },
	{ "off-cpu", "mem", "each changes what a sample stands for" },
	{ "off-cpu", "branch-any", "each changes what a sample stands for" },
	{ "off-cpu", "branch-filter", "each changes what a sample stands for" },
	{ "processes", "fields", "a list of processes has fixed columns" },
	{ "processes", "trace", "each takes the place of the reports" },
	{ "processes", "sym-annotate", "each takes the place of the reports" },
	{ "input", "probe", "a recording cannot be probed" },
	{ "input", "filter", "only the kernel can filter events" },
	{ "mem", "branch-any", "each changes what a sample stands for" },
	{ "mem", "branch-filter", "each changes what a sample stands for" },
	{ "trace", "sym-annotate", "each takes the place of the reports" },
	{ "tui", "trace", "ktop either draws the screen or prints a trace" },
	{ "vmlinux", "ignore-vmlinux", "one gives a vmlinux and the other refuses it" },
	{ "zero", "window", "each sets the window" },
	{ "tui", "batch", "ktop either draws the screen or prints reports" },
	{ "tui", "format", "ktop either draws the screen or prints reports" },
	{ "tui", "output", "ktop either draws the screen or prints reports" },
};

static char *describe_choice(const struct draft *draft, const struct option_info *option)
{
	const struct draft_note *note = draft_note(draft, option);

	if (note->layer == LAYER_FLAGS)
		return g_strdup(note->place);
	return g_strdup_printf("%s (%s)", option->name, note->place);
}

static bool settle_conflict(struct draft *draft, const struct conflict *conflict, GError **error)
{
	const struct option_info *one = option_find(conflict->one);
	const struct option_info *other = option_find(conflict->other);
	enum layer one_layer = draft_note(draft, one)->layer;
	enum layer other_layer = draft_note(draft, other)->layer;

	if (!draft_is_chosen(draft, one) || !draft_is_chosen(draft, other))
		return true;
	if (one_layer == other_layer) {
		g_autofree char *first = describe_choice(draft, one);
		g_autofree char *second = describe_choice(draft, other);

		return value_refuse(error, "%s and %s conflict: %s; drop one", first, second,
				    conflict->reason);
	}
	draft_reset(draft, one_layer < other_layer ? one : other);
	return true;
}

static bool is_given(const struct draft *draft, const char *name)
{
	return draft_is_chosen(draft, option_find(name));
}

static void settle_window(struct draft *draft)
{
	const struct draft_note *delay = draft_note(draft, option_find("delay"));
	const struct time_settings *time = &draft->settings.time;

	if (draft->zero || time->window < time->refresh)
		draft_set(draft, option_find("window"), delay->text,
			  &(struct origin){ delay->layer, "one refresh" }, NULL);
}

static void settle_output(struct draft *draft)
{
	struct output_settings *output = &draft->settings.output;

	/* In a config file, a format only says how reports look when there are any. */
	if (output->path || output->trace ||
	    draft_note(draft, option_find("format"))->layer == LAYER_FLAGS)
		output->batch = true;
	if (!g_strcmp0(output->path, "-"))
		g_clear_pointer(&output->path, g_free);
	if (isatty(STDOUT_FILENO))
		return;
	if (draft->tui)
		g_message("--tui needs a terminal on standard output; printing reports");
	output->batch = true;
}

/* These work on single samples, addresses or binaries. In a config file they are for other runs. */
static const char *find_flag_for_perf_data(const struct draft *draft)
{
	static const char *const names[] = {
		"trace",    "sym-annotate", "mem",	  "branch-any", "branch-filter",
		"unwinder", "symfs",	    "debuginfod", "vmlinux",	"ignore-vmlinux",
		"kallsyms", "mmap-pages",   "no-inherit",
	};
	const struct draft_note *demangle = draft_note(draft, option_find("demangle"));

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		const struct draft_note *note = draft_note(draft, option_find(names[i]));

		if (note->layer == LAYER_FLAGS && is_given(draft, names[i]))
			return note->place;
	}
	return demangle->layer == LAYER_FLAGS && !draft->settings.symbols.demangle ? demangle->place
										   : NULL;
}

/* Unless flags say otherwise, one report or one window covers the whole recording. */
static bool settle_input(struct draft *draft, GError **error)
{
	const struct origin origin = { LAYER_FLAGS, "--input" };

	if (draft->settings.target.command)
		return value_refuse(
			error, "--input and a command conflict: each gives the samples; drop one");
	draft->settings.needs_perf_data = find_flag_for_perf_data(draft);
	if (draft_note(draft, option_find("event"))->layer != LAYER_FLAGS)
		draft_reset(draft, option_find("event"));
	if (draft->settings.output.trace && !draft->settings.event.name)
		draft_set(draft, option_find("event"), "*", &origin, NULL);
	if (draft->settings.output.batch && !draft->settings.time.iterations &&
	    draft_note(draft, option_find("delay"))->layer != LAYER_FLAGS)
		draft_set(draft, option_find("delay"), "3650d", &origin, NULL);
	if (!draft->zero && draft_note(draft, option_find("window"))->layer != LAYER_FLAGS)
		draft_set(draft, option_find("window"), "3650d", &origin, NULL);
	return true;
}

static bool settle_moment(const char *flag, const char *text, const struct moment_context *context,
			  uint64_t *moment, GError **error)
{
	if (!text || moment_read(text, context, moment, error))
		return true;
	g_prefix_error(error, "bad value '%s' for %s: ", text, flag);
	return false;
}

static bool settle_range(struct draft *draft, GError **error)
{
	g_autoptr(GTimeZone) zone = g_time_zone_new_local();
	struct moment_context context = { .zone = zone, .now = clock_read(CLOCK_REALTIME) };
	struct time_settings *time = &draft->settings.time;
	g_autofree char *since = NULL;
	g_autofree char *until = NULL;

	if (!draft->settings.input)
		return value_refuse(error, "%s needs --input: it chooses a part of a recording",
				    draft->since ? "--since" : "--until");
	if (!settle_moment("--since", draft->since, &context, &time->since, error))
		return false;
	context.after = time->since;
	if (!settle_moment("--until", draft->until, &context, &time->until, error))
		return false;
	if (!time->until || time->since < time->until)
		return true;
	since = moment_spell(time->since, zone);
	until = moment_spell(time->until, zone);
	return value_refuse(error, "the range is empty: --until is %s, and --since is %s", until,
			    since);
}

static bool may_have_own_keys(const struct settings *settings)
{
	const struct event_settings *event = &settings->event;

	return settings->input || settings->probes.specs || event->branches || event->memory ||
	       event->off_cpu || (event->name && strchr(event->name, ':'));
}

/* A mistyped key is refused here, unless only the events can tell. */
static bool check_sort_keys(const struct draft *draft, GError **error)
{
	const struct draft_note *note = draft_note(draft, option_find("sort"));
	const char *own = draft->settings.rows.sort.details[0];

	if (!own || may_have_own_keys(&draft->settings))
		return true;
	value_find_sort_key(own, error);
	if (note->layer == LAYER_FLAGS)
		g_prefix_error(error, "bad value '%s' for %s: ", note->text, note->place);
	else
		g_prefix_error(error, "%s: bad value '%s' for ktop.sort: ", note->place,
			       note->text);
	return false;
}

/* A config file's order is for plain samples, unless it has keys of an event's own. */
static void settle_sort(struct draft *draft)
{
	const struct option_info *sort = option_find("sort");
	const struct event_settings *event = &draft->settings.event;

	if (draft_note(draft, sort)->layer == LAYER_FLAGS || draft->settings.rows.sort.details[0])
		return;
	if (event->branches)
		draft_set(draft, sort, "comm,symbol_from,symbol_to",
			  &(struct origin){ LAYER_FLAGS, "-b" }, NULL);
	else if (event->off_cpu)
		draft_set(draft, sort, "comm,wait,dso,symbol",
			  &(struct origin){ LAYER_FLAGS, "--off-cpu" }, NULL);
	else if (event->memory)
		draft_set(draft, sort, "comm,symbol,symbol_daddr,dso_daddr",
			  &(struct origin){ LAYER_FLAGS, "--mem" }, NULL);
}

static bool settle_events(struct draft *draft, GError **error)
{
	const struct origin origin = { LAYER_FLAGS, "-b" };
	const struct settings *settings = &draft->settings;

	draft->settings.event.rate_given =
		draft_note(draft, option_find("freq"))->layer == LAYER_FLAGS ||
		draft_note(draft, option_find("count"))->layer == LAYER_FLAGS;
	if (draft->any_branch && !settings->event.branches)
		draft_set(draft, option_find("branch-filter"), "any", &origin, NULL);
	/* A config file's event is a default, which a probe or --off-cpu replaces. */
	if ((settings->probes.specs || settings->event.off_cpu) &&
	    draft_note(draft, option_find("event"))->layer != LAYER_FLAGS)
		draft_reset(draft, option_find("event"));
	if (!settings->probes.specs && (settings->probes.binary || settings->probes.dry_run))
		return value_refuse(error, "%s needs --probe",
				    settings->probes.binary ? "-x" : "--dry-run");
	if (settings->event.switches && !settings->output.trace)
		return value_refuse(error, "--switch-events needs --trace");
	settle_sort(draft);
	return check_sort_keys(draft, error);
}

static bool settle_fields(struct draft *draft, GError **error)
{
	struct settings *settings = &draft->settings;
	const struct option_info *format = option_find("format");

	if (settings->output.processes && settings->output.batch &&
	    settings->output.format > FORMAT_TSV)
		return value_refuse(error, "--processes prints text, tsv or json, not %s",
				    draft_note(draft, format)->text);
	if (!settings->output.trace)
		return !settings->output.fields ||
		       fields_settle_report(settings,
					    draft_note(draft, option_find("sort"))->layer ==
						    LAYER_FLAGS,
					    may_have_own_keys(settings), error);
	if (settings->output.format > FORMAT_TSV && draft_note(draft, format)->layer == LAYER_FLAGS)
		return value_refuse(error, "--trace prints text, tsv or json, not %s",
				    draft_note(draft, format)->text);
	if (settings->output.format > FORMAT_TSV)
		draft_reset(draft, format);
	return fields_settle_trace(settings, error);
}

static bool check_baseline(const struct draft *draft, GError **error)
{
	const struct settings *settings = &draft->settings;
	const struct output_settings *output = &settings->output;

	if (!strcmp(settings->baseline, "-") && settings->inputs &&
	    g_strv_contains((const char *const *)settings->inputs, "-"))
		return value_refuse(error, "--input and --baseline cannot both be standard input");
	if (!output->batch)
		return true;
	if (output->processes || settings->annotate.symbol)
		return value_refuse(error, "a report of %s cannot compare with --baseline; try %s",
				    output->processes ? "--processes" : "--sym-annotate",
				    output->processes ? "--sort comm" : "--sort srcline");
	if (output->format > FORMAT_TSV && output->format != FORMAT_HTML)
		return value_refuse(error, "--baseline prints text, tsv, json or html, not %s",
				    draft_note(draft, option_find("format"))->text);
	return true;
}

/* A config file's `keep` is for the runs that record. */
static bool check_recorder(const struct draft *draft, GError **error)
{
	const struct recorder_settings *recorder = &draft->settings.recorder;

	if (recorder->folder)
		return true;
	if (recorder->trigger.given)
		return value_refuse(error, "--trigger needs --record");
	if (draft_note(draft, option_find("keep"))->layer == LAYER_FLAGS)
		return value_refuse(error, "--keep needs --record");
	return true;
}

static bool settle(struct draft *draft, GError **error)
{
	struct settings *settings = &draft->settings;
	const struct sort_order *sort = &settings->rows.sort;

	settings->input = settings->inputs ? settings->inputs[0] : NULL;
	for (size_t i = 0; i < G_N_ELEMENTS(conflicts); i++)
		if (!settle_conflict(draft, &conflicts[i], error))
			return false;
	if (!settle_events(draft, error) || !check_recorder(draft, error))
		return false;
	settle_window(draft);
	settle_output(draft);
	if (settings->input && !settle_input(draft, error))
		return false;
	if ((draft->since || draft->until) && !settle_range(draft, error))
		return false;
	if (settings->baseline && !check_baseline(draft, error))
		return false;
	if (!settle_fields(draft, error))
		return false;
	settings->target.has_uid = is_given(draft, "uid");
	settings->stacks.dump_size_given = is_given(draft, "call-graph.dump-size");
	settings->stacks.max_frames_given = is_given(draft, "max-stack");
	settings->graph.order_given = is_given(draft, "call-graph.order");
	if (draft_note(draft, option_find("source"))->layer != LAYER_DEFAULT)
		settings->annotate.hide_source = !draft->source;
	settings->rows.limit_given = is_given(draft, "entries");
	settings->rows.cgroups =
		sort_order_has(sort, SORT_CGROUP) || sort_order_has(sort, SORT_CONTAINER);
	settings->symbols.source = settings->symbols.inline_frames ||
				   sort_order_has(sort, SORT_SRCLINE) ||
				   sort_order_has(sort, SORT_SRCFILE);
	if (draft->list)
		settings->action = ACTION_LIST;
	if (draft->show_config || draft->check)
		settings->action = draft->show_config ? ACTION_SHOW_CONFIG : ACTION_CHECK;
	return true;
}

/* The flags are read twice: first alone, since they say which files to read, then on top. */
static bool read_layers(struct draft *draft, int argc, char **argv, GError **error)
{
	struct draft *flags = draft_new();
	bool read = flags_read(flags, argc, argv, error);

	/* A broken config file must not stand between the user and the help. */
	if (flags->help || flags->version) {
		draft->settings.action = flags->help ? ACTION_HELP : ACTION_VERSION;
		draft->settings.verbose = flags->settings.verbose;
	} else {
		read = read && files_read(draft, flags->config_path, error) &&
		       flags_read(draft, argc, argv, error) && settle(draft, error);
	}
	draft_free(flags);
	return read;
}

struct settings *settings_read(int argc, char **argv, GError **error)
{
	struct draft *draft = draft_new();

	if (read_layers(draft, argc, argv, error))
		return &draft->settings;
	draft_free(draft);
	return NULL;
}

void settings_free(struct settings *settings)
{
	if (settings)
		draft_free((struct draft *)settings);
}
