#include "symbols/load/load_module.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include "config/base/clock.h"
#include "config/base/fd.h"
#include "symbols/core/module_set.h"
#include "symbols/dwarf/dwarf_index.h"
#include "symbols/elf/elf_file.h"
#include "symbols/elf/elf_symbols.h"
#include "symbols/fs/open_in_root.h"
#include "symbols/fs/proc_maps.h"
#include "symbols/load/debug_file.h"
#include "symbols/load/read_functions.h"
#include "symbols/unwind/unwind_table.h"

/*
 * Code that can be found only in the memory of a running process.
 *
 * An anonymous mapping gets the program's names only if it matches the file in every byte, at its
 * first sample. Moved libraries, code that is moved later, and copies in hugetlbfs stay unnamed.
 */

/* A program's code that lies in anonymous memory, where a huge-page loader has copied it. */
struct moved_code {
	struct elf_file *program;
	char *path;
	GArray *segments; /* their offsets are addresses in the process */
};

#define MOVED_BYTES_MAX (UINT64_C(2) << 30)
#define MOVED_PIECES_MAX 64
#define VDSO_BYTES_MAX (256 << 10)
#define CHUNK (256 << 10)

static int open_memory(pid_t tid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/mem", tid);

	return open(path, O_RDONLY | O_CLOEXEC);
}

/* A value from the process's auxiliary vector, or 0. */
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
	SCOPED_FD int memory = open_memory(comparison->tid);
	int file = comparison->moved->program->fd;
	bool same = memory >= 0;

	for (uint64_t done = 0; same && done < size; done += CHUNK) {
		ssize_t length = MIN(size - done, CHUNK);

		same = pread(memory, in_memory, length, address + done) == length &&
		       pread(file, in_file, length, offset + done) == length &&
		       !memcmp(in_memory, in_file, length);
	}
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

/* Finds only code that is at its linked address and equals the file. Always clear `moved`. */
static bool memory_find_moved_code(pid_t tid, struct moved_code *moved)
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
	code = elf_file_segments(moved->program, PF_X);
	g_array_set_size(code, MIN(code->len, MOVED_PIECES_MAX));
	compare_mappings(&(struct comparison){ moved, tid, entry - moved->program->header.e_entry,
					       code, MOVED_BYTES_MAX });
	return moved->segments->len;
}

static void memory_clear_moved_code(struct moved_code *moved)
{
	elf_file_close(moved->program);
	g_free(moved->path);
	g_array_unref(moved->segments);
}

/* The vDSO of a process whose ABI is not ours. */
static struct elf_file *memory_read_vdso(const struct mapping_hint *hint)
{
	ssize_t size = MIN(hint->end - hint->start, VDSO_BYTES_MAX);
	g_autofree char *bytes = g_malloc(size);
	SCOPED_FD int memory = open_memory(hint->tasks[0]);
	struct elf_file *file = NULL;

	if (memory >= 0 && size && pread(memory, bytes, size, hint->start) == size)
		file = elf_file_from_bytes(g_bytes_new(bytes, size));
	/* After an exec, something else may be at that address. */
	if (file && auxiliary_value(hint->tasks[0], file, AT_SYSINFO_EHDR) != hint->start)
		g_clear_pointer(&file, elf_file_close);
	return file;
}

/* A file is assumed to stay unchanged for a tenth of its age, up to a limit. */
#define TRUST_DIVISOR 10
#define TRUST_MAX (10 * G_TIME_SPAN_SECOND)

#define CHECKSUMS_MAX 4096

struct image_store {
	pthread_mutex_t lock;
	GHashTable *images;
	GHashTable *checksums;
};

struct image_store *image_store_new(void)
{
	struct image_store *store = g_new(struct image_store, 1);

	pthread_mutex_init(&store->lock, NULL);
	store->images =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)image_unref);
	store->checksums = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	return store;
}

void image_store_free(struct image_store *store)
{
	g_hash_table_unref(store->checksums);
	g_hash_table_unref(store->images);
	pthread_mutex_destroy(&store->lock);
	g_free(store);
}

/* Returns a reference to the image under `key`, made from `segments` if there was none. */
static struct image *image_store_get(struct image_store *store, const char *key, GArray *segments)
{
	struct image *image;

