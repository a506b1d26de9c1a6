#include "live/store/legend.h"

#include "live/store/outside.h"
#include "symbols/image.h"
#include "symbols/names/naming.h"

struct legend *legend_new(const struct epoch *epoch, struct atlas *atlas)
{
	struct legend *legend = g_new0(struct legend, 1);

	legend->epoch = epoch;
	legend->atlas = atlas;
	legend->editions = g_array_new(false, true, sizeof(uint32_t));
	legend->frame_places = g_array_new(false, true, sizeof(uint32_t));
	legend->idle_from = g_array_new(false, true, sizeof(uint8_t));
	legend->comms = g_ptr_array_new_with_free_func((GDestroyNotify)g_ref_string_release);
	legend->process_comms =
		g_ptr_array_new_with_free_func((GDestroyNotify)g_ref_string_release);
	return legend;
}

void legend_free(struct legend *legend)
{
	g_free(legend->subtotal);
	g_ptr_array_unref(legend->process_comms);
	g_ptr_array_unref(legend->comms);
	g_array_unref(legend->frame_places);
	g_array_unref(legend->idle_from);
	g_array_unref(legend->editions);
	g_free(legend);
}

void legend_extend(struct legend *legend, const struct epoch_fill *fill)
{
	/* A slice that waited for a parked sample can have seen more than the one after it. */
	if (epoch_bytes(fill) <= epoch_bytes(&legend->fill))
		return;
	legend->fill = *fill;
	g_array_set_size(legend->frame_places, fill->frames);
	for (uint32_t i = legend->comms->len; i < fill->tasks; i++) {
		const struct task *task = &legend->epoch->tasks[i];

		g_ptr_array_add(legend->comms, g_ref_string_new_intern(task->comm));
		g_ptr_array_add(legend->process_comms,
				g_ref_string_new_intern(task_process_comm(task)));
	}
}

uint64_t legend_bytes(const struct legend *legend)
{
	return epoch_bytes(&legend->fill) + legend->fill.frames * sizeof(uint32_t);
}

uint64_t legend_count_images(const struct legend *legend, GHashTable *seen)
{
	uint64_t bytes = 0;

	for (uint32_t i = 0; i < legend->fill.modules; i++) {
		struct image *image = legend->epoch->modules[i]->image;

		if (image && g_hash_table_add(seen, image))
			bytes += image->bytes;
	}
	return bytes;
}

bool legend_is_pending(const struct legend *legend, const struct epoch_fill *fill)
{
	for (uint32_t i = 0; i < fill->modules; i++)
		if (naming_pending(legend->epoch->modules[i]))
			return true;
	return legend->atlas->settings->source && legend->frames_asked < fill->frames;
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
	bool outdated = false;

	g_array_set_size(legend->editions, legend->fill.modules);
	for (uint32_t i = 0; i < legend->fill.modules; i++) {
		uint32_t *known = &g_array_index(legend->editions, uint32_t, i);
		uint32_t edition = atlas_refresh(legend->atlas, legend->epoch->modules[i]);

		outdated |= *known && edition != *known;
		*known = edition;
	}
	if (outdated) {
		memset(legend->frame_places->data, 0, legend->fill.frames * sizeof(uint32_t));
		g_array_set_size(legend->idle_from, 0);
		g_clear_pointer(&legend->subtotal, g_free);
	}
}

void legend_mark_places(const struct legend *legend)
{
	for (uint32_t i = 0; i < legend->fill.frames; i++)
		atlas_mark(legend->atlas, g_array_index(legend->frame_places, uint32_t, i));
}

bool legend_is_idle_loop(struct legend *legend, uint32_t task, uint32_t stack)
{
	const struct place *innermost = legend_place(legend, stack);
	bool outside = !g_strcmp0(legend->epoch->tasks[task].comm, COMM_OUTSIDE);

	/* Without the kernel's names, the far likelier answer. */
	if (innermost->kind != CODE_KERNEL || innermost->gap != NAME_FOUND)
		return innermost->kind == CODE_KERNEL && !outside;
	for (struct place_walk walk = legend_walk(legend, stack); walk.place;
	     walk = legend_walk_on(legend, walk)) {
		struct place *place = walk.place;

		if (!place->role_known) {
			place->role = kernel_role_of(place->symbol);
			place->role_known = true;
		}
		if (place->role == KERNEL_IDLE_LIKE && outside)
			continue;
		if (place->role != KERNEL_ORDINARY)
			return place->role != KERNEL_INTERRUPT_ENTRY;
	}
	return false;
}
