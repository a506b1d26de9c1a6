#include "config/settle/settle.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "config/clock.h"
#include "config/fields.h"
#include "config/settle/conflicts.h"
#include "config/values/moment.h"

static void settle_window(struct draft *draft)
{
	const struct draft_note *delay = draft_note(draft, option_find("delay"));
	const struct time_settings *time = &draft->settings.time;

	if (draft->zero || time->window < time->refresh)
		draft_set(draft, option_find("window"), delay->text,
			  &(struct origin){ delay->layer, "one refresh" }, NULL);
}

static void settle_format_by_ending(struct draft *draft)
{
	static const char *const endings[][2] = {
		{ ".html", "html" },	 { ".json", "json" },	{ ".tsv", "tsv" },
		{ ".folded", "folded" }, { ".pb.gz", "pprof" },
	};
	g_autofree char *path = g_ascii_strdown(draft->settings.output.path, -1);

	for (size_t i = 0; i < G_N_ELEMENTS(endings); i++)
		if (g_str_has_suffix(path, endings[i][0]))
			draft_set(draft, option_find("format"), endings[i][1],
				  &(struct origin){ LAYER_FLAGS, "the ending of -o" }, NULL);
}

static bool check_append(const struct draft *draft, GError **error)
{
	const struct output_settings *output = &draft->settings.output;

	if (!output->path)
		return value_refuse(error, "--append needs -o");
	if (output->format == FORMAT_HTML || output->format == FORMAT_PPROF)
		return value_refuse(error, "--append would spoil the file: %s has room for one run",
				    draft_note(draft, option_find("format"))->text);
	return true;
}

static bool settle_output(struct draft *draft, GError **error)
{
	struct output_settings *output = &draft->settings.output;

	if (output->path && !draft_has_flag(draft, "format"))
		settle_format_by_ending(draft);
	if (output->append && !check_append(draft, error))
		return false;
	/* In a config file, a format only says how reports look when there are any. */
	if (output->path || output->trace || draft_has_flag(draft, "format"))
		output->batch = true;
	if (!g_strcmp0(output->path, "-"))
		g_clear_pointer(&output->path, g_free);
	if (isatty(STDOUT_FILENO))
		return true;
	output->no_reports = draft->settings.recorder.folder && !output->batch;
	if (output->no_reports)
		draft_reset(draft, option_find("format"));
	if (draft->tui)
		g_message("--tui needs a terminal on standard output; %s",
			  output->no_reports ? "only recording" : "printing reports");
	output->batch = true;
	return true;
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

		if (note->layer == LAYER_FLAGS && draft_is_chosen(draft, names[i]))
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
	if (!draft_has_flag(draft, "event"))
		draft_reset(draft, option_find("event"));
	if (draft->settings.output.trace && !draft->settings.event.name)
		draft_set(draft, option_find("event"), "*", &origin, NULL);
	if (draft->settings.output.batch && !draft->settings.time.iterations &&
	    !draft_has_flag(draft, "delay"))
		draft_set(draft, option_find("delay"), "3650d", &origin, NULL);
	if (!draft->zero && !draft_has_flag(draft, "window"))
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
	const char *own = draft->settings.rows.sort.payloads[0];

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
	const struct draft_note *note = draft_note(draft, sort);
	const struct event_settings *event = &draft->settings.event;
	struct sort_order *order = &draft->settings.rows.sort;

	order->process_by_default = note->layer == LAYER_DEFAULT || *note->text == '+';
	if (draft_has_flag(draft, "sort") || order->payloads[0])
		return;
	if (event->branches)
		draft_set(draft, sort, "process,symbol_from,symbol_to",
			  &(struct origin){ LAYER_FLAGS, "-b" }, NULL);
	else if (event->off_cpu)
		draft_set(draft, sort, "process,wait,dso,symbol",
			  &(struct origin){ LAYER_FLAGS, "--off-cpu" }, NULL);
	else if (event->memory)
		draft_set(draft, sort, "process,symbol,symbol_daddr,dso_daddr",
			  &(struct origin){ LAYER_FLAGS, "--mem" }, NULL);
	order->process_by_default |= event->branches || event->off_cpu || event->memory;
}

/* Where `+tid` has made each row one thread, its own name splits nothing and tells more. */
static void settle_thread_rows(struct sort_order *sort)
{
	if (sort->process_by_default && sort_order_has(sort, SORT_TID) &&
	    !sort_order_has(sort, SORT_COMM))
		sort_order_replace(sort, SORT_PROCESS, SORT_COMM);
}

static bool settle_events(struct draft *draft, GError **error)
{
	const struct origin origin = { LAYER_FLAGS, "-b" };
	const struct settings *settings = &draft->settings;

	draft->settings.event.rate_given =
		draft_has_flag(draft, "freq") || draft_has_flag(draft, "count");
	if (draft->any_branch && !settings->event.branches)
		draft_set(draft, option_find("branch-filter"), "any", &origin, NULL);
	/* A config file's event is a default, which a probe or --off-cpu replaces. */
	if ((settings->probes.specs || settings->event.off_cpu) && !draft_has_flag(draft, "event"))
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
		       fields_settle_report(settings, draft_has_flag(draft, "sort"),
					    may_have_own_keys(settings), error);
	if (settings->output.format > FORMAT_TSV && draft_has_flag(draft, "format"))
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
				    output->processes ? "--sort process" : "--sort srcline");
	if (output->format > FORMAT_TSV && output->format != FORMAT_HTML)
		return value_refuse(error, "--baseline prints text, tsv, json or html, not %s",
				    draft_note(draft, option_find("format"))->text);
	return true;
}

