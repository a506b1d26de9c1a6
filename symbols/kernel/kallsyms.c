#include "symbols/kernel/kallsyms.h"

#include <errno.h>
#include <unistd.h>

#include "config/base/compare.h"
#include "config/base/fd.h"
#include "symbols/fs/open_in_root.h"

#define BUFFER_SIZE (64 << 10)
#define ADDRESS_DIGITS 16

/* strtoull() would cost more than the rest of the parsing. Digits that are not hex give garbage. */
static uint64_t parse_8_digits(const char *digits)
{
	const uint64_t ones = UINT64_C(0x0101010101010101);
	uint64_t word;

	memcpy(&word, digits, sizeof(word));
	word = GUINT64_FROM_BE(word);
	/* A letter has bit 6 set, and its low bits are 9 short of its value. */
	word = ((word & 0xf * ones) + 9 * (word >> 6 & ones)) & 0xf * ones;
	word = (word | word >> 4) & UINT64_C(0x00ff00ff00ff00ff);
	word = (word | word >> 8) & UINT64_C(0x0000ffff0000ffff);
	return (word | word >> 16) & UINT32_MAX;
}

static uint64_t parse_address(const char *digits)
{
	return parse_8_digits(digits) << 32 | parse_8_digits(digits + 8);
}

/* A line is "ffffffffc0001000 t name", followed by "\t[module]" unless it is in the core. */
static struct kallsyms_line parse_line(char *text, size_t length)
{
	char *name, *tab;
	char type;

	if (length < ADDRESS_DIGITS + 4 || text[ADDRESS_DIGITS] != ' ')
		return (struct kallsyms_line){ .other_text = text };
	type = text[ADDRESS_DIGITS + 1];
	name = text + ADDRESS_DIGITS + 3;
	tab = text[length - 1] == ']' ? strchr(name, '\t') : NULL;
	if (tab)
		*tab = 0;
	return (struct kallsyms_line){
		.symbol = { parse_address(text), name, type == 't' },
		.is_code = (type | 0x20) == 't' || (type | 0x20) == 'w',
		.owner = tab ? tab + 1 : NULL,
	};
}

/* Returns 0 or an errno. */
static int read_lines(int fd, kallsyms_visitor *visit, void *context)
{
	g_autofree char *buffer = g_malloc(BUFFER_SIZE);
	size_t kept = 0;

	for (size_t total = 0; total <= KALLSYMS_BYTES_MAX && kept < BUFFER_SIZE;) {
		ssize_t size = read(fd, buffer + kept, BUFFER_SIZE - kept);
		char *text = buffer, *newline;

		if (size <= 0)
			return size ? errno : 0;
		total += size;
		for (kept += size; (newline = memchr(text, '\n', kept)); text = newline + 1) {
			size_t length = newline - text - (newline > text && newline[-1] == '\r');
			struct kallsyms_line line;

			text[length] = 0;
			line = parse_line(text, length);
			if (!visit(context, &line))
				return 0;
			kept -= newline + 1 - text;
		}
		memmove(buffer, text, kept);
	}
	return EFBIG;
}

bool kallsyms_read(const char *path, kallsyms_visitor *visit, void *context)
{
	SCOPED_FD int fd = root_open_direct(path);

	if (fd < 0)
		return false;
	errno = read_lines(fd, visit, context);
	return !errno;
}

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

/* The core's symbols come sorted. Its init code, after _etext, has been freed. */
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
	g_array_sort(symbols, compare_u64);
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
