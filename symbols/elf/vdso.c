#include "symbols/elf/vdso.h"

#include <sys/auxv.h>

struct elf_file *vdso_open(void)
{
	const Elf64_Ehdr *header = GSIZE_TO_POINTER(getauxval(AT_SYSINFO_EHDR));

	if (!header)
		return NULL;
	/* The section headers come last. */
	return elf_file_from_bytes(
		g_bytes_new(header, header->e_shoff + header->e_shnum * header->e_shentsize));
}
