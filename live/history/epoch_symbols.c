#include "live/history/epoch_symbols.h"

#include "symbols/core/image.h"
#include "symbols/core/symbolize.h"

/* A script's line takes about so many times its own size once it has a location and a qualifier. */
#define SCRIPT_NAMES_FACTOR 4

struct epoch_symbols *epoch_symbols_new(const struct epoch *epoch, struct symbol_cache *cache)
{
	struct epoch_symbols *symbols = g_new0(struct epoch_symbols, 1);

	symbols->epoch = epoch;
	symbols->cache = cache;
	symbols->generations = g_array_new(false, true, sizeof(uint32_t));
	symbols->frame_locations = g_array_new(false, true, sizeof(uint32_t));
	symbols->idle_from = g_array_new(false, true, sizeof(uint8_t));
	symbols->comms = g_ptr_array_new_with_free_func((GDestroyNotify)g_ref_string_release);
	symbols->process_comms =
		g_ptr_array_new_with_free_func((GDestroyNotify)g_ref_string_release);
	return symbols;
}

void epoch_symbols_free(struct epoch_symbols *symbols)
{
	g_free(symbols->subtotal);
	g_ptr_array_unref(symbols->process_comms);
	g_ptr_array_unref(symbols->comms);
	g_array_unref(symbols->frame_locations);
	g_array_unref(symbols->idle_from);
	g_array_unref(symbols->generations);
	g_free(symbols);
}

void epoch_symbols_extend(struct epoch_symbols *symbols, const struct epoch_fill *fill)
{
	/* A slice that was sealed late can have seen more of the epoch than the next one. */
	if (epoch_bytes(fill) <= epoch_bytes(&symbols->fill))
		return;
	symbols->fill = *fill;
	g_array_set_size(symbols->frame_locations, fill->frames);
	for (uint32_t i = symbols->comms->len; i < fill->tasks; i++) {
		const struct task *task = &symbols->epoch->tasks[i];

		g_ptr_array_add(symbols->comms, g_ref_string_new_intern(task->comm));
		g_ptr_array_add(symbols->process_comms,
				g_ref_string_new_intern(task_process_comm(task)));
	}
}

uint64_t epoch_symbols_bytes(const struct epoch_symbols *symbols)
{
	return epoch_bytes(&symbols->fill) + symbols->fill.frames * sizeof(uint32_t);
}

uint64_t epoch_symbols_count_images(const struct epoch_symbols *symbols, GHashTable *seen)
{
	uint64_t bytes = 0;

	for (uint32_t i = 0; i < symbols->fill.modules; i++) {
		struct module *module = symbols->epoch->modules[i];
		struct image *image = module->image;

		if (module->symbolizer_bytes && g_hash_table_add(seen, module))
			bytes += module->symbolizer_bytes *
				 (module->kind == MODULE_MANAGED ? SCRIPT_NAMES_FACTOR : 1);
		if (image && g_hash_table_add(seen, image))
			bytes += image->bytes;
	}
	return bytes;
}

bool epoch_symbols_is_pending(const struct epoch_symbols *symbols, const struct epoch_fill *fill)
{
	for (uint32_t i = 0; i < fill->modules; i++)
		if (symbolize_is_pending(symbols->epoch->modules[i]))
			return true;
	return symbols->cache->settings->source && symbols->frames_asked < fill->frames;
}

void epoch_symbols_ask_sources(struct epoch_symbols *symbols)
{
	bool all_asked = true;

	for (uint32_t i = symbols->frames_asked; i < symbols->fill.frames; i++) {
		const struct frame *frame = &symbols->epoch->frames[i];

		/* A module that is still loading may yet turn out to have DWARF. */
		all_asked &= !symbolize_is_loading(frame->module);
		symbolize_lines(frame->module, frame->offset);
		symbols->frames_asked += all_asked;
	}
}

void epoch_symbols_refresh(struct epoch_symbols *symbols)
{
	bool outdated = false;

	g_array_set_size(symbols->generations, symbols->fill.modules);
	for (uint32_t i = 0; i < symbols->fill.modules; i++) {
		uint32_t *known = &g_array_index(symbols->generations, uint32_t, i);
		uint32_t generation =
			symbol_cache_refresh(symbols->cache, symbols->epoch->modules[i]);

		outdated |= *known && generation != *known;
		*known = generation;
	}
	if (outdated) {
		memset(symbols->frame_locations->data, 0, symbols->fill.frames * sizeof(uint32_t));
		g_array_set_size(symbols->idle_from, 0);
		g_clear_pointer(&symbols->subtotal, g_free);
	}
}

void epoch_symbols_name_ahead(struct epoch_symbols *symbols)
{
	/*
	 * Source lines are still to come, and the names of inlined functions depend on their order.
	 */
	if (symbols->frames_named == symbols->fill.frames || symbols->cache->settings->source)
		return;
	epoch_symbols_refresh(symbols);
	for (; symbols->frames_named < symbols->fill.frames; symbols->frames_named++) {
		const struct frame *frame = &symbols->epoch->frames[symbols->frames_named];

		if (!frame->module->symbolizer)
			g_array_index(symbols->frame_locations, uint32_t, symbols->frames_named) =
				symbol_cache_lookup(symbols->cache, frame);
	}
}

void epoch_symbols_mark_locations(const struct epoch_symbols *symbols)
{
	for (uint32_t i = 0; i < symbols->fill.frames; i++)
		symbol_cache_mark(symbols->cache,
				  g_array_index(symbols->frame_locations, uint32_t, i));
}

bool epoch_symbols_is_idle_loop(struct epoch_symbols *symbols, uint32_t task, uint32_t stack)
{
	const struct location *innermost = node_location(symbols, stack);
	bool outside = !g_strcmp0(symbols->epoch->tasks[task].comm, COMM_OUTSIDE);

	/* Without the kernel's symbols, the idle loop is by far the likelier answer. */
	if (innermost->kind != FRAME_KERNEL || innermost->name_status != NAME_FOUND)
		return innermost->kind == FRAME_KERNEL && !outside;
	for (struct stack_walk walk = stack_walk_begin(symbols, stack); walk.location;
	     walk = stack_walk_next(symbols, walk)) {
		struct location *location = walk.location;

		if (!location->role_known) {
			location->role = kernel_role_of(location->symbol);
			location->role_known = true;
		}
		if (location->role == KERNEL_IDLE_LIKE && outside)
			continue;
		if (location->role != KERNEL_ORDINARY)
			return location->role != KERNEL_INTERRUPT_ENTRY;
	}
	return false;
}
