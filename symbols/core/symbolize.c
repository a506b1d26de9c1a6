#include "symbols/core/symbolize.h"

#include <inttypes.h>

#include "config/base/compare.h"
#include "symbols/core/demangle.h"
#include "symbols/core/image.h"
#include "symbols/core/srcline_cache.h"

unsigned int symbolize_refresh(struct module *module)
{
	struct image *image = module->image;
	struct srcline_cache *cache;

	if (module->symbolizer)
		return module->symbolizer->refresh ? module->symbolizer->refresh(module) : 0;
	/* The state counts too: it decides the reason for a missing name. */
	if (!image)
		return module->state;
	image_take_symtab(image);
	cache = image->srclines;
	/* Another worker may publish the runtime, and so its labels, after the symtab. */
	return MODULE_UNREADABLE + 1 + image->symtabs_taken + !!image->runtime +
	       !!image->name_limit + (cache ? srcline_cache_refresh(cache) : 0);
}

bool symbolize_is_loading(const struct module *module)
{
	const struct image *image;

	if (module->symbolizer)
		return module->symbolizer->pending && module->symbolizer->pending(module);
	if (module->state == MODULE_LOADING)
		return true;
	image = module->image;
	return image && !(image->finished & IMAGE_SYMTAB);
}

bool symbolize_is_pending(const struct module *module)
{
	const struct image *image;

	if (symbolize_is_loading(module))
		return true;
	image = module->image;
	return image && image->srclines && srcline_cache_is_pending(image->srclines);
}

struct frame_name frame_name_new(const char *symbol, const char *dso, enum name_status reason)
{
	return (struct frame_name){ .symbol = g_ref_string_new_intern(symbol),
				    .dso = g_ref_string_new_intern(dso),
				    .reason = reason };
}

static struct frame_name unnamed(const struct module *module, const char *dso,
				 enum name_status reason)
{
	return frame_name_new(module->kind == MODULE_KERNEL ? dso : NAME_UNKNOWN, dso, reason);
}

static enum name_status reason_without_symbols(const struct module *module)
{
	if (module->kind == MODULE_ANONYMOUS)
		return NAME_NO_JIT_MAP;
	return module->image || module->reason == NAME_FOUND ? NAME_LOADING : module->reason;
}

static const struct function_label *label_at(const struct image *image, uint64_t address)
{
	const struct runtime_binary *runtime = image->runtime;

	return runtime && runtime->labels ? ranges_find(runtime->labels, address) : NULL;
}

static struct frame_name name_without_symbol(const struct image *image, const char *dso,
					     uint64_t start, enum name_status reason)
{
	const struct function_label *label = label_at(image, start);
	g_autofree char *text = NULL;

	if (label && label->name)
		return frame_name_new(label->name, dso, NAME_FOUND);
	text = label ? g_strdup_printf("%s+0x%" PRIx64 " (%s)", dso, start, label->part)
		     : g_strdup_printf("%s+0x%" PRIx64, dso, start);
	return frame_name_new(text, dso, reason);
}

static struct frame_name name_by_symtab(const struct module *module, struct symtab *symtab,
					uint64_t address, bool demangled)
{
	const struct symbol *symbol = symtab_find(symtab, address);
	const struct function_label *label = symbol ? NULL : label_at(module->image, address);
	const char *dso = module->image->name ?: module->name;
	enum name_status stripped = module->image->name_limit
					    ?: image_interpreter(module->image) ? NAME_INTERPRETER
										: NAME_STRIPPED;

	if (symbol && symbol->name)
		return frame_name_new(symtab_shown_name(symtab, symbol, demangled), dso,
				      NAME_FOUND);
	if (module->kind == MODULE_KERNEL)
		return unnamed(module, dso,
			       symtab_count(symtab) ? NAME_NOT_IN_KERNEL : NAME_KERNEL_HIDDEN);
	if (label && label->name)
		return frame_name_new(label->name, dso, NAME_FOUND);
	if (!symbol)
		return unnamed(module, dso, stripped);
	return name_without_symbol(module->image, dso, symbol->start, stripped);
}

static struct frame_name look_up(const struct module *module, uint64_t offset, bool demangled)
{
	const struct image *image = module->image;
	uint64_t address;

