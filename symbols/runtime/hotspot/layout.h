/* Where HotSpot keeps things, as its own tables for debuggers (vmStructs) tell. Worker threads. */
#pragma once

#include "symbols/elf/elf_file.h"
#include "symbols/runtime/process_memory.h"

#define HOTSPOT_VERSION_MIN 11
#define HOTSPOT_VERSION_MAX 25

/* No offset or size in a layout is larger. */
#define HOTSPOT_OFFSET_MAX 1024

/* The value of what this version does not have. */
#define HOTSPOT_ABSENT UINT64_MAX

/* Each member is the offset of a field, the address of a static one, or the size of a type. */
struct hotspot_layout {
	uint64_t version, call_stub_return, interpreter, collected_heap, collections, perf_data;
	struct {
		uint64_t all, count, size, name, address;
	} flag;
	struct {
		uint64_t buffer, limit, end;
	} queue;
	struct {
		uint64_t size, length, description;
	} codelet;
	struct {
		uint64_t anchor, sp, fp, pc; /* the last three are in the anchor */
	} call_wrapper;
	struct {
		uint64_t heaps, count, elements;
	} cache;
	struct {
		uint64_t memory, segment_map, segment_shift, start, end, committed_end;
	} heap;
	struct {
		uint64_t size, used;
	} block;
	struct {
		uint64_t name, length, frame_size, frame_complete;
		uint64_t code_begin, code_end;	   /* addresses, until 22 */
		uint64_t code_offset, data_offset; /* from 23 on */
		uint64_t relocation_size, mutable_data, mutable_size;
	} blob;
	struct {
		uint64_t size, method, compile_id, state, entry_bci, stubs, original_pc;
		uint64_t entry, verified_entry, osr_entry, deopt_handler, deopt_mh_handler;
		uint64_t metadata, scopes, pcs, pcs_end, immutable_data, immutable_size;
	} nmethod;
	struct {
		uint64_t size, pc, scope;
	} pc_desc;
	struct {
		uint64_t constant;
	} method;
	struct {
		uint64_t size, length, pool, flags, code_size, name, signature;
	} constant;
	struct {
		uint64_t size, holder, source_file;
	} pool;
	struct {
		uint64_t name, super, methods, loader, source_file, method_elements;
	} klass;
	struct {
		uint64_t newest, size, object, is_for_one_class;
	} loader;
	struct {
		uint64_t length, body;
	} symbol;
};

/* Where a libjvm has its tables, and how their rows are laid out. */
struct hotspot_exports {
	uint64_t fields, field_stride, field_type, field_name;
	uint64_t field_is_static, field_offset, field_address;
	uint64_t types, type_stride, type_name, type_size;
};

/* False unless the file has them all. */
bool hotspot_exports_find(const struct elf_file *file, struct hotspot_exports *exports);

/* Returns the JVM's version, or 0 if that is unknown, or something is missing or out of bounds. */
unsigned int hotspot_layout_read(struct process_memory *memory,
				 const struct hotspot_exports *exports, uint64_t bias,
				 struct hotspot_layout *layout);

/* A copy of the start of an object. Any field of a layout is within it. */
struct hotspot_object {
	uint8_t bytes[HOTSPOT_OFFSET_MAX + sizeof(uint64_t)];
};

static inline uint64_t hotspot_field(const uint8_t *object, uint64_t offset, size_t size)
{
	uint64_t value = 0;

	memcpy(&value, object + offset, size);
	return value;
}
