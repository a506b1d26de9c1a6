#include "symbols/kernel/ko_file.h"

#include <lzma.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include "config/base/fd.h"
#include "symbols/fs/open_in_root.h"
#include "symbols/kernel/kernel_symtab.h"
#include "symbols/kernel/running_kernel.h"

#define INDEX_BYTES_MAX (64 << 20)

/* Each returns how many of KO_BYTES_MAX it has filled, or 0. */
typedef size_t unpacker(const uint8_t *packed, size_t size, uint8_t *out);

static size_t unpack_xz(const uint8_t *packed, size_t size, uint8_t *out)
{
	uint64_t memory = KO_BYTES_MAX;
	size_t taken = 0, filled = 0;

	lzma_ret result = lzma_stream_buffer_decode(&memory, 0, NULL, packed, &taken, size, out,
						    &filled, KO_BYTES_MAX);

	return result == LZMA_OK ? filled : 0;
}

static size_t unpack_zstd(const uint8_t *packed, size_t size, uint8_t *out)
{
	size_t filled = ZSTD_decompress(out, KO_BYTES_MAX, packed, size);

	return ZSTD_isError(filled) ? 0 : filled;
}

static size_t unpack_gzip(const uint8_t *packed, size_t size, uint8_t *out)
{
	z_stream stream = { .next_in = (uint8_t *)packed,
			    .avail_in = size,
			    .next_out = out,
			    .avail_out = KO_BYTES_MAX };
	bool whole = inflateInit2(&stream, 16 + MAX_WBITS) == Z_OK &&
		     inflate(&stream, Z_FINISH) == Z_STREAM_END;

	inflateEnd(&stream);
	return whole ? stream.total_out : 0;
}

static const struct {
	const char *suffix;
	unpacker *unpack;
} packings[] = {
	{ ".xz", unpack_xz },
	{ ".zst", unpack_zstd },
	{ ".gz", unpack_gzip },
};

/* Closes the descriptor. A zero follows the bytes. */
static void *read_whole(int fd, size_t limit, size_t *size)
{
	struct stat status;
	char *bytes = NULL;

	if (fd < 0)
		return NULL;
	if (!fstat(fd, &status) && (size_t)status.st_size <= limit) {
		*size = status.st_size;
		bytes = g_malloc0(*size + 1);
		if (read(fd, bytes, *size) != status.st_size)
			g_clear_pointer(&bytes, g_free);
	}
	close(fd);
	return bytes;
}

static struct elf_file *open_packed(int fd, unpacker *unpack)
{
	size_t size = 0;
	g_autofree uint8_t *packed = read_whole(fd, KO_BYTES_MAX, &size);
	/* Only the pages that get filled take memory. */
	g_autofree uint8_t *out = packed ? g_try_malloc(KO_BYTES_MAX) : NULL;

	if (!out || !(size = unpack(packed, size, out)))
		return NULL;
	return elf_file_from_bytes(g_bytes_new_take(g_realloc(g_steal_pointer(&out), size), size));
}

static struct elf_file *open_ko(int root, const char *path)
{
	int fd = root_open(root, path);

	for (size_t i = 0; i < G_N_ELEMENTS(packings); i++)
		if (g_str_has_suffix(path, packings[i].suffix))
			return open_packed(fd, packings[i].unpack);
	return elf_file_open(fd);
}

/* A file's name may have a dash where the module's has an underscore. */
static bool is_file_of(const char *path, const char *module)
{
	const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;

	for (; *module; module++, name++)
		if (*name != *module && !(*name == '-' && *module == '_'))
			return false;
	return g_str_has_prefix(name, ".ko");
}

/* A line of modules.dep is "kernel/fs/xfs/xfs.ko.xz: what it needs". */
static struct elf_file *find(int root, const char *module, const char *id, char **found)
{
	g_autofree char *release = running_release();
	g_autofree char *index_path = g_strdup_printf("/lib/modules/%s/modules.dep", release);
	size_t size;
	g_autofree char *index = read_whole(root_open(root, index_path), INDEX_BYTES_MAX, &size);

	for (char *rest = index, *line; (line = strsep(&rest, "\n"));) {
		g_autofree char *path = NULL;
		SCOPED_ELF struct elf_file *file = NULL;

		line[strcspn(line, ":")] = 0;
		if (!is_file_of(line, module))
			continue;
		path = g_strdup_printf("/lib/modules/%s/%s", release, line);
		file = open_ko(root, path);
		if (file && running_is_build(file, id)) {
			*found = g_steal_pointer(&path);
			return g_steal_pointer(&file);
		}
	}
	return NULL;
}

/* 0 for a section that is not code or has been freed: sysfs still lists those of init code. */
static uint64_t address_of(const struct elf_file *file, const GElf_Shdr *header, const char *module)
{
	g_autofree char *text = NULL;
	const char *name;
	size_t names;

	if (!(header->sh_flags & SHF_EXECINSTR) || elf_getshdrstrndx(file->elf, &names))
		return 0;
	name = elf_strptr(file->elf, names, header->sh_name);
	if (!name || strchr(name, '/') || g_str_has_prefix(name, ".init") ||
	    g_str_has_prefix(name, ".exit"))
		return 0;
	text = file_read_text("/sys/module/%s/sections/%s", module, name);
	return text ? g_ascii_strtoull(text, NULL, 16) : 0;
}

static struct symtab *read_loaded_symbols(const struct elf_file *file, const char *module,
					  uint64_t *start, uint64_t *end)
{
	struct kernel_symtab list = kernel_symtab_begin();
	Elf_Scn *section = NULL;
	struct symtab *symtab;
	GElf_Shdr header;

	*start = UINT64_MAX;
	*end = 0;
	while ((section = elf_nextscn(file->elf, section)) && gelf_getshdr(section, &header)) {
		uint64_t base = address_of(file, &header, module);

		if (!base || !header.sh_size)
			continue;
		kernel_symtab_add_section(&list, file, section, base, base, base + header.sh_size);
		*start = MIN(*start, base);
		*end = MAX(*end, base + header.sh_size);
	}
	symtab = kernel_symtab_finish(&list);
	if (!symtab_count(symtab))
		g_clear_pointer(&symtab, symtab_free);
	return symtab;
}

struct elf_file *ko_file_open(const struct symbol_settings *settings, const char *module,
			      const char *id, char **path)
{
	SCOPED_FD int root = running_root(settings);

	return find(root, module, id, path);
}

struct symtab *ko_file_read(const struct symbol_settings *settings, const char *module,
			    uint64_t *start, uint64_t *end)
{
	g_autofree char *id = running_module_build_id(module), *path = NULL;
	SCOPED_ELF struct elf_file *file = id ? ko_file_open(settings, module, id, &path) : NULL;

	if (!file)
		return NULL;
	g_info("names of [%s] come from %s", module, path);
	return read_loaded_symbols(file, module, start, end);
}
