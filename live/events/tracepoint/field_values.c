#include "live/events/tracepoint/field_values.h"

#include "config/base/cursor.h"
#include "config/probe_pointer.h"
#include "symbols/core/address_space.h"
#include "symbols/core/image.h"

#define NO_FRAME UINT8_MAX
#define SIZE_CUT_OFF UINT16_MAX
#define SIZE_FAULT (UINT16_MAX - 1)
#define FOUR_GB (UINT64_C(1) << 32)

/* Comes before each value's bytes. */
struct value_header {
	uint8_t field;
	uint8_t note; /* the index of an address's frame, or a system call's ABI */
	uint16_t size;
};

/* NULL if they are not all in the record. */
static const uint8_t *find_bytes(const struct field *field, const struct sample_record *sample,
				 uint16_t *size)
{
	struct cursor raw = { sample->raw, sample->raw_size, field->offset, false };
	const uint8_t *bytes, *end;

	*size = field->size;
	if (field->storage != FIELD_IN_PLACE) {
		uint32_t location = cursor_unsigned(&raw, sizeof(location));

		raw.at = (field->storage == FIELD_REL_LOC ? raw.at : 0) + (location & UINT16_MAX);
		*size = location >> 16;
	} else if (!field->size && field->offset < raw.size) {
		*size = MIN(raw.size - field->offset, SIZE_FAULT - 1); /* a flexible array */
	}
	bytes = raw.size ? cursor_take(&raw, *size) : NULL;
	if (!bytes || raw.failed)
		return NULL;
	if (field->kind == FIELD_STRING && (end = memchr(bytes, 0, *size)))
		*size = end + 1 - bytes;
	return bytes;
}

/* NULL and what is near it, error numbers, and to a program all of the kernel's addresses. */
static bool is_behind_bad_pointer(const struct field *field, const struct sample_record *sample)
{
	struct cursor raw = { sample->raw, sample->raw_size, field->pointers_offset, false };

	for (unsigned int i = 0; i < field->pointer_count; i++) {
		uint64_t pointer = cursor_unsigned(&raw, sizeof(pointer));

		if (pointer + PROBE_POINTER_GUARD < 2 * (uint64_t)PROBE_POINTER_GUARD ||
		    (sample->mode == SAMPLE_USER && pointer >> 55 == 0x1ff))
			return true;
	}
	return false;
}

/* A recording may lack the registers. Then the vDSO tells, which lies at the top of any task. */
static enum syscall_abi abi_of(const struct sample_ctx *ctx)
{
	const struct sample_record *sample = &ctx->record->sample;
	const struct mapping *vdso;

	if (sample->registers || sample->compat)
		return sample->compat ? SYSCALL_COMPAT : SYSCALL_NATIVE;
	if (!ctx->space)
		return SYSCALL_UNKNOWN;
	if (address_space_overlaps(ctx->space, FOUR_GB, UINT64_MAX))
		return SYSCALL_NATIVE;
	vdso = address_space_find_named(ctx->space, "[vdso]");
	return !vdso ? SYSCALL_UNKNOWN : vdso->start < FOUR_GB ? SYSCALL_COMPAT : SYSCALL_NATIVE;
}

static uint8_t add_frame(const struct field *field, const uint8_t *bytes,
			 const struct sample_ctx *ctx, struct payload *payload)
{
	uint64_t address =
		cursor_unsigned(&(struct cursor){ bytes, field->size, 0, 0 }, field->size);
	bool kernel = address_is_kernel(address);

	if (payload->frame_count == PAYLOAD_FRAMES_MAX ||
	    (!kernel && (field->kind != FIELD_PROBED_CODE || !ctx->space)))
		return NO_FRAME;
	payload->frames[payload->frame_count] = sample_frame_at(ctx, address, kernel);
	return payload->frame_count++;
}

void field_values_pack(const struct event_format *format, const atomic_bool *kept,
		       const struct sample_ctx *ctx, struct payload *payload, uint8_t *buffer)
{
	uint8_t *next = buffer;

	*payload = (struct payload){ .bytes = buffer };
	for (unsigned int i = 0; i < format->field_count; i++) {
		const struct field *field = &format->fields[i];
		struct value_header header = { .field = i };
		const uint8_t *bytes;

		if (!atomic_load_explicit(&kept[i], memory_order_relaxed))
			continue;
		bytes = find_bytes(field, &ctx->record->sample, &header.size);
		if (!bytes)
			header.size = SIZE_CUT_OFF;
		else if (is_behind_bad_pointer(field, &ctx->record->sample))
			header.size = SIZE_FAULT;
		else if (field_is_code(field))
			header.note = add_frame(field, bytes, ctx, payload);
		else if (field->kind == FIELD_TASK_SYSCALL)
			header.note = abi_of(ctx);
		if (header.size >= SIZE_FAULT)
			bytes = NULL;
		if (next - buffer + sizeof(header) + (bytes ? header.size : 0) > VALUES_BYTES_MAX)
			break;
		next = mempcpy(next, &header, sizeof(header));
		if (bytes)
			next = mempcpy(next, bytes, header.size);
	}
	payload->size = next - buffer;
}

void field_values_unpack(const struct event_format *format, const struct payload *payload,
			 struct field_value *values)
{
	memset(values, 0, format->field_count * sizeof(*values));
	for (const uint8_t *next = payload->bytes; next != payload->bytes + payload->size;) {
		struct value_header header;
		struct field_value *value;

		memcpy(&header, next, sizeof(header));
		next += sizeof(header);
		value = &values[header.field];
		value->state = header.size == SIZE_FAULT ? VALUE_FAULT : VALUE_CUT_OFF;
		if (header.size >= SIZE_FAULT)
			continue;
		*value =
			(struct field_value){ VALUE_KEPT, header.size, next, NULL, SYSCALL_NATIVE };
		next += header.size;
		if (!field_is_code(&format->fields[header.field]))
			value->abi = header.note;
		else if (header.note != NO_FRAME)
			value->frame = &payload->frames[header.note];
	}
}

uint64_t field_value_number(const struct field_value *value, const struct field *field,
			    unsigned int offset)
{
	struct cursor cursor = { value->bytes, value->size, offset, false };

	return field->is_signed ? (uint64_t)cursor_signed(&cursor, field->element_size)
				: cursor_unsigned(&cursor, field->element_size);
}

bool field_value_append_symbol(GString *text, const struct tracepoint_hit *hit,
			       const struct field_value *value, uint64_t *offset)
{
	const struct frame *frame = value->frame;
	const struct module *module;
	const struct symbol *symbol;
	const struct image *image;
	uint64_t address;

	if (!frame)
		return false;
	symbol_cache_refresh(hit->cache, frame->module);
	module = frame->module;
	if (module->resolve_placeholder)
		module = module->resolve_placeholder(module, frame->offset);
	image = module ? module->image : NULL;
	if (!image || !image->symtab || !image_address(image, frame->offset, &address))
		return false;
	symbol = symtab_find(image->symtab, address);
	if (!symbol || !symbol->name)
		return false;
	g_string_append(text, hit->cache->settings->demangle
				      ? symtab_plain_name(image->symtab, symbol)
				      : symtab_raw_name(image->symtab, symbol));
	*offset = address - symbol->start;
	return true;
}
