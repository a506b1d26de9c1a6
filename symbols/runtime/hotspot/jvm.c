#include "symbols/runtime/hotspot/jvm.h"

#include "config/base/clock.h"
#include "config/base/cursor.h"
#include "symbols/runtime/hotspot/code_maps.h"
#include "symbols/runtime/hotspot/method.h"

#define CODELETS_MAX 1024
#define FLAGS_MAX 4096
#define PERF_DATA_MAX (2 << 20)

/* From this version on, the collector frees compiled code. Before it, a sweeper does. */
#define FIRST_WITHOUT_SWEEPER 20

/* In a smaller or fuller code cache, the JVM frees code as fast as it can. */
#define ROOMY_CACHE_BYTES (32 << 20)
#define ROOMY_HEAP_PERCENT 80

/* The format of the JVM's counters, which jstat reads from a file. */
struct perf_data_prologue {
	uint32_t magic;
	uint8_t byte_order, major, minor, is_complete;
	uint32_t used, overflow;
	uint64_t modified_at;
	uint32_t first_entry, entry_count;
};

struct perf_data_entry {
	uint32_t length, name, vector_length;
	uint8_t type, flags, units, variability;
	uint32_t data;
};

static bool read_heaps(struct hotspot_jvm *jvm, struct process_memory *memory)
{
	const struct hotspot_layout *at = &jvm->at;
	uint64_t array = process_memory_u64(memory, at->cache.heaps);
	uint64_t elements = process_memory_u64(memory, array + at->cache.elements);

	jvm->heap_count = process_memory_u32(memory, array + at->cache.count);
	if (!jvm->heap_count || jvm->heap_count > HOTSPOT_HEAPS_MAX)
		return false;
	jvm->code_start = UINT64_MAX;
	for (unsigned int i = 0; i < jvm->heap_count; i++) {
		uint64_t address = process_memory_u64(memory, elements + i * sizeof(uint64_t));
		struct hotspot_heap *heap = &jvm->heaps[i];

		*heap = (struct hotspot_heap){
			.address = address,
			.start = process_memory_u64(memory,
						    address + at->heap.memory + at->heap.start),
			.end = process_memory_u64(memory, address + at->heap.memory + at->heap.end),
			.segment_map = process_memory_u64(memory, address + at->heap.segment_map +
									  at->heap.start),
			.segment_shift =
				process_memory_u32(memory, address + at->heap.segment_shift),
		};
		if (!heap->start || heap->end <= heap->start || heap->segment_shift > 16)
			return false;
		jvm->code_start = MIN(jvm->code_start, heap->start);
		jvm->code_end = MAX(jvm->code_end, heap->end);
	}
	return true;
}

static bool read_codelets(struct hotspot_jvm *jvm, struct process_memory *memory)
{
	const struct hotspot_layout *at = &jvm->at;
	uint64_t address = jvm->interpreter_start;

	while (address < jvm->interpreter_end && jvm->codelets->len < CODELETS_MAX) {
		uint32_t length = process_memory_u32(memory, address + at->codelet.length);
		g_autofree char *text = process_memory_string(
			memory, process_memory_u64(memory, address + at->codelet.description), 256);
		struct hotspot_codelet codelet = {
			.start = address + at->codelet.size,
			.end = address + length,
			.is_method_entry = text && strstr(text, "method entry point"),
		};

		if (length < at->codelet.size || length > jvm->interpreter_end - address)
			return false;
		codelet.is_native_entry = codelet.is_method_entry && strstr(text, "native");
		g_array_append_val(jvm->codelets, codelet);
		address = codelet.end;
	}
	return address == jvm->interpreter_end;
}

