#include "live/store/stack_interner.h"

#include "config/base/huge_pages.h"

#define PATHS_MIN 1024

/* The more of a stack's paths have proved new, the more of the next ones are prefetched. */
#define PATHS_AHEAD 4

#define KEY_OFFSET_BITS 48
#define KEY_INEXACT (UINT64_C(1) << 63)

G_STATIC_ASSERT(MAX_STACK_LIMIT < EPOCH_MODULES);
G_STATIC_ASSERT(EPOCH_MODULES <= KEY_INEXACT >> KEY_OFFSET_BITS);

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
		.keys = g_new(uint64_t, MAX_STACK_LIMIT),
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
	g_free(interner->keys);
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

/* Returns its index in the epoch. */
static inline uint32_t hold_module(struct interner *interner, struct module *module)
{
	uint32_t *index = index_map_at(&interner->modules, (uintptr_t)module);
	struct epoch *epoch = interner->epoch;

	if (*index == INDEX_NONE) {
		*index = epoch->fill.modules++;
		epoch->modules[*index] = module_ref(module);
	}
	return *index;
}

/* File offsets and the kernel's addresses leave room for the module, so their keys are exact. */
static inline uint64_t frame_key(struct interner *interner, struct frame frame)
{
	uint64_t module = (uint64_t)hold_module(interner, frame.module) << KEY_OFFSET_BITS;
	uint64_t place = frame.offset + (UINT64_C(1) << (KEY_OFFSET_BITS - 1));

	return place >> KEY_OFFSET_BITS ? (place ^ module) | KEY_INEXACT : place | module;
}

static inline uint32_t add_frame(struct interner *interner, struct frame frame, uint64_t key)
{
	uint32_t *index = index_map_at(&interner->frames, key);
	struct epoch *epoch = interner->epoch;

	/* Two frames can share a key. Then one is stored twice, which costs only its bytes. */
	if (*index == INDEX_NONE ||
	    (key & KEY_INEXACT && memcmp(&epoch->frames[*index], &frame, sizeof(frame)))) {
		*index = epoch->fill.frames++;
		epoch->frames[*index] = frame;
		/* Those of a stored profile have no bytes: their names stay in any case. */
		epoch->fill.script_frames +=
			frame.module->kind == MODULE_MANAGED && frame.module->symbolizer_bytes;
	}
	return *index;
}

uint32_t interner_add_frame(struct interner *interner, struct frame frame)
{
	return add_frame(interner, frame, frame_key(interner, frame));
}

/* Adds the innermost `count` frames below `node`. Their slots are all fetched at once. */
static uint32_t add_nodes(struct interner *interner, uint32_t node, const struct frame *frames,
			  uint32_t count)
{
	const struct index_map *map = &interner->frames;
	struct epoch *epoch = interner->epoch;
	uint64_t *keys = interner->keys;

	for (uint32_t i = count; i--;) {
		keys[i] = frame_key(interner, frames[i]);
		if (map->slots)
			__builtin_prefetch(&map->slots[hash_slot(keys[i], map->mask)]);
	}
	for (uint32_t i = count; i--;) {
		struct path path = interner->prefixes[i];

		path.node = epoch->fill.nodes++;
		epoch->nodes[path.node] =
			(struct node){ node, add_frame(interner, frames[i], keys[i]) };
		*find_path(interner, &path) = path;
		if (path.node > interner->path_mask / 2)
			grow_paths(interner);
		node = path.node;
	}
	return node;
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
	}
	return add_nodes(interner, node, stack->frames, unknown);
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
