#include "symbols/runtime/python/code.h"

#include "symbols/runtime/python/lines.h"
#include "symbols/runtime/walker/python.h"

/* Python keeps a byte of a file name that is not UTF-8 as this plus the byte. */
#define ESCAPED_BYTE 0xdc00
#define REPLACEMENT_CHARACTER 0xfffd

static GString *decode_string(const void *bytes, size_t size, unsigned int width)
{
	struct cursor cursor = { .bytes = bytes, .size = size };
	GString *text = g_string_sized_new(size);

	for (size_t i = 0; i < size / width; i++) {
		gunichar c = cursor_unsigned(&cursor, width);

		if (c >= ESCAPED_BYTE + 0x80 && c <= ESCAPED_BYTE + 0xff)
			g_string_append_c(text, (char)c);
		else
			g_string_append_unichar(
				text, c && g_unichar_validate(c) ? c : REPLACEMENT_CHARACTER);
	}
	return text;
}

static char *decode_name(const struct walker_frame *frame)
{
	unsigned int width = frame->flags & PYTHON_NAME_UCS4   ? 4
			     : frame->flags & PYTHON_NAME_UCS2 ? 2
							       : 1;
	GString *name = decode_string(walker_frame_text(frame), frame->text_size, width);

	if (frame->flags & PYTHON_NAME_CUT)
		g_string_append(name, "...");
	return g_string_free(name, false);
}

/*
 * A freed object keeps most of its bytes, but has no references. The allocator may have put a
 * pointer where their count was. Bits 32 to 47 tell it from a count, even from an immortal one.
 */
static bool loaded_object_is_alive(const struct walk *walk, const struct python_offsets *at)
{
	uint64_t count = walk_field_u64(walk, 0);

	/* Free threads count in two places, and the shared one has two bits of flags. */
	if (at->object.shared_references)
		return walk_field_u32(walk, at->object.shared_references - 4) ||
		       walk_field_u64(walk, at->object.shared_references) >> 2;
	return count && !(uint16_t)(count >> 32);
}

/* False unless the object that the frame ran is still there. */
static bool read_object(struct walk *walk, const struct python_layout *layout,
			const struct walker_frame *frame, struct python_code *code)
{
	if (!python_load_code(walk, layout, frame->code, code) ||
	    !loaded_object_is_alive(walk, &layout->at) ||
	    python_code_identity(code) != frame->identity)
		return false;
	if (code->version)
		return true;
	walk->frame = (struct walker_frame){};
	python_copy_name(walk, layout, code->name);
	return walk->frame.text_size == frame->text_size &&
	       !memcmp(walk->text, walker_frame_text(frame), frame->text_size);
}

/* NULL if it cannot be read. Gives the hash that the walker makes of it, or 0 as that does. */
static char *read_file_name(struct process_memory *memory, const struct python_layout *layout,
			    uint64_t address, uint64_t *hash)
{
	uint64_t length = process_memory_u64(memory, address + layout->at.string.length);
	uint32_t state = process_memory_u32(memory, address + layout->at.string.state);
	uint64_t tail[PYTHON_FILE_TAIL / 8] = {};
	g_autofree char *bytes = NULL;
	struct python_string file;
	size_t tail_size;

	*hash = 0;
	if (!python_string_locate(layout, address, length, state, &file) ||
	    file.size > SCRIPT_FILE_MAX / 2)
		return NULL;
	bytes = process_memory_dup(memory, file.data, file.size);
	if (!bytes)
		return NULL;
	tail_size = MIN(file.size, sizeof(tail));
	memcpy(tail, bytes + file.size - tail_size, tail_size);
	*hash = python_file_hash(tail, file.size);
	return g_string_free(decode_string(bytes, file.size, file.width), false);
}

static GBytes *read_lines(struct process_memory *memory, const struct python_layout *layout,
			  const struct python_code *code)
{
	uint64_t size = process_memory_u64(memory, code->lines + layout->at.object.size);
	g_autofree uint8_t *table = NULL;
	g_autoptr(GBytes) lines = NULL;

	if (!size && layout->minor < 10)
		return python_lines_decode(layout->minor, (struct cursor){}, code->first_line);
	if (size <= SCRIPT_LINES_MAX)
		table = process_memory_dup(memory, code->lines + layout->at.bytes.data, size);
	if (!table)
		return NULL;
	lines = python_lines_decode(layout->minor, (struct cursor){ .bytes = table, .size = size },
				    code->first_line);
	return g_bytes_get_size(lines) <= SCRIPT_LINES_MAX ? g_steal_pointer(&lines) : NULL;
}

/*
 * Leaves `code` as it is if the object is gone, before or after its parts are read. Without a
 * version, others may have come and gone in between, so the lines must read the same twice.
 */
static void read_source(struct process_memory *memory, const struct python_layout *layout,
			const struct walker_frame *frame, struct script_code *code)
{
	g_autofree struct walk *walk = g_new0(struct walk, 1);
	g_autoptr(GBytes) lines = NULL, again = NULL;
	g_autofree char *file = NULL;
	struct python_code object;
	uint64_t hash;

	walk->memory = memory;
	if (!read_object(walk, layout, frame, &object))
		return;
	lines = read_lines(memory, layout, &object);
	file = read_file_name(memory, layout, object.file, &hash);
	if (!object.version) {
		again = read_lines(memory, layout, &object);
		if (hash != frame->detail || (lines && !(again && g_bytes_equal(lines, again))))
			return;
	}
	if (!read_object(walk, layout, frame, &object))
		return;
	code->file = g_steal_pointer(&file);
	code->lines = g_steal_pointer(&lines);
	code->first_line = MAX((int32_t)object.first_line, 0);
}

bool python_read_code(struct interpreter_process *process, const struct walker_frame *frame,
		      struct script_code *code)
{
	if (!frame->text_size)
		return false;
	code->name = decode_name(frame);
	read_source(process->memory, (const void *)process->entry.layout, frame, code);
	/* Code that is gone keeps its name. Code that could not be read just now is asked again. */
	return code->lines || !process_memory_is_throttled(process->memory);
}

uint32_t python_line(const struct script_code *code, const struct walker_frame *frame)
{
	/* A frame that has yet to start points at the instruction before its first. */
	if ((int64_t)frame->position == -1 || (int64_t)frame->position == -2)
		return code->first_line;
	return code->lines ? python_lines_find(code->lines, frame->position) : 0;
}
