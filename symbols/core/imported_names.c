#include "symbols/core/imported_names.h"

#include "config/base/hash_bytes.h"
#include "config/base/index_map.h"
#include "symbols/core/build_id.h"
#include "symbols/core/demangle.h"
#include "symbols/core/symbolize.h"

/* About what GLib spends on an array or a string, with its slot in a table. */
#define OVERHEAD_BYTES 80

/* A module's frames are in blocks that double in size, and so never move. */
#define BLOCKS_MAX 32

struct imported_names {
	GHashTable *modules; /* keyed by all fields of their imported_object */
	struct index_map by_hash;
	GArray *frames; /* struct known_frame, by the indexes in that map */
	uint64_t seeds[2];
	uint64_t bytes;
};

/*
 * Each file of a folder brings thousands of frames that the last one had too. Comparing their names
 * would cost three cache misses each, so a frame is found as a stack is in stack_interner.h: by 96
 * bits of hash, under a secret seed.
 */
struct known_frame {
	uint32_t more_hash;
	uint32_t offset;
};

struct names {
	const char *dso;
	enum name_status reason;
	enum line_status line_status;
	GHashTable *texts; /* only for finding and freeing */
	uint32_t frame_count;
	GArray **blocks[BLOCKS_MAX]; /* of arrays of struct source_frame, with those texts */
};

/* Offsets count from 1. */
static GArray **slot_of(const struct names *names, uint32_t offset)
{
	unsigned int block = g_bit_storage(offset) - 1;

	return &names->blocks[block][offset - (1U << block)];
}

static const GArray *lines_of(const struct module *module, uint64_t offset)
{
	return offset ? *slot_of(module->symbolizer_data, offset) : NULL;
}

static char *inlined(const struct source_frame *frame, bool demangled)
{
	g_autofree char *plain =
		demangled && demangle_applies(frame->name) ? demangle(frame->name, false) : NULL;

	return g_ref_string_new_intern(plain ?: frame->name);
}

static struct frame_name look_up(const struct module *module, uint64_t offset, bool demangled)
{
	const struct names *names = module->symbolizer_data;
	const GArray *lines = lines_of(module, offset);

	if (!lines)
		return frame_name_new(NAME_UNKNOWN, names->dso, names->reason ?: NAME_NOT_GIVEN);
	return (struct frame_name){
		.symbol = inlined(&g_array_index(lines, struct source_frame, lines->len - 1),
				  demangled),
		.dso = g_ref_string_new_intern(names->dso),
		.reason = names->reason,
	};
}

static const GArray *lines_at(const struct module *module, uint64_t offset)
{
	const GArray *lines = lines_of(module, offset);

	if (lines && (lines->len > 1 || g_array_index(lines, struct source_frame, 0).file))
		return lines;
	return NULL;
}

static enum line_status line_status(const struct module *module)
{
	return ((const struct names *)module->symbolizer_data)->line_status ?: LINE_NOT_GIVEN;
}

static void release(struct module *module)
{
	struct names *names = module->symbolizer_data;

	for (uint32_t offset = 1; offset <= names->frame_count; offset++)
		g_array_unref(*slot_of(names, offset));
	for (size_t i = 0; i < BLOCKS_MAX; i++)
		g_free(names->blocks[i]);
	g_hash_table_unref(names->texts);
	g_free(names);
}

static const struct symbolizer_ops symbolizer = {
	.look_up = look_up,
	.release = release,
	.lines = lines_at,
	.line_status = line_status,
	.inlined = inlined,
};

struct imported_names *imported_names_new(void)
{
	struct imported_names *imported = g_new0(struct imported_names, 1);

	imported->modules = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
						  (GDestroyNotify)module_unref);
	imported->frames = g_array_new(false, false, sizeof(struct known_frame));
	index_map_grow(&imported->by_hash);
	for (size_t i = 0; i < G_N_ELEMENTS(imported->seeds); i++)
		imported->seeds[i] = (uint64_t)g_random_int() << 32 | g_random_int();
	return imported;
}

void imported_names_free(struct imported_names *imported)
{
	index_map_clear(&imported->by_hash);
	g_array_unref(imported->frames);
	g_hash_table_unref(imported->modules);
	g_free(imported);
}

uint64_t imported_names_bytes(const struct imported_names *imported)
{
	return imported->bytes;
}

static const char *keep(struct imported_names *imported, struct names *names, const char *text)
{
	char *kept = text ? g_hash_table_lookup(names->texts, text) : NULL;

	if (text && !kept) {
		kept = g_strdup(text);
		g_hash_table_add(names->texts, kept);
		imported->bytes += strlen(text) + OVERHEAD_BYTES;
	}
	return kept;
}

