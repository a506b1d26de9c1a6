#include "config/parse/option_table.h"

#include <string.h>

#include "config/base/spelling.h"
#include "config/parse/call_graph_option.h"
#include "config/parse/settings_builder.h"

#define TIME_LIMIT (NSEC_PER_SEC * 86400 * 3650)
#define REFRESH_MIN (10 * NSEC_PER_MSEC)

#define BUILDER(member, kind)                                \
	.offset = offsetof(struct settings_builder, member), \
	.value.size = sizeof(((struct settings_builder *)0)->member), .value.type = &value_##kind
#define FIELD(member, kind) BUILDER(settings.member, kind)
#define RANGE(low, high) .value.min = (low), .value.max = (high)
#define PREFERENCE .traits = OPTION_PREFERENCE
#define LOOKS .traits = (OPTION_KEY_ONLY | OPTION_COSMETIC)
#define COLOR(role) FIELD(screen.colors[COLOR_ROLE_##role], color_pair), LOOKS
#define RARE .rare = true
#define LIST .traits = OPTION_APPENDS
#define PREFERENCE_LIST .traits = (OPTION_PREFERENCE | OPTION_APPENDS)

static const char *const unwinders[] = {
	[UNWINDER_CACHED] = "cached",
	[UNWINDER_LIBUNWIND] = "libunwind",
	NULL,
};

static const char *const runtimes_modes[] = {
	[RUNTIMES_SCRIPT] = "script",
	[RUNTIMES_ALL] = "all",
	[RUNTIMES_OFF] = "off",
	NULL,
};

static const char *const measures[] = {
	[COMPARE_AUTO] = "auto",
	[COMPARE_CPU] = "cpu",
	[COMPARE_TOTAL] = "total",
	[COMPARE_SHARE] = "share",
	NULL,
};

static const char *const syntaxes[] = {
	[SYNTAX_ATT] = "att",
	[SYNTAX_INTEL] = "intel",
	NULL,
};

/* As in perf, it is for the events of the -e or --probe before it. */
static bool add_filter(struct settings_builder *builder, const char *text,
		       const struct origin *origin G_GNUC_UNUSED, GError **error)
{
	const struct option_state *events = builder_option_state(builder, option_find("event"));
	struct event_settings *settings = &builder->settings.event;
	char **timed = builder->settings.probes.timed;
	char **specs = builder->settings.probes.specs;
	struct event_filter filter = { .text = g_intern_string(text) };

	if (!*text)
		return option_error(error, "it is empty");
	if (timed) {
		filter.probe = g_strv_length(timed);
	} else if (specs &&
		   builder_option_state(builder, option_find("probe"))->turn > events->turn) {
		filter.probe = g_strv_length(specs);
	} else if (events->layer == LAYER_FLAGS) {
		filter.from = events->added_at;
		filter.to = strlen(events->text);
	}
	if (!settings->filters)
		settings->filters = g_array_new(false, false, sizeof(filter));
	g_array_append_val(settings->filters, filter);
	return true;
}