/* When the interpreter is complete, the JVM cuts its buffer to what it fills. */
static bool read_interpreter(struct hotspot_jvm *jvm, struct process_memory *memory)
{
	const struct hotspot_layout *at = &jvm->at;
	uint64_t queue = process_memory_u64(memory, at->interpreter);
	uint32_t size = process_memory_u32(memory, queue + at->queue.end);

	if (!size || size != process_memory_u32(memory, queue + at->queue.limit))
		return false;
	jvm->interpreter_start = process_memory_u64(memory, queue + at->queue.buffer);
	jvm->interpreter_end = jvm->interpreter_start + size;
	jvm->call_stub_return = process_memory_u64(memory, at->call_stub_return);
	if (!jvm->call_stub_return || !read_codelets(jvm, memory))
		return false;
	jvm->interpreter_map = hotspot_interpreter_map(jvm, memory);
	return jvm->interpreter_map;
}

static bool flag_is_set(const struct hotspot_layout *at, struct process_memory *memory,
			const char *wanted)
{
	uint64_t flag = process_memory_u64(memory, at->flag.all);
	uint64_t count = process_memory_u64(memory, at->flag.count);

	for (uint64_t i = 0; i < MIN(count, FLAGS_MAX); i++, flag += at->flag.size) {
		g_autofree char *name = process_memory_string(
			memory, process_memory_u64(memory, flag + at->flag.name),
			strlen(wanted) + 1);
		uint8_t value;

		if (name && !strcmp(name, wanted))
			return process_memory_read(
				       memory, process_memory_u64(memory, flag + at->flag.address),
				       &value, sizeof(value)) &&
			       value;
	}
	return false;
}

struct hotspot_jvm *hotspot_jvm_new(struct process_memory *memory,
				    const struct hotspot_exports *exports, uint64_t bias)
{
	struct hotspot_jvm *jvm = g_new0(struct hotspot_jvm, 1);

	jvm->codelets = g_array_new(false, false, sizeof(struct hotspot_codelet));
	jvm->methods = g_hash_table_new_full(NULL, NULL, NULL, hotspot_method_unref);
	jvm->version = hotspot_layout_read(memory, exports, bias, &jvm->at);
	if (!jvm->version || !read_interpreter(jvm, memory) || !read_heaps(jvm, memory)) {
		hotspot_jvm_free(jvm);
		return NULL;
	}
	jvm->keeps_frame_pointers = flag_is_set(&jvm->at, memory, "PreserveFramePointer");
	jvm->has_all_scopes = flag_is_set(&jvm->at, memory, "DebugNonSafepoints");
	jvm->uses_g1 = flag_is_set(&jvm->at, memory, "UseG1GC");
	/* Without better counters, any collection may have freed anything. */
	jvm->unloadings.address =
		process_memory_u64(memory, jvm->at.collected_heap) + jvm->at.collections;
	hotspot_code_stable_since(jvm, memory, jvm->heaps);
	return jvm;
}

void hotspot_jvm_free(struct hotspot_jvm *jvm)
{
	g_free(jvm->interpreter_map);
	g_array_unref(jvm->codelets);
	g_hash_table_unref(jvm->methods);
	g_free(jvm);
}

static int compare_codelet(const void *key, const void *element)
{
	const struct hotspot_codelet *codelet = element;
	uint64_t pc = *(const uint64_t *)key;

	return pc < codelet->start ? -1 : pc >= codelet->end;
}

const struct hotspot_codelet *hotspot_codelet_at(const struct hotspot_jvm *jvm, uint64_t pc)
{
	return bsearch(&pc, jvm->codelets->data, jvm->codelets->len, sizeof(struct hotspot_codelet),
		       compare_codelet);
}

static void take_counter(struct hotspot_jvm *jvm, const char *name, uint64_t address)
{
	static const char prefix[] = "sun.gc.collector.";
	unsigned int kind;

	if (!strcmp(name, "java.cls.unloadedClasses"))
		jvm->unloadings = (struct hotspot_counter){ .address = address };
	if (!g_str_has_prefix(name, prefix))
		return;
	name += strlen(prefix);
	kind = g_ascii_digit_value(*name++);
	if (kind >= HOTSPOT_PAUSE_KINDS)
		return;
	if (!strcmp(name, ".invocations"))
		jvm->pauses[kind].count.address = address;
	else if (!strcmp(name, ".lastEntryTime"))
		jvm->pauses[kind].last_start = address;
}

