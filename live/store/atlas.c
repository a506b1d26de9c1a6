#include "live/store/atlas.h"

#include "live/store/folded_name.h"
#include "symbols/names/naming.h"
#include "symbols/names/qualifier.h"
#include "symbols/source/source.h"

#define SWEEP_MIN 16384
#define FRAMES_KNOWN_MAX (1 << 17)

static guint place_hash(const void *key)
{
	const struct place *place = key;

	return ((uintptr_t)place->symbol + 31 * (uintptr_t)place->dso +
		127 * (uintptr_t)place->srcline + 8191 * (uintptr_t)place->outer) >>
	       4;
}

static gboolean place_equal(const void *left, const void *right)
{
	const struct place *a = left, *b = right;

	return a->symbol == b->symbol && a->dso == b->dso && a->kind == b->kind &&
	       a->gap == b->gap && a->line_gap == b->line_gap && a->srcline == b->srcline &&
	       a->outer == b->outer && a->jit == b->jit && a->path_listed == b->path_listed;
}

static void place_clear(struct place *place)
{
	g_ref_string_release(place->symbol);
	g_ref_string_release(place->dso);
	g_clear_pointer(&place->srcline, g_ref_string_release);
	g_clear_pointer(&place->srcfile, g_ref_string_release);
}

static void place_free(void *place)
{
	if (place)
		place_clear(place);
	g_free(place);
}

void atlas_init(struct atlas *atlas, const struct symbol_settings *settings)
{
	*atlas = (struct atlas){
		.settings = settings,
		.places = g_ptr_array_new_with_free_func(place_free),
		.holes = g_array_new(false, false, sizeof(uint32_t)),
		.set = g_hash_table_new(place_hash, place_equal),
		.sweep_at = SWEEP_MIN,
	};
	g_ptr_array_set_size(atlas->places, PLACE_NONE + 1);
}

void atlas_clear(struct atlas *atlas)
{
	index_map_clear(&atlas->by_frame);
	g_hash_table_unref(atlas->set);
	g_array_unref(atlas->holes);
	g_ptr_array_unref(atlas->places);
}

uint32_t atlas_refresh(struct atlas *atlas, struct module *module)
{
	unsigned int version = naming_refresh(module);

	if (!module->edition || module->edition_version != version) {
		module->edition = ++atlas->last_edition;
		module->edition_version = version;
	}
	return module->edition;
}

static bool matches(const GRegex *regex, const char *symbol)
{
	g_autofree char *bare = qualifier_strip(symbol);

	return g_regex_match(regex, symbol, 0, NULL) || g_regex_match(regex, bare, 0, NULL);
}

/* Takes over the key's names. */
static struct place *intern_place(struct atlas *atlas, struct place key)
{
	struct place *place = g_hash_table_lookup(atlas->set, &key);
	GArray *holes = atlas->holes;

	if (place) {
		place_clear(&key);
		return place;
	}
	key.hides_callees = atlas->ignore_callees && matches(atlas->ignore_callees, key.symbol);
	if (key.outer)
		key.hidden_by = key.outer->hidden_by ?: key.outer->hides_callees ? key.outer : NULL;
	if (holes->len) {
		key.index = g_array_index(holes, uint32_t, holes->len - 1);
		g_array_set_size(holes, holes->len - 1);
	} else {
		key.index = atlas->places->len;
		g_ptr_array_add(atlas->places, NULL);
	}
	place = atlas->places->pdata[key.index] = g_memdup2(&key, sizeof(key));
	g_hash_table_add(atlas->set, place);
	return place;
}

static struct place with_line(struct place place, const struct source_frame *frame)
{
	g_autofree char *file = g_path_get_basename(frame->file ?: NAME_UNKNOWN);
	g_autofree char *line = frame->file ? g_strdup_printf("%s:%u", file, frame->line) : NULL;

	if (!frame->file && place.line_gap == LINE_FOUND)
		place.line_gap = LINE_NOT_IN_DWARF;
	place.srcfile = g_ref_string_new_intern(file);
	place.srcline = g_ref_string_new_intern(line ?: NAME_UNKNOWN);
	return place;
}

