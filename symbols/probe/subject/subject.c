#include "symbols/probe/subject/subject.h"

#include <unistd.h>

#include "symbols/probe/arch.h"
#include "symbols/source/debug_info.h"

#define CODE_BYTES_MAX (16 << 20)

struct subject *subject_new(void)
{
	struct subject *subject = g_new0(struct subject, 1);

	subject->root = -1;
	subject->functions = g_array_new(false, false, sizeof(struct subject_function));
	subject->names = g_string_chunk_new(1 << 16);
	return subject;
}

void subject_free(struct subject *subject)
{
	if (!subject)
		return;
	dwarf_cfi_end(subject->eh_frame);
	if (subject->relocator)
		dwfl_end(subject->relocator);
	else if (subject->info)
		debug_info_free(subject->info);
	else
		dwarf_end(subject->dwarf);
	elf_file_close(subject->file);
	elf_file_close(subject->debug);
	if (subject->root >= 0)
		close(subject->root);
	g_clear_pointer(&subject->listed, g_hash_table_unref);
	g_array_unref(subject->functions);
	g_string_chunk_free(subject->names);
	g_free(subject->module);
	g_free(subject->name);
	g_free(subject);
}

static void add_table(struct subject *subject, Elf *elf, Elf_Data *symbols, size_t names)
{
	GElf_Shdr section;
	GElf_Sym symbol;

	for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
		const char *name = elf_strptr(elf, names, symbol.st_name);
		unsigned int type = GELF_ST_TYPE(symbol.st_info);
		struct subject_function function = { NULL, symbol.st_value, symbol.st_size,
						     type == STT_GNU_IFUNC };

		/* A label without a type may well be data among the code. */
		if (!name || (type != STT_FUNC && !function.indirect) || !symbol.st_shndx ||
		    !gelf_getshdr(elf_getscn(elf, symbol.st_shndx), &section))
			continue;
		if (subject->relocator)
			function.address += section.sh_addr;
		function.name = g_string_chunk_insert_len(subject->names, name, strcspn(name, "@"));
		g_array_append_val(subject->functions, function);
	}
}

void subject_add_functions(struct subject *subject, Elf *elf)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	while ((section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header))
		if ((header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM) &&
		    header.sh_size <= ELF_SECTION_MAX)
			add_table(subject, elf, elf_getdata(section, NULL), header.sh_link);
}

const char *subject_section(const struct subject *subject, uint64_t address, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;
	size_t names;

	if (elf_getshdrstrndx(subject->layout, &names))
		return NULL;
	while ((section = elf_nextscn(subject->layout, section)) && gelf_getshdr(section, header))
		if ((header->sh_flags & (SHF_ALLOC | SHF_TLS)) == SHF_ALLOC &&
		    address - header->sh_addr < header->sh_size)
			return elf_strptr(subject->layout, names, header->sh_name);
	return NULL;
}

bool subject_has_code(const struct subject *subject, uint64_t address)
{
	GElf_Shdr header;
	const char *name = subject_section(subject, address, &header);

	if (!subject->layout)
		return true;
	return name && header.sh_flags & SHF_EXECINSTR &&
	       !(subject->is_kernel && (strstr(name, "init.") || strstr(name, "exit.")));
}

const struct subject_function *subject_function_at(const struct subject *subject, uint64_t address)
{
	const struct subject_function *best = NULL;

	for (size_t i = 0; i < subject->functions->len; i++) {
		const struct subject_function *function =
			&g_array_index(subject->functions, struct subject_function, i);

		if (address - function->address < MAX(function->size, 1) &&
		    (!best || function->address > best->address))
			best = function;
	}
	return best;
}

bool subject_file_offset(const struct subject *subject, uint64_t address, uint64_t *offset)
{
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(subject->file->elf, i, &header); i++) {
		*offset = address - header.p_vaddr + header.p_offset;
		if (header.p_type == PT_LOAD && header.p_flags & PF_X &&
		    address - header.p_vaddr < header.p_filesz)
			return true;
	}
	return false;
}

GBytes *subject_read_code(const struct subject *subject, uint64_t address, uint64_t size)
{
	g_autofree void *bytes = NULL;
	uint64_t offset;

	if (subject->is_kernel || !size || size > CODE_BYTES_MAX ||
	    !subject_file_offset(subject, address, &offset))
		return NULL;
	bytes = g_malloc(size);
	if (!elf_file_copy(subject->file, offset, bytes, size))
		return NULL;
	return g_bytes_new_take(g_steal_pointer(&bytes), size);
}

uint64_t subject_got_slot(const struct subject *subject, uint64_t variable)
{
	Elf_Data *relocations, *symbols;
	GElf_Rela relocation;
	GElf_Shdr header;
	GElf_Sym symbol;

	if (subject->is_kernel)
		return 0;
	relocations = elf_getdata(elf_file_find(subject->file, ".rela.dyn", &header), NULL);
	symbols = elf_getdata(elf_file_find_type(subject->file, SHT_DYNSYM, &header), NULL);
	for (int i = 0; gelf_getrela(relocations, i, &relocation); i++)
		if (GELF_R_TYPE(relocation.r_info) == probe_arch.got_relocation &&
		    gelf_getsym(symbols, GELF_R_SYM(relocation.r_info), &symbol) &&
		    symbol.st_shndx && symbol.st_value == variable)
			return relocation.r_offset;
	return 0;
}
