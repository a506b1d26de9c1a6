#include "symbols/probe/probed_object.h"

#include <unistd.h>

#include "symbols/dwarf/debug_info.h"
#include "symbols/probe/probe_arch.h"

#define CODE_BYTES_MAX (16 << 20)

struct probed_object *probed_object_new(void)
{
	struct probed_object *object = g_new0(struct probed_object, 1);

	object->root = -1;
	object->functions = g_array_new(false, false, sizeof(struct object_function));
	object->names = g_string_chunk_new(1 << 16);
	return object;
}

void probed_object_free(struct probed_object *object)
{
	if (!object)
		return;
	dwarf_cfi_end(object->eh_frame);
	if (object->relocator)
		dwfl_end(object->relocator);
	else if (object->info)
		debug_info_free(object->info);
	else
		dwarf_end(object->dwarf);
	elf_file_close(object->file);
	elf_file_close(object->debug);
	if (object->root >= 0)
		close(object->root);
	g_clear_pointer(&object->listed, g_hash_table_unref);
	g_array_unref(object->functions);
	g_string_chunk_free(object->names);
	g_free(object->module);
	g_free(object->name);
	g_free(object);
}

static void add_table(struct probed_object *object, Elf *elf, Elf_Data *symbols, size_t names)
{
	GElf_Shdr section;
	GElf_Sym symbol;

	for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
		const char *name = elf_strptr(elf, names, symbol.st_name);
		unsigned int type = GELF_ST_TYPE(symbol.st_info);
		struct object_function function = { NULL, symbol.st_value, symbol.st_size,
						    type == STT_GNU_IFUNC };

		/* A label without a type may well be data among the code. */
		if (!name || (type != STT_FUNC && !function.indirect) || !symbol.st_shndx ||
		    !gelf_getshdr(elf_getscn(elf, symbol.st_shndx), &section))
			continue;
		if (object->relocator)
			function.address += section.sh_addr;
		function.name = g_string_chunk_insert_len(object->names, name, strcspn(name, "@"));
		g_array_append_val(object->functions, function);
	}
}

void object_add_functions(struct probed_object *object, Elf *elf)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	while ((section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header))
		if ((header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM) &&
		    header.sh_size <= ELF_SECTION_MAX)
			add_table(object, elf, elf_getdata(section, NULL), header.sh_link);
}

const char *object_section(const struct probed_object *object, uint64_t address, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;
	size_t names;

	if (elf_getshdrstrndx(object->layout, &names))
		return NULL;
	while ((section = elf_nextscn(object->layout, section)) && gelf_getshdr(section, header))
		if ((header->sh_flags & (SHF_ALLOC | SHF_TLS)) == SHF_ALLOC &&
		    address - header->sh_addr < header->sh_size)
			return elf_strptr(object->layout, names, header->sh_name);
	return NULL;
}

bool object_has_code(const struct probed_object *object, uint64_t address)
{
	GElf_Shdr header;
	const char *name = object_section(object, address, &header);

	if (!object->layout)
		return true;
	return name && header.sh_flags & SHF_EXECINSTR &&
	       !(object->is_kernel && (strstr(name, "init.") || strstr(name, "exit.")));
}

const struct object_function *object_function_at(const struct probed_object *object,
						 uint64_t address)
{
	const struct object_function *best = NULL;

	for (size_t i = 0; i < object->functions->len; i++) {
		const struct object_function *function =
			&g_array_index(object->functions, struct object_function, i);

		if (address - function->address < MAX(function->size, 1) &&
		    (!best || function->address > best->address))
			best = function;
	}
	return best;
}

bool object_file_offset(const struct probed_object *object, uint64_t address, uint64_t *offset)
{
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(object->file->elf, i, &header); i++) {
		*offset = address - header.p_vaddr + header.p_offset;
		if (header.p_type == PT_LOAD && header.p_flags & PF_X &&
		    address - header.p_vaddr < header.p_filesz)
			return true;
	}
	return false;
}

GBytes *object_read_code(const struct probed_object *object, uint64_t address, uint64_t size)
{
	g_autofree void *bytes = NULL;
	uint64_t offset;

	if (object->is_kernel || !size || size > CODE_BYTES_MAX ||
	    !object_file_offset(object, address, &offset))
		return NULL;
	bytes = g_malloc(size);
	if (!elf_file_copy(object->file, offset, bytes, size))
		return NULL;
	return g_bytes_new_take(g_steal_pointer(&bytes), size);
}

uint64_t object_got_slot(const struct probed_object *object, uint64_t variable)
{
	Elf_Data *relocations, *symbols;
	GElf_Rela relocation;
	GElf_Shdr header;
	GElf_Sym symbol;

	if (object->is_kernel)
		return 0;
	relocations = elf_getdata(elf_file_find(object->file, ".rela.dyn", &header), NULL);
	symbols = elf_getdata(elf_file_find_type(object->file, SHT_DYNSYM, &header), NULL);
	for (int i = 0; gelf_getrela(relocations, i, &relocation); i++)
		if (GELF_R_TYPE(relocation.r_info) == probe_arch.got_relocation &&
		    gelf_getsym(symbols, GELF_R_SYM(relocation.r_info), &symbol) &&
		    symbol.st_shndx && symbol.st_value == variable)
			return relocation.r_offset;
	return 0;
}
