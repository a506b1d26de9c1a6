#include "config/absent_flags.h"

#include "config/value.h"

#define PERF .from_perf = true
#define OWN .from_perf = false

const struct absent_flag absent_flags[] = {
	{ 'b', "branch-any", PERF },
	{ 'j', "branch-filter", PERF },
	{ 'D', "dump-symtab", PERF, .advice = "nm lists a file's symbols" },
	{ 'k', "vmlinux", PERF, .advice = "kernel names come from /proc/kallsyms" },
	{ 'M', "disassembler-style", PERF },
	{ 'r', "realtime", PERF, .advice = "start ktop under chrt --fifo" },
	{ 'w', "column-widths", PERF,
	  .advice = "columns fit their contents; scripts can use --format=tsv" },
	{ 0, "all-cgroups", PERF, .advice = "-G samples one control group" },
	{ 0, "addr2line", PERF },
	{ 0, "asm-raw", PERF },
	{ 0, "branch-history", PERF },
	{ 0, "demangle-kernel", PERF },
	{ 0, "fields", PERF, .advice = "--sort, -n and --show-total-period choose the columns" },
	{ 0, "force", PERF, .advice = "leave it out" },
	{ 0, "group", PERF },
	{ 0, "group-sort-idx", PERF },
	{ 0, "hierarchy", PERF, .advice = "--sort chooses how rows are grouped" },
	{ 0, "ignore-callees", PERF },
	{ 0, "ignore-vmlinux", PERF, .advice = "leave it out: ktop reads no vmlinux" },
	{ 0, "kallsyms", PERF, .advice = "kernel names come from /proc/kallsyms" },
	{ 0, "namespaces", PERF },
	{ 0, "no-bpf-event", PERF, .advice = "leave it out" },
	{ 0, "num-thread-synthesize", PERF, .advice = "leave it out" },
	{ 0, "objdump", PERF },
	{ 0, "overwrite", PERF, .advice = "if samples are lost, raise -m or lower -F" },
	{ 0, "percentage", PERF },
	{ 0, "prefix", PERF },
	{ 0, "prefix-strip", PERF },
	{ 0, "proc-map-timeout", PERF, .advice = "leave it out" },
	{ 0, "raw-trace", PERF },
	{ 0, "show-on-off-events", PERF },
	{ 0, "source", PERF },
	{ 0, "stitch-lbr", PERF, .advice = "--call-graph=dwarf gives deep stacks" },
	{ 0, "switch-off", PERF },
	{ 0, "switch-on", PERF },
	{ 0, "sym-annotate", PERF },

	{ 'x', "exec", OWN },
	{ 0, "baseline", OWN },
	{ 0, "check", OWN, .advice = "-v tells each step of the set-up" },
	{ 0, "debuginfod", OWN, .advice = "debug files are read from /usr/lib/debug" },
	{ 0, "dry-run", OWN },
	{ 0, "filter", OWN, .advice = "--comms, --dsos and --symbols filter rows" },
	{ 0, "inline", OWN },
	{ 0, "no-inline", OWN, .advice = "leave it out: inline frames are never shown" },
	{ 0, "input", OWN },
	{ 0, "keep", OWN },
	{ 0, "list", OWN },
	{ 0, "listen", OWN },
	{ 0, "max-probes", OWN },
	{ 0, "mem", OWN },
	{ 0, "off-cpu", OWN },
	{ 0, "probe", OWN },
	{ 0, "processes", OWN, .advice = "--sort pid,comm gives a row for each process" },
	{ 0, "record", OWN, .advice = "--format=json -o FILE keeps a log of reports" },
	{ 0, "since", OWN },
	{ 0, "switch-events", OWN },
	{ 0, "symfs", OWN },
	{ 0, "trace", OWN },
	{ 0, "trigger", OWN },
	{ 0, "until", OWN },
	{ 0 },
};

bool absent_flag_refuse(const struct absent_flag *flag, const char *spelled, GError **error)
{
	return value_refuse(error, "%s is %s%s%s", spelled,
			    flag->from_perf ? "a perf top flag that ktop lacks"
					    : "not available in this version of ktop",
			    flag->advice ? "; " : "", flag->advice ?: "");
}
