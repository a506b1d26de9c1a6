/*
 * node, as a virtual machine: recognises its binary, and reads the entries that frames.c asks for.
 */
#include "symbols/runtime/v8/v8.h"

#include "config/base/clock.h"
#include "symbols/runtime/v8/source.h"
#include "symbols/runtime/vms.h"

#define INSTRUCTION_BYTES_MAX (1 << 20)

/* V8 puts a copy of the builtins at the start of a page. */
#define COPY_ALIGNMENT 4096
#define COPY_SAMPLE 64

#define SCRIPT_SLOTS 1024

struct v8_process {
	struct v8_heap *heap;
	struct seen_script {
		uint64_t id;
		uint64_t time;
	} scripts[SCRIPT_SLOTS];
};

static struct vm_binary *v8_detect(const struct elf_file *file)
{
	struct v8_layout layout;
	enum v8_support support = v8_layout_read(&layout, file);
	struct v8_binary *binary;

	if (support == V8_ABSENT)
		return NULL;
	binary = g_new0(struct v8_binary, 1);
	binary->layout = layout;
	binary->base.supported = support == V8_SUPPORTED && builtins_read(&binary->builtins, file);
	if (binary->base.supported)
		binary->base.base.labels = binary->builtins.labels;
	return &binary->base;
}

static void v8_free_binary(struct vm_binary *binary)
{
	builtins_clear(&((struct v8_binary *)binary)->builtins);
	g_free(binary);
}

static void *v8_attach(const struct vm_process *process)
{
	const struct v8_binary *binary = (const struct v8_binary *)process->binary;
	struct v8_process *state = g_new0(struct v8_process, 1);

	state->heap = v8_heap_new(&binary->layout, process->memory);
	return state;
}

static void v8_detach(void *state)
{
	v8_heap_free(((struct v8_process *)state)->heap);
	g_free(state);
}

static void entry_free(struct vm_entry *base)
{
	struct v8_entry *entry = (struct v8_entry *)base;

	if (entry->code)
		v8_code_free(entry->code);
	g_free((void *)entry->instructions.bytes);
	g_free(entry);
}

static struct v8_entry *entry_new(struct v8_code *code)
{
	struct v8_entry *entry = g_new0(struct v8_entry, 1);

	entry->base.bytes = sizeof(*entry) + (code ? code->bytes : 0);
	entry->base.free = entry_free;
	entry->code = code;
	return entry;
}

/*
 * To keep calls short, V8 maps its builtins again beside the compiled code. Where it cannot map the
 * file, it copies them.
 */
static struct v8_entry *read_copy_of_builtins(const struct vm_process *process, uint64_t pc)
{
	const struct scanned_code *code =
		&((const struct v8_binary *)process->binary)->builtins.code;
	uint64_t page = pc & -COPY_ALIGNMENT;
	uint8_t sample[COPY_SAMPLE], head[COPY_SAMPLE];
	struct v8_entry *entry;

	if (!process_memory_read(process->memory, page, sample, sizeof(sample)))
		return NULL;
	for (uint64_t at = 0; at + sizeof(sample) <= code->size; at += COPY_ALIGNMENT) {
		if (memcmp(code->bytes + at, sample, sizeof(sample)) != 0 ||
		    pc - (page - at) >= code->size ||
		    !process_memory_read(process->memory, page - at, head, sizeof(head)) ||
		    memcmp(code->bytes, head, sizeof(head)) != 0)
			continue;
		entry = entry_new(NULL);
		entry->base.start = page - at;
		entry->base.end = entry->base.start + code->size;
		vm_entry_witness(&entry->base, process->memory, page - at, VM_WITNESS_BYTES);
		return entry;
	}
	return NULL;
}

static bool copy_instructions(struct v8_entry *entry, struct process_memory *memory)
{
	const struct v8_code *code = entry->code;
	uint32_t size = MIN(code->size, INSTRUCTION_BYTES_MAX);
	const uint8_t *bytes = process_memory_dup(memory, code->start, size);

	if (!bytes)
		return false;
	entry->instructions = (struct scanned_code){ code->start, size, bytes };
	entry->base.start = code->start;
	entry->base.end = code->start + code->size;
	entry->base.bytes += size;
	return true;
}

