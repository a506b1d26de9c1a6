#include "symbols/runtime/hotspot/layout.h"

#define ROWS_MAX 4096
#define ROW_BYTES_MAX 128
#define NAME_BYTES_MAX 128

#define EXPORT(member, name, is_table)                                                \
	{                                                                             \
		"gHotSpotVM" name, offsetof(struct hotspot_exports, member), is_table \
	}

static const struct {
	const char *name;
	size_t member;
	bool is_table;
} exported[] = {
	EXPORT(fields, "Structs", true),
	EXPORT(field_stride, "StructEntryArrayStride", false),
	EXPORT(field_type, "StructEntryTypeNameOffset", false),
	EXPORT(field_name, "StructEntryFieldNameOffset", false),
	EXPORT(field_is_static, "StructEntryIsStaticOffset", false),
	EXPORT(field_offset, "StructEntryOffsetOffset", false),
	EXPORT(field_address, "StructEntryAddressOffset", false),
	EXPORT(types, "Types", true),
	EXPORT(type_stride, "TypeEntryArrayStride", false),
	EXPORT(type_name, "TypeEntryTypeNameOffset", false),
	EXPORT(type_size, "TypeEntrySizeOffset", false),
};

struct wanted {
	size_t member;
	const char *names[2]; /* "Type::field", or "Type" for its size; it may have two names */
	bool is_static;
	unsigned int first, last; /* the versions that must have it */
};

#define MEMBER(name) offsetof(struct hotspot_layout, name)
#define BETWEEN(first, last, name, ...)                           \
	{                                                         \
		MEMBER(name), { __VA_ARGS__ }, false, first, last \
	}
#define ALWAYS(name, ...) BETWEEN(HOTSPOT_VERSION_MIN, HOTSPOT_VERSION_MAX, name, __VA_ARGS__)
#define UNTIL(last, name, ...) BETWEEN(HOTSPOT_VERSION_MIN, last, name, __VA_ARGS__)
#define SINCE(first, name, ...) BETWEEN(first, HOTSPOT_VERSION_MAX, name, __VA_ARGS__)
#define STATIC(name, text)                                                             \
	{                                                                              \
		MEMBER(name), { text }, true, HOTSPOT_VERSION_MIN, HOTSPOT_VERSION_MAX \
	}

