#include "symbols/dwarf/dwarf_index.h"

#include "config/base/compare.h"
#include "symbols/core/demangle.h"
#include "symbols/core/name_qualifier.h"
#include "symbols/core/symbol_memory.h"
#include "symbols/dwarf/cxx_scopes.h"
#include "symbols/dwarf/die_ranges.h"
#include "symbols/dwarf/line_table.h"
#include "symbols/dwarf/split_dwarf.h"
#include "symbols/dwarf/unit_tables.h"

/* Past this, the tables are dropped even if there is memory to spare, unless one unit needs it. */
#define TABLES_BYTES_MAX (64 << 20)

/* What all calls of a function have in common. */
struct function {
	struct source_frame frame;
	void *declaration_key; /* NULL if its name is enough to tell it from others */
};

struct dwarf_index {
	struct dwarf_file *file;
	struct split_dwarf *split; /* NULL unless some units are in other files */
	struct unit_tables *tables;
	struct scopes *scopes;
	GHashTable *units_seen;
	GHashTable *functions;	  /* these three by die_key() */
	GHashTable *copies;	  /* of a declaration, the address of an out-of-line copy */
	GHashTable *declarations; /* likewise */
	uint64_t declaration_bytes;
	uint64_t held; /* see symbol_memory.h */
	uint64_t tables_limit;
	bool just_dropped;
	enum line_status fault; /* once it is set, no address has a line */
};

static void declaration_free(void *data)
{
	struct declaration *declaration = data;

	g_free((char *)declaration->identity);
	g_free((char *)declaration->path);
	g_free(declaration);
}

struct dwarf_index *dwarf_index_new(const struct elf_file *file, const struct elf_file *shared,
				    enum line_status *reason)
{
	struct dwarf_index index = { .tables_limit = TABLES_BYTES_MAX };

	index.file = dwarf_file_open(file, shared, &index.held, reason);
	if (!index.file) {
		symbol_memory_release(&index.held);
		return NULL;
	}
	index.split = split_dwarf_new(index.file);
	index.tables = unit_tables_new();
	index.scopes = scopes_new();
	index.units_seen = g_hash_table_new(NULL, NULL);
	index.functions = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	index.copies = g_hash_table_new(NULL, NULL);
	index.declarations = g_hash_table_new_full(NULL, NULL, NULL, declaration_free);
	return g_memdup2(&index, sizeof(index));
}

void dwarf_index_free(struct dwarf_index *index)
{
	g_hash_table_unref(index->declarations);
	g_hash_table_unref(index->copies);
	g_hash_table_unref(index->functions);
	g_hash_table_unref(index->units_seen);
	scopes_free(index->scopes);
	unit_tables_free(index->tables);
	split_dwarf_free(index->split);
	dwarf_file_free(index->file);
	symbol_memory_release(&index->held);
	g_free(index);
}

struct split_dwarf *dwarf_index_split(const struct dwarf_index *index)
{
	return index->split;
}

bool dwarf_index_holds_file(const struct dwarf_index *index)
{
	return dwarf_file_holds_file(index->file);
}

/* The binary may well run again, so what is still in the file is read first. */
static void detach(struct dwarf_index *index)
{
	enum line_status status = dwarf_file_detach(index->file, &index->held);

	index->fault = index->fault ?: status;
}

static bool hold_memory(struct dwarf_index *index)
{
	uint64_t bytes =
		dwarf_file_memory(index->file) + unit_tables_memory(index->tables) +
		scopes_memory(index->scopes) + index->declaration_bytes +
		(uint64_t)g_hash_table_size(index->copies) * HASH_ENTRY_BYTES +
		g_hash_table_size(index->functions) * (sizeof(struct function) + HASH_ENTRY_BYTES);

	return symbol_memory_resize(&index->held, bytes, MEMORY_FOR_DWARF);
}

/*
 * After a look-up. The tables go first when memory is short. If even those of a single look-up do
 * not fit, the index gives up, since it would have to make them again for each address.
 */
static void settle(struct dwarf_index *index)
{
	bool fits = hold_memory(index);

	if (dwarf_file_has_failed(index->file))
		index->fault = LINE_FILE_CHANGED;
	else if (!fits && index->just_dropped)
		index->fault = LINE_NO_MEMORY;
	if (index->just_dropped)
		index->tables_limit =
			MAX(index->tables_limit, 2 * unit_tables_memory(index->tables));
	index->just_dropped =
		!fits || index->fault || unit_tables_memory(index->tables) > index->tables_limit;
	if (index->just_dropped) {
		unit_tables_drop(index->tables);
		hold_memory(index);
	}
}

