#include "symbols/elf/go_pclntab.h"

#define NAME_BYTES_MAX 4096

/*
 * An external linker may merge the table into another section, and its header does not always say
 * where the code starts. The runtime's `moduledata` has both. These are indices of its words.
 */
enum {
	WORD_HEADER = 0,
	WORD_NAMES = 1,
	WORD_PROGRAMS = 10,
	WORD_PROGRAMS_SIZE = 11,
	WORD_RECORDS = 13,
	WORD_INDEX = 16,
	WORD_INDEX_LENGTH = 17,
	WORD_FIRST_PC = 20,
	WORD_END_PC = 21,
	WORD_COUNT,
};

static const char *const table_sections[] = { ".gopclntab", ".data.rel.ro.gopclntab",
					      ".data.rel.ro" };
static const char *const moduledata_sections[] = { ".go.module", ".noptrdata" };

static const struct format {
	uint32_t magic;
	bool wide;	   /* the index holds words, not 32-bit offsets */
	uint8_t flags_gap; /* bytes between a function's sp_program and its flags */
} formats[] = {
	{ 0xfffffffa, true, 17 },  /* 1.16 */
	{ 0xfffffff0, false, 17 }, /* 1.18 */
	{ 0xfffffff1, false, 21 }, /* 1.20 */
};

struct table {
	struct elf_section section;
	unsigned int word_size;
	unsigned int field_size;
	const struct format *format;
	uint64_t words[WORD_COUNT];
};

/* In a position-independent file, some linkers store pointers only in the relocations. */
static void relocate(const struct elf_file *file, const struct elf_section *section)
{
	Elf_Scn *relocations = NULL;
	GElf_Shdr header;
	GElf_Rela entry;

	while ((relocations = elf_nextscn(file->elf, relocations))) {
		Elf_Data *data;

		if (!gelf_getshdr(relocations, &header) || header.sh_type != SHT_RELA ||
		    !(header.sh_flags & SHF_ALLOC) || header.sh_size > ELF_SECTION_MAX)
			continue;
		data = elf_getdata(relocations, NULL);
		for (int i = 0; gelf_getrela(data, i, &entry); i++) {
			struct cursor at = section->data;
			const uint8_t *word;

			at.at = entry.r_offset - section->address;
			word = cursor_take(&at, sizeof(entry.r_addend));
			/* The bytes are this handle's own copy. */
			if (word && !GELF_R_SYM(entry.r_info))
				memcpy((uint8_t *)word, &entry.r_addend, sizeof(entry.r_addend));
		}
	}
}

static bool read_first(const struct elf_file *file, const char *const *names, size_t count,
		       struct elf_section *section)
{
	for (size_t i = 0; i < count; i++) {
		if (elf_file_read(file, names[i], section)) {
			relocate(file, section);
			return true;
		}
	}
	return false;
}

static struct cursor cursor_at(const struct table *table, uint64_t address)
{
	struct cursor cursor = table->section.data;

	cursor.at = address - table->section.address;
	return cursor;
}

static uint64_t entry_of(const struct table *table, uint64_t function)
{
	struct cursor index =
		cursor_at(table, table->words[WORD_INDEX] + function * 2 * table->field_size);

	return cursor_unsigned(&index, table->field_size);
}

static const struct format *format_at(const struct table *table, uint64_t header)
{
	struct cursor cursor = cursor_at(table, header);
	uint32_t magic = cursor_unsigned(&cursor, sizeof(magic));

	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
		if (formats[i].magic == magic)
			return &formats[i];
	return NULL;
}

static bool read_moduledata(struct table *table, struct cursor data)
{
	uint64_t *words = table->words, length;

	words[WORD_HEADER] = cursor_unsigned(&data, table->word_size);
	table->format = format_at(table, words[WORD_HEADER]);
	if (!table->format)
		return false;
	table->field_size = table->format->wide ? table->word_size : sizeof(uint32_t);
	for (size_t i = 1; i < WORD_COUNT; i++)
		words[i] = cursor_unsigned(&data, table->word_size);
	length = words[WORD_INDEX_LENGTH];
	/* The index ends with the end of the code. A layout that we do not know fails here. */
	return !data.failed && length > 1 && length <= SYMTAB_SYMBOLS_MAX &&
	       words[WORD_FIRST_PC] < words[WORD_END_PC] &&
	       entry_of(table, length - 1) - entry_of(table, 0) ==
		       words[WORD_END_PC] - words[WORD_FIRST_PC];
}

static bool read_function(const struct table *table, uint64_t number,
			  struct pclntab_function *function)
{
	const uint64_t *words = table->words;
	struct cursor index = cursor_at(table, words[WORD_INDEX] + number * 2 * table->field_size);
	uint64_t entry = cursor_unsigned(&index, table->field_size);
	struct cursor record =
		cursor_at(table, words[WORD_RECORDS] + cursor_unsigned(&index, table->field_size));
	uint64_t end = cursor_unsigned(&index, table->field_size);
	uint64_t own_entry = cursor_unsigned(&record, table->field_size);
	struct cursor names = cursor_at(table, words[WORD_NAMES] + cursor_unsigned(&record, 4));

	names.size = MIN(names.size, names.at + NAME_BYTES_MAX);
	function->name = cursor_string(&names);
	function->start = words[WORD_FIRST_PC] + entry - entry_of(table, 0);
	function->size = end - entry;
	cursor_take(&record, 2 * sizeof(uint32_t));
	function->sp_program = cursor_unsigned(&record, sizeof(uint32_t));
	cursor_take(&record, table->format->flags_gap);
	function->flags = cursor_unsigned(&record, 1);
	return !index.failed && !record.failed && own_entry == entry && entry < end;
}

struct cursor pclntab_read(const struct elf_file *file, pclntab_visitor *visit, void *context)
{
	struct table table = { .word_size = file->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4 };
	struct pclntab_function function;
	struct elf_section data;
	struct cursor programs;
	const uint8_t *bytes;

	if (!read_first(file, moduledata_sections, G_N_ELEMENTS(moduledata_sections), &data) ||
	    !read_first(file, table_sections, G_N_ELEMENTS(table_sections), &table.section))
		return (struct cursor){};
	while (!read_moduledata(&table, data.data))
		if (!cursor_take(&data.data, table.word_size))
			return (struct cursor){};
	for (uint64_t i = 0; i + 1 < table.words[WORD_INDEX_LENGTH]; i++)
		if (read_function(&table, i, &function))
			visit(context, &function);
	programs = cursor_at(&table, table.words[WORD_PROGRAMS]);
	bytes = cursor_take(&programs, table.words[WORD_PROGRAMS_SIZE]);
	return (struct cursor){ bytes, bytes ? table.words[WORD_PROGRAMS_SIZE] : 0, 0, !bytes };
}

static void add_symbol(void *builder, const struct pclntab_function *function)
{
	symtab_builder_add(builder, function->start, function->size, function->name,
			   strlen(function->name), 0);
}

void pclntab_add_symbols(struct symtab_builder *builder, const struct elf_file *file)
{
	pclntab_read(file, add_symbol, builder);
}
