/* Checks the options against each other, and fills in the settings that follow from them. */

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "config/base/clock.h"
#include "config/output_fields.h"
#include "config/parse/date_time.h"
#include "config/parse/settings_builder.h"

#define OWN_EVENTS "--why chooses its own events"
#define NO_ROWS "findings are sentences, not rows"
#define ALL_CODE "--why weighs all code"

/* Options that exclude each other. Within one layer that is an error; else the later layer wins. */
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
	{ "input", "off-cpu", "waits are only followed live; for perf's, give -e offcpu-time" },
	{ "input", "record", "only a live run is recorded; --format=pprof converts a recording" },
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
	{ "input", "latency", "calls are only timed live" },
	{ "latency", "probe", "a run either times calls or counts hits" },
	{ "latency", "event", "a run either times calls or samples events" },
	{ "latency", "off-cpu", "each changes what a sample stands for" },
	{ "latency", "trace", "a trace has no sums; use --probe with %return" },
	{ "latency", "freq", "every call is timed; --max-overhead limits the cost" },
	{ "latency", "count", "every call is timed; --max-overhead limits the cost" },
	{ "latency", "cpu", "a call may return on another CPU" },
	{ "latency", "baseline", "a recording has no durations to compare" },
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
	{ "why", "input", "a recording lacks the figures that --why weighs" },
	{ "why", "event", OWN_EVENTS },
	{ "why", "probe", OWN_EVENTS },
	{ "why", "latency", OWN_EVENTS },
	{ "why", "filter", OWN_EVENTS },
	{ "why", "count", OWN_EVENTS },
	{ "why", "mem", OWN_EVENTS },
	{ "why", "branch-any", OWN_EVENTS },
	{ "why", "branch-filter", OWN_EVENTS },
	{ "why", "record", OWN_EVENTS },
	{ "why", "listen", OWN_EVENTS },
	{ "why", "trace", "each takes the place of the reports" },
	{ "why", "processes", "each takes the place of the reports" },
	{ "why", "sym-annotate", "each takes the place of the reports" },
	{ "why", "iterations", "--why prints one report, after --duration" },
	{ "why", "baseline", NO_ROWS },
	{ "why", "fields", NO_ROWS },
	{ "why", "sort", NO_ROWS },
	{ "why", "dsos", ALL_CODE },
	{ "why", "symbols", ALL_CODE },
	{ "why", "ignore-callees", ALL_CODE },
	{ "why", "hide_kernel_symbols", ALL_CODE },
	{ "why", "hide_user_symbols", ALL_CODE },
};

static char *describe_choice(const struct settings_builder *builder,
			     const struct option_info *option)
{
	const struct option_state *state = builder_option_state(builder, option);

	if (state->layer == LAYER_FLAGS)
		return g_strdup(state->place);
	return g_strdup_printf("%s (%s)", option->name, state->place);
}

static bool resolve_conflict(struct settings_builder *builder, const struct conflict *conflict,
			     GError **error)
{
	const struct option_info *one = option_find(conflict->one);
	const struct option_info *other = option_find(conflict->other);
	enum layer one_layer = builder_option_state(builder, one)->layer;
	enum layer other_layer = builder_option_state(builder, other)->layer;

	if (!builder_is_chosen(builder, conflict->one) ||
	    !builder_is_chosen(builder, conflict->other))
		return true;
	if (one_layer == other_layer) {
		g_autofree char *first = describe_choice(builder, one);
		g_autofree char *second = describe_choice(builder, other);

		return option_error(error, "%s and %s conflict: %s; drop one", first, second,
				    conflict->reason);
	}
	builder_reset(builder, one_layer < other_layer ? one : other);
	return true;
}

static bool conflicts_resolve(struct settings_builder *builder, GError **error)
{
	for (size_t i = 0; i < G_N_ELEMENTS(conflicts); i++)
		if (!resolve_conflict(builder, &conflicts[i], error))
			return false;
	return true;
}

