#include "config/flags/absent_flags.h"

#include "config/values/value.h"

const struct absent_flag absent_flags[] = {
	{ "dump-symtab", 'D', .advice = "nm lists a file's symbols" },
	{ "realtime", 'r', .advice = "start ktop under chrt --fifo" },
	{ "column-widths", 'w',
	  .advice = "columns fit their contents; scripts can use --format=tsv" },
	{ "all-cgroups", .advice = "use --sort cgroup" },
	{ "addr2line", .advice = "leave it out: ktop reads DWARF by itself" },
	{ "branch-history", .advice = NULL },
	{ "demangle-kernel", .advice = NULL },
	{ "group", .advice = NULL },
	{ "group-sort-idx", .advice = NULL },
	{ "namespaces", .advice = NULL },
	{ "no-bpf-event", .advice = "leave it out" },
	{ "num-thread-synthesize", .advice = "leave it out" },
	{ "objdump", .advice = "leave it out: ktop disassembles by itself" },
	{ "overwrite", .advice = "if samples are lost, raise -m or lower -F" },
	{ "percentage", .advice = NULL },
	{ "prefix", .advice = NULL },
	{ "prefix-strip", .advice = NULL },
	{ "proc-map-timeout", .advice = "leave it out" },
	{ "raw-trace", .advice = NULL },
	{ "show-on-off-events", .advice = NULL },
	{ "stitch-lbr", .advice = "--call-graph=dwarf gives deep stacks" },
	{ "switch-off", .advice = NULL },
	{ "switch-on", .advice = NULL },
	{ 0 },
};

bool absent_flag_refuse(const struct absent_flag *flag, const char *spelled, GError **error)
{
	return value_refuse(error, "%s is a perf top flag that ktop lacks%s%s", spelled,
			    flag->advice ? "; " : "", flag->advice ?: "");
}
