#include "tests/unit/support/fake_results.h"

#include "live/query/call_tree.h"

const struct run_info fake_run = {
	.settings = &(const struct settings){},
	.host = "web1",
	.measured_busy = true,
	.event_count = 1,
};

const struct run_status fake_status = { .cpus = 8 };

const struct event_info fake_info = {
	.run = &fake_run,
	.status = &fake_status,
	.name = "cpu-clock",
	.own_keys = (const char *const[]){ NULL },
	.generic = true,
	.weighs_time = true,
	.frequency = 1000,
};

struct event_info fake_event(const struct run_info *run, const struct run_status *status)
{
	struct event_info info = fake_info;

	info.run = run;
	info.status = status;
	return info;
}

const struct totals fake_totals = {
	.span = NSEC_PER_SEC,
	.wall_time = INT64_C(1798192802) * G_USEC_PER_SEC + 7999,
	.samples = 1000,
	.weight = 1000 * FAKE_PERIOD,
	.ticks = 1000,
	.stacks = { 994, 5, 1 },
	.busy = 0.61,
	.own_cpu = 0.004,
};

struct settings fake_settings(void)
{
	return (struct settings){
		.stacks = { .method = STACKS_DWARF, .children = true },
		.graph.threshold = 0.5,
		.rows = { .sort = { { SORT_COMM, SORT_DSO, SORT_SYMBOL }, .count = 3 },
			  .limit = 20 },
		.time = { .refresh = NSEC_PER_SEC, .window = 5 * NSEC_PER_SEC },
	};
}

const char *fake_name(const char *name)
{
	return g_ref_string_new_intern(name);
}

struct row fake_row(const char *comm, const char *dso, const char *symbol, uint64_t self,
		    uint64_t children)
{
	return (struct row){
		.values[SORT_COMM] = fake_name(comm),
		.values[SORT_DSO] = fake_name(dso),
		.values[SORT_SYMBOL] = fake_name(symbol),
		.kind = g_str_equal(dso, "[kernel]") ? FRAME_KERNEL : FRAME_NATIVE,
		.samples = self,
		.self = self * FAKE_PERIOD,
		.children = children * FAKE_PERIOD,
	};
}

void fake_stack(struct call_tree *tree, uint64_t weight, const char *path)
{
	g_auto(GStrv) names = g_strsplit(path, " ", 0);
	uint32_t node = call_tree_add_name(tree, CALL_ROOT, FRAME_COMMAND, names[0]);

	for (char **name = names + 1; *name; name++) {
		g_auto(GStrv) parts = g_strsplit(*name, "@", 2);
		const char *dso = parts[1] ?: "app";
		const struct location location = {
			.symbol = (char *)fake_name(parts[0]),
			.dso = (char *)fake_name(dso),
			.kind = g_str_equal(dso, "[kernel]") ? FRAME_KERNEL : FRAME_NATIVE,
		};

		node = **name == '[' ? call_tree_add_name(tree, node, FRAME_MARK, *name)
				     : call_tree_child(tree, node,
						       call_tree_intern(tree, &location), false);
	}
	call_tree_add_self(tree, node, SIDE_NOW, &(struct call_weights){ .weight = weight });
}
