#include "live/codec/pprof_frame.h"

#include <stdlib.h>
#include <string.h>

#include "symbols/core/build_id.h"
#include "symbols/core/srcline_cache.h"
#include "symbols/core/symbolize.h"

static size_t size_for(size_t line_count)
{
	return sizeof(struct spot) + line_count * sizeof(struct spot_line);
}

static void for_each_name(struct spot *spot, void (*visit)(char *name))
{
	char *const names[] = { spot->object.dso, spot->object.path, spot->object.build_id };

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		if (names[i])
			visit(names[i]);
	for (struct spot_line *line = spot->lines; line < spot->lines + spot->line_count; line++) {
		visit(line->symbol);
		if (line->file)
			visit(line->file);
	}
}

static void acquire(char *name)
{
	g_ref_string_acquire(name);
}

static void spot_free(void *data)
{
	struct spot *spot = data;

	for_each_name(spot, g_ref_string_release);
	module_unref(spot->late.module);
	g_free(spot);
}

static GBytes *seal(struct spot *spot)
{
	return g_bytes_new_with_free_func(spot, size_for(spot->line_count), spot_free, spot);
}

static char *intern_build_id(const struct module *module)
{
	const struct file_identity *identity = &module->identity;
	g_autofree char *digits = NULL;

	if (!identity->build_id_size && module->image)
		identity = &module->loaded_file.identity;
	if (!identity->build_id_size)
		return NULL;
	digits = build_id_text(identity->build_id, identity->build_id_size);
	return g_ref_string_new_intern(digits);
}

/* Of a file that could not be read, offsets must do as addresses. */
static struct segment segment_of(const struct frame *frame)
{
	const struct image *image = frame->module->image;

	for (size_t i = 0; image && image->segments && i < image->segments->len; i++) {
		struct segment segment = g_array_index(image->segments, struct segment, i);

		if (frame->offset - segment.offset < segment.size &&
		    (segment.address | segment.size) < SPOT_ADDRESS_LIMIT / 2)
			return segment;
	}
	return (struct segment){ .size = SPOT_ADDRESS_LIMIT / 2 };
}

static void locate(struct spot *spot, const struct frame *frame, bool with_address)
{
	struct spot_object *object = &spot->object;
	uint64_t within;

	object->path = g_ref_string_new_intern(frame->module->path);
	object->segment = segment_of(frame);
	within = frame->offset - object->segment.offset;
	/* A namer's offsets are its own affair. */
	if (with_address && !frame->module->symbolizer && within < object->segment.size)
		spot->address = object->segment.address + within;
}

/* A place has only the end of the path. `outward` counts the places that it is inlined into. */
static char *file_of(const struct location *location, const GArray *source, size_t outward)
{
	size_t count = source ? source->len : 0;
	const size_t candidates[] = { count - 1 - outward, 0 };

	for (size_t i = 0; i < G_N_ELEMENTS(candidates) && outward < count; i++) {
		const struct source_frame *frame =
			&g_array_index(source, struct source_frame, candidates[i]);
		g_autofree char *name = g_path_get_basename(frame->file ?: "");
		g_autofree char *line = g_strdup_printf("%s:%u", name, frame->line);

		if (frame->file && !strcmp(line, location->srcline))
			return g_ref_string_new_intern(frame->file);
	}
	return g_ref_string_acquire(location->srcfile);
}

static struct spot_line line_of(const struct location *location, const GArray *source,
				size_t outward)
{
	const char *colon = location->srcline ? strrchr(location->srcline, ':') : NULL;

	return (struct spot_line){
		.symbol = g_ref_string_acquire(location->symbol),
		.file = colon ? file_of(location, source, outward) : NULL,
		.number = colon ? strtoul(colon + 1, NULL, 10) : 0,
	};
}

static struct spot *spot_alone(const char *symbol, const char *dso)
{
	struct spot *spot = g_malloc0(size_for(1));

	spot->object.dso = g_ref_string_new_intern(dso);
	spot->line_count = 1;
	spot->lines[0].symbol = g_ref_string_new_intern(symbol);
	return spot;
}

static GBytes *spot_new_late(const struct frame *frame, const struct location *location)
{
	struct spot *spot = spot_alone(NAME_UNKNOWN, NAME_UNKNOWN);

	spot->object.line_status = location->line_status;
	spot->late = (struct frame){ module_ref(frame->module), frame->offset };
	return seal(spot);
}

GBytes *spot_new(const struct frame *frame, const struct location *location, bool exact)
{
	const GArray *source =
		location->srcline ? symbolize_lines(frame->module, frame->offset) : NULL;
	const struct location *function = location;
	size_t count = 1;
	struct spot *spot;

	for (; function->outer; function = function->outer)
		count++;
	if (exact && frame->module->kind == MODULE_JIT && count == 1 &&
	    (!location->srcline || location->line_status != LINE_FOUND))
		return spot_new_late(frame, location);
	spot = g_malloc0(size_for(count));
	spot->object = (struct spot_object){
		.dso = g_ref_string_acquire(function->dso),
		.build_id = intern_build_id(frame->module),
		.kernel = function->kind == FRAME_KERNEL,
		.jit = function->kind == FRAME_JIT,
		.gap = function->gap,
		.line_status = function->line_status,
	};
	if (frame->module->kind == MODULE_FILE)
		locate(spot, frame, exact || !strcmp(function->symbol, NAME_UNKNOWN));
	for (; location; location = location->outer)
		spot->lines[spot->line_count++] = line_of(location, source, --count);
	return seal(spot);
}

GBytes *spot_new_rare(void)
{
	return seal(spot_alone(NAME_RARE, NAME_RARE));
}

GBytes *spot_without_address(GBytes *bytes)
{
	struct spot *spot;

	if (!spot_of(bytes)->address)
		return g_bytes_ref(bytes);
	spot = g_memdup2(spot_of(bytes), g_bytes_get_size(bytes));
	for_each_name(spot, acquire);
	spot->address = 0;
	return seal(spot);
}

GBytes *spot_name_late(GBytes *bytes, bool demangle)
{
	const struct frame *frame = &spot_of(bytes)->late;
	struct frame_name name;
	struct spot *spot;

	if (!frame->module)
		return g_bytes_ref(bytes);
	symbolize_refresh(frame->module);
	name = symbolize(frame->module, frame->offset, demangle);
	spot = spot_alone(name.symbol, name.dso);
	spot->object.jit = true;
	spot->object.gap = name.reason;
	spot->object.line_status = spot_of(bytes)->object.line_status;
	g_ref_string_release(name.symbol);
	g_ref_string_release(name.dso);
	return seal(spot);
}