	pthread_mutex_lock(&store->lock);
	image = g_hash_table_lookup(store->images, key);
	if (!image) {
		image = image_new(g_array_copy(segments));
		g_hash_table_insert(store->images, g_strdup(key), image);
	}
	image_ref(image);
	pthread_mutex_unlock(&store->lock);
	return image;
}

/* checksum_of_sections(), remembered under `file_key`, which must change when the file does. */
static uint32_t image_store_checksum(struct image_store *store, const char *file_key,
				     const struct elf_file *file)
{
	void *checksum;
	bool known;

	pthread_mutex_lock(&store->lock);
	known = g_hash_table_lookup_extended(store->checksums, file_key, NULL, &checksum);
	pthread_mutex_unlock(&store->lock);
	if (known)
		return GPOINTER_TO_UINT(checksum);

	checksum = GUINT_TO_POINTER(checksum_of_sections(file));
	pthread_mutex_lock(&store->lock);
	if (g_hash_table_size(store->checksums) >= CHECKSUMS_MAX)
		g_hash_table_remove_all(store->checksums);
	g_hash_table_insert(store->checksums, g_strdup(file_key), checksum);
	pthread_mutex_unlock(&store->lock);
	return GPOINTER_TO_UINT(checksum);
}

static gboolean is_unused(void *key G_GNUC_UNUSED, void *image, void *context G_GNUC_UNUSED)
{
	return ((struct image *)image)->references == 1;
}

void image_store_sweep(struct image_store *store)
{
	pthread_mutex_lock(&store->lock);
	g_hash_table_foreach_remove(store->images, is_unused, NULL);
	pthread_mutex_unlock(&store->lock);
}

struct load {
	const struct load_context *context;
	struct module *module;
	struct debug_search search;
};

struct search_paths load_search_paths(const struct load_context *context)
{
	bool recorded = context->settings->input;

	return (struct search_paths){ context->settings->symbols.symfs,
				      recorded ? NULL : context->roots, recorded, NULL, NULL };
}

static struct load load_begin(const struct load_context *context, struct module *module,
			      const struct mapping_hint *hint)
{
	struct search_paths paths = load_search_paths(context);

	return (struct load){ context,
			      module,
			      { .paths = paths,
				.hint = hint,
				.path = module->path,
				.lines_only = !context->settings->symbols.inline_frames } };
}

static void announce(const struct load *load, enum image_part part)
{
	load->context->announce(load->context->listener, part);
}

static bool wants_debug_file(const struct load *load)
{
	const struct elf_file *binary = load->search.binary;
	GElf_Shdr header;

	return !(load->module->image->claimed & IMAGE_DEBUG_FILE) &&
	       (!elf_file_find_type(binary, SHT_SYMTAB, &header) ||
		(load->context->line_tables && !elf_file_has_dwarf(binary)));
}

static void read_srclines(const struct load *load, const struct elf_file *file, const char *path)
{
	struct image *image = load->module->image;
	struct dwarf_index *index;
	enum line_status reason;

	if (!load->context->line_tables || image->srclines || !elf_file_has_dwarf(file))
		return;
	index = debug_file_index(&load->search, file, path, &reason);
	dwarf_index_hand_over(image, index, reason);
}

/* Such code gets no unwind table, which would tell a leaf function from its caller. */
static bool unwinds_by_names(const struct elf_file *binary)
{
	return !ARCH_HAS_LINK_REGISTER && binary->header.e_machine == EM_AARCH64;
}

/* Without the memory for a debug file's names, the binary's own may still fit. */
static struct symtab *read_symtab(const struct load *load, const struct elf_file *debug)
{
	struct image *image = load->module->image;
	struct symtab *symtab;
	uint64_t held = 0;

	if (load->context->lines_alone)
		return symtab_finish(symtab_builder_new());
	symtab = functions_read(load->search.binary, debug, &held);
	if (!symtab)
		image->name_limit = NAME_NO_MEMORY;
	else if (symtab_is_cut(symtab))
		image->name_limit = NAME_TOO_LARGE;
	if (!symtab && debug)
		symtab = functions_read(load->search.binary, NULL, &held);
	image->names_held += held;
	return symtab ?: symtab_finish(symtab_builder_new());
}