static void note_function(struct v8_process *state, struct v8_entry *entry, uint64_t shared)
{
	struct v8_heap *heap = state->heap;
	uint64_t script = v8_field(heap, shared, heap->layout->shared_script);
	uint64_t id = v8_field(heap, script, V8_SCRIPT_ID);
	struct seen_script *seen = &state->scripts[(uint32_t)v8_smi(id) % SCRIPT_SLOTS];

	if (!id || seen->id != id)
		*seen = (struct seen_script){ id, clock_now() };
	entry->script_seen_at = seen->time;
	entry->function = shared + id;
}

/* Takes a field as a witness, and returns it or 0. */
static uint64_t witness_field(struct v8_heap *heap, struct v8_entry *entry, uint64_t object,
			      int32_t offset)
{
	struct vm_witness *witness = &entry->base.witnesses[entry->base.witness_count];
	uint64_t word = 0;

	if (vm_entry_witness(&entry->base, heap->memory, object - V8_TAG + offset, sizeof(word)))
		memcpy(&word, witness->bytes, sizeof(word));
	return word;
}

/* Each witness points to the next, so none can be in a dead object that only looks the same. */
static struct v8_entry *read_owner(struct v8_process *state, struct vm_key key)
{
	struct v8_heap *heap = state->heap;
	struct v8_entry *entry = entry_new(NULL);
	uint64_t shared = witness_field(heap, entry, key.address,
					key.kind == V8_KEY_CLOSURE ? heap->layout->closure_shared
								   : V8_FEEDBACK_SHARED);

	if (!v8_function_owns(heap, shared, key.detail) ||
	    !witness_field(heap, entry,
			   witness_field(heap, entry, shared, heap->layout->shared_script),
			   V8_SCRIPT_ID)) {
		entry_free(&entry->base);
		return NULL;
	}
	/* Young objects move all the time. */
	entry->base.witnesses[0].is_mutable = true;
	note_function(state, entry, shared);
	return entry;
}

static struct v8_entry *read_code(struct v8_process *state, struct vm_key key)
{
	struct v8_heap *heap = state->heap;
	struct v8_hints hints = { key.hints[0], { key.hints[1], key.hints[2] } };
	bool compiled = key.kind == V8_KEY_PC;
	struct v8_code *code = compiled ? v8_code_at(heap, key.address, &hints)
					: v8_code_of_bytecode(heap, key.address, &hints);
	struct v8_entry *entry;

	if (!code)
		return NULL;
	entry = entry_new(code);
	entry->base.witness_count = code->witness_count;
	memcpy(entry->base.witnesses, code->witnesses, sizeof(code->witnesses));
	if (v8_code_is_confirmed(heap, code, &hints))
		entry->closure = hints.closure;
	if (code->source)
		note_function(state, entry, code->source->shared);
	/* Without an entry, the hints of a later sample get their turn. */
	if ((code->kind == V8_CODE_BASELINE && !code->source) ||
	    (compiled && !copy_instructions(entry, heap->memory))) {
		entry_free(&entry->base);
		return NULL;
	}
	return entry;
}

static struct vm_entry *v8_read(const struct vm_process *process, struct vm_key key)
{
	struct v8_process *state = process->state;
	struct v8_entry *entry = NULL;

	state->heap->memory = process->memory;
	if (key.kind == V8_KEY_CLOSURE || key.kind == V8_KEY_FEEDBACK)
		return (struct vm_entry *)read_owner(state, key);
	if (key.kind == V8_KEY_PC)
		entry = read_copy_of_builtins(process, key.address);
	return (struct vm_entry *)(entry ?: read_code(state, key));
}

const struct vm_ops v8_vm = {
	.name = "node",
	.file_prefixes = (const char *const[]){ "node", "libnode", NULL },
	.detect = v8_detect,
	.free_binary = v8_free_binary,
	.attach = v8_attach,
	.detach = v8_detach,
	.read = v8_read,
	.step = v8_step,
};
