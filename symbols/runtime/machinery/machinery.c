#include "symbols/runtime/machinery/machinery.h"

#include "config/base/compare.h"
#include "symbols/core/image.h"
#include "symbols/load/read_functions.h"
#include "symbols/runtime/machinery/function_sorter.h"

/* Bounds the time and memory for a crafted file. An interpreter has a tenth as many. */
#define FUNCTIONS_MAX 500000

static const struct machinery_rules *const languages[] = { &python_machinery, &php_machinery,
							   &ruby_machinery, &perl_machinery };

struct role_range {
	uint64_t start;
	uint64_t end;
	enum native_role role;
};

struct machinery {
	GArray *ranges;
	GArray *labels;
};

static void clear_label(void *element)
{
	struct function_label *label = element;

	g_free(label->name);
	g_free(label->part);
}

static void add_function(void *context, const struct function_verdict *verdict)
{
	struct machinery *machinery = context;
	const struct symbol *symbol = verdict->symbol;
	struct role_range range = { symbol->start, symbol->start + symbol->size, verdict->role };
	GArray *ranges = machinery->ranges;
	struct role_range *last =
		ranges->len ? &g_array_index(ranges, struct role_range, ranges->len - 1) : NULL;

	if (last && last->role == range.role)
		last->end = range.end;
	else
		g_array_append_val(ranges, range);
	if (!symbol->name && (verdict->name || verdict->part)) {
		struct function_label label = { range.start, range.end, g_strdup(verdict->name),
						g_strdup(verdict->part) };

		g_array_append_val(machinery->labels, label);
	}
}

static void read_binary(struct machinery *machinery, const struct elf_file *file,
			const struct machinery_rules *rules)
{
	struct loaded_binary binary;
	struct symtab *symtab = loaded_binary_read(&binary, file) ? functions_read_raw(file) : NULL;

	if (symtab && symtab_count(symtab) <= FUNCTIONS_MAX)
		functions_sort(rules, &binary, symtab, add_function, machinery);
	symtab_free(symtab);
	loaded_binary_clear(&binary);
}

struct machinery *machinery_read(const struct elf_file *file, const char *language)
{
	struct machinery *machinery = g_new(struct machinery, 1);

	machinery->ranges = g_array_new(false, false, sizeof(struct role_range));
	machinery->labels = g_array_new(false, false, sizeof(struct function_label));
	g_array_set_clear_func(machinery->labels, clear_label);
	for (size_t i = 0; i < G_N_ELEMENTS(languages); i++)
		if (!strcmp(languages[i]->language, language))
			read_binary(machinery, file, languages[i]);
	return machinery;
}

void machinery_free(struct machinery *machinery)
{
	if (!machinery)
		return;
	g_array_unref(machinery->ranges);
	g_array_unref(machinery->labels);
	g_free(machinery);
}

enum native_role machinery_role(const struct machinery *machinery, uint64_t address)
{
	const struct role_range *range = ranges_find(machinery->ranges, address);

	return range ? range->role : NATIVE_OWN;
}

const GArray *machinery_labels(const struct machinery *machinery)
{
	return machinery->labels;
}
