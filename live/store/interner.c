#include "live/store/interner.h"

#define EDGES_MIN 1024

G_STATIC_ASSERT(MAX_STACK_LIMIT < EPOCH_MODULES);

/* It holds its whole key, so that a known frame costs one cache line. */
struct edge {
	struct frame frame;
	uint32_t parent;
	uint32_t node; /* NODE_ROOT in an empty slot */
};

void interner_init(struct interner *interner)
{
	*interner = (struct interner){
		.epoch = epoch_new(),
		.serial = 1,
		.edges = g_new0(struct edge, EDGES_MIN),
		.edge_mask = EDGES_MIN - 1,
	};
}

void interner_clear(struct interner *interner)
{
	index_map_clear(&interner->placed_tasks);
	index_map_clear(&interner->frames);
	index_map_clear(&interner->modules);
	g_free(interner->edges);
	epoch_unref(interner->epoch);
}

void interner_next_epoch(struct interner *interner)
{
	epoch_unref(interner->epoch);
	interner->epoch = epoch_new();
	interner->serial++;
	memset(interner->edges, 0, (interner->edge_mask + 1) * sizeof(struct edge));
	index_map_reset(&interner->modules);
	index_map_reset(&interner->frames);
	index_map_reset(&interner->placed_tasks);
}

void interner_make_room(struct interner *interner, const struct stack *stack)
{
	const struct epoch_fill *fill = &interner->epoch->fill;

	if (fill->nodes + stack->depth > EPOCH_NODES ||
	    fill->frames + stack->depth > EPOCH_FRAMES ||
	    fill->modules + stack->depth > EPOCH_MODULES || fill->tasks + 2 > EPOCH_TASKS)
		interner_next_epoch(interner);
}

static inline struct edge *find_edge(const struct interner *interner, uint32_t parent,
				     struct frame frame)
{
	uint64_t key = frame.offset + (uintptr_t)frame.module + ((uint64_t)parent << 40);

	for (uint32_t at = hash_word(key);; at++) {
		struct edge *edge = &interner->edges[at & interner->edge_mask];

		if (edge->node == NODE_ROOT ||
		    (edge->frame.offset == frame.offset && edge->parent == parent &&
		     edge->frame.module == frame.module))
			return edge;
	}
}

static void grow_edges(struct interner *interner)
{
	g_autofree struct edge *old = interner->edges;
	size_t old_count = interner->edge_mask + 1;

	interner->edges = g_new0(struct edge, 2 * old_count);
	interner->edge_mask = 2 * old_count - 1;
	for (size_t i = 0; i < old_count; i++)
		if (old[i].node != NODE_ROOT)
			*find_edge(interner, old[i].parent, old[i].frame) = old[i];
}

static uint32_t intern_module(struct interner *interner, struct module *module)
{
	uint32_t *index = index_map_at(&interner->modules, (uintptr_t)module);
	struct epoch *epoch = interner->epoch;

	if (*index == INDEX_NONE) {
		*index = epoch->fill.modules++;
		epoch->modules[*index] = module_ref(module);
	}
	return *index;
}

static uint32_t intern_frame(struct interner *interner, struct frame frame)
{
	uint64_t key = frame.offset ^ (uint64_t)intern_module(interner, frame.module) << 48;
	uint32_t *index = index_map_at(&interner->frames, key);
	struct epoch *epoch = interner->epoch;

	/* Two frames can share a key. Then one is stored twice, which costs only its bytes. */
	if (*index == INDEX_NONE || epoch->frames[*index].module != frame.module) {
		*index = epoch->fill.frames++;
		epoch->frames[*index] = frame;
	}
	return *index;
}

static uint32_t add_node(struct interner *interner, struct edge *edge, uint32_t parent,
			 struct frame frame)
{
	struct epoch *epoch = interner->epoch;
	uint32_t node = epoch->fill.nodes++;

	epoch->nodes[node] = (struct node){ parent, intern_frame(interner, frame) };
	*edge = (struct edge){ frame, parent, node };
	if (node > interner->edge_mask / 2)
		grow_edges(interner);
	return node;
}

uint32_t interner_add_stack(struct interner *interner, const struct stack *stack)
{
	uint32_t node = NODE_ROOT;

	for (uint32_t i = stack->depth; i--;) {
		struct edge *edge = find_edge(interner, node, stack->frames[i]);

		node = edge->node != NODE_ROOT ? edge->node
					       : add_node(interner, edge, node, stack->frames[i]);
	}
	return node;
}

uint32_t interner_add_task(struct interner *interner, int32_t pid, int32_t tid, const char *comm)
{
	struct epoch *epoch = interner->epoch;

	epoch->tasks[epoch->fill.tasks] = (struct task){ pid, tid, g_strdup(comm), NULL };
	return epoch->fill.tasks++;
}

uint32_t interner_place_task(struct interner *interner, uint32_t task, uint64_t id,
			     const char *cgroup)
{
	uint32_t *placed = index_map_at(&interner->placed_tasks, id * EPOCH_TASKS + task);
	struct task *tasks = interner->epoch->tasks;

	if (*placed == INDEX_NONE) {
		*placed = interner_add_task(interner, tasks[task].pid, tasks[task].tid,
					    tasks[task].comm);
		tasks[*placed].cgroup = g_strdup(cgroup);
	}
	return *placed;
}
