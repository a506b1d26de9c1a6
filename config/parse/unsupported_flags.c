#include "config/parse/unsupported_flags.h"

#include "config/parse/option_values.h"

#define EACH_ALONE "name the events with -e; each is sampled on its own, and Tab goes to the next"
#define SOURCE_ROOT "link the sources under a folder, at their paths, and name it with --symfs"
#define STRETCH                                                                                  \
	"add the event to -e and find its time with --trace, then rewind to that on the screen " \
	"with [, or in a recording with --since and --until"

const struct unsupported_flag unsupported_flags[] = {
	{ "addr2line", .needs_value = true },
	{ .name = "all-cgroups" },
	{ .name = "demangle-kernel" },
	{ .name = "no-bpf-event" },
	{ "num-thread-synthesize", .needs_value = true },
	{ "objdump", .needs_value = true },
	{ "proc-map-timeout", .needs_value = true },

	{ "branch-history", .advice = "use -b for the branches, and add -g for the stacks" },
	{ "column-widths", .advice = "columns fit their contents; scripts can use --format=tsv",
	  .letter = 'w' },
	{ "dump-symtab", .advice = "nm lists a file's symbols", .letter = 'D' },
	{ "group", .advice = EACH_ALONE },
	{ "group-sort-idx", .advice = EACH_ALONE },
	{ "inherit", .advice = "children are followed anyway; -i leaves them out" },
	{ "namespaces", .advice = "use --sort container or --sort cgroup" },
	{ "overwrite", .advice = "if samples are lost, raise -m or lower -F" },
	{ "percentage",
	  .advice = "shares are of all samples, whatever is filtered; for shares of a part, "
		    "sample only that, with -p, -G or -e cycles:u",
	  .passing = "absolute", .needs_value = true },
	{ "prefix", .advice = SOURCE_ROOT },
	{ "prefix-strip", .advice = SOURCE_ROOT },
	{ "raw-trace", .advice = "name a tracepoint's fields in --sort to see each alone" },
	{ "realtime", .advice = "start ktop under chrt --fifo", .letter = 'r' },
	{ "show-on-off-events", .advice = STRETCH },
	{ "stitch-lbr", .advice = "--call-graph=dwarf gives deep stacks" },
	{ "switch-off", .advice = STRETCH },
	{ "switch-on", .advice = STRETCH },
	{ 0 },
};

bool unsupported_flag_check(const struct unsupported_flag *flag, const char *spelled,
			    const char *value, GError **error)
{
	if (!flag->advice || (value && !g_strcmp0(value, flag->passing)))
		return true;
	return option_error(error, "%s is a perf top flag that ktop lacks; %s", spelled,
			    flag->advice);
}
