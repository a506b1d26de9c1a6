#include "symbols/code/machine_code.h"

#include "symbols/code/origins.h"
#include "symbols/naming.h"

bool machine_code_fail(GError **error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	if (error)
		*error = g_error_new_valist(MACHINE_CODE_ERROR, MACHINE_CODE_MISSING, format,
					    arguments);
	va_end(arguments);
	return false;
}

static bool find_in_image(struct frame frame, struct code_range *function, uint64_t *address)
{
	const struct image *image = frame.module->image;
	const struct symbol *symbol;
	uint64_t linked;

	if (!image || !image->symtab || !image_address(image, frame.offset, &linked) ||
	    !(symbol = symtab_find(image->symtab, linked)))
		return false;
	*address = frame.module->kind == MODULE_KERNEL ? frame.offset : linked;
	*function = (struct code_range){ frame.module, *address - (linked - symbol->start),
					 symbol->size, image, 0 };
	return true;
}

bool machine_code_find(struct frame frame, struct code_range *function, uint64_t *address,
		       GError **error)
{
	if (find_in_image(frame, function, address))
		return true;
	if (!naming_is_loading(frame.module))
		return machine_code_fail(error, "no function is known at this address");
	g_set_error_literal(error, MACHINE_CODE_ERROR, MACHINE_CODE_LOADING,
			    "its symbols are still being read");
	return false;
}

bool machine_code_is_same(const struct code_range *a, const struct code_range *b)
{
	return a->home == b->home && a->address == b->address && a->size == b->size &&
	       a->generation == b->generation;
}

struct machine_code *machine_code_read(const struct load_context *context,
				       const struct code_range *function, const GArray *pids,
				       GError **error)
{
	struct machine_code *code;

	if (function->size > MACHINE_CODE_BYTES_MAX) {
		machine_code_fail(error, "the function is larger than %d MB",
				  MACHINE_CODE_BYTES_MAX >> 20);
		return NULL;
	}
	code = g_new0(struct machine_code, 1);
	code->range = *function;
	code->bytes = g_malloc0(function->size);
	module_ref(function->module);
	if (!file_code_read(context, code, pids, error))
		g_clear_pointer(&code, machine_code_free);
	return code;
}

void machine_code_free(struct machine_code *code)
{
	if (!code)
		return;
	module_unref(code->range.module);
	g_clear_pointer(&code->blanks, g_array_unref);
	g_clear_pointer(&code->neighbours, g_ptr_array_unref);
	g_free(code->origin);
	g_free(code->bytes);
	g_free(code);
}

struct frame machine_code_frame(const struct machine_code *code, uint64_t address)
{
	struct frame frame = { code->range.module, 0 };

	if (!image_offset(frame.module->image, address, &frame.offset))
		return (struct frame){};
	naming_refresh(frame.module);
	return frame;
}

static int compare_with_blank(const void *key, const void *element)
{
	const struct code_range *instruction = key;
	const struct code_blank *blank = element;

	return (instruction->address > blank->address) -
	       (instruction->address + instruction->size <= blank->address);
}

const struct code_blank *machine_code_blank(const struct machine_code *code, uint64_t address,
					    uint64_t length)
{
	const struct code_range instruction = { .address = address, .size = length };

	if (!code->blanks || !code->blanks->len)
		return NULL;
	return bsearch(&instruction, code->blanks->data, code->blanks->len,
		       sizeof(struct code_blank), compare_with_blank);
}