static const struct wanted wanted[] = {
	STATIC(version, "Abstract_VM_Version::_vm_major_version"),
	STATIC(call_stub_return, "StubRoutines::_call_stub_return_address"),
	STATIC(interpreter, "AbstractInterpreter::_code"),
	STATIC(collected_heap, "Universe::_collectedHeap"),
	ALWAYS(collections, "CollectedHeap::_total_collections"),
	STATIC(perf_data, "PerfMemory::_prologue"),

	STATIC(flag.all, "JVMFlag::flags"),
	STATIC(flag.count, "JVMFlag::numFlags"),
	ALWAYS(flag.size, "JVMFlag"),
	ALWAYS(flag.name, "JVMFlag::_name"),
	ALWAYS(flag.address, "JVMFlag::_addr"),

	ALWAYS(queue.buffer, "StubQueue::_stub_buffer"),
	ALWAYS(queue.limit, "StubQueue::_buffer_limit"),
	ALWAYS(queue.end, "StubQueue::_queue_end"),
	ALWAYS(codelet.size, "InterpreterCodelet"),
	ALWAYS(codelet.length, "InterpreterCodelet::_size"),
	ALWAYS(codelet.description, "InterpreterCodelet::_description"),
	ALWAYS(call_wrapper.anchor, "JavaCallWrapper::_anchor"),
	ALWAYS(call_wrapper.sp, "JavaFrameAnchor::_last_Java_sp"),
	ALWAYS(call_wrapper.fp, "JavaFrameAnchor::_last_Java_fp"),
	ALWAYS(call_wrapper.pc, "JavaFrameAnchor::_last_Java_pc"),

	STATIC(cache.heaps, "CodeCache::_heaps"),
	ALWAYS(cache.count, "GrowableArrayBase::_len", "GenericGrowableArray::_len"),
	ALWAYS(cache.elements, "GrowableArray<int>::_data"),
	ALWAYS(heap.memory, "CodeHeap::_memory"),
	ALWAYS(heap.segment_map, "CodeHeap::_segmap"),
	ALWAYS(heap.segment_shift, "CodeHeap::_log2_segment_size"),
	ALWAYS(heap.start, "VirtualSpace::_low_boundary"),
	ALWAYS(heap.end, "VirtualSpace::_high_boundary"),
	ALWAYS(heap.committed_end, "VirtualSpace::_high"),
	ALWAYS(block.size, "HeapBlock"),
	ALWAYS(block.used, "HeapBlock::Header::_used"),

	ALWAYS(blob.name, "CodeBlob::_name"),
	ALWAYS(blob.length, "CodeBlob::_size"),
	ALWAYS(blob.frame_size, "CodeBlob::_frame_size"),
	ALWAYS(blob.frame_complete, "CodeBlob::_frame_complete_offset"),
	UNTIL(22, blob.code_begin, "CodeBlob::_code_begin"),
	UNTIL(22, blob.code_end, "CodeBlob::_code_end"),
	SINCE(23, blob.code_offset, "CodeBlob::_code_offset"),
	ALWAYS(blob.data_offset, "CodeBlob::_data_offset"),
	SINCE(25, blob.relocation_size, "CodeBlob::_relocation_size"),
	SINCE(25, blob.mutable_data, "CodeBlob::_mutable_data"),
	SINCE(25, blob.mutable_size, "CodeBlob::_mutable_data_size"),

	ALWAYS(nmethod.size, "nmethod"),
	ALWAYS(nmethod.method, "nmethod::_method", "CompiledMethod::_method"),
	ALWAYS(nmethod.compile_id, "nmethod::_compile_id"),
	ALWAYS(nmethod.state, "nmethod::_state"),
	ALWAYS(nmethod.entry_bci, "nmethod::_entry_bci"),
	ALWAYS(nmethod.stubs, "nmethod::_stub_offset"),
	ALWAYS(nmethod.original_pc, "nmethod::_orig_pc_offset"),
	ALWAYS(nmethod.entry, "nmethod::_entry_offset", "nmethod::_entry_point"),
	ALWAYS(nmethod.verified_entry, "nmethod::_verified_entry_offset",
	       "nmethod::_verified_entry_point"),
	ALWAYS(nmethod.osr_entry, "nmethod::_osr_entry_point"),
	ALWAYS(nmethod.deopt_handler, "nmethod::_deopt_handler_offset",
	       "CompiledMethod::_deopt_handler_begin"),
	ALWAYS(nmethod.deopt_mh_handler, "nmethod::_deopt_mh_handler_offset",
	       "CompiledMethod::_deopt_mh_handler_begin"),
	UNTIL(24, nmethod.metadata, "nmethod::_metadata_offset"),
	ALWAYS(nmethod.scopes, "nmethod::_scopes_data_offset",
	       "CompiledMethod::_scopes_data_begin"),
	ALWAYS(nmethod.pcs, "nmethod::_scopes_pcs_offset"),
	UNTIL(22, nmethod.pcs_end, "nmethod::_dependencies_offset"),
	SINCE(23, nmethod.immutable_data, "nmethod::_immutable_data"),
	SINCE(23, nmethod.immutable_size, "nmethod::_immutable_data_size"),
	ALWAYS(pc_desc.size, "PcDesc"),
	ALWAYS(pc_desc.pc, "PcDesc::_pc_offset"),
	ALWAYS(pc_desc.scope, "PcDesc::_scope_decode_offset"),

	ALWAYS(method.constant, "Method::_constMethod"),
	ALWAYS(constant.size, "ConstMethod"),
	ALWAYS(constant.length, "ConstMethod::_constMethod_size"),
	ALWAYS(constant.pool, "ConstMethod::_constants"),
	ALWAYS(constant.flags, "ConstMethod::_flags._flags", "ConstMethod::_flags"),
	ALWAYS(constant.code_size, "ConstMethod::_code_size"),
	ALWAYS(constant.name, "ConstMethod::_name_index"),
	ALWAYS(constant.signature, "ConstMethod::_signature_index"),
	ALWAYS(pool.size, "ConstantPool"),
	ALWAYS(pool.holder, "ConstantPool::_pool_holder"),
	SINCE(17, pool.source_file, "ConstantPool::_source_file_name_index"),
	UNTIL(11, klass.source_file, "InstanceKlass::_source_file_name_index"),
	ALWAYS(klass.name, "Klass::_name"),
	ALWAYS(klass.super, "Klass::_super"),
	ALWAYS(klass.loader, "Klass::_class_loader_data"),
	ALWAYS(klass.methods, "InstanceKlass::_methods"),
	ALWAYS(klass.method_elements, "Array<Method*>::_data"),
	STATIC(loader.newest, "ClassLoaderDataGraph::_head"),
	ALWAYS(loader.size, "ClassLoaderData"),
	ALWAYS(loader.object, "ClassLoaderData::_class_loader"),
	SINCE(17, loader.is_for_one_class, "ClassLoaderData::_has_class_mirror_holder",
	      "ClassLoaderData::_is_anonymous"),
	ALWAYS(symbol.length, "Symbol::_length"),
	ALWAYS(symbol.body, "Symbol::_body"),
};

