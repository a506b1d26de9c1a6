#include "tests/unit/support/world.h"

#include "tests/unit/support/fake_ring.h"

#define STEP_MAX (4 * NSEC_PER_MSEC)
#define DEPTH_MAX 12
#define LIBRARIES G_N_ELEMENTS(libraries)

/* Each is one word of a record. Their paths are those that playback_exec() gives them. */
static const char libraries[][8] = { "ant", "bee", "cat", "dog", "eel" };

static int32_t pid_of(const struct world *world, const struct world_process *process)
{
	return PLAYBACK_PID + (int32_t)(process - world->processes);
}

static uint64_t task_of(const struct world *world, const struct world_process *process)
{
	return PAIR(pid_of(world, process), pid_of(world, process));
}

static uint64_t address_of(unsigned int slot)
{
	return PLAYBACK_BASE + slot * PLAYBACK_FUNCTION_SIZE;
}

static uint64_t word_of(const char *text)
{
	uint64_t word;

	memcpy(&word, text, sizeof(word));
	return word;
}

static uint64_t stamp(struct world *world)
{
	return ++world->time + world_pick(world, world->rules.disorder + 1);
}

/* The kernel tells of a loss only when a later record fits. */
static bool put(struct world *world, unsigned int ring, const uint64_t *record)
{
	struct perf_event_mmap_page *page = world->readers[ring].ring.control;
	uint64_t *untold = &world->untold[ring];

	if (*untold &&
	    fake_ring_write(page, FAKE_RECORD(PERF_RECORD_LOST, 0, 0, *untold, 0, world->time)))
		*untold = 0;
	if (!*untold && fake_ring_write(page, record))
		return true;
	world->dropped[ring]++;
	++*untold;
	return false;
}

static void tell(struct world *world, const uint64_t *record)
{
	put(world, WORLD_CPUS + world_pick(world, WORLD_CPUS), record);
}

static void fill(struct world_process *process, unsigned int start, unsigned int length,
		 struct world_slot first)
{
	for (unsigned int i = 0; i < length; i++)
		process->slots[start + i] =
			(struct world_slot){ first.library, first.function + i };
}

static void map_at(struct world *world, struct world_process *process, unsigned int start,
		   unsigned int length)
{
	unsigned int library = world_pick(world, LIBRARIES);
	unsigned int function = world_pick(world, PLAYBACK_FUNCTIONS - length);
	uint64_t name = word_of(libraries[library]), time = stamp(world);

	fill(process, start, length, (struct world_slot){ library, function });
	tell(world,
	     FAKE_RECORD(PERF_RECORD_MMAP2, PERF_RECORD_MISC_MMAP_BUILD_ID, task_of(world, process),
			 address_of(start), (uint64_t)length * PLAYBACK_FUNCTION_SIZE,
			 (uint64_t)function * PLAYBACK_FUNCTION_SIZE,
			 PAIR(strlen(libraries[library]), name), 0, 0, 0, word_of("/nowhere"),
			 '/' | name << 8, task_of(world, process), time));
}

static void map(struct world *world, struct world_process *process)
{
	unsigned int start = world_pick(world, WORLD_SLOTS);

	map_at(world, process, start, 1 + world_pick(world, (WORLD_SLOTS - start + 1) / 2));
}

static void exec(struct world *world, struct world_process *process)
{
	uint64_t time = stamp(world);

	process->program = world_pick(world, LIBRARIES);
	tell(world,
	     FAKE_RECORD(PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, task_of(world, process),
			 word_of(libraries[process->program]), task_of(world, process), time));
	map_at(world, process, 0, WORLD_SLOTS);
}

static void tell_task(struct world *world, uint32_t type, int32_t pid, int32_t parent)
{
	uint64_t time = stamp(world);

	tell(world, FAKE_RECORD(type, 0, PAIR(pid, parent), PAIR(pid, parent), time,
				PAIR(parent, parent), time));
}

/* The first process never ends, so there is always a parent. */
static void fork_or_exit(struct world *world, struct world_process *process)
{
	struct world_process *other = &world->processes[1 + world_pick(world, WORLD_PROCESSES - 1)];

	tell_task(world, other->alive ? PERF_RECORD_EXIT : PERF_RECORD_FORK, pid_of(world, other),
		  pid_of(world, process));
	*other = other->alive ? (struct world_process){} : *process;
}

static void count(struct world *world, const struct world_process *process, unsigned int slot,
		  uint64_t weight)
{
	char *key = g_strdup_printf("%s %s_%u", libraries[process->program],
				    libraries[process->slots[slot].library],
				    process->slots[slot].function);

	weight += GPOINTER_TO_SIZE(g_hash_table_lookup(world->weights, key));
	g_hash_table_insert(world->weights, key, GSIZE_TO_POINTER(weight));
	g_array_append_val(world->times, world->time);
}

