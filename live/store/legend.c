#include "live/store/legend.h"

#include "symbols/naming.h"

static guint place_hash(const void *key)
{
	const struct place *place = key;

	return ((uintptr_t)place->symbol + 31 * (uintptr_t)place->dso) >> 4;
}

static gboolean place_equal(const void *left, const void *right)
{
	const struct place *a = left, *b = right;

	return a->symbol == b->symbol && a->dso == b->dso && a->kind == b->kind && a->gap == b->gap;
}

static void place_clear(struct place *place)
{
	g_ref_string_release(place->symbol);
	g_ref_string_release(place->dso);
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
	return false;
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

struct place *legend_name_frame(struct legend *legend, uint32_t frame)
{
	const struct frame *code = &legend->epoch->frames[frame];
	struct code_name name =
		naming_look_up(code->module, code->offset, legend->settings->demangle);
	struct place key = {
		.symbol = name.symbol,
		.dso = name.dso,
		.kind = code->module->kind == MODULE_KERNEL ? CODE_KERNEL : CODE_USER,
		.gap = name.gap,
		.index = g_hash_table_size(legend->places),
	};
	struct place *place = g_hash_table_lookup(legend->places, &key);

	if (place) {
		place_clear(&key);
	} else {
		place = g_memdup2(&key, sizeof(key));
		g_hash_table_add(legend->places, place);
	}
	legend->frame_places->pdata[frame] = place;
	return place;
}

bool legend_is_idle_loop(struct legend *legend, uint32_t stack)
{
	const struct place *innermost = legend_place(legend, stack);

	/* Without the kernel's names, the far likelier answer. */
	if (innermost->kind != CODE_KERNEL || innermost->gap != NAME_FOUND)
		return innermost->kind == CODE_KERNEL;
	for (uint32_t node = stack; node != NODE_ROOT; node = legend_caller(legend, node)) {
		struct place *place = legend_place(legend, node);

		if (!place->role_known) {
			place->role = kernel_role_of(place->symbol);
			place->role_known = true;
		}
		if (place->role != KERNEL_ORDINARY)
			return place->role == KERNEL_IDLE_LOOP;
	}
	return false;
}