static void read_names(const struct load *load, const struct elf_file *debug, const char *path,
		       bool first)
{
	struct image *image = load->module->image;
	struct symtab *symtab = read_symtab(load, debug);

	read_srclines(load, load->search.binary, load->search.path);
	if (debug)
		read_srclines(load, debug, path);
	/*
	 * The debug file's names must be published last, so wait for the worker that reads the
	 * plain ones.
	 */
	for (int64_t pause = G_TIME_SPAN_MILLISECOND; !first && !(image->finished & IMAGE_SYMTAB);
	     pause = MIN(pause + pause / 4, G_TIME_SPAN_MINUTE))
		g_usleep(pause);
	if (load->context->settings->event.memory && image->name_limit != NAME_NO_MEMORY)
		image_publish_variables(image,
					elf_symbols_read_variables(load->search.binary, debug));
	if (unwinds_by_names(load->search.binary))
		image_publish_bounds(image, symtab);
	image_publish_symtab(image, symtab);
}

/* Every module looks for a missing debug file, since each may come from another root. */
static void load_names(const struct load *load)
{
	const struct load_context *context = load->context;
	struct image *image = load->module->image;
	bool first = image_claim(image, IMAGE_SYMTAB);
	struct elf_file *debug = NULL;
	g_autofree char *path = NULL;

	if (wants_debug_file(load) && !(debug = debug_file_find(&load->search, &path)) &&
	    errno == EFBIG) {
		image->name_limit = NAME_TOO_LARGE;
		image->line_status = LINE_TOO_LARGE;
	}
	if ((debug && image_claim(image, IMAGE_DEBUG_FILE)) || first)
		read_names(load, debug, path, first);
	elf_file_close(debug);
	if (context->server && load->search.binary->build_id_size && wants_debug_file(load) &&
	    image_claim(image, IMAGE_DOWNLOAD))
		context->download_later(context->listener, load->module, load->search.hint,
					g_bytes_new(load->search.binary->build_id,
						    load->search.binary->build_id_size));
}

static struct unwind_table *read_unwind_table(const struct load *load)
{
	struct unwind_table *table = unwind_table_read(load->search.binary);
	g_autofree char *path = NULL;
	SCOPED_ELF struct elf_file *debug = NULL;

	if (table && unwind_table_lacks_cfi(table) &&
	    (debug = debug_file_find(&load->search, &path)))
		unwind_table_add_debug_file(table, debug);
	return table;
}

static void note_loaded_file(const struct load *load)
{
	const struct elf_file *file = load->search.binary;
	struct loaded_file *loaded_file = &load->module->loaded_file;

	load->module->hint = *load->search.hint;
	*loaded_file = (struct loaded_file){
		.identity = { .device = file->status.st_dev, .inode = file->status.st_ino },
		.modified = file->status.st_mtim,
		.owner = file->status.st_uid,
	};
	if (file->build_id_size && file->build_id_size <= BUILD_ID_MAX && !file->member_offset) {
		loaded_file->identity.build_id_size = file->build_id_size;
		memcpy(loaded_file->identity.build_id, file->build_id, file->build_id_size);
	}
	if (load->search.path != load->module->path)
		loaded_file->path = g_strdup(load->search.path);
}

static void detect_runtime(const struct load *load, const struct unwind_table *table)
{
	struct image *image = load->module->image;
	struct runtime_binary *binary, *none = NULL;

	if (!load->context->detect_runtime || image->runtime)
		return;
	binary = load->context->detect_runtime(load->search.binary, table);
	if (binary && !atomic_compare_exchange_strong(&image->runtime, &none, binary))
		binary->free(binary);
}

static enum toolchain toolchain_of(const struct elf_file *file)
{
	static const char rustc[] = "rustc version";
	char comment[1024];
	GElf_Shdr header;
	size_t size;

	if (elf_file_find(file, ".go.buildinfo", &header))
		return TOOLCHAIN_GO;
	size = elf_file_find(file, ".comment", &header) ? MIN(header.sh_size, sizeof(comment)) : 0;
	return size && elf_file_copy(file, header.sh_offset, comment, size) &&
			       memmem(comment, size, rustc, strlen(rustc))
		       ? TOOLCHAIN_RUST
		       : TOOLCHAIN_C;
}

