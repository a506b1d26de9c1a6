#include "symbols/kernel/listing.h"

#include <errno.h>

/* Bounds a function until the next one does. */
#define FUNCTION_SIZE_MAX (1 << 20)

struct reader {
	struct listing *listing;
	enum listing_parts parts;
	struct function_list core;
	bool done;
};

static void add_other(struct listing *listing, struct kernel_symbol symbol, const char *owner)
{
	GArray *symbols = g_hash_table_lookup(listing->others, owner);

	if (!symbols) {
		symbols = g_array_new(false, false, sizeof(symbol));
		g_hash_table_insert(listing->others, g_string_chunk_insert(listing->names, owner),
				    symbols);
	}
	symbol.name = g_string_chunk_insert(listing->names, symbol.name);
	g_array_append_val(symbols, symbol);
}

/* The core comes sorted. Its start-up code, after _etext, is long gone. */
static void add_core(struct reader *reader, const struct kernel_symbol *symbol)
{
	struct listing *listing = reader->listing;
	bool may_be_mark = symbol->name[0] == '_' && symbol->name[1] != '_';

	if (listing->text_end)
		return;
	if (may_be_mark && !strcmp(symbol->name, "_text")) {
		listing->image_start = symbol->address;
	} else if (may_be_mark && !strcmp(symbol->name, "_stext")) {
		listing->text_start = symbol->address;
		reader->done = !symbol->address;
	} else if (may_be_mark && !strcmp(symbol->name, "_etext")) {
		listing->text_end = symbol->address;
		reader->done = !(reader->parts & LISTING_OTHERS);
	}
	if (listing->text_start)
		listing->layout = listing->layout * 1000003 + symbol->address - listing->text_start;
	if (reader->parts & LISTING_CORE && symbol->address && !listing->text_end)
		function_list_add(&reader->core, symbol, symbol->address + FUNCTION_SIZE_MAX);
}

static bool add_line(void *context, const struct kallsyms_line *line)
{
	struct reader *reader = context;
	const struct kernel_symbol *symbol = &line->symbol;

	if (line->remark) {
		if (!reader->listing->boot_id && g_uuid_string_is_valid(line->remark))
			reader->listing->boot_id = g_strdup(line->remark);
	} else if (!line->owner) {
		/* On arm64, _etext can count as data. */
		if (line->is_code || !strcmp(symbol->name, "_etext"))
			add_core(reader, symbol);
	} else if (line->is_code && reader->parts & LISTING_OTHERS && symbol->address &&
		   *symbol->name) {
		add_other(reader->listing, *symbol, line->owner);
	}
	return !reader->done;
}

static void sort_other(void *owner G_GNUC_UNUSED, void *symbols, void *context G_GNUC_UNUSED)
{
	function_list_sort(symbols);
}

struct listing *listing_read(const char *path, enum listing_parts parts)
{
	struct listing *listing = g_new0(struct listing, 1);
	struct reader reader = { .listing = listing, .parts = parts };
	int failure;

	listing->names = g_string_chunk_new(64 << 10);
	listing->others =
		g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_array_unref);
	if (parts & LISTING_CORE)
		reader.core = function_list_begin();
	failure = kallsyms_read(path, add_line, &reader) ? 0 : errno;

	if (parts & LISTING_CORE)
		listing->core = function_list_finish(&reader.core);
	if (listing->text_end <= listing->text_start || !listing->text_start)
		listing->text_start = listing->text_end = 0;
	g_hash_table_foreach(listing->others, sort_other, NULL);
	if (failure) {
		g_clear_pointer(&listing, listing_free);
		errno = failure;
	}
	return listing;
}

void listing_free(struct listing *listing)
{
	if (!listing)
		return;
	symtab_free(listing->core);
	g_hash_table_unref(listing->others);
	g_string_chunk_free(listing->names);
	g_free(listing->boot_id);
	g_free(listing);
}

uint64_t listing_address_of(const struct listing *listing, const char *symbol)
{
	if (!listing->text_start || !strcmp(symbol, "_stext"))
		return listing->text_start;
	return strcmp(symbol, "_text") ? 0 : listing->image_start;
}
