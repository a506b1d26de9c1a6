#include "live/store/stack_interner.h"

#include "config/base/huge_pages.h"

#define PATHS_MIN 1024

/* The more of a stack's paths have proved new, the more of the next ones are prefetched. */
#define PATHS_AHEAD 4

G_STATIC_ASSERT(MAX_STACK_LIMIT < EPOCH_MODULES);

struct path {
	uint64_t hash;
	uint32_t more_hash;
	uint32_t node; /* NODE_ROOT in an empty slot */
};

void interner_init(struct interner *interner)
{
	*interner = (struct interner){
		.epoch = epoch_new(),
		.serial = 1,
		.paths = g_new0(struct path, PATHS_MIN),
		.path_mask = PATHS_MIN - 1,
		.payloads = g_hash_table_new(payload_hash, payload_equal),
		.prefixes = g_new(struct path, MAX_STACK_LIMIT),
	};
	for (size_t i = 0; i < G_N_ELEMENTS(interner->seeds); i++)
		interner->seeds[i] =
			(uint64_t)g_random_int() << 32 | g_random_int() | UINT64_C(1) << 63 | 1;
}

void interner_clear(struct interner *interner)
{
	index_map_clear(&interner->cgroup_tasks);
	index_map_clear(&interner->frames);
	index_map_clear(&interner->modules);
	g_hash_table_unref(interner->payloads);
	g_free(interner->prefixes);
	g_free(interner->paths);
	epoch_unref(interner->epoch);
}

void interner_next_epoch(struct interner *interner)
{
	interner->past_bytes += epoch_bytes(&interner->epoch->fill);
	g_hash_table_remove_all(interner->payloads);
	epoch_unref(interner->epoch);
	interner->epoch = epoch_new();
	interner->serial++;
	memset(interner->paths, 0, (interner->path_mask + 1) * sizeof(struct path));
	index_map_reset(&interner->modules);
	index_map_reset(&interner->frames);
	index_map_reset(&interner->cgroup_tasks);
}

void interner_make_room(struct interner *interner, const struct stack *stack)
{
	const struct epoch_fill *fill = &interner->epoch->fill;

	if (fill->nodes + stack->depth > EPOCH_NODES ||
	    fill->frames + stack->depth + PAYLOAD_FRAMES_MAX > EPOCH_FRAMES ||
	    fill->script_frames >= EPOCH_SCRIPT_FRAMES ||
	    fill->modules + stack->depth + PAYLOAD_FRAMES_MAX > EPOCH_MODULES ||
	    fill->tasks + 2 > EPOCH_TASKS || fill->payloads == EPOCH_PAYLOADS ||
	    fill->payload_bytes > EPOCH_PAYLOAD_BYTES)
		interner_next_epoch(interner);
}

static inline struct path *find_path(const struct interner *interner, const struct path *wanted)
{
	for (uint32_t at = wanted->hash;; at++) {
		struct path *path = &interner->paths[at & interner->path_mask];

		if (path->node == NODE_ROOT ||
		    (path->hash == wanted->hash && path->more_hash == wanted->more_hash))
			return path;
	}
}

static void grow_paths(struct interner *interner)
{
	g_autofree struct path *old = interner->paths;
	size_t old_count = interner->path_mask + 1;

	interner->paths = huge_pages_alloc0(2 * old_count, sizeof(struct path));
	interner->path_mask = 2 * old_count - 1;
	for (size_t i = 0; i < old_count; i++)
		if (old[i].node != NODE_ROOT)
			*find_path(interner, &old[i]) = old[i];
}

static void hold_module(struct interner *interner, struct module *module)
{
	uint32_t *index = index_map_at(&interner->modules, (uintptr_t)module);
	struct epoch *epoch = interner->epoch;

	if (*index == INDEX_NONE) {
		*index = epoch->fill.modules++;
		epoch->modules[*index] = module_ref(module);
	}
}

static uint64_t frame_key(struct frame frame)
{
	return frame.offset ^ (uintptr_t)frame.module << 20;
}

static void prefetch_frame(const struct interner *interner, struct frame frame)
{
	const struct index_map *frames = &interner->frames;

	if (frames->slots)
		__builtin_prefetch(&frames->slots[hash_slot(frame_key(frame), frames->mask)]);
}

