#include "symbols/runtime/v8/builtins.h"

#include "config/base/compare.h"
#include "symbols/core/image.h"
#include "symbols/runtime/machinery/machinery_rules.h"

#define NAME_BYTES_MAX 128

/* The first row that fits counts. What fits none is machinery. */
static const struct {
	enum builtin_role role;
	const char *patterns;
} role_rules[] = {
	{ BUILTIN_INTERPRETER,
	  "InterpreterEntryTrampoline* InterpreterEnterAt* BaselineOrInterpreterEnterAt*" },
	{ BUILTIN_ARGUMENTS, "InterpreterPushArgs*" },
	{ BUILTIN_GUEST, "BaselineLeaveFrame DeoptimizationEntry_*" },
	{ BUILTIN_HANDLER, "*Handler" },
	{ BUILTIN_MACHINERY,
	  "StringAdd* StringEqual StringLessThan* StringGreaterThan* StringCompare StringTo* "
	  "NumberToString ArrayIteratorPrototypeNext ArrayPrototypeValues "
	  "FunctionPrototypeCall FunctionPrototypeApply FunctionPrototypeHasInstance" },
	{ BUILTIN_OWN, "JSEntry JSConstructEntry JSRunMicrotasksEntry RunMicrotasks Array* "
		       "TypedArray* DataView* String* RegExp* Map* SetConstructor "
		       "SetPrototype* SetIterator* Weak* FindOrderedHash* Object* Reflect* Proxy* "
		       "Promise* Json* Math* Number* BigInt* Date* Symbol* Atomics* Global* "
		       "Iterator* FunctionPrototype* Merge Sort* Gallop*" },
};

static enum builtin_role role_of(const char *name, bool among_handlers)
{
	for (size_t i = 0; i < G_N_ELEMENTS(role_rules); i++)
		if ((among_handlers || role_rules[i].role != BUILTIN_HANDLER) &&
		    name_patterns_match(role_rules[i].patterns, name))
			return role_rules[i].role;
	return BUILTIN_MACHINERY;
}

static void read_symbols(GArray *labels, const struct elf_file *file)
{
	GElf_Shdr header;
	Elf_Scn *table = elf_file_find_type(file, SHT_SYMTAB, &header);
	Elf_Data *symbols = table ? elf_file_symbols(table) : NULL;
	GElf_Sym symbol;

	for (int i = 1; labels->len < BUILTINS_MAX && gelf_getsym(symbols, i, &symbol); i++) {
		const char *name = elf_strptr(file->elf, header.sh_link, symbol.st_name);
		struct function_label label = { symbol.st_value,
						.end = symbol.st_value + symbol.st_size };

		if (!name || strncmp(name, BUILTIN_PREFIX, strlen(BUILTIN_PREFIX)) != 0)
			continue;
		label.name = g_strndup(name, strnlen(name, NAME_BYTES_MAX));
		g_array_append_val(labels, label);
	}
}

static void label_clear(void *label)
{
	g_free(((struct function_label *)label)->name);
}

static bool copy_code(struct builtins *builtins, const struct elf_file *file)
{
	const struct function_label *labels = (void *)builtins->labels->data;
	const struct function_label *last = &labels[builtins->labels->len - 1];
	uint64_t size = last->end - labels->start;
	uint8_t *bytes;

	if (last->end < last->start || !size || size > BUILTIN_BYTES_MAX)
		return false;
	bytes = g_malloc(size);
	builtins->code = (struct scanned_code){ labels->start, size, bytes };
	builtins->places = g_malloc0(size);
	return elf_file_copy_at(file, labels->start, bytes, size);
}

/* The handlers of bytecodes come last. Some builtins before them have such names too. */
static bool assign_roles(struct builtins *builtins)
{
	struct function_label *labels = (void *)builtins->labels->data;
	bool among_handlers = false;

	builtins->roles = g_malloc(builtins->labels->len);
	for (unsigned int i = 0; i < builtins->labels->len; i++) {
		const char *name = labels[i].name + strlen(BUILTIN_PREFIX);

		among_handlers |= g_str_equal(name, "WideHandler");
		builtins->roles[i] = role_of(name, among_handlers);
		if (i)
			labels[i - 1].end = labels[i].start;
	}
	return among_handlers;
}

bool builtins_read(struct builtins *builtins, const struct elf_file *file)
{
	GArray *labels = g_array_new(false, false, sizeof(struct function_label));

	*builtins = (struct builtins){ .labels = labels };
	g_array_set_clear_func(labels, label_clear);
	read_symbols(labels, file);
	if (!labels->len)
		builtin_tables_read(labels, file);
	g_array_sort(labels, compare_u64);
	return labels->len && assign_roles(builtins) && copy_code(builtins, file);
}

void builtins_clear(struct builtins *builtins)
{
	g_clear_pointer(&builtins->labels, g_array_unref);
	g_free((void *)builtins->code.bytes);
	g_free(builtins->roles);
	g_free(builtins->places);
	*builtins = (struct builtins){};
}

int builtins_find(const struct builtins *builtins, uint64_t address)
{
	const struct function_label *label;

	if (address - builtins->code.address >= builtins->code.size)
		return -1;
	label = ranges_find(builtins->labels, address);
	return label ? (int)(label - (struct function_label *)builtins->labels->data) : -1;
}
