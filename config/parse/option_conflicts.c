#include "config/parse/option_conflicts.h"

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

static char *describe_choice(const struct settings_builder *builder,
			     const struct option_info *option)
{
	const struct option_state *note = builder_option_state(builder, option);

	if (note->layer == LAYER_FLAGS)
		return g_strdup(note->place);
	return g_strdup_printf("%s (%s)", option->name, note->place);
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

bool conflicts_resolve(struct settings_builder *builder, GError **error)
{
	for (size_t i = 0; i < G_N_ELEMENTS(conflicts); i++)
		if (!resolve_conflict(builder, &conflicts[i], error))
			return false;
	return true;
}