const struct option_info options[] = {
	{ 'a', "all-cpus", NULL, "the whole system, or fail", FIELD(target.whole_system, boolean),
	  .heading = "Target (default: all that you may see)" },
	{ 'p', "pid", "PID,..", "these processes", FIELD(target.pids, tasks), LIST },
	{ 't', "tid", "TID,..", "these threads", FIELD(target.tids, tasks), LIST, RARE },
	{ 'C', "cpu", "CPUS", "these CPUs, such as 0-3,8", FIELD(target.cpus, cpus), LIST },
	{ 'u', "uid", "USER", "this user's processes", FIELD(target.uid, user), RARE },
	{ 'G', "cgroup", "CGROUP", "this cgroup, systemd unit or container id",
	  FIELD(target.cgroup, string) },
	{ 'i', "no-inherit", NULL, "leave out threads and children born later",
	  FIELD(target.no_inherit, boolean), RARE },

	{ 'e', "event", "EVENT,..", "what to sample (cycles, else cpu-clock)",
	  FIELD(event.name, string), PREFERENCE_LIST, .heading = "Event" },
	{ 0, "off-cpu", NULL, "weigh the stacks that wait, by the time waited",
	  FIELD(event.off_cpu, boolean) },
	{ 0, "filter", "EXPRESSION", "let the kernel drop a tracepoint's other events",
	  .expand = add_filter, RARE },
	{ 0, "probe", "SPEC", "count a function or line, with its variables",
	  FIELD(probes.specs, lines), LIST },
	{ 0, "latency", "SPEC", "time each call of a function, or of syscall:NAME",
	  FIELD(probes.timed, lines), LIST },
	{ 'x', "exec", "BINARY", "where to probe (default: the kernel)",
	  FIELD(probes.binary, string) },
	{ 0, "max-probes", "N", "the most places that one probe may have",
	  FIELD(probes.max_places, count), RANGE(1, 65536), PREFERENCE, .initial = "128", RARE },
	{ 0, "max-overhead", "PERCENT", "the most of a core that probes may cost; 0: no limit",
	  FIELD(probes.max_overhead, core_percent), PREFERENCE, .initial = "10", RARE },
	{ 0, "force", NULL, "probe a %return that might break the program",
	  FIELD(probes.force, boolean), RARE },
	{ 0, "dry-run", NULL, "only print the probes' definitions", FIELD(probes.dry_run, boolean),
	  RARE },
	{ 'b', "branch-any", NULL, "sample taken branches", BUILDER(any_branch, boolean), RARE },
	{ 'j', "branch-filter", "KIND,..", "sample these kinds of branches",
	  FIELD(event.branches, string), RARE },
	{ 0, "mem", NULL, "tell what data each sample touched", FIELD(event.memory, boolean),
	  RARE },
	{ 0, "switch-events", NULL, "add context switches to --trace",
	  FIELD(event.switches, boolean), RARE },
	{ 'F', "freq", "HZ|max", "samples a second a CPU (997; less on many CPUs)",
	  FIELD(event.frequency, frequency), RANGE(1, INT32_MAX), PREFERENCE },
	{ 'c', "count", "PERIOD", "one sample every PERIOD events", FIELD(event.period, count),
	  RANGE(1, INT64_MAX), PREFERENCE, RARE },
	{ 'm', "mmap-pages", "PAGES|SIZE", "size of each CPU's ring buffer",
	  FIELD(event.ring_size, ring_size), RANGE(1, 1 << 30), PREFERENCE, RARE },

	{ 'g', NULL, NULL, "take stacks by the configured method (dwarf)",
	  FIELD(stacks.enabled, boolean), .heading = "Stacks" },
	{ 0, "call-graph", "METHOD", "take stacks by fp, dwarf[,SIZE] or lbr",
	  .expand = call_graph_expand, PREFERENCE },
	{ 0, "max-stack", "N", "keep the N innermost frames", FIELD(stacks.max_frames, count),
	  RANGE(1, MAX_STACK_LIMIT), PREFERENCE, .initial = "512", RARE },
	{ 0, "children", NULL, "show each function's share with its callees",
	  FIELD(stacks.children, boolean), PREFERENCE, .initial = "true" },
	{ 0, "inline", NULL, "show inlined functions as frames",
	  FIELD(symbols.inline_frames, boolean), PREFERENCE, RARE },
	{ 0, "ignore-callees", "REGEX", "end stacks at the functions that match",
	  FIELD(rows.filter.ignore_callees, regex), PREFERENCE, RARE },
	{ 0, "runtimes", "MODE", "frames of language runtimes: script, all or off",
	  FIELD(symbols.runtimes, choice), .value.choices = runtimes_modes, PREFERENCE,
	  .initial = "script", RARE },
	{ 0, "unwinder", "NAME", "cached or libunwind", FIELD(stacks.unwinder, choice),
	  .value.choices = unwinders, PREFERENCE, .initial = "cached", RARE },

	{ 's', "sort", "KEY,..", "group rows by these keys", FIELD(rows.sort, sort_order),
	  PREFERENCE, .initial = "process,dso,symbol", .heading = "Rows" },
	{ 'H', "hierarchy", NULL, "nest the rows, a level for each key",
	  FIELD(rows.hierarchy, boolean), PREFERENCE, RARE },
	{ 'E', "entries", "ROWS", "rows in a report, 0 for all", FIELD(rows.limit, count),
	  PREFERENCE, .initial = "20" },
	{ 'K', "hide_kernel_symbols", NULL, "hide kernel code",
	  FIELD(rows.filter.hide_kernel, boolean), PREFERENCE, RARE },
	{ 'U', "hide_user_symbols", NULL, "hide user code", FIELD(rows.filter.hide_user, boolean),
	  PREFERENCE, RARE },
	{ 0, "idle", NULL, "count the idle loop and idle waits too",
	  FIELD(rows.filter.show_idle, boolean), PREFERENCE, RARE },
	{ 0, "comms", "NAME,..", "only these processes or threads", FIELD(rows.filter.comms, names),
	  PREFERENCE_LIST },
	{ 0, "dsos", "NAME,..", "only these programs and libraries", FIELD(rows.filter.dsos, names),
	  PREFERENCE_LIST, RARE },
	{ 0, "symbols", "NAME,..", "only these functions", FIELD(rows.filter.symbols, names),
	  PREFERENCE_LIST, RARE },
	{ 0, "percent-limit", "PERCENT", "hide rows below this share",
	  FIELD(rows.percent_limit, percent), PREFERENCE, .initial = "0", RARE },
	{ 'f', "count-filter", "N", "hide rows with fewer samples", FIELD(rows.min_samples, count),
	  PREFERENCE, .initial = "0", RARE },
	{ 'n', "show-nr-samples", NULL, "add a column of sample counts",
	  FIELD(rows.show_samples, boolean), PREFERENCE, RARE },
	{ 0, "show-total-period", NULL, "add a column of summed periods",
	  FIELD(rows.show_period, boolean), PREFERENCE, RARE },

	{ 'd', "delay", "TIME", "time between refreshes or reports", FIELD(time.refresh, time),
	  RANGE(REFRESH_MIN, TIME_LIMIT), PREFERENCE, .initial = "1s",
	  .heading = "Time (TIME is seconds or has a unit: 0.5, 100ms, 10m, 7d)" },
	{ 0, "duration", "TIME", "stop after this long", FIELD(time.duration, time),
	  RANGE(NSEC_PER_MSEC, TIME_LIMIT) },
	{ 0, "iterations", "N", "stop after N refreshes or reports", FIELD(time.iterations, count),
	  RANGE(1, INT32_MAX), RARE },
	{ 0, "window", "TIME", "how much time the screen sums up", FIELD(time.window, time),
	  RANGE(REFRESH_MIN, TIME_LIMIT), PREFERENCE, .initial = "5s", RARE },
	{ 'z', "zero", NULL, "make the window one refresh long", BUILDER(zero, boolean), PREFERENCE,
	  RARE },
	{ 0, "history", "SIZE", "memory for past samples", FIELD(time.history_size, size),
	  RANGE(1 << 20, UINT64_C(1) << 40), PREFERENCE, .initial = "64M", RARE },
	{ 0, "symbol-memory", "SIZE", "memory for all files' symbols and DWARF",
	  FIELD(symbols.memory, size), RANGE(1 << 20, UINT64_C(1) << 40), PREFERENCE,
	  .initial = "2G", RARE },

	{ 0, "record", "DIR", "also keep the history there, as pprof files",
	  FIELD(recorder.folder, string), .heading = "Over time" },
	{ 0, "keep", "SIZE|TIME", "delete the oldest of them past this", FIELD(recorder.keep, keep),
	  PREFERENCE, .initial = "1G", RARE },
	{ 0, "trigger", "RULE", "record only around spikes: 'cpu>80%', 'target>150%'",
	  FIELD(recorder.trigger, trigger), RARE },
	{ 0, "input", "PATH", "show such a folder, pprof, folded or perf.data",
	  FIELD(inputs, lines), LIST },
	{ 0, "since", "WHEN", "from then on, such as 03:10 or -15m", BUILDER(since, string) },
	{ 0, "until", "WHEN", "up to then", BUILDER(until, string), RARE },
	{ 0, "baseline", "PATH", "compare with that recording", FIELD(baseline, string) },
	{ 0, "compare", "MEASURE", "compare by cpu, total or share", FIELD(compare, choice),
	  .value.choices = measures, .initial = "auto", RARE },
	{ 0, "listen", "[ADDR:]PORT", "serve pprof, /metrics and a page to browse",
	  FIELD(listen, listen) },
	{ 0, "listen-allow", "WHO,..", "serve these local users or groups too, or all",
	  FIELD(listen_allow, listen_allow), LIST, RARE },

	{ 0, "batch", NULL, "print reports (also --stdio; default in a pipe)",
	  FIELD(output.batch, boolean), .alias = "stdio", .heading = "Output" },
	{ 0, "tui", NULL, "use the screen (default on a terminal)", BUILDER(tui, boolean), RARE },
	{ 0, "mouse", NULL, "take the mouse on the screen", FIELD(screen.mouse, boolean),
	  PREFERENCE, .initial = "true", RARE },
	{ 0, "format", "FORMAT", FORMAT_NAMES_TEXT, FIELD(output.format, choice),
	  .value.choices = format_names, PREFERENCE, .initial = "text" },
	{ 0, "why", NULL, "watch for 3 s, and tell what is slowing it",
	  FIELD(output.why, boolean) },
	{ 0, "processes", NULL, "list processes, with their delays and I/O",
	  FIELD(output.processes, boolean), RARE },
	{ 0, "trace", NULL, "print a line for each event", FIELD(output.trace, boolean) },
	{ 0, "fields", "FIELD,..", "the columns of a report or a trace",
	  FIELD(output.fields, names), LIST, RARE },
	{ 'o', "output", "FILE", "print to FILE; its ending sets the format",
	  FIELD(output.path, string) },
	{ 0, "append", NULL, "add to that file, which SIGHUP reopens",
	  FIELD(output.append, boolean), RARE },

	{ 0, "sym-annotate", "SYMBOL", "show this function's instructions",
	  FIELD(annotate.symbol, string), .heading = "Annotation" },
	{ 'M', "disassembler-style", "STYLE", "att or intel", FIELD(annotate.syntax, choice),
	  .value.choices = syntaxes, PREFERENCE, .initial = "att", RARE },
	{ 0, "source", NULL, "put source lines between instructions", BUILDER(source, boolean),
	  PREFERENCE, .initial = "true", RARE },
	{ 0, "asm-raw", NULL, "show each instruction's bytes", FIELD(annotate.raw_bytes, boolean),
	  PREFERENCE, RARE },

	{ 0, "demangle", NULL, "decode mangled names", FIELD(symbols.demangle, boolean), PREFERENCE,
	  .initial = "true", .heading = "Symbols", RARE },
	{ 0, "symfs", "DIR", "look for binaries and debug files under DIR too",
	  FIELD(symbols.symfs, string), PREFERENCE, RARE },
	{ 0, "debuginfod", "URLS", "fetch debug files (bare: from $DEBUGINFOD_URLS)",
	  FIELD(symbols.debuginfod, text), .traits = OPTION_VALUE_OPTIONAL },
	{ 'k', "vmlinux", "FILE", "the running kernel's vmlinux", FIELD(symbols.vmlinux, string),
	  PREFERENCE, RARE },
	{ 0, "ignore-vmlinux", NULL, "name kernel code from kallsyms alone",
	  FIELD(symbols.ignore_vmlinux, boolean), PREFERENCE, RARE },
	{ 0, "kallsyms", "FILE", "read this in place of /proc/kallsyms",
	  FIELD(symbols.kallsyms, string), PREFERENCE, RARE },

	{ 'h', "help", NULL, "print this help; with -v, on every flag", BUILDER(help, boolean),
	  .heading = "Help" },
	{ 0, "version", NULL, "print the version", BUILDER(version, boolean), RARE },
	{ 'v', "verbose", NULL, "tell each step of the set-up", FIELD(verbose, boolean),
	  PREFERENCE },
	{ 0, "list", NULL, "list the events; a pattern may follow", BUILDER(list, boolean) },
	{ 0, "check", NULL, "tell what this machine allows", BUILDER(check, boolean) },
	{ 0, "config", "FILE", "read this config file and no other", FIELD(config_path, string),
	  RARE },
	{ 0, "show-config", NULL, "print each setting and where it came from",
	  BUILDER(show_config, boolean), RARE },

	{ 0, "call-graph.record-mode", FIELD(stacks.method, choice),
	  .value.choices = call_graph_methods, .traits = OPTION_KEY_ONLY, .initial = "dwarf" },
	{ 0, "call-graph.dump-size", FIELD(stacks.dump_size, dump_size), RANGE(1, DUMP_SIZE_LIMIT),
	  .traits = OPTION_KEY_ONLY, .initial = "8192" },
	{ 0, "call-graph.threshold", FIELD(graph.threshold, percent), .traits = OPTION_KEY_ONLY,
	  .initial = "0.5" },
	{ 0, "call-graph.print-type", FIELD(graph.style, choice),
	  .value.choices = call_graph_styles, LOOKS, .initial = "graph" },
	{ 0, "call-graph.order", FIELD(graph.order, choice), .value.choices = call_graph_orders,
	  LOOKS },
	{ 0, "call-graph.print-limit", FIELD(graph.print_limit, count), LOOKS, .initial = "0" },
	{ 0, "call-graph.value", FIELD(graph.value, choice), .value.choices = call_graph_values,
	  LOOKS, .initial = "percent" },

	{ 0, "annotate.hide_src_code", FIELD(annotate.hide_source, boolean), LOOKS },
	{ 0, "annotate.show_linenr", FIELD(annotate.show_line_numbers, boolean), LOOKS },
	{ 0, "annotate.use_offset", FIELD(annotate.use_offset, boolean), LOOKS, .initial = "true" },
	{ 0, "annotate.offset_level", FIELD(annotate.offset_level, count), RANGE(1, 3), LOOKS,
	  .initial = "1" },
	{ 0, "annotate.jump_arrows", FIELD(annotate.jump_arrows, boolean), LOOKS,
	  .initial = "true" },
	{ 0, "annotate.show_nr_jumps", FIELD(annotate.show_jumps, boolean), LOOKS },
	{ 0, "annotate.show_nr_samples", FIELD(annotate.show_samples, boolean), LOOKS },
	{ 0, "annotate.show_total_period", FIELD(annotate.show_period, boolean), LOOKS },

	{ 0, "colors.top", COLOR(TOP) },
	{ 0, "colors.medium", COLOR(MEDIUM) },
	{ 0, "colors.normal", COLOR(NORMAL) },
	{ 0, "colors.selected", COLOR(SELECTED) },
	{ 0, "colors.jump_arrows", COLOR(JUMP_ARROWS) },
	{ 0, "colors.addr", COLOR(ADDRESS) },
	{ 0, "colors.root", COLOR(ROOT) },
};

const struct option_info *const options_end = options + G_N_ELEMENTS(options);

const struct option_info *option_find(const char *name)
{
	for (const struct option_info *option = options; option < options_end; option++)
		if (option->name && spelling_equal(option->name, name))
			return option;
	return NULL;
}

bool option_is_negatable(const struct option_info *option)
{
	return option->value.type == &value_boolean && option->traits & OPTION_PREFERENCE;
}
