#include "symbols/kernel/listing.h"

#include <errno.h>
#include <unistd.h>

#include "symbols/files/root.h"

#define BUFFER_SIZE (64 << 10)
#define ADDRESS_DIGITS 16

/* Bounds a function until the next one does. */
#define FUNCTION_SIZE_MAX (1 << 20)

struct reader {
	struct listing *listing;
	enum listing_parts parts;
	struct function_list core;
	bool done;
};

/* Each line has one, and strtoull() would cost more than all the rest. Others give garbage. */
static uint64_t parse_address(const char *digits)
{
	uint64_t address = 0;

	for (int i = 0; i < ADDRESS_DIGITS; i++)
		address = address << 4 | (((digits[i] & 0xf) + 9 * (digits[i] >> 6 & 1)) & 0xf);
	return address;
}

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

/* "ffffffffc0001000 t name", and for what is not the core "\t[owner]". */
static void add_line(struct reader *reader, char *line, size_t length)
{
	struct kernel_symbol symbol;
	char *tab;
	char type;

	if (length < ADDRESS_DIGITS + 4 || line[ADDRESS_DIGITS] != ' ') {
		if (!reader->listing->boot_id && g_uuid_string_is_valid(line))
			reader->listing->boot_id = g_strdup(line);
		return;
	}
	type = line[ADDRESS_DIGITS + 1];
	symbol = (struct kernel_symbol){ parse_address(line), line + ADDRESS_DIGITS + 3,
					 type == 't' };
	/* On arm64, _etext can count as data. */
	if ((type | 0x20) != 't' && (type | 0x20) != 'w' && strcmp(symbol.name, "_etext"))
		return;
	tab = line[length - 1] == ']' ? memchr(line, '\t', length) : NULL;
	if (!tab) {
		add_core(reader, &symbol);
	} else if (reader->parts & LISTING_OTHERS && symbol.address && tab > symbol.name) {
		*tab = 0;
		add_other(reader->listing, symbol, tab + 1);
	}
}

/* Returns 0 or an errno. */
static int read_lines(struct reader *reader, int fd)
{
	g_autofree char *buffer = g_malloc(BUFFER_SIZE);
	size_t kept = 0;

	for (size_t total = 0; total <= LISTING_BYTES_MAX && kept < BUFFER_SIZE;) {
		ssize_t size = reader->done ? 0 : read(fd, buffer + kept, BUFFER_SIZE - kept);
		char *line = buffer, *newline;

		if (size <= 0)
			return size ? errno : 0;
		total += size;
		for (kept += size; (newline = memchr(line, '\n', kept)); line = newline + 1) {
			*newline = 0;
			add_line(reader, line, newline - line);
			kept -= newline + 1 - line;
		}
		memmove(buffer, line, kept);
	}
	return EFBIG;
}

static void sort_other(void *owner G_GNUC_UNUSED, void *symbols, void *context G_GNUC_UNUSED)
{
	function_list_sort(symbols);
}

struct listing *listing_read(const char *path, enum listing_parts parts)
{
	struct reader reader = { .parts = parts };
	int fd = root_open_direct(path);
	struct listing *listing;
	int failure;

	if (fd < 0)
		return NULL;
	listing = reader.listing = g_new0(struct listing, 1);
	listing->names = g_string_chunk_new(BUFFER_SIZE);
	listing->others =
		g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_array_unref);
	if (parts & LISTING_CORE)
		reader.core = function_list_begin();
	failure = read_lines(&reader, fd);
	close(fd);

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