static void *declaration_key(const struct die *function)
{
	struct die declaration = die_declaration(function);

	return die_key(declaration.unit, declaration.offset);
}

/* The span of the function at an address, or NULL. */
static const struct die_span *function_at(struct dwarf_index *index, struct dwarf_unit *unit,
					  uint64_t address)
{
	const GArray *spans = unit_functions(index->tables, unit);
	bool is_new = g_hash_table_add(index->units_seen, unit);
	struct die die;

	for (size_t i = 0; is_new && i < spans->len; i++) {
		const struct die_span *span = &g_array_index(spans, struct die_span, i);

		if (die_read(&die, unit, span->owner))
			g_hash_table_insert(index->copies, declaration_key(&die),
					    GSIZE_TO_POINTER(span->start));
	}
	return ranges_find(spans, address);
}

static const char *raw_name(const struct die *die)
{
	const char *linkage = die_string(die, AT_LINKAGE_NAME);

	/* In C a linkage name is an asm label, such as glibc's internal aliases. */
	return linkage && demangle_applies(linkage) ? linkage : die_string(die, AT_NAME);
}

static struct declaration *declaration_new(struct dwarf_index *index, const struct die *function,
					   const char *name)
{
	struct declaration declaration = { .name = name };
	g_autofree char *folder = NULL;
	struct dwarf_unit *unit;
	const char *file = unit_declaring_file(index->tables, function, &unit);

	if (!file)
		return NULL;
	folder = g_canonicalize_filename(unit_string(unit->skeleton, unit->skeleton->folder) ?: "",
					 "/");
	declaration.path = g_canonicalize_filename(file, folder);
	declaration.external = die_integrate(function, AT_EXTERNAL, &(struct die){});
	declaration.in_header = strcmp(qualifier_path_end(file, 1),
				       qualifier_path_end(unit_string(unit, unit->name) ?: "", 1));
	/* Units can reach one header by different paths. */
	declaration.identity = g_strdup_printf(
		"%s:%u",
		declaration.in_header ? qualifier_path_end(declaration.path, 2) : declaration.path,
		(unsigned int)die_number(function, AT_DECL_LINE));
	index->declaration_bytes += 2 * (strlen(declaration.path) + HASH_ENTRY_BYTES);
	return g_memdup2(&declaration, sizeof(declaration));
}

static const struct declaration *declaration_of(struct dwarf_index *index,
						const struct die *function, const char *name)
{
	void *key = declaration_key(function);
	struct declaration *declaration = g_hash_table_lookup(index->declarations, key);

	if (!declaration && (declaration = declaration_new(index, function, name)))
		g_hash_table_insert(index->declarations, key, declaration);
	return declaration;
}

static struct function *function_new(struct dwarf_index *index, const struct die *die)
{
	struct function *function = g_new0(struct function, 1);
	const char *name = function->frame.name = raw_name(die);

	if (!name || (demangle_applies(name) && !demangle_is_internal(name)))
		return function;
	if (!demangle_applies(name) && scopes_is_cplusplus(die->unit)) {
		function->frame.name = scopes_name(index->scopes, die) ?: name;
		function->frame.bare_name = name;
	}
	function->declaration_key = declaration_key(die);
	function->frame.declaration = declaration_of(index, die, function->frame.name);
	return function;
}

/* Its name is NULL if DWARF has none. */
static const struct function *function_of(struct dwarf_index *index, struct dwarf_unit *unit,
					  struct inlined_call *call)
{
	struct die die = { .unit = unit, .offset = call->offset };
	struct dwarf_unit *home = NULL;
	uint64_t origin;
	void *key;

	if (call->memo)
		return call->memo;
	if (die_read(&die, unit, call->offset) && die.tag == DW_TAG_inlined_subroutine)
		home = die_origin(&die, &origin);
	key = home ? die_key(home, origin) : die_key(unit, call->offset);
	call->memo = g_hash_table_lookup(index->functions, key);
	if (!call->memo) {
		call->memo = function_new(index, &die);
		g_hash_table_insert(index->functions, key, (void *)call->memo);
	}
	return call->memo;
}

/* Adds the frames of the callers, and leaves the innermost in `frame`. */
static void add_inlined(struct dwarf_index *index, GArray *frames, struct source_frame *frame,
			struct dwarf_unit *unit, uint64_t outermost, uint64_t address)
{
	const struct inlined_calls *calls = unit_inlined_calls(index->tables, unit, outermost);
	struct inlined_call *call = inlined_calls_root(calls);
	const struct function *function = function_of(index, unit, call);