uint32_t interner_add_frame(struct interner *interner, struct frame frame)
{
	uint32_t *index = index_map_at(&interner->frames, frame_key(frame));
	struct epoch *epoch = interner->epoch;

	/* Two frames can share a key. Then one is stored twice, which costs only its bytes. */
	if (*index == INDEX_NONE || epoch->frames[*index].module != frame.module) {
		hold_module(interner, frame.module);
		*index = epoch->fill.frames++;
		epoch->frames[*index] = frame;
		/* Those of a stored profile have no bytes: their names stay in any case. */
		epoch->fill.script_frames +=
			frame.module->kind == MODULE_MANAGED && frame.module->symbolizer_bytes;
	}
	return *index;
}

static uint32_t add_node(struct interner *interner, struct path path, uint32_t parent,
			 struct frame frame)
{
	struct epoch *epoch = interner->epoch;

	path.node = epoch->fill.nodes++;
	epoch->nodes[path.node] = (struct node){ parent, interner_add_frame(interner, frame) };
	*find_path(interner, &path) = path;
	if (path.node > interner->path_mask / 2)
		grow_paths(interner);
	return path.node;
}

static inline uint64_t mix(uint64_t hash, struct frame frame, uint64_t seed)
{
	unsigned __int128 product =
		(unsigned __int128)(hash ^ frame.offset) * (seed ^ (uintptr_t)frame.module);

	return (uint64_t)(product >> 64) ^ (uint64_t)product;
}

uint32_t interner_add_stack(struct interner *interner, const struct stack *stack)
{
	uint64_t first = interner->seeds[1], second = interner->seeds[0];
	struct path *prefixes = interner->prefixes;
	uint32_t node = NODE_ROOT, unknown = 0, fetched = 1;

	for (uint32_t i = stack->depth; i--;) {
		first = mix(first, stack->frames[i], interner->seeds[0]);
		second = mix(second, stack->frames[i], interner->seeds[1]);
		prefixes[i] = (struct path){ first, second, NODE_ROOT };
	}
	for (; unknown < stack->depth; unknown++) {
		for (; fetched < MIN(stack->depth, (unknown + 1) * PATHS_AHEAD); fetched++)
			__builtin_prefetch(
				&interner->paths[prefixes[fetched].hash & interner->path_mask]);
		node = find_path(interner, &prefixes[unknown])->node;
		if (node != NODE_ROOT)
			break;
		prefetch_frame(interner, stack->frames[unknown]);
	}
	while (unknown--)
		node = add_node(interner, prefixes[unknown], node, stack->frames[unknown]);
	return node;
}

uint32_t interner_add_task(struct interner *interner, const struct task *task)
{
	struct epoch *epoch = interner->epoch;

	epoch->tasks[epoch->fill.tasks] = (struct task){
		.pid = task->pid,
		.tid = task->tid,
		.comm = g_strdup(task->comm),
		.process_comm = g_strdup(task->process_comm),
		.lifetime = lifetime_ref(task->lifetime),
		.host = g_strdup(task->host),
	};
	return epoch->fill.tasks++;
}

uint32_t interner_add_payload(struct interner *interner, const struct payload *payload)
{
	uint32_t index = GPOINTER_TO_UINT(g_hash_table_lookup(interner->payloads, payload));
	struct epoch *epoch = interner->epoch;

	if (index)
		return index;
	for (unsigned int i = 0; i < payload->frame_count; i++)
		interner_add_frame(interner, payload->frames[i]);
	index = epoch->fill.payloads++;
	epoch->fill.payload_bytes += sizeof(*payload) + payload->size;
	epoch->payloads[index] = payload_copy(payload);
	g_hash_table_insert(interner->payloads, epoch->payloads[index], GUINT_TO_POINTER(index));
	return index;
}

uint32_t interner_task_in_cgroup(struct interner *interner, uint32_t task, uint64_t id,
				 const char *cgroup)
{
	uint32_t *moved = index_map_at(&interner->cgroup_tasks, id * EPOCH_TASKS + task);
	struct task *tasks = interner->epoch->tasks;

	if (*moved == INDEX_NONE) {
		*moved = interner_add_task(interner, &tasks[task]);
		tasks[*moved].cgroup = g_strdup(cgroup);
	}
	return *moved;
}
