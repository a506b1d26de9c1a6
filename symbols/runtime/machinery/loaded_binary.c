#include "symbols/runtime/machinery/loaded_binary.h"

#include "symbols/core/image.h"
#include "symbols/fs/hang_guard.h"
#include "symbols/runtime/machinery/code_references.h"

/* An interpreter with all of its extensions linked in has a quarter of this. */
#define BINARY_BYTES_MAX (128 << 20)
#define DATA_BYTES_MAX (16 << 20)
#define SEGMENTS_MAX 16
#define NAME_BYTES_MAX 96

static bool copy_segments(struct loaded_binary *binary, const struct elf_file *file)
{
	g_autoptr(GArray) list = elf_file_segments(file, 0);
	const struct segment *segments = (const struct segment *)list->data;

	if (!list->len || list->len > SEGMENTS_MAX)
		return false;
	binary->start = segments[0].address;
	binary->size =
		segments[list->len - 1].address + segments[list->len - 1].size - binary->start;
	if (binary->size > BINARY_BYTES_MAX || binary->start + binary->size < binary->start)
		return false;
	binary->bytes = g_malloc0(binary->size);
	for (const struct segment *segment = segments; segment < segments + list->len; segment++) {
		uint8_t *bytes = loaded_binary_at(binary, segment->address, segment->size);

		if (segment->size && (!bytes || segment->size > file->read_limit ||
				      !elf_file_copy(file, segment->offset, bytes, segment->size)))
			return false;
	}
	return true;
}

/* Packed relocations (SHT_RELR) need no work: their addends are in place. */
static void relocate(struct loaded_binary *binary, const struct elf_file *file, Elf_Scn *section,
		     const GElf_Shdr *header)
{
	Elf_Data *symbols = elf_file_symbols(elf_getscn(file->elf, header->sh_link));
	Elf_Data *relocations = elf_getdata(section, NULL);
	GElf_Rela relocation;

	for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
		uint8_t *place = loaded_binary_at(binary, relocation.r_offset, POINTER_SIZE);
		uint64_t value = relocation.r_addend;
		GElf_Sym symbol;

		if (gelf_getsym(symbols, GELF_R_SYM(relocation.r_info), &symbol))
			value += symbol.st_value;
		if (place)
			memcpy(place, &value, sizeof(value));
	}
}

bool loaded_binary_read(struct loaded_binary *binary, const struct elf_file *file)
{
	FS_HANG_GUARD(file->status.st_dev);
	uint64_t bytes_left = BINARY_BYTES_MAX;
	GElf_Shdr header;

	*binary =
		(struct loaded_binary){ .writable = elf_file_segments(file, PF_W),
					.is_position_independent = file->header.e_type == ET_DYN };
	if (file->header.e_machine != code_references_machine ||
	    file->header.e_ident[EI_CLASS] != ELFCLASS64 || !copy_segments(binary, file))
		return false;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA ||
		    !(header.sh_flags & SHF_ALLOC) || header.sh_size > bytes_left)
			continue;
		bytes_left -= header.sh_size;
		relocate(binary, file, section, &header);
	}
	return true;
}

void loaded_binary_clear(struct loaded_binary *binary)
{
	g_array_unref(binary->writable);
	g_free(binary->bytes);
}

const char *loaded_binary_name(const struct loaded_binary *binary, uint64_t address)
{
	const char *name = (const char *)loaded_binary_at(binary, address, NAME_BYTES_MAX);

	if (!address || !name || !(g_ascii_isalpha(name[0]) || name[0] == '_'))
		return NULL;
	for (size_t i = 1; i < NAME_BYTES_MAX; i++)
		if (!g_ascii_isalnum(name[i]) && (!name[i] || !strchr("_.-", name[i])))
			return name[i] ? NULL : name;
	return NULL;
}

void loaded_binary_foreach_word(const struct loaded_binary *binary,
				void (*visit)(void *context, uint64_t address), void *context)
{
	uint64_t words_left = DATA_BYTES_MAX / POINTER_SIZE;

	for (size_t i = 0; i < binary->writable->len; i++) {
		const struct segment *data = &g_array_index(binary->writable, struct segment, i);

		for (uint64_t at = -data->address % POINTER_SIZE; at < data->size && words_left;
		     at += POINTER_SIZE, words_left--)
			if (loaded_binary_word(binary, data->address + at, 0))
				visit(context, data->address + at);
	}
}
