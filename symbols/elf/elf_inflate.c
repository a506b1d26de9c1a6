#include "symbols/elf/elf_inflate.h"

#include <zstd.h>

/* libdw goes by the name alone, and takes any that begins with .z for GNU-style compression. */
uint64_t elf_inflated_size(const struct elf_file *file, Elf_Scn *section, const GElf_Shdr *header,
			   const char *name)
{
	uint64_t packing[2];
	GElf_Chdr packed;

	if (header->sh_type == SHT_NOBITS ||
	    (header->sh_flags & SHF_ALLOC && !strstr(name, "debug")))
		return 0;
	if (header->sh_size > file->read_limit)
		return header->sh_size;
	if (gelf_getchdr(section, &packed))
		return g_str_has_prefix(name, ".z") ? UINT64_MAX
						    : MAX(packed.ch_size, header->sh_size);
	if (g_str_has_prefix(name, ".z") &&
	    elf_file_copy(file, header->sh_offset - 4, packing, sizeof(packing)) &&
	    !memcmp((char *)packing + 4, "ZLIB", 4))
		return MAX(GUINT64_FROM_BE(packing[1]), header->sh_size);
	return header->sh_size;
}

bool elf_inflate_zstd(const struct elf_file *file, Elf_Scn *section, GPtrArray *buffers)
{
	GElf_Shdr header;
	GElf_Chdr packed;
	Elf_Data *data;
	size_t skipped;
	void *bytes;

	if (!gelf_getchdr(section, &packed) || packed.ch_type != ELF_COMPRESSED_BY_ZSTD)
		return true;
	data = elf_getdata(section, NULL);
	if (!data || !gelf_getshdr(section, &header) || !(bytes = g_try_malloc(packed.ch_size)))
		return false;
	g_ptr_array_add(buffers, bytes);
	skipped = gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT);
	if (ZSTD_decompress(bytes, packed.ch_size, (char *)data->d_buf + skipped,
			    data->d_size - skipped) != packed.ch_size)
		return false;
	data->d_buf = bytes;
	data->d_size = packed.ch_size;
	data->d_type = ELF_T_BYTE;
	header.sh_flags &= ~SHF_COMPRESSED;
	return gelf_update_shdr(section, &header);
}

struct cursor elf_inflate(const struct elf_file *file, Elf_Scn *section, const char *name,
			  GPtrArray *buffers)
{
	GElf_Chdr packed;
	Elf_Data *data;

	if (!elf_inflate_zstd(file, section, buffers) ||
	    (gelf_getchdr(section, &packed) && elf_compress(section, 0, 0) < 0) ||
	    (g_str_has_prefix(name, ".z") && elf_compress_gnu(section, 0, 0) < 0) ||
	    !(data = elf_getdata(section, NULL)) || !data->d_buf)
		return (struct cursor){};
	return (struct cursor){ .bytes = data->d_buf, .size = data->d_size };
}
