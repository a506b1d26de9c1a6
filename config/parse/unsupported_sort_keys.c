#include "config/parse/unsupported_sort_keys.h"

#include "config/base/spelling.h"

static const struct {
	const char *names; /* with spaces between */
	const char *advice;
} unsupported[] = {
	{ "overhead", "rows are ranked by it anyway; name the keys that group them" },
	{ "overhead_children", "-g adds that column, and s on the screen ranks by it" },
	{ "overhead_sys", "-U shows only the kernel's rows" },
	{ "overhead_us", "-K shows only user code's rows" },
	{ "overhead_guest_sys overhead_guest_us", "a guest's samples are the object [guest]" },
	{ "sample", "-n adds that column" },
	{ "period", "--show-total-period adds that column" },
	{ "parent",
	  "use -g --ignore-callees REGEX, or press c on the screen for a function's callers" },
	{ "socket", "use --sort cpu, or give -C the socket's CPUs" },
	{ "cgroup_id", "use --sort container or --sort cgroup" },
	{ "tgid", "use --sort pid" },
	{ "addr symoff", "use --sort srcline, or --sym-annotate for each instruction" },
	{ "symbol_size dso_size", "nm -S and size tell the sizes" },
	{ "time", "each report of --batch covers -d seconds; on the screen, [ rewinds" },
	{ "trace", "it needs a tracepoint in -e" },
	{ "trace_fields", "give -e a tracepoint, and name its fields in --sort" },
	{ "symbol_from symbol_to dso_from dso_to mispredict", "it needs -b or -j" },
	{ "srcline_from srcline_to cycles",
	  "-b has symbol_from, symbol_to and mispredict, and its srcline is a branch's source" },
	{ "abort in_tx transaction",
	  "-j abort_tx or -j in_tx samples the branches of transactions" },
	{ "symbol_daddr dso_daddr mem local_weight", "it needs --mem" },
	{ "weight weight1 weight2 weight3 ins_lat local_ins_lat p_stage_cyc",
	  "--mem has the sort key local_weight" },
	{ "locked tlb snoop blocked dcacheline phys_daddr data_page_size code_page_size",
	  "--mem has symbol_daddr, dso_daddr, mem and local_weight" },
};

const char *unsupported_sort_key_advice(const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(unsupported); i++) {
		g_auto(GStrv) names = g_strsplit(unsupported[i].names, " ", -1);

		if (spelling_find(name, (const char *const *)names) >= 0)
			return unsupported[i].advice;
	}
	return NULL;
}