static void resolve_window(struct settings_builder *builder)
{
	const struct option_state *delay = builder_option_state(builder, option_find("delay"));
	const struct time_settings *time = &builder->settings.time;

	if (builder->zero || time->window < time->refresh)
		builder_set(builder, option_find("window"), delay->text,
			    &(struct origin){ delay->layer, "one refresh" }, NULL);
}

/* A file of json or tsv may well end in .txt, so that ending chooses nothing. */
static void resolve_format_by_ending(struct settings_builder *builder)
{
	g_autofree char *path = g_ascii_strdown(builder->settings.output.path, -1);

	for (enum output_format format = 0; format < OUTPUT_FORMAT_COUNT; format++)
		if (g_str_has_suffix(path, format_infos[format].ending) &&
		    !format_can(format, FORMAT_FOR_PEOPLE))
			builder_set(builder, option_find("format"), format_names[format],
				    &(struct origin){ LAYER_FLAGS, "the ending of -o" }, NULL);
}

static bool check_format(const struct output_settings *output, const char *flag,
			 enum format_ability needed, GError **error)
{
	g_autofree char *able = format_list(needed);

	return format_can(output->format, needed) ||
	       option_error(error, "%s prints %s, not %s", flag, able,
			    format_names[output->format]);
}

static bool check_append(const struct settings_builder *builder, GError **error)
{
	const struct output_settings *output = &builder->settings.output;

	if (!output->path)
		return option_error(error, "--append needs -o");
	if (!format_can(output->format, FORMAT_APPEND))
		return option_error(error, "--append would spoil the file: %s has room for one run",
				    format_names[output->format]);
	return true;
}

/* A recording that is served has neither reports nor a screen. */
static bool resolve_served_input(struct settings_builder *builder, GError **error)
{
	static const char *const names[] = { "tui",    "batch", "format",    "output",
					     "append", "trace", "processes", "sym-annotate" };

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		const struct option_info *option = option_find(names[i]);

		if (builder_has_flag(builder, names[i]) && builder_is_chosen(builder, names[i]))
			return option_error(error, "--input with --listen only serves; drop %s",
					    builder_option_state(builder, option)->place);
		builder_reset(builder, option);
	}
	return true;
}

static bool resolve_output(struct settings_builder *builder, GError **error)
{
	struct output_settings *output = &builder->settings.output;

	if (builder->settings.input && builder->settings.listen.any.sa_family)
		return resolve_served_input(builder, error);
	if (output->path && !builder_has_flag(builder, "format"))
		resolve_format_by_ending(builder);
	if (output->append && !check_append(builder, error))
		return false;
	/* In a config file, a format only says how reports look when there are any. */
	if (output->path || output->trace || builder_has_flag(builder, "format") ||
	    (output->why && !builder->tui))
		output->batch = true;
	if (!g_strcmp0(output->path, "-"))
		g_clear_pointer(&output->path, g_free);
	if (isatty(STDOUT_FILENO))
		return true;
	output->no_reports = builder->settings.recorder.folder && !output->batch;
	if (output->no_reports)
		builder_reset(builder, option_find("format"));
	if (builder->tui)
		g_message("--tui needs a terminal on standard output; %s",
			  output->no_reports ? "only recording" : "printing reports");
	output->batch = true;
	return true;
}

/* These work on single samples, addresses or binaries. In a config file they are for other runs. */
static const char *find_flag_for_perf_data(const struct settings_builder *builder)
{
	static const char *const names[] = {
		"trace",    "sym-annotate", "mem",	  "branch-any", "branch-filter",
		"unwinder", "symfs",	    "debuginfod", "vmlinux",	"ignore-vmlinux",
		"kallsyms", "mmap-pages",   "no-inherit",
	};
	const struct option_state *demangle =
		builder_option_state(builder, option_find("demangle"));

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		const struct option_state *state =
			builder_option_state(builder, option_find(names[i]));

		if (state->layer == LAYER_FLAGS && builder_is_chosen(builder, names[i]))
			return state->place;
	}
	return demangle->layer == LAYER_FLAGS && !builder->settings.symbols.demangle
		       ? demangle->place
		       : NULL;
}

