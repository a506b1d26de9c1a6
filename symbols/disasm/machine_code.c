#include "symbols/disasm/machine_code.h"

#include "symbols/core/symbolize.h"
#include "symbols/disasm/origins.h"
#include "symbols/kernel/kernel_region.h"
#include "symbols/runtime/jit_address_log.h"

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

static bool is_padding(const struct symtab *symtab, const struct symbol *symbol)
{
	const struct symbol *next = symtab_find(symtab, symbol->start + symbol->size);

	return next && !strcmp(symtab_raw_name(symtab, next), symtab_raw_name(symtab, symbol));
}

static bool find_in_image(struct frame frame, struct code_range *function, uint64_t *address)
{
	const struct image *image = frame.module->image;
	const struct symbol *symbol;
	uint64_t linked;

	if (!image || !image->symtab || !image_address(image, frame.offset, &linked) ||
	    !(symbol = symtab_find(image->symtab, linked)))
		return false;
	*function = (struct code_range){ frame.module, symbol->start, symbol->size,
					 .container = image };
	*address = linked;
	if (frame.module->kind == MODULE_KERNEL) {
		function->address += frame.offset - linked;
		function->symbol = symtab_raw_name(image->symtab, symbol);
		function->padding = is_padding(image->symtab, symbol);
		*address = frame.offset;
	}
	return true;
}

static bool find_generated(struct frame frame, struct code_range *function, uint64_t *address,
			   GError **error)
{
	const struct jit_status *status = jit_status_of(frame.module);
	const struct jitdump_handle *dump = &status->dump;
	const struct jit_body *body = jit_log_body(frame, address);

	if (!dump->path && status->reason != NAME_NOT_IN_JIT_MAP)
		return machine_code_fail(error, "no jitdump of this process could be read: have "
						"the runtime write one (node --perf-prof)");
	if (!dump->path)
		return machine_code_fail(error,
					 "a perf-PID.map has names but no code: have the "
					 "runtime write a jitdump instead (node --perf-prof)");
	if (!body)
		return machine_code_fail(error, "the jitdump does not tell which code was here "
						"when the samples were taken: try later ones");
	*function =
		(struct code_range){ frame.module, body->born_at, body->size, dump, .body = body };
	return true;
}

bool machine_code_find(struct frame frame, struct code_range *function, uint64_t *address,
		       GError **error)
{
	struct module *asked = frame.module;

	if (symbolize_is_imported(asked))
		return machine_code_fail(error, "this input has names but no code: annotate a live "
						"run or perf.data, or sort by srcline");
	if (asked->kind == MODULE_JIT)
		return find_generated(frame, function, address, error);
	if (asked->resolve_placeholder)
		frame.module = asked->resolve_placeholder(asked, frame.offset) ?: asked;
	if (find_in_image(frame, function, address))
		return true;
	if (!symbolize_is_loading(asked))
		return machine_code_fail(error, "no function is known at this address, so its "
						"code has no bounds: give ktop its symbols");
	g_set_error_literal(error, MACHINE_CODE_ERROR, MACHINE_CODE_LOADING,
			    "its symbols are still being read");
	return false;
}

bool machine_code_is_same(const struct code_range *a, const struct code_range *b)
{
	if (a->container != b->container || a->address != b->address)
		return false;
	if (a->body)
		return a->body->record == b->body->record &&
		       a->body->fingerprint == b->body->fingerprint;
	return a->symbol || a->size == b->size;
}

static bool read_bytes(const struct load_context *context, struct machine_code *code,
		       const GArray *pids, GError **error)
{
	if (code->range.module->kind == MODULE_JIT)
		return jit_code_read(code, error);
	if (code->range.module->kind == MODULE_KERNEL)
		return kernel_code_read(context, code, error);
	return file_code_read(context, code, pids, error);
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
	if (!read_bytes(context, code, pids, error))
		g_clear_pointer(&code, machine_code_free);
	return code;
}

void machine_code_free(struct machine_code *code)
{
	if (!code)
		return;
	module_unref(code->range.module);
	g_clear_pointer(&code->relocations, g_array_unref);
	g_clear_pointer(&code->kernel_regions, g_ptr_array_unref);
	g_clear_pointer(&code->targets, g_hash_table_unref);
	g_free(code->origin);
	g_free(code->bytes);
	g_free(code);
}

static struct module *kernel_module_at(const struct machine_code *code, uint64_t address)
{
	struct module *own = code->range.module,
		      *core = own->image->reference_symbol ? own : own->core;
	const struct kernel_region *region;
	uint64_t linked;

	/* A .ko has no real targets outside itself. */
	if (!code->relocations && core && core->image && core->image->reference_symbol &&
	    image_address(core->image, address, &linked))
		return core;
	if (own != core && symtab_find(own->image->symtab, address))
		return own;
	region = code->kernel_regions ? kernel_region_list_find(code->kernel_regions, address)
				      : NULL;
	return region ? region->module : NULL;
}

static struct frame generated_at(const struct machine_code *code, uint64_t address)
{
	const struct frame *frame =
		code->targets ? g_hash_table_lookup(code->targets, GSIZE_TO_POINTER(address))
			      : NULL;

	return frame ? *frame : (struct frame){};
}

struct frame machine_code_frame(const struct machine_code *code, uint64_t address)
{
	struct frame frame = { code->range.module, address };

	if (frame.module->kind == MODULE_JIT)
		return generated_at(code, address);
	if (frame.module->kind == MODULE_KERNEL)
		frame.module = kernel_module_at(code, address);
	else if (!image_offset(frame.module->image, address, &frame.offset))
		frame.module = NULL;
	if (frame.module)
		symbolize_refresh(frame.module);
	return frame;
}

static int compare_with_reloc(const void *key, const void *element)
{
	const struct code_range *instruction = key;
	const struct code_relocation *reloc = element;

	return (instruction->address > reloc->address) -
	       (instruction->address + instruction->size <= reloc->address);
}

const struct code_relocation *machine_code_relocation(const struct machine_code *code,
						      uint64_t address, uint64_t length)
{
	const struct code_range instruction = { .address = address, .size = length };

	if (!code->relocations || !code->relocations->len)
		return NULL;
	return bsearch(&instruction, code->relocations->data, code->relocations->len,
		       sizeof(struct code_relocation), compare_with_reloc);
}
