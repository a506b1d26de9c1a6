#include "symbols/runtime/hotspot/blob.h"

#include "symbols/runtime/hotspot/code_maps.h"
#include "symbols/runtime/hotspot/method.h"
#include "symbols/runtime/hotspot/scopes.h"

#define BLOB_BYTES_MAX (16 << 20)
#define FRAME_WORDS_MAX (1 << 17)
#define NAME_BYTES_MAX 256

#define FREE_SEGMENT 0xff
#define MAP_WINDOW 1024
#define MAP_WINDOWS_MAX 256

#define NOT_INSTALLED (-1)  /* the state of an nmethod that is still being made */
#define ORDINARY_ENTRY (-1) /* the bci of one that is entered by a call */

/* From 23 on, a blob has offsets rather than addresses, and an nmethod's tables are outside it. */
#define FIRST_WITH_OFFSETS 23
#define FIRST_WITH_MUTABLE_DATA 25

/* The start of a CodeBlob. */
struct header {
	const struct hotspot_jvm *jvm;
	uint64_t address;
	struct hotspot_object copy;
};

static uint64_t get(const struct header *header, uint64_t field, size_t size)
{
	return hotspot_field(header->copy.bytes, field, size);
}

/* Of a field that counts from the start of the blob. */
static uint64_t get_place(const struct header *header, uint64_t field)
{
	return header->address + get(header, field, 4);
}

static const struct hotspot_heap *heap_of(const struct hotspot_jvm *jvm, uint64_t pc)
{
	for (unsigned int i = 0; i < jvm->heap_count; i++)
		if (pc >= jvm->heaps[i].start && pc < jvm->heaps[i].end)
			return &jvm->heaps[i];
	return NULL;
}

/* The map has a byte for each segment: how far to go back towards its block's start. 0 for none. */
static uint64_t find_block(struct process_memory *memory, const struct hotspot_heap *heap,
			   uint64_t pc)
{
	uint64_t segment = (pc - heap->start) >> heap->segment_shift;
	uint8_t map[MAP_WINDOW];

	for (int i = 0; i < MAP_WINDOWS_MAX; i++) {
		uint64_t first = segment - MIN(segment, MAP_WINDOW - 1);

		if (!process_memory_read(memory, heap->segment_map + first, map,
					 segment - first + 1))
			return 0;
		while (segment >= first) {
			uint8_t back = map[segment - first];

			if (!back)
				return heap->start + (segment << heap->segment_shift);
			if (back == FREE_SEGMENT || back > segment)
				return 0;
			segment -= back;
		}
	}
	return 0;
}

static bool take_code(struct hotspot_blob *blob, const struct header *header)
{
	const struct hotspot_layout *at = &header->jvm->at;
	uint64_t size = get(header, at->blob.length, 4),
		 words = get(header, at->blob.frame_size, 4);
	int32_t complete;

	if (header->jvm->version >= FIRST_WITH_OFFSETS) {
		blob->entry.start = get_place(header, at->blob.code_offset);
		blob->entry.end = get_place(header, at->blob.data_offset);
		complete = (int16_t)get(header, at->blob.frame_complete, 2);
	} else {
		blob->entry.start = get(header, at->blob.code_begin, 8);
		blob->entry.end = get(header, at->blob.code_end, 8);
		complete = (int32_t)get(header, at->blob.frame_complete, 4);
	}
	/* A stub without a frame of fixed size has -1. */
	blob->frame_size = words > FRAME_WORDS_MAX ? 0 : words * sizeof(uint64_t);
	blob->frame_complete = complete < 0 ? 0 : blob->entry.start + complete;
	return size <= BLOB_BYTES_MAX && blob->entry.start > blob->address &&
	       blob->entry.start < blob->entry.end && blob->entry.end - blob->address <= size;
}

static uint64_t within_code(const struct hotspot_blob *blob, uint64_t address)
{
	return address >= blob->entry.start && address < blob->entry.end ? address : 0;
}

static void take_entries(struct hotspot_blob *blob, const struct header *header)
{
	const struct hotspot_layout *at = &header->jvm->at;

	if (header->jvm->version >= FIRST_WITH_OFFSETS) {
		blob->unverified_entry = blob->entry.start + get(header, at->nmethod.entry, 2);
		blob->verified_entry =
			blob->entry.start + get(header, at->nmethod.verified_entry, 2);
		blob->deopt_handler = get_place(header, at->nmethod.deopt_handler);
		blob->deopt_mh_handler = get_place(header, at->nmethod.deopt_mh_handler);
	} else {
		blob->unverified_entry = get(header, at->nmethod.entry, 8);
		blob->verified_entry = get(header, at->nmethod.verified_entry, 8);
		blob->deopt_handler = get(header, at->nmethod.deopt_handler, 8);
		blob->deopt_mh_handler = get(header, at->nmethod.deopt_mh_handler, 8);
	}
	blob->unverified_entry = within_code(blob, blob->unverified_entry);
	blob->verified_entry = within_code(blob, blob->verified_entry);
	blob->deopt_handler = within_code(blob, blob->deopt_handler);
	blob->deopt_mh_handler = within_code(blob, blob->deopt_mh_handler);
	if ((int32_t)get(header, at->nmethod.entry_bci, 4) != ORDINARY_ENTRY)
		blob->osr_entry = within_code(blob, get(header, at->nmethod.osr_entry, 8));
	blob->stubs = within_code(blob, get_place(header, at->nmethod.stubs)) ?: blob->entry.end;
	blob->original_pc_offset = (int32_t)get(header, at->nmethod.original_pc, 4);
}