/* Unless flags say otherwise, one report or one window covers the whole recording. */
static bool resolve_input(struct settings_builder *builder, GError **error)
{
	const struct origin origin = { LAYER_FLAGS, "--input" };

	if (builder->settings.target.command)
		return option_error(
			error, "--input and a command conflict: each gives the samples; drop one");
	builder->settings.time.history_stretches = !builder_is_chosen(builder, "history");
	builder->settings.needs_perf_data = find_flag_for_perf_data(builder);
	if (!builder_has_flag(builder, "event"))
		builder_reset(builder, option_find("event"));
	if (builder->settings.output.trace && !builder->settings.event.name)
		builder_set(builder, option_find("event"), "*", &origin, NULL);
	if (builder->settings.output.batch && !builder->settings.time.iterations &&
	    !builder_has_flag(builder, "delay"))
		builder_set(builder, option_find("delay"), "3650d", &origin, NULL);
	if (!builder->zero && !builder_has_flag(builder, "window"))
		builder_set(builder, option_find("window"), "3650d", &origin, NULL);
	return true;
}

static bool resolve_date_time(const char *flag, const char *text,
			      const struct date_time_context *context, uint64_t *moment,
			      GError **error)
{
	if (!text || date_time_parse(text, context, moment, error))
		return true;
	g_prefix_error(error, "bad value '%s' for %s: ", text, flag);
	return false;
}

static bool resolve_range(struct settings_builder *builder, GError **error)
{
	g_autoptr(GTimeZone) zone = g_time_zone_new_local();
	struct date_time_context context = { .zone = zone, .now = clock_read(CLOCK_REALTIME) };
	struct time_settings *time = &builder->settings.time;
	g_autofree char *since = NULL;
	g_autofree char *until = NULL;

	if (!builder->settings.input)
		return option_error(error, "%s needs --input: it chooses a part of a recording",
				    builder->since ? "--since" : "--until");
	if (!resolve_date_time("--since", builder->since, &context, &time->since, error))
		return false;
	context.after = time->since;
	if (!resolve_date_time("--until", builder->until, &context, &time->until, error))
		return false;
	if (!time->until || time->since < time->until)
		return true;
	since = date_time_format(time->since, zone);
	until = date_time_format(time->until, zone);
	return option_error(error, "the range is empty: --until is %s, and --since is %s", until,
			    since);
}

static bool may_have_own_keys(const struct settings *settings)
{
	const struct event_settings *event = &settings->event;

	return settings->input || settings->probes.specs || event->branches || event->memory ||
	       event->off_cpu || (event->name && strchr(event->name, ':'));
}

/* A mistyped key is refused here, unless only the events can tell. */
static bool check_sort_keys(const struct settings_builder *builder, GError **error)
{
	const struct option_state *state = builder_option_state(builder, option_find("sort"));
	const char *own = builder->settings.rows.sort.payloads[0];

	if (!own || may_have_own_keys(&builder->settings))
		return true;
	value_find_sort_key(own, error);
	if (state->layer == LAYER_FLAGS)
		g_prefix_error(error, "bad value '%s' for %s: ", state->text, state->place);
	else
		g_prefix_error(error, "%s: bad value '%s' for ktop.sort: ", state->place,
			       state->text);
	return false;
}

/* A config file's order is for plain samples, unless it has keys of an event's own. */
static void resolve_sort(struct settings_builder *builder)
{
	const struct option_info *sort = option_find("sort");
	const struct option_state *state = builder_option_state(builder, sort);
	const struct event_settings *event = &builder->settings.event;
	struct sort_order *order = &builder->settings.rows.sort;

	order->process_by_default = state->layer == LAYER_DEFAULT || *state->text == '+';
	if (builder_has_flag(builder, "sort") || order->payloads[0])
		return;
	if (event->branches)
		builder_set(builder, sort, "process,symbol_from,symbol_to",
			    &(struct origin){ LAYER_FLAGS, "-b" }, NULL);
	else if (event->off_cpu)
		builder_set(builder, sort, "process,wait,dso,symbol",
			    &(struct origin){ LAYER_FLAGS, "--off-cpu" }, NULL);
	else if (event->memory)
		builder_set(builder, sort, "process,symbol,symbol_daddr,dso_daddr",
			    &(struct origin){ LAYER_FLAGS, "--mem" }, NULL);
	order->process_by_default |= event->branches || event->off_cpu || event->memory;
}

