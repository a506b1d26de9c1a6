#include "symbols/core/variables.h"

#include <unistd.h>

/* Linkers make about four. */
#define SEGMENTS_MAX 32

struct variables {
	struct symtab *symtab;
	uint64_t page_mask;
	unsigned int segment_count;
	Elf64_Phdr segments[SEGMENTS_MAX];
};

struct variables *variables_new(struct symtab *symtab)
{
	struct variables *variables = g_new0(struct variables, 1);

	variables->symtab = symtab;
	variables->page_mask = sysconf(_SC_PAGESIZE) - 1;
	return variables;
}

void variables_add_segment(struct variables *variables, const Elf64_Phdr *segment)
{
	if (variables->segment_count < SEGMENTS_MAX)
		variables->segments[variables->segment_count++] = *segment;
}

void variables_free(struct variables *variables)
{
	if (variables)
		symtab_free(variables->symtab);
	g_free(variables);
}

uint64_t variables_count(const struct variables *variables)
{
	return symtab_count(variables->symtab);
}

static bool maps_code_at(const struct variables *variables, const Elf64_Phdr *segment,
			 uint64_t offset)
{
	return segment->p_flags & PF_X && offset >= (segment->p_offset & ~variables->page_mask) &&
	       offset < segment->p_offset + segment->p_filesz;
}

static bool segment_matches(const struct variables *variables, const Elf64_Phdr *segment,
			    const struct data_address *data, uint64_t address)
{
	uint64_t inside = address - segment->p_vaddr;
	uint64_t file_end = segment->p_vaddr + segment->p_filesz;

	if (inside >= segment->p_memsz)
		return false;
	if (!data->anonymous)
		return data->offset == segment->p_offset + inside;
	/* A segment that is all .bss has no page of the file. */
	return address - data->offset ==
		       ((file_end + variables->page_mask) & ~variables->page_mask) ||
	       (!segment->p_filesz && address - data->offset == (file_end & ~variables->page_mask));
}

bool variables_address(const struct variables *variables, uint64_t code_offset,
		       const struct data_address *data, uint64_t *address)
{
	const Elf64_Phdr *first = variables->segments, *end = first + variables->segment_count;
	const Elf64_Phdr *code = NULL;

	for (const Elf64_Phdr *segment = first; segment < end; segment++) {
		if (!maps_code_at(variables, segment, code_offset))
			continue;
		if (code)
			return false;
		code = segment;
	}
	if (!code)
		return false;
	*address = code_offset - code->p_offset + code->p_vaddr + data->distance;
	for (const Elf64_Phdr *segment = first; segment < end; segment++)
		if (segment_matches(variables, segment, data, *address))
			return true;
	return false;
}

const char *variables_name(struct variables *variables, uint64_t address, bool demangled)
{
	const struct symbol *symbol = symtab_find(variables->symtab, address);

	if (!symbol || !symbol->name)
		return NULL;
	return symtab_shown_name(variables->symtab, symbol, demangled);
}