static void find_inner_tables(const struct header *header, struct hotspot_debug_info *info)
{
	const struct hotspot_layout *at = &header->jvm->at;

	info->metadata.start = get_place(header, at->nmethod.metadata);
	info->metadata.end = info->scopes.start = get(header, at->nmethod.scopes, 8);
	info->scopes.end = info->pcs.start = get_place(header, at->nmethod.pcs);
	info->pcs.end = get_place(header, at->nmethod.pcs_end);
}

static void find_outer_tables(const struct header *header, struct hotspot_debug_info *info)
{
	const struct hotspot_layout *at = &header->jvm->at;
	uint64_t data = get(header, at->nmethod.immutable_data, 8);

	info->pcs.start = data + get(header, at->nmethod.pcs, 4);
	info->pcs.end = info->scopes.start = data + get(header, at->nmethod.scopes, 4);
	info->scopes.end = data + get(header, at->nmethod.immutable_size, 4);
	if (header->jvm->version >= FIRST_WITH_MUTABLE_DATA) {
		data = get(header, at->blob.mutable_data, 8);
		info->metadata.start = data + get(header, at->blob.relocation_size, 4);
		info->metadata.end = data + get(header, at->blob.mutable_size, 4);
	} else {
		info->metadata.start = get_place(header, at->blob.data_offset) +
				       get(header, at->nmethod.metadata, 2);
		info->metadata.end = get_place(header, at->blob.length);
	}
}

static bool read_nmethod(struct hotspot_blob *blob, struct hotspot_jvm *jvm,
			 struct process_memory *memory, const struct header *header)
{
	struct hotspot_debug_info info = { .method = get(header, jvm->at.nmethod.method, 8) };

	if ((int8_t)get(header, jvm->at.nmethod.state, 1) == NOT_INSTALLED)
		return false;
	take_entries(blob, header);
	if (blob->kind == HOTSPOT_BLOB_COMPILED)
		(jvm->version >= FIRST_WITH_OFFSETS ? find_outer_tables : find_inner_tables)(header,
											     &info);
	process_memory_keep_pages(memory);
	blob->scopes = hotspot_scopes_read(jvm, memory, &info, &blob->entry.bytes);
	process_memory_drop_pages(memory);
	/* Its methods may have been freed meanwhile. */
	return blob->scopes && hotspot_methods_stable_since(jvm, memory) == jvm->methods_since;
}

/*
 * A block that is freed keeps its contents, and a new one can take just its end. So one witness is
 * the mark that the block is in use, and the other is what no later blob there would have.
 */
static bool read_header(struct hotspot_blob *blob, struct process_memory *memory,
			struct header *header)
{
	const struct hotspot_layout *at = &header->jvm->at;
	uint64_t name = process_memory_u64(memory, blob->address + at->blob.name);
	uint64_t block = blob->address - at->block.size;

	blob->name = process_memory_string(memory, name, NAME_BYTES_MAX);
	if (!blob->name || !vm_entry_witness(&blob->entry, memory, block, at->block.used + 1) ||
	    !blob->entry.witnesses[0].bytes[at->block.used])
		return false;
	if (!strcmp(blob->name, "nmethod"))
		blob->kind = HOTSPOT_BLOB_COMPILED;
	else if (!strcmp(blob->name, "native nmethod"))
		blob->kind = HOTSPOT_BLOB_NATIVE_WRAPPER;
	return (blob->kind == HOTSPOT_BLOB_STUB
			? vm_entry_witness(&blob->entry, memory, blob->address + at->blob.name, 8)
			: vm_entry_witness(&blob->entry, memory,
					   blob->address + at->nmethod.compile_id, 4)) &&
	       process_memory_read(memory, blob->address, header->copy.bytes, at->nmethod.size) &&
	       get(header, at->blob.name, 8) == name;
}

static void blob_free(struct vm_entry *entry)
{
	struct hotspot_blob *blob = (struct hotspot_blob *)entry;

	hotspot_scopes_free(blob->scopes);
	g_free(blob->map);
	g_free(blob->name);
	g_free(blob);
}

struct vm_entry *hotspot_blob_read(struct hotspot_jvm *jvm, struct process_memory *memory,
				   uint64_t pc)
{
	const struct hotspot_heap *heap = heap_of(jvm, pc);
	uint64_t block = heap ? find_block(memory, heap, pc) : 0;
	struct header header = { .jvm = jvm, .address = block + jvm->at.block.size };
	struct hotspot_blob *blob;

	if (!block)
		return NULL;
	blob = g_new0(struct hotspot_blob, 1);
	blob->entry.free = blob_free;
	blob->entry.is_dated = true;
	blob->entry.bytes = sizeof(*blob);
	blob->address = header.address;
	if (!read_header(blob, memory, &header) || !take_code(blob, &header) ||
	    !within_code(blob, pc) ||
	    (blob->kind != HOTSPOT_BLOB_STUB && !read_nmethod(blob, jvm, memory, &header)) ||
	    !hotspot_blob_map(blob, memory)) {
		blob_free(&blob->entry);
		return NULL;
	}
	blob->stable_since = hotspot_code_stable_since(jvm, memory, heap);
	return &blob->entry;
}

const struct hotspot_blob *hotspot_blob_at(struct vm_walk *walk, uint64_t pc)
{
	const struct hotspot_blob *blob = (const struct hotspot_blob *)vm_lookup(
		walk, (struct vm_key){
			      .kind = HOTSPOT_KEY_BLOB, .address = pc, .hints = { walk->time } });

	return blob && walk->time >= blob->stable_since ? blob : NULL;
}