/* With `+tid` each row is one thread, so show the thread's name, not the process's. */
static void resolve_thread_rows(struct sort_order *sort)
{
	if (sort->process_by_default && sort_order_has(sort, SORT_TID) &&
	    !sort_order_has(sort, SORT_COMM))
		sort_order_replace(sort, SORT_PROCESS, SORT_COMM);
}

/* The slowest calls come with their stacks, but reports have call graphs only on request. */
static void resolve_latency(struct settings_builder *builder)
{
	const struct origin origin = { LAYER_FLAGS, "--latency" };
	struct settings *settings = &builder->settings;

	settings->probes.specs = g_strdupv(settings->probes.timed);
	settings->probes.chooses_sort =
		!builder_has_flag(builder, "sort") && !builder_has_flag(builder, "fields");
	builder_set(builder, option_find("children"), "false", &origin, NULL);
	if (settings->stacks.enabled || builder_has_flag(builder, "call-graph"))
		return;
	settings->stacks.enabled = true;
	settings->graph.style = GRAPH_NONE;
}

static bool resolve_events(struct settings_builder *builder, GError **error)
{
	const struct origin origin = { LAYER_FLAGS, "-b" };
	const struct settings *settings = &builder->settings;

	builder->settings.event.rate_given =
		builder_has_flag(builder, "freq") || builder_has_flag(builder, "count");
	if (builder->any_branch && !settings->event.branches)
		builder_set(builder, option_find("branch-filter"), "any", &origin, NULL);
	if (settings->probes.timed)
		resolve_latency(builder);
	/* A config file's event is a default, which a probe or --off-cpu replaces. */
	if ((settings->probes.specs || settings->event.off_cpu) &&
	    !builder_has_flag(builder, "event"))
		builder_reset(builder, option_find("event"));
	if (!settings->probes.specs && (settings->probes.binary || settings->probes.dry_run))
		return option_error(error, "%s needs --probe or --latency",
				    settings->probes.binary ? "-x" : "--dry-run");
	if (settings->event.switches && !settings->output.trace)
		return option_error(error, "--switch-events needs --trace");
	resolve_sort(builder);
	return check_sort_keys(builder, error);
}

/*
 * A short run takes stacks and waits throughout, and so does a command, which may end at any time.
 * A longer one starts with only the cheap figures, and adds them for a while.
 */
static bool resolve_why(struct settings_builder *builder, GError **error)
{
	const struct origin origin = { LAYER_FLAGS, "--why" };
	struct settings *settings = &builder->settings;

	if (!format_can(settings->output.format, FORMAT_WHY) &&
	    !builder_has_flag(builder, "format"))
		builder_reset(builder, option_find("format"));
	if (!builder_has_flag(builder, "delay"))
		builder_reset(builder, option_find("delay"));
	if (!builder_has_flag(builder, "comms"))
		builder_reset(builder, option_find("comms"));
	if (!settings->time.duration)
		builder_set(builder, option_find("duration"), G_STRINGIFY(WHY_SECONDS), &origin,
			    NULL);
	builder_set(builder, option_find("event"), "cpu-clock", &origin, NULL);
	settings->event.off_cpu |= settings->target.command ||
				   settings->time.duration < 2 * NSEC_PER_SEC * WHY_SECONDS;
	settings->stacks.enabled |= settings->event.off_cpu;
	if (settings->stacks.method == STACKS_LBR)
		settings->stacks.method = STACKS_DWARF;
	resolve_sort(builder);
	return check_format(&settings->output, "--why", FORMAT_WHY, error);
}