static void load_image(const struct load *load, struct image *image)
{
	bool first = image_claim(image, IMAGE_RUNTIME);

	if (first)
		image->toolchain = toolchain_of(load->search.binary);
	note_loaded_file(load);
	load->module->image = image;
	load->module->reason = NAME_FOUND;
	load->module->state = MODULE_LOADED;
	/* Samples wait for the unwind table, so it comes first. */
	if (load->context->unwind_tables && image_claim(image, IMAGE_UNWIND_TABLE)) {
		struct unwind_table *table = read_unwind_table(load);

		detect_runtime(load, table);
		unwind_table_publish(table, image);
	} else if (first) {
		detect_runtime(load, NULL);
	}
	announce(load, IMAGE_UNWIND_TABLE);
}

struct names_job {
	struct job job;
	struct load_context context;
	struct module *module;
	struct elf_file *binary;
};

static void names_job_run(struct job *job)
{
	struct names_job *names = (struct names_job *)job;
	struct load load = load_begin(&names->context, names->module, &names->module->hint);

	load.search.binary = names->binary;
	load_names(&load);
}

static void names_job_free(struct job *job)
{
	struct names_job *names = (struct names_job *)job;

	elf_file_close(names->binary);
	module_unref(names->module);
	g_free(names);
}

/* Takes over the binary. */
static void submit_names(const struct load *load, struct elf_file *binary)
{
	struct worker_pool *reader = load->context->name_reader;
	struct names_job *names = g_new(struct names_job, 1);
	bool needed_now = unwinds_by_names(binary);

	*names = (struct names_job){
		{ names_job_run, names_job_free }, *load->context, module_ref(load->module), binary
	};
	worker_pool_submit_bounded(reader, &names->job);
	if (reader && needed_now)
		worker_pool_wait(reader);
}

/*
 * Copies of a binary share an image. A build id alone does not prove a copy: stripping keeps it,
 * and GNU ld leaves the symbol table out of it. The owner counts too, or any user could forge the
 * rest and have their names shown for another's program. --symfs gives names by path.
 */
static char *image_key(const struct load *load)
{
	const struct elf_file *file = load->search.binary;
	const struct stat *status = &file->status;
	g_autofree char *id = elf_file_build_id_text(file);
	g_autofree char *inode = NULL;

	if (file->memory)
		return g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, file->memory);
	inode = g_strdup_printf("%ju %ju %ju %jd %jd.%ld", (uintmax_t)status->st_dev,
				(uintmax_t)status->st_ino, (uintmax_t)file->member_offset,
				(intmax_t)status->st_size, (intmax_t)status->st_ctim.tv_sec,
				status->st_ctim.tv_nsec);
	if (!file->build_id_size)
		return g_steal_pointer(&inode);
	return g_strdup_printf("%s %jd %u %x %s", id, (intmax_t)status->st_size, status->st_uid,
			       image_store_checksum(load->context->images, inode, file),
			       load->search.paths.symfs ? load->search.path : "");
}

/* Its frames are offsets into the archive, and its name tells it from the other members. */
static struct image *image_of_member(const struct load *load)
{
	const struct elf_file *file = load->search.binary;
	g_autoptr(GArray) segments = elf_file_segments(file, 0);
	g_autofree char *name = g_strjoin("!", load->module->name, file->member_name, NULL);
	g_autofree char *bytes = image_key(load);
	g_autofree char *key =
		g_strdup_printf("%s %ju %s", bytes, (uintmax_t)file->member_offset, name);
	struct image *image;

	for (size_t i = 0; i < segments->len; i++)
		g_array_index(segments, struct segment, i).offset += file->member_offset;
	image = image_store_get(load->context->images, key, segments);
	if (g_atomic_pointer_compare_and_exchange(&image->name, NULL, name))
		name = NULL;
	return image;
}

static struct image *image_of_file(const struct load *load)
{
	const struct elf_file *file = load->search.binary;
	g_autoptr(GArray) segments = elf_file_segments(file, 0);
	g_autofree char *key = image_key(load);
	struct image *image = image_store_get(load->context->images, key, segments);

	if (file->memory &&
	    g_atomic_pointer_compare_and_exchange(&image->memory, NULL, file->memory))
		g_bytes_ref(file->memory);
	return image;
}