/* The JVM adds counters until it has started. With -XX:-UsePerfData it has none. */
static void find_counters(struct hotspot_jvm *jvm, struct process_memory *memory)
{
	uint64_t address = process_memory_u64(memory, jvm->at.perf_data);
	struct perf_data_prologue prologue;
	struct perf_data_entry entry;
	g_autofree uint8_t *bytes = NULL;

	if (!address || !process_memory_read(memory, address, &prologue, sizeof(prologue)) ||
	    !prologue.is_complete || prologue.used > PERF_DATA_MAX ||
	    !(bytes = process_memory_dup(memory, address, prologue.used)))
		return;
	jvm->has_counters = true;
	for (uint64_t at = prologue.first_entry; at + sizeof(entry) <= prologue.used;
	     at += entry.length) {
		struct cursor name = { .bytes = bytes, .size = prologue.used };

		memcpy(&entry, bytes + at, sizeof(entry));
		if (entry.length < sizeof(entry))
			return;
		name.at = at + entry.name;
		name.size = MIN(name.size, at + entry.length);
		take_counter(jvm, cursor_string(&name), address + at + entry.data);
	}
}

static uint64_t counter_since(struct hotspot_counter *counter, struct process_memory *memory)
{
	uint32_t value = 0;

	if (counter->address &&
	    !process_memory_read(memory, counter->address, &value, sizeof(value)))
		return clock_now();
	if (value != counter->value)
		counter->since = clock_now();
	counter->value = value;
	return counter->since;
}

/*
 * A concurrent cycle of G1 keeps all code that runs while it marks. So only samples from before its
 * start, which is a young pause, can have run what it has freed.
 */
static uint64_t cycle_since(struct hotspot_jvm *jvm, struct process_memory *memory)
{
	struct hotspot_pauses *young = &jvm->pauses[HOTSPOT_PAUSE_YOUNG];
	struct hotspot_pauses *in_cycle = &jvm->pauses[HOTSPOT_PAUSE_IN_CYCLE];
	uint64_t seen_at = counter_since(&in_cycle->count, memory);
	uint64_t young_seen_at, young_start, start, now;

	if (!jvm->uses_g1 || !young->count.address)
		return seen_at;
	young_seen_at = counter_since(&young->count, memory);
	if (seen_at == jvm->cycle_seen_at)
		return jvm->cycle_began_by;
	start = process_memory_u64(memory, in_cycle->last_start);
	young_start = process_memory_u64(memory, young->last_start);
	now = clock_now();
	jvm->cycle_seen_at = seen_at;
	jvm->cycle_began_by = young_seen_at;
	/* The JVM's clock has another origin, but both pauses are in the past. */
	if (young_start && young_start < start && start - young_start < now)
		jvm->cycle_began_by = MIN(young_seen_at, now - (start - young_start));
	return jvm->cycle_began_by;
}

uint64_t hotspot_methods_stable_since(struct hotspot_jvm *jvm, struct process_memory *memory)
{
	if (!jvm->has_counters)
		find_counters(jvm, memory);
	return counter_since(&jvm->unloadings, memory);
}

/*
 * Code that ran is freed at once only with its class, or by a collection that marks all objects.
 * The sweeper needs three passes for it, which are seconds apart while the code cache has room.
 */
uint64_t hotspot_code_stable_since(struct hotspot_jvm *jvm, struct process_memory *memory,
				   const struct hotspot_heap *heap)
{
	uint64_t since = hotspot_methods_stable_since(jvm, memory);
	uint64_t committed = process_memory_u64(memory, heap->address + jvm->at.heap.memory +
								jvm->at.heap.committed_end) -
			     heap->start;

	if (jvm->version >= FIRST_WITHOUT_SWEEPER) {
		uint64_t full = counter_since(&jvm->pauses[HOTSPOT_PAUSE_FULL].count, memory);
		uint64_t cycle = cycle_since(jvm, memory);

		return MAX(since, MAX(full, cycle));
	}
	if (jvm->code_end - jvm->code_start < ROOMY_CACHE_BYTES ||
	    committed > (heap->end - heap->start) / 100 * ROOMY_HEAP_PERCENT)
		return clock_now();
	return since;
}