static bool resolve_fields(struct settings_builder *builder, GError **error)
{
	struct settings *settings = &builder->settings;
	const struct output_settings *output = &settings->output;

	if (output->batch && output->processes &&
	    !check_format(output, "--processes", FORMAT_PROCESSES, error))
		return false;
	if (!settings->output.trace)
		return !settings->output.fields ||
		       fields_resolve_report(settings, builder_has_flag(builder, "sort"),
					     may_have_own_keys(settings), error);
	/* A config file's format is for the runs that can use it. */
	if (!format_can(output->format, FORMAT_TRACE) && !builder_has_flag(builder, "format"))
		builder_reset(builder, option_find("format"));
	return check_format(output, "--trace", FORMAT_TRACE, error) &&
	       fields_resolve_trace(settings, error);
}

static bool check_baseline(const struct settings_builder *builder, GError **error)
{
	const struct settings *settings = &builder->settings;
	const struct output_settings *output = &settings->output;

	if (!strcmp(settings->baseline, "-") && settings->inputs &&
	    g_strv_contains((const char *const *)settings->inputs, "-"))
		return option_error(error, "--input and --baseline cannot both be standard input");
	if (!output->batch)
		return true;
	if (output->processes || settings->annotate.symbol)
		return option_error(error, "a report of %s cannot compare with --baseline; try %s",
				    output->processes ? "--processes" : "--sym-annotate",
				    output->processes ? "--sort process" : "--sort srcline");
	return check_format(output, "--baseline", FORMAT_BASELINE, error);
}

static bool check_listen(const struct settings *settings, GError **error)
{
	return !settings->listen_allow.uids || settings->listen.any.sa_family ||
	       option_error(error, "--listen-allow needs --listen");
}

/* A config file's `keep` is for the runs that record. */
static bool check_recorder(const struct settings_builder *builder, GError **error)
{
	const struct recorder_settings *recorder = &builder->settings.recorder;

	if (recorder->folder)
		return true;
	if (recorder->trigger.given)
		return option_error(error, "--trigger needs --record");
	if (builder_has_flag(builder, "keep"))
		return option_error(error, "--keep needs --record");
	return true;
}

/* ktop's own name for an object of --dsos, if that differs; else NULL. The caller frees it. */
static char *respell_dso(const char *dso)
{
	char resolved[PATH_MAX];

	if (!strcmp(dso, "[kernel.kallsyms]"))
		return g_strdup("[kernel]");
	if (!strchr(dso, '/'))
		return NULL;
	/* The kernel names a mapped file by its absolute path, with no link in it. */
	return realpath(dso, resolved) ? g_strdup(resolved) : g_canonicalize_filename(dso, NULL);
}

/* Each name also stays as it was given, since a path may be a container's or another host's. */
static void resolve_dsos(struct row_filter *filter)
{
	g_autoptr(GStrvBuilder) names = g_strv_builder_new();

	if (!filter->dsos)
		return;
	for (char **dso = filter->dsos; *dso; dso++) {
		g_autofree char *other = respell_dso(*dso);

		g_strv_builder_add(names, *dso);
		if (other && strcmp(other, *dso))
			g_strv_builder_add(names, other);
	}
	g_strfreev(filter->dsos);
	filter->dsos = g_strv_builder_end(names);
}

static void note_filter_origins(struct settings_builder *builder)
{
	static const char *const names[FILTER_PART_COUNT] = {
		[FILTER_COMMS] = "comms",
		[FILTER_DSOS] = "dsos",
		[FILTER_SYMBOLS] = "symbols",
		[FILTER_HIDE_KERNEL] = "hide_kernel_symbols",
		[FILTER_HIDE_USER] = "hide_user_symbols",
	};

	for (enum filter_part part = 0; part < FILTER_PART_COUNT; part++) {
		const struct option_info *option = option_find(names[part]);
		const struct option_state *state = builder_option_state(builder, option);
		g_autoptr(GString) words = g_string_new(NULL);

		if (!builder_is_chosen(builder, names[part]))
			continue;
		if (option->argument)
			g_string_printf(words, "--%s %s", option->name, state->text);
		else
			g_string_printf(words, "-%c", option->letter);
		if (state->layer == LAYER_FLAGS)
			g_string_append(words, " (set on the command line)");
		else
			g_string_append_printf(words, " (set in %s)", state->place);
		builder->settings.rows.filter_origins[part] = g_intern_string(words->str);
	}
}