/* The processes that a server forks after moving its code all share one image. */
static struct image *image_of_moved_code(const struct load *load, const struct moved_code *moved)
{
	const GArray *pieces = moved->segments;
	g_autofree char *file = image_key(load);
	g_autofree char *name = g_path_get_basename(moved->path);
	g_autofree char *layout = g_base64_encode((const uint8_t *)pieces->data,
						  pieces->len * sizeof(struct segment));
	g_autofree char *key = g_strjoin(" ", file, layout, name, NULL);
	struct image *image = image_store_get(load->context->images, key, moved->segments);

	if (g_atomic_pointer_compare_and_exchange(&image->name, NULL, name))
		name = NULL;
	return image;
}

static void load_anonymous(struct load *load)
{
	struct moved_code moved;

	if (memory_find_moved_code(load->search.hint->tasks[0], &moved)) {
		load->search.binary = moved.program;
		load->search.path = moved.path;
		load_image(load, image_of_moved_code(load, &moved));
		load_names(load);
	} else {
		load->module->state = MODULE_LOADED;
		announce(load, IMAGE_UNWIND_TABLE);
	}
	memory_clear_moved_code(&moved);
}

static struct elf_file *open_binary(const struct load *load, enum name_status *reason)
{
	const struct module *module = load->module;

	*reason = NAME_OUT_OF_REACH;
	if (module->kind == MODULE_FILE || module->identity.build_id_size)
		return find_binary(&load->search.paths, module, load->search.hint, reason);
	if (module->kind != MODULE_VDSO)
		return NULL;
	/* Only a foreign vDSO has an identity. */
	return module->identity.inode ? memory_read_vdso(load->search.hint) : vdso_open();
}

/* Until when the file is assumed unchanged. `file` is NULL if it was out of reach. */
static uint64_t end_of_trust(const struct elf_file *file)
{
	int64_t now = g_get_real_time(), trust = TRUST_MAX;
	const struct timespec *changed = file ? &file->status.st_ctim : NULL;

	if (changed && changed->tv_sec > 0 && changed->tv_sec <= now / G_USEC_PER_SEC)
		trust = (now - changed->tv_sec * G_USEC_PER_SEC - changed->tv_nsec / 1000) /
			TRUST_DIVISOR;
	return clock_now() + CLAMP(trust, 0, TRUST_MAX) * 1000;
}

static void inherit_image(const struct load *load, const struct module *previous)
{
	struct module *module = load->module;

	module->hint = previous->hint;
	module->loaded_file = previous->loaded_file;
	module->loaded_file.path = g_strdup(previous->loaded_file.path);
	module->image = image_ref(previous->image);
	module->state = MODULE_LOADED;
	announce(load, IMAGE_UNWIND_TABLE);
}

static void load_binary(struct load *load)
{
	struct module *module = load->module, *previous = g_steal_pointer(&module->previous);
	enum name_status reason;
	struct elf_file *file = open_binary(load, &reason);
	bool found = file || previous;
	uint64_t trusted_until = end_of_trust(file);

	if (file) {
		load->search.binary = file;
		load_image(load, file->member_offset ? image_of_member(load) : image_of_file(load));
		submit_names(load, file);
	} else if (previous) {
		inherit_image(load, previous);
	} else {
		module->reason = reason;
		module->state = MODULE_UNREADABLE;
		announce(load, IMAGE_UNWIND_TABLE);
	}
	if (found && !load->search.paths.recorded)
		module->trusted_until = trusted_until;
	module_unref(previous);
}

void load_module(const struct load_context *context, struct module *module,
		 const struct mapping_hint *hint)
{
	struct load load = load_begin(context, module, hint);

	/* Note the oldest ancestor first: it is the likeliest to stay alive. */
	for (size_t i = MAPPING_HINT_TASKS - 1; i > 0; i--)
		if (hint->tasks[i] > 0)
			container_roots_note(context->roots, hint->tasks[i]);
	if (module->kind == MODULE_ANONYMOUS)
		load_anonymous(&load);
	else
		load_binary(&load);
	announce(&load, IMAGE_SYMTAB);
}