static void sample(struct world *world, struct world_process *process)
{
	unsigned int depth = 1 + world_pick(world, DEPTH_MAX),
		     slot = world_pick(world, WORLD_SLOTS);
	uint64_t weight = WORLD_PERIOD + (world->rules.fixed_period ? 0 : world_pick(world, 999));
	uint64_t time = stamp(world), ip = address_of(slot) + 8;
	uint64_t words[8 + DEPTH_MAX] = {
		HEADER(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, 8 * (7 + depth)),
		ip,
		task_of(world, process),
		time,
		weight,
		1 + depth,
		PERF_CONTEXT_USER,
		ip,
	};

	for (unsigned int i = 1; i < depth; i++)
		words[7 + i] = address_of(world_pick(world, WORLD_SLOTS)) + 8;
	world->samples++;
	world->weight += weight;
	if (put(world, world_pick(world, WORLD_CPUS), words))
		count(world, process, slot, weight);
	else
		world->dropped_weight += weight;
}

void world_step(struct world *world)
{
	static void (*const rare[])(struct world * world, struct world_process * process) = {
		exec, fork_or_exit, fork_or_exit, fork_or_exit, map, map, map, map, map, map,
	};
	struct world_process *process = &world->processes[world_pick(world, WORLD_PROCESSES)];
	unsigned int choice = world_pick(world, 20 * G_N_ELEMENTS(rare));

	world->time += world_pick(world, STEP_MAX);
	if (process->alive)
		(choice < G_N_ELEMENTS(rare) ? rare[choice] : sample)(world, process);
}

void world_snapshot(const struct world *world, struct tasks *tasks, unsigned int index)
{
	const struct world_process *process = &world->processes[index];
	struct read_thread thread = { .tid = pid_of(world, process) };
	g_autoptr(GStringChunk) paths = g_string_chunk_new(256);
	g_autoptr(GArray) threads = g_array_new(false, false, sizeof(thread));
	g_autoptr(GArray) mappings = g_array_new(false, false, sizeof(struct read_mapping));
	struct proc_reading reading = { .pid = thread.tid,
					.threads = threads,
					.mappings = mappings };

	if (!process->alive)
		return;
	g_strlcpy(thread.comm, libraries[process->program], sizeof(thread.comm));
	g_array_append_val(threads, thread);
	for (unsigned int i = 0; i < WORLD_SLOTS; i++) {
		const char *name = libraries[process->slots[i].library];
		g_autofree char *path = g_strconcat("/nowhere/", name, NULL);
		struct read_mapping mapping = {
			.file = { g_string_chunk_insert_const(paths, path),
				  { .build_id_size = strlen(name) },
				  address_of(i),
				  0 },
			.end = address_of(i + 1),
			.offset = (uint64_t)process->slots[i].function * PLAYBACK_FUNCTION_SIZE,
		};

		memcpy(mapping.file.identity.build_id, name, sizeof(libraries[0]));
		g_array_append_val(mappings, mapping);
	}
	reading.began = reading.ended = world->time;
	tasks_apply_reading(tasks, &reading, world->time);
}

static struct ring_reader reader_new(unsigned int ring, uint64_t size)
{
	const struct perf_event_attr attr = {
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			       PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN,
		.sample_id_all = 1,
		.build_id = 1,
	};
	struct perf_event_mmap_page *page = fake_ring_new(size);

	return (struct ring_reader){
		.ring = { page, (uint8_t *)page + page->data_offset, .size = size },
		.layout = decode_layout(&attr, PERF_MAX_STACK_DEPTH),
		.loss = ring < WORLD_CPUS ? RECORD_LOST_SAMPLES : RECORD_LOST_TRACKING,
		.cpu = ring % WORLD_CPUS,
	};
}

struct world *world_new(struct playback *playback, struct world_rules rules, uint32_t seed)
{
	struct world *world = g_new0(struct world, 1);

	for (unsigned int i = 0; i < LIBRARIES; i++)
		playback_exec(playback, PLAYBACK_PID + WORLD_PROCESSES + (int32_t)i, libraries[i]);
	world->rules = rules;
	world->random = g_rand_new_with_seed(seed);
	world->time = playback->time;
	world->weights = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	world->times = g_array_new(false, false, sizeof(uint64_t));
	for (unsigned int i = 0; i < WORLD_RINGS; i++)
		world->readers[i] =
			reader_new(i, i < WORLD_CPUS ? rules.sample_ring : rules.tracking_ring);
	for (unsigned int i = 0; i < WORLD_PROCESSES; i++) {
		world->processes[i].alive = true;
		fill(&world->processes[i], 0, WORLD_SLOTS,
		     (struct world_slot){ 0, i * WORLD_SLOTS });
		if (!rules.elders)
			exec(world, &world->processes[i]);
	}
	return world;
}

void world_free(struct world *world)
{
	for (unsigned int i = 0; i < WORLD_RINGS; i++)
		g_free(world->readers[i].ring.control);
	g_array_unref(world->times);
	g_hash_table_unref(world->weights);
	g_rand_free(world->random);
	g_free(world);
}
