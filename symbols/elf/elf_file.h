/*
 * An open ELF file. It is read with read(), never mapped, so a file that shrinks gives errors
 * rather than SIGBUS. One thread at a time.
 */
#pragma once

#include <gelf.h>
#include <glib.h>
#include <stdbool.h>
#include <sys/stat.h>

#include "config/base/cursor.h"

/* A section that is larger is treated as absent. */
#define ELF_SECTION_MAX (UINT64_C(2) << 30)
/* The part of a file's read limit that does not depend on what it stores. */
#define ELF_FREE_BYTES (UINT64_C(64) << 20)
/* ELFCOMPRESS_ZSTD, which older headers lack. */
#define ELF_COMPRESSED_BY_ZSTD 2

struct elf_file {
	int fd; /* -1 in memory */
	struct stat status;
	GBytes *memory;
	Elf *elf;
	GElf_Ehdr header;
	const uint8_t *build_id;
	size_t build_id_size;
	uint64_t read_limit; /* the most that may be read or inflated of it at once */
	/*
	 * Of a member of an archive: `fd` is then a copy, and `status` the archive's but for size.
	 */
	uint64_t member_offset;
	char *member_name;
};

struct elf_section {
	struct cursor data;
	uint64_t address;
};

/*
 * These take over the descriptor or the bytes. They return NULL for what is not ELF, or has tables
 * that are far larger than the bytes which the file really stores. Only then is errno EFBIG.
 */
struct elf_file *elf_file_open(int fd);
struct elf_file *elf_file_from_bytes(GBytes *bytes);
void elf_file_close(struct elf_file *file);

/* For a pointer to a file, which may be NULL: closes the file at the end of its scope. */
#define SCOPED_ELF __attribute__((cleanup(elf_file_close_scoped)))

static inline void elf_file_close_scoped(struct elf_file **file)
{
	elf_file_close(*file);
}

/* What `read_limit` is set to. It needs only the descriptor and the status. */
uint64_t elf_file_read_limit(const struct elf_file *file);

/* A second handle, for another owner. */
struct elf_file *elf_file_clone(const struct elf_file *file);

/* Closes the descriptor. What has been read stays. */
void elf_file_detach(struct elf_file *file);

bool elf_file_has_build_id(const struct elf_file *file, const uint8_t *id, size_t size);
char *elf_file_build_id_text(const struct elf_file *file);

/* The loadable segments that have all of these PF_* flags, as struct segment. */
GArray *elf_file_segments(const struct elf_file *file, unsigned int flags);

/* Copies bytes from a file offset. False unless all are there. */
bool elf_file_copy(const struct elf_file *file, uint64_t offset, void *bytes, size_t size);

/* The entries of a linked section, or NULL if it is not a symbol table. */
Elf_Data *elf_file_symbols(Elf_Scn *table);

/* Finds a symbol that the file defines in its table of this type, SHT_DYNSYM or SHT_SYMTAB. */
bool elf_file_find_symbol(const struct elf_file *file, unsigned int type, const char *name,
			  GElf_Sym *symbol);

/* The address of a dynamic symbol, or 0 if the file does not define it. */
uint64_t elf_file_export(const struct elf_file *file, const char *name);

/* Copies what the file has for a virtual address, before relocation. False unless all is there. */
bool elf_file_copy_at(const struct elf_file *file, uint64_t address, void *bytes, size_t size);

/* Steps from `*section`, at first NULL, to the next. Returns its name, or NULL after the last. */
const char *elf_next_section(Elf *elf, Elf_Scn **section, GElf_Shdr *header);

/* These find only sections that have contents. */
Elf_Scn *elf_file_find(const struct elf_file *file, const char *name, GElf_Shdr *header);
Elf_Scn *elf_file_find_type(const struct elf_file *file, unsigned int type, GElf_Shdr *header);
bool elf_file_read(const struct elf_file *file, const char *name, struct elf_section *section);

bool elf_file_has_dwarf(const struct elf_file *file);

/*
 * Tells apart files that have one build id. It covers the tables that names and unwind rules come
 * from, and the start of each other section.
 */
uint32_t checksum_of_sections(const struct elf_file *file);

/* Whether all of the file has the checksum that .gnu_debuglink gives. */
bool checksum_of_file_is(const struct elf_file *file, uint32_t expected);

/*
 * Opens .gnu_debugdata (MiniDebugInfo), an xz-compressed ELF file with the symbols that .dynsym
 * lacks. NULL if there is none, if it is damaged, or with errno EFBIG if it is too large.
 */
struct elf_file *mini_debug_open(const struct elf_file *file);

/* Opens ktop's own vDSO, which every process of the same ABI maps too. */

struct elf_file *vdso_open(void);