/* The binary is found anew: held open during a download, it would keep its mount busy. */
void load_from_server(const struct load_context *context, struct module *module,
		      const struct mapping_hint *hint, GBytes *build_id)
{
	struct load load = load_begin(context, module, hint);
	size_t size;
	const uint8_t *id = g_bytes_get_data(build_id, &size);
	struct elf_file *debug = debuginfod_server_fetch(context->server, id, size), *binary;
	enum name_status reason;

	if (debug && image_claim(module->image, IMAGE_DEBUG_FILE)) {
		load.search.binary = debug;
		load.search.server = context->server;
		read_srclines(&load, debug, "/");
		load.search.server = NULL;
		binary = open_binary(&load, &reason);
		/* Without the binary, only the names of its PLT stubs are lost. */
		load.search.binary = binary ?: debug;
		if (binary ? debug_file_fits(binary, debug)
			   : !!elf_file_find_type(debug, SHT_SYMTAB, &(GElf_Shdr){}))
			read_names(&load, debug, "/", false);
		elf_file_close(binary);
		announce(&load, IMAGE_SYMTAB);
	}
	elf_file_close(debug);
}

/* No binary is kept open, as that would keep its mount busy. So annotation has to find it again. */

#define PIDS_MAX 16

struct reopen {
	const struct loaded_file *first;
	bool met_debug_file;
};

/* Anyone can forge a build id, and patching a file leaves its id alone. */
static bool may_differ(const struct stat *status, const struct loaded_file *first)
{
	if (status->st_uid && status->st_uid != first->owner && status->st_uid != geteuid())
		return true;
	return status->st_dev == first->identity.device &&
	       status->st_ino == first->identity.inode &&
	       memcmp(&status->st_mtim, &first->modified, sizeof(first->modified)) != 0;
}

/* A debug file keeps the build id, and may keep the program headers too. */
static bool is_debug_file(const struct elf_file *file)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR)
			return header.sh_type == SHT_NOBITS;
	return false;
}

static bool accepts(const struct elf_file *file, void *context)
{
	struct reopen *reopen = context;
	bool debug_only = is_debug_file(file);

	reopen->met_debug_file |= debug_only;
	return !debug_only && !may_differ(&file->status, reopen->first);
}

/* The identity read from the file also fits a copy of it, and is the only one for moved code. */
static struct module *binary_of(const struct module *module)
{
	const struct loaded_file *loaded_file = &module->loaded_file;
	struct module *binary = module_new(module->kind, loaded_file->path ?: module->path);
	bool by_file = loaded_file->identity.build_id_size || loaded_file->path;

	binary->identity = by_file ? loaded_file->identity : module->identity;
	binary->mapped_at = loaded_file->path ? clock_now() : module->mapped_at;
	return binary;
}

static struct elf_file *find_again(const struct search_paths *paths, const struct module *binary,
				   struct mapping_hint hint, const GArray *pids,
				   enum name_status *reason)
{
	struct elf_file *file = find_binary(paths, binary, &hint, reason);

	/* A recording's pids are not this machine's. */
	for (size_t i = 0; !file && !paths->recorded && pids && i < MIN(pids->len, PIDS_MAX); i++) {
		int32_t pid = g_array_index(pids, int32_t, i);

		hint = (struct mapping_hint){ { pid, pid }, 0, UINT64_MAX };
		file = find_binary(paths, binary, &hint, reason);
	}
	return file;
}

struct elf_file *load_reopen(const struct load_context *context, const struct module *module,
			     const GArray *pids, enum name_status *reason)
{
	struct reopen reopen = { &module->loaded_file, false };
	struct search_paths paths = load_search_paths(context);
	GBytes *memory = module->image->memory;
	struct module *binary;
	struct elf_file *file;

	*reason = NAME_FILE_GONE;
	if (memory)
		return elf_file_from_bytes(
			g_bytes_new(g_bytes_get_data(memory, NULL), g_bytes_get_size(memory)));
	paths.accepts = accepts;
	paths.context = &reopen;
	binary = binary_of(module);
	file = find_again(&paths, binary, module->hint, pids, reason);
	module_unref(binary);
	if (*reason == NAME_FILE_GONE && reopen.met_debug_file)
		*reason = NAME_STRIPPED;
	return file;
}
