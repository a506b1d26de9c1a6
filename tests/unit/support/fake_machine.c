#include "tests/unit/support/fake_machine.h"

#include "tests/unit/support/fake_ring.h"

#define STEP_MAX (4 * NSEC_PER_MSEC)
#define DEPTH_MAX 12
#define LIBRARIES G_N_ELEMENTS(libraries)

/* Each is one word of a record. Their paths are those that playback_exec() gives them. */
static const char libraries[][8] = { "ant", "bee", "cat", "dog", "eel" };

static int32_t pid_of(const struct fake_machine *machine, const struct machine_process *process)
{
	return PLAYBACK_PID + (int32_t)(process - machine->processes);
}

static uint64_t task_of(const struct fake_machine *machine, const struct machine_process *process)
{
	return PAIR(pid_of(machine, process), pid_of(machine, process));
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

static uint64_t stamp(struct fake_machine *machine)
{
	return ++machine->time + machine_pick(machine, machine->rules.disorder + 1);
}

/* The kernel tells of a loss only when a later record fits. */
static bool put(struct fake_machine *machine, unsigned int ring, const uint64_t *record)
{
	struct perf_event_mmap_page *page = machine->readers[ring].ring.control;
	uint64_t *unreported = &machine->unreported[ring];

	if (*unreported && fake_ring_write(page, FAKE_RECORD(PERF_RECORD_LOST, 0, 0, *unreported, 0,
							     machine->time)))
		*unreported = 0;
	if (!*unreported && fake_ring_write(page, record))
		return true;
	machine->dropped[ring]++;
	++*unreported;
	return false;
}

static void tell(struct fake_machine *machine, const uint64_t *record)
{
	put(machine, MACHINE_CPUS + machine_pick(machine, MACHINE_CPUS), record);
}

static void fill(struct machine_process *process, unsigned int start, unsigned int length,
		 struct machine_slot first)
{
	for (unsigned int i = 0; i < length; i++)
		process->slots[start + i] =
			(struct machine_slot){ first.library, first.function + i };
}

static void map_at(struct fake_machine *machine, struct machine_process *process,
		   unsigned int start, unsigned int length)
{
	unsigned int library = machine_pick(machine, LIBRARIES);
	unsigned int function = machine_pick(machine, PLAYBACK_FUNCTIONS - length);
	uint64_t name = word_of(libraries[library]), time = stamp(machine);

	fill(process, start, length, (struct machine_slot){ library, function });
	tell(machine,
	     FAKE_RECORD(PERF_RECORD_MMAP2, PERF_RECORD_MISC_MMAP_BUILD_ID,
			 task_of(machine, process), address_of(start),
			 (uint64_t)length * PLAYBACK_FUNCTION_SIZE,
			 (uint64_t)function * PLAYBACK_FUNCTION_SIZE,
			 PAIR(strlen(libraries[library]), name), 0, 0, 0, word_of("/nowhere"),
			 '/' | name << 8, task_of(machine, process), time));
}

static void map(struct fake_machine *machine, struct machine_process *process)
{
	unsigned int start = machine_pick(machine, MACHINE_SLOTS);

	map_at(machine, process, start, 1 + machine_pick(machine, (MACHINE_SLOTS - start + 1) / 2));
}

static void exec(struct fake_machine *machine, struct machine_process *process)
{
	uint64_t time = stamp(machine);

	process->program = machine_pick(machine, LIBRARIES);
	tell(machine,
	     FAKE_RECORD(PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, task_of(machine, process),
			 word_of(libraries[process->program]), task_of(machine, process), time));
	map_at(machine, process, 0, MACHINE_SLOTS);
}

static void tell_task(struct fake_machine *machine, uint32_t type, int32_t pid, int32_t parent)
{
	uint64_t time = stamp(machine);

	tell(machine, FAKE_RECORD(type, 0, PAIR(pid, parent), PAIR(pid, parent), time,
				  PAIR(parent, parent), time));
}

/* The first process never ends, so there is always a parent. */
static void fork_or_exit(struct fake_machine *machine, struct machine_process *process)
{
	struct machine_process *other =
		&machine->processes[1 + machine_pick(machine, MACHINE_PROCESSES - 1)];

	tell_task(machine, other->alive ? PERF_RECORD_EXIT : PERF_RECORD_FORK,
		  pid_of(machine, other), pid_of(machine, process));
	*other = other->alive ? (struct machine_process){} : *process;
}

static void count(struct fake_machine *machine, const struct machine_process *process,
		  unsigned int slot, uint64_t weight)
{
	char *key = g_strdup_printf("%s %s_%u", libraries[process->program],
				    libraries[process->slots[slot].library],
				    process->slots[slot].function);

	weight += GPOINTER_TO_SIZE(g_hash_table_lookup(machine->weights, key));
	g_hash_table_insert(machine->weights, key, GSIZE_TO_POINTER(weight));
	g_array_append_val(machine->times, machine->time);
}

static void sample(struct fake_machine *machine, struct machine_process *process)
{
	unsigned int depth = 1 + machine_pick(machine, DEPTH_MAX),
		     slot = machine_pick(machine, MACHINE_SLOTS);
	uint64_t weight =
		MACHINE_PERIOD + (machine->rules.fixed_period ? 0 : machine_pick(machine, 999));
	uint64_t time = stamp(machine), ip = address_of(slot) + 8;
	uint64_t words[8 + DEPTH_MAX] = {
		HEADER(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, 8 * (7 + depth)),
		ip,
		task_of(machine, process),
		time,
		weight,
		1 + depth,
		PERF_CONTEXT_USER,
		ip,
	};

	for (unsigned int i = 1; i < depth; i++)
		words[7 + i] = address_of(machine_pick(machine, MACHINE_SLOTS)) + 8;
	machine->samples++;
	machine->weight += weight;
	if (put(machine, machine_pick(machine, MACHINE_CPUS), words))
		count(machine, process, slot, weight);
	else
		machine->dropped_weight += weight;
}

void machine_step(struct fake_machine *machine)
{
	static void (*const rare[])(struct fake_machine * machine,
				    struct machine_process * process) = {
		exec, fork_or_exit, fork_or_exit, fork_or_exit, map, map, map, map, map, map,
	};
	struct machine_process *process =
		&machine->processes[machine_pick(machine, MACHINE_PROCESSES)];
	unsigned int choice = machine_pick(machine, 20 * G_N_ELEMENTS(rare));

	machine->time += machine_pick(machine, STEP_MAX);
	if (process->alive)
		(choice < G_N_ELEMENTS(rare) ? rare[choice] : sample)(machine, process);
}

void machine_snapshot(const struct fake_machine *machine, struct tasks *tasks, unsigned int index)
{
	const struct machine_process *process = &machine->processes[index];
	struct read_thread thread = { .tid = pid_of(machine, process) };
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
	for (unsigned int i = 0; i < MACHINE_SLOTS; i++) {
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
	reading.began = reading.ended = machine->time;
	tasks_apply_reading(tasks, &reading, machine->time);
}

static struct ring_reader reader_new(unsigned int ring, uint64_t size)
{
	const struct perf_event_attr attr = {
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			       PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN,
		.sample_id_all = 1,
		.ATTR_BUILD_ID = 1,
	};
	struct perf_event_mmap_page *page = fake_ring_new(size);

	return (struct ring_reader){
		.ring = { page, (uint8_t *)page + page->data_offset, .size = size },
		.layout = decode_layout(&attr, PERF_MAX_STACK_DEPTH),
		.loss = ring < MACHINE_CPUS ? RECORD_LOST_SAMPLES : RECORD_LOST_TRACKING,
		.cpu = ring % MACHINE_CPUS,
	};
}

struct fake_machine *machine_new(struct playback *playback, struct machine_rules rules,
				 uint32_t seed)
{
	struct fake_machine *machine = g_new0(struct fake_machine, 1);

	for (unsigned int i = 0; i < LIBRARIES; i++)
		playback_exec(playback, PLAYBACK_PID + MACHINE_PROCESSES + (int32_t)i,
			      libraries[i]);
	machine->rules = rules;
	machine->random = g_rand_new_with_seed(seed);
	machine->time = playback->time;
	machine->weights = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	machine->times = g_array_new(false, false, sizeof(uint64_t));
	for (unsigned int i = 0; i < MACHINE_RINGS; i++)
		machine->readers[i] =
			reader_new(i, i < MACHINE_CPUS ? rules.sample_ring : rules.tracking_ring);
	for (unsigned int i = 0; i < MACHINE_PROCESSES; i++) {
		machine->processes[i].alive = true;
		fill(&machine->processes[i], 0, MACHINE_SLOTS,
		     (struct machine_slot){ 0, i * MACHINE_SLOTS });
		if (!rules.preexisting)
			exec(machine, &machine->processes[i]);
	}
	return machine;
}

void machine_free(struct fake_machine *machine)
{
	for (unsigned int i = 0; i < MACHINE_RINGS; i++)
		g_free(machine->readers[i].ring.control);
	g_array_unref(machine->times);
	g_hash_table_unref(machine->weights);
	g_rand_free(machine->random);
	g_free(machine);
}
