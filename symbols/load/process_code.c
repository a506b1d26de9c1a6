#include "symbols/load/process_code.h"

#include <fcntl.h>
#include <unistd.h>

#include "symbols/core/image.h"
#include "symbols/core/module_set.h"
#include "symbols/fs/open_in_root.h"
#include "symbols/fs/proc_maps.h"

#define MOVED_BYTES_MAX (UINT64_C(2) << 30)
#define MOVED_PIECES_MAX 64
#define VDSO_BYTES_MAX (256 << 10)
#define CHUNK (256 << 10)

static int open_memory(pid_t tid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/mem", tid);

	return open(path, O_RDONLY | O_CLOEXEC);
}

/* What the kernel told the program at its start, or 0. */
static uint64_t auxiliary_value(pid_t tid, const struct elf_file *abi, uint64_t type)
{
	unsigned int word = abi->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
	g_autofree char *path = g_strdup_printf("/proc/%d/auxv", tid);
	g_autofree char *bytes = NULL;
	struct cursor vector;
	size_t size;

	if (!g_file_get_contents(path, &bytes, &size, NULL))
		return 0;
	vector = (struct cursor){ (const uint8_t *)bytes, size, 0, false };
	while (!vector.failed) {
		uint64_t key = cursor_unsigned(&vector, word);
		uint64_t value = cursor_unsigned(&vector, word);

		if (key == type)
			return value;
	}
	return 0;
}

struct comparison {
	struct moved_code *moved;
	pid_t tid;
	uint64_t bias;
	GArray *code; /* the program's executable segments */
	uint64_t bytes_left;
};

static bool has_file_bytes(const struct comparison *comparison, uint64_t address, uint64_t offset,
			   uint64_t size)
{
	g_autofree char *in_memory = g_malloc(CHUNK), *in_file = g_malloc(CHUNK);
	int memory = open_memory(comparison->tid), file = comparison->moved->program->fd;
	bool same = true;

	if (memory < 0)
		return false;
	for (uint64_t done = 0; same && done < size; done += CHUNK) {
		ssize_t length = MIN(size - done, CHUNK);

		same = pread(memory, in_memory, length, address + done) == length &&
		       pread(file, in_file, length, offset + done) == length &&
		       !memcmp(in_memory, in_file, length);
	}
	close(memory);
	return same;
}

static void compare_range(struct comparison *comparison, uint64_t start, uint64_t end)
{
	GArray *found = comparison->moved->segments;

	for (size_t i = 0; i < comparison->code->len && found->len < MOVED_PIECES_MAX; i++) {
		const struct segment *code = &g_array_index(comparison->code, struct segment, i);
		uint64_t home = code->address + comparison->bias;
		uint64_t from = MAX(start, home), to = MIN(end, home + code->size);
		struct segment piece = { from, to - from, from - comparison->bias };

		if (from >= to || piece.size > comparison->bytes_left)
			continue;
		comparison->bytes_left -= piece.size;
		if (has_file_bytes(comparison, from, code->offset + (from - home), piece.size))
			g_array_append_val(found, piece);
	}
}

static void compare_mappings(struct comparison *comparison)
{
	struct maps *maps = maps_open(comparison->tid, MAPS_CODE);

	for (struct maps_line line; maps_next(maps, &line);)
		if (module_set_is_anonymous(line.path))
			compare_range(comparison, line.start, line.end);
	maps_close(maps);
}

static GArray *code_segments(const struct elf_file *file)
{
	GArray *segments = g_array_new(false, false, sizeof(struct segment));
	GElf_Phdr header;

	for (int i = 0; i < file->header.e_phnum && gelf_getphdr(file->elf, i, &header); i++) {
		struct segment segment = { header.p_offset, header.p_filesz, header.p_vaddr };

		if (header.p_type == PT_LOAD && header.p_flags & PF_X &&
		    segments->len < MOVED_PIECES_MAX)
			g_array_append_val(segments, segment);
	}
	return segments;
}

bool memory_find_moved_code(pid_t tid, struct moved_code *moved)
{
	g_autofree char *link = g_strdup_printf("/proc/%d/exe", tid);
	g_autoptr(GArray) code = NULL;
	uint64_t entry;

	*moved = (struct moved_code){ elf_file_open(root_open_direct(link)),
				      g_file_read_link(link, NULL),
				      g_array_new(false, false, sizeof(struct segment)) };
	if (!moved->program || !moved->path ||
	    !(entry = auxiliary_value(tid, moved->program, AT_ENTRY)))
		return false;
	if (g_str_has_suffix(moved->path, PATH_DELETED))
		moved->path[strlen(moved->path) - strlen(PATH_DELETED)] = 0;
	code = code_segments(moved->program);
	compare_mappings(&(struct comparison){ moved, tid, entry - moved->program->header.e_entry,
					       code, MOVED_BYTES_MAX });
	return moved->segments->len;
}

void memory_clear_moved_code(struct moved_code *moved)
{
	elf_file_close(moved->program);
	g_free(moved->path);
	g_array_unref(moved->segments);
}

struct elf_file *memory_read_vdso(const struct mapping_hint *hint)
{
	ssize_t size = MIN(hint->end - hint->start, VDSO_BYTES_MAX);
	g_autofree char *bytes = g_malloc(size);
	int memory = open_memory(hint->tasks[0]);
	struct elf_file *file = NULL;

	if (memory < 0)
		return NULL;
	if (size && pread(memory, bytes, size, hint->start) == size)
		file = elf_file_from_bytes(g_bytes_new(bytes, size));
	close(memory);
	/* After an exec, something else may be at that address. */
	if (file && auxiliary_value(hint->tasks[0], file, AT_SYSINFO_EHDR) != hint->start)
		g_clear_pointer(&file, elf_file_close);
	return file;
}
