#include "live/store/symbol_cache.h"

#include <limits.h>

#include "symbols/core/image.h"
#include "symbols/core/name_qualifier.h"
#include "symbols/core/srcline_cache.h"
#include "symbols/core/symbolize.h"

#define SWEEP_MIN 16384
#define FRAMES_KNOWN_MAX (1 << 17)

void symbol_cache_init(struct symbol_cache *cache, const struct symbol_settings *settings)
{
	*cache = (struct symbol_cache){
		.settings = settings,
		.locations = g_ptr_array_new_with_free_func(location_free),
		.holes = g_array_new(false, false, sizeof(uint32_t)),
		.set = g_hash_table_new(location_hash, location_equal),
		.sweep_at = SWEEP_MIN,
	};
	g_ptr_array_set_size(cache->locations, LOCATION_NONE + 1);
	qualifiers_init(&cache->qualifiers);
}

void symbol_cache_clear(struct symbol_cache *cache)
{
	qualifiers_clear(&cache->qualifiers);
	index_map_clear(&cache->by_symbol);
	index_map_clear(&cache->by_frame);
	g_hash_table_unref(cache->set);
	g_array_unref(cache->holes);
	g_ptr_array_unref(cache->locations);
}

uint32_t symbol_cache_refresh(struct symbol_cache *cache, struct module *module)
{
	unsigned int version = symbolize_refresh(module);

	if (module->kind == MODULE_MANAGED)
		version += cache->qualifiers.version;
	if (!module->generation || module->generation_version != version) {
		module->generation = ++cache->last_generation;
		module->generation_version = version;
	}
	return module->generation;
}

static bool matches(const GRegex *regex, const char *symbol)
{
	g_autofree char *bare = qualifier_strip(symbol);

	return g_regex_match(regex, symbol, 0, NULL) || g_regex_match(regex, bare, 0, NULL);
}

/* Takes over the key's names. */
static struct location *intern_location(struct symbol_cache *cache, struct location key)
{
	struct location *location = g_hash_table_lookup(cache->set, &key);
	GArray *holes = cache->holes;

	if (location) {
		location_clear(&key);
		return location;
	}
	key.hides_callees = cache->ignore_callees && matches(cache->ignore_callees, key.symbol);
	if (key.outer)
		key.hidden_by = key.outer->hidden_by ?: key.outer->hides_callees ? key.outer : NULL;
	if (holes->len) {
		key.index = g_array_index(holes, uint32_t, holes->len - 1);
		g_array_set_size(holes, holes->len - 1);
	} else {
		key.index = cache->locations->len;
		g_ptr_array_add(cache->locations, NULL);
	}
	location = cache->locations->pdata[key.index] = g_memdup2(&key, sizeof(key));
	g_hash_table_add(cache->set, location);
	return location;
}

static struct location with_line(struct location location, const struct source_frame *frame)
{
	g_autofree char *file = g_path_get_basename(frame->file ?: NAME_UNKNOWN);
	/* No real file has a longer name, and each line would hold a copy. */
	g_autofree char *line =
		frame->file ? g_strdup_printf("%.*s:%u", NAME_MAX, file, frame->line) : NULL;

	if (!frame->file && location.line_status == LINE_FOUND)
		location.line_status = LINE_NOT_IN_DWARF;
	location.srcfile = g_ref_string_new_intern(file);
	location.srcline = g_ref_string_new_intern(line ?: NAME_UNKNOWN);
	return location;
}

static struct location *intern_with_source(struct symbol_cache *cache, struct location function,
					   const struct frame *code)
{
	static const struct source_frame unknown = {};
	const GArray *source = symbolize_lines(code->module, code->offset);
	const struct source_frame *frames = source ? (const void *)source->data : &unknown;
	/*
	 * Of functions that the linker folded, DWARF describes one, whose inlined callees may never
	 * have run.
	 */
	bool shows_inlined =
		symbolize_is_imported(code->module) ||
		(cache->settings->inline_frames && !folded_name_first_end(function.symbol));
	size_t inlined = source && shows_inlined ? source->len - 1 : 0;
	struct location *location;

	if (!source)
		function.line_status = symbolize_line_status(code->module);
	else if (frames->fault && (shows_inlined || !frames->file))
		function.line_status = frames->fault;
	else if (!frames[inlined].file && image_interpreter(code->module->image))
		function.line_status = LINE_INTERPRETER;
	else if (shows_inlined && frames->file && frames->hides_inlined &&
		 code->module->kind != MODULE_MANAGED)
		function.line_status = LINE_NO_SPLIT_FILE;
	location = intern_location(cache, with_line(function, &frames[inlined]));
	while (inlined--) {
		const struct source_frame *frame = &frames[inlined];
		struct location key = {
			.symbol = symbolize_inlined(code->module, frame, cache->settings->demangle),
			.dso = g_ref_string_acquire(location->dso),
			.outer = location,
			.kind = location->kind,
			.path_listed = location->path_listed,
		};

		location = intern_location(cache, with_line(key, frame));
	}
	return location;
}

