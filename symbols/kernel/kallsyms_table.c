#include "symbols/kernel/kallsyms_table.h"

#include <errno.h>

/* Bounds a function until the next one does. */
#define FUNCTION_SIZE_MAX (1 << 20)

struct reader {
	struct kallsyms_table *kallsyms;
	enum kallsyms_parts parts;
	struct kernel_symtab core;
	bool done;
};

static void add_other(struct kallsyms_table *kallsyms, struct kernel_symbol symbol,
		      const char *owner)
{
	GArray *symbols = g_hash_table_lookup(kallsyms->others, owner);

	if (!symbols) {
		symbols = g_array_new(false, false, sizeof(symbol));
		g_hash_table_insert(kallsyms->others, g_string_chunk_insert(kallsyms->names, owner),
				    symbols);
	}
	symbol.name = g_string_chunk_insert(kallsyms->names, symbol.name);
	g_array_append_val(symbols, symbol);
}

/* The core comes sorted. Its start-up code, after _etext, is long gone. */
static void add_core(struct reader *reader, const struct kernel_symbol *symbol)
{
	struct kallsyms_table *kallsyms = reader->kallsyms;
	bool may_be_mark = symbol->name[0] == '_' && symbol->name[1] != '_';

	if (kallsyms->text_end)
		return;
	if (may_be_mark && !strcmp(symbol->name, "_text")) {
		kallsyms->image_start = symbol->address;
	} else if (may_be_mark && !strcmp(symbol->name, "_stext")) {
		kallsyms->text_start = symbol->address;
		reader->done = !symbol->address;
	} else if (may_be_mark && !strcmp(symbol->name, "_etext")) {
		kallsyms->text_end = symbol->address;
		reader->done = !(reader->parts & KALLSYMS_MODULES);
	}
	if (kallsyms->text_start)
		kallsyms->layout =
			kallsyms->layout * 1000003 + symbol->address - kallsyms->text_start;
	if (reader->parts & KALLSYMS_CORE && symbol->address && !kallsyms->text_end)
		kernel_symtab_add(&reader->core, symbol, symbol->address + FUNCTION_SIZE_MAX);
}

static bool add_line(void *context, const struct kallsyms_line *line)
{
	struct reader *reader = context;
	const struct kernel_symbol *symbol = &line->symbol;

	if (line->other_text) {
		if (!reader->kallsyms->boot_id && g_uuid_string_is_valid(line->other_text))
			reader->kallsyms->boot_id = g_strdup(line->other_text);
	} else if (!line->owner) {
		/* On arm64, _etext can count as data. */
		if (line->is_code || !strcmp(symbol->name, "_etext"))
			add_core(reader, symbol);
	} else if (line->is_code && reader->parts & KALLSYMS_MODULES && symbol->address &&
		   *symbol->name) {
		add_other(reader->kallsyms, *symbol, line->owner);
	}
	return !reader->done;
}

static void sort_other(void *owner G_GNUC_UNUSED, void *symbols, void *context G_GNUC_UNUSED)
{
	kernel_symtab_sort(symbols);
}

struct kallsyms_table *kallsyms_table_read(const char *path, enum kallsyms_parts parts)
{
	struct kallsyms_table *kallsyms = g_new0(struct kallsyms_table, 1);
	struct reader reader = { .kallsyms = kallsyms, .parts = parts };
	int failure;

	kallsyms->names = g_string_chunk_new(64 << 10);
	kallsyms->others =
		g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_array_unref);
	if (parts & KALLSYMS_CORE)
		reader.core = kernel_symtab_begin();
	failure = kallsyms_read(path, add_line, &reader) ? 0 : errno;

	if (parts & KALLSYMS_CORE)
		kallsyms->core = kernel_symtab_finish(&reader.core);
	if (kallsyms->text_end <= kallsyms->text_start || !kallsyms->text_start)
		kallsyms->text_start = kallsyms->text_end = 0;
	g_hash_table_foreach(kallsyms->others, sort_other, NULL);
	if (failure) {
		g_clear_pointer(&kallsyms, kallsyms_table_free);
		errno = failure;
	}
	return kallsyms;
}

void kallsyms_table_free(struct kallsyms_table *kallsyms)
{
	if (!kallsyms)
		return;
	symtab_free(kallsyms->core);
	g_hash_table_unref(kallsyms->others);
	g_string_chunk_free(kallsyms->names);
	g_free(kallsyms->boot_id);
	g_free(kallsyms);
}

uint64_t kallsyms_table_address_of(const struct kallsyms_table *kallsyms, const char *symbol)
{
	if (!kallsyms->text_start || !strcmp(symbol, "_stext"))
		return kallsyms->text_start;
	return strcmp(symbol, "_text") ? 0 : kallsyms->image_start;
}