struct module *imported_names_module(struct imported_names *imported,
				     const struct imported_object *object)
{
	const char *dso = object->dso ?: "", *build_id = object->build_id ?: "";
	g_autofree char *key = g_strdup_printf("%d %d %d %zu %zu %s%s%s", object->kind,
					       object->reason, object->line_status, strlen(dso),
					       strlen(build_id), dso, build_id, object->path);
	struct module *module = g_hash_table_lookup(imported->modules, key);
	struct names *names;

	if (module)
		return module;
	module = module_new(object->kind, object->path);
	module->state = MODULE_LOADED;
	module->symbolizer = &symbolizer;
	module->symbolizer_data = names = g_new(struct names, 1);
	*names = (struct names){
		.reason = object->reason,
		.line_status = object->line_status,
		.texts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
	};
	names->dso = keep(imported, names, object->dso ?: module->name);
	build_id_parse(&module->identity, build_id);
	imported->bytes += sizeof(*module) + sizeof(*names) + 2 * strlen(key);
	g_hash_table_insert(imported->modules, g_steal_pointer(&key), module);
	return module;
}

static inline void hash_text(uint64_t hashes[2], const char *text)
{
	size_t length = strlen(text);

	hashes[0] = hash_bytes(hashes[0], text, length);
	hashes[1] = hash_bytes(hashes[1], text, length);
}

static void hash_frame(uint64_t hashes[2], const struct module *module,
		       const struct source_frame *lines, size_t count)
{
	for (size_t i = 0; i < 2; i++)
		hashes[i] = hash_fold(hashes[i], (uintptr_t)module);
	for (size_t n = 0; n < count; n++) {
		const struct source_frame *line = &lines[n];

		for (size_t i = 0; i < 2; i++)
			hashes[i] =
				hash_fold(hashes[i], (uint64_t)line->first_line << 32 | line->line);
		hash_text(hashes, line->name);
		hash_text(hashes, line->file ?: "");
	}
}

/* Returns its offset. */
static uint32_t add_frame(struct imported_names *imported, struct module *module,
			  const struct source_frame *lines, size_t count)
{
	struct names *names = module->symbolizer_data;
	GArray *copy = g_array_sized_new(false, false, sizeof(*lines), count);
	const uint32_t offset = ++names->frame_count;

	for (size_t i = 0; i < count; i++) {
		struct source_frame line = { .name = keep(imported, names, lines[i].name),
					     .file = keep(imported, names, lines[i].file),
					     .line = lines[i].line,
					     .first_line = lines[i].first_line };

		g_array_append_val(copy, line);
	}
	if (!(offset & (offset - 1)))
		names->blocks[g_bit_storage(offset) - 1] = g_new(GArray *, offset);
	*slot_of(names, offset) = copy;
	imported->bytes += count * sizeof(*lines) + OVERHEAD_BYTES;
	return offset;
}

static uint32_t find_frame(struct imported_names *imported, const struct imported_frame *wanted,
			   const uint64_t hashes[2])
{
	for (uint64_t key = hashes[0];; key++) {
		uint32_t *index = index_map_at(&imported->by_hash, key);
		struct known_frame known;

		if (*index == INDEX_NONE) {
			known = (struct known_frame){ hashes[1], add_frame(imported, wanted->module,
									   wanted->lines,
									   wanted->line_count) };
			*index = g_array_append_val(imported->frames, known)->len - 1;
		}
		known = g_array_index(imported->frames, struct known_frame, *index);
		if (known.more_hash == (uint32_t)hashes[1])
			return known.offset;
	}
}

void imported_names_frames(struct imported_names *imported, const struct imported_frame *wanted,
			   size_t count, struct frame *frames)
{
	const struct index_map *map = &imported->by_hash;
	uint64_t hashes[IMPORTED_FRAMES_AT_ONCE][2];

	for (size_t i = 0; i < count; i++) {
		memcpy(hashes[i], imported->seeds, sizeof(hashes[i]));
		hash_frame(hashes[i], wanted[i].module, wanted[i].lines, wanted[i].line_count);
		__builtin_prefetch(&map->slots[hash_slot(hashes[i][0], map->mask)]);
	}
	for (size_t i = 0; i < count; i++) {
		const uint32_t index = index_map_find(map, hashes[i][0]);

		if (index != INDEX_NONE)
			__builtin_prefetch(
				&g_array_index(imported->frames, struct known_frame, index));
	}
	for (size_t i = 0; i < count; i++)
		frames[i] = (struct frame){ wanted[i].module,
					    wanted[i].line_count
						    ? find_frame(imported, &wanted[i], hashes[i])
						    : 0 };
}