bool hotspot_exports_find(const struct elf_file *file, struct hotspot_exports *exports)
{
	for (size_t i = 0; i < G_N_ELEMENTS(exported); i++) {
		uint64_t address = elf_file_export(file, exported[i].name);

		if (!address)
			return false;
		G_STRUCT_MEMBER(uint64_t, exports, exported[i].member) = address;
	}
	return true;
}

/* Some of these variables are only set when the library is loaded. */
static bool read_exports(struct process_memory *memory, uint64_t bias,
			 struct hotspot_exports *exports)
{
	for (size_t i = 0; i < G_N_ELEMENTS(exported); i++) {
		uint64_t *member = G_STRUCT_MEMBER_P(exports, exported[i].member);

		if (!process_memory_read(memory, *member + bias, member, sizeof(*member)) ||
		    (exported[i].is_table ? !*member : *member > ROW_BYTES_MAX))
			return false;
	}
	return true;
}

static void take(struct hotspot_layout *layout, const char *name, bool is_static, uint64_t value)
{
	if (!is_static && value > HOTSPOT_OFFSET_MAX)
		return;
	for (const struct wanted *row = wanted; row < wanted + G_N_ELEMENTS(wanted); row++)
		if (row->is_static == is_static &&
		    (!g_strcmp0(row->names[0], name) || !g_strcmp0(row->names[1], name)))
			G_STRUCT_MEMBER(uint64_t, layout, row->member) = value;
}

static bool is_wanted_type(const char *type)
{
	size_t length = strlen(type);

	for (size_t i = 0; i < G_N_ELEMENTS(wanted); i++)
		for (size_t n = 0; n < G_N_ELEMENTS(wanted[i].names) && wanted[i].names[n]; n++)
			if (!strncmp(wanted[i].names[n], type, length) &&
			    wanted[i].names[n][length] == ':')
				return true;
	return false;
}

static char *row_text(struct process_memory *memory, const uint8_t *row, uint64_t offset)
{
	uint64_t address = hotspot_field(row, offset, 8);

	return address ? process_memory_string(memory, address, NAME_BYTES_MAX) : NULL;
}

static void read_fields(struct process_memory *memory, const struct hotspot_exports *table,
			struct hotspot_layout *layout)
{
	uint8_t row[ROW_BYTES_MAX + sizeof(uint64_t)] = {};
	g_autofree char *type = NULL;
	uint64_t type_address = 0;

	for (uint64_t i = 0; i < ROWS_MAX; i++) {
		g_autofree char *field = NULL, *name = NULL;
		bool is_static;

		if (!process_memory_read(memory, table->fields + i * table->field_stride, row,
					 table->field_stride) ||
		    !hotspot_field(row, table->field_type, 8))
			return;
		if (hotspot_field(row, table->field_type, 8) != type_address) {
			type_address = hotspot_field(row, table->field_type, 8);
			g_free(type);
			type = row_text(memory, row, table->field_type);
			if (type && !is_wanted_type(type))
				g_clear_pointer(&type, g_free);
		}
		if (!type || !(field = row_text(memory, row, table->field_name)))
			continue;
		name = g_strconcat(type, "::", field, NULL);
		is_static = hotspot_field(row, table->field_is_static, 4);
		take(layout, name, is_static,
		     hotspot_field(row, is_static ? table->field_address : table->field_offset, 8));
	}
}

static void read_types(struct process_memory *memory, const struct hotspot_exports *table,
		       struct hotspot_layout *layout)
{
	uint8_t row[ROW_BYTES_MAX + sizeof(uint64_t)] = {};

	for (uint64_t i = 0; i < ROWS_MAX; i++) {
		g_autofree char *name = NULL;

		if (!process_memory_read(memory, table->types + i * table->type_stride, row,
					 table->type_stride) ||
		    !hotspot_field(row, table->type_name, 8))
			return;
		name = row_text(memory, row, table->type_name);
		if (name)
			take(layout, name, false, hotspot_field(row, table->type_size, 8));
	}
}

unsigned int hotspot_layout_read(struct process_memory *memory,
				 const struct hotspot_exports *exports, uint64_t bias,
				 struct hotspot_layout *layout)
{
	struct hotspot_exports tables = *exports;
	unsigned int version;

	if (!read_exports(memory, bias, &tables))
		return 0;
	memset(layout, 0xff, sizeof(*layout));
	read_fields(memory, &tables, layout);
	version = process_memory_u32(memory, layout->version);
	if (version < HOTSPOT_VERSION_MIN || version > HOTSPOT_VERSION_MAX)
		return 0;
	read_types(memory, &tables, layout);
	for (const struct wanted *row = wanted; row < wanted + G_N_ELEMENTS(wanted); row++)
		if (version >= row->first && version <= row->last &&
		    G_STRUCT_MEMBER(uint64_t, layout, row->member) == HOTSPOT_ABSENT)
			return 0;
	return layout->pc_desc.size && layout->codelet.size ? version : 0;
}
