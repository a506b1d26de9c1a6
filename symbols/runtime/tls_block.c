#include "symbols/runtime/tls_block.h"

#include <string.h>

#include "symbols/core/arch.h"

#define TLS_SIZE_MAX (1 << 24)
#define TLS_MODULES_MAX 4096

/* x86-64 has the blocks below the thread pointer, and arm64 after two words above it. */
#define BLOCKS_ARE_BELOW (ARCH_ELF_MACHINE == EM_X86_64)

static const struct {
	unsigned int machine, type;
	enum tls_model model;
} relocations[] = {
	{ EM_X86_64, R_X86_64_TPOFF64, TLS_INITIAL_EXEC },
	{ EM_X86_64, R_X86_64_DTPMOD64, TLS_DYNAMIC },
	{ EM_X86_64, R_X86_64_TLSDESC, TLS_DESCRIPTOR },
	{ EM_AARCH64, R_AARCH64_TLS_TPREL, TLS_INITIAL_EXEC },
	{ EM_AARCH64, R_AARCH64_TLS_DTPMOD, TLS_DYNAMIC },
	{ EM_AARCH64, R_AARCH64_TLSDESC, TLS_DESCRIPTOR },
};

static bool find_segment(const struct elf_file *file, unsigned int type, GElf_Phdr *segment)
{
	for (int i = 0; gelf_getphdr(file->elf, i, segment); i++)
		if (segment->p_type == type)
			return true;
	return false;
}

/* Takes a relocation that refers to a variable of the binary itself. */
static bool take_relocation(const GElf_Rela *relocation, Elf_Data *symbols, struct tls_block *block)
{
	size_t index = GELF_R_SYM(relocation->r_info);
	GElf_Sym symbol = {};

	for (size_t i = 0; i < G_N_ELEMENTS(relocations); i++) {
		if (relocations[i].machine != ARCH_ELF_MACHINE ||
		    relocations[i].type != GELF_R_TYPE(relocation->r_info))
			continue;
		if (index && (!gelf_getsym(symbols, index, &symbol) || !symbol.st_shndx))
			return false;
		block->model = relocations[i].model;
		block->slot = relocation->r_offset;
		block->offset = symbol.st_value + relocation->r_addend;
		return true;
	}
	return false;
}

static bool find_slot(const struct elf_file *file, struct tls_block *block)
{
	static const char *const sections[] = { ".rela.dyn", ".rela.plt" };
	GElf_Shdr header;
	Elf_Scn *table = elf_file_find_type(file, SHT_DYNSYM, &header);
	Elf_Data *symbols = table ? elf_file_symbols(table) : NULL;
	GElf_Rela relocation;

	for (size_t i = 0; i < G_N_ELEMENTS(sections); i++) {
		Elf_Data *data = elf_getdata(elf_file_find(file, sections[i], &header), NULL);

		for (int j = 0; gelf_getrela(data, j, &relocation); j++)
			if (take_relocation(&relocation, symbols, block))
				return true;
	}
	return false;
}

static bool needs_glibc(const struct elf_file *file)
{
	static const char name[] = "libc.so.6";
	struct elf_section strings;

	return elf_file_read(file, ".dynstr", &strings) &&
	       memmem(strings.data.bytes, strings.data.size, name, sizeof(name));
}

bool tls_block_find(const struct elf_file *file, struct tls_block *block)
{
	GElf_Phdr tls;

	if (!find_segment(file, PT_TLS, &tls) || tls.p_memsz > TLS_SIZE_MAX ||
	    tls.p_align > TLS_SIZE_MAX)
		return false;
	*block = (struct tls_block){ .size = tls.p_memsz, .is_glibc = needs_glibc(file) };
	if (find_slot(file, block))
		return true;

	/* A program needs no relocation. Its block is as near as its alignment allows. */
	uint64_t mask = MAX(tls.p_align, 1) - 1;

	if (BLOCKS_ARE_BELOW)
		block->offset = -(tls.p_memsz + (-(tls.p_vaddr + tls.p_memsz) & mask));
	else
		block->offset = 16 + ((tls.p_vaddr - 16) & mask);
	return true;
}

static bool locate_by_index(const struct tls_block *block, uint64_t index,
			    struct tls_location *location)
{
	int32_t dtv = BLOCKS_ARE_BELOW ? 8 : block->is_glibc ? 0 : -8;

	*location = (struct tls_location){ dtv, index * (block->is_glibc ? 16 : 8) };
	return index && index < TLS_MODULES_MAX;
}

bool tls_block_locate(const struct tls_block *block, struct process_memory *memory, uint64_t bias,
		      struct tls_location *location)
{
	if (block->model == TLS_LOCAL_EXEC) {
		*location = (struct tls_location){ .offset = block->offset };
		return true;
	}

	bool is_descriptor = block->model == TLS_DESCRIPTOR;
	uint64_t value = process_memory_u64(memory, bias + block->slot + (is_descriptor ? 8 : 0));

	if (block->model == TLS_DYNAMIC)
		return locate_by_index(block, value, location);
	if (value + TLS_SIZE_MAX > 2 * TLS_SIZE_MAX)
		return is_descriptor &&
		       locate_by_index(block, process_memory_u64(memory, value), location);
	*location = (struct tls_location){ .offset = value - block->offset };
	return value && location->offset;
}