static struct place *intern_with_source(struct atlas *atlas, struct place function,
					const struct frame *code)
{
	static const struct source_frame unknown = {};
	const GArray *source = naming_source(code->module, code->offset);
	const struct source_frame *frames = source ? (const void *)source->data : &unknown;
	/* Of folded functions, DWARF describes one, and its callees may never have run. */
	bool shows_inlined =
		naming_is_resolved(code->module) ||
		(atlas->settings->inline_frames && !folded_name_first_end(function.symbol));
	size_t inlined = source && shows_inlined ? source->len - 1 : 0;
	struct place *place;

	if (!source)
		function.line_gap = naming_source_gap(code->module);
	place = intern_place(atlas, with_line(function, &frames[inlined]));
	while (inlined--) {
		const struct source_frame *frame = &frames[inlined];
		struct place key = {
			.symbol = naming_inlined(code->module, frame, atlas->settings->demangle),
			.dso = g_ref_string_acquire(place->dso),
			.outer = place,
			.kind = place->kind,
			.path_listed = place->path_listed,
		};

		place = intern_place(atlas, with_line(key, frame));
	}
	return place;
}

static bool is_path_listed(const struct atlas *atlas, const struct module *module)
{
	return atlas->dsos && *module->path == '/' &&
	       g_strv_contains((const char *const *)atlas->dsos, module->path);
}

static uint32_t look_up(struct atlas *atlas, const struct frame *frame)
{
	struct code_name name =
		naming_look_up(frame->module, frame->offset, atlas->settings->demangle);
	struct place function = {
		.symbol = name.symbol,
		.dso = name.dso,
		.kind = frame->module->kind == MODULE_KERNEL ? CODE_KERNEL : CODE_USER,
		.gap = name.gap,
		.jit = frame->module->kind == MODULE_JIT || frame->module->kind == MODULE_ANONYMOUS,
		.path_listed = is_path_listed(atlas, frame->module),
	};

	if (!atlas->settings->source &&
	    !(naming_is_resolved(frame->module) && naming_source(frame->module, frame->offset)))
		return intern_place(atlas, function)->index;
	return intern_with_source(atlas, function, frame)->index;
}

static void forget_frames(struct atlas *atlas)
{
	index_map_reset(&atlas->by_frame);
	atlas->frames_known = 0;
}

uint32_t atlas_name(struct atlas *atlas, const struct frame *frame)
{
	uint32_t *known;

	/* File offsets fit in half a key, and so do the kernel's addresses, from the top down. */
	if (frame->offset != (uint64_t)(int32_t)frame->offset)
		return look_up(atlas, frame);
	if (atlas->frames_known == FRAMES_KNOWN_MAX)
		forget_frames(atlas);
	known = index_map_at(&atlas->by_frame,
			     (uint64_t)frame->module->edition << 32 | (uint32_t)frame->offset);
	if (*known == INDEX_NONE) {
		*known = look_up(atlas, frame);
		atlas->frames_known++;
	}
	return *known;
}

bool atlas_sweep_is_due(const struct atlas *atlas)
{
	return g_hash_table_size(atlas->set) >= atlas->sweep_at;
}

void atlas_mark(struct atlas *atlas, uint32_t index)
{
	for (struct place *place = atlas_place(atlas, index); place; place = place->outer)
		place->marked = true;
}

void atlas_sweep(struct atlas *atlas)
{
	for (uint32_t index = 0; index < atlas->places->len; index++) {
		struct place *place = atlas_place(atlas, index);

		if (place && place->marked) {
			place->marked = false;
		} else if (place) {
			g_hash_table_remove(atlas->set, place);
			g_clear_pointer(&atlas->places->pdata[index], place_free);
			g_array_append_val(atlas->holes, index);
		}
	}
	forget_frames(atlas);
	atlas->sweep_at = 2 * g_hash_table_size(atlas->set) + SWEEP_MIN;
}
