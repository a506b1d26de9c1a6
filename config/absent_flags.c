#include "config/absent_flags.h"

#include "config/value.h"

#define PERF .from_perf = true
#define OWN .from_perf = false

const struct absent_flag absent_flags[] = {
	{ "dump-symtab", 'D', PERF, .advice = "nm lists a file's symbols" },
	{ "realtime", 'r', PERF, .advice = "start ktop under chrt --fifo" },
	{ "column-widths", 'w', PERF,
	  .advice = "columns fit their contents; scripts can use --format=tsv" },
	{ "all-cgroups", PERF, .advice = "use --sort cgroup" },
	{ "addr2line", PERF, .advice = "leave it out: ktop reads DWARF by itself" },
	{ "branch-history", PERF },
	{ "demangle-kernel", PERF },
	{ "group", PERF },
	{ "group-sort-idx", PERF },
	{ "namespaces", PERF },
	{ "no-bpf-event", PERF, .advice = "leave it out" },
	{ "num-thread-synthesize", PERF, .advice = "leave it out" },
	{ "objdump", PERF, .advice = "leave it out: ktop disassembles by itself" },
	{ "overwrite", PERF, .advice = "if samples are lost, raise -m or lower -F" },
	{ "percentage", PERF },
	{ "prefix", PERF },
	{ "prefix-strip", PERF },
	{ "proc-map-timeout", PERF, .advice = "leave it out" },
	{ "raw-trace", PERF },
	{ "show-on-off-events", PERF },
	{ "stitch-lbr", PERF, .advice = "--call-graph=dwarf gives deep stacks" },
	{ "switch-off", PERF },
	{ "switch-on", PERF },

	{ "baseline", OWN },
	{ "keep", OWN },
	{ "listen", OWN },
	{ "record", OWN, .advice = "--format=json -o FILE keeps a log of reports" },
	{ "since", OWN },
	{ "trigger", OWN },
	{ "until", OWN },
	{ 0 },
};

bool absent_flag_refuse(const struct absent_flag *flag, const char *spelled, GError **error)
{
	return value_refuse(error, "%s is %s%s%s", spelled,
			    flag->from_perf ? "a perf top flag that ktop lacks"
					    : "not available in this version of ktop",
			    flag->advice ? "; " : "", flag->advice ?: "");
}
