#include "live/store/legend.h"

#include "symbols/naming.h"
#include "symbols/source/source.h"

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
	       a->gap == b->gap && a->srcline == b->srcline && a->outer == b->outer;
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
	place_clear(place);
	g_free(place);
}

struct legend *legend_new(const struct epoch *epoch, const struct symbol_settings *settings)
{
	struct legend *legend = g_new0(struct legend, 1);

	legend->epoch = epoch;
	legend->settings = settings;
	legend->module_versions = g_array_new(false, true, sizeof(unsigned int));
	legend->frame_places = g_ptr_array_new();
	legend->places = g_hash_table_new_full(place_hash, place_equal, place_free, NULL);
	legend->comms = g_ptr_array_new_with_free_func((GDestroyNotify)g_ref_string_release);
	return legend;
}

void legend_free(struct legend *legend)
{
	g_ptr_array_unref(legend->comms);
	g_hash_table_unref(legend->places);
	g_ptr_array_unref(legend->frame_places);
	g_array_unref(legend->module_versions);
	g_free(legend);
}

void legend_extend(struct legend *legend, const struct epoch_fill *fill)
{
	/* A slice that waited for a parked sample can have seen more than the one after it. */
	if (epoch_bytes(fill) <= epoch_bytes(&legend->fill))
		return;
	legend->fill = *fill;
	g_ptr_array_set_size(legend->frame_places, fill->frames);
	for (uint32_t i = legend->comms->len; i < fill->tasks; i++)
		g_ptr_array_add(legend->comms,
				g_ref_string_new_intern(legend->epoch->tasks[i].comm));
}

uint64_t legend_bytes(const struct legend *legend)
{
	/* A pointer, and a place for every few frames. */
	const size_t frame_bytes = 24;

	return epoch_bytes(&legend->fill) + legend->fill.frames * frame_bytes;
}

bool legend_is_pending(const struct legend *legend, const struct epoch_fill *fill)
{
	for (uint32_t i = 0; i < fill->modules; i++)
		if (naming_pending(legend->epoch->modules[i]))
			return true;
	return legend->settings->source && legend->frames_asked < fill->frames;
}

void legend_ask_sources(struct legend *legend)
{
	bool all_asked = true;

	for (uint32_t i = legend->frames_asked; i < legend->fill.frames; i++) {
		const struct frame *frame = &legend->epoch->frames[i];

		/* A module that is still loading may yet turn out to have DWARF. */
		all_asked &= !naming_is_loading(frame->module);
		naming_source(frame->module, frame->offset);
		legend->frames_asked += all_asked;
	}
}

void legend_refresh(struct legend *legend)
{
	uint32_t seen = legend->module_versions->len;
	bool outdated = false;

	g_array_set_size(legend->module_versions, legend->fill.modules);
	for (uint32_t i = 0; i < legend->fill.modules; i++) {
		unsigned int *known = &g_array_index(legend->module_versions, unsigned int, i);
		unsigned int version = naming_refresh(legend->epoch->modules[i]);

		outdated |= i < seen && version != *known;
		*known = version;
	}
	if (outdated) {
		g_ptr_array_set_size(legend->frame_places, 0);
		g_ptr_array_set_size(legend->frame_places, legend->fill.frames);
		g_hash_table_remove_all(legend->places);
	}
}

/* Takes over the key's names. */
static struct place *intern_place(struct legend *legend, struct place key)
{
	struct place *place = g_hash_table_lookup(legend->places, &key);

	if (place) {
		place_clear(&key);
		return place;
	}
	key.index = g_hash_table_size(legend->places);
	place = g_memdup2(&key, sizeof(key));
	g_hash_table_add(legend->places, place);
	return place;
}

static struct place with_line(struct place place, const struct source_frame *frame)
{
	g_autofree char *file = g_path_get_basename(frame->file ?: NAME_UNKNOWN);
	g_autofree char *line = frame->file ? g_strdup_printf("%s:%u", file, frame->line) : NULL;

	place.srcfile = g_ref_string_new_intern(file);
	place.srcline = g_ref_string_new_intern(line ?: NAME_UNKNOWN);
	return place;
}

static struct place *intern_with_source(struct legend *legend, struct place function,
					const GArray *source)
{
	static const struct source_frame unknown = {};
	const struct source_frame *frames = source ? (const void *)source->data : &unknown;
	size_t inlined = source && legend->settings->inline_frames ? source->len - 1 : 0;
	struct place *place = intern_place(legend, with_line(function, &frames[inlined]));

	while (inlined--) {
		const struct source_frame *frame = &frames[inlined];
		struct place key = {
			.symbol = g_ref_string_new_intern(
				legend->settings->demangle ? frame->plain_name : frame->raw_name),
			.dso = g_ref_string_acquire(place->dso),
			.outer = place,
			.kind = place->kind,
		};

		place = intern_place(legend, with_line(key, frame));
	}
	return place;
}

struct place *legend_name_frame(struct legend *legend, uint32_t frame)
{
	const struct frame *code = &legend->epoch->frames[frame];
	struct code_name name =
		naming_look_up(code->module, code->offset, legend->settings->demangle);
	struct place function = {
		.symbol = name.symbol,
		.dso = name.dso,
		.kind = code->module->kind == MODULE_KERNEL ? CODE_KERNEL : CODE_USER,
		.gap = name.gap,
	};
	struct place *place;

	if (legend->settings->source)
		place = intern_with_source(legend, function,
					   naming_source(code->module, code->offset));
	else
		place = intern_place(legend, function);
	legend->frame_places->pdata[frame] = place;
	return place;
}

bool legend_is_idle_loop(struct legend *legend, uint32_t stack)
{
	const struct place *innermost = legend_place(legend, stack);

	/* Without the kernel's names, the far likelier answer. */
	if (innermost->kind != CODE_KERNEL || innermost->gap != NAME_FOUND)
		return innermost->kind == CODE_KERNEL;
	for (struct place_walk walk = legend_walk(legend, stack); walk.place;
	     walk = legend_walk_on(legend, walk)) {
		struct place *place = walk.place;

		if (!place->role_known) {
			place->role = kernel_role_of(place->symbol);
			place->role_known = true;
		}
		if (place->role != KERNEL_ORDINARY)
			return place->role == KERNEL_IDLE_LOOP;
	}
	return false;
}