static bool is_path_listed(const struct symbol_cache *cache, const struct module *module)
{
	return cache->dsos && *module->path == '/' &&
	       g_strv_contains((const char *const *)cache->dsos, module->path);
}

/* File offsets do, and so do the kernel's addresses, from the top down. */
static bool fits_half_a_key(uint64_t place)
{
	return place == (uint64_t)(int32_t)place;
}

static uint64_t key_of(uint32_t generation, uint32_t place)
{
	return (uint64_t)generation << 32 | place;
}

/* Epochs have much the same frames. Any change of qualifiers ends a generation. */
static bool was_looked_up(struct symbol_cache *cache, const struct frame *frame)
{
	return frame->module->kind == MODULE_MANAGED && fits_half_a_key(frame->offset) &&
	       index_map_find(&cache->by_frame, key_of(symbol_cache_refresh(cache, frame->module),
						       frame->offset)) != INDEX_NONE;
}

void symbol_cache_declare(struct symbol_cache *cache, const struct frame *frame)
{
	const struct source_frame *managed =
		was_looked_up(cache, frame) ? NULL : symbolize_managed(frame);

	if (managed)
		g_ref_string_release(qualifiers_add(&cache->qualifiers, managed));
}

/* A recording keeps such frames in a module of their own. */
static bool hides_inlined(const struct frame *frame)
{
	const GArray *lines;

	if (frame->module->kind != MODULE_MANAGED)
		return false;
	lines = symbolize_lines(frame->module, frame->offset);
	return symbolize_line_status(frame->module) == LINE_INLINING_HIDDEN ||
	       (lines && g_array_index(lines, struct source_frame, 0).hides_inlined);
}

static uint32_t look_up(struct symbol_cache *cache, const struct frame *frame)
{
	const struct source_frame *managed = symbolize_managed(frame);
	struct frame_name name = symbolize(frame->module, frame->offset, cache->settings->demangle);
	struct location function = {
		.symbol = name.symbol,
		.dso = name.dso,
		.kind = module_frame_kind(frame->module),
		.name_status = name.reason,
		.line_status = hides_inlined(frame) ? LINE_INLINING_HIDDEN : LINE_FOUND,
		.path_listed = is_path_listed(cache, frame->module),
	};

	if (managed) {
		g_ref_string_release(function.symbol);
		function.symbol = qualifiers_add(&cache->qualifiers, managed);
	}
	if (!cache->settings->source && !(symbolize_is_imported(frame->module) &&
					  symbolize_lines(frame->module, frame->offset)))
		return intern_location(cache, function)->index;
	return intern_with_source(cache, function, frame)->index;
}

void symbol_cache_forget_frames(struct symbol_cache *cache)
{
	index_map_reset(&cache->by_symbol);
	index_map_reset(&cache->by_frame);
	cache->frames_known = 0;
}

uint32_t symbol_cache_lookup(struct symbol_cache *cache, const struct frame *frame)
{
	const struct module *module = frame->module;
	/* Without source lines, the frames of one function are one location. */
	const struct symbol *symbol =
		cache->settings->source ? NULL : symbolize_symbol(module, frame->offset);
	uint32_t *known;

	if (symbol && !fits_half_a_key(symbol->start))
		symbol = NULL;
	if (!symbol && !fits_half_a_key(frame->offset))
		return look_up(cache, frame);
	if (cache->frames_known == FRAMES_KNOWN_MAX)
		symbol_cache_forget_frames(cache);
	known = index_map_at(symbol ? &cache->by_symbol : &cache->by_frame,
			     key_of(module->generation, symbol ? symbol->start : frame->offset));
	if (*known == INDEX_NONE) {
		*known = look_up(cache, frame);
		cache->frames_known++;
	}
	return *known;
}

bool symbol_cache_sweep_is_due(const struct symbol_cache *cache)
{
	return g_hash_table_size(cache->set) >= cache->sweep_at;
}

void symbol_cache_mark(struct symbol_cache *cache, uint32_t index)
{
	for (struct location *location = symbol_cache_location(cache, index); location;
	     location = location->outer)
		location->marked = true;
}

void symbol_cache_sweep(struct symbol_cache *cache)
{
	for (uint32_t index = 0; index < cache->locations->len; index++) {
		struct location *location = symbol_cache_location(cache, index);

		if (location && location->marked) {
			location->marked = false;
		} else if (location) {
			g_hash_table_remove(cache->set, location);
			g_clear_pointer(&cache->locations->pdata[index], location_free);
			g_array_append_val(cache->holes, index);
		}
	}
	symbol_cache_forget_frames(cache);
	cache->sweep_at = 2 * g_hash_table_size(cache->set) + SWEEP_MIN;
}
