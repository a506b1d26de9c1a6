#include "symbols/runtime/hotspot/code_maps.h"

#define CODE_BYTES_MAX (4 << 20)

/* How far from a pc the routine that holds it is followed. */
#define SCAN_REACH 8192

static const struct {
	const char *part; /* of its name */
	enum hotspot_stub_kind kind;
} stub_kinds[] = {
	{ "vtable chunks", HOTSPOT_STUB_FRAMELESS },
	{ "InlineCacheBuffer", HOTSPOT_STUB_FRAMELESS },
	{ "native signature handlers", HOTSPOT_STUB_FRAMELESS },
	{ "I2C/C2I adapters", HOTSPOT_STUB_ADAPTER },
	{ "MethodHandles adapters", HOTSPOT_STUB_LINKER },
	{ "unwind_exception", HOTSPOT_STUB_FRAMED },
	{ "SafepointBlob", HOTSPOT_STUB_JUMPED_TO },
	{ "ExceptionBlob", HOTSPOT_STUB_JUMPED_TO },
};

static enum hotspot_stub_kind stub_kind_of(const struct hotspot_blob *blob)
{
	for (size_t i = 0; i < G_N_ELEMENTS(stub_kinds); i++)
		if (strstr(blob->name, stub_kinds[i].part))
			return stub_kinds[i].kind;
	return blob->frame_size ? HOTSPOT_STUB_FRAMED : HOTSPOT_STUB_ROUTINES;
}

static uint8_t *code_read(struct process_memory *memory, uint64_t start, uint64_t end)
{
	return end - start <= CODE_BYTES_MAX ? process_memory_dup(memory, start, end - start)
					     : NULL;
}

static int64_t offset_in(const struct hotspot_blob *blob, uint64_t address)
{
	return address >= blob->entry.start && address <= blob->entry.end
		       ? (int64_t)(address - blob->entry.start)
		       : -1;
}

bool hotspot_blob_map(struct hotspot_blob *blob, struct process_memory *memory)
{
	uint64_t start = blob->entry.start, end = blob->entry.end;
	g_autofree uint8_t *bytes = NULL;
	struct frame_layout layout = {
		.size = blob->frame_size,
		.complete = offset_in(blob, blob->frame_complete),
		.entries = { offset_in(blob, blob->verified_entry),
			     offset_in(blob, blob->osr_entry) },
		.is_method = true,
		.keeps_fp = blob->kind == HOTSPOT_BLOB_NATIVE_WRAPPER,
	};

	if (blob->kind == HOTSPOT_BLOB_STUB) {
		blob->stub_kind = stub_kind_of(blob);
		if (blob->stub_kind != HOTSPOT_STUB_FRAMED &&
		    blob->stub_kind != HOTSPOT_STUB_ADAPTER)
			return true;
		/* An adapter has several entries, and no frame at any of them. */
		layout.is_method = blob->stub_kind == HOTSPOT_STUB_ADAPTER;
	}
	bytes = code_read(memory, start, end);
	if (!bytes)
		return false;
	blob->map = frame_map_of_code((struct scanned_code){ start, end - start, bytes }, &layout);
	blob->entry.bytes += frame_map_bytes(blob->map);
	return true;
}

struct frame_map *hotspot_interpreter_map(const struct hotspot_jvm *jvm,
					  struct process_memory *memory)
{
	uint64_t start = jvm->interpreter_start, end = jvm->interpreter_end;
	g_autofree uint8_t *bytes = code_read(memory, start, end);

	if (!bytes)
		return NULL;
	return frame_map_of_interpreter((struct scanned_code){ start, end - start, bytes },
					(const void *)jvm->codelets->data, jvm->codelets->len);
}

/* The key's detail has how many bytes to read on each side of the pc. */
struct vm_key hotspot_stub_rule_key(const struct hotspot_blob *blob, uint64_t pc, bool after_call)
{
	uint64_t before = MIN(pc - blob->entry.start, SCAN_REACH);
	uint64_t after = MIN(blob->entry.end - pc, SCAN_REACH);

	return (struct vm_key){ HOTSPOT_KEY_STUB_RULE, pc,
				.detail = before << 32 | after << 1 | after_call };
}

struct vm_entry *hotspot_stub_rule_read(struct process_memory *memory, struct vm_key key)
{
	uint64_t start = key.address - (key.detail >> 32);
	uint64_t end = key.address + ((uint32_t)key.detail >> 1);
	g_autofree uint8_t *bytes = code_read(memory, start, end);
	struct hotspot_stub_rule *found;

	if (!bytes)
		return NULL;
	found = g_new0(struct hotspot_stub_rule, 1);
	found->entry.bytes = sizeof(*found);
	found->rule = frame_rule_scan((struct scanned_code){ start, end - start, bytes },
				      key.address, key.detail & 1);
	return &found->entry;
}
