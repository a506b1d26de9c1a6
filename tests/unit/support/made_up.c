#include "made_up.h"

const struct session_info made_up_info = {
	.settings = &(const struct settings){},
	.host = "web1",
	.cpus = 8,
	.event_count = 1,
	.event = "cpu-clock",
	.own_keys = (const char *const[]){ NULL },
	.generic = true,
	.weighs_time = true,
	.frequency = 1000,
	.frequency_now = 1000,
};

const struct totals made_up_totals = {
	.span = NSEC_PER_SEC,
	.wall_time = INT64_C(1798192802) * G_USEC_PER_SEC + 7999,
	.samples = 1000,
	.weight = 1000 * MADE_UP_PERIOD,
	.ticks = 1000,
	.stacks = { 994, 5, 1 },
	.busy = 0.61,
	.own_cpu = 0.004,
};

struct settings made_up_settings(void)
{
	return (struct settings){
		.stacks = { .method = STACKS_DWARF, .children = true },
		.graph.threshold = 0.5,
		.rows = { .sort = { { SORT_COMM, SORT_DSO, SORT_SYMBOL }, .count = 3 },
			  .limit = 20 },
		.time = { .refresh = NSEC_PER_SEC, .window = 5 * NSEC_PER_SEC },
	};
}

const char *made_up_name(const char *name)
{
	return g_ref_string_new_intern(name);
}

struct row made_up_row(const char *comm, const char *dso, const char *symbol, uint64_t self,
		       uint64_t children)
{
	return (struct row){
		.values[SORT_COMM] = made_up_name(comm),
		.values[SORT_DSO] = made_up_name(dso),
		.values[SORT_SYMBOL] = made_up_name(symbol),
		.kind = g_str_equal(dso, "[kernel]") ? FRAME_KERNEL : FRAME_NATIVE,
		.samples = self,
		.self = self * MADE_UP_PERIOD,
		.children = children * MADE_UP_PERIOD,
	};
}

static struct tree *child_named(struct tree *parent, const char *symbol)
{
	struct tree **link = &parent->first_child;

	while (*link && (*link)->symbol != symbol)
		link = &(*link)->next_sibling;
	if (!*link) {
		*link = g_new(struct tree, 1);
		**link = (struct tree){ symbol, made_up_name("app"), .parent = parent };
	}
	return *link;
}

void made_up_branch(struct tree *root, uint64_t samples, const char *path)
{
	g_auto(GStrv) names = g_strsplit(path, " ", 0);
	struct tree *node = root;

	root->weight += samples * MADE_UP_PERIOD;
	for (char **name = names; *name; name++) {
		node = child_named(node, made_up_name(*name));
		node->weight += samples * MADE_UP_PERIOD;
	}
	node->ending += samples * MADE_UP_PERIOD;
}

void made_up_prune(struct tree *root)
{
	while (root->first_child) {
		struct tree *child = root->first_child;

		root->first_child = child->next_sibling;
		made_up_prune(child);
		g_free(child);
	}
}