/* A config file's filter is only for viewing, so it must not drop samples from a recording. */
static void resolve_recorder(struct settings_builder *builder)
{
	const struct option_state *keep = builder_option_state(builder, option_find("keep"));
	const struct row_filter *rows = &builder->settings.rows.filter;
	struct recorder_settings *recorder = &builder->settings.recorder;

	recorder->keep_text = keep->text;
	if (keep->layer != LAYER_DEFAULT)
		recorder->keep_source = keep->layer == LAYER_FLAGS ? KEEP_BY_FLAG : KEEP_BY_CONFIG;
	recorder->filter = (struct row_filter){
		.comms = builder_has_flag(builder, "comms") ? rows->comms : NULL,
		.dsos = builder_has_flag(builder, "dsos") ? rows->dsos : NULL,
		.symbols = builder_has_flag(builder, "symbols") ? rows->symbols : NULL,
		.ignore_callees =
			builder_has_flag(builder, "ignore-callees") ? rows->ignore_callees : NULL,
		.hide_kernel =
			builder_has_flag(builder, "hide_kernel_symbols") && rows->hide_kernel,
		.hide_user = builder_has_flag(builder, "hide_user_symbols") && rows->hide_user,
		.show_idle = rows->show_idle,
	};
}

static void derive_settings(struct settings_builder *builder)
{
	struct settings *settings = &builder->settings;
	const struct sort_order *sort = &settings->rows.sort;

	settings->target.has_uid = builder_is_chosen(builder, "uid");
	settings->stacks.dump_size_given = builder_is_chosen(builder, "call-graph.dump-size");
	settings->stacks.max_frames_given = builder_is_chosen(builder, "max-stack");
	settings->graph.order_given = builder_is_chosen(builder, "call-graph.order");
	if (builder_option_state(builder, option_find("source"))->layer != LAYER_DEFAULT)
		settings->annotate.hide_source = !builder->source;
	settings->rows.limit_given = builder_is_chosen(builder, "entries");
	settings->rows.cgroups =
		sort_order_has(sort, SORT_CGROUP) || sort_order_has(sort, SORT_CONTAINER);
	settings->symbols.source = settings->symbols.inline_frames ||
				   sort_order_has(sort, SORT_SRCLINE) ||
				   sort_order_has(sort, SORT_SRCFILE);
	if (builder->list)
		settings->action = ACTION_LIST;
	if (builder->show_config || builder->check)
		settings->action = builder->show_config ? ACTION_SHOW_CONFIG : ACTION_CHECK;
}

bool validate_settings(struct settings_builder *builder, GError **error)
{
	struct settings *settings = &builder->settings;

	settings->input = settings->inputs ? settings->inputs[0] : NULL;
	if (!conflicts_resolve(builder, error) || !resolve_events(builder, error) ||
	    !check_recorder(builder, error) || !check_listen(settings, error))
		return false;
	resolve_window(builder);
	if (!resolve_output(builder, error))
		return false;
	if (settings->output.why && settings->output.batch && !resolve_why(builder, error))
		return false;
	resolve_dsos(&settings->rows.filter);
	note_filter_origins(builder);
	if (settings->input && !resolve_input(builder, error))
		return false;
	if ((builder->since || builder->until) && !resolve_range(builder, error))
		return false;
	if (settings->compare && settings->output.batch && !settings->baseline && !settings->input)
		return option_error(error, "--compare needs --baseline");
	if (settings->baseline && !check_baseline(builder, error))
		return false;
	if (!resolve_fields(builder, error))
		return false;
	resolve_thread_rows(&settings->rows.sort);
	resolve_recorder(builder);
	derive_settings(builder);
	return true;
}