	if (module->symbolizer)
		return module->symbolizer->look_up(module, offset, demangled);
	if (!image || !image->symtab)
		return unnamed(module, module->name, reason_without_symbols(module));
	if (!image_address(image, offset, &address))
		return unnamed(module, module->name,
			       module->kind == MODULE_ANONYMOUS ? NAME_NO_JIT_MAP : NAME_STRIPPED);
	return name_by_symtab(module, image->symtab, address, demangled);
}

struct frame_name symbolize(const struct module *module, uint64_t offset, bool demangled)
{
	struct frame_name name = look_up(module, offset, demangled);

	name.kind = module_frame_kind(module);
	return name;
}

const struct symbol *symbolize_symbol(const struct module *module, uint64_t offset)
{
	const struct image *image = module->image;
	uint64_t address;

	if (module->symbolizer || !image || !image->symtab ||
	    !image_address(image, offset, &address))
		return NULL;
	return symtab_find(image->symtab, address);
}

const GArray *symbolize_lines(const struct module *module, uint64_t offset)
{
	const struct image *image = module->image;
	uint64_t address;

	if (symbolize_is_imported(module))
		return module->symbolizer->lines(module, offset);
	if (!image || !image->srclines || !image_address(image, offset, &address))
		return NULL;
	return srcline_cache_find(image->srclines, address);
}

const struct source_frame *symbolize_managed(const struct frame *frame)
{
	const GArray *lines = frame->module->kind == MODULE_MANAGED
				      ? symbolize_lines(frame->module, frame->offset)
				      : NULL;
	const struct source_frame *function =
		lines ? &g_array_index(lines, struct source_frame, lines->len - 1) : NULL;

	return function && function->file ? function : NULL;
}

enum line_status symbolize_line_status(const struct module *module)
{
	const struct image *image = module->image;

	if (symbolize_is_imported(module))
		return module->symbolizer->line_status(module);
	if (image && image->srclines)
		return LINE_LOADING;
	if (image && image->line_status != LINE_FOUND)
		return image->line_status;
	if (module->kind == MODULE_KERNEL)
		return LINE_KERNEL;
	if (image_interpreter(image))
		return LINE_INTERPRETER;
	return image && module->kind != MODULE_VDSO ? LINE_NO_DWARF : LINE_GENERATED;
}

/* Identical functions may have been folded into one, under the name of another. */
static const struct symbol *copy_of(struct symtab *symtab, const struct source_frame *frame)
{
	const struct symbol *symbol = frame->copy ? symtab_find(symtab, frame->copy) : NULL;
	g_autofree char *stem = NULL;

	if (symbol && !frame->bare_name)
		return strcmp(symtab_raw_name(symtab, symbol), frame->name) ? NULL : symbol;
	if (!symbol || !demangle_applies(symtab_raw_name(symtab, symbol)))
		return NULL;
	stem = g_strndup(frame->bare_name, strcspn(frame->bare_name, "<"));
	return strstr(symtab_plain_name(symtab, symbol), stem) ? symbol : NULL;
}

/* A function from a header is one function, whichever compile unit has the copy. */
static char *qualify_inlined(const struct image *image, const struct source_frame *frame,
			     const struct symbol *copy)
{
	const struct declaration *declaration = frame->declaration;

	if (!declaration || declaration->external)
		return NULL;
	if (copy && !declaration->in_header)
		return g_strdup(symtab_qualifier(image->symtab, copy));
	return srcline_cache_qualifier(image->srclines, declaration);
}

char *symbolize_inlined(const struct module *module, const struct source_frame *frame,
			bool demangled)
{
	g_autofree char *qualifier = NULL, *shown = NULL;
	const struct symbol *copy;
	const char *name;
	struct symtab *symtab;

	if (symbolize_is_imported(module))
		return module->symbolizer->inlined(frame, demangled);
	symtab = module->image->symtab;
	/* The source lines are published before the symtab. */
	if (!symtab)
		return g_ref_string_new_intern(frame->name);
	copy = copy_of(symtab, frame);
	if (copy && frame->bare_name)
		name = demangled ? symtab_plain_name(symtab, copy) : symtab_raw_name(symtab, copy);
	else
		name = demangled ? symtab_inlined_name(symtab, frame->name) : frame->name;
	qualifier = qualify_inlined(module->image, frame, copy);
	shown = g_strconcat(name, qualifier, NULL);
	return g_ref_string_new_intern(shown);
}