	frame->declaration = function->frame.declaration;
	while (frames->len < INLINE_DEPTH_MAX &&
	       (call = inlined_calls_find(calls, call, address)) &&
	       (function = function_of(index, unit, call))->frame.name) {
		if (call->has_site) {
			frame->file = unit_file_path(index->tables, unit, call->file);
			frame->line = call->line;
		}
		g_array_prepend_val(frames, *frame);
		*frame = function->frame;
		frame->copy = GPOINTER_TO_SIZE(
			g_hash_table_lookup(index->copies, function->declaration_key));
	}
}

static void add_frames(struct dwarf_index *index, GArray *frames, struct dwarf_unit *unit,
		       uint64_t address)
{
	struct dwarf_unit *full = split_dwarf_unit(index->split, unit);
	/* A skeleton can have the inlined calls too. */
	const struct die_span *function = function_at(index, full ?: unit, address);
	const struct line_range *range = ranges_find(unit_lines(index->tables, unit), address);
	struct source_frame frame = { .hides_inlined = !full && !function };

	if (frame.hides_inlined && split_dwarf_lacks_memory(index->split))
		frame.fault = LINE_NO_MEMORY;
	if (function)
		add_inlined(index, frames, &frame, full ?: unit, function->owner, address);
	if (range) {
		frame.file = unit_file_path(index->tables, unit, range->file);
		frame.line = range->line;
	}
	g_array_prepend_val(frames, frame);
}

GArray *dwarf_index_look_up(struct dwarf_index *index, uint64_t address)
{
	GArray *frames = g_array_new(false, false, sizeof(struct source_frame));
	struct dwarf_unit *unit = dwarf_file_unit_at(index->file, address);

	if (unit && !index->fault) {
		add_frames(index, frames, unit, address);
		settle(index);
	}
	if (unit && !index->fault)
		return frames;
	g_array_set_size(frames, 0);
	return g_array_append_vals(frames, &(struct source_frame){ .fault = index->fault }, 1);
}

const struct declaration *dwarf_index_declaration(struct dwarf_index *index, uint64_t address)
{
	struct dwarf_unit *unit = dwarf_file_unit_at(index->file, address);
	const struct die_span *function;
	const char *name;
	struct die die;

	if (!unit)
		return NULL;
	unit = split_dwarf_unit(index->split, unit) ?: unit;
	function = ranges_find(unit_functions(index->tables, unit), address);
	if (!function || !die_read(&die, unit, function->owner) || !(name = raw_name(&die)))
		return NULL;
	return declaration_of(index, &die, name);
}

static void visit_definitions(struct dwarf_unit *unit, definition_visitor *visit, void *context)
{
	DIE_WALK(walk, unit, unit->root);
	const struct die *die = &walk.die;

	for (die_walk_next(&walk); die_walk_next(&walk);) {
		uint64_t address = 0;
		const char *name;

		if (die->tag == DW_TAG_subprogram && !die_has(die, AT_DECLARATION) &&
		    (name = raw_name(die))) {
			die_address(die, AT_LOW_PC, &address);
			visit(context, name, address_is_dropped(address) ? 0 : address);
		}
		if (die->tag != DW_TAG_namespace)
			die_walk_skip_children(&walk);
	}
}

void dwarf_index_foreach_definition(struct dwarf_index *index, definition_visitor *visit,
				    void *context)
{
	dwarf_file_for_each_unit(unit, index->file)
		visit_definitions(unit, visit, context);
}

const char *dwarf_index_folder(const struct dwarf_index *index, uint64_t address)
{
	const struct dwarf_unit *unit = dwarf_file_unit_at(index->file, address);

	return unit ? unit_string(unit, unit->folder) : NULL;
}

void dwarf_index_hand_over(struct image *image, struct dwarf_index *index, enum line_status reason)
{
	struct srcline_reader reader = { .index = index,
					 .look_up = dwarf_index_look_up,
					 .free = dwarf_index_free };

	if (!index) {
		image->line_status = reason;
		return;
	}
	reader.detach = dwarf_index_holds_file(index) ? detach : NULL;
	reader.bytes = index->held + split_dwarf_bytes(index->split);
	image_publish_srclines(image, srcline_cache_new(&reader));
}

void dwarf_index_publish(struct image *image, const struct elf_file *file,
			 const struct elf_file *shared)
{
	enum line_status reason;
	struct dwarf_index *index = dwarf_index_new(file, shared, &reason);

	dwarf_index_hand_over(image, index, reason);
}