static bool check_listen(const struct settings *settings, GError **error)
{
	return !settings->listen_allow.uids || settings->listen.any.sa_family ||
	       value_refuse(error, "--listen-allow needs --listen");
}

/* A config file's `keep` is for the runs that record. */
static bool check_recorder(const struct draft *draft, GError **error)
{
	const struct recorder_settings *recorder = &draft->settings.recorder;

	if (recorder->folder)
		return true;
	if (recorder->trigger.given)
		return value_refuse(error, "--trigger needs --record");
	if (draft_has_flag(draft, "keep"))
		return value_refuse(error, "--keep needs --record");
	return true;
}

/* What ktop calls an object that --dsos spells otherwise, or NULL. To be freed. */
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
static void settle_dsos(struct row_filter *filter)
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

static void note_filter_origins(struct draft *draft)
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
		const struct draft_note *note = draft_note(draft, option);
		g_autoptr(GString) words = g_string_new(NULL);

		if (!draft_is_chosen(draft, names[part]))
			continue;
		if (option->argument)
			g_string_printf(words, "--%s %s", option->name, note->text);
		else
			g_string_printf(words, "-%c", option->letter);
		if (note->layer == LAYER_FLAGS)
			g_string_append(words, " (set on the command line)");
		else
			g_string_append_printf(words, " (set in %s)", note->place);
		draft->settings.rows.filter_origins[part] = g_intern_string(words->str);
	}
}

/* A config file's filter is a way to look, and must not cost the recording its other samples. */
static void settle_recorder(struct draft *draft)
{
	const struct draft_note *keep = draft_note(draft, option_find("keep"));
	const struct row_filter *rows = &draft->settings.rows.filter;
	struct recorder_settings *recorder = &draft->settings.recorder;

	recorder->keep_text = keep->text;
	if (keep->layer != LAYER_DEFAULT)
		recorder->keep_source = keep->layer == LAYER_FLAGS ? KEEP_BY_FLAG : KEEP_BY_CONFIG;
	recorder->filter = (struct row_filter){
		.comms = draft_has_flag(draft, "comms") ? rows->comms : NULL,
		.dsos = draft_has_flag(draft, "dsos") ? rows->dsos : NULL,
		.symbols = draft_has_flag(draft, "symbols") ? rows->symbols : NULL,
		.ignore_callees =
			draft_has_flag(draft, "ignore-callees") ? rows->ignore_callees : NULL,
		.hide_kernel = draft_has_flag(draft, "hide_kernel_symbols") && rows->hide_kernel,
		.hide_user = draft_has_flag(draft, "hide_user_symbols") && rows->hide_user,
		.show_idle = rows->show_idle,
	};
}

static void derive_the_rest(struct draft *draft)
{
	struct settings *settings = &draft->settings;
	const struct sort_order *sort = &settings->rows.sort;

	settings->target.has_uid = draft_is_chosen(draft, "uid");
	settings->stacks.dump_size_given = draft_is_chosen(draft, "call-graph.dump-size");
	settings->stacks.max_frames_given = draft_is_chosen(draft, "max-stack");
	settings->graph.order_given = draft_is_chosen(draft, "call-graph.order");
	if (draft_note(draft, option_find("source"))->layer != LAYER_DEFAULT)
		settings->annotate.hide_source = !draft->source;
	settings->rows.limit_given = draft_is_chosen(draft, "entries");
	settings->rows.cgroups =
		sort_order_has(sort, SORT_CGROUP) || sort_order_has(sort, SORT_CONTAINER);
	settings->symbols.source = settings->symbols.inline_frames ||
				   sort_order_has(sort, SORT_SRCLINE) ||
				   sort_order_has(sort, SORT_SRCFILE);
	if (draft->list)
		settings->action = ACTION_LIST;
	if (draft->show_config || draft->check)
		settings->action = draft->show_config ? ACTION_SHOW_CONFIG : ACTION_CHECK;
}

bool settle_draft(struct draft *draft, GError **error)
{
	struct settings *settings = &draft->settings;

	settings->input = settings->inputs ? settings->inputs[0] : NULL;
	if (!conflicts_settle(draft, error) || !settle_events(draft, error) ||
	    !check_recorder(draft, error) || !check_listen(settings, error))
		return false;
	settle_dsos(&settings->rows.filter);
	note_filter_origins(draft);
	settle_window(draft);
	if (!settle_output(draft, error))
		return false;
	if (settings->input && !settle_input(draft, error))
		return false;
	if ((draft->since || draft->until) && !settle_range(draft, error))
		return false;
	if (settings->baseline && !check_baseline(draft, error))
		return false;
	if (!settle_fields(draft, error))
		return false;
	settle_thread_rows(&settings->rows.sort);
	settle_recorder(draft);
	derive_the_rest(draft);
	return true;
}
